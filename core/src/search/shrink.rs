//! Cuts pieces out of a file that has no seed.
//!
//! A cut moves all that follows it, so a miss says little about other cuts and there is no belief
//! to keep. A sweep that misses does say that finer ones will cost more and gain less.

use std::ops::Range;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::{Effort, Finding, Lab, Phase, StopReason, auto, offsets};
use crate::Mask;
use crate::changes::Units;

/// A sweep of more blocks than this that cuts nothing is the last, since each costs twice as much.
const MOST_FUTILE_BLOCKS: u32 = 2048;
/// A sweep of this many blocks that cuts little suggests records, so random cuts come next.
const BLOCKS_BEFORE_RANDOM: u32 = 8;
/// How many random cuts may miss in a row: for each block of that sweep, and at the most.
const PATIENCE_PER_BLOCK: u32 = 4;
const MOST_PATIENCE: u32 = 512;
/// After a hit they may miss this many times as long as they have had to so far, but not more than
/// this many times for each byte that it cut.
const PATIENCE_AFTER_HIT: u32 = 8;
const SHORTEST_WAIT: u32 = 16;
/// Where blanking comes next, a sweep of this many blocks that cuts little is the last before it.
const BLOCKS_BEFORE_BLANKING: u32 = 16;
/// It costs less to blank a file of this size, which shows its records, than to cut at random.
pub(super) const SMALL: u32 = 256;
const THOROUGH_FACTOR: u32 = 16;
/// Half of the random cuts favour short lengths, down to those below 2 to this power.
const SHORT_CUT_LOG: u32 = 5;

/// Cuts the end of the file.
pub(super) async fn truncate(lab: &Lab) {
    let phase = Phase::Shrinking;
    lab.report(Finding::Phase { phase });
    Remainder::new(lab, None).truncate().await;
}

/// Tries to cut each of the bytes `among`. Cutting any byte of a blank run gives one and the same
/// file, so only the first is tried.
pub(super) async fn trim(lab: &Lab, among: &Mask) {
    let (mut row, mut from) = (Remainder::new(lab, None), 0);
    loop {
        let kept = row.kept.clone();
        let repeats = offsets::blank_runs(lab)
            .into_iter()
            .flat_map(|run| Vec::from_iter(run.by_rank(1..run.len()).ranges()));
        let due = kept
            .by_rank(from..kept.len())
            .intersection(among)
            .without(&Mask::from_ranges(repeats));
        let ranks = due
            .iter()
            .map(|place| kept.intersection(&Mask::full(place)).len());
        let windows = Vec::from_iter(ranks.map(|rank| rank..rank + 1));
        let Some(cut) = row.cut_first(windows.iter().cloned()).await else {
            return;
        };
        // The byte before has a new neighbour, which may be all that held it.
        from = cut.start.saturating_sub(1);
        row.repeat(cut).await;
    }
}

/// Cuts whole lines, the end, and then blocks for as long as that pays better than blanking would.
pub(super) async fn cut_coarsely(lab: &Lab, is_truncated: bool) {
    let mut row = cut_lines_and_end(lab, is_truncated).await;
    let mut size = row.kept.len().next_power_of_two();
    while size > 2 {
        let length = row.kept.len();
        size = (size.min(length.next_power_of_two()) / 2).max(1);
        let blocks = length / size;
        let has_cut_little = |row: &Remainder| 8 * (length - row.kept.len()) < length;
        row.sweep(size).await;
        if has_cut_little(&row) && blocks >= BLOCKS_BEFORE_RANDOM {
            row.cut_at_random(PATIENCE_PER_BLOCK * blocks, SMALL).await;
        }
        if has_cut_little(&row) && blocks >= BLOCKS_BEFORE_BLANKING {
            return;
        }
    }
}

async fn cut_lines_and_end(lab: &Lab, is_truncated: bool) -> Remainder<'_> {
    let changes = lab.changes();
    let phase = Phase::Shrinking;
    lab.report(Finding::Phase { phase });
    let best = lab.progress().best.clone();
    let lines = changes.line_units(&best);
    if (2..changes.size(&best)).contains(&lines.count()) {
        let mut row = Remainder::new(lab, Some(lines));
        row.halve(false).await;
    }
    let mut row = Remainder::new(lab, None);
    if !is_truncated {
        row.truncate().await;
    }
    row
}

