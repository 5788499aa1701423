//! Weighs each way to read the bytes at one offset as a length, an offset or a count.
//!
//! A length or an offset is likely if it leads to a *landmark*: the end of the file or of a known
//! record, or a byte that matters after a blank one. Its odds are the chance of its value if it is
//! one, over the chance of those bytes if it is not.

use std::ops::Range;

use super::editor::{BestFile, Number, Relation};
use super::headers::Headers;
use super::numbers::{LikelyCount, LikelyRelation, Numbers};
use crate::number::{Encoding, Width};

/// How far before and after the place that a length leads to its record may really end.
pub(super) const BIASES: Range<i64> = -8..17;
/// The shares of the bytes that matter which are lengths, and which are offsets.
const LENGTHS: f64 = 0.15;
const OFFSETS: f64 = 0.06;
/// The sizes of the pages that an offset may count.
const PAGE_POWERS: Range<u32> = 8..17;

pub(super) struct NumberScan<'a> {
    file: &'a BestFile,
    /// The crash file, by place.
    original: &'a [u8],
    known: &'a [Relation],
    /// The offsets of bytes that matter and follow a blank one.
    landmarks: Vec<usize>,
    /// The offsets of each known extent, and the whole file.
    extents: Vec<Range<usize>>,
    /// The chance of each value for a byte that matters.
    chances: [f64; 256],
    headers: Headers,
    /// By what factors lengths and offsets are less likely, since runs have shown only the others.
    shares: [f64; 2],
}

/// The encodings that a number at the start of `bytes` could have, each with its share.
fn encodings(bytes: &[u8], follows_digit: bool, is_text: bool) -> Vec<(Encoding, f64)> {
    let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
    let (first, mut all) = (byte(0), Vec::new());
    if first.is_ascii_digit() && !follows_digit {
        let digits = bytes.iter().take(12).take_while(|it| it.is_ascii_digit());
        let width = match digits.count() {
            count @ 2.. if first == b'0' => Width::ZerosBefore(count as u8),
            _ => Width::AsNeeded,
        };
        all.push((Encoding::digits(10, width), if is_text { 1.0 } else { 0.1 }));
    }
    if is_text {
        return all;
    }
    let plain = [
        (Encoding::Little(1), 0.5, first != 0),
        (Encoding::Little(2), 0.25, byte(1) != 0),
        (Encoding::Little(3), 0.08, byte(2) != 0),
        (Encoding::Big(2), 0.25, first != 0),
        (Encoding::Big(3), 0.08, first != 0),
        (Encoding::Leb128, 0.1, first >= 0x80),
        (Encoding::Vlq, 0.03, first > 0x80),
        (Encoding::Ber, 0.05, first > 0x80),
    ];
    all.extend(plain.iter().filter(|it| it.2).map(|it| (it.0, it.1)));
    // The high bits of the first byte may be a type, flags or a mark of the width.
    for (width, bits) in [(1, 4), (1, 5), (1, 7), (2, 12), (2, 14), (3, 21)] {
        let high_bits = 8 * width - bits;
        let tag = first >> (8 - high_bits);
        let share = if tag == 1 { 0.02 } else { 0.004 };
        all.extend((tag != 0).then_some((Encoding::Tagged { width, bits, tag }, share)));
    }
    all
}

/// A mixture of the values that the file has, of any value, and of small values.
fn chances(bytes: impl Iterator<Item = u8>) -> [f64; 256] {
    let mut counts = [0.0; 256];
    bytes.for_each(|byte| counts[usize::from(byte)] += 1.0);
    let total = counts[1..].iter().sum::<f64>() + 32.0;
    std::array::from_fn(|value| match value {
        0 => 0.3,
        _ => 0.5 * (counts[value] - 1.0).max(0.0) / total + 0.001 + 0.04 / value as f64,
    })
}

