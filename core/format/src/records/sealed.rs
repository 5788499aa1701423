//! Finds records that each end with a CRC-32.
//!
//! One such CRC outweighs all other evidence. Without it, a few large records count for less than
//! the chains that chance finds in data which repeats.

use super::shape::{BINARY, RecordSpan, Shape};

/// How far the first length may lie from the start of the file.
const REACH: usize = 96;
/// The most bytes from one length to the next that it does not count, the CRC among them.
const MOST_EXTRA: usize = 16;
/// How many of the first records must hold, unless the file ends before them.
const WITNESSES: usize = 3;
/// Any two bytes pass for a length in a large file, so a longer record is not summed for one.
const LONGEST_NARROW: usize = 1024;

/// Their shape, and the chain of them. Each starts with its length.
pub fn find(bytes: &[u8]) -> Option<(Shape, Vec<RecordSpan>)> {
    let encodings = |start| BINARY[..4].iter().map(move |&it| (start, it));
    let mut starts = (0..bytes.len().min(REACH)).flat_map(encodings);
    starts.find_map(|(start, encoding)| {
        (4..=MOST_EXTRA).find_map(|extra| {
            let shape = Shape {
                extra: extra as isize,
                ..Shape::plain(encoding)
            };
            let next = |step: &RecordSpan| shape.step(bytes, step.next);
            let steps = std::iter::successors(shape.step(bytes, start), next);
            let steps = steps.take_while(|it| it.next <= bytes.len());
            let first = Vec::from_iter(steps.clone().take(WITNESSES));
            // A CRC is costly, so it is computed only for a chain that has been followed.
            let ends_file = first.last().is_some_and(|it| it.next == bytes.len());
            (first.len() == WITNESSES || first.len() > 1 && ends_file).then_some(())?;
            let smallest = first
                .iter()
                .filter(|it| it.value > 0)
                .min_by_key(|it| it.value)?;
            (smallest.length.len() > 2 || smallest.value <= LONGEST_NARROW).then_some(())?;
            let holds = |step: &RecordSpan, skipped: usize| {
                let (covered, stored) = bytes[step.at + skipped..step.next].split_last_chunk()?;
                let crc = crc32fast::hash(covered);
                Some(!covered.is_empty() && [crc.to_be_bytes(), crc.to_le_bytes()].contains(stored))
            };
            let skipped = (0..=smallest.length.len() + extra - 4)
                .find(|&it| holds(smallest, it) == Some(true))?;
            let holding = first.iter().filter(|it| holds(it, skipped) == Some(true));
            (holding.count() > 1).then_some(())?;
            Some((shape, steps.collect()))
        })
    })
}
