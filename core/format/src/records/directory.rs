//! Finds offsets: directories of offsets and sizes, and numbers that point at known records.

use std::collections::HashMap;
use std::ops::Range;

use super::fields::add_counts;
use super::shape::BINARY;
use crate::field::{Rule, contains, overlap};
use crate::layout::{Guesses, Layout, Record, STRONG};
use unflip_core::number::Encoding;

/// A directory is looked for this near to either end of the file.
const REACH: usize = 2048;
const MOST_STRIDE: usize = 72;
const MOST_ENTRIES: usize = 50_000;
const LEAST_ENTRIES: usize = 3;
/// The most bytes of padding between the things that a directory lists.
const MOST_PADDING: usize = 15;
/// How far from an end of the file a lone offset may stand.
const POINTER_REACH: usize = 64;

/// Entries at even distances, each with the offset and the size of one blob.
struct Directory {
    encoding: Encoding,
    /// The places of the first entry's numbers.
    offset_at: usize,
    size_at: usize,
    stride: usize,
    /// As the entries give them.
    blobs: Vec<Range<usize>>,
}

/// Returns whether there is a directory whose blobs make up most of the file.
pub fn find(bytes: &[u8], guesses: &mut Guesses, layout: &mut Layout) -> bool {
    let head = 0..bytes.len().min(REACH / 8);
    let tail = bytes.len().saturating_sub(REACH).max(head.end)..bytes.len();
    // A long directory at the end is found through the offset that leads to it.
    let ends = head
        .clone()
        .take(POINTER_REACH)
        .chain(tail.clone().rev().take(POINTER_REACH));
    let led_to = ends.flat_map(|at| {
        BINARY[..2]
            .iter()
            .filter_map(move |&it| number(bytes, it, at))
    });
    let led_to = led_to
        .filter(|&at| head.end < at && at < tail.start)
        .flat_map(|at| at..at + MOST_STRIDE);
    let mut best: Option<Directory> = None;
    for at in head.clone().chain(led_to).chain(tail.clone()) {
        if best
            .as_ref()
            .is_some_and(|best| best.entries().contains(&at) && at > best.offset_at + 8)
        {
            continue;
        }
        for encoding in [0, 1, 2, 3, 8, 9].map(|index| BINARY[index]) {
            let longest = best
                .as_ref()
                .map_or(LEAST_ENTRIES - 1, |best| best.blobs.len());
            best = Directory::at(bytes, encoding, at)
                .filter(|it| it.blobs.len() > longest)
                .or(best);
        }
    }
    best.is_some_and(|directory| directory.add(bytes, guesses, layout))
}

fn number(bytes: &[u8], encoding: Encoding, at: usize) -> Option<usize> {
    let (value, _) = encoding.read(bytes.get(at..)?)?;
    (value <= bytes.len() as u64).then_some(value as usize)
}

impl Directory {
    fn at(bytes: &[u8], encoding: Encoding, offset_at: usize) -> Option<Self> {
        let (width, first) = (encoding.width()?, number(bytes, encoding, offset_at)?);
        let sizes = [1, -1, 2, -2]
            .into_iter()
            .filter_map(|by| offset_at.checked_add_signed(by * width as isize));
        for size_at in sizes {
            let Some(size) = number(bytes, encoding, size_at).filter(|&size| size > 0) else {
                continue;
            };
            for stride in offset_at.abs_diff(size_at) + width..=MOST_STRIDE {
                let mut end = first + size;
                if number(bytes, encoding, offset_at + stride)
                    .is_none_or(|next| next < end || next > end + MOST_PADDING)
                {
                    continue;
                }
                let follow = |index: usize| {
                    let start = number(bytes, encoding, offset_at + index * stride)?;
                    (end..=end + MOST_PADDING).contains(&start).then_some(())?;
                    end = start + number(bytes, encoding, size_at + index * stride)?;
                    (end <= bytes.len() && end > 0).then_some(start..end)
                };
                let later: Vec<_> = (1..MOST_ENTRIES).map_while(follow).collect();
                let covered = later.last().map_or(0, |last| last.end - first);
                let unexplained = bytes
                    .len()
                    .saturating_sub(covered + (later.len() + 1) * stride);
                let least = if width > 2 {
                    LEAST_ENTRIES
                } else {
                    2 * LEAST_ENTRIES
                };
                if later.len() + 1 >= least && unexplained <= (bytes.len() / 4).max(64) {
                    let blobs = std::iter::once(first..first + size).chain(later).collect();
                    return Some(Self {
                        encoding,
                        offset_at,
                        size_at,
                        stride,
                        blobs,
                    });
                }
            }
        }
        None
    }

