//! Zip archives. A library reads them; writing patches the original headers, because a library's
//! writer would replace the times, flags and extra fields with its own.

use std::io::{self, Cursor};

use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::archive::{Archive, Entry, Piece, Repacked, UnpackError};

/// Two archives together must fit the 16-bit count of a directory.
const MOST_MEMBERS: usize = (u16::MAX / 2) as usize;
/// Deflate spends at least two bits on a match, of at most 258 bytes.
const MOST_EXPANSION: u64 = 258 * 4;

/// Offsets in a local header (APPNOTE.TXT 4.3.7). In a record (4.3.12) they are two bytes later.
const FLAGS: usize = 6;
const METHOD: usize = 8;
const CRC_AND_SIZES: usize = 14;
const NAME_LENGTH: usize = 26;
const EXTRA_LENGTH: usize = 28;
const IN_RECORD: usize = 2;
const HEADER_LENGTH: usize = 30;
/// Offsets in a record.
const COMMENT_LENGTH: usize = 32;
const HEADER_OFFSET: usize = 42;
const RECORD_LENGTH: usize = 46;

/// The flag that puts the CRC and sizes after the data.
const HAS_DESCRIPTOR: u8 = 8;
const ZIP64_FIELD: usize = 1;

impl From<ZipError> for UnpackError {
    fn from(cause: ZipError) -> Self {
        Self::Unsound(cause.to_string())
    }
}

pub(super) fn unpack(bytes: &[u8], archive: &mut Archive) -> Result<(), UnpackError> {
    let unsound = |problem: &str| UnpackError::Unsound(problem.to_owned());
    let mut zip = ZipArchive::new(Cursor::new(bytes))?;
    if zip.len() > MOST_MEMBERS {
        return Err(unsound(&format!("it has more than {MOST_MEMBERS} members")));
    } else if zip.has_duplicate_names() {
        return Err(unsound("two members have one name"));
    }
    archive.comment = zip.comment().to_vec();

    let (mut starts, mut size) = (vec![zip.central_directory_start()], 0u64);
    for index in 0..zip.len() {
        let member = zip.by_index_data(index)?;
        starts.push(member.header_start());
        let packed = member.compressed_size().min(bytes.len() as u64);
        if member.size() > packed * MOST_EXPANSION {
            return Err(unsound(
                "a member declares a size that its data cannot have",
            ));
        }
        size = size.saturating_add(member.size());
    }
    archive.reserve(size)?;
    starts.sort_unstable();
    if starts.array_windows().any(|[start, next]| start == next) {
        return Err(unsound("two members overlap"));
    }

    for index in 0..zip.len() {
        let mut member = zip.by_index(index)?;
        if ![CompressionMethod::Stored, CompressionMethod::Deflated].contains(&member.compression())
        {
            return Err(unsound("a member is neither stored nor deflated"));
        }
        let start = member.header_start();
        let end = starts.get(starts.partition_point(|&other| other <= start));
        let packed = end.and_then(|&end| bytes.get(start as usize..end as usize));
        let record = bytes.get(member.central_header_start() as usize..);
        let cut_out = || {
            let header = without_zip64(packed?, 0, HEADER_LENGTH)?;
            let mut record = without_zip64(record?, IN_RECORD, RECORD_LENGTH)?;
            let sizes = [member.compressed_size(), member.size()].map(|size| size as u32);
            put(&mut record[IN_RECORD..], member.crc32(), sizes);
            (member.compressed_size() <= packed?.len() as u64).then_some((header, packed?, record))
        };
        let (header, packed, record) = cut_out().ok_or_else(|| unsound("two members overlap"))?;
        let key = member.name_raw().to_vec();
        let name = member
            .name()
            .map_or_else(|_| key.escape_ascii().to_string(), Into::into);
        let contents = archive.take_in(member.size(), &mut member)?;
        archive.entries.push(Entry {
            key,
            name,
            contents,
            header,
            packed: packed.into(),
            record,
        });
    }
    Ok(())
}

/// The header or record that `bytes` start with, less the field for sizes beyond 32 bits. It would
/// go stale, and no file within the limits needs it.
fn without_zip64(bytes: &[u8], shift: usize, fixed_length: usize) -> Option<Vec<u8>> {
    let (start, rest) =
        bytes.split_at_checked(fixed_length + number(bytes, NAME_LENGTH + shift)?)?;
    let (mut extra, rest) = rest.split_at_checked(number(bytes, EXTRA_LENGTH + shift)?)?;
    let mut kept = start.to_vec();
    while let Some((field, others)) =
        number(extra, 2).and_then(|size| extra.split_at_checked(4 + size))
    {
        if number(field, 0) != Some(ZIP64_FIELD) {
            kept.extend(field);
        }
        extra = others;
    }
    kept.extend(extra);
    let extra_length = (kept.len() - start.len()) as u16;
    kept[EXTRA_LENGTH + shift..][..2].copy_from_slice(&extra_length.to_le_bytes());
    if shift == IN_RECORD {
        kept.extend(rest.get(..number(bytes, COMMENT_LENGTH)?)?);
    }
    Some(kept)
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

fn put(header: &mut [u8], crc: u32, [packed, unpacked]: [u32; 2]) {
    let numbers = [crc, packed, unpacked].map(u32::to_le_bytes);
    header[CRC_AND_SIZES..][..12].copy_from_slice(numbers.as_flattened());
}

/// The central directory of the members written so far.
#[derive(Default)]
pub(super) struct Directory {
    records: Vec<u8>,
    count: u16,
    offset: u32,
}

impl Directory {
    pub fn add_member(
        &mut self,
        entry: &Entry,
        repacked: Option<Repacked>,
        pieces: &mut Vec<Piece>,
    ) -> io::Result<()> {
        let start = self.records.len();
        self.records.extend(&entry.record);
        let record = &mut self.records[start..];
        record[HEADER_OFFSET..][..4].copy_from_slice(&self.offset.to_le_bytes());
        let first = pieces.len();
        match repacked {
            None => pieces.push(entry.packed.clone()),
            Some(Repacked { data, crc }) => {
                let mut header = entry.header.clone();
                for fields in [&mut header[..], &mut record[IN_RECORD..]] {
                    fields[FLAGS] &= !HAS_DESCRIPTOR;
                    put(fields, crc.sum(), [length(&data) as u32, crc.amount()]);
                }
                pieces.push(header.into());
                pieces.extend(data);
            }
        }
        let end = u64::from(self.offset) + length(&pieces[first..]);
        self.offset = end.try_into().map_err(|_| io::ErrorKind::FileTooLarge)?;
        self.count += 1;
        Ok(())
    }

    /// The records and the end record (APPNOTE.TXT 4.3.16).
    pub fn finish(self, comment: &[u8]) -> Piece {
        let count = self.count.to_le_bytes();
        let parts: [&[u8]; 8] = [
            &self.records,
            b"PK\x05\x06\0\0\0\0",
            &count,
            &count,
            &(self.records.len() as u32).to_le_bytes(),
            &self.offset.to_le_bytes(),
            &(comment.len() as u16).to_le_bytes(),
            comment,
        ];
        parts.concat().into()
    }
}

pub(super) fn is_stored(entry: &Entry) -> bool {
    number(&entry.record, METHOD + IN_RECORD) == Some(0)
}

fn length(pieces: &[Piece]) -> u64 {
    pieces.iter().map(|piece| piece.len() as u64).sum()
}
