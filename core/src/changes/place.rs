//! Changes as people see them: where they lie and what they do to the bytes.

use serde::{Deserialize, Serialize};

use super::ChangeList;
use crate::Mask;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Flip,
    Replace,
    Insert,
    Delete,
}

/// One flipped bit, or one run of replaced, inserted or deleted bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Difference {
    pub kind: ChangeKind,
    /// In the seed, or in the seed's `member` where there is one.
    pub offset: u32,
    /// For a flip; bit 0 is the least significant.
    pub bit: Option<u8>,
    pub crash_offset: u32,
    pub result_offset: u32,
    pub member: Option<String>,
    /// The seed's bytes, in hex.
    pub old: String,
    /// The result's bytes, in hex.
    pub new: String,
    pub column: u32,
    pub changes: Mask,
}

/// One column of the seed, the crash file and a candidate laid side by side. `None` is a gap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Cell {
    pub seed: Option<u8>,
    pub crash: Option<u8>,
    pub result: Option<u8>,
    /// Of this byte, or of the next one where there is a gap.
    pub seed_offset: u32,
    pub result_offset: u32,
    /// The changes that lie here, lowest bit first.
    pub changes: Vec<u32>,
}

/// A byte of a candidate set to a value of the analyst's choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Override {
    pub result_offset: u32,
    pub value: u8,
}

impl ChangeList {
    /// The first `limit` differences between the seed and the candidate of `mask`.
    #[doc(hidden)]
    pub fn differences(
        &self,
        seed: &[u8],
        crash: &[u8],
        mask: &Mask,
        limit: usize,
    ) -> Vec<Difference> {
        let describe = |change| {
            let offset = self.column(change);
            let cell = self.cell(seed, crash, mask, offset);
            let hex = |byte: Option<u8>| byte.map_or(String::new(), |byte| format!("{byte:02x}"));
            Difference {
                kind: ChangeKind::Flip,
                offset,
                bit: Some(self.bit(change)),
                crash_offset: offset,
                result_offset: offset,
                member: None,
                old: hex(cell.seed),
                new: hex(cell.result),
                column: offset,
                changes: Mask::from_iter([change]),
            }
        };
        mask.iter().take(limit).map(describe).collect()
    }

    /// The cells of those `columns` that exist.
    #[doc(hidden)]
    pub fn cells(
        &self,
        seed: &[u8],
        crash: &[u8],
        mask: &Mask,
        columns: std::ops::Range<u32>,
    ) -> Vec<Cell> {
        let columns = columns.start..columns.end.min(self.columns());
        columns
            .map(|column| self.cell(seed, crash, mask, column))
            .collect()
    }

    fn cell(&self, seed: &[u8], crash: &[u8], mask: &Mask, column: u32) -> Cell {
        let changes: Vec<u32> = self.within(column..column + 1).iter().collect();
        let kept = changes.iter().filter(|&&change| mask.contains(change));
        let old = seed[column as usize];
        Cell {
            seed: Some(old),
            crash: Some(crash[column as usize]),
            result: Some(kept.fold(old, |byte, &change| byte ^ 1 << self.bit(change))),
            seed_offset: column,
            result_offset: column,
            changes,
        }
    }
}
