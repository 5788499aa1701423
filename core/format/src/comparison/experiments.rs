//! The edits that put a guess about a format to the test.

use std::collections::BTreeSet;
use std::ops::Range;

use unflip_core::Mask;
use unflip_core::changes::{Override, Toward};

use super::Comparison;
use crate::field::{DerivedField, Rule, columns};
use crate::packed::Packer;
use crate::structure::{Adjustments, FieldValues, GuessedRecord};

/// Where edits are tried, in sixteenths of a list of fields or records or of a run of bytes. The
/// start comes early, since a target checks nothing that lies after its crash.
const SIXTEENTHS: [usize; 6] = [8, 0, 15, 3, 12, 1];

/// A comparison that rests on guesses.
pub(super) struct Experiments {
    pub comparison: Comparison,
    records: Vec<GuessedRecord>,
}

/// A small departure from the crash file.
#[derive(PartialEq)]
pub(super) struct TestEdit {
    pub mask: Mask,
    typed: Option<Override>,
}

impl TestEdit {
    pub fn adjustments(&self) -> Adjustments<'_> {
        Adjustments {
            overrides: self.typed.as_slice(),
            ..Adjustments::default()
        }
    }
}

impl Experiments {
    pub fn new(comparison: Comparison, records: Vec<GuessedRecord>) -> Self {
        Self {
            comparison,
            records,
        }
    }

    fn fields(&self) -> impl Iterator<Item = ((usize, usize), &DerivedField)> {
        self.comparison.structure.iter().flat_map(|it| it.fields())
    }

    pub fn fields_of(&self, guess: usize) -> impl Iterator<Item = &DerivedField> {
        let fields = self.fields().map(|(_, field)| field);
        fields.filter(move |field| field.guess == guess)
    }

    /// Whether `guess` counts records that belong to none of the `proved` guesses. Any number may
    /// have to fall with a cut, so a hit alone does not show that it counts those.
    pub fn counts_unproved(&self, guess: usize, proved: &BTreeSet<usize>) -> bool {
        let is_counted = |record: &&GuessedRecord| {
            self.fields_of(guess)
                .take(1)
                .any(|field| match &field.rule {
                    Rule::Count { items, .. } => {
                        items.first() == Some(&(record.ranges[0].start as usize))
                    }
                    _ => false,
                })
        };
        let mut counted = self.records.iter().filter(is_counted).peekable();
        counted.peek().is_some() && counted.all(|record| !proved.contains(&record.guess))
    }

    pub fn no_edit(&self) -> TestEdit {
        self.reverting(&Mask::default())
    }

    /// Reverts the changes in the fields of `guess`, which are wrong in the crash file.
    pub fn mending(&self, guess: usize) -> TestEdit {
        let places = self.fields_of(guess).map(|field| columns(&field.place));
        self.reverting(&Mask::from_ranges(places))
    }

    fn changes_in(&self, columns: &Mask) -> Mask {
        let within = |range| Vec::from_iter(self.comparison.changes.within(range).ranges());
        Mask::from_ranges(columns.ranges().flat_map(within))
    }

    /// With no seed, that cuts the bytes in these `columns`.
    fn reverting(&self, columns: &Mask) -> TestEdit {
        TestEdit {
            mask: Mask::full(self.comparison.changes.len()).without(&self.changes_in(columns)),
            typed: None,
        }
    }

    /// The guesses with a field whose recomputed value is not what the contents have in its place.
    pub fn altered_by_rebuilding(&self, values: &FieldValues) -> BTreeSet<usize> {
        let is_altered = |(key, field): &((usize, usize), &DerivedField)| {
            let offset = |at: usize| self.comparison.changes.offsets(at as u32).1 as usize;
            let own = &self.comparison.crash[offset(field.place.start)..offset(field.place.end)];
            values.get(key).is_some_and(|value| value != own)
        };
        let altered = self.fields().filter(is_altered);
        altered.map(|(_, field)| field.guess).collect()
    }

    /// The guesses with a field to which `edit` gives another value than it has `before`.
    pub fn altered_by(
        &self,
        edit: &TestEdit,
        before: &FieldValues,
        packer: &mut Packer,
    ) -> BTreeSet<usize> {
        let rendered = self
            .comparison
            .render(&edit.mask, edit.adjustments(), packer);
        let after = rendered.values();
        let altered = self
            .fields()
            .filter(|(key, _)| after.get(key).is_some_and(|it| before.get(key) != Some(it)));
        altered.map(|(_, field)| field.guess).collect()
    }

