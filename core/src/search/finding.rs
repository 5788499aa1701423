//! What runs tell a search, and what a search tells the journal.

use serde::{Deserialize, Serialize};

use super::{Belief, Phase};
use crate::Mask;
use crate::reproduce::Rate;

/// How one run of the target ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// Crashes with equal hashes are the same crash.
    Crash {
        hash: String,
    },
    Exit {
        code: i32,
    },
    Timeout,
}

/// An [`Ending`] compared with the crash being minimized.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    SameCrash,
    OtherCrash { hash: String },
    CleanExit { code: i32 },
    Timeout,
}

impl Outcome {
    /// Judges `ending` against the hashes that count as the same crash.
    pub fn of(ending: Ending, accepted: &[String]) -> Self {
        match ending {
            Ending::Crash { hash } if accepted.contains(&hash) => Self::SameCrash,
            Ending::Crash { hash } => Self::OtherCrash { hash },
            Ending::Exit { code } => Self::CleanExit { code },
            Ending::Timeout => Self::Timeout,
        }
    }

    pub fn is_hit(&self) -> bool {
        *self == Self::SameCrash
    }
}

/// Why a search ended with a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// One change is left, and the seed does not give the crash.
    OneChange,
    /// Every smaller subset of the survivors was tried.
    Exhausted,
    /// The size guess reached the distance found.
    Confidence,
    /// Each survivor was reverted alone, and none could go.
    EachNeeded,
    /// Thousands of blocks were each needed, so shrinking did not go on to smaller ones.
    Stalled,
    MaxRuns,
    MaxTime,
    Interrupted,
}

impl StopReason {
    /// Whether the search ran to its own end and was not cut short.
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::MaxRuns | Self::MaxTime | Self::Interrupted)
    }
}

/// Why a crash cannot be minimized.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Refusal {
    #[error("the crash file does not crash the program")]
    NoCrash { runs: u32, last: Ending },
    #[error(
        "the seed gives the same crash, so no change is to blame; \
         choose a seed that the program survives"
    )]
    SeedCrashes,
    #[error(
        "the crash is not stable: the crash file gave it in {} of {} runs; \
         use --strategy auto, which allows for that", rate.hits, rate.runs
    )]
    Unstable { rate: Rate },
    #[error(
        "the crash is too rare to minimize: the crash file gave it in {} of {} runs; \
         make it likelier, say with a sanitizer or a script that runs the program several times",
        rate.hits, rate.runs
    )]
    TooRare { rate: Rate },
    #[error(
        "the crash is too varied to minimize: the crash file gave {signatures} different \
         signatures in {crashes} crashes; build the program with a sanitizer, which stops at the \
         first fault"
    )]
    TooVaried { signatures: u32, crashes: u32 },
    #[error(
        "the crash file crashed in {crashes} of its runs, but never with the signature that this \
         session began with; if the program has changed, start a new session"
    )]
    CrashChanged { crashes: u32 },
    #[error(
        "the crash comes at random ({} of {} runs) and comes with an empty or blank file too; \
         check that the program reads the file, which may take @@ among its arguments",
        rate.hits, rate.runs
    )]
    InputIgnored { rate: Rate },
}

/// A fact that a search has established. Masks and sizes count changes, not units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Finding {
    /// The hashes that count as the same crash, and how often the crash file gave one.
    /// It is repeated when later runs of the crash file add to either.
    Baseline {
        hashes: Vec<String>,
        rate: Rate,
    },
    /// The crash file gives these too, but they have proved to be other bugs.
    Disowned {
        hashes: Vec<String>,
    },
    /// One file has both hit and missed. Files that can crash do so at about this rate.
    Flaky {
        rate: Rate,
    },
    /// A candidate was judged. A `repeat` was answered from the cache.
    Tried {
        size: u32,
        outcome: Outcome,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        repeat: bool,
    },
    /// The smallest hit so far.
    Accepted {
        mask: Mask,
    },
    /// The note's size guess: the crash needs at least this many changes.
    Guess {
        size: u32,
    },
    /// Another pass has begun.
    Phase {
        phase: Phase,
    },
    /// Takes the place of the belief before it.
    Belief {
        belief: Belief,
    },
    /// What happens when `changes` alone are reverted from the best mask.
    Survivor {
        changes: Mask,
        without: Outcome,
    },
    /// These blank bytes of the best mask can have another value too.
    Placeholders {
        places: Mask,
    },
    /// A set of changes that gives the same crash and shares none with the best mask.
    Cause {
        mask: Mask,
    },
    /// The smallest candidate so far that gave another crash.
    OtherCrash {
        hash: String,
        mask: Mask,
    },
    /// How often the result gives the crash.
    FinalRate {
        rate: Rate,
    },
    Stopped {
        reason: StopReason,
    },
    Refused {
        refusal: Refusal,
    },
}

impl Finding {
    /// A candidate's mask becomes its difference from `best`, and such a difference the mask again.
    #[doc(hidden)]
    pub fn against(&self, best: &Mask) -> Self {
        let mut finding = self.clone();
        if let Self::Accepted { mask } | Self::OtherCrash { mask, .. } = &mut finding {
            *mask = mask.symmetric_difference(best);
        }
        finding
    }

    /// Whether it speaks only of changes that a list of `count` has.
    pub fn fits(&self, count: u32) -> bool {
        match self {
            Self::Accepted { mask }
            | Self::Survivor { changes: mask, .. }
            | Self::Placeholders { places: mask }
            | Self::Cause { mask }
            | Self::OtherCrash { mask, .. } => mask.fits(count),
            Self::Belief { belief } => belief.fits(count),
            _ => true,
        }
    }
}
