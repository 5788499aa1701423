//! Finds zlib and raw deflate streams, whole or cut across records.

use std::ops::Range;

use super::inflater::Inflater;
use super::packer::Codec;
use super::stream::{MOST_STREAMS, Stream};
use crate::checksum::Checksum;
use crate::field::{Rule, overlap};
use crate::layout::{Guesses, Layout, Record};
use unflip_core::number::Encoding;

/// In a larger file, only the usual header is looked for, that of a 32 KiB window.
const SMALL_FILE: usize = 4 << 20;
/// A raw stream has no header, so it is looked for only this near the start of a file or a body,
/// and must end as near to its end.
const FILE_REACH: usize = 64;
const BODY_REACH: usize = 12;
const END_REACH: usize = 16;
const LEAST_RAW: usize = 16;
/// The type of a block that brings its own codes. Any bytes can be read with the fixed ones.
const OWN_CODES: u8 = 2;
const LEAST_WITH_FIXED_CODES: usize = 48;
const MOST_BODIES: usize = 1024;
/// How many bytes may follow a record's piece of a stream, likeliest first.
const TRAILERS: [usize; 5] = [4, 0, 2, 1, LONGEST_TRAILER];
const LONGEST_TRAILER: usize = 8;
/// Trying a record as a piece in every way takes about as long as unpacking this many bytes.
const WORK_FOR_A_PIECE: usize = 32;
/// How far before a stream its sizes and its sum may stand.
const HEADER_REACH: usize = 32;

pub fn find(bytes: &[u8], inflater: &mut Inflater, guesses: &mut Guesses, layout: &mut Layout) {
    let is_header = |&at: &usize| match bytes[at..] {
        [method, flags, ..] => {
            method & 0x8f == 8 && flags & 0x20 == 0 && u16::from_be_bytes([method, flags]) % 31 == 0
        }
        _ => false,
    };
    let starts: Box<dyn Iterator<Item = usize>> = match bytes.len() <= SMALL_FILE {
        true => Box::new(0..bytes.len()),
        false => Box::new(memchr::memchr_iter(0x78, bytes)),
    };
    let mut by_body = Vec::from_iter(0..layout.records.len());
    by_body.sort_by_key(|&index| layout.records[index].body.start);
    // A header of two bytes may itself be cut across records.
    let tiny = layout
        .records
        .iter()
        .filter(|it| it.body.len() <= 2 * LONGEST_TRAILER);
    let tiny = Vec::from_iter(tiny.take(MOST_BODIES).flat_map(|it| it.body.clone()));
    for at in starts
        .filter(is_header)
        .chain(tiny.into_iter().filter(|&at| bytes[at] == 0x78))
    {
        if inflater.is_spent() || layout.streams.len() >= MOST_STREAMS {
            return;
        }
        if !layout.has_stream_in(&(at..at + 1))
            && let Some((pieces, contents)) =
                inflate_from(bytes, at, inflater, &layout.records, &by_body)
        {
            add(
                bytes,
                Stream::unnamed("zlib", Codec::Zlib, pieces, contents),
                guesses,
                layout,
            );
        }
    }

    let bodies = layout
        .records
        .iter()
        .take(MOST_BODIES)
        .map(|record| (record.body.clone(), BODY_REACH));
    let sites: Vec<_> = std::iter::once((0..bytes.len(), FILE_REACH))
        .chain(bodies)
        .collect();
    for (site, reach) in sites
        .into_iter()
        .filter(|(site, _)| site.len() >= LEAST_RAW)
    {
        for at in site.clone().take(reach) {
            if layout.has_stream_in(&(at..site.end)) {
                break;
            }
            let packed = [&bytes[at..site.end]];
            let Some(raw) = inflater.measure(Codec::Deflate, &packed) else {
                continue;
            };
            let least = if bytes[at] >> 1 & 3 == OWN_CODES {
                LEAST_RAW
            } else {
                LEAST_WITH_FIXED_CODES
            };
            let fits = raw.packed_size >= least
                && raw.size > raw.packed_size
                && at + raw.packed_size + END_REACH >= site.end;
            if fits
                && is_self_contained(&bytes[at..at + raw.packed_size], raw.size)
                && let Some(contents) = inflater.contents(raw, &packed)
            {
                let pieces = std::iter::once(at..at + raw.packed_size).collect();
                add(
                    bytes,
                    Stream::unnamed("deflate", Codec::Deflate, pieces, contents),
                    guesses,
                    layout,
                );
            }
        }
    }
}

/// Noise often passes for a raw stream, but then it refers to bytes before its own start. Only a
/// decoder that keeps all its output notices that.
fn is_self_contained(packed: &[u8], size: usize) -> bool {
    miniz_oxide::inflate::decompress_to_vec_with_limit(packed, size + 1).is_ok()
}