/// Cuts all that it can. Unless it stalls, cutting any one byte of the result has been tried.
pub(super) async fn shrink(lab: &Lab, is_truncated: bool) -> StopReason {
    let mut row = cut_lines_and_end(lab, is_truncated).await;
    loop {
        let before = row.kept.len();
        if !row.halve(true).await {
            return StopReason::Stalled;
        }
        while row.sweep(1).await > 0 || row.cut_at_random(row.kept.len() / 2, 0).await {}
        if !row.is_thorough() || row.kept.len() == before {
            return StopReason::EachNeeded;
        }
    }
}

/// The pieces that are left of the file. A *window* counts only those.
struct Remainder<'a> {
    lab: &'a Lab,
    /// The pieces are these lines, or else the list's own changes.
    lines: Option<Units>,
    start: Mask,
    kept: Mask,
    /// The greatest common divisor of the random cuts that hit: perhaps the size of a record.
    period: u32,
}

impl<'a> Remainder<'a> {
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
            period: 0,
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
            let length = self.kept.len();
            let (blocks, cut) = (length / size, self.sweep(size).await);
            if expects_records && size > 4 && blocks >= BLOCKS_BEFORE_RANDOM && cut < length / 8 {
                self.cut_at_random(PATIENCE_PER_BLOCK * blocks, 0).await;
            }
            if blocks > MOST_FUTILE_BLOCKS && cut == 0 && size > 1 && !self.is_thorough() {
                return false;
            }
        }
        true
    }

    /// Tries to cut each block. Powers of two keep aligned data aligned. Returns how much went.
    async fn sweep(&mut self, size: u32) -> u32 {
        let (before, mut from) = (self.kept.len(), 0);
        loop {
            let length = self.kept.len();
            let starts = (from..length).step_by(size as usize);
            let windows = starts.map(|start| start..length.min(start + size));
            match self.cut_first(windows).await {
                Some(cut) => from = cut.start,
                None => return before - length,
            }
        }
    }

    /// Records must go whole, and their size is seldom a power of two. But a cut need only have the
    /// right length, not the right ends, so one random cut in a few dozen fits.
    /// It stops once the file has no more than `enough` bytes, and returns whether any cut fitted.
    async fn cut_at_random(&mut self, patience: u32, enough: u32) -> bool {
        let before = self.kept.len();
        let least = patience.clamp(SHORTEST_WAIT, MOST_PATIENCE);
        let (mut patience, mut longest_wait) = (least, SHORTEST_WAIT);
        while self.kept.len() > enough {
            let windows = self.random_windows(patience);
            let Some(cut) = self.cut_first(windows.iter().cloned()).await else {
                break;
            };
            let wait = windows.iter().take_while(|&window| *window != cut).count() as u32;
            let size = cut.end - cut.start;
            longest_wait = wait.clamp(longest_wait, MOST_PATIENCE);
            patience = least.max(PATIENCE_AFTER_HIT * longest_wait.min(size));
            self.period = greatest_common_divisor(self.period, size);
            self.repeat(cut).await;
        }
        self.kept.len() < before
    }

    fn random_windows(&self, patience: u32) -> Vec<Range<u32>> {
        let (length, period) = (self.kept.len(), self.period);
        let longest = length / 2;
        let count = match self.is_thorough() {
            _ if longest < 2 => 0,
            true => THOROUGH_FACTOR * patience,
            false => patience.min(2 * length),
        };
        let mut rng = ChaCha8Rng::seed_from_u64(self.lab.settings().rng_seed);
        rng.set_stream(u64::from(length) << 32 | u64::from(patience));
        let window = |turn: u32| {
            let scale = rng.random_range(SHORT_CUT_LOG..=SHORT_CUT_LOG.max(longest.ilog2() + 1));
            let limit = if turn & 1 == 0 {
                longest
            } else {
                longest.min(1 << scale)
            };
            let mut size = rng.random_range(2..=limit);
            if turn & 2 == 0 && (2..=longest).contains(&period) {
                size = (size / period).max(1) * period;
            }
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

    fn is_thorough(&self) -> bool {
        self.lab.settings().effort == Effort::Thorough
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
            None => {
                let cut = self.lab.changes().placed(&self.start).without(kept);
                self.lab.changes().edited(&self.start, &cut, &[])
            }
        }
    }
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 {
        a
    } else {
        greatest_common_divisor(b, a % b)
    }
}
