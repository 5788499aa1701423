//! Finds tables of offsets: rising numbers at even distances, which point all over the file.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::budget::Budget;
use crate::field::{DerivedField, Rule, overlap};
use crate::layout::{Guesses, Layout, Record, STRONG};
use unflip_core::number::Encoding;

/// A table must start this near to an end of the file, and so must a number that points at it.
const REACH: usize = 32 << 10;
const POINTER_REACH: usize = 64;
const WORDS: [Encoding; 2] = [Encoding::Little(4), Encoding::Big(4)];
const MOST_STRIDE: usize = 72;
/// What the things that a table lists with their sizes may be aligned to.
const ALIGNMENTS: [usize; 5] = [1, 2, 4, 8, 16];
/// Fewer numbers often rise by chance, and only sizes that fit them can tell.
const LEAST_UNSIZED: usize = 8;
const STEPS: usize = 1_000_000;

pub struct OffsetTable {
    encoding: Encoding,
    /// The places of the first entry's offset and size.
    offset_at: usize,
    size_at: Option<usize>,
    stride: usize,
    /// What the entries point to. They are empty if the entries have no sizes.
    blobs: Vec<Range<usize>>,
}

fn number(bytes: &[u8], encoding: Encoding, at: usize) -> Option<usize> {
    let (value, _) = encoding.read(bytes.get(at..)?)?;
    (value <= bytes.len() as u64).then_some(value as usize)
}

pub fn find(bytes: &[u8]) -> Vec<OffsetTable> {
    let (mut tables, budget) = (Vec::<OffsetTable>::new(), &mut Budget(STEPS));
    let tail = bytes.len().saturating_sub(REACH).max(REACH)..bytes.len();
    for at in (0..bytes.len().min(REACH)).chain(tail) {
        let is_free = tables
            .last()
            .is_none_or(|it| it.entries(bytes.len()).end <= at);
        let words = (WORDS.into_iter()).filter(|&it| is_free && number(bytes, it, at) >= Some(4));
        let strides = words.flat_map(|it| (4..=MOST_STRIDE).map(move |stride| (it, stride)));
        let found =
            strides.filter_map(|(it, stride)| OffsetTable::at(bytes, it, at, stride, budget));
        tables.extend(found.max_by_key(|it| (it.size_at.is_some(), it.blobs.len())));
    }
    tables
}

impl OffsetTable {
    fn at(
        bytes: &[u8],
        encoding: Encoding,
        offset_at: usize,
        stride: usize,
        budget: &mut Budget,
    ) -> Option<Self> {
        let read = |at| number(bytes, encoding, at);
        let column = |first: usize| (first..).step_by(stride).map_while(read);
        let mut last = 0;
        let rises = |&it: &usize| budget.spend(1) && std::mem::replace(&mut last, it) < it;
        let starts = Vec::from_iter(column(offset_at).take_while(rises));
        let span = *starts.first().filter(|_| starts.len() >= 3)?..starts[starts.len() - 1];
        let blobs = |size_at: usize| {
            let pairs = starts.iter().zip(column(size_at));
            Vec::from_iter(pairs.map(|(&at, size)| at..at + size))
        };

        let fills = |&size_at: &usize| {
            let (blobs, fits) = (blobs(size_at), size_at.abs_diff(offset_at) + 4 <= stride);
            let is_whole = blobs.len() == starts.len() && blobs[blobs.len() - 1].end <= bytes.len();
            let meet = |block| {
                (blobs.array_windows()).all(|[a, b]| a.end.next_multiple_of(block) == b.start)
            };
            let is_apart = || !blobs[blobs.len() - 1].contains(&offset_at);
            fits && is_whole && is_apart() && ALIGNMENTS.into_iter().any(meet)
        };
        let beside = [4, -4, 8, -8].map(|by| offset_at.checked_add_signed(by));
        let size_at = beside.into_iter().flatten().find(fills);
        let is_spread = starts.len() >= LEAST_UNSIZED && 8 * span.len() >= bytes.len();
        let is_elsewhere = !overlap(&span, &(offset_at..offset_at + stride * (starts.len() - 1)));
        (is_elsewhere && (size_at.is_some() || is_spread)).then(|| Self {
            encoding,
            offset_at,
            size_at,
            stride,
            blobs: size_at.map_or_else(|| starts.iter().map(|&at| at..at).collect(), blobs),
        })
    }