impl<'a> NumberScan<'a> {
    /// `read` are the offsets that will be weighed, and `known` the relations that runs have proved.
    pub fn new(
        file: &'a BestFile,
        original: &'a [u8],
        fill: u8,
        read: &[usize],
        known: &'a [Relation],
    ) -> Self {
        let bytes = &file.bytes;
        let is_landmark = |&at: &usize| bytes[at] != fill && bytes[at - 1] == fill;
        let offsets = |it: &Relation| file.offset(it.extent.start)..file.offset(it.extent.end);
        let share = |is_length| {
            let has_own = known.iter().any(|it| it.is_length() == is_length);
            if has_own || known.len() <= 1 {
                1.0
            } else {
                0.2
            }
        };
        let whole = std::iter::once(0..bytes.len());
        Self {
            file,
            original,
            known,
            landmarks: (1..bytes.len()).filter(is_landmark).collect(),
            extents: known.iter().map(offsets).chain(whole).collect(),
            chances: chances(read.iter().map(|&at| bytes[at])),
            headers: Headers::new(original, file),
            shares: [true, false].map(share),
        }
    }

    /// Adds every reading of the bytes at `start`, which matter with this `chance`.
    pub fn weigh_all(&self, start: usize, chance: f64, is_text: bool, numbers: &mut Numbers) {
        let bytes = &self.file.bytes;
        let follows_digit = start > 0 && bytes[start - 1].is_ascii_digit();
        for (encoding, share) in encodings(&bytes[start..], follows_digit, is_text) {
            let is_proved = self.known.iter().any(|it| it.number.encoding == encoding);
            let share = share * if is_proved { 2.0 } else { 1.0 };
            self.weigh(start, encoding, share * chance, numbers);
        }
    }

    /// Adds what the number at `start` could be. The chances that it adds are still odds.
    fn weigh(&self, start: usize, encoding: Encoding, share: f64, numbers: &mut Numbers) {
        let (file, size) = (self.file, self.file.bytes.len());
        let read = encoding.read(&file.bytes[start..]);
        let Some((value, width)) = read.filter(|it| (1..=size.max(255) as u64).contains(&it.0))
        else {
            return;
        };
        let (at, value, place) = (start..start + width, value as usize, file.places[start]);
        let are_zeros = |from: Option<usize>| {
            let padding = from.and_then(|from| self.original.get(from..from + 4 - width.min(4)));
            padding.is_some_and(|it| it.iter().all(|&byte| byte == 0))
        };
        let is_little = matches!(encoding, Encoding::Little(_));
        let is_big = matches!(encoding, Encoding::Big(_) | Encoding::Little(1));
        let is_padded = is_little && are_zeros(Some(place as usize + width));
        let is_wide = is_padded || is_big && are_zeros((place as usize + width).checked_sub(4));
        let around = match width {
            1 => start.saturating_sub(1)..size.min(at.end + 1),
            _ => at.clone(),
        };
        let is_in_word = file.bytes[around].iter().all(u8::is_ascii_alphabetic);
        let share = share
            * if is_wide {
                3.0 * self.headers.rarity_of_zero().min(16.0)
            } else {
                1.0
            }
            * if is_in_word { 0.1 } else { 1.0 };
        let bytes = file.bytes[at.clone()].iter();
        let by_chance: f64 = match encoding.is_text() {
            true => 0.15 / (value + 4) as f64,
            false => bytes.map(|&it| self.chances[usize::from(it)]).product(),
        };
        let number = Number { place, encoding };
        let weight = (share * 0.15 / (value + 1) as f64 / by_chance).min(4.0);
        let is_count = weight > 0.02 && !matches!(encoding, Encoding::Tagged { width: 1, .. });
        (numbers.counts).extend(is_count.then_some(LikelyCount {
            number,
            value,
            weight,
        }));

        if value > size + 8 {
            return;
        }
        let (likeness, stride) = self.headers.weigh(file, encoding, &at, value);
        let period = numbers.period;
        let mut add = |extent: Range<usize>, unit: usize, is_length: bool, odds: f64| {
            let extent = file.place(extent.start)..file.place(extent.end);
            let unit = unit as u32;
            numbers.relations.push(LikelyRelation {
                relation: Relation {
                    number,
                    extent,
                    unit,
                },
                chance: odds,
                chance_among_its_kind: 0.0,
                stride: stride.filter(|_| is_length && unit == 1),
                at: at.clone(),
                value,
                is_length,
                is_padded,
            });
        };
        let ratio = share / by_chance;
        // The count of a table's rows is a length too, in units of their size.
        let rows = period
            .filter(|&it| it > 4 && value > 1)
            .map(|it| (it as usize, LENGTHS));
        let units = [(1, LENGTHS), (2, LENGTHS / 40.0), (4, LENGTHS / 20.0)];
        for (unit, prior) in units.into_iter().chain(rows) {
            let likeness = if unit == 1 { likeness } else { 1.0 };
            if let Some((end, chance)) = self.as_length(&at, value * unit, is_padded, likeness) {
                add(
                    at.end..end,
                    unit,
                    true,
                    prior * self.shares[0] * ratio * chance,
                );
            }
        }
        if value > 2 {
            add(
                0..value,
                1,
                false,
                OFFSETS * self.shares[1] * ratio * self.as_offset(value),
            );
        }
        for unit in PAGE_POWERS.map(|power| 1 << power) {
            // Pages may be numbered from 0 or from 1.
            let starts = [value * unit, (value - 1) * unit];
            let is_start = |&it: &usize| it == size || self.landmarks.binary_search(&it).is_ok();
            if let Some(target) = starts.into_iter().find(is_start) {
                add(0..target, unit, false, share.min(1.5));
            }
        }
    }

