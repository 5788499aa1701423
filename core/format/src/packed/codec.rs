//! Packing and unpacking one stream.

use std::io::{self, Write};

use flate2::write::{DeflateEncoder, ZlibEncoder};
use flate2::{Compression, Decompress, FlushDecompress, Status};
use serde::{Deserialize, Serialize};

use crate::budget::Budget;

/// What bgzip puts into one block, so that it fits into 64 KiB even if it does not compress.
const BGZF_BLOCK: usize = 0xff00;
pub const BGZF_HEADER: &[u8] = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0";
/// More than this is not kept until its end has been seen, so a bomb takes no memory.
const KEPT_ON_TRUST: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Codec {
    Stored,
    Deflate,
    Zlib,
    /// Gzip members of a bounded size that each give their own length.
    Bgzf,
}

impl Codec {
    pub fn pack(self, contents: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Stored => Ok(contents.into()),
            Self::Deflate => {
                let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
                encoder.write_all(contents)?;
                encoder.finish()
            }
            Self::Zlib => {
                let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
                encoder.write_all(contents)?;
                encoder.finish()
            }
            Self::Bgzf => {
                let mut packed = Vec::new();
                for block in contents.chunks(BGZF_BLOCK) {
                    let data = Self::Deflate.pack(block)?;
                    let size_less_one = (BGZF_HEADER.len() + 2 + data.len() + 8 - 1) as u16;
                    let trailer =
                        [crc32fast::hash(block), block.len() as u32].map(u32::to_le_bytes);
                    packed.extend(
                        [
                            BGZF_HEADER,
                            &size_less_one.to_le_bytes(),
                            &data,
                            trailer.as_flattened(),
                        ]
                        .concat(),
                    );
                }
                Ok(packed)
            }
        }
    }
}

/// Unpacks streams until a limit on their total size is reached.
pub struct Inflater {
    state: Decompress,
    buffer: Vec<u8>,
    room: Budget,
    /// Whether a stream has been left packed for lack of room.
    pub has_refused: bool,
}

pub struct Inflated {
    pub contents: Vec<u8>,
    /// How many packed bytes it took.
    pub used: usize,
}

impl Inflater {
    pub fn new(room: usize) -> Self {
        Self {
            state: Decompress::new(false),
            buffer: vec![0; 32 << 10],
            room: Budget(room),
            has_refused: false,
        }
    }

    /// Takes room for contents that need no unpacking.
    pub fn admits(&mut self, size: usize) -> bool {
        let fits = size <= self.room.0 && self.room.spend(size);
        self.has_refused |= !fits;
        fits
    }

    /// The stream that starts `pieces`, if it is whole.
    pub fn inflate(&mut self, pieces: &[&[u8]], is_zlib: bool) -> Option<Inflated> {
        let mut contents = Vec::new();
        let (size, used) = self.pass(pieces, is_zlib, self.room.0, KEPT_ON_TRUST, &mut contents)?;
        if size > contents.len() {
            contents = Vec::new();
            self.has_refused |= contents.try_reserve_exact(size).is_err();
            (contents.capacity() >= size).then_some(())?;
            self.pass(pieces, is_zlib, size, size, &mut contents)?;
        }
        self.room.spend(size);
        Some(Inflated { contents, used })
    }

    /// Returns the sizes unpacked and packed, and keeps the first `kept` bytes.
    fn pass(
        &mut self,
        pieces: &[&[u8]],
        is_zlib: bool,
        most: usize,
        kept: usize,
        contents: &mut Vec<u8>,
    ) -> Option<(usize, usize)> {
        self.state.reset(is_zlib);
        let (mut pieces, mut input) = (pieces.iter(), &[][..]);
        loop {
            if input.is_empty() {
                input = pieces
                    .find(|piece| !piece.is_empty())
                    .copied()
                    .unwrap_or_default();
            }
            let before = (
                self.state.total_in() as usize,
                self.state.total_out() as usize,
            );
            let status = self
                .state
                .decompress(input, &mut self.buffer, FlushDecompress::None);
            let (used, size) = (
                self.state.total_in() as usize,
                self.state.total_out() as usize,
            );
            input = &input[used - before.0..];
            if size <= kept {
                contents.extend(&self.buffer[..size - before.1]);
            }
            match status {
                Ok(Status::StreamEnd) if size <= most => return Some((size, used)),
                Ok(_) if size <= most && (used, size) != before => {}
                // Failures take room too, or a file full of them would take for ever.
                _ => {
                    self.has_refused |= size > most;
                    self.room.spend(size / 4 + 256);
                    return None;
                }
            }
        }
    }

    /// How many packed bytes the last attempt got through.
    pub fn last_used(&self) -> usize {
        self.state.total_in() as usize
    }

    /// Counts work that unpacks nothing against the room, so that it too has a bound.
    pub fn charge(&mut self, work: usize) {
        self.room.spend(work);
    }

    pub fn is_spent(&self) -> bool {
        self.room.is_spent()
    }
}
