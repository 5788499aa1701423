//! What `unflip verify` found out about a bug on a later build, and the evidence that a fix needs.

mod checker;
mod conditions;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use checker::{Checker, UbsanCheck, has_plain_assert, program_mark, unqualified};
pub use conditions::{Conditions, Variable, are_same_arguments, weakening_option};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// No file of the bug crashes, and no variation that was tried gives its crash.
    Fixed,
    /// Some of its files pass, but another, or a variation, still gives its crash.
    PartlyFixed,
    NotFixed,
    /// Its crash is gone, but one of its files now gives another.
    OtherCrash,
    /// Nothing failed, but too little was tested to call it fixed.
    #[default]
    Untested,
}

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Self::Fixed => "fixed",
            Self::PartlyFixed => "partly fixed",
            Self::NotFixed => "not fixed",
            Self::OtherCrash => "other crash",
            Self::Untested => "untested",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Verification {
    /// Of the bug. Release 0.2.0 stored neither this, `tested` nor `build`.
    #[serde(default)]
    pub id: String,
    /// As the earlier build gave it, like `hashes` and `crash`.
    pub hash: String,
    pub hashes: Vec<String>,
    pub crash: String,
    pub verdict: Verdict,
    /// What was run and what came of it, in a sentence or two.
    pub reason: String,
    /// The paths of the files that still fail.
    pub still: Vec<String>,
    /// In UTC, as RFC 3339.
    pub time: String,
    /// The later build's command line, for people to read.
    pub command: String,
    /// The SHA-256 of the later build's program.
    #[serde(default)]
    pub build: String,
    /// The ids of the crash files that it is about.
    #[serde(default)]
    pub tested: Vec<String>,
    /// Why it no longer speaks for the bug, if the bug's files have changed since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub outdated: Option<String>,
}

impl Verification {
    /// The verdict as it stands today.
    pub fn state(&self) -> &'static str {
        match self.outdated {
            Some(_) => "out of date",
            None => self.verdict.label(),
        }
    }

    /// The reason for [`Self::state`].
    pub fn summary(&self) -> String {
        let Some(why) = &self.outdated else {
            return self.reason.clone();
        };
        format!(
            "The last verdict was \"{}\", but {why}. Run `unflip verify` again.",
            self.verdict.label()
        )
    }
}
