//! The records and derived fields that a tree of lengths stands for.

use std::ops::Range;

use super::evidence::TagColumn;
use super::shape::{RecordSpan, Shape};
use super::tree::{List, ListPlace, MOST_TRAILER};
use crate::field::Rule;
use crate::layout::{Layout, Record};
use unflip_core::number::Encoding;

/// What the records of one shape have been seen to look like.
pub struct RecordModel {
    pub shape: Shape,
    pub tags: Vec<TagColumn>,
    /// How many bytes of a record come before its length.
    pub lead: usize,
    /// How many bytes of a record follow its padding, and what that is made of.
    pub padding: Option<(usize, u8)>,
}

impl RecordModel {
    /// The lead is at least what the last record leads past the end. Beyond that, a byte belongs to
    /// it if it repeats from record to record, and the first of each list has it too.
    pub fn find_lead(&mut self, bytes: &[u8], tree: &List, place: &ListPlace) {
        let (lists, last) = (tree.lists(), tree.steps[tree.steps.len() - 1].next);
        let sizes = lists
            .iter()
            .copied()
            .flatten()
            .map(|it| it.next - it.length.end);
        let room = sizes.fold(tree.steps[0].at - place.range.start, usize::min);
        let (mut best, mut total) = (0.0, 0.0);
        self.lead = last.saturating_sub(place.range.end);
        for back in self.lead + 1..=room.min(if self.shape.is_keyed {
            0
        } else {
            place.overshoot
        }) {
            let byte = |at: usize| bytes.get(at.checked_sub(back)?);
            let later = lists.iter().flat_map(|list| &list[1..]).take(1000);
            let seen = Vec::from_iter(later.map(|step| byte(step.at)));
            let firsts = lists
                .iter()
                .take(64)
                .filter(|it| seen.contains(&byte(it[0].at)));
            let repeats = self.tags.iter().any(|it| it.distance == -(back as isize));
            // Where the last record of the file ends with the same byte, that is a trailer.
            total += match repeats && !seen.contains(&byte(last)) {
                true => firsts.count() as f64 / lists.len().min(64) as f64 - 0.45,
                false => -0.2,
            };
            if total > best {
                (best, self.lead) = (total, back);
            }
        }
    }

    /// What follows the length of a record, up to where padding may start.
    pub fn body(&self, step: &RecordSpan) -> Range<usize> {
        let end = (step.next - step.padding).saturating_sub(self.lead);
        step.length.end.min(end)..end
    }

    /// Adds one list of records, with their lengths and their padding.
    pub fn add(&self, bytes: &[u8], steps: &[RecordSpan], guess: usize, layout: &mut Layout) {
        let list = layout.next_list();
        for step in steps {
            let (range, mut body) = (step.at - self.lead..step.next - self.lead, self.body(step));
            if let Some((trailer, fill)) = self.padding.filter(|it| it.0 <= body.len()) {
                body.end -= trailer;
                let (block, size) = (self.shape.padding.0, body.end + step.padding - range.start);
                let (block, phase) = (block as u16, (size.next_multiple_of(block) - size) as u16);
                let (place, padded) = (body.end..body.end + step.padding, range.start..body.end);
                if bytes
                    .get(place.clone())
                    .is_some_and(|it| it.iter().all(|&byte| byte == fill))
                {
                    layout.add(guess, place, padded, Rule::Padding { block, phase, fill });
                }
            }
            let mut encoding = self.shape.encoding_at(bytes, step.length.start);
            let written = &bytes[step.length.clone()];
            // The first record need not show the case of the others' digits.
            if let Encoding::Digits(digits) = &mut encoding {
                digits.is_upper = written.iter().any(u8::is_ascii_uppercase);
            }
            if encoding.write(step.value as u64) == written {
                let rule = Rule::biased_length(encoding, step.value as i64 - body.len() as i64);
                layout.add(guess, step.length.clone(), body.clone(), rule);
            }
            layout.records.push(Record::new(range, body, list, guess));
        }
    }

    /// A wide number before a `list` may be the length of something that holds it: if it leads to about
    /// the end of the `stretch`, or else stands just before the list and leads past it.
    pub fn add_holders(
        &self,
        bytes: &[u8],
        [stretch, list]: [&Range<usize>; 2],
        guess: usize,
        layout: &mut Layout,
    ) {
        let encodings = [Encoding::Little(4), Encoding::Big(4), self.shape.encoding];
        for (at, encoding) in
            (stretch.start..list.start).flat_map(|at| encodings.map(|it| (at, it)))
        {
            let (value, width) = encoding.read(&bytes[at..list.start]).unwrap_or_default();
            let (start, claimed) = (at + width, (at + width).saturating_add(value as usize));
            let is_near = claimed.abs_diff(stretch.end) <= 2 * MOST_TRAILER;
            let is_next = start == list.start && (list.end..stretch.end).contains(&claimed);
            let range = start..if is_near { stretch.end } else { claimed };
            if value >= 64
                && width > 1
                && (is_near || is_next)
                && encoding.write(value) == bytes[at..start]
            {
                let rule = Rule::biased_length(encoding, value as i64 - range.len() as i64);
                layout.add(guess, at..start, range, rule);
            }
        }
    }

    /// Takes the padding that most of these records show.
    pub fn find_padding(&mut self, bytes: &[u8], steps: &[RecordSpan]) {
        let padded = Vec::from_iter(steps.iter().filter(|it| it.padding > 0).take(64));
        let fits = |&(trailer, fill): &(usize, u8)| {
            let padding = |it: &RecordSpan| {
                bytes
                    .get(self.body(it).end.checked_sub(trailer)?..)?
                    .get(..it.padding)
            };
            let filled = padded
                .iter()
                .filter_map(|it| padding(it))
                .filter(|it| it.iter().all(|&byte| byte == fill));
            4 * filled.count() > 3 * padded.len()
        };
        let mut choices =
            (0..=MOST_TRAILER).flat_map(|trailer| b"\0 \n\xff".map(|fill| (trailer, fill)));
        self.padding = choices.find(fits);
    }
}