/// The pieces and the contents of the stream that starts at `at`. `by_body` lists the records in
/// the order of their bodies.
fn inflate_from(
    bytes: &[u8],
    at: usize,
    inflater: &mut Inflater,
    records: &[Record],
    by_body: &[usize],
) -> Option<(Vec<Range<usize>>, Vec<u8>)> {
    let attempt = |inflater: &mut Inflater, pieces: Vec<Range<usize>>| {
        let slices: Vec<_> = pieces.iter().map(|piece| &bytes[piece.clone()]).collect();
        let stream = inflater
            .measure(Codec::Zlib, &slices)
            .filter(|it| it.size > 0)?;
        let (contents, mut left) = (inflater.contents(stream, &slices)?, stream.packed_size);
        let used = pieces.into_iter().map_while(|piece| {
            let size = piece.len().min(left);
            left -= size;
            (size > 0).then_some(piece.start..piece.start + size)
        });
        Some((used.collect(), contents))
    };
    if let Some(whole) = attempt(inflater, std::iter::once(at..bytes.len()).collect()) {
        return Some(whole);
    }
    let broken_at = at + inflater.last_used();
    let near = by_body.partition_point(|&index| records[index].body.start + HEADER_REACH < at);
    let holders = (by_body[near..].iter())
        .map(|&index| (index, &records[index]))
        .take_while(|(_, record)| record.body.start <= at)
        .filter(|(_, record)| record.body.contains(&at))
        // A stream that breaks within its first piece breaks whatever follows that.
        .filter(|(_, record)| broken_at + LONGEST_TRAILER >= record.body.end);
    for (index, first) in holders.take(3) {
        let later = records[index..]
            .iter()
            .take_while(|record| record.list == first.list);
        inflater.charge(WORK_FOR_A_PIECE * later.clone().count());
        let lead = at - first.body.start;
        // Records of other kinds may lie between. The tag is on one side of the length.
        let tag_after =
            |record: &Record| bytes.get(record.body.start..record.body.start + lead.min(4));
        let alike: [&dyn Fn(&&Record) -> bool; 3] = [
            &|_| true,
            &|record| lead > 0 && tag_after(record) == tag_after(first),
            &|record| bytes[record.range.start] == bytes[first.range.start],
        ];
        for (is_alike, trailer) in alike
            .iter()
            .flat_map(|it| TRAILERS.map(|trailer| (it, trailer)))
        {
            let piece =
                |record: &Record| record.body.start + lead..record.body.end.saturating_sub(trailer);
            let pieces: Vec<_> = later
                .clone()
                .filter(is_alike)
                .map(piece)
                .filter(|it| !it.is_empty())
                .collect();
            if pieces.len() > 1
                && pieces[0].start == at
                && let Some(found) = attempt(inflater, pieces)
            {
                return Some(found);
            }
        }
    }
    None
}

/// Adds the stream, and guesses that numbers beside it, or in its directory's entry, are its sizes and its sum.
fn add(bytes: &[u8], stream: Stream, guesses: &mut Guesses, layout: &mut Layout) {
    let (span, size) = (stream.span(), stream.contents.len());
    let sums = ["CRC-32", "Adler-32", "CRC-32C"].map(Checksum::named);
    let sums = sums
        .into_iter()
        .flatten()
        .map(|sum| (Some(sum), sum.of(&stream.contents) as usize));
    let unpacked: Vec<_> = sums.chain([(None, size)]).collect();
    let number = layout.add_stream(stream, guesses.certain());
    let mut taken: Vec<Range<usize>> = Vec::new();
    let entry = layout
        .records
        .iter()
        .find(|it| it.body == span && !overlap(&it.range, &span));
    let entry = entry.map_or(0..0, |it| it.range.clone());
    for encoding in [
        Encoding::Little(4),
        Encoding::Big(4),
        Encoding::Little(2),
        Encoding::Big(2),
        Encoding::Leb128,
    ] {
        let before =
            (span.start.saturating_sub(HEADER_REACH)..span.start).map(|at| (at, span.start));
        let after = (span.end..bytes.len())
            .take(END_REACH)
            .map(|at| (at, bytes.len()));
        for (at, end) in before
            .chain(after)
            .chain(entry.clone().map(|at| (at, entry.end)))
        {
            let Some((value, width)) = encoding
                .read(&bytes[at..end])
                .filter(|&(_, width)| width > 1)
            else {
                continue;
            };
            let (place, value) = (at..at + width, value as usize);
            let (rule, range) = match unpacked.iter().find(|(_, other)| *other == value) {
                Some(&(checksum, _)) => (
                    Rule::Unpacked {
                        stream: number,
                        encoding,
                        checksum,
                    },
                    span.end..span.end,
                ),
                None if value == span.len() && !entry.contains(&at) => {
                    (Rule::length(encoding), span.clone())
                }
                None => continue,
            };
            if !taken.iter().any(|other| overlap(other, &place)) {
                let evidence = 6.0 * width as f64;
                let guess = guesses.number(
                    format!("beside a stream {} {encoding:?}", rule.name()),
                    evidence,
                );
                taken.push(place.clone());
                layout.add(guess, place, range, rule);
            }
        }
    }
}
