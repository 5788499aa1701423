//! Changes grouped into the pieces that a strategy keeps or reverts.

use super::ChangeList;
use crate::Mask;

/// One level of a search. Strategies see units numbered from 0 and know nothing of what they hold.
#[derive(Clone, Debug)]
pub struct Units {
    /// The changes that are shared out among the units.
    members: Mask,
    /// Unit `i` holds the members in `bounds[i]..bounds[i + 1]`.
    bounds: Vec<u32>,
    /// Where each unit starts in the file, in bits.
    positions: Vec<u64>,
}

impl Units {
    pub fn count(&self) -> u32 {
        self.positions.len() as u32
    }

    /// Where each unit starts in the file, in bits and in rising order.
    pub fn positions(&self) -> &[u64] {
        &self.positions
    }

    /// The changes that `units` hold.
    pub fn changes(&self, units: &Mask) -> Mask {
        let bound = |unit: u32| self.bounds[unit as usize];
        let spans = units.ranges().map(|run| bound(run.start)..bound(run.end));
        Mask::from_ranges(spans).intersection(&self.members)
    }

    /// The candidate that keeps `units` and reverts the others.
    pub fn candidate(&self, units: &Mask) -> Mask {
        self.changes(units)
    }

    /// The units that hold any of `changes`.
    pub fn touching(&self, changes: &Mask) -> Mask {
        let unit = |change| self.bounds.partition_point(|&bound| bound <= change) as u32 - 1;
        let members = changes.intersection(&self.members);
        Mask::from_ranges(
            members
                .ranges()
                .map(|run| unit(run.start)..unit(run.end - 1) + 1),
        )
    }
}

impl ChangeList {
    /// Each change of `current` as a unit of its own.
    #[doc(hidden)]
    pub fn units(&self, current: &Mask) -> Units {
        Units {
            members: current.clone(),
            bounds: current.iter().chain([self.len()]).collect(),
            positions: current
                .iter()
                .map(|change| self.flips[change as usize])
                .collect(),
        }
    }
}
