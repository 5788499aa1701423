//! Finds where bytes were inserted and deleted.
//!
//! Landmarks cut large files into short stretches, Myers' diff aligns each stretch, and the matches
//! that it found by chance are dropped, so that an overwritten field stays one replacement.

use similar::{Algorithm, DiffOp};

use super::landmarks;

/// Files up to this length are aligned without landmarks.
const SHORT_FILE: usize = 8 << 10;
/// A stretch longer than this is not diffed. It gets at most one insertion or deletion.
const LONGEST_DIFF: usize = 256 << 10;
/// An insertion or deletion costs its length plus this much, where a replaced byte costs 1.
const SHIFT_COST: usize = 2;
/// A match shorter than this may be chance, so it is not called solid.
const SOLID_MATCH: usize = 4;
/// The most matches, and the most bytes, that may be merged into one replacement.
const REACH: usize = 8;
const REACH_IN_BYTES: usize = 4096;

/// Bytes deleted or inserted at these offsets. All other bytes are compared in place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shift {
    pub seed: usize,
    pub crash: usize,
    pub deleted: usize,
    pub inserted: usize,
}

/// The parts of equal length that come before each shift, and then before an empty one at the end.
pub(super) fn stretches<'a>(
    seed: &'a [u8],
    crash: &'a [u8],
    shifts: &'a [Shift],
) -> impl Iterator<Item = (&'a [u8], &'a [u8], Shift)> {
    let end = Shift {
        seed: seed.len(),
        crash: crash.len(),
        deleted: 0,
        inserted: 0,
    };
    let mut start = (0, 0);
    shifts.iter().copied().chain([end]).map(move |shift| {
        let (old, new) = (&seed[start.0..shift.seed], &crash[start.1..shift.crash]);
        start = (shift.seed + shift.deleted, shift.crash + shift.inserted);
        (old, new, shift)
    })
}

pub(super) fn shifts(seed: &[u8], crash: &[u8]) -> Vec<Shift> {
    if is_in_place(seed, crash) {
        return Vec::new();
    }
    let mut cuts = vec![(0, 0)];
    if seed.len().max(crash.len()) > SHORT_FILE {
        cuts.extend(landmarks::shared(seed, crash));
    }
    cuts.push((seed.len(), crash.len()));

    let mut shifts = Vec::new();
    for &[start, end] in cuts.array_windows() {
        let (old, new) = (&seed[start.0..end.0], &crash[start.1..end.1]);
        if !is_in_place(old, new) {
            let head = common_prefix(old, new);
            let (old, new) = (&old[head..], &new[head..]);
            let from_end = old.iter().rev().zip(new.iter().rev());
            let tail = from_end.take_while(|(old, new)| old == new).count();
            let (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);
            let found = cheapest_path(old, new, &matches(old, new));
            shifts.extend(found.map(|shift| shift.after(start.0 + head, start.1 + head)));
        }
    }
    shifts
}

/// Whether the bytes differ by flips alone, so that no diff is needed. A bit flipper changes about one
/// bit in each byte that it hits, while shifted bytes differ in three or four.
fn is_in_place(old: &[u8], new: &[u8]) -> bool {
    old.len() == new.len() && {
        let Mismatches { bytes, bits } = mismatches(old, new);
        2 * bits <= 3 * bytes
    }
}

/// Equal blocks of this size are passed over in one comparison.
const BLOCK: usize = 32;

#[derive(Default)]
pub(super) struct Mismatches {
    pub bytes: u64,
    pub bits: u64,
}

pub(super) fn mismatches(old: &[u8], new: &[u8]) -> Mismatches {
    let mut total = Mismatches::default();
    let blocks = old.chunks(BLOCK).zip(new.chunks(BLOCK));
    for (old, new) in blocks.filter(|(old, new)| old != new) {
        for (old, new) in old.iter().zip(new) {
            total.bytes += u64::from(old != new);
            total.bits += u64::from((old ^ new).count_ones());
        }
    }
    total
}

pub(super) fn common_prefix(old: &[u8], new: &[u8]) -> usize {
    let blocks = old
        .as_chunks::<BLOCK>()
        .0
        .iter()
        .zip(new.as_chunks::<BLOCK>().0);
    let whole = BLOCK * blocks.take_while(|(old, new)| old == new).count();
    let rest = old[whole..].iter().zip(&new[whole..]);
    whole + rest.take_while(|(old, new)| old == new).count()
}

