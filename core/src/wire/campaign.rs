//! What the page is told of a campaign, beyond a list of sessions.

use serde::{Deserialize, Serialize};

use super::Role;
use crate::session::Author;

/// What makes a row of the list a bug of a campaign. The protocol calls such a row a bucket.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BucketLabel {
    /// The bug's id. It stays the same when a better session replaces the row's.
    pub id: String,
    /// Of the latest `unflip verify`.
    pub verdict: Option<VerdictLabel>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct VerdictLabel {
    /// As `verify --json` names it, or `out_of_date`.
    pub name: String,
    pub reason: String,
    /// The build that was tried.
    pub command: String,
    /// In UTC, as RFC 3339.
    pub time: String,
}

/// What the list says of a bug.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BugLabel {
    /// Its first suspect, and why that is one.
    pub suspect: Option<String>,
    pub reason: Option<String>,
    /// Why its files are together.
    pub evidence: String,
    /// What tells it from the other bugs whose crash reads the same.
    pub distinction: Option<String>,
    /// The latest first. It has several if named bugs were joined.
    pub names: Vec<String>,
    /// The largest first.
    pub parts: Vec<BugPart>,
    pub can_part: bool,
    /// Whether the latest `unflip verify` found it cured along with others.
    pub cured_with_others: bool,
    /// What `unflip bisect` found.
    #[serde(default)]
    pub commits: Vec<CommitLabel>,
    /// For the filter: its callers, source files, crash files and notes.
    pub words: String,
}

/// A bisection in the list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CommitLabel {
    pub label: String,
    /// The commit's subject, or else the answer.
    pub subject: String,
    /// Bugs that have the same one are offered as a join.
    pub hunk: Option<String>,
}

/// A bug's files in one bucket.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BugPart {
    pub hash: String,
    /// With what tells it from the others that read the same.
    pub crash: String,
    pub count: u32,
    /// The id of the session with their best result.
    pub session: Option<String>,
}

/// Someone who has a campaign open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Presence {
    /// As in `Person`.
    pub id: u32,
    pub role: Role,
    pub author: Author,
    /// The [`BucketLabel::id`] of the bug that they are in.
    pub bucket: Option<String>,
    /// Which of that bug's sessions.
    pub session: Option<String>,
}
