//! Finds gzip members (RFC 1952) anywhere in a file.

use std::ops::Range;

use flate2::bufread::GzDecoder;

use super::codec::{BGZF_HEADER, Codec, Inflater};
use super::stream::{MOST_STREAMS, Stream};
use crate::checksum::Checksum;
use crate::field::Rule;
use crate::layout::{Guesses, Layout};
use crate::number::Encoding;

const TRAILER: usize = 8;

struct Member {
    name: Option<String>,
    data: Range<usize>,
    contents: Vec<u8>,
}

pub fn is_bgzf(bytes: &[u8]) -> bool {
    bytes.starts_with(&BGZF_HEADER[..4]) && bytes.get(10..16) == Some(&BGZF_HEADER[10..])
}

pub fn find(bytes: &[u8], inflater: &mut Inflater, guesses: &mut Guesses, layout: &mut Layout) {
    let mut free_from = 0;
    for at in memchr::memmem::find_iter(bytes, &BGZF_HEADER[..3]) {
        if at < free_from || inflater.is_spent() || layout.streams.len() >= MOST_STREAMS {
            continue;
        }
        if is_bgzf(&bytes[at..]) {
            free_from = add_blocks(bytes, at, inflater, guesses, layout);
        } else if let Some(Member {
            name,
            data,
            contents,
        }) = member(bytes, at, inflater)
        {
            let (guess, end) = (guesses.certain(), data.end);
            let mut stream = Stream::unnamed("gzip", Codec::Deflate, vec![data], contents);
            stream.name = name.unwrap_or_else(|| format!("gzip stream at {at:#x}"));
            let (stream, encoding) = (layout.add_stream(stream, guess), Encoding::Little(4));
            for (at, checksum) in [(end, Some(Checksum::CRC_32)), (end + 4, None)] {
                layout.add(
                    guess,
                    at..at + 4,
                    end..end,
                    Rule::Unpacked {
                        stream,
                        encoding,
                        checksum,
                    },
                );
            }
            free_from = end + TRAILER;
        }
    }
}

/// The blocks are one stream, since where they are cut means nothing. Returns where they end.
fn add_blocks(
    bytes: &[u8],
    start: usize,
    inflater: &mut Inflater,
    guesses: &mut Guesses,
    layout: &mut Layout,
) -> usize {
    let (mut end, mut contents) = (start, Vec::new());
    // The empty block that marks the end of the file stays as it is.
    while is_bgzf(&bytes[end..])
        && let Some(block) = member(bytes, end, inflater)
    {
        end = block.data.end + TRAILER;
        contents.extend(block.contents);
    }
    if end > start {
        let pieces = std::iter::once(start..end).collect();
        layout.add_stream(
            Stream::unnamed("BGZF", Codec::Bgzf, pieces, contents),
            guesses.certain(),
        );
    }
    end
}

/// The member at `at`, if it is sound and holds anything.
fn member(bytes: &[u8], at: usize, inflater: &mut Inflater) -> Option<Member> {
    let decoder = GzDecoder::new(&bytes[at..]);
    let name = decoder
        .header()?
        .filename()
        .map(|name| String::from_utf8_lossy(name).into_owned());
    let start = bytes.len() - decoder.get_ref().len();
    let inflated = inflater.inflate(&[&bytes[start..]], false)?;
    let (data, contents) = (start..start + inflated.used, inflated.contents);
    let trailer = [crc32fast::hash(&contents), contents.len() as u32].map(u32::to_le_bytes);
    let is_sound = bytes[data.end..].starts_with(trailer.as_flattened()) && !contents.is_empty();
    is_sound.then_some(Member {
        name,
        data,
        contents,
    })
}
