//! A candidate as people see it: by member, and with derived fields told from what matters.

use std::ops::Range;

use unflip_core::Mask;
use unflip_core::changes::{Cell, Difference};
use unflip_core::report::Recomputed;
use unflip_core::session::Place;

use super::Comparison;
use crate::field::{DerivedField, columns};
use crate::packed::Packer;
use crate::structure::{Adjustments, Rendered, Structure};

/// The changes of a mask that are no survivors.
pub struct Bystanders {
    /// The bytes of derived fields.
    pub derived: Mask,
    /// Bytes that must be there, but can have another value.
    pub placeholders: Mask,
}

fn columns_of(field: &DerivedField) -> Range<u32> {
    columns(&field.place)
}

impl Comparison {
    /// Offsets in the result count as if no derived field had changed its size.
    pub fn differences(&self, mask: &Mask, limit: usize) -> Vec<Difference> {
        self.differences_among(mask, mask, limit)
    }

    /// The differences of the changes that are `shown`, with offsets in the real result.
    pub fn survivors(&self, mask: &Mask, shown: &Mask, limit: usize) -> Vec<Difference> {
        let mut differences = self.differences_among(mask, shown, limit);
        if let Some((structure, rendered)) = self.rendered(mask) {
            for group in differences.chunk_by_mut(|one, other| one.member == other.member) {
                let section = rendered.section(structure.section_at(group[0].column));
                let splices = section.map(|it| it.splices()).unwrap_or_default();
                for difference in group {
                    difference.result_offset =
                        splices.start(difference.result_offset as usize) as u32;
                }
            }
        }
        differences
    }

    fn differences_among(&self, mask: &Mask, shown: &Mask, limit: usize) -> Vec<Difference> {
        let mut differences =
            self.changes
                .differences_among(&self.seed, &self.crash, mask, shown, limit);
        let candidate = self.candidate(mask);
        for difference in &mut differences {
            let (member, start) = self.member_at(difference.column);
            let (seed_start, crash_start) = self.changes.offsets(start);
            difference.member = member;
            difference.offset -= seed_start;
            difference.crash_offset =
                self.in_crash_file(difference.column, difference.crash_offset - crash_start);
            difference.result_offset -= candidate.offset(start);
        }
        differences
    }

    /// The changes of `mask` whose values matter. If only its length does, that is all of them.
    pub fn needed(&self, mask: &Mask, placeholders: &Mask) -> Mask {
        let bystanders = self.bystanders(mask, placeholders);
        let own = mask.without(&bystanders.derived);
        Some(own.without(&bystanders.placeholders))
            .filter(|it| !it.is_empty())
            .unwrap_or(own)
    }

    /// `tried` are the blank bytes with which the result has given the crash for another value too.
    pub fn bystanders(&self, mask: &Mask, tried: &Mask) -> Bystanders {
        let fields = self.structure.iter().flat_map(|structure| {
            let fields = structure.fields().map(|(_, field)| field);
            fields.filter(|field| structure.recomputes(field, &self.changes, mask))
        });
        let places = fields
            .flat_map(|field| Vec::from_iter(self.changes.within(columns_of(field)).ranges()));
        let derived = Mask::from_ranges(places).intersection(mask);
        let placeholders = self
            .changes
            .blank(mask)
            .intersection(tried)
            .without(&derived);
        Bystanders {
            derived,
            placeholders,
        }
    }

