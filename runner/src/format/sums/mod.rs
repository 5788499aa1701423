//! Finds checksums, in a format that it has not been told.
//!
//! Most stand at an edge of a *frame*: the file, a record, a page or a line. One frame of each kind
//! is searched for a pattern, which the others must then bear out. A CRC that follows its range is
//! found without frames too.

mod files;
mod judge;
mod pattern;
mod sample;
mod trailing;

use std::collections::BTreeMap;
use std::ops::Range;

use unflip_core::changes::is_text;

use super::budget::Budget;
use super::layout::{Guesses, Layout, STRONG};
pub use files::Files;
use judge::{Judge, WITNESSES};
use pattern::{Frame, Pattern};
use sample::Reach;

/// Bytes summed, for each byte of the file and at the least.
const WORK_PER_BYTE: usize = 12;
const LEAST_WORK: usize = 12 << 20;
const MOST_KINDS: usize = 8;
const MOST_LINES: usize = 100_000;

const PAGE_SIZES: [usize; 8] = [64, 128, 256, 512, 1024, 2048, 4096, 8192];

/// The patterns that have proved themselves. Where several explain the same bytes, as any byte of
/// an XOR does, other records and the other file must get the same one.
#[derive(Default)]
pub struct Patterns(Vec<Pattern>);

pub fn find(files: Files, known: &mut Patterns, guesses: &mut Guesses, layout: &mut Layout) {
    let bytes = files.bytes;
    let mut lists = layout.records.chunk_by(|one, other| one.list == other.list);
    let outermost = lists.find(|list| list.len() > 1 && guesses.all[list[0].guess].is_strong());
    let outermost = outermost.map_or(0..0, |list| {
        list[0].range.start..list[list.len() - 1].range.end
    });
    let mut judge = Judge::new(
        files,
        outermost,
        Budget(LEAST_WORK.max(WORK_PER_BYTE * bytes.len())),
    );
    let mut kinds: BTreeMap<usize, Vec<Frame>> = BTreeMap::new();
    for record in &layout.records {
        let frame = Frame {
            range: record.range.clone(),
            body: record.body.clone(),
        };
        kinds.entry(record.guess).or_default().push(frame);
    }
    let is_framed = kinds
        .iter()
        .any(|(&guess, frames)| frames.len() > 1 && guesses.all[guess].is_strong());
    // A table has no evidence but its sums.
    kinds.retain(|&guess, frames| guesses.all[guess].is_strong() || frames[0].body.is_empty());
    let mut kinds = Vec::from_iter(kinds.into_values().take(MOST_KINDS));
    kinds.sort_by_key(|frames| std::cmp::Reverse(frames.len()));
    let mut add = |kind: &str, frames: &[Frame], layout: &mut Layout| {
        let mut strong = None;
        let hints = if kind == "file" { &[][..] } else { &known.0 };
        let reach = if kind == "page" {
            Reach::PAGE
        } else {
            Reach::RECORD
        };
        for (evidence, pattern) in judge.best_patterns(frames, reach, hints) {
            let guess = guesses.number(format!("{kind} {pattern:?}"), evidence);
            layout
                .fields
                .extend(pattern.fields(bytes, frames, guess, &mut judge.budget));
            if evidence >= STRONG && kind != "file" {
                strong = strong.or(Some(guess));
                known
                    .0
                    .extend((!known.0.contains(&pattern)).then_some(pattern));
            }
        }
        strong
    };

    add("file", &[Frame::plain(0..bytes.len())], layout);
    let mut has_sums = false;
    for frames in kinds {
        has_sums |= add("record", &frames, layout).is_some();
    }
    if is_text(bytes) {
        add("line", &lines(bytes), layout);
    } else if !has_sums {
        for frames in PAGE_SIZES
            .into_iter()
            .filter(|_| !is_framed)
            .filter_map(|size| pages(files, size))
        {
            if let Some(guess) = add("page", &frames, layout) {
                return layout.add_list(guess, frames.into_iter().map(|frame| frame.range));
            }
        }
        trailing::find(files, guesses, layout);
    }
}

fn lines(bytes: &[u8]) -> Vec<Frame> {
    let mut start = 0;
    let line = |line: &[u8]| {
        start += line.len();
        Frame::plain(start - line.len()..start)
    };
    bytes
        .split_inclusive(|&byte| byte == b'\n')
        .take(MOST_LINES)
        .map(line)
        .collect()
}

/// The pages that the file ends with, unless the other file shows that they have no sums.
fn pages(files: Files, size: usize) -> Option<Vec<Frame>> {
    let length = files.bytes.len();
    if length < 3 * size || length % size > 256 || length / size > MOST_LINES {
        return None;
    }
    let pages: Vec<_> = (length % size..length)
        .step_by(size)
        .map(|at| at..at + size)
        .collect();
    let changed = pages
        .iter()
        .filter(|&page| files.may_differ(page.clone()))
        .take(WITNESSES);
    let at_edge = |page: &&Range<usize>| {
        let mut edges = (page.start..page.start + Reach::PAGE.head)
            .chain(page.end - Reach::PAGE.tail..page.end - 1);
        edges.any(|at| files.may_differ(at..at + 1) && files.may_differ(at + 1..at + 2))
    };
    let is_likely = 4 * changed.clone().filter(at_edge).count() >= 3 * changed.count().max(1);
    is_likely.then(|| pages.into_iter().map(Frame::plain).collect())
}
