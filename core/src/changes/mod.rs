//! How a crash file differs from its seed.
//!
//! The two files are laid side by side in *columns*, with gaps for insertions and deletions. An
//! [`Edit`] covers some columns and holds one or more changes, numbered in file order.

mod align;
mod builder;
mod candidate;
mod edit;
mod landmarks;
mod lines;
mod outline;
mod place;
mod rewrite;
mod stored;
mod text;
mod units;

use std::ops::Range;

pub use builder::{Builder, flipped_bits};
pub use candidate::Candidate;
use edit::{Edit, Grain, Span};
pub(crate) use outline::Node;
pub use outline::{NodeRole, Outline};
pub use place::{Cell, ChangeKind, Difference, Override, hex};
pub use rewrite::Contents;
use serde::{Deserialize, Serialize};
pub use text::is_text;
pub use units::Units;

use crate::Mask;

/// The most bytes that either file may have. Twice as many still fit the `u32` of a column.
pub const MAX_LENGTH: u32 = 1 << 30;
/// The most flipped bits, changed lines and runs of changed bytes that a list may hold.
pub const MAX_EDITS: u32 = 10_000_000;

/// Xored into the fill byte to give a second one. It turns `0` into `q`, and a zero byte into `A`.
const ALTERATION: u8 = 0x41;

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
    /// A file has more than 1 GiB.
    #[error("a file is larger than the limit of {} GiB", MAX_LENGTH >> 30)]
    TooLong,
    /// The files differ in more than ten million places.
    #[error("there are more changes than the limit of {} million", MAX_EDITS / 1_000_000)]
    TooMany,
}

/// The smallest piece that can be reverted alone. An inserted or deleted byte is never split into bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Bit,
    Byte,
    Line,
}

/// What the crash file is reverted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Toward {
    /// The seed that the user gave.
    Seed,
    Empty,
    /// A file of the same length that holds only this byte.
    Fill(u8),
    /// Each byte has two changes. The first half of the list makes the bytes present, as the fill
    /// byte, and the second half gives them their values.
    EmptyThenFill(u8),
}

impl Toward {
    /// The file that stands in for a seed. It is empty unless the length is to be kept.
    pub fn stand_in(self, crash: &[u8], unit: Unit) -> Vec<u8> {
        match (self, unit) {
            (Self::Fill(fill), Unit::Line) => text::blank_lines(crash, fill),
            (Self::Fill(fill), _) => vec![fill; crash.len()],
            _ => Vec::new(),
        }
    }
}

/// The changes that turn a seed into its crash file. It holds no file contents, unless it is
/// given them for a search with no seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangeList {
    unit: Unit,
    toward: Toward,
    /// In file order, and never empty.
    edits: Vec<Edit>,
    seed_length: u32,
    only_flips: bool,
    keeps_length: bool,
    outline: Option<Outline>,
    contents: Option<Contents>,
}

#[expect(clippy::len_without_is_empty, reason = "a change list is never empty")]
impl ChangeList {
    /// One change for each flipped bit.
    pub fn bitwise(seed: &[u8], crash: &[u8]) -> Result<Self, ChangeError> {
        if seed.len() != crash.len() {
            let (seed, crash) = (seed.len(), crash.len());
            return Err(ChangeError::Lengths { seed, crash });
        }
        let mut builder = Builder::new(Unit::Bit, Toward::Seed);
        builder.add_shifted(seed, crash, &[])?;
        builder.finish()
    }

    /// The number of changes.
    pub fn len(&self) -> u32 {
        match self.toward {
            Toward::EmptyThenFill(_) => 2 * self.places(),
            _ => self.places(),
        }
    }

    /// The candidate that `mask` describes, given the two files that this list was made from.
    pub fn apply(&self, seed: &[u8], crash: &[u8], mask: &Mask) -> Vec<u8> {
        let candidate = self.candidate(seed, crash, mask);
        candidate.read(0..candidate.length())
    }
}

#[doc(hidden)]
impl ChangeList {
    pub fn unit(&self) -> Unit {
        self.unit
    }

    pub fn toward(&self) -> Toward {
        self.toward
    }

    /// With an outline, the search cuts along it, looks for fixed offsets, and tells bytes that
    /// matter from bytes that only fill space.
    pub fn with_outline(self, outline: Option<Outline>) -> Self {
        Self { outline, ..self }
    }

