//! A file's crash rate, and what follows from it.

use serde::{Deserialize, Serialize};

use super::{CONFIDENCE, MOST_RUNS, RUNS_WITHOUT_CRASH};

/// How many standard errors apart two rates must be to count as different.
const SIGNIFICANT: f64 = 2.5;

/// How often one file gave the crash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Rate {
    pub hits: u32,
    pub runs: u32,
}

impl Rate {
    /// The hits and the runs of both together.
    pub fn pooled_with(self, other: Self) -> Self {
        Self {
            hits: self.hits.saturating_add(other.hits),
            runs: self.runs.saturating_add(other.runs),
        }
    }

    pub fn misses(self) -> u32 {
        self.runs.saturating_sub(self.hits)
    }

    /// This rate after one more run.
    pub fn with(self, hit: bool) -> Self {
        Self {
            hits: self.hits.saturating_add(hit.into()),
            runs: self.runs.saturating_add(1),
        }
    }

    pub fn share(self) -> f64 {
        f64::from(self.hits) / f64::from(self.runs.max(1))
    }

    /// The fewest misses in a row that a file with this rate would give with a chance of no more
    /// than 1 - `confidence`, up to [`MOST_RUNS`].
    pub fn runs_to_clear(self, confidence: f64) -> u32 {
        self.misses_with_chance(1.0 - confidence, MOST_RUNS)
    }

    /// The fewest misses in a row that have a chance of at most `doubt`, up to `most`.
    ///
    /// A rate from few runs says little. So each miss has the chance that Laplace's rule of
    /// succession gives it after all the runs before it, which averages over every rate that fits.
    pub(crate) fn misses_with_chance(self, doubt: f64, most: u32) -> u32 {
        let (runs, misses) = (f64::from(self.runs), f64::from(self.misses()));
        let mut chance = 1.0;
        let is_enough = |&count: &u32| {
            chance *= (misses + f64::from(count)) / (runs + 1.0 + f64::from(count));
            chance <= doubt
        };
        (1..most).find(is_enough).unwrap_or(most)
    }

    /// How many runs the file gets to give its crash once more.
    pub fn patience(self) -> u32 {
        match self.hits {
            0 => RUNS_WITHOUT_CRASH,
            _ => self.runs_to_clear(CONFIDENCE).max(RUNS_WITHOUT_CRASH),
        }
    }

    /// Whether this rate is higher than `other` by the two-proportion z-test.
    pub fn is_above(self, other: Self) -> bool {
        let pooled = Self {
            hits: self.hits + other.hits,
            runs: self.runs + other.runs,
        };
        let spread = 1.0 / f64::from(self.runs) + 1.0 / f64::from(other.runs);
        let variance = pooled.share() * (1.0 - pooled.share()) * spread;
        self.share() - other.share() > SIGNIFICANT * variance.sqrt()
    }
}