    /// From the first entry's first number to the last one's last.
    fn entries(&self) -> Range<usize> {
        let last = self.offset_at.max(self.size_at) + (self.blobs.len() - 1) * self.stride;
        self.offset_at.min(self.size_at)..last + self.encoding.width().unwrap_or(0)
    }

    /// Where offsets count from, and where the entries start. Both follow from the blobs and the
    /// entries meeting each other, or an end of the file.
    fn place(&self, bytes: &[u8]) -> Option<(usize, usize)> {
        let (count, numbers) = (self.blobs.len(), self.entries());
        let (first, last) = (self.blobs[0].start, self.blobs[count - 1].end);
        let starts = numbers.end.saturating_sub(count * self.stride)..=numbers.start;
        let base = if first == 0 && numbers.start < bytes.len() / 2 {
            bytes.len() - last
        } else {
            0
        };
        let candidates = [
            (base + first).checked_sub(count * self.stride),
            Some(last),
            bytes.len().checked_sub(count * self.stride),
        ];
        let start = candidates
            .into_iter()
            .flatten()
            .find(|start| starts.contains(start));
        let start = start.unwrap_or(*starts.start());
        let table = start..start + count * self.stride;
        (table.end <= bytes.len() && !overlap(&table, &(base + first..base + last)))
            .then_some((base, start))
    }

    fn add(&self, bytes: &[u8], guesses: &mut Guesses, layout: &mut Layout) -> bool {
        let Some((base, start)) = self.place(bytes) else {
            return false;
        };
        let (encoding, width, count) = (
            self.encoding,
            self.encoding.width().unwrap_or(0),
            self.blobs.len(),
        );
        let guess = guesses.number(format!("directory {}", self.stride), 6.0 * count as f64);
        let list = layout.next_list();
        let gaps = || {
            self.blobs
                .windows(2)
                .map(|pair| (pair[0].end, pair[1].start))
        };
        let block = [1, 2, 4, 8, 16]
            .into_iter()
            .find(|&block| gaps().all(|(end, next)| end.next_multiple_of(block) == next));
        for (index, blob) in self.blobs.iter().enumerate() {
            let next = base
                + self
                    .blobs
                    .get(index + 1)
                    .map_or(blob.end, |next| next.start);
            let blob = base + blob.start..base + blob.end;
            let place =
                |first: usize| first + index * self.stride..first + index * self.stride + width;
            layout.add(
                guess,
                place(self.offset_at),
                base..blob.start,
                Rule::Offset { encoding },
            );
            layout.add(
                guess,
                place(self.size_at),
                blob.clone(),
                Rule::length(encoding),
            );
            if let Some(block) =
                block.filter(|&block| block > 1 && index + 1 < count && !blob.is_empty())
            {
                let rule = Rule::Padding {
                    block: block as u16,
                    phase: 0,
                    fill: 0,
                };
                layout.add(guess, blob.end..next, blob.clone(), rule);
            }
            let entry = start + index * self.stride..start + (index + 1) * self.stride;
            layout.records.push(Record {
                range: entry,
                body: blob.clone(),
                list,
                guess,
                tied: Some(blob.start..next),
            });
        }
        let table = start..start + count * self.stride;
        let blobs = base + self.blobs[0].start..base + self.blobs[count - 1].end;
        let items: Vec<_> = table.clone().step_by(self.stride).collect();
        add_counts(
            bytes,
            table.clone(),
            0..bytes.len(),
            items.clone(),
            ("entries", STRONG),
            guesses,
            layout,
        );
        if table.start > blobs.start {
            add_counts(
                bytes,
                blobs.clone(),
                0..blobs.start,
                items,
                ("blobs", STRONG),
                guesses,
                layout,
            );
        }
        let lists = [table, blobs];
        add_lone_numbers(bytes, &lists, &lists, guesses, layout);
        true
    }
}