    pub fn sized_bytes(&self) -> usize {
        self.blobs.iter().map(Range::len).sum()
    }

    /// Where an entry starts is not known, so the table is taken to meet its blobs or the file's end.
    fn entries(&self, file_size: usize) -> Range<usize> {
        let (size, data) = (self.blobs.len() * self.stride, &self.blobs);
        let other = self.size_at.unwrap_or(self.offset_at);
        let (first, last) = (other.min(self.offset_at), other.max(self.offset_at));
        let fits = |it: &usize| *it <= first && last + 4 <= it + self.stride;
        let [before, at_end] = [data[0].start, file_size].map(|end| end.wrapping_sub(size));
        let starts = [before, data[data.len() - 1].end, at_end];
        let start = starts.into_iter().find(fits).unwrap_or(first);
        start..file_size.min(start + size)
    }
}

/// Adds each entry as a record, which is cut together with all from its target to the next.
pub fn add(bytes: &[u8], tables: &[OffsetTable], guesses: &mut Guesses, layout: &mut Layout) {
    let targets = tables.iter().flat_map(|it| &it.blobs).map(|it| it.start);
    let starts = targets.chain(tables.iter().map(|it| it.entries(bytes.len()).start));
    let outermost = layout.records.iter().take_while(|it| it.list == 0);
    let bounds = BTreeSet::from_iter(starts.chain(outermost.map(|it| it.range.end)));
    for table in tables {
        let (encoding, entries) = (table.encoding, table.entries(bytes.len()));
        // The table itself may have passed for records, but not for those of the file's main tree.
        let evidence_of = |it: &DerivedField| guesses.all[it.guess].evidence;
        let main = layout.fields.first().map_or(0.0, evidence_of).max(STRONG);
        let mut rivals = layout
            .fields
            .iter()
            .filter(|it| overlap(&entries, &it.place));
        if rivals.any(|it| evidence_of(it) >= main) {
            continue;
        }
        layout.fields.retain(|it| !overlap(&entries, &it.place));
        layout
            .records
            .retain(|it| !entries.contains(&it.range.start));
        let evidence = table.size_at.map_or(1.0, |_| 6.0) * table.blobs.len() as f64;
        let guess = guesses.number(format!("offsets {}", table.stride), evidence);
        let list = layout.next_list();
        for (blob, by) in table.blobs.iter().zip((0..).step_by(table.stride)) {
            let place = |first: usize| first + by..first + by + 4;
            let rule = Rule::Offset { encoding };
            layout.add(guess, place(table.offset_at), 0..blob.start, rule);
            if let Some(size_at) = table.size_at {
                layout.add(guess, place(size_at), blob.clone(), Rule::length(encoding));
            }
            let entry = entries.start + by..entries.end.min(entries.start + by + table.stride);
            let next = bounds.range(blob.start + 1..).next();
            let mut record = Record::new(entry, blob.clone(), list, guess);
            record.tied = Some(blob.start..blob.end.max(*next.unwrap_or(&bytes.len())));
            layout.records.push(record);
        }
        // Numbers near the ends of the file may give the table's place or size, or the file's size.
        let spans = [0..entries.start, entries.clone(), 0..bytes.len()];
        let (size, reach) = (
            bytes.len() as isize,
            POINTER_REACH.min(bytes.len() / 2) as isize,
        );
        for by in (-reach..reach).filter(|_| tables.len() == 1) {
            let at = by.rem_euclid(size) as usize;
            let value = number(bytes, encoding, at).filter(|&it| it > 32 && !entries.contains(&at));
            if let Some(span) = spans.iter().find(|it| Some(it.len()) == value) {
                let guess = guesses.number(format!("offset {by}"), STRONG);
                layout.add(guess, at..at + 4, span.clone(), Rule::Offset { encoding });
            }
        }
    }
}
