//! Where a sum stands in a frame, and what it covers.

use std::ops::Range;

use crate::budget::Budget;
use crate::field::{DerivedField, Rule, Sum, contains, overlap};
use unflip_core::number::Encoding;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub range: Range<usize>,
    /// What follows a record's length, or the blob that a directory's entry points to.
    pub body: Range<usize>,
}

impl Frame {
    pub fn plain(range: Range<usize>) -> Self {
        Self {
            body: range.clone(),
            range,
        }
    }
}

/// A position that means the same in every frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    FromStart(isize),
    FromBody(usize),
    BeforeBodyEnd(usize),
    BeforeEnd(usize),
    InFile(usize),
    AfterSum(usize),
    BeforeSum(usize),
}

impl Mark {
    fn in_frame(self, frame: &Frame, sum: &Range<usize>) -> Option<usize> {
        match self {
            Self::FromStart(by) => frame.range.start.checked_add_signed(by),
            Self::FromBody(by) => Some(frame.body.start + by),
            Self::BeforeBodyEnd(by) => frame.body.end.checked_sub(by),
            Self::BeforeEnd(by) => frame.range.end.checked_sub(by),
            Self::InFile(at) => Some(at),
            Self::AfterSum(by) => Some(sum.end + by),
            Self::BeforeSum(by) => sum.start.checked_sub(by),
        }
    }

    pub fn counts_back(self) -> bool {
        matches!(self, Self::BeforeBodyEnd(_) | Self::BeforeEnd(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub sum: Sum,
    /// The start of the sum, or its end if the mark counts back.
    pub place: Mark,
    pub start: Mark,
    pub end: Mark,
}

impl Pattern {
    pub fn chained(&self) -> Option<Self> {
        let sum = Sum {
            is_chained: true,
            ..self.sum
        };
        sum.checksum.can_chain().then_some(Self { sum, ..*self })
    }

    /// The sum's place and its range.
    pub fn locate(&self, bytes: &[u8], frame: &Frame) -> Option<(Range<usize>, Range<usize>)> {
        let (encoding, mut at) = (self.sum.encoding, self.place.in_frame(frame, &(0..0))?);
        if self.place.counts_back() {
            let is_digit = |byte: &&u8| encoding.read(&[**byte]).is_some();
            let digits = || {
                Some(
                    bytes
                        .get(..at)?
                        .iter()
                        .rev()
                        .take(12)
                        .take_while(is_digit)
                        .count(),
                )
            };
            at = at.checked_sub(encoding.width().or_else(digits)?)?;
        }
        let place = at..at + encoding.read(bytes.get(at..)?)?.1;
        let range = self.start.in_frame(frame, &place)?..self.end.in_frame(frame, &place)?;
        let is_placed = match self.sum.blanked {
            Some(_) => contains(&range, &place),
            None => !overlap(&range, &place),
        };
        let fits =
            contains(&frame.range, &place) && range.start <= range.end && range.end <= bytes.len();
        (is_placed && fits).then_some((place, range))
    }

    /// The sum of the frame at `index`, if it is what the frame holds.
    pub fn value(
        &self,
        bytes: &[u8],
        frames: &[Frame],
        index: usize,
        budget: &mut Budget,
    ) -> Option<u32> {
        let stored = |place: Range<usize>| {
            self.sum
                .encoding
                .read(&bytes[place])
                .map(|(value, _)| value)
        };
        let (place, range) = self.locate(bytes, &frames[index])?;
        let before = index.checked_sub(1).filter(|_| self.sum.is_chained);
        let previous = before.and_then(|before| stored(self.locate(bytes, &frames[before])?.0));
        budget.spend(range.len() + 64).then_some(())?;
        let own = place.start.saturating_sub(range.start);
        let value = self
            .sum
            .of(&bytes[range], own, previous.map(|value| value as u32));
        (stored(place)? == u64::from(value)).then_some(value)
    }

    /// One for each frame whose sum is right.
    pub fn fields(
        &self,
        bytes: &[u8],
        frames: &[Frame],
        guess: usize,
        budget: &mut Budget,
    ) -> Vec<DerivedField> {
        let field = |index: usize| {
            self.value(bytes, frames, index, budget)?;
            let (place, range) = self.locate(bytes, &frames[index])?;
            Some(DerivedField {
                place,
                range,
                rule: Rule::Sum(self.sum),
                guess,
            })
        };
        let mut fields: Vec<_> = (0..frames.len()).filter_map(field).collect();
        // A sum without letters does not show their case.
        let has_upper = |field: &DerivedField| {
            bytes[field.place.clone()]
                .iter()
                .any(u8::is_ascii_uppercase)
        };
        if let Encoding::Digits(mut digits) = self.sum.encoding {
            digits.is_upper = fields.iter().any(has_upper);
            let sum = Sum {
                encoding: Encoding::Digits(digits),
                ..self.sum
            };
            fields
                .iter_mut()
                .for_each(|field| field.rule = Rule::Sum(sum));
        }
        fields
    }
}
