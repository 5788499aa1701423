//! A stream, wherever it was found.

use std::ops::Range;

use super::packer::Codec;

/// No file has more streams looked into.
pub const MOST_STREAMS: usize = 4096;

#[derive(Clone, Debug)]
pub struct Stream {
    pub name: String,
    /// Whether the name is an archive's, so that the other file will use it too.
    pub is_member: bool,
    pub codec: Codec,
    /// Where it lies. There are several where it is cut across records.
    pub pieces: Vec<Range<usize>>,
    pub contents: Vec<u8>,
}

impl Stream {
    pub fn unnamed(kind: &str, codec: Codec, pieces: Vec<Range<usize>>, contents: Vec<u8>) -> Self {
        let name = format!("{kind} stream at {:#x}", pieces[0].start);
        Self {
            name,
            is_member: false,
            codec,
            pieces,
            contents,
        }
    }

    pub fn member(name: &[u8], codec: Codec, place: Range<usize>, contents: Vec<u8>) -> Self {
        let name = String::from_utf8_lossy(name).into_owned();
        Self {
            name,
            is_member: true,
            codec,
            pieces: vec![place],
            contents,
        }
    }

    /// From its first byte to its last.
    pub fn span(&self) -> Range<usize> {
        self.pieces[0].start..self.pieces[self.pieces.len() - 1].end
    }
}
