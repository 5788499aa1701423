//! Weighs each way to read the bytes of the best file as a length, an offset or a count.
//!
//! The weights only put moves in order. A length or an offset is likely if it leads to a *landmark*:
//! the end of the file or of a known record, or a byte that matters after a blank one. Its odds are
//! the chance of its value if it is one, over the chance of those bytes if it is not. Only the four
//! exact operations of floats are used, so that every host finds the same order.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use super::editor::{BestFile, Editor, Number, Relation};
use super::headers::{Headers, anchor};
use crate::Mask;
use crate::number::{Encoding, Width};

/// How many offsets are read as numbers.
const MOST_READ: usize = 6000;
/// How far before and after the place that a length leads to its record may really end.
const BIASES: Range<i64> = -8..17;
/// The shares of the bytes that matter which are lengths, and which are offsets.
const LENGTHS: f64 = 0.15;
const OFFSETS: f64 = 0.06;
/// The share of the bytes not yet tried that matter, beyond a header of this size.
const UNTRIED: f64 = 0.015;
const HEADER: usize = 32;
/// A byte with no more than four others between it and a gap has likely stopped the blanking.
const BESIDE_GAP: usize = 12;
/// How far before the first of a row of records the length of them all may stand.
const HOLDER_REACH: usize = 48;
/// A relation with a smaller chance is not kept.
const LEAST_CHANCE: f64 = 0.01;
/// The sizes of the pages that an offset may count.
const PAGE_POWERS: Range<u32> = 8..17;

/// A relation that no run has tested yet.
#[derive(Clone)]
pub(super) struct LikelyRelation {
    pub relation: Relation,
    pub chance: f64,
    /// Its chance in a file that has only lengths, or only offsets.
    pub chance_among_its_kind: f64,
    /// How much further on the next record has its length, if the bytes around the two are alike.
    pub stride: Option<usize>,
    /// The offsets of the number.
    pub at: Range<usize>,
    pub value: usize,
    pub is_length: bool,
    /// Whether zeros follow it in the crash file that would make it 32 bits wide.
    pub is_padded: bool,
}

/// A number that may count something.
pub(super) struct LikelyCount {
    pub number: Number,
    pub value: usize,
    pub weight: f64,
}

#[derive(Default)]
pub(super) struct Numbers {
    /// Both are in file order.
    pub relations: Vec<LikelyRelation>,
    pub counts: Vec<LikelyCount>,
}

struct NumberScan<'a> {
    file: &'a BestFile,
    /// The crash file, by place.
    original: &'a [u8],
    /// The offsets of bytes that matter and follow a blank one.
    landmarks: Vec<usize>,
    /// The offsets of each known extent, and the whole file.
    extents: Vec<Range<usize>>,
    /// The chance of each value for a byte that matters.
    chances: [f64; 256],
    headers: Headers<'a>,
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

/// The offset of the byte that changes when a number falls by one.
fn lowest_byte(encoding: Encoding, at: &Range<usize>) -> usize {
    match encoding {
        Encoding::Little(_) | Encoding::Leb128 => at.start,
        _ => at.end - 1,
    }
}

impl LikelyRelation {
    pub fn anchor(&self) -> usize {
        anchor(self.relation.number.encoding, &self.at)
    }

    /// Two readings with the same key differ only once the number falls far enough to borrow.
    pub fn key(&self) -> (usize, u32) {
        let Relation { number, unit, .. } = self.relation;
        (lowest_byte(number.encoding, &self.at), unit)
    }
}

