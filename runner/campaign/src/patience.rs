//! How many runs without a crash show that the crash is gone.

use unflip_core::search::Rate;

pub const MOST_RUNS: u32 = 20_000;

/// The fewest misses in a row that a file which crashed at `rate` would give with a chance of no
/// more than 1 - `confidence`, up to [`MOST_RUNS`].
///
/// A rate from few runs says little. So each miss has the chance that Laplace's rule of succession
/// gives it after all the runs before it, which averages over every rate that fits them.
pub fn runs_to_clear(rate: Rate, confidence: f64) -> u32 {
    let (misses, runs) = (f64::from(rate.misses()), f64::from(rate.runs));
    let mut chance = 1.0;
    let is_enough = |&count: &u32| {
        chance *= (misses + f64::from(count)) / (runs + f64::from(count) + 1.0);
        chance <= 1.0 - confidence
    };
    (1..MOST_RUNS).find(is_enough).unwrap_or(MOST_RUNS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_well_measured_rate_needs_what_equation_17_says_and_a_vague_one_more() {
        let runs = |hits, runs| runs_to_clear(Rate { hits, runs }, 0.999);
        // ln 0.001 / ln 0.9 is 65.6, and after one hit n misses have the chance 2 / (n+1)(n+2).
        assert_eq!((runs(100_000, 1_000_000), runs(1, 1)), (66, 44));
        assert!(runs(1, 10) > 300);
    }
}