impl Shift {
    fn after(mut self, seed: usize, crash: usize) -> Self {
        self.seed += seed;
        self.crash += crash;
        self
    }
}

#[derive(Clone, Copy)]
struct Match {
    old: usize,
    new: usize,
    length: usize,
}

impl Match {
    /// Whether it is too long to be chance. The empty matches at a stretch's two ends count as solid.
    fn is_solid(&self) -> bool {
        !(1..SOLID_MATCH).contains(&self.length)
    }
}

/// The runs of bytes that the diff finds equal, with an empty match added at each end.
fn matches(old: &[u8], new: &[u8]) -> Vec<Match> {
    let empty = |old, new| Match {
        old,
        new,
        length: 0,
    };
    let mut matches = vec![empty(0, 0)];
    if old.len() + new.len() <= LONGEST_DIFF {
        let script = similar::capture_diff_slices(Algorithm::Myers, old, new);
        matches.extend(script.into_iter().filter_map(|step| match step {
            DiffOp::Equal {
                old_index,
                new_index,
                len,
            } => Some(Match {
                old: old_index,
                new: new_index,
                length: len,
            }),
            _ => None,
        }));
    }
    matches.push(empty(old.len(), new.len()));
    matches
}

/// Chooses the matches to keep, with one [`bridge`] from each to the next.
fn cheapest_path(old: &[u8], new: &[u8], matches: &[Match]) -> impl Iterator<Item = Shift> + use<> {
    // For each match: the cost of reaching it, the match before it, and the shift between them.
    let mut best: Vec<(usize, usize, Option<Shift>)> = vec![(0, 0, None)];
    for (index, to) in matches.iter().enumerate().skip(1) {
        let arrive_from = |before: usize| {
            let from = matches[before];
            let start = (from.old + from.length, from.new + from.length);
            let (cost, shift) = bridge(&old[start.0..to.old], &new[start.1..to.new]);
            let shift = shift.map(|shift| shift.after(start.0, start.1));
            (best[before].0 + cost, before, shift)
        };
        let near = (index.saturating_sub(REACH)..index).rev();
        let far = (0..index.saturating_sub(REACH))
            .rev()
            .take_while(|_| to.is_solid());
        let solid = far.filter(|&before| matches[before].is_solid()).take(REACH);
        let mut passed_solid = false;
        let in_reach = |&before: &usize| {
            let reached = !passed_solid || to.old - matches[before + 1].old <= REACH_IN_BYTES;
            passed_solid |= matches[before].is_solid();
            reached
        };
        let ways = near.chain(solid).take_while(in_reach).map(arrive_from);
        // Of paths with equal cost, take the one from the earliest match, which has the fewest shifts.
        let way = ways.min_by_key(|&(cost, before, _)| (cost, before));
        best.push(way.expect("the match just before is always in reach"));
    }

    let mut shifts = Vec::new();
    let mut index = best.len() - 1;
    while index > 0 {
        let (_, before, shift) = best[index];
        shifts.extend(shift);
        index = before;
    }
    shifts.into_iter().rev()
}

/// The cheapest way from `old` to `new` with at most one shift, and its cost.
fn bridge(old: &[u8], new: &[u8]) -> (usize, Option<Shift>) {
    let common = old.len().min(new.len());
    let (deleted, inserted) = (old.len() - common, new.len() - common);
    let (old_tail, new_tail) = (&old[deleted..], &new[inserted..]);
    let mut replaced = mismatches(old_tail, new_tail).bytes as usize;
    if old.len() == new.len() {
        return (replaced, None);
    }
    let (mut fewest, mut split) = (replaced, 0);
    for at in 0..common {
        replaced += usize::from(old[at] != new[at]);
        replaced -= usize::from(old_tail[at] != new_tail[at]);
        if replaced <= fewest {
            (fewest, split) = (replaced, at + 1);
        }
    }
    let shift = Shift {
        seed: split,
        crash: split,
        deleted,
        inserted,
    };
    (fewest + deleted + inserted + SHIFT_COST, Some(shift))
}
