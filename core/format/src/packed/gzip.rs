//! Reads gzip members (RFC 1952), anywhere in a file.

use super::inflater::Inflater;
use super::listing::{ListedMember, Quantity, Slot};
use super::packer::{BGZF_HEADER, Codec};
use super::stream::{MOST_STREAMS, Stream};
use crate::layout::{Guesses, Layout};

pub(super) const MAGIC: &[u8] = b"\x1f\x8b\x08";
const FIXED_HEADER: usize = 10;
const TRAILER: usize = 8;
/// The flags that announce the optional parts of a header.
const HAS_HEADER_CRC: u8 = 2;
pub(super) const HAS_EXTRA: u8 = 4;
pub(super) const HAS_NAME: u8 = 8;
pub(super) const HAS_COMMENT: u8 = 16;
pub(super) const RESERVED: u8 = 0xe0;
/// The longest name or comment, with the NUL that ends it.
const LONGEST_TEXT: usize = 1 << 16;

pub fn is_bgzf(bytes: &[u8]) -> bool {
    bytes.starts_with(&BGZF_HEADER[..4]) && bytes.get(10..16) == Some(&BGZF_HEADER[10..])
}

pub fn find(bytes: &[u8], inflater: &mut Inflater, guesses: &mut Guesses, layout: &mut Layout) {
    let mut free_from = 0;
    for at in memchr::memmem::find_iter(bytes, MAGIC) {
        if inflater.is_spent() || layout.streams.len() >= MOST_STREAMS {
            return;
        } else if at < free_from {
            continue;
        }
        if is_bgzf(&bytes[at..]) {
            free_from = add_blocks(bytes, at, inflater, guesses, layout);
        } else if let Some(member) = member(bytes, at, inflater).filter(|it| it.is_intact) {
            let name = match &member.name {
                Some(name) => String::from_utf8_lossy(name).into_owned(),
                None => format!("gzip stream at {at:#x}"),
            };
            member.open(bytes, name, inflater, (layout, guesses.certain()));
            free_from = member.span.end;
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
        && block.is_intact
        && block.stream.is_ok_and(|it| it.size > 0)
    {
        inflater.append(Codec::Deflate, &[&bytes[block.data]], &mut contents);
        end = block.span.end;
    }
    if end > start {
        let pieces = std::iter::once(start..end).collect();
        let stream = Stream::unnamed("BGZF", Codec::Bgzf, pieces, contents);
        layout.add_stream(stream, guesses.certain());
    }
    end
}

/// The member at `start`, if its header and its data can be read.
pub fn member(bytes: &[u8], start: usize, inflater: &mut Inflater) -> Option<ListedMember> {
    let flags = *bytes[start..].strip_prefix(MAGIC)?.first()?;
    (flags & RESERVED == 0).then_some(())?;
    let mut at = start + FIXED_HEADER;
    if flags & HAS_EXTRA != 0 {
        at += 2 + usize::from(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    }
    let mut texts = [None, None];
    for (text, flag) in texts.iter_mut().zip([HAS_NAME, HAS_COMMENT]) {
        if flags & flag != 0 {
            let rest = bytes.get(at..bytes.len().min(at + LONGEST_TEXT))?;
            let length = memchr::memchr(0, rest);
            inflater.charge(if length.is_none() { rest.len() } else { 0 });
            *text = Some(&rest[..length?]);
            at += length? + 1;
        }
    }
    at += if flags & HAS_HEADER_CRC != 0 { 2 } else { 0 };
    let Some(stream) = inflater.measure(Codec::Deflate, &[bytes.get(at..)?]) else {
        inflater.charge(at - start);
        return None;
    };
    let end = at + stream.packed_size;
    let slots = [
        Slot::holding(bytes, (end, 4), Quantity::Crc, stream.crc as usize),
        Slot::holding(bytes, (end + 4, 4), Quantity::Size, stream.size),
    ];
    Some(ListedMember {
        name: texts[0].map(Vec::from),
        span: start..end + TRAILER,
        data: at..end,
        entry: None,
        stream: Ok(stream),
        is_intact: slots.iter().all(Option::is_some),
        slots: slots.into_iter().flatten().collect(),
    })
}
