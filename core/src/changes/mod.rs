//! How a crash file differs from its seed.

mod place;
mod units;

use serde::{Deserialize, Serialize};

use crate::Mask;
pub use place::{Cell, ChangeKind, Difference, Override};
pub use units::Units;

/// Why two files have no change list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChangeError {
    /// There is nothing to revert.
    #[error("the seed and the crash file are identical, so there is nothing to revert")]
    Identical,
    /// Bits can only be compared in files of one length.
    #[error("the seed has {seed} bytes and the crash file {crash}; they must be of one length")]
    Lengths { seed: usize, crash: usize },
}

/// The changes that turn a seed into its crash file, in file order. It holds no file contents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeList {
    length: u32,
    /// Byte offset times eight, plus the bit.
    flips: Vec<u64>,
}

#[expect(clippy::len_without_is_empty, reason = "a change list is never empty")]
impl ChangeList {
    /// One change for each flipped bit.
    pub fn bitwise(seed: &[u8], crash: &[u8]) -> Result<Self, ChangeError> {
        if seed.len() != crash.len() {
            let (seed, crash) = (seed.len(), crash.len());
            return Err(ChangeError::Lengths { seed, crash });
        }
        let mut flips = Vec::new();
        for (offset, (old, new)) in (0u64..).zip(seed.iter().zip(crash)) {
            let flipped = (0..8).filter(|bit| (old ^ new) >> bit & 1 == 1);
            flips.extend(flipped.map(|bit| offset * 8 + bit));
        }
        if flips.is_empty() {
            return Err(ChangeError::Identical);
        }
        let length = seed.len() as u32;
        Ok(Self { length, flips })
    }

    /// The number of changes.
    pub fn len(&self) -> u32 {
        self.flips.len() as u32
    }

    /// The candidate that `mask` describes, given the two files that this list was made from.
    pub fn apply(&self, seed: &[u8], crash: &[u8], mask: &Mask) -> Vec<u8> {
        let mut candidate = seed.to_vec();
        for change in mask.iter() {
            let (offset, bit) = (self.column(change) as usize, self.bit(change));
            candidate[offset] = candidate[offset] & !(1 << bit) | crash[offset] & 1 << bit;
        }
        candidate
    }

    /// How many bits `mask` changes; an inserted, deleted or replaced byte counts as eight.
    #[doc(hidden)]
    pub fn bits(&self, mask: &Mask) -> u64 {
        mask.len().into()
    }

    /// The length of the two files laid side by side, with gaps for insertions and deletions.
    #[doc(hidden)]
    pub fn columns(&self) -> u32 {
        self.length
    }

    /// Where `change` lies among the [columns](Self::columns).
    #[doc(hidden)]
    pub fn column(&self, change: u32) -> u32 {
        (self.flips[change as usize] / 8) as u32
    }

    /// The changes that lie in a range of columns.
    #[doc(hidden)]
    pub fn within(&self, columns: std::ops::Range<u32>) -> Mask {
        let first = |column| self.flips.partition_point(|&at| at / 8 < u64::from(column)) as u32;
        Mask::from(first(columns.start)..first(columns.end))
    }

    /// What people call one change of this list: "bit", "byte", "line" or "change".
    #[doc(hidden)]
    pub fn noun(&self) -> &'static str {
        "bit"
    }

    fn bit(&self, change: u32) -> u8 {
        (self.flips[change as usize] % 8) as u8
    }
}
