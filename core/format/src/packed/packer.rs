//! Packs streams, compressing again only the blocks in which a candidate differs from the last.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::sync::Arc;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use serde::{Deserialize, Serialize};

use crate::checksum::Checksum;

/// Each block is compressed alone, so it cannot refer to the 32 KiB before it. At this size that
/// costs little.
pub const BLOCK_SIZE: u32 = 128 << 10;
/// What bgzip puts into one block, so that it fits into 64 KiB even if it does not compress.
const BGZF_BLOCK: usize = 0xff00;
pub const BGZF_HEADER: &[u8] = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0";
const ZLIB_HEADER: &[u8] = b"\x78\x9c";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Codec {
    Stored,
    Deflate,
    Zlib,
    /// Gzip members of a bounded size that each give their own length.
    Bgzf,
}

impl Codec {
    pub fn pack(self, contents: &[u8]) -> Vec<u8> {
        let (borders, read) = (vec![0, contents.len()], |from, to| &contents[from..to]);
        Packer::default()
            .pack((0, self), borders, read)
            .chunks
            .concat()
    }
}

/// Part of a packed file. One that has not changed is shared with the last candidate.
pub type Chunk = Arc<[u8]>;

/// A cache of packed blocks. It changes the cost of a candidate, never its bytes.
#[derive(Default)]
pub struct Packer {
    /// By the numbers of the stream and the block: a hash of the last contents, and their packed
    /// bytes. A CRC would not do, since contents that hold their own CRC all have the same.
    blocks: HashMap<(usize, usize), (u64, Chunk)>,
    hasher: RandomState,
}

pub struct Packed {
    pub chunks: Vec<Chunk>,
    /// Of the contents.
    pub size: usize,
    pub crc: u32,
}

impl Packer {
    /// Packs the contents that lie between `borders`, which `read` gives a range at a time.
    pub fn pack<Bytes: AsRef<[u8]>>(
        &mut self,
        (stream, codec): (usize, Codec),
        mut borders: Vec<usize>,
        read: impl Fn(usize, usize) -> Bytes,
    ) -> Packed {
        let (start, end) = (borders[0], borders[borders.len() - 1]);
        borders.dedup();
        // Every border costs a few bytes, which would show in a result that has shrunk.
        if end - start <= BLOCK_SIZE as usize || codec == Codec::Bgzf {
            borders = vec![start, end];
        }
        let (mut crc, mut adler) = (crc32fast::Hasher::new(), None);
        let mut chunks = Vec::from_iter((codec == Codec::Zlib).then(|| ZLIB_HEADER.into()));
        for (number, &[from, to]) in borders.array_windows().enumerate() {
            let contents = read(from, to);
            let contents = contents.as_ref();
            crc.update(contents);
            if codec == Codec::Zlib {
                adler = Some(Checksum::adler_32().after(adler, contents));
            }
            let hash = self.hasher.hash_one((contents, codec, to == end));
            let known = self.blocks.get(&(stream, number));
            let chunk = match known.filter(|(own, _)| *own == hash) {
                Some((_, chunk)) => chunk.clone(),
                None => pack_block(codec, contents, to == end).into(),
            };
            self.blocks.insert((stream, number), (hash, chunk.clone()));
            chunks.push(chunk);
        }
        chunks.extend(adler.map(|sum| sum.to_be_bytes().into()));
        Packed {
            chunks,
            size: end - start,
            crc: crc.finalize(),
        }
    }
}

fn pack_block(codec: Codec, contents: &[u8], is_last: bool) -> Vec<u8> {
    match codec {
        Codec::Stored => contents.into(),
        Codec::Deflate | Codec::Zlib => deflate(contents, is_last),
        Codec::Bgzf => contents.chunks(BGZF_BLOCK).flat_map(bgzf_member).collect(),
    }
}

fn bgzf_member(contents: &[u8]) -> Vec<u8> {
    let data = deflate(contents, true);
    let size_less_one = ((BGZF_HEADER.len() + 2 + data.len() + 8 - 1) as u16).to_le_bytes();
    let trailer = [crc32fast::hash(contents), contents.len() as u32].map(u32::to_le_bytes);
    [BGZF_HEADER, &size_less_one, &data, trailer.as_flattened()].concat()
}

/// Part of a deflate stream. All but the last end on a byte boundary, so the next can follow.
fn deflate(contents: &[u8], is_last: bool) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    let written = encoder.write_all(contents).and_then(|()| match is_last {
        true => encoder.try_finish(),
        false => encoder.flush(),
    });
    written.expect("writing to memory does not fail");
    std::mem::take(encoder.get_mut())
}
