//! Gzip streams (RFC 1952). Several in a row are members, matched by their order.

use std::io::{self, Read, Write};

use flate2::bufread::GzDecoder;

use super::{Archive, Entry, Pair, UnpackError, crc32, deflate};

const MOST_STREAMS: usize = u16::MAX as usize;

pub(super) fn unpack(bytes: &[u8], archive: &mut Archive) -> Result<(), UnpackError> {
    let sizes = measure(bytes)?;
    archive.reserve(sizes.iter().sum())?;
    let mut rest = bytes;
    for (number, size) in (1u32..).zip(sizes) {
        let mut decoder = GzDecoder::new(rest);
        let header = rest[..rest.len() - decoder.get_ref().len()].to_vec();
        let name = match decoder.header().and_then(|header| header.filename()) {
            Some(name) => String::from_utf8_lossy(name).into_owned(),
            None => format!("stream {number}"),
        };
        let contents = archive.take_in(size, &mut decoder)?;
        let packed;
        (packed, rest) = rest.split_at(rest.len() - decoder.get_ref().len());
        archive.entries.push(Entry {
            key: number.to_le_bytes().into(),
            name,
            contents,
            header,
            packed: packed.to_vec(),
            record: Vec::new(),
        });
    }
    Ok(())
}

/// The unpacked size of each stream. Nothing is kept, so one that is too large takes no memory.
fn measure(mut rest: &[u8]) -> Result<Vec<u64>, UnpackError> {
    let (mut sizes, mut room) = (Vec::new(), Pair::MAX_FILE_SIZE);
    while !rest.is_empty() {
        let mut decoder = GzDecoder::new(&mut rest).take(room + 1);
        let size = io::copy(&mut decoder, &mut io::sink())?;
        room = room.checked_sub(size).ok_or(UnpackError::TooLarge)?;
        sizes.push(size);
        if sizes.len() > MOST_STREAMS {
            return Err(UnpackError::Unsound(format!(
                "it has more than {MOST_STREAMS} members"
            )));
        }
    }
    Ok(sizes)
}

pub(super) fn write_member(
    entry: &Entry,
    changed: Option<&[u8]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Some(contents) = changed else {
        return out.write_all(&entry.packed);
    };
    out.write_all(&entry.header)?;
    out.write_all(&deflate(contents)?)?;
    out.write_all(&crc32(contents).to_le_bytes())?;
    out.write_all(&(contents.len() as u32).to_le_bytes())
}
