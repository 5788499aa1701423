//! Files with no seed whose bytes must stay where they are.
//!
//! Cutting such a file costs thousands of runs and gains nothing, while blanking it takes a few
//! dozen. What is left then is a few bytes that matter, with gaps between them.

use std::ops::Range;

use super::{Finding, Lab, auto};
use crate::Mask;

/// How many windows are tried, each of this share of the file.
const WINDOWS: u32 = 8;
const WINDOW_SHARE: u32 = 64;
/// How many must be free to be blanked but not to be cut, and how many may speak against that.
const CONVINCING: u32 = 3;
const MOST_CUT: u32 = 2;
const MOST_NEEDED: u32 = 3;
/// A cut must have the size of whole records. Each size up to 64 divides one of these.
const RECORD_SIZES: Range<u32> = 33..65;
/// So do most round sizes divide the largest of these that fits.
const ROUND_SIZES: [u32; 6] = [720_720, 64_000, 5040, 4096, 840, 512];
/// How many gaps are tried, the largest first.
const MOST_GAPS: usize = 64;
/// Runs spent on blank bytes whose value may matter, for each halving of their number.
const RUNS_PER_HALVING: u32 = 6;

/// Whether stretches of the file can be blanked that cannot be cut.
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
        if cuts(lab, &window).await {
            cut += 1;
        } else if hits(lab, &best.without(&changes.values_of(&window))).await {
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

/// Cuts what can go of each run of blank bytes.
pub(super) async fn close_gaps(lab: &Lab) {
    let mut gaps: Vec<_> = blank_runs(lab);
    gaps.sort_by_key(|gap| std::cmp::Reverse(gap.len()));
    for (rank, mut gap) in gaps.into_iter().take(MOST_GAPS).enumerate() {
        if cuts(lab, &gap).await {
            continue;
        }
        let whole = gap.len();
        let round = ROUND_SIZES.into_iter().filter(|&size| size < whole);
        let sizes =
            [1].into_iter()
                .chain(round.take(if rank == 0 { ROUND_SIZES.len() } else { 1 }));
        for size in sizes.chain(RECORD_SIZES.filter(|_| rank == 0)) {
            if size < gap.len() && shorten(lab, &mut gap, size).await {
                for part in (2..size)
                    .rev()
                    .filter(|part| size % part == 0)
                    .take(MOST_GAPS)
                {
                    shorten(lab, &mut gap, part).await;
                }
                break;
            }
        }
    }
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

/// Cuts as many times `size` bytes from `gap` as it can, and returns whether it could at all.
async fn shorten(lab: &Lab, gap: &mut Mask, size: u32) -> bool {
    let mut cut = async |count: u32| {
        let end = gap.by_rank(gap.len().saturating_sub(count)..gap.len());
        let is_cut = count <= gap.len() && cuts(lab, &end).await;
        if is_cut {
            *gap = gap.without(&end);
        }
        is_cut
    };
    if !cut(size).await {
        return false;
    }
    for power in (0..size.leading_zeros()).rev() {
        cut(size << power).await;
    }
    true
}

/// Gives blank bytes another value, and reports those that can have it. The crash may need a byte
/// to be just what the file is blanked with, and no blanking would show that.
pub(super) async fn find_placeholders(lab: &Lab) {
    let (changes, best) = (lab.changes(), lab.progress().best.clone());
    let blank = changes.blank(&best);
    let (mut free, mut due) = (
        Mask::default(),
        Vec::from_iter((!blank.is_empty()).then(|| blank.clone())),
    );
    let mut runs = RUNS_PER_HALVING * blank.len().max(1).ilog2() + 1;
    while let Some(tried) = due.pop().filter(|_| runs > 0) {
        let with = free.union(&tried);
        let candidate = best.without(&with).union(&changes.values_of(&with));
        runs -= u32::from(lab.recall(&candidate).is_none());
        let count = tried.len();
        if hits(lab, &candidate).await {
            free = with;
        } else if count > 1 {
            due.extend([count / 2..count, 0..count / 2].map(|half| tried.by_rank(half)));
        }
    }
    if !free.is_empty() {
        lab.report(Finding::Placeholders { places: free });
    }
}

/// Runs of blank bytes that are neighbours in the candidate.
pub(super) fn blank_runs(lab: &Lab) -> Vec<Mask> {
    let (changes, best) = (lab.changes(), &lab.progress().best);
    let (blank, valued) = (changes.blank(best), changes.unblanked(best));
    let runs: Vec<_> = blank.ranges().collect();
    let adjoin =
        |one: &Range<u32>, next: &Range<u32>| !Mask::from(one.end..next.start).meets(&valued);
    runs.chunk_by(adjoin)
        .map(|runs| Mask::from_ranges(runs.iter().cloned()))
        .collect()
}

async fn cuts(lab: &Lab, places: &Mask) -> bool {
    let rest = lab
        .progress()
        .best
        .without(&places.union(&lab.changes().values_of(places)));
    !rest.is_empty() && hits(lab, &rest).await
}

async fn hits(lab: &Lab, mask: &Mask) -> bool {
    auto::hits(lab, mask, |_| Vec::new()).await
}
