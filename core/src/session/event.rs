//! The lines of a journal.

use serde::{Deserialize, Serialize};

use super::Confirmation;
use crate::Settings;
use crate::explanation::Explanation;
use crate::search::Finding;
use crate::signature::{Crash, RulesVersion};

/// The version of the stored format that this release writes.
pub const FORMAT: u32 = 3;

/// The first line of a journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Header {
    pub format: u32,
    pub id: String,
    /// In UTC, as RFC 3339.
    pub created: String,
    /// `None` when the crash file was minimized without a seed.
    pub seed_name: Option<String>,
    pub crash_name: String,
    /// The target's command line, for people to read. It is never run.
    pub command: String,
    /// The SHA-256 of the target's program file.
    pub program_digest: String,
    /// The flags that made its hashes differ from the default ones.
    #[serde(default)]
    pub signature_flags: Vec<String>,
    /// The rules that it began with. [`State::rules`](super::State::rules) has those that hold now.
    #[serde(default = "RulesVersion::first")]
    pub rules: RulesVersion,
}

/// Where the triage of a crash stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    New,
    Investigating,
    Duplicate,
    Reported,
    Fixed,
}

/// What a note is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Anchor {
    Session,
    /// The columns `start..end`.
    Bytes {
        start: u32,
        end: u32,
    },
    /// A line of the backtrace of the crash with this hash.
    Frame {
        hash: String,
        index: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Author {
    /// `owner`, or a digest that tells one guest from another and gives no access.
    pub id: String,
    /// The name that the author chose.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Note {
    pub id: u32,
    pub author: Author,
    pub anchor: Anchor,
    /// The first and last of the bytes that the note is about, if it is about bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub places: Option<[Place; 2]>,
    pub text: String,
    /// When it was last written; in UTC, as RFC 3339.
    pub time: String,
    /// Set where the note is kept in a campaign's store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub origin: Option<Origin>,
}

/// A note's identity in a campaign, which is the same in every session that shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Origin {
    pub key: String,
    /// When this wording was written, in microseconds since 1970.
    pub stamp: u64,
}

/// A column's position as survivors give it: an offset in the seed, or in the crash file if there
/// is no seed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Place {
    pub offset: u32,
    pub member: Option<String>,
}

/// Any line of a journal after the first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// A search begins, from the best result so far.
    Started {
        settings: Settings,
    },
    /// A finding whose mask is given by how it differs from the best mask. That keeps a journal
    /// from growing with the square of the survivors.
    Relative {
        finding: Finding,
    },
    /// A hash was met for the first time.
    CrashSeen {
        crash: Box<Crash>,
    },
    /// A fresh run and a fresh backtrace gave the same crash for the best mask.
    Confirmed(Box<Confirmation>),
    /// The confirmed result's survivors were followed through the target.
    Explained {
        explanation: Box<Explanation>,
    },
    /// The session's files were run again under later signature rules. Every hash before this line
    /// is out of date, and the findings that follow replace what was said with them.
    SignedAgain {
        rules: RulesVersion,
        /// The crash of the best mask, or else of the crash file. `None` if there was no crash yet.
        crash: Option<Box<Crash>>,
        /// Whether the best mask still gives the crash file's crash.
        keeps_result: bool,
    },
    /// The search ended without a result.
    Failed {
        message: String,
        /// As in a confirmation: the whole session's, checks included.
        #[serde(default)]
        runs: u32,
        #[serde(default)]
        seconds: f64,
        /// Whether the files themselves are at fault, so that another search would fail too.
        #[serde(default)]
        is_final: bool,
    },
    /// Something that the user should know.
    Notice {
        message: String,
    },
    /// A note was written, or rewritten under the same id.
    Noted {
        note: Note,
    },
    NoteDeleted {
        id: u32,
    },
    Renamed {
        name: String,
        /// When, in microseconds since 1970. Only release 0.2.0 wrote it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        stamp: Option<u64>,
    },
    Marked {
        status: Status,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        stamp: Option<u64>,
    },
    #[serde(untagged)]
    Found(Finding),
}

impl Event {
    /// Whether every change that it names exists in a list of `count` changes.
    pub fn fits(&self, count: u32) -> bool {
        match self {
            Self::Started { settings } => settings.check().is_ok(),
            Self::Found(finding) | Self::Relative { finding } => finding.fits(count),
            Self::Confirmed(it) => it.reliable.as_ref().is_none_or(|it| it.mask.fits(count)),
            Self::Explained { explanation } => explanation.fits(count),
            _ => true,
        }
    }
}
