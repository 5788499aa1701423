//! How much a record's header speaks for its being one.
//!
//! Evidence is counted in bits: how much shorter the header can be told, given that it is one,
//! than as bytes drawn from the file at random. A length that fits is cheap to tell, a last one
//! that ends where its parent does is free, and tags repeat.

use std::ops::Range;

use super::shape::{Padding, RecordSpan, Seek, Shape};

/// How many bytes on each side of a length are looked at for tags.
const TAG_REACH: isize = 4;
/// The most that an unknown tag counts against a record.
const UNKNOWN_TAG: f64 = 5.0;

/// A file, and how surprising each of its bytes is where nothing is known about it.
pub struct EntropyModel<'a> {
    pub bytes: &'a [u8],
    bits: [f64; 256],
}

/// The bytes that have been seen at one distance from the length.
struct Column {
    distance: isize,
    counts: [u16; 256],
    total: u16,
}

/// The columns that repeat themselves.
#[derive(Default)]
pub struct Tags(Vec<Column>);

/// Before the length if `distance` is negative, and otherwise after it.
fn beside(step: &RecordSpan, distance: isize) -> Option<usize> {
    if distance < 0 {
        step.length.start
    } else {
        step.length.end
    }
    .checked_add_signed(distance)
}

/// Any zeros read as an empty record.
fn is_empty(step: &RecordSpan) -> bool {
    step.value == 0 && step.second.is_none()
}

