//! What the page is told of a campaign, beyond a list of sessions.

use serde::{Deserialize, Serialize};

use super::Role;
use crate::session::Author;

/// What makes a row of the list a bucket.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BucketLabel {
    /// For `MarkBucket`. It stays the same when a better session replaces the row's.
    pub id: String,
    /// Of the latest `unflip verify`.
    pub verdict: Option<VerdictLabel>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct VerdictLabel {
    /// As `verify --json` names it.
    pub name: String,
    pub reason: String,
    /// The build that was tried.
    pub command: String,
    /// In UTC, as RFC 3339.
    pub time: String,
}

/// Someone who has a campaign open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Presence {
    /// As in `Person`.
    pub id: u32,
    pub role: Role,
    pub author: Author,
    /// The [`BucketLabel::id`] of the bucket that they are in.
    pub bucket: Option<String>,
    /// Which of that bucket's sessions.
    pub session: Option<String>,
}
