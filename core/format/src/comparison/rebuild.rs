//! Makes the file that the target sees: fields recomputed, and members packed.

use unflip_core::Mask;

use super::Comparison;
use crate::packed::{Chunk, MemberContents, Packer};
use crate::structure::{Adjustments, FieldValues, Rendered, Structure, block_borders};

impl Comparison {
    /// Whether the file of a mask is more than the bytes that the mask picks.
    pub fn is_rebuilt(&self) -> bool {
        self.members.is_some() || self.structure.is_some()
    }

    /// The candidate as a file. With derived fields, the crash file is given as the user gave it.
    pub fn file(&self, mask: &Mask, adjustments: Adjustments, packer: &mut Packer) -> Vec<Chunk> {
        let is_crash_file = adjustments.is_none() && self.changes.is_crash_file(mask);
        match is_crash_file && self.structure.is_some() {
            true => vec![self.crash_file[..].into()],
            false => self.rebuild(mask, adjustments, packer),
        }
    }

    /// The value of each derived field in the candidate.
    pub fn field_values(&self, mask: &Mask, packer: &mut Packer) -> FieldValues {
        self.render(mask, Adjustments::default(), packer).values()
    }

    pub(super) fn rebuild(
        &self,
        mask: &Mask,
        adjustments: Adjustments,
        packer: &mut Packer,
    ) -> Vec<Chunk> {
        let (rendered, candidate) = (self.render(mask, adjustments, packer), self.candidate(mask));
        let typed_in = |start: usize, end: usize| {
            let overrides = adjustments.overrides.iter();
            overrides.filter(move |it| (start..end).contains(&(it.result_offset as usize)))
        };
        let read = |start: usize, end: usize| {
            let mut bytes = candidate.read(start as u32..end as u32);
            for typed in typed_in(start, end) {
                bytes[typed.result_offset as usize - start] = typed.value;
            }
            bytes
        };
        let Some(members) = &self.members else {
            return vec![match rendered.section(0) {
                Some(section) => section.bytes[..].into(),
                None => read(0, candidate.length() as usize).into(),
            }];
        };

        let reverted = Mask::full(self.changes.len()).without(mask);
        members.pack(|index, member| {
            let (columns, stream) = (&member.columns, (index, member.original.codec));
            let borders = block_borders(&candidate, columns);
            let (start, end) = (borders[0], borders[borders.len() - 1]);
            let departures = if member.is_seeds { mask } else { &reverted };
            let is_changed = self.changes.within(columns.clone()).meets(departures)
                || candidate.rewrites(start as u32..end as u32)
                || typed_in(start, end).next().is_some();
            match rendered.section(index) {
                _ if member.is_optional && start == end => MemberContents::Absent,
                Some(section) if section.is_changed => {
                    MemberContents::Repacked(section.pack(stream, borders, packer))
                }
                None if is_changed => MemberContents::Repacked(packer.pack(stream, borders, read)),
                _ => MemberContents::Original,
            }
        })
    }

    pub(super) fn render(
        &self,
        mask: &Mask,
        adjustments: Adjustments,
        packer: &mut Packer,
    ) -> Rendered {
        let render = |structure: &Structure| {
            let candidate = (&self.candidate(mask), mask);
            structure.render((&self.changes, &self.seed), candidate, adjustments, packer)
        };
        self.structure.as_ref().map(render).unwrap_or_default()
    }
}
