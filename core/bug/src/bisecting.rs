//! What a build says of a bug, and which commit to build next.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A commit between two skipped ones is likely to be broken too, so any other counts this much more.
const OUTER_WEIGHT: usize = 32;

/// Whether one build has a bug.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occurrence {
    Present,
    Absent(ExitStatuses),
    /// With the reason why the build cannot tell.
    Unknown(String),
}

/// How a build exits on a bug's files, and on its seed if it has one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExitStatuses {
    pub files: BTreeSet<i32>,
    pub seed: Option<i32>,
}

impl Occurrence {
    /// A build that cannot read such files at all does not crash on them either. So a refusal counts
    /// as unknown if the build also refuses the seed, and a `sound` build does not in that way.
    /// Without a seed, it does if the sound build ends differently on the bug's own files.
    pub fn beside(self, sound: &ExitStatuses) -> Self {
        let Self::Absent(ExitStatuses { files, seed }) = &self else {
            return self;
        };
        match (seed.zip(sound.seed), files.first()) {
            _ if files.contains(&0) => self,
            (Some((status, usual)), _) if status != 0 && status != usual => {
                Self::Unknown(format!("it refuses the seed too, with status {status}"))
            }
            (None, Some(status)) if !sound.files.is_empty() && files.is_disjoint(&sound.files) => {
                Self::Unknown(format!("it refuses the file, with status {status}"))
            }
            _ => self,
        }
    }
}

/// A commit that may be the one sought.
#[derive(Clone, Copy)]
pub struct CommitChoice {
    /// How many commits a test of it rules out at the least, as `git rev-list --bisect-all` counts.
    pub distance: usize,
    pub is_skipped: bool,
}

/// The position of the commit to build next, unless all are skipped. `commits` are in topological order.
///
/// Broken commits come in runs, so each one met makes the choice keep further away from them all.
pub fn next_commit(commits: &[CommitChoice]) -> Option<usize> {
    let skipped = Vec::from_iter((0..commits.len()).filter(|&it| commits[it].is_skipped));
    let wanted_gap = 16usize.saturating_pow(skipped.len().saturating_sub(1) as u32);
    let gap = |at: usize| {
        let after = skipped.partition_point(|&it| it < at);
        let nearest = skipped.iter().skip(after.saturating_sub(1)).take(2);
        (nearest.map(|it| it.abs_diff(at))).fold(wanted_gap, usize::min)
    };
    let open = (0..commits.len()).filter(|&it| !commits[it].is_skipped);
    open.max_by_key(|&at| {
        let is_enclosed = skipped.first() < Some(&at) && skipped.last() > Some(&at);
        let weight = if is_enclosed { 1 } else { OUTER_WEIGHT };
        // The very end of the range is furthest from the skipped commits, but says almost nothing.
        (
            weight * gap(at).min(commits[at].distance),
            commits[at].distance,
        )
    })
}
