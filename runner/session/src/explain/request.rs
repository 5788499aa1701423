//! What is to be explained, and within what bounds.

use std::ffi::OsStr;
use std::sync::Arc;
use std::time::Duration;

use unflip_core::Mask;
use unflip_core::reproduce::Rate;
use unflip_core::signature::Crash;
use unflip_target::exec::{Cancel, Engine};

use crate::pair::Pair;

/// Each costs a recorded run or two. More survivors than this are followed in groups.
const MOST_COMPARISONS: usize = 12;
/// Past this, the rest of the survivors are one group.
const MOST_DIFFERENCES: usize = 4096;

pub struct ExplainRequest<'a> {
    pub engine: &'a Arc<Engine>,
    pub pair: &'a Arc<Pair>,
    pub input_name: &'a OsStr,
    pub result: &'a Mask,
    pub crash: &'a Crash,
    /// Every hash that counts as this crash.
    pub hashes: &'a [String],
    /// How often the result gave the crash.
    pub rate: Rate,
    pub time: Duration,
    pub cancel: &'a Cancel,
    /// Told how many comparisons are done, and of how many.
    pub progress: &'a dyn Fn(usize, usize),
}

impl ExplainRequest<'_> {
    /// The survivors to revert together: those of one byte, or of one inserted or deleted run.
    pub fn groups(&self) -> Vec<Mask> {
        let differences = self.pair.differences(self.result, MOST_DIFFERENCES);
        let places: Vec<_> = differences.chunk_by(|a, b| a.column == b.column).collect();
        let per_group = places.len().div_ceil(MOST_COMPARISONS).max(1);
        let groups = places.chunks(per_group).map(|places| {
            let differences = places.iter().copied().flatten();
            differences.fold(Mask::default(), |all, it| all.union(&it.changes))
        });
        let mut groups: Vec<_> = groups.collect();
        let rest = (groups.iter()).fold(self.result.clone(), |rest, it| rest.without(it));
        groups.extend((differences.len() == MOST_DIFFERENCES && !rest.is_empty()).then_some(rest));
        groups
    }
}
