//! Cuts pieces out of a file that has no seed.
//!
//! A cut moves all that follows it, so a miss says little about other cuts and there is no belief
//! to keep. Invariant: unless it stalls, cutting any one byte of the result has been tried.

use std::ops::Range;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::{Effort, Finding, Lab, Phase, StopReason, auto};
use crate::Mask;
use crate::changes::Units;

/// A sweep of more blocks than this that cuts nothing is the last, since each costs twice as much.
const MOST_FUTILE_BLOCKS: u32 = 2048;
/// A sweep of this many blocks that cuts little suggests records, so random cuts come next.
const BLOCKS_BEFORE_RANDOM: u32 = 16;
/// How many random cuts may miss in a row: at first, and once one has hit.
const PATIENCE: u32 = 48;
const PATIENCE_AFTER_HIT: u32 = 256;
const THOROUGH_FACTOR: u32 = 32;
/// Half of the random cuts are no longer than this, as most records are not.
const SHORT_RECORD: u32 = 64;

pub(super) async fn shrink(lab: &Lab) -> StopReason {
    let changes = lab.changes();
    let phase = Phase::Shrinking;
    lab.report(Finding::Phase { phase });
    let best = lab.progress().best.clone();
    let lines = changes.line_units(&best);
    if (2..changes.size(&best)).contains(&lines.count()) {
        let mut row = Row::new(lab, Some(lines));
        row.halve(false).await;
    }

    let mut row = Row::new(lab, None);
    row.truncate().await;
    loop {
        let before = row.kept.len();
        if !row.halve(true).await {
            return StopReason::Stalled;
        }
        if row.kept.len() == before && !row.cut_at_random().await {
            return StopReason::EachNeeded;
        }
    }
}

/// The pieces that are left of the file. A *window* counts only those.
struct Row<'a> {
    lab: &'a Lab,
    /// The pieces are these lines, or else the list's own changes.
    lines: Option<Units>,
    start: Mask,
    kept: Mask,
    /// The length at which random cuts last gave up.
    gave_up_at: u32,
}

impl<'a> Row<'a> {
    fn new(lab: &'a Lab, lines: Option<Units>) -> Self {
        let start = lab.progress().best.clone();
        let kept = match &lines {
            Some(lines) => Mask::full(lines.count()),
            None => lab.changes().placed(&start),
        };
        Self {
            lab,
            lines,
            start,
            kept,
            gave_up_at: u32::MAX,
        }
    }

    /// Bisects for the shortest start of the file that hits, as a parser never reads past a crash.
    async fn truncate(&mut self) {
        let mut too_short = 0;
        while too_short + 1 < self.kept.len() {
            let length = self.kept.len();
            let longer = |&kept: &u32| (kept + 1 < length).then(|| kept.midpoint(length));
            let tries = std::iter::successors(Some(too_short), longer);
            let windows = tries.clone().skip(1).map(|kept| kept..length);
            let Some(cut) = self.cut_first(windows).await else {
                return;
            };
            too_short = tries
                .filter(|&kept| kept < cut.start)
                .fold(too_short, u32::max);
        }
    }

    /// Sweeps with ever smaller blocks. Returns whether it got down to single pieces.
    async fn halve(&mut self, expects_records: bool) -> bool {
        let mut size = self.kept.len().next_power_of_two();
        while size > 1 {
            size = (size / 2)
                .min(self.kept.len().next_power_of_two() / 2)
                .max(1);
            let before = self.kept.len();
            self.sweep(size).await;
            let (blocks, length) = (before / size, self.kept.len());
            let cut_little = blocks >= BLOCKS_BEFORE_RANDOM && before - length < before / 8;
            if expects_records && cut_little && size > 2 && length < self.gave_up_at / 2 {
                self.cut_at_random().await;
            }
            let is_futile = blocks > MOST_FUTILE_BLOCKS && self.kept.len() == before;
            if is_futile && size > 1 && self.lab.settings().effort == Effort::Normal {
                return false;
            }
        }
        true
    }

    /// Tries to cut each block. Powers of two keep aligned data aligned.
    async fn sweep(&mut self, size: u32) {
        let mut from = 0;
        loop {
            let length = self.kept.len();
            let starts = (from..length).step_by(size as usize);
            let windows = starts.map(|start| start..length.min(start + size));
            match self.cut_first(windows).await {
                Some(cut) => from = cut.start,
                None => return,
            }
        }
    }

    /// Records must go whole, and their size is seldom a power of two. But a cut need only have the
    /// right length, not the right ends, so one random cut in a few dozen fits.
    /// Returns whether any did.
    async fn cut_at_random(&mut self) -> bool {
        let before = self.kept.len();
        let mut patience = PATIENCE.min(before);
        while self.kept.len() != self.gave_up_at {
            let Some(cut) = self
                .cut_first(self.random_windows(patience).into_iter())
                .await
            else {
                self.gave_up_at = self.kept.len();
                break;
            };
            self.repeat(cut).await;
            patience = PATIENCE_AFTER_HIT.min(2 * self.kept.len());
        }
        self.kept.len() < before
    }

    fn random_windows(&self, mut count: u32) -> Vec<Range<u32>> {
        let length = self.kept.len();
        if length < 4 {
            return Vec::new();
        }
        if self.lab.settings().effort == Effort::Thorough {
            count *= THOROUGH_FACTOR;
        }
        let mut rng = ChaCha8Rng::seed_from_u64(self.lab.settings().rng_seed);
        rng.set_stream(length.into());
        let window = |turn: u32| {
            let longest = if turn.is_multiple_of(2) {
                SHORT_RECORD
            } else {
                length
            };
            let size = rng.random_range(2..=longest.min(length / 2));
            let start = rng.random_range(0..=length - size);
            start..start + size
        };
        (0..count).map(window).collect()
    }

    /// Cuts the same length again at the same place, doubling it while that works.
    async fn repeat(&mut self, mut cut: Range<u32>) {
        while cut.end <= self.kept.len()
            && self.cut_first([cut.clone()].into_iter()).await.is_some()
        {
            cut.end += cut.end - cut.start;
        }
    }

    /// Cuts the first of `windows` that the crash can do without.
    async fn cut_first(
        &mut self,
        mut windows: impl Iterator<Item = Range<u32>> + Clone,
    ) -> Option<Range<u32>> {
        while let Some(window) = windows.next() {
            let rest = self.without(&window);
            let guesses = |count| {
                let later = windows.clone().take(count);
                let later = later.map(|window| self.candidate(&self.without(&window)));
                later
                    .filter(|mask| self.lab.recall(mask).is_none())
                    .collect()
            };
            if !rest.is_empty() && auto::hits(self.lab, &self.candidate(&rest), guesses).await {
                self.kept = rest;
                return Some(window);
            }
        }
        None
    }

    fn without(&self, window: &Range<u32>) -> Mask {
        let piece = |mut rank: u32| {
            for run in self.kept.ranges() {
                match rank.checked_sub(run.end - run.start) {
                    Some(beyond) => rank = beyond,
                    None => return run.start + rank,
                }
            }
            u32::MAX
        };
        self.kept
            .without(&Mask::from(piece(window.start)..piece(window.end)))
    }

    fn candidate(&self, kept: &Mask) -> Mask {
        match &self.lines {
            Some(lines) => lines.candidate(kept),
            None => self
                .lab
                .changes()
                .values_of(kept)
                .intersection(&self.start)
                .union(kept),
        }
    }
}