    /// Where the record that the number `at` measures likeliest ends, and the chance of its size.
    /// `likeness` is from [`Headers::weigh`].
    fn as_length(
        &self,
        at: &Range<usize>,
        size: usize,
        is_padded: bool,
        likeness: f64,
    ) -> Option<(usize, f64)> {
        let (bytes, reach) = (&self.file.bytes, at.end + size);
        if reach as i64 + BIASES.start > bytes.len() as i64 {
            return None;
        }
        let share = |end: usize| match end as i64 - reach as i64 {
            0 => 0.3,
            bias if is_padded && bias == 4 - at.len() as i64 => 0.3,
            -4..=4 => 0.06,
            bias if BIASES.contains(&bias) => 0.015,
            _ => 0.0,
        };
        let [after, first] = [at.end, reach.saturating_add_signed(BIASES.start as isize)]
            .map(|offset| self.landmarks.partition_point(|&it| it < offset));
        let landmarks = (first.max(after)..self.landmarks.len()).take(BIASES.count() / 2);
        let landmarks = landmarks.map(|index| {
            let rank = (index - after + 1) as f64;
            (self.landmarks[index], 0.2 / (rank * rank.sqrt()))
        });
        let holders = self
            .extents
            .iter()
            .filter(|it| it.start <= at.start && at.end < it.end);
        let ends = landmarks.chain(holders.map(|it| (it.end, 0.3)));
        let anywhere = (reach.min(bytes.len()), 0.1 * likeness / (size + 4) as f64);
        let (mut best, mut total) = (anywhere, anywhere.1);
        for (end, chance) in ends {
            let chance = chance * share(end);
            total += chance;
            if chance > best.1 {
                best = (end, chance);
            }
        }
        Some((best.0, total))
    }

    /// The chance that an offset has this value. What it points to may start with blank bytes.
    fn as_offset(&self, target: usize) -> f64 {
        let size = self.file.bytes.len();
        let next = self.landmarks.partition_point(|&it| it < target);
        let near = match self.landmarks.get(next).map(|it| it - target) {
            Some(0) => 0.3,
            Some(1..=8) => 0.03,
            _ => 0.0,
        };
        let at_end = if target == size { 0.3 } else { 0.0 };
        near / (self.landmarks.len() + 1) as f64 + at_end + 0.4 / size as f64
    }
}
