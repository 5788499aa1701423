//! Changes as people see them: where they lie and what they do to the bytes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{ChangeList, Grain, Span};
use crate::Mask;

/// A longer run is split into several differences, so that a limit on their number bounds their size.
const LONGEST_DIFFERENCE: u32 = 256;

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
    /// In the seed. All three offsets count from the start of `member` where there is one.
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
    /// The offset of this byte in `member`, or of the next byte if the seed has a gap here.
    pub seed_offset: u32,
    /// The same in the crash file, and in the result as it is written, with its fields recomputed.
    pub crash_offset: u32,
    pub written_offset: u32,
    /// The offset in the candidate, counted across all members, as an [`Override`] takes it.
    pub result_offset: u32,
    pub member: Option<String>,
    /// The changes that lie here, lowest bit first.
    pub changes: Vec<u32>,
    /// What the byte is part of, if that is recomputed: "length", "CRC-32" and the like.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub derived: Option<String>,
    /// Whether the byte must be there, but may have another value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(as = "Option<bool>", optional))]
    pub holds_place: bool,
}

/// A byte of a candidate set to a value of the analyst's choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Override {
    pub result_offset: u32,
    pub value: u8,
}

#[doc(hidden)]
impl ChangeList {
    /// The first `limit` differences between the seed and the candidate of `mask`.
    pub fn differences(
        &self,
        seed: &[u8],
        crash: &[u8],
        mask: &Mask,
        limit: usize,
    ) -> Vec<Difference> {
        self.differences_among(seed, crash, mask, mask, limit)
    }

    /// The same, but only for the changes of `mask` that are `shown`.
    pub fn differences_among(
        &self,
        seed: &[u8],
        crash: &[u8],
        mask: &Mask,
        shown: &Mask,
        limit: usize,
    ) -> Vec<Difference> {
        let candidate = self.candidate(seed, crash, mask);
        let describe = |columns: Range<u32>, bit: Option<u8>, placed: Mask| {
            let (offset, crash_offset) = self.offsets(columns.start);
            let old = &seed[offset as usize..self.offsets(columns.end).0 as usize];
            let result_offset = candidate.offset(columns.start);
            let new = candidate.read(result_offset..candidate.offset(columns.end));
            Difference {
                kind: match bit {
                    Some(_) => ChangeKind::Flip,
                    None if old.is_empty() => ChangeKind::Insert,
                    None if new.is_empty() => ChangeKind::Delete,
                    None => ChangeKind::Replace,
                },
                offset,
                bit,
                crash_offset,
                result_offset,
                member: None,
                old: hex(old),
                new: hex(&new),
                column: columns.start,
                changes: self.values_of(&placed).intersection(mask).union(&placed),
            }
        };

        let mut differences = Vec::new();
        let runs = self.runs(&mask.intersection(shown)).into_iter();
        for span in runs.flat_map(|(run, _)| self.spans(run)) {
            let room = limit - differences.len();
            if room == 0 {
                break;
            } else if let Grain::Bits(_) = span.edit.grain {
                let flip = |(change, bit)| {
                    describe(span.columns(), Some(bit), [change].into_iter().collect())
                };
                differences.extend(span.flips().map(flip).take(room));
            } else {
                let run = |columns: Range<u32>| {
                    describe(columns.clone(), None, self.placed(&self.within(columns)))
                };
                differences.extend(in_short_runs(&span).map(run).take(room));
            }
        }
        differences
    }

    /// The cells of those `columns` that exist.
    pub fn cells(&self, seed: &[u8], crash: &[u8], mask: &Mask, columns: Range<u32>) -> Vec<Cell> {
        let candidate = self.candidate(seed, crash, mask);
        let cell = |column: u32| {
            let (start, end) = (self.offsets(column), self.offsets(column + 1));
            let result = candidate.offset(column)..candidate.offset(column + 1);
            Cell {
                seed: (start.0 < end.0).then(|| seed[start.0 as usize]),
                crash: (start.1 < end.1).then(|| crash[start.1 as usize]),
                seed_offset: start.0,
                crash_offset: start.1,
                written_offset: result.start,
                result_offset: result.start,
                result: candidate.read(result).pop(),
                member: None,
                changes: self.within(column..column + 1).iter().collect(),
                derived: None,
                holds_place: false,
            }
        };
        let columns = columns.start..columns.end.min(self.columns());
        columns.map(cell).collect()
    }
}

fn in_short_runs(span: &Span) -> impl Iterator<Item = Range<u32>> {
    let end = span.columns().end;
    let starts = span.columns().step_by(LONGEST_DIFFERENCE as usize);
    starts.map(move |start| start..end.min(start + LONGEST_DIFFERENCE))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