impl<'a> EntropyModel<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut counts = [0.5; 256];
        let sample = bytes.iter().step_by(bytes.len() / 60_000 * 2 + 1);
        sample.for_each(|&byte| counts[usize::from(byte)] += 1.0);
        let total: f64 = counts.iter().sum();
        Self {
            bytes,
            bits: counts.map(|count| (total / count).log2().min(9.0)),
        }
    }

    /// Bytes come in runs and in arrays of words, so one that repeats a neighbour is no great surprise.
    pub fn surprise(&self, at: usize) -> f64 {
        let bits = self.bits[usize::from(self.bytes[at])];
        let repeats = |back: usize| at >= back && self.bytes[at - back] == self.bytes[at];
        if repeats(1) {
            bits.min(2.0)
        } else if repeats(2) || repeats(4) {
            bits.min(3.0)
        } else {
            bits
        }
    }

    /// A stretch of one byte reads as any number of records.
    pub fn is_idle(&self, step: &RecordSpan) -> bool {
        let around = &self.bytes
            [step.length.start.saturating_sub(2)..(step.length.end + 2).min(self.bytes.len())];
        around.iter().all(|&byte| byte == around[0])
    }

    /// Of the lengths of a record in a stretch that goes on to `end`.
    pub fn of_lengths(&self, shape: &Shape, step: &RecordSpan, end: usize, is_last: bool) -> f64 {
        if self.is_idle(step) || is_empty(step) {
            return -0.5;
        }
        let of_one = |place: &Range<usize>, value: usize, is_foretold: bool| {
            let choices = end.saturating_sub(place.end).min(4 * value + 8) + 1;
            let told = (choices as f64).log2().min(8.0 * place.len() as f64);
            self.surprise_of_length(shape, place) - if is_foretold { told.min(1.0) } else { told }
        };
        let first = (!step.length.is_empty())
            .then(|| of_one(&step.length, step.value, is_last && step.second.is_none()));
        let second = step
            .second
            .as_ref()
            .map(|(place, value)| of_one(place, *value, is_last));
        // Of all keys, only a few are in use, and those have small numbers.
        let key = (shape.seek == Seek::AfterKey).then(|| {
            if self.bytes[step.at] < 0x50 {
                1.0
            } else {
                -3.0
            }
        });
        [first, second, key].into_iter().flatten().sum::<f64>() + self.of_padding(shape, step)
    }

    /// Digits that are looked for are sure to be found, and only their value is a surprise.
    fn surprise_of_length(&self, shape: &Shape, place: &Range<usize>) -> f64 {
        if !shape.encoding.is_text() {
            return place.clone().map(|at| self.surprise(at)).sum();
        }
        let digits = self.bytes[place.clone()]
            .iter()
            .skip_while(|byte| b"0 ".contains(byte));
        let digits = digits.filter(|byte| byte.is_ascii_hexdigit()).count();
        3.3 * digits as f64 + if shape.seek == Seek::Here { 5.0 } else { 2.0 }
    }

    fn of_padding(&self, shape: &Shape, step: &RecordSpan) -> f64 {
        if shape.padding == Padding::None || step.padding == 0 {
            return 0.0;
        }
        let mut near = self.bytes[..step.next.min(self.bytes.len())]
            .iter()
            .rev()
            .take(step.padding + 12);
        if near.any(|byte| matches!(byte, 0 | b' ' | b'\n' | 0xff)) {
            0.5
        } else {
            -8.0
        }
    }

    /// What is gained by expecting, at `distance` from each length, a byte that an earlier one had.
    pub fn of_column<'s>(
        &self,
        steps: impl Iterator<Item = &'s RecordSpan>,
        distance: isize,
    ) -> f64 {
        let (mut seen, mut ratio) = ([0u16; 256], 1.0);
        let places = steps
            .filter_map(|step| beside(step, distance))
            .filter(|&at| at < self.bytes.len());
        for (count, at) in places.take(64).enumerate() {
            let seen = &mut seen[usize::from(self.bytes[at])];
            let expected = if *seen > 0 {
                f64::from(*seen) * self.surprise(at).exp2()
            } else {
                0.0
            };
            ratio *= (expected + 2.0) / (count as f64 + 2.0);
            *seen += 1;
        }
        ratio.log2() - 2.0
    }

    /// The distances at which tags are looked for. Text repeats itself in any case, so there only
    /// what ends the number counts.
    pub fn distances(shape: &Shape) -> Range<isize> {
        match shape.seek {
            Seek::Here if shape.encoding.is_text() => 0..1,
            Seek::Here => -TAG_REACH..TAG_REACH,
            Seek::AfterKey => -1..0,
            _ => 0..0,
        }
    }

    pub fn learn_tags(&self, shape: &Shape, steps: &[&RecordSpan]) -> Tags {
        let steps = || {
            steps
                .iter()
                .copied()
                .filter(|step| !self.is_idle(step))
                .take(1000)
        };
        let column = |distance| {
            let mut column = Column {
                distance,
                counts: [0; 256],
                total: 0,
            };
            for &byte in steps().filter_map(|step| self.bytes.get(beside(step, distance)?)) {
                column.counts[usize::from(byte)] += 1;
                column.total += 1;
            }
            column
        };
        let repeating =
            Self::distances(shape).filter(|&distance| self.of_column(steps(), distance) > 0.0);
        Tags(repeating.map(column).collect())
    }

    /// A byte that has been seen once may be this very one, so that does not count.
    pub fn of_tags(&self, tags: &Tags, step: &RecordSpan) -> f64 {
        if step.length.is_empty() {
            return 0.0;
        }
        let ratio = |column: &Column| {
            let at = beside(step, column.distance).filter(|&at| at < self.bytes.len())?;
            let others = column.counts[usize::from(self.bytes[at])].saturating_sub(1);
            Some(
                (f64::from(others) * self.surprise(at).exp2() + 2.0)
                    / (f64::from(column.total) + 1.0),
            )
        };
        // The tags beside a tiny record are those of its neighbours too.
        let most = if self.is_idle(step) || is_empty(step) {
            0.0
        } else {
            3.0 * (step.next - step.at).saturating_sub(2) as f64
        };
        tags.0
            .iter()
            .filter_map(ratio)
            .product::<f64>()
            .log2()
            .clamp(-UNKNOWN_TAG, most)
    }
}