/// Guesses that numbers near the ends of the file, outside `taken`, give the place or the size
/// of one of the `lists`, or the size of the file.
fn add_lone_numbers(
    bytes: &[u8],
    lists: &[Range<usize>],
    taken: &[Range<usize>],
    guesses: &mut Guesses,
    layout: &mut Layout,
) {
    let mut taken = taken.to_vec();
    let spans = lists
        .iter()
        .flat_map(|list| [0..list.start, 0..list.end, list.clone()]);
    let spans: Vec<_> = spans
        .chain(std::iter::once(0..bytes.len()))
        .filter(|span| span.len() > 32)
        .collect();
    let tail = bytes.len().saturating_sub(POINTER_REACH)..bytes.len();
    for at in (0..POINTER_REACH.min(tail.start)).chain(tail) {
        for &encoding in &BINARY[..4] {
            let (place, value) = (
                at..at + encoding.width().unwrap_or(0),
                number(bytes, encoding, at),
            );
            let span = spans.iter().find(|span| Some(span.len()) == value);
            if let Some(span) = span.filter(|_| !taken.iter().any(|other| overlap(other, &place))) {
                let from_end = if at < POINTER_REACH {
                    at as isize
                } else {
                    at as isize - bytes.len() as isize
                };
                let guess = guesses.number(
                    format!("offset {from_end}"),
                    if place.len() > 2 { STRONG } else { 0.0 },
                );
                taken.push(place.clone());
                layout.add(guess, place, span.clone(), Rule::Offset { encoding });
            }
        }
    }
}

/// Finds offsets of the first list of several records: of its ends, and an index of its members.
pub fn find_pointers(bytes: &[u8], guesses: &mut Guesses, layout: &mut Layout) {
    let mut lists = layout.records.chunk_by(|one, other| one.list == other.list);
    let Some(members) = lists.find(|list| list.len() > 1) else {
        return;
    };
    let (first, count) = (members[0].list, members.len());
    let list = members[0].range.start..members[count - 1].range.end;
    let starts: HashMap<_, _> = members
        .iter()
        .zip(first..)
        .map(|(it, index)| (it.range.start, index))
        .collect();
    let mut taken = vec![list.clone()];
    let mut lists = vec![list.clone()];
    let outside = (0..list.start)
        .take(REACH)
        .chain((list.end..bytes.len()).take(REACH));
    let index = outside
        .flat_map(|at| BINARY[..4].iter().map(move |&it| (at, it)))
        .find_map(|(at, encoding)| {
            (number(bytes, encoding, at)? == list.start && count >= LEAST_ENTRIES).then_some(())?;
            let points = |stride: usize, nth: usize| {
                number(bytes, encoding, at + nth * stride).and_then(|it| starts.get(&it))
                    == Some(&(first + nth))
            };
            let stride = (encoding.width()?..=MOST_STRIDE)
                .find(|&stride| (1..count).all(|nth| points(stride, nth)))?;
            Some((at, encoding, stride))
        });
    if let Some((at, encoding, stride)) = index {
        let (guess, width) = (
            guesses.number("index".into(), 8.0 * count as f64),
            encoding.width().unwrap_or(0),
        );
        // The index adjoins the records, if it can.
        let starts = (at + width).saturating_sub(stride)..=at;
        let adjoining = [Some(list.end), list.start.checked_sub(count * stride)];
        let start = adjoining
            .into_iter()
            .flatten()
            .find(|start| starts.contains(start))
            .unwrap_or(at);
        let table = start..bytes.len().min(start + count * stride);
        // The index itself may have passed for records.
        layout.fields.retain(|field| !overlap(&table, &field.place));
        for nth in 0..count {
            let (record, entry) = (&mut layout.records[first + nth], start + nth * stride);
            record.tied = Some(entry..table.end.min(entry + stride));
            let (place, target) = (
                at + nth * stride..at + nth * stride + width,
                record.range.start,
            );
            layout.add(guess, place, 0..target, Rule::Offset { encoding });
        }
        layout
            .records
            .retain(|record| !contains(&table, &record.range));
        let items = table.clone().step_by(stride).collect();
        add_counts(
            bytes,
            table.clone(),
            0..bytes.len(),
            items,
            ("index", STRONG),
            guesses,
            layout,
        );
        taken.push(table.clone());
        lists.push(table);
    }
    taken.extend(
        layout
            .fields
            .iter()
            .map(|field| field.place.clone())
            .filter(|place| !contains(&list, place)),
    );
    add_lone_numbers(bytes, &lists, &taken, guesses, layout);
}
