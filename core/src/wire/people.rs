//! Who is in a session, what they look at, and the links that let them in.

use serde::{Deserialize, Serialize};

use crate::Mask;
use crate::search::Outcome;
use crate::session::{Anchor, Author};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Owner,
    Guest,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Person {
    pub id: u32,
    pub role: Role,
    pub author: Author,
    pub view: View,
}

/// Enough of someone's view for another to follow it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct View {
    pub selection: Option<Anchor>,
    /// The first column in sight.
    pub column: u32,
    /// The page's name for the panel in sight.
    pub panel: String,
    /// The selection's moving end, if it is in sight.
    pub cursor: Option<u32>,
    /// The chosen step of the trail.
    pub step: Option<u32>,
    /// The try that the map has been taken back to.
    pub scrubbed: Option<u32>,
    /// The hash of the other crash that is unfolded.
    pub other_crash: Option<String>,
    pub what_if: Option<WhatIfView>,
}

/// An owner's what-if, as those who follow them see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct WhatIfView {
    /// The changes in which it differs from the best mask.
    pub toggled: Mask,
    /// Columns, each with the byte that was typed there.
    pub typed: Vec<(u32, u8)>,
    pub recomputes: bool,
    /// `None` until the run has ended.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Link {
    pub id: u32,
    pub label: String,
    /// Whether it is for the whole campaign.
    pub campaign: bool,
    /// What it shows, by the name that this had when the link was made.
    pub subject: String,
    /// The earlier guest whom it is for, if it is for one.
    pub author: Option<String>,
}