    pub fn outline(&self) -> Option<&Outline> {
        self.outline.as_ref()
    }

    /// The bytes that `mask` keeps present, but replaces with the fill byte.
    pub fn blank(&self, mask: &Mask) -> Mask {
        match self.toward {
            Toward::EmptyThenFill(_) => self.placed(mask).without(&self.valued(mask)),
            _ => Mask::default(),
        }
    }

    /// Whether the empty mask is a seed that the user gave, and not a stand-in.
    pub fn has_seed(&self) -> bool {
        self.toward == Toward::Seed
    }

    /// What people call one of the things that [`size`](Self::size) counts: "bit", "byte", "line"
    /// or "change".
    pub fn noun(&self) -> &'static str {
        match self.unit {
            Unit::Bit if self.only_flips => "bit",
            Unit::Bit => "change",
            Unit::Byte => "byte",
            Unit::Line => "line",
        }
    }

    /// How many changes of `mask` people would count: a byte and its value are one.
    pub fn size(&self, mask: &Mask) -> u32 {
        self.placed(mask).len()
    }

    /// How many bits `mask` changes; an inserted, deleted or replaced byte counts as eight.
    pub fn bits(&self, mask: &Mask) -> u64 {
        if self.only_flips {
            return mask.len().into();
        }
        let bits = |span: Span| match span.edit.grain {
            Grain::Bits(_) => span.changes.len() as u64,
            _ => 8 * span.columns().len() as u64,
        };
        let placed = self.placed(mask);
        let spans = placed.ranges().flat_map(|run| self.spans(run));
        spans.map(bits).sum()
    }

    /// How many changes come in file order. That is all of them, but for the values of
    /// [`Toward::EmptyThenFill`]: there `change` lies where `change % places` does.
    pub fn places(&self) -> u32 {
        self.last_edit().changes().end
    }

    /// The length of the two files laid side by side, with gaps for insertions and deletions.
    pub fn columns(&self) -> u32 {
        let last = self.last_edit();
        last.columns().end + (self.seed_length - last.seed - last.old)
    }

    /// Where `change` starts among the [columns](Self::columns).
    pub fn column(&self, change: u32) -> u32 {
        self.span(change % self.places()).columns().start
    }

    /// The changes that lie in a range of columns.
    pub fn within(&self, columns: Range<u32>) -> Mask {
        if columns.is_empty() {
            return Mask::default();
        }
        let start = self.changes_at(columns.start).start;
        let placed = Mask::from(start..self.changes_at(columns.end - 1).end);
        placed.union(&self.values_of(&placed))
    }

    /// The offsets in the seed and in the crash file at which `column` starts.
    pub fn offsets(&self, column: u32) -> (u32, u32) {
        let Some(edit) = self.edit_up_to(column) else {
            return (column, column);
        };
        let into = column - edit.column;
        let beyond = column.saturating_sub(edit.columns().end);
        (
            edit.seed + into.min(edit.old) + beyond,
            edit.crash + into.min(edit.new) + beyond,
        )
    }

    /// The column that starts at these offsets in the seed and in the crash file, if one does.
    pub fn column_at(&self, seed: u32, crash: u32) -> Option<u32> {
        let is_before =
            |edit: &Edit| edit.seed + edit.old <= seed && edit.crash + edit.new <= crash;
        let column = match self.edits[..self.edits.partition_point(is_before)].last() {
            Some(edit) => (seed - edit.seed - edit.old).checked_add(edit.columns().end)?,
            None => seed,
        };
        (column <= self.columns() && self.offsets(column) == (seed, crash)).then_some(column)
    }

    /// Whether this list turns `seed` into `crash`. Only then may they be given to its methods.
    pub fn describes(&self, seed: &[u8], crash: &[u8]) -> bool {
        let (seed_length, crash_length) = self.offsets(self.columns());
        if (seed_length as usize, crash_length as usize) != (seed.len(), crash.len()) {
            return false;
        }
        let (mut old, mut new) = (0, 0);
        for edit in &self.edits {
            let (at_seed, at_crash) = (edit.seed as usize, edit.crash as usize);
            let flips_match = match edit.grain {
                Grain::Bits(bits) => seed[at_seed] ^ crash[at_crash] == bits,
                _ => true,
            };
            if !flips_match || seed[old..at_seed] != crash[new..at_crash] {
                return false;
            }
            (old, new) = (at_seed + edit.old as usize, at_crash + edit.new as usize);
        }
        seed[old..] == crash[new..]
    }

    /// Whether the empty mask can be a result. If a blank file crashes, its length is the cause. If a
    /// seed or an empty file crashes, nothing in the crash file is, and there is no result.
    pub(crate) fn may_revert_all(&self) -> bool {
        matches!(self.toward, Toward::Fill(_))
    }

    /// Whether every candidate has its bytes where the seed has them.
    pub fn keeps_length(&self) -> bool {
        self.keeps_length
    }

    /// The changes of `mask` that are among the [places](Self::places).
    pub fn placed(&self, mask: &Mask) -> Mask {
        mask.intersection(&Mask::full(self.places()))
    }

    /// The changes that give the bytes of `placed` their values, in a list that has such changes.
    pub(crate) fn values_of(&self, placed: &Mask) -> Mask {
        match self.toward {
            Toward::EmptyThenFill(_) => shifted(placed, self.places()),
            _ => Mask::default(),
        }
    }

    /// The places whose values `mask` keeps: the inverse of [`values_of`](Self::values_of).
    fn valued(&self, mask: &Mask) -> Mask {
        let lower = |change: u32| change.min(self.len()).saturating_sub(self.places());
        Mask::from_ranges(mask.ranges().map(|run| lower(run.start)..lower(run.end)))
    }

    /// The bytes for which `mask` keeps the value change but not the presence change. With an outline,
    /// this encodes the fill byte xored with [`ALTERATION`]. A search tries that, but never keeps it.
    fn altered(&self, mask: &Mask) -> Mask {
        match self.outline {
            Some(_) => self.valued(mask).without(mask),
            None => Mask::default(),
        }
    }

    /// The runs of places that `mask` keeps, in file order, each with its fill byte if it is blank.
    fn runs(&self, mask: &Mask) -> Vec<(Range<u32>, Option<u8>)> {
        let placed = self.placed(mask);
        let Toward::EmptyThenFill(fill) = self.toward else {
            return placed.ranges().map(|run| (run, None)).collect();
        };
        let blank = placed.without(&self.valued(mask));
        let mut runs: Vec<_> = blank.ranges().map(|run| (run, Some(fill))).collect();
        runs.extend(placed.without(&blank).ranges().map(|run| (run, None)));
        runs.extend(
            self.altered(mask)
                .ranges()
                .map(|run| (run, Some(fill ^ ALTERATION))),
        );
        runs.sort_unstable_by_key(|(run, _)| run.start);
        runs
    }

    /// A run of places, cut where one edit ends and the next begins.
    fn spans(&self, run: Range<u32>) -> impl Iterator<Item = Span<'_>> {
        let first = self.edits.partition_point(|edit| edit.first <= run.start) - 1;
        self.edits[first..].iter().map_while(move |edit| {
            let changes = run.start.max(edit.first)..run.end.min(edit.changes().end);
            (!changes.is_empty()).then_some(Span { edit, changes })
        })
    }

    fn span(&self, place: u32) -> Span<'_> {
        Span {
            edit: &self.edits[self.edits.partition_point(|edit| edit.first <= place) - 1],
            changes: place..place + 1,
        }
    }

    /// The places in `column`. Where it has none, the range is empty and starts at the next one.
    fn changes_at(&self, column: u32) -> Range<u32> {
        let Some(edit) = self.edit_up_to(column) else {
            return 0..0;
        };
        let Range { start, end } = edit.changes();
        let into = column - edit.column;
        match edit.grain {
            _ if column >= edit.columns().end => end..end,
            Grain::Bytes => start + into..start + into + 1,
            _ => start..end,
        }
    }

    fn edit_up_to(&self, column: u32) -> Option<&Edit> {
        self.edits[..self.edits.partition_point(|edit| edit.column <= column)].last()
    }

    fn last_edit(&self) -> &Edit {
        &self.edits[self.edits.len() - 1]
    }
}

fn shifted(mask: &Mask, by: u32) -> Mask {
    Mask::from_ranges(mask.ranges().map(|run| run.start + by..run.end + by))
}
