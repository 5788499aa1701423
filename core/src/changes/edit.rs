//! The entries of a change list.

use std::ops::Range;

/// How an edit is divided into changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grain {
    /// One byte, with a change for each of these bits, lowest first.
    Bits(u8),
    /// Replaced, inserted or deleted bytes, with a change for each.
    Bytes,
    /// The whole edit is one change.
    Whole,
}

/// `old` bytes of the seed, in whose place the crash file has `new` bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Edit {
    pub column: u32,
    pub seed: u32,
    pub crash: u32,
    pub old: u32,
    pub new: u32,
    /// The number of its first change.
    pub first: u32,
    pub grain: Grain,
}

impl Edit {
    pub fn columns(&self) -> Range<u32> {
        self.column..self.column + self.old.max(self.new)
    }

    pub fn changes(&self) -> Range<u32> {
        let count = match self.grain {
            Grain::Bits(bits) => bits.count_ones(),
            Grain::Bytes => self.old.max(self.new),
            Grain::Whole => 1,
        };
        self.first..self.first + count
    }
}

/// Some neighbouring changes of one edit.
pub(super) struct Span<'a> {
    pub edit: &'a Edit,
    pub changes: Range<u32>,
}

impl Span<'_> {
    pub fn columns(&self) -> Range<u32> {
        let column = |change| self.edit.column + (change - self.edit.first);
        match self.edit.grain {
            Grain::Bytes => column(self.changes.start)..column(self.changes.end),
            _ => self.edit.columns(),
        }
    }

    /// Each change with its bit, if they are flips.
    pub fn flips(&self) -> impl Iterator<Item = (u32, u8)> {
        let bits = match self.edit.grain {
            Grain::Bits(bits) => bits,
            _ => 0,
        };
        let flipped = (0..8).filter(move |bit| bits >> bit & 1 == 1);
        let numbered = self.edit.changes().zip(flipped);
        numbered.filter(|(change, _)| self.changes.contains(change))
    }
}
