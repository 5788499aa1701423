//! What [`Strategy::Auto`](super::Strategy::Auto) is doing and believes, in a form to draw.

use serde::{Deserialize, Serialize};

use crate::Mask;

/// The pass that the search is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Shrinking,
    Narrowing,
    Untangling,
    OtherCauses,
    Restarting,
    Survivors,
    FinalRate,
}

impl Phase {
    /// The pass in words, for a status line.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Shrinking => "cutting pieces out of the file",
            Self::Narrowing => "narrowing down the needed changes",
            Self::Untangling => "reverting changes that depend on each other",
            Self::OtherCauses => "looking for another cause",
            Self::Restarting => "looking for a smaller result by another path",
            Self::Survivors => "trying each survivor alone",
            Self::FinalRate => "measuring how often the result crashes",
        }
    }
}

/// How many changes the crash needs, and where they lie.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Belief {
    /// The expected number of needed changes.
    pub mean: f32,
    /// With nine chances in ten, the number lies in `low..=high`.
    pub low: u32,
    pub high: u32,
    /// The changes believed needed.
    pub needed: Mask,
    /// The changes still in doubt, in file order and in at most a few dozen regions.
    pub regions: Vec<Region>,
    /// The runs that this pass is expected to take yet. It may rise as well as fall.
    pub runs_left: u32,
}

/// The changes numbered `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Region {
    pub start: u32,
    pub end: u32,
    /// The chance that the crash needs at least one of them.
    pub chance: f32,
}

impl Belief {
    pub(super) fn fits(&self, count: u32) -> bool {
        let fits = |region: &Region| region.start < region.end && region.end <= count;
        self.needed.fits(count) && self.regions.iter().all(fits)
    }
}
