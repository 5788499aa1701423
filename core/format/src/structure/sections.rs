//! The parts that the compared bytes are made of, each with its derived fields.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use unflip_core::{ChangeList, Mask};

use super::splice::Splices;
use crate::field::{DerivedField, Rule, columns, contains};
use crate::mend::Mender;
use crate::packed::Codec;

/// Sums may cover the file this many times over, or this many bytes.
const MOST_COVERAGE: usize = 16;
const MOST_SUMMED: usize = 256 << 20;

/// As a session keeps it, so that a later release need not find the same structure.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredStructure {
    pub sections: Vec<Section>,
    /// The guesses whose fields are wrong in the crash file. Such a field is recomputed only where
    /// all its changes are reverted.
    pub wrong: Vec<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Section {
    pub member: Option<String>,
    /// How it is packed, if it is what a stream holds.
    pub codec: Option<Codec>,
    /// In the two contents.
    pub seed: Range<usize>,
    pub crash: Range<usize>,
    /// In columns. The number of a stream is that of its section.
    pub fields: Vec<DerivedField>,
    /// Applied in turn, they lead from its place in the crash contents to the crash file's own.
    pub to_crash_file: Vec<Splices>,
}

pub struct Structure {
    pub stored: StoredStructure,
    /// For each section.
    pub columns: Vec<Range<u32>>,
    menders: Vec<Mender>,
}

impl Structure {
    /// `None` unless it fits `changes`. It may come from a stranger's folder.
    pub fn new(stored: StoredStructure, changes: &ChangeList) -> Option<Self> {
        let (mut columns, mut menders, mut summed) = (Vec::new(), Vec::new(), 0);
        let (mut ends, mut holders) = ((0, 0), HashMap::new());
        let at = |seed: usize, crash: usize| {
            changes.column_at(seed.try_into().ok()?, crash.try_into().ok()?)
        };
        for (
            index,
            Section {
                seed,
                crash,
                fields,
                ..
            },
        ) in stored.sections.iter().enumerate()
        {
            let follows =
                std::mem::replace(&mut ends, (seed.end, crash.end)) == (seed.start, crash.start);
            let own = at(seed.start, crash.start)?..at(seed.end, crash.end)?;
            let within = own.start as usize..own.end as usize;
            let mut is_sound = |field: &DerivedField| {
                let is_inner = |stream: usize| {
                    stream > index
                        && stored
                            .sections
                            .get(stream)
                            .is_some_and(|it| it.codec.is_some())
                };
                let has_items = match &field.rule {
                    Rule::Count { items, .. } => items.iter().all(|item| within.contains(item)),
                    _ => true,
                };
                summed += if field.rule.is_sum() {
                    field.range.len()
                } else {
                    0
                };
                [&field.place, &field.range]
                    .iter()
                    .all(|it| it.start <= it.end && contains(&within, it))
                    && field.rule.stream().is_none_or(|stream| {
                        is_inner(stream) && *holders.entry(stream).or_insert(index) == index
                    })
                    && field.rule.is_sound()
                    && has_items
            };
            (follows && own.start <= own.end && fields.iter().all(&mut is_sound)).then_some(())?;
            menders.push(Mender::new(fields.clone())?);
            columns.push(own);
        }
        let is_cheap = summed <= MOST_SUMMED.max(MOST_COVERAGE * changes.columns() as usize);
        let is_whole = columns.last()?.end == changes.columns();
        (is_cheap && is_whole).then_some(Self {
            stored,
            columns,
            menders,
        })
    }

    /// Each field, with its section and its number there.
    pub fn fields(&self) -> impl Iterator<Item = ((usize, usize), &DerivedField)> {
        let menders = self.menders.iter().enumerate();
        menders.flat_map(|(section, mender)| {
            mender
                .fields()
                .iter()
                .enumerate()
                .map(move |(index, field)| ((section, index), field))
        })
    }

    pub fn field(&self, section: usize, index: usize) -> &DerivedField {
        &self.menders[section].fields()[index]
    }

    pub fn section_at(&self, column: u32) -> usize {
        self.columns
            .partition_point(|columns| columns.end <= column)
            .min(self.columns.len() - 1)
    }

    pub fn field_at(&self, column: u32) -> Option<&DerivedField> {
        let fields = self.menders[self.section_at(column)].fields();
        let next = fields.partition_point(|field| field.place.end <= column as usize);
        fields
            .get(next)
            .filter(|field| field.place.start <= column as usize)
    }

    /// Whether `field` is wrong in the crash file, and `mask` keeps it so.
    pub fn stays_wrong(&self, field: &DerivedField, changes: &ChangeList, mask: &Mask) -> bool {
        self.stored.wrong.contains(&field.guess)
            && changes.within(columns(&field.place)).meets(mask)
    }

    /// Whether the candidate of `mask` has `field` recomputed, and not as plain bytes.
    pub fn recomputes(&self, field: &DerivedField, changes: &ChangeList, mask: &Mask) -> bool {
        !changes.turns_off(mask, field.guess) && !self.stays_wrong(field, changes, mask)
    }

    pub fn mender(&self, section: usize) -> &Mender {
        &self.menders[section]
    }

    /// The fields that lie in `range`, which must be within one section.
    pub fn fields_in(&self, range: &Range<u32>) -> &[DerivedField] {
        let fields = self.menders[self.section_at(range.start)].fields();
        let fields = &fields[fields.partition_point(|it| it.place.end <= range.start as usize)..];
        &fields[..fields.partition_point(|it| it.place.start < range.end as usize)]
    }
}