    /// The name of the derived field at `column`, if `mask` keeps that field wrong.
    pub fn wrong_field(&self, mask: &Mask, column: u32) -> Option<&'static str> {
        let structure = self.structure.as_ref()?;
        let field = structure.field_at(column)?;
        structure
            .stays_wrong(field, &self.changes, mask)
            .then(|| field.rule.name())
    }

    /// The first `limit` derived fields of the candidate that are not as the seed has them.
    pub fn recomputed(&self, mask: &Mask, limit: usize) -> Vec<Recomputed> {
        let Some((structure, rendered)) = self.rendered(mask) else {
            return Vec::new();
        };
        let describe = |((section, index), offset, value): ((usize, usize), usize, &[u8])| {
            let field = structure.field(section, index);
            let [start, end] = [field.place.start, field.place.end]
                .map(|it| self.changes.offsets(it as u32).0 as usize);
            let is_seeds = self.changes.has_seed() && *value == self.seed[start..end];
            (!is_seeds && !value.is_empty() && structure.recomputes(field, &self.changes, mask))
                .then(|| Recomputed {
                    name: field.rule.name().into(),
                    member: structure.stored.sections[section].member.clone(),
                    offset: self.place(field.place.start as u32).offset,
                    result_offset: offset as u32,
                    length: value.len() as u32,
                    column: field.place.start as u32,
                })
        };
        rendered.fields().filter_map(describe).take(limit).collect()
    }

    /// `tried` is as for [`bystanders`](Self::bystanders).
    pub fn cells(&self, mask: &Mask, tried: &Mask, columns: Range<u32>) -> Vec<Cell> {
        let shown = self.changes.within(
            columns.start.min(self.changes.columns())..columns.end.min(self.changes.columns()),
        );
        let placeholders = self
            .bystanders(&mask.intersection(&shown), tried)
            .placeholders;
        let mut cells = self
            .changes
            .cells(&self.seed, &self.crash, mask, columns.clone());
        let candidate = self.candidate(mask);
        for (cell, column) in cells.iter_mut().zip(columns.clone()) {
            let (member, start) = self.member_at(column);
            let (seed_start, crash_start) = self.changes.offsets(start);
            cell.member = member;
            cell.seed_offset -= seed_start;
            cell.crash_offset = self.in_crash_file(column, cell.crash_offset - crash_start);
            cell.written_offset -= candidate.offset(start);
            cell.holds_place = cell
                .changes
                .first()
                .is_some_and(|&place| placeholders.contains(place));
        }
        let Some((structure, rendered)) = self.rendered(mask) else {
            return cells;
        };
        let mut column = columns.start;
        for group in cells.chunk_by_mut(|one, other| one.member == other.member) {
            let section = rendered.section(structure.section_at(column));
            let splices = section.map(|it| it.splices()).unwrap_or_default();
            column += group.len() as u32;
            for cell in group {
                cell.written_offset = splices.start(cell.written_offset as usize) as u32;
            }
        }
        for ((section, index), offset, value) in rendered.fields() {
            let field = structure.field(section, index);
            let place = columns_of(field);
            let shown =
                place.start.max(columns.start)..place.end.min(columns.start + cells.len() as u32);
            for column in shown.filter(|_| structure.recomputes(field, &self.changes, mask)) {
                let cell = &mut cells[(column - columns.start) as usize];
                cell.derived = Some(field.rule.name().into());
                cell.written_offset =
                    offset as u32 + (column - place.start).min(value.len() as u32);
                cell.result = cell
                    .result
                    .and(value.get((column - place.start) as usize).copied());
                if self.changes.has_seed() && cell.changes.is_empty() {
                    // The crash file's own value has given way to the seed's.
                    cell.crash = None;
                }
            }
        }
        cells
    }

    pub fn place(&self, column: u32) -> Place {
        let (member, start) = self.member_at(column);
        let ((seed, crash), (seed_start, crash_start)) =
            (self.changes.offsets(column), self.changes.offsets(start));
        let offset = match self.changes.has_seed() {
            true => seed - seed_start,
            false => self.in_crash_file(column, crash - crash_start),
        };
        Place { offset, member }
    }

    /// The name and first column of the member that `column` lies in.
    fn member_at(&self, column: u32) -> (Option<String>, u32) {
        if let Some(structure) = &self.structure {
            let section = structure.section_at(column);
            return (
                structure.stored.sections[section].member.clone(),
                structure.columns[section].start,
            );
        }
        let member = self.members.as_ref().and_then(|it| it.at(column));
        member.map_or((None, 0), |it| {
            (Some(it.original.name.clone()), it.columns.start)
        })
    }

    /// Leads from an `offset` in the contents of the member at `column` to that in the crash file's own.
    fn in_crash_file(&self, column: u32, offset: u32) -> u32 {
        let sections = self
            .structure
            .iter()
            .map(|it| &it.stored.sections[it.section_at(column)]);
        let splices = sections.flat_map(|section| &section.to_crash_file);
        splices.fold(offset as usize, |offset, splices| splices.start(offset)) as u32
    }

    /// The structure, and the candidate's sections by it.
    pub(super) fn rendered(&self, mask: &Mask) -> Option<(&Structure, Rendered)> {
        let structure = self.structure.as_ref()?;
        Some((
            structure,
            self.render(mask, Adjustments::default(), &mut Packer::default()),
        ))
    }
}
