//! Gzip streams (RFC 1952). Several in a row are members, matched by their order.

use std::io::{self, Read};

use flate2::bufread::GzDecoder;
use unflip_core::changes::MAX_LENGTH;

use super::archive::{Archive, Entry, Piece, Repacked, UnpackError};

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
            packed: packed.into(),
            record: Vec::new(),
        });
    }
    Ok(())
}

/// The unpacked size of each stream. Nothing is kept, so one that is too large takes no memory.
fn measure(mut rest: &[u8]) -> Result<Vec<u64>, UnpackError> {
    let (mut sizes, mut room) = (Vec::new(), MAX_LENGTH as u64);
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

pub(super) fn add_member(entry: &Entry, repacked: Option<Repacked>, pieces: &mut Vec<Piece>) {
    let Some(Repacked { data, crc }) = repacked else {
        return pieces.push(entry.packed.clone());
    };
    pieces.push(entry.header[..].into());
    pieces.extend(data);
    let trailer = [crc.sum(), crc.amount()].map(u32::to_le_bytes);
    pieces.push(trailer.as_flattened().into());
}