    /// The columns of the plain bytes that `field` depends on, also within streams.
    fn sources(&self, field: &DerivedField) -> Mask {
        let Some(structure) = &self.comparison.structure else {
            return Mask::default();
        };
        let mut due = vec![match field.rule.stream() {
            Some(stream) => structure.columns[stream].clone(),
            None => columns(&field.range),
        }];
        let (mut sources, mut derived, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
        while let Some(range) = due.pop() {
            let inner = structure.fields_in(&range).iter();
            derived.extend(inner.clone().map(|it| columns(&it.place)));
            let packed = inner.filter(|it| matches!(it.rule, Rule::Packed { .. }));
            let streams = packed.filter_map(|it| it.rule.stream());
            let streams = streams.filter(|&stream| seen.insert(stream));
            due.extend(streams.map(|stream| structure.columns[stream].clone()));
            sources.push(range);
        }
        Mask::from_ranges(sources).without(&Mask::from_ranges(derived))
    }

    /// Edits that may alter a field of `guess` and yet keep the crash, the likeliest first.
    pub fn edits(&self, guess: usize) -> Vec<TestEdit> {
        let mut fields = Vec::from_iter(self.fields_of(guess));
        let changes = &self.comparison.changes;
        let with_changes = fields.iter().copied().filter(|field| {
            field.rule.stream().is_some() || !self.changes_in(&self.sources(field)).is_empty()
        });
        if changes.has_seed() {
            fields = with_changes.collect();
        }
        let largest = fields.iter().max_by_key(|field| field.range.len());
        let spread = SIXTEENTHS.map(|at| fields.get(fields.len() * at / 16));
        let mut edits = Vec::new();
        for (field, at) in [largest]
            .into_iter()
            .chain(spread)
            .zip(SIXTEENTHS.iter().cycle())
        {
            let Some(field) = field else { break };
            let sources = self.sources(field);
            let found = match changes.has_seed() {
                true => self.reverts(&sources, *at),
                false if field.is_checksum() => Vec::from_iter(self.flip(&sources, *at)),
                // Blanking alters a length only through a stream, and one byte seldom changes its size.
                false if matches!(changes.toward(), Toward::Fill(_)) => self.reverts(&sources, *at),
                false => self.cuts(field, &sources, *at),
            };
            for edit in found {
                edits.extend((!edits.contains(&edit)).then_some(edit));
            }
        }
        edits
    }

    /// Reverts one changed byte among `sources`, or else those of a whole stretch.
    fn reverts(&self, sources: &Mask, sixteenths: usize) -> Vec<TestEdit> {
        let (all, changes) = (self.changes_in(sources), &self.comparison.changes);
        let first = (all.len() as usize * sixteenths / 16) as u32;
        let revert = |count: u32| {
            let picked = all.by_rank(first..first + count);
            self.reverting(&picked.iter().map(|it| changes.column(it)).collect())
        };
        [1, all.len().div_ceil(8), all.len().div_ceil(3)]
            .map(revert)
            .into()
    }

    /// Flips the lowest bit of a byte in the longest run of `sources`, which is likeliest to be data.
    fn flip(&self, sources: &Mask, sixteenths: usize) -> Option<TestEdit> {
        let (run, crash) = (
            sources.ranges().max_by_key(Range::len)?,
            &self.comparison.crash,
        );
        // A record starts with its tag, so the first eighth is passed over.
        let start = run.start + (run.len() * sixteenths.max(2) / 16) as u32;
        let class = |byte: u8| (byte.is_ascii_hexdigit(), byte.is_ascii_alphanumeric());
        let keeps_class = |&at: &u32| class(crash[at as usize]) == class(crash[at as usize] ^ 1);
        let result_offset = (start..run.end).find(keeps_class).unwrap_or(start);
        let typed = Override {
            result_offset,
            value: crash[result_offset as usize] ^ 1,
        };
        Some(TestEdit {
            typed: Some(typed),
            ..self.no_edit()
        })
    }

    /// Cuts one of the records that `field` measures or counts, or else a few of its plain bytes.
    fn cuts(&self, field: &DerivedField, sources: &Mask, sixteenths: usize) -> Vec<TestEdit> {
        let is_inside = |record: &&GuessedRecord| match &field.rule {
            Rule::Count { items, .. } => {
                (record.ranges.iter()).any(|it| items.binary_search(&(it.start as usize)).is_ok())
            }
            _ => record.ranges.iter().any(|it| {
                field.range.start <= it.start as usize && it.end as usize <= field.range.end
            }),
        };
        let records = Vec::from_iter(self.records.iter().filter(is_inside));
        let record = records.get(records.len() * (15 - sixteenths) / 16);
        let record = record.map(|it| Mask::from_ranges(it.ranges.iter().cloned()));
        // Padding that made up for the cut would keep the file's size, whatever the lengths mean.
        let block = |it: &DerivedField| match it.rule {
            Rule::Padding { block, .. } => Some(usize::from(block)),
            _ => None,
        };
        let size = self.fields_of(field.guess).find_map(block).unwrap_or(1);
        let run = sources.ranges().max_by_key(Range::len);
        let bytes = run.filter(|run| run.len() >= size).map(|run| {
            let start = run.end - size as u32 - ((run.len() - size) * sixteenths / 16) as u32;
            Mask::from(start..start + size as u32)
        });
        let cuts = record.into_iter().chain(bytes);
        cuts.map(|columns| self.reverting(&columns)).collect()
    }
}