impl Numbers {
    /// `needed` are the places that have missed when they were blanked.
    pub fn of(editor: &Editor, file: &BestFile, needed: &Mask, is_text: bool) -> Self {
        let Some(contents) = editor.changes().contents() else {
            return Self::default();
        };
        let (bytes, fill, known) = (&file.bytes, editor.fill(), editor.relations.borrow());
        let is_plain = |at: &usize| !contents.derived.contains(file.places[*at]);
        let starts_number = |at: &usize| bytes[*at..].iter().take(3).any(|&it| it != 0);
        let mut read = Vec::from_iter((0..bytes.len()).filter(starts_number).filter(is_plain));
        if read.len() > MOST_READ {
            // Headers lie at either end, and wide numbers show themselves by their zeros.
            let rank = |&at: &usize| {
                let around = &bytes[at.saturating_sub(2)..bytes.len().min(at + 4)];
                let has_zeros = around.array_windows().any(|it| *it == [0, 0]);
                let from_end = at.min(bytes.len() - at);
                let is_far = !has_zeros && from_end > MOST_READ / 8;
                (!needed.contains(file.places[at]), is_far, from_end)
            };
            read.sort_by_cached_key(rank);
            read.truncate(MOST_READ);
            read.sort_unstable();
        }
        let is_landmark = |&at: &usize| bytes[at] != fill && bytes[at - 1] == fill;
        let offsets = |it: &Relation| file.offset(it.extent.start)..file.offset(it.extent.end);
        let scan = NumberScan {
            file,
            original: &contents.bytes,
            landmarks: (1..bytes.len()).filter(is_landmark).collect(),
            extents: (known.iter().map(offsets))
                .chain(std::iter::once(0..bytes.len()))
                .collect(),
            chances: chances(read.iter().map(|&at| bytes[at])),
            headers: Headers::new(&contents.bytes, file),
            shares: [true, false].map(|is_length| {
                let own = known
                    .iter()
                    .filter(|it| it.is_length() == is_length)
                    .count();
                if own == 0 && known.len() > 1 {
                    0.2
                } else {
                    1.0
                }
            }),
        };

        let mut numbers = Self::default();
        for start in read {
            // A byte that has not been tried is most likely data, unless it stands in the header.
            let near = &file.places[start..file.places.len().min(start + 3)];
            let ends_data = |it: &[u8]| it.iter().all(|&byte| byte == fill);
            let beside = [
                start.saturating_sub(BESIDE_GAP)..start,
                start..bytes.len().min(start + BESIDE_GAP),
            ];
            let is_beside_gap = beside
                .into_iter()
                .any(|it| bytes[it].windows(BESIDE_GAP - 4).any(ends_data));
            let is_needed = is_beside_gap || near.iter().any(|&place| needed.contains(place));
            let matters = if is_needed || start < HEADER {
                1.0
            } else {
                UNTRIED
            };
            let follows_digit = start > 0 && bytes[start - 1].is_ascii_digit();
            for (encoding, share) in encodings(&bytes[start..], follows_digit, is_text) {
                let is_proved = known.iter().any(|it| it.number.encoding == encoding);
                let share = share * if is_proved { 2.0 } else { 1.0 };
                scan.weigh(start, encoding, share * matters, &mut numbers);
            }
        }
        numbers.follow_strides();
        numbers.doubt_crossing_lengths();
        numbers.share_between_copies();
        numbers.turn_odds_into_chances();
        numbers
    }

    /// The last record of a row has no next one to be like, but the one before it leads to it. And
    /// what holds the row starts a little before its first record, and ends with its last.
    fn follow_strides(&mut self) {
        let likely = self.relations.iter().filter(|it| it.chance > 0.5);
        let next = BTreeMap::from_iter(
            likely.filter_map(|it| Some((it.anchor(), it.anchor() + it.stride?))),
        );
        let led_to = BTreeSet::from_iter(next.values().copied());
        let (mut ends, is_plain) = (BTreeMap::new(), |it: &&mut LikelyRelation| {
            it.is_length && it.relation.unit == 1
        });
        for it in self.relations.iter_mut().filter(is_plain) {
            if led_to.contains(&it.anchor()) {
                it.chance *= 30.0;
                ends.entry(it.anchor())
                    .or_insert_with(Vec::new)
                    .push(it.at.end + it.value);
            }
        }
        // For each record, the ends that the last ones of its row may have.
        let mut rows: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (&anchor, after) in next.iter().rev() {
            let later = rows.get(after).or(ends.get(after)).cloned();
            rows.insert(anchor, later.unwrap_or_default());
        }
        for it in self.relations.iter_mut().filter(is_plain) {
            let firsts = rows.range(it.at.end..it.at.end + HOLDER_REACH);
            let mut ends = firsts
                .filter(|(first, _)| !led_to.contains(first))
                .flat_map(|it| it.1);
            if ends.any(|end| end.abs_diff(it.at.end + it.value) <= 2) {
                it.chance = (100.0 * it.chance).max(3.0);
            }
        }
    }

