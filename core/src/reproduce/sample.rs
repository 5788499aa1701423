//! How the runs of one file have ended.

use super::{RUNS_WITHOUT_CRASH, Rate, TIMEOUTS_WITHOUT_CRASH};
use crate::Ending;

#[derive(Default)]
pub struct Sample {
    pub endings: Vec<Ending>,
    /// Of any crash, whatever its hash.
    pub rate: Rate,
    /// In order of appearance.
    pub hashes: Vec<String>,
    timeouts: u32,
}

impl Sample {
    pub fn add(&mut self, ending: Ending) {
        self.rate = self.rate.with(matches!(ending, Ending::Crash { .. }));
        match &ending {
            Ending::Crash { hash } if !self.hashes.contains(hash) => self.hashes.push(hash.clone()),
            Ending::Timeout => self.timeouts += 1,
            _ => {}
        }
        self.endings.push(ending);
    }

    /// Whether the file has run often enough without a crash to be called harmless.
    pub fn rules_out_crash(&self) -> bool {
        let is_enough =
            self.rate.runs >= RUNS_WITHOUT_CRASH || self.timeouts >= TIMEOUTS_WITHOUT_CRASH;
        self.rate.hits == 0 && is_enough
    }

    /// Whether every run has given one and the same crash.
    pub fn is_stable(&self) -> bool {
        self.rate.misses() == 0 && self.hashes.len() == 1
    }
}
