//! Finds records of one size that a number counts.

use std::ops::Range;

use super::shape::BINARY;
use crate::field::Rule;
use crate::layout::{Guesses, Layout};

const HEADER_REACH: usize = 48;
const MOST_TRAILER: usize = 8;
const COUNTS: Range<u64> = 3..50_000;
const SIZES: Range<usize> = 2..4097;
/// How many bytes are compared with those a record later.
const SAMPLE: usize = 4096;
/// By how many standard deviations they must agree more often than at other distances.
const LEAST_REGULARITY: f64 = 5.0;

/// Returns whether there is one.
pub fn find(
    bytes: &[u8],
    within: Range<usize>,
    guesses: &mut Guesses,
    layout: &mut Layout,
) -> bool {
    let mut best = None;
    let mut best_score = LEAST_REGULARITY;
    let header_end = within.end.min(within.start + HEADER_REACH);
    for at in within.start..header_end {
        for &encoding in &BINARY[..6] {
            let read = encoding.read(&bytes[at..within.end]);
            let Some((count, width)) = read.filter(|(count, _)| COUNTS.contains(count)) else {
                continue;
            };
            let (count, room) = (count as usize, within.end - at - width);
            let sizes = (room.saturating_sub(HEADER_REACH).div_ceil(count)..=room / count).rev();
            for size in sizes.take(4).filter(|size| SIZES.contains(size)) {
                let spare = room - count * size;
                let score =
                    regularity(&bytes[at + width..within.end], size) * (1.0 - spare as f64 / 100.0);
                // Multiples of a record's size are as regular as the size itself.
                if score > best_score * 1.2 {
                    best_score = score;
                    best = Some((at..at + width, encoding, count, size, spare));
                }
            }
        }
    }
    let Some((place, encoding, count, size, spare)) = best else {
        return false;
    };
    let start = first_record(bytes, place.end, spare, size, count);
    let guess = guesses.number(format!("table {size}"), 0.0);
    let items = (0..count).map(|index| start + index * size);
    layout.add_list(guess, items.clone().map(|at| at..at + size));
    layout.add(
        guess,
        place,
        start..start + count * size,
        Rule::Count {
            encoding,
            items: items.collect(),
        },
    );
    true
}

fn regularity(bytes: &[u8], size: usize) -> f64 {
    let compared = bytes.len().saturating_sub(size + 1).min(SAMPLE);
    let agreeing = |distance: usize| {
        let pairs = bytes[..compared]
            .iter()
            .zip(&bytes[distance.min(bytes.len())..]);
        pairs.filter(|(one, other)| one == other).count() as f64
    };
    let usual = agreeing(size - 1).max(agreeing(size + 1));
    (agreeing(size) - usual) / (usual + 4.0).sqrt()
}

/// Shares the `spare` bytes between the header and a trailer, so that the first and the last
/// record are most like their neighbours.
fn first_record(bytes: &[u8], after: usize, spare: usize, size: usize, count: usize) -> usize {
    let alike = |at: usize| {
        (at..at + size)
            .filter(|&at| bytes[at] == bytes[at + size])
            .count()
    };
    let starts = after + spare.saturating_sub(MOST_TRAILER)..=after + spare;
    let likeness = |&start: &usize| {
        (
            alike(start) + alike(start + (count - 2) * size),
            start == after,
        )
    };
    starts.max_by_key(likeness).unwrap_or(after)
}
