//! The bytes of the best file that may be lengths, offsets or counts, each with its chance.
//!
//! Each reading is weighed alone, and then against the others. The chances only put moves in order.
//! Only the four exact operations of floats and square roots are used, so that every host finds the
//! same order.

use std::collections::BTreeMap;
use std::ops::Range;

use super::editor::{BestFile, Editor, Number, Relation};
use super::headers::anchor;
use super::readings::{BIASES, NumberScan};
use crate::Mask;
use crate::number::Encoding;

/// How many offsets are read as numbers.
const MOST_READ: usize = 6000;
/// The share of the bytes not yet tried that matter, beyond a header of this size.
const UNTRIED: f64 = 0.015;
const HEADER: usize = 32;
/// A byte with no more than four others between it and a gap has likely stopped the blanking.
const BESIDE_GAP: usize = 12;
/// The sizes that the rows of a table may have.
const ROW_SIZES: Range<usize> = 3..65;
/// A relation with a smaller chance is not kept.
const LEAST_CHANCE: f64 = 0.01;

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
    /// The size of the rows of a table, if the bytes suggest one.
    pub period: Option<u32>,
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
    pub fn of(editor: &Editor, file: &BestFile, needed: &Mask) -> Self {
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
        let scan = NumberScan::new(file, &contents.bytes, fill, &read, &known);
        let mut numbers = Self {
            period: period(bytes, fill, &read),
            ..Self::default()
        };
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
            scan.weigh_all(start, matters, editor.is_text(), &mut numbers);
        }
        numbers.follow_proved(editor, file);
        numbers.doubt_crossing_lengths();
        numbers.turn_odds_into_chances();
        numbers
    }

    /// A record that runs have proved is likely to be followed by another, and to hold others.
    fn follow_proved(&mut self, editor: &Editor, file: &BestFile) {
        let mut factors: BTreeMap<usize, f64> = BTreeMap::new();
        for known in editor.relations.borrow().iter().filter(|it| it.is_length()) {
            let Some((value, places)) = editor.read(known.number) else {
                continue;
            };
            let start = file.offset(known.number.place) + places.len();
            let end = start + value as usize * known.unit as usize;
            let next = (end..).zip([20.0, 100.0, 20.0, 5.0, 20.0, 5.0, 5.0, 5.0, 5.0]);
            for (at, factor) in next.chain((start..start + 4).map(|at| (at, 5.0))) {
                factors.insert(at, factors.get(&at).map_or(factor, |it| it.max(factor)));
            }
        }
        for it in self.relations.iter_mut().filter(|it| it.is_length) {
            // A single byte is a length by chance much more often.
            let factor = factors.get(&it.at.start).copied().unwrap_or(1.0);
            it.chance *= if it.at.len() > 1 {
                factor
            } else {
                factor.sqrt()
            };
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

/// The distance at which the bytes at these `offsets` most often come again, if that is often.
fn period(bytes: &[u8], fill: u8, offsets: &[usize]) -> Option<u32> {
    let valued = Vec::from_iter(offsets.iter().filter(|&&at| bytes[at] != fill));
    let repeats = |distance: usize| {
        let comes_again = |&&&at: &&&usize| bytes.get(at + distance) == Some(&bytes[at]);
        (valued.iter().filter(comes_again).count(), distance as u32)
    };
    let (count, distance) = ROW_SIZES.rev().map(repeats).max_by_key(|it| it.0)?;
    (count >= 4 && 8 * count >= valued.len()).then_some(distance)
}
