//! Asks the lab about sets of units, repeating a run where a miss would prove too little.

use super::monitor;
use crate::Mask;
use crate::changes::Units;
use crate::search::{Effort, Finding, Lab, Outcome, Phase, Rate};

/// The chance of a flaky hit that an optional probe may overlook.
const PROBE_DOUBT: f64 = 0.3;
const THOROUGH_PROBE_DOUBT: f64 = 0.02;

/// Units closer than this many bits form a cluster.
const CLUSTER_GAP: u64 = 128;

/// No rate that the baseline accepts needs more repeats than this.
const MOST_REPEATS: u32 = 2000;

/// Every mask here counts units, not changes.
#[derive(Clone, Copy)]
pub(super) struct Oracle<'a> {
    pub lab: &'a Lab,
    pub units: &'a Units,
}

impl Oracle<'_> {
    /// The units of the smallest hit so far.
    pub fn best(&self) -> Mask {
        self.units.touching(&self.lab.progress().best)
    }

    pub fn all(&self) -> Mask {
        Mask::full(self.units.count())
    }

    pub fn is_thorough(&self) -> bool {
        self.lab.settings().effort == Effort::Thorough
    }

    pub fn enter(&self, phase: Phase) {
        if self.lab.progress().phase != Some(phase) {
            self.lab.report(Finding::Phase { phase });
        }
    }

    /// Splits `units`, which must rise, where they lie far apart.
    pub fn clusters(self, units: &[u32]) -> Vec<&[u32]> {
        let is_near = |&a: &u32, &b: &u32| self.position(b) - self.position(a) < CLUSTER_GAP;
        units.chunk_by(is_near).collect()
    }

    pub fn position(&self, unit: u32) -> u64 {
        self.units.positions()[unit as usize]
    }

    pub fn recall(&self, kept: &Mask) -> Option<Outcome> {
        self.lab.recall(&self.units.candidate(kept))
    }

    /// Whether `kept` would take a run to judge.
    pub fn is_open(&self, kept: &Mask) -> bool {
        monitor::known(self.lab, &self.units.candidate(kept)).is_none()
    }

    /// Whether the program did something that it does not do for the seed, such as reject the file.
    pub fn objects(&self, outcome: &Outcome) -> bool {
        self.lab
            .behaviour()
            .seed
            .as_ref()
            .is_some_and(|seed| seed != outcome)
    }

    /// How often candidates have hit that kept all of the hit `kept`.
    pub fn rate(&self, kept: &Mask) -> Rate {
        rate_of(self.lab, &self.units.candidate(kept))
    }

    pub async fn once(&self, kept: &Mask, guesses: impl FnOnce(usize) -> Vec<Mask>) -> Outcome {
        let candidates = |count| {
            let guesses = guesses(count).into_iter();
            guesses.map(|guess| self.units.candidate(&guess)).collect()
        };
        monitor::test(self.lab, &self.units.candidate(kept), candidates).await
    }

    /// Whether any of up to `runs` runs hits. `next` lists what is wanted if none does.
    pub async fn hits_within(
        &self,
        runs: u32,
        kept: &Mask,
        next: impl Iterator<Item = Mask> + Clone,
    ) -> bool {
        for left in (0..runs as usize).rev() {
            let later = next.clone().filter(|guess| self.is_open(guess));
            let guesses = std::iter::repeat_n(kept.clone(), left).chain(later);
            let guesses = |count| guesses.take(count).collect();
            if self.once(kept, guesses).await.is_hit() {
                return true;
            }
        }
        false
    }

    /// `kept`, if it hits.
    pub async fn probe(&self, kept: Mask) -> Option<Mask> {
        self.first_hit(std::iter::once(kept)).await
    }

    /// The first of `probes` that hits.
    pub async fn first_hit(&self, mut probes: impl Iterator<Item = Mask> + Clone) -> Option<Mask> {
        while let Some(kept) = probes.next() {
            let runs = probe_runs(self.lab);
            if !kept.is_empty() && self.hits_within(runs, &kept, probes.clone()).await {
                return Some(kept);
            }
        }
        None
    }
}

fn rate_of(lab: &Lab, hit: &Mask) -> Rate {
    let recent = lab.history().rate(hit);
    let stored = lab
        .progress()
        .flaky
        .filter(|stored| stored.runs > recent.runs);
    stored.unwrap_or(recent)
}

/// How many runs to give a candidate whose miss will back no claim.
pub(in crate::search) fn probe_runs(lab: &Lab) -> u32 {
    if !lab.is_flaky() {
        return 1;
    }
    let doubt = match lab.settings().effort {
        Effort::Normal => PROBE_DOUBT,
        Effort::Thorough => THOROUGH_PROBE_DOUBT,
    };
    misses_to_rule_out(rate_of(lab, &lab.progress().best), doubt)
}

/// The fewest misses in a row that a crashing file gives with a chance of at most `doubt`.
pub(super) fn misses_to_rule_out(rate: Rate, doubt: f64) -> u32 {
    rate.misses_with_chance(doubt, MOST_REPEATS)
}
