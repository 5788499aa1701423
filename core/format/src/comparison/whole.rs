//! A result that has no seed as one file, with the bytes that matter told from the others.

use std::ops::Range;

use unflip_core::Mask;
use unflip_core::changes::{Unit, hex, is_text};
use unflip_core::report::{ByteRole, ByteRun, WholeFile};

use super::Comparison;

/// How many bytes are shown in all, and of one run that is no survivor.
const MOST_SHOWN: u32 = 4096;
const LONGEST_OTHER: u32 = 64;

impl Comparison {
    /// Each part that the candidate has bytes of. `tried` is as for [`bystanders`](Self::bystanders).
    /// A file with a seed is better shown by its differences, and so is one whose bits were kept singly.
    pub fn whole(&self, mask: &Mask, tried: &Mask) -> Vec<WholeFile> {
        let changes = &self.changes;
        if changes.has_seed() || changes.unit() == Unit::Bit {
            return Vec::new();
        }
        let (candidate, rendered) = (self.candidate(mask), self.rendered(mask));
        let others = self.bystanders(mask, tried);
        let survivors = mask.without(&others.derived.union(&others.placeholders));
        let survivors = self.changes.differences_among(
            &self.seed,
            &self.crash,
            mask,
            &survivors,
            MOST_SHOWN as usize,
        );
        let survivors = survivors
            .iter()
            .map(|it| it.result_offset..it.result_offset + it.new.len() as u32 / 2);
        let survivors = Mask::from_ranges(survivors);

        let (mut files, mut room) = (Vec::new(), MOST_SHOWN);
        for (index, part) in self.parts().into_iter().enumerate() {
            let offset = |seed: usize, crash: usize| {
                let column = changes.column_at(seed as u32, crash as u32);
                candidate.offset(column.unwrap_or(crash as u32))
            };
            let own =
                offset(part.seed.start, part.crash.start)..offset(part.seed.end, part.crash.end);
            if own.is_empty() || room == 0 {
                continue;
            }
            let rendered = rendered.as_ref().map(|(_, it)| it);
            let section = rendered.and_then(|it| it.section(index));
            let splices = section.map(|it| it.splices()).unwrap_or_default();
            let read = |it: Range<u32>| match section {
                Some(section) => section.bytes[it.start as usize..it.end as usize].into(),
                None => candidate.read(own.start + it.start..own.start + it.end),
            };
            let length = section.map_or(own.len(), |it| it.bytes.len()) as u32;
            let in_file = |it: Range<u32>| {
                let it = splices
                    .range(&((it.start - own.start) as usize..(it.end - own.start) as usize));
                it.start as u32..it.end as u32
            };
            let survivors = survivors.intersection(&own.clone().into());
            let survivors = Mask::from_ranges(survivors.ranges().map(in_file));
            let fields = rendered.into_iter().flat_map(|it| it.fields());
            let fields = fields.filter(|((section, _), ..)| *section == index);
            let derived = fields.map(|(_, at, value)| at as u32..(at + value.len()) as u32);
            let derived = Mask::from_ranges(derived).intersection(&Mask::full(length));
            let roles = [
                (
                    Mask::full(length).without(&survivors.union(&derived)),
                    ByteRole::Placeholder,
                ),
                (derived.without(&survivors), ByteRole::Derived),
                (survivors, ByteRole::Survivor),
            ];
            let mut runs = Vec::from_iter(
                roles
                    .iter()
                    .flat_map(|(offsets, role)| offsets.ranges().map(|it| (it, *role))),
            );
            runs.sort_by_key(|(offsets, _)| offsets.start);
            let is_text = looks_like_text(&read(0..length.min(MOST_SHOWN)));
            let shown = |(mut offsets, role): (Range<u32>, ByteRole)| {
                let is_shown = role == ByteRole::Survivor || offsets.len() as u32 <= LONGEST_OTHER;
                if is_shown {
                    offsets.end = offsets.end.min(offsets.start + room);
                }
                let length = offsets.end - offsets.start;
                room = room
                    .checked_sub(1)?
                    .saturating_sub(if is_shown { length - 1 } else { 0 });
                let shown = is_shown.then(|| match is_text {
                    true => String::from_utf8_lossy(&read(offsets)).into(),
                    false => hex(&read(offsets)),
                });
                Some(ByteRun {
                    role,
                    length,
                    shown,
                })
            };
            files.push(WholeFile {
                member: part.member,
                length,
                is_text,
                runs: runs.into_iter().map_while(shown).collect(),
            });
        }
        files
    }
}

/// Bytes that are no UTF-8 would be lost in a string. Only the last character may be cut short.
fn looks_like_text(bytes: &[u8]) -> bool {
    let is_cut = |error: std::str::Utf8Error| {
        error.error_len().is_none() && bytes.len() == MOST_SHOWN as usize
    };
    is_text(bytes) && !bytes.contains(&0) && str::from_utf8(bytes).err().is_none_or(is_cut)
}