    /// Records lie within one another or apart, so of two that cross, the less likely is false.
    fn doubt_crossing_lengths(&mut self) {
        let is_likely = |it: &&mut LikelyRelation| it.is_length && it.chance > 0.2;
        let mut lengths = Vec::from_iter(self.relations.iter_mut().filter(is_likely));
        lengths.sort_by(|one, other| other.chance.total_cmp(&one.chance));
        let mut sure: Vec<Range<usize>> = Vec::new();
        for it in lengths.into_iter().take(MOST_READ / 4) {
            let own = it.at.end..it.at.end + it.value * it.relation.unit as usize;
            let crosses = |one: &Range<usize>, other: &Range<usize>| {
                let slack = BIASES.end as usize;
                one.start < other.start
                    && other.start + slack < one.end
                    && one.end + slack < other.end
            };
            if sure
                .iter()
                .any(|other| crosses(&own, other) || crosses(other, &own))
            {
                it.chance = (it.chance / 20.0).min(0.3);
            } else if it.chance > 2.0 {
                sure.push(own);
            }
        }
    }

    /// A length may be given again elsewhere, as after its record or in a directory.
    fn share_between_copies(&mut self) {
        let is_rare = |it: &&LikelyRelation| it.value >= 16 && (it.at.len() > 1 || it.is_padded);
        let key = |it: &LikelyRelation| (it.relation.number.encoding, it.value);
        let mut extents = HashMap::new();
        for it in self.relations.iter().filter(is_rare) {
            if it.is_length && it.chance > 1.0 && it.relation.unit == 1 {
                extents.entry(key(it)).or_insert(it.relation.extent.clone());
            }
        }
        for it in &mut self.relations {
            if let Some(extent) = extents.get(&key(it)).filter(|_| is_rare(&&*it))
                && !it.is_length
                && it.relation.unit == 1
                && it.relation.number.place > extent.start + it.value as u32 / 2
                && it.chance < 1.0
            {
                (it.relation.extent, it.chance) = (extent.clone(), 1.0);
            }
        }
    }

    /// Readings that share a byte cannot both be right.
    fn turn_odds_into_chances(&mut self) {
        let mut totals: BTreeMap<usize, [f64; 2]> = BTreeMap::new();
        for it in &self.relations {
            for at in it.at.clone() {
                totals.entry(at).or_default()[usize::from(it.is_length)] += it.chance;
            }
        }
        for it in &mut self.relations {
            let most = |of: &dyn Fn([f64; 2]) -> f64| {
                it.at.clone().map(|at| of(totals[&at])).fold(0.0, f64::max)
            };
            let (own, all) = (
                most(&|sums| sums[usize::from(it.is_length)]),
                most(&|[a, b]| a + b),
            );
            it.chance_among_its_kind = 3.0 * it.chance / (1.0 + 3.0 * own);
            it.chance /= 1.0 + all;
        }
        (self.relations).retain(|it| it.chance_among_its_kind >= LEAST_CHANCE);
    }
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

impl NumberScan<'_> {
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
        for (unit, prior) in [(1, LENGTHS), (2, LENGTHS / 40.0), (4, LENGTHS / 20.0)] {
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
