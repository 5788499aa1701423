//! How much a record's header speaks for its being one.
//!
//! Evidence is counted in bits: how much shorter the header can be encoded, given that it is one,
//! than as bytes drawn from the file at random. A length that fits is cheap to encode, a last one
//! that ends where its parent does is free, and tags repeat.

use super::shape::{NARROW, RecordSpan, Shape};

/// How many bytes on each side of a length are looked at for tags.
const TAG_REACH: isize = 4;
/// The most that an unknown tag counts against a record.
const UNKNOWN_TAG: f64 = 5.0;

/// A file, and the chance of each value of a byte where nothing else is known about it.
pub struct EntropyModel<'a> {
    pub bytes: &'a [u8],
    chances: [f64; 256],
}

/// The bytes that repeat at one distance from each length: before it if that is negative.
pub struct TagColumn {
    pub distance: isize,
    counts: [u16; 256],
    total: u16,
    /// What is gained by expecting, in each record, a byte that an earlier one had.
    pub evidence: f64,
}

impl<'a> EntropyModel<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut counts = [0.5; 256];
        let sample = bytes.iter().step_by(bytes.len() / 60_000 * 2 + 1);
        sample.for_each(|&byte| counts[usize::from(byte)] += 1.0);
        let total: f64 = counts.iter().sum();
        let chances = counts.map(|count| (count / total).max(1.0 / 512.0));
        Self { bytes, chances }
    }

    /// Bytes come in runs and in arrays of words, so one that repeats a neighbour is likelier.
    fn chance(&self, at: usize) -> f64 {
        let repeats = |back: usize| at >= back && self.bytes[at - back] == self.bytes[at];
        let least = [(1, 0.25), (2, 0.125), (4, 0.125)];
        let least = least.into_iter().find(|it| repeats(it.0));
        self.chances[usize::from(self.bytes[at])].max(least.map_or(0.0, |it| it.1))
    }

    /// Zeros, or a run of any one byte, read as any number of records.
    pub fn is_idle(&self, step: &RecordSpan) -> bool {
        let end = self.bytes.len().min(step.length.end + 2);
        let around = &self.bytes[step.length.start.saturating_sub(2)..end];
        step.value == 0 || around.iter().all(|&byte| byte == around[0])
    }

    /// Of the length of a record in a stretch that goes on to `end`.
    pub fn of_length(&self, shape: &Shape, step: &RecordSpan, end: usize, is_last: bool) -> f64 {
        if self.is_idle(step) {
            return -0.5;
        }
        let chance: f64 = step.length.clone().map(|at| self.chance(at)).product();
        let choices = end.saturating_sub(step.length.end).min(4 * step.value + 8) + 1;
        let most = (8 * step.length.len()).min(if is_last { 1 } else { 64 });
        let before_next = self.bytes.iter().take(step.next).rev();
        let mut near = before_next.take(step.padding + 12);
        let is_protobuf = *shape == Shape::keyed(NARROW[0]);
        let others = match step.padding {
            // Of all keys, only a few are in use, and those have small numbers.
            _ if is_protobuf && self.bytes[step.at] < 0x50 => 1.0,
            _ if is_protobuf => -3.0,
            0 => 0.0,
            _ if near.any(|byte| matches!(byte, 0 | b' ' | b'\n' | 0xff)) => 0.5,
            _ => -8.0,
        };
        others - chance.log2() - (choices as f64).log2().min(most as f64)
    }

    fn beside(&self, step: &RecordSpan, distance: isize) -> Option<usize> {
        let edge = [step.length.end, step.length.start][usize::from(distance < 0)];
        (edge.checked_add_signed(distance)).filter(|&at| at < self.bytes.len())
    }

    /// The columns that repeat in `steps`. Text repeats in any case, so there only the byte that
    /// ends the number counts.
    pub fn learn_tags(&self, shape: &Shape, steps: &[RecordSpan]) -> Vec<TagColumn> {
        let distances = match shape.encoding.is_text() {
            true => 0..1,
            false if shape.is_keyed => -1..0,
            false => -TAG_REACH..TAG_REACH,
        };
        let steps = Vec::from_iter(steps.iter().filter(|it| !self.is_idle(it)).take(1000));
        let column = |distance| {
            let (mut counts, mut total, mut ratio) = ([0; 256], 0, 1.0);
            for at in steps.iter().filter_map(|it| self.beside(it, distance)) {
                let count = &mut counts[usize::from(self.bytes[at])];
                if total < 64 {
                    ratio *= (f64::from(*count) / self.chance(at) + 2.0) / f64::from(total + 2);
                }
                (*count, total) = (*count + 1, total + 1);
            }
            (ratio > 4.0).then(|| TagColumn {
                distance,
                counts,
                total,
                evidence: f64::log2(ratio / 4.0),
            })
        };
        distances.filter_map(column).collect()
    }

    /// A byte that has been seen once may be this very one, so that does not count.
    pub fn of_tags(&self, tags: &[TagColumn], step: &RecordSpan) -> f64 {
        let ratio = |column: &TagColumn| {
            let at = self.beside(step, column.distance)?;
            let others = column.counts[usize::from(self.bytes[at])].saturating_sub(1);
            Some((f64::from(others) / self.chance(at) + 2.0) / f64::from(column.total + 1))
        };
        let ratios = tags.iter().filter(|_| !step.length.is_empty());
        // The tags beside a tiny record are those of its neighbours too.
        let most = 3 * (step.next - step.at).saturating_sub(2) * usize::from(!self.is_idle(step));
        f64::log2(ratios.filter_map(ratio).product()).clamp(-UNKNOWN_TAG, most as f64)
    }
}
