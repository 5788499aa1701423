//! What the runner is doing for a session.

use serde::{Deserialize, Serialize};

/// What the runner is doing for a session right now. None of it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Activity {
    pub stage: Stage,
    /// The person whose tab holds the lease; `None` when the runner drives, or nobody does.
    pub driver: Option<u32>,
    /// Why this session cannot run its target.
    pub cannot_run: Option<String>,
    /// Why the last search failed, where the journal could not record that, as on a full disk.
    pub trouble: Option<String>,
    /// Whether notes and marks are refused too.
    pub read_only: bool,
    /// While an explanation is under way.
    pub following: Option<Following>,
    pub runs: u32,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Idle,
    /// A search is due, and no owner's tab is here to drive it.
    Waiting,
    Searching,
    Paused,
    Confirming,
}

/// How far an explanation has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Following {
    /// Its stages that have ended, and all of them.
    pub done: u32,
    pub all: u32,
    /// What it is doing, such as "trying changes to the program".
    pub doing: String,
    /// Its time limit.
    pub seconds: u32,
    /// The answer so far.
    pub draft: Option<Box<crate::explanation::Explanation>>,
}
