//! Algorithm 2 of CMU/SEI-2012-TN-012, read as `docs/search.md` explains.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::{Finding, Lab, StopReason, odds};
use crate::Mask;
use crate::changes::Units;

/// Above this distance the draws never cover every subset, so there is no point in looking.
const LARGEST_EXHAUSTIBLE: u32 = 8;

pub(super) async fn minimize(lab: &Lab, units: &Units) -> StopReason {
    let mut state = CertState::new(lab, units);
    loop {
        if lab.progress().guess != Some(state.guess) {
            lab.report(Finding::Guess { size: state.guess });
        }
        if state.current.len() <= 1 {
            return StopReason::OneChange;
        }
        if all_subsets_missed(lab, units, &state.current) {
            return StopReason::Exhausted;
        }
        if state.has_converged() {
            return StopReason::Confidence;
        }
        let draw = state.draw();
        let guesses = |count| state.clone().draws_after_misses(lab, units, count);
        if lab.test(&units.candidate(&draw), guesses).await.is_hit() {
            state.hit(draw);
        } else {
            state.miss();
        }
    }
}

#[derive(Clone)]
struct CertState {
    /// The units of the note's CurrentFile.
    current: Mask,
    guess: u32,
    misses: u32,
    tries: u32,
    confidence: f64,
    rng_seed: u64,
}

impl CertState {
    fn new(lab: &Lab, units: &Units) -> Self {
        let progress = lab.progress();
        Self {
            current: units.touching(&progress.best),
            guess: progress.guess.unwrap_or(1).max(1),
            misses: 0,
            tries: progress.tries,
            confidence: lab.settings().confidence,
            rng_seed: lab.settings().rng_seed,
        }
    }

    fn has_converged(&self) -> bool {
        self.current.len() <= self.guess
    }

    /// Algorithm 1: the discard chance, times the distance.
    fn to_revert(&self) -> u32 {
        odds::changes_to_revert(self.current.len(), self.guess)
    }

    /// Tosses a coin for each change until the draw obeys equation 2. Each try has a stream of its
    /// own, so looking ahead uses up no randomness.
    fn draw(&self) -> Mask {
        let mut rng = ChaCha8Rng::seed_from_u64(self.rng_seed);
        rng.set_stream(self.tries.into());
        let (distance, to_revert) = (self.current.len(), self.to_revert());
        loop {
            let stays = |_: &u32| rng.random_range(0..distance) >= to_revert;
            let draw: Mask = self.current.iter().filter(stays).collect();
            if !draw.is_empty() && draw != self.current {
                return draw;
            }
        }
    }

    fn hit(&mut self, draw: Mask) {
        self.tries = self.tries.wrapping_add(1);
        self.current = draw;
        self.misses = 0;
    }

    fn miss(&mut self) {
        self.tries = self.tries.wrapping_add(1);
        self.misses += 1;
        let distance = self.current.len();
        let chance = odds::hit_chance(distance, self.guess, distance - self.to_revert());
        if self.misses >= odds::allowed_misses(chance, self.confidence) {
            self.guess += 1;
            self.misses = 0;
        }
    }

    /// The new candidates among the next `count` tries, should they all miss, as most do.
    fn draws_after_misses(mut self, lab: &Lab, units: &Units, count: usize) -> Vec<Mask> {
        let mut candidates = vec![units.candidate(&self.draw())];
        for _ in 0..count {
            self.miss();
            if self.has_converged() {
                break;
            }
            let candidate = units.candidate(&self.draw());
            if lab.recall(&candidate).is_none() && !candidates.contains(&candidate) {
                candidates.push(candidate);
            }
        }
        candidates.split_off(1)
    }
}

/// The note's second stopping rule.
fn all_subsets_missed(lab: &Lab, units: &Units, current: &Mask) -> bool {
    let distance = current.len();
    let missed = |choice: u32| {
        let chosen = current
            .iter()
            .zip(0..)
            .filter(|(_, place)| choice >> place & 1 == 1);
        let subset = chosen.map(|(unit, _)| unit).collect();
        lab.recall(&units.candidate(&subset))
            .is_some_and(|outcome| !outcome.is_hit())
    };
    distance <= LARGEST_EXHAUSTIBLE && (1..(1 << distance) - 1).all(missed)
}
