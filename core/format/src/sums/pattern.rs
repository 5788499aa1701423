//! Where a sum stands in a frame, and what it covers.

use std::ops::Range;

use crate::budget::Budget;
use crate::field::{Sum, contains, overlap};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SumFrame {
    pub range: Range<usize>,
    /// What follows a record's length, or the blob that a directory's entry points to.
    pub body: Range<usize>,
}

impl SumFrame {
    pub fn plain(range: Range<usize>) -> Self {
        let body = range.clone();
        Self { range, body }
    }
}

/// Positions count forwards from the first three of these, and backwards from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub enum FrameEdge {
    Start,
    BodyStart,
    SumEnd,
    End,
    BodyEnd,
    SumStart,
}

impl FrameEdge {
    pub fn of(self, SumFrame { range, body }: &SumFrame, sum: &Range<usize>) -> usize {
        [
            range.start,
            body.start,
            sum.end,
            range.end,
            body.end,
            sum.start,
        ][self as usize]
    }
}

/// A position that means the same in every frame.
pub type FramePosition = (FrameEdge, isize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub sum: Sum,
    /// The start of the sum, or its end if the position counts backwards.
    pub place: FramePosition,
    pub range: [FramePosition; 2],
}

impl Pattern {
    /// The sum's place and its range.
    pub fn locate(&self, bytes: &[u8], frame: &SumFrame) -> Option<[Range<usize>; 2]> {
        let find = |(edge, by): FramePosition, sum: &Range<usize>| {
            edge.of(frame, sum).checked_add_signed(by)
        };
        let (encoding, mut at) = (self.sum.encoding, find(self.place, &(0..0))?);
        if self.place.0 >= FrameEdge::End {
            let before = bytes.get(..at)?.iter().rev().take(12);
            let digits = before.take_while(|&&byte| encoding.read(&[byte]).is_some());
            at = at.checked_sub(encoding.width().unwrap_or_else(|| digits.count()))?;
        }
        let place = at..at + encoding.read(bytes.get(at..)?)?.1;
        let range = find(self.range[0], &place)?..find(self.range[1], &place)?;
        let is_placed = match self.sum.blanked {
            Some(_) => contains(&range, &place),
            None => !overlap(&range, &place),
        };
        let fits = contains(&frame.range, &place) && bytes.get(range.clone()).is_some();
        (is_placed && fits).then_some([place, range])
    }

    /// The sum of the frame at `index`, if it is what the frame holds.
    pub fn value(
        &self,
        bytes: &[u8],
        frames: &[SumFrame],
        index: usize,
        budget: &mut Budget,
    ) -> Option<u32> {
        let stored = |index: usize| {
            let [place, range] = self.locate(bytes, &frames[index])?;
            let (value, _) = self.sum.encoding.read(&bytes[place.clone()])?;
            Some((u32::try_from(value).ok()?, place, range))
        };
        let (value, place, range) = stored(index)?;
        let before = index.checked_sub(1).filter(|_| self.sum.is_chained);
        let previous = before.and_then(stored).map(|it| it.0);
        budget.spend(range.len() + 64).then_some(())?;
        let own = place.start.saturating_sub(range.start);
        (self.sum.of(&bytes[range], own, previous) == value).then_some(value)
    }
}
