//! Files with no seed whose bytes must stay where they are.
//!
//! Cutting such a file costs thousands of runs and gains nothing, while blanking it takes a few
//! dozen. What is left then is a few bytes that matter, with gaps between them.

use std::ops::Range;

use super::{Finding, Lab, Outcome, auto};
use crate::Mask;

/// How many windows are tried, each of this share of the file.
const WINDOWS: u32 = 8;
const WINDOW_SHARE: u32 = 64;
/// How many must be free to be blanked but not to be cut, and how many may speak against that.
const CONVINCING: u32 = 3;
const MOST_CUT: u32 = 2;
const MOST_NEEDED: u32 = 3;
/// Runs spent on blank bytes whose value may matter, for each halving of their number.
const RUNS_PER_HALVING: u32 = 48;
/// A candidate that alters every other stretch of the blank bytes has no more stretches than this.
const MOST_STRETCHES: u32 = 4096;

/// Whether stretches of the file can be blanked that cannot be cut. It leaves the best mask as it is.
pub(super) async fn are_fixed(lab: &Lab) -> bool {
    let changes = lab.changes();
    let (mut fixed, mut cut, mut needed) = (0, 0, 0);
    // In this order, each window is far from those before it.
    for window in [3, 0, 6, 2, 5, 1, 7, 4] {
        let best = lab.progress().best.clone();
        let length = changes.size(&best);
        let start = length / WINDOWS * window + length / (2 * WINDOWS);
        let window = changes
            .placed(&best)
            .by_rank(start..start + (length / WINDOW_SHARE).max(1));
        if gives_crash(lab, &changes.edited(&best, &window, &[])).await {
            cut += 1;
        } else if gives_crash(lab, &best.without(&changes.values_of(&window))).await {
            fixed += 1;
        } else {
            needed += 1;
        }
        if fixed == CONVINCING || fixed == 0 && (cut >= MOST_CUT || needed >= MOST_NEEDED) {
            break;
        }
    }
    fixed == CONVINCING
}

/// Cuts each blank run of a file whose offsets are free, or else the run with bytes before it,
/// which is what a record looks like once it has been blanked.
pub(super) async fn cut_blanked_records(lab: &Lab) {
    for gap in blank_runs(lab).into_iter().rev() {
        let best = lab.progress().best.clone();
        let (places, blank) = (lab.changes().placed(&best), lab.changes().blank(&best));
        let first = gap.iter().next().unwrap_or_default();
        let earlier = blank.intersection(&Mask::full(first));
        let start = earlier.ranges().last().map_or(0, |run| run.end);
        let head = places.intersection(&Mask::from(start..first));
        for length in [0, head.len(), 1, 2] {
            let record = head
                .by_rank(head.len().saturating_sub(length)..head.len())
                .union(&gap);
            if gap.len() == 1 || cuts(lab, &record).await {
                break;
            }
        }
    }
}

/// Gives the result's blank bytes another value, and reports those that can have it. The crash may
/// need a byte to be just what the file is blanked with, and no blanking would show that.
///
/// It may also need two bytes to be equal. So after all of them together, they are altered by each
/// bit of their rank, which alters any byte without any other at least once.
pub(super) async fn find_placeholders(lab: &Lab) {
    let (changes, best) = (lab.changes(), lab.progress().best.clone());
    let blank = changes.blank(&best);
    let count = blank.len();
    let sizes = (0..count.max(1).next_power_of_two().ilog2()).map(|bit| 1u32 << bit);
    let stretches = |size: u32| {
        let starts = (size..count).step_by(2 * size as usize);
        let ranges = |start| Vec::from_iter(blank.by_rank(start..count.min(start + size)).ranges());
        Mask::from_ranges(starts.flat_map(ranges))
    };
    let halves = sizes
        .filter(|size| count / size <= MOST_STRETCHES)
        .map(stretches);
    let patterns = Vec::from_iter([blank.clone()].into_iter().chain(halves));

    let (mut free, mut runs) = (blank.clone(), RUNS_PER_HALVING * (count.max(1).ilog2() + 1));
    let mut remaining = patterns.iter();
    while let Some(pattern) = remaining.next() {
        let (before, mut due) = (free.len(), vec![pattern.intersection(&free)]);
        while let Some(tried) = due.pop().filter(|it| !it.is_empty()) {
            let candidate = best.without(&tried).union(&changes.values_of(&tried));
            let is_new = lab.recall(&candidate).is_none();
            let (may_run, count) = (runs > 0 || !is_new, tried.len());
            runs = runs.saturating_sub(is_new.into());
            if may_run && hits(lab, &candidate).await {
                continue;
            } else if may_run && count > 1 {
                due.extend([count / 2..count, 0..count / 2].map(|half| tried.by_rank(half)));
            } else {
                free = free.without(&tried);
            }
        }
        // The byte that one of those had to equal shows when the rest are altered together.
        if free.len() < before {
            remaining = patterns.iter();
        }
    }
    if !free.is_empty() {
        lab.report(Finding::Placeholders { places: free });
    }
}

/// Runs of blank bytes that are neighbours in the candidate, and in one of its members.
pub(super) fn blank_runs(lab: &Lab) -> Vec<Mask> {
    let (changes, best) = (lab.changes(), &lab.progress().best);
    let (blank, valued) = (changes.blank(best), changes.unblanked(best));
    let borders = changes.contents().map_or(&[][..], |it| &it.borders);
    let part = |place: u32| borders.partition_point(|&border| border <= place);
    let mut runs = Vec::new();
    for run in blank.ranges() {
        let inner = borders
            .get(part(run.start)..part(run.end - 1))
            .unwrap_or_default();
        let bounds = [&[run.start], inner, &[run.end]].concat();
        runs.extend(bounds.array_windows().map(|&[start, end]| start..end));
    }
    let adjoin = |one: &Range<u32>, next: &Range<u32>| {
        part(one.start) == part(next.start) && !Mask::from(one.end..next.start).meets(&valued)
    };
    runs.chunk_by(adjoin)
        .map(|runs| Mask::from_ranges(runs.iter().cloned()))
        .collect()
}

async fn cuts(lab: &Lab, places: &Mask) -> bool {
    let rest = lab.changes().edited(&lab.progress().best, places, &[]);
    !rest.is_empty() && hits(lab, &rest).await
}

async fn gives_crash(lab: &Lab, mask: &Mask) -> bool {
    let ending = lab.run(mask, |_| Vec::new()).await;
    Outcome::of(ending, &lab.progress().hashes).is_hit()
}

async fn hits(lab: &Lab, mask: &Mask) -> bool {
    auto::hits(lab, mask, |_| Vec::new()).await
}
