//! The fold of a search's findings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Belief, Finding, Outcome, Phase, Rate, Refusal, StopReason};
use crate::Mask;

/// All that is known so far, and all that a later search needs to go on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Progress {
    /// The hashes that count as the same crash; empty before the baseline.
    pub hashes: Vec<String>,
    /// Hashes of the crash file that must never count as the same crash again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<Vec<String>>", optional))]
    pub disowned: Vec<String>,
    pub best: Mask,
    pub tries: u32,
    pub guess: Option<u32>,
    pub phase: Option<Phase>,
    pub belief: Option<Belief>,
    /// What each survivor's absence does to `best`.
    pub survivors: Vec<(Mask, Outcome)>,
    /// The blank bytes of `best` that have been tried with another value too.
    #[serde(skip_serializing_if = "Mask::is_empty")]
    #[cfg_attr(test, ts(as = "Option<Mask>", optional))]
    pub placeholders: Mask,
    pub causes: Vec<Mask>,
    pub other_crashes: BTreeMap<String, Mask>,
    /// Set once the crash has proved flaky.
    pub flaky: Option<Rate>,
    pub rate_before: Option<Rate>,
    pub rate_after: Option<Rate>,
    pub stop_reason: Option<StopReason>,
    pub refusal: Option<Refusal>,
}

impl Progress {
    /// Before any run, with `count` changes.
    pub fn new(count: u32) -> Self {
        Self {
            best: Mask::full(count),
            ..Self::default()
        }
    }

    pub fn apply(&mut self, finding: &Finding) {
        match finding.clone() {
            Finding::Baseline { hashes, rate } => {
                self.other_crashes.retain(|hash, _| !hashes.contains(hash));
                self.hashes = hashes;
                self.rate_before = Some(rate);
            }
            Finding::Disowned { hashes } => self.disowned.extend(hashes),
            Finding::Flaky { rate } => self.flaky = Some(rate),
            Finding::Tried { .. } => self.tries = self.tries.saturating_add(1),
            Finding::Accepted { mask } => {
                self.causes
                    .retain(|cause| cause.intersection(&mask).is_empty());
                self.best = mask;
                self.survivors.clear();
                self.placeholders = Mask::default();
                self.rate_after = None;
            }
            Finding::Guess { size } => self.guess = Some(size),
            Finding::Phase { phase } => self.phase = Some(phase),
            Finding::Belief { belief } => self.belief = Some(belief),
            Finding::Survivor { changes, without } => {
                // Survivors come in file order, so one that does not begins a new list.
                let first = |mask: &Mask| mask.iter().next();
                if (self.survivors.last()).is_some_and(|(last, _)| first(last) >= first(&changes)) {
                    self.survivors.clear();
                }
                self.survivors.push((changes, without));
            }
            Finding::Placeholders { places } => self.placeholders = places,
            Finding::Cause { mask } => self.causes.push(mask),
            Finding::OtherCrash { hash, mask } => {
                self.other_crashes.insert(hash, mask);
            }
            Finding::FinalRate { rate } => self.rate_after = Some(rate),
            Finding::Stopped { reason } => self.stop_reason = Some(reason),
            Finding::Refused { refusal } => self.refusal = Some(refusal),
        }
    }

    /// The best estimate of how often the best mask gives the crash.
    pub fn result_rate(&self) -> Rate {
        let rate = self.rate_after.or(self.flaky).or(self.rate_before);
        rate.unwrap_or_default()
    }

    /// How many runs a variation of the best mask gets before it is shown as a miss.
    pub fn runs_for_a_miss(&self) -> u32 {
        const CONFIDENCE: f64 = 0.95;
        (self.flaky).map_or(1, |_| self.result_rate().runs_to_clear(CONFIDENCE))
    }

    pub fn is_over(&self) -> bool {
        self.stop_reason.is_some() || self.refusal.is_some()
    }

    /// The changes of the best mask that a search has found to be needed.
    pub(super) fn believed_needed(&self) -> Mask {
        match (self.phase, &self.belief) {
            (Some(Phase::Narrowing), Some(belief)) => belief.needed.intersection(&self.best),
            (Some(Phase::Narrowing) | None, _) => Mask::default(),
            _ => self.best.clone(),
        }
    }

    /// Forgets that a search ended, so that another can go on from here.
    pub fn reopen(&mut self) {
        self.stop_reason = None;
        self.refusal = None;
    }
}
