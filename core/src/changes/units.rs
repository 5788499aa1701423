//! Changes grouped into the pieces that a strategy keeps or reverts.

use super::{ChangeList, Grain, Span, shifted};
use crate::Mask;

/// Edits with no more equal bytes than this between them were probably made as one.
const WIDEST_GAP_IN_EDIT: u32 = 3;

/// One level of a search. Strategies see units numbered from 0 and know nothing of what they hold.
#[derive(Clone, Debug)]
pub struct Units {
    /// The changes that are shared out among the units.
    members: Mask,
    /// Unit `i` holds the members in `bounds[i]..bounds[i + 1]`.
    bounds: Vec<u32>,
    /// Where each unit starts in the file, in bits.
    positions: Vec<u64>,
    /// The changes that give bytes their values. Change `places + n` is kept whenever member `n` is.
    values: Mask,
    places: u32,
    /// The changes that every candidate keeps.
    pinned: Mask,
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
        let members = Mask::from_ranges(spans).intersection(&self.members);
        if self.values.is_empty() {
            return members;
        }
        let values = shifted(&members, self.places).intersection(&self.values);
        members.union(&values)
    }

    /// The candidate that keeps `units` and reverts the others.
    pub fn candidate(&self, units: &Mask) -> Mask {
        self.changes(units).union(&self.pinned)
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
        self.starting_at(self.placed(current).iter().collect(), current)
    }

    /// One unit for the flipped bits of each byte.
    pub(crate) fn byte_units(&self, current: &Mask) -> Units {
        let mut last_column = None;
        self.group(current, |span, start| match span.edit.grain {
            Grain::Bytes => span.changes.clone().for_each(start),
            _ if last_column.replace(span.edit.column) == Some(span.edit.column) => {}
            _ => start(span.changes.start),
        })
    }

    /// One unit for each run of nearby edits, which a fuzzer probably made in one step.
    pub(crate) fn edit_units(&self, current: &Mask) -> Units {
        let mut last_end = None;
        self.group(current, |span, start| {
            let columns = span.columns();
            let is_near = |end| columns.start <= end + WIDEST_GAP_IN_EDIT;
            if !last_end.replace(columns.end).is_some_and(is_near) {
                start(span.changes.start);
            }
        })
    }

    /// One unit for what is left of each line of a text that is being shrunk.
    pub(crate) fn line_units(&self, current: &Mask) -> Units {
        let mut last_column = None;
        self.group(current, |span, start| {
            if last_column.replace(span.edit.column) != Some(span.edit.column) {
                start(span.changes.start);
            }
        })
    }

    /// One unit for every `size` changes.
    pub(crate) fn block_units(&self, current: &Mask, size: u32) -> Units {
        let mut to_skip = 0;
        self.group(current, |span, start| {
            let changes = span.changes.clone();
            let length = changes.len() as u32;
            changes
                .skip(to_skip as usize)
                .step_by(size as usize)
                .for_each(start);
            to_skip = (to_skip + size - length % size) % size;
        })
    }

    /// The bytes that `current` has not yet blanked, for the other methods to group.
    pub(crate) fn unblanked(&self, current: &Mask) -> Mask {
        self.valued(current).intersection(current)
    }

    /// Turns units of [`unblanked`](Self::unblanked) bytes into ones that are blanked, not removed.
    pub(crate) fn blanking(&self, units: Units, current: &Mask) -> Units {
        let places = self.places();
        Units {
            members: shifted(&units.members, places),
            bounds: units.bounds.iter().map(|bound| bound + places).collect(),
            values: Mask::default(),
            pinned: current.without(&shifted(&units.members, places)),
            ..units
        }
    }

    /// The units of two sets of changes that share none, as one level.
    pub(crate) fn interleave(&self, first: &Units, second: &Units) -> Units {
        let mut starts = Vec::new();
        for units in [first, second] {
            starts.extend(&units.bounds[..units.positions.len()]);
            starts.extend(units.members.ranges().map(|run| run.start));
        }
        starts.sort_unstable();
        starts.dedup();
        self.starting_at(starts, &first.members.union(&second.members))
    }

    /// `cut` sees the places of `current` in order, and names each change that starts a unit.
    fn group(&self, current: &Mask, mut cut: impl FnMut(&Span, &mut dyn FnMut(u32))) -> Units {
        let mut starts = Vec::new();
        for span in self
            .placed(current)
            .ranges()
            .flat_map(|run| self.spans(run))
        {
            cut(&span, &mut |change| starts.push(change));
        }
        self.starting_at(starts, current)
    }

    fn starting_at(&self, mut starts: Vec<u32>, current: &Mask) -> Units {
        let position = |&change: &u32| {
            let span = self.span(change);
            let bit = span.flips().next().map_or(0, |(_, bit)| bit);
            u64::from(span.columns().start) * 8 + u64::from(bit)
        };
        let positions = starts.iter().map(position).collect();
        starts.push(self.places());
        let members = self.placed(current);
        Units {
            values: current.intersection(&self.values_of(&members)),
            places: self.places(),
            pinned: current.without(&Mask::full(self.len())),
            members,
            bounds: starts,
            positions,
        }
    }
}
