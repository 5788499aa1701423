//! What `unflip verify` found out about one bucket on a later build.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// No file of the bucket crashes, and no other value that was tried gives its crash.
    Fixed,
    /// Some of its files pass, but another, or another value, still gives its crash.
    PartlyFixed,
    NotFixed,
    /// Its crash is gone, but one of its files now gives another.
    OtherCrash,
    /// Nothing failed, but too little was tested to call it fixed.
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Verification {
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
}
