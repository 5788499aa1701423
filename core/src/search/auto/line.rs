//! Units in the order that a scan visits them.

use std::ops::Range;

use crate::Mask;

/// Forwards, a scan reverts the low bits of a byte before the high ones, which is the greedy way to
/// keep a number large with few changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forwards,
    Backwards,
}

impl Direction {
    pub fn reversed(self) -> Self {
        match self {
            Self::Forwards => Self::Backwards,
            Self::Backwards => Self::Forwards,
        }
    }
}

/// Places count from 0 along the line.
pub(super) struct Line<'a> {
    members: Mask,
    order: Vec<u32>,
    positions: &'a [u64],
}

impl<'a> Line<'a> {
    pub fn new(members: Mask, direction: Direction, positions: &'a [u64]) -> Self {
        let mut order: Vec<u32> = members.iter().collect();
        if direction == Direction::Backwards {
            order.reverse();
        }
        Self {
            members,
            order,
            positions,
        }
    }

    pub fn len(&self) -> u32 {
        self.order.len() as u32
    }

    /// The units at `places`.
    pub fn units(&self, places: Range<u32>) -> Mask {
        let span = &self.order[places.start as usize..places.end as usize];
        let (Some(&first), Some(&last)) = (span.first(), span.last()) else {
            return Mask::default();
        };
        Mask::from(first.min(last)..first.max(last) + 1).intersection(&self.members)
    }

    /// How far each later unit lies from the one at `place`, in bits.
    pub fn distances_from(&self, place: u32) -> impl Iterator<Item = u64> {
        let position = |unit: &u32| self.positions[*unit as usize];
        let origin = position(&self.order[place as usize]);
        let later = self.order[place as usize + 1..].iter();
        later.map(move |unit| position(unit).abs_diff(origin))
    }
}
