//! The random choices of the search.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::line::Direction;
use crate::Mask;
use crate::search::Lab;

/// A half is drawn in about this many pieces at most, so that its mask stays small.
const MOST_PIECES: u32 = 2048;

/// Draws only `u32`s, so that every host rolls alike.
pub(super) struct Dice(ChaCha8Rng);

impl Dice {
    /// Each point of a search has a stream of its own, so a resumed search does not repeat itself.
    pub fn new(lab: &Lab) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(lab.settings().rng_seed);
        rng.set_stream(lab.progress().tries.into());
        Self(rng)
    }

    pub fn below(&mut self, bound: u32) -> u32 {
        self.0.random_range(0..bound)
    }

    pub fn direction(&mut self) -> Direction {
        match self.below(2) {
            0 => Direction::Forwards,
            _ => Direction::Backwards,
        }
    }

    /// Up to `count` units of `pool`.
    pub fn pick(&mut self, pool: &Mask, count: usize) -> Mask {
        let mut units: Vec<u32> = pool.iter().collect();
        units.sort_by_cached_key(|_| self.below(u32::MAX));
        units.into_iter().take(count).collect()
    }

    /// About half of `pool`.
    pub fn half(&mut self, pool: &Mask) -> Mask {
        let width = pool.len().div_ceil(MOST_PIECES).max(1);
        let pieces = pool.ranges().flat_map(|run| {
            let starts = run.clone().step_by(width as usize);
            starts.map(move |start| start..run.end.min(start.saturating_add(width)))
        });
        Mask::from_ranges(pieces.filter(|_| self.below(2) == 0))
    }
}
