//! Finds checksums, in a format that it has not been told.
//!
//! Most stand at an edge of a *frame*: the file, a record, a page, a line, or what lies
//! between sync words. One frame of each kind
//! is searched for a pattern, which the others must then bear out. A CRC that follows its range is
//! found without frames too.

mod files;
mod frames;
mod hex;
mod judge;
mod pattern;
mod sample;
mod trailing;

use std::collections::BTreeMap;

pub use files::Files;
use judge::SumJudge;
use pattern::{Frame, Pattern};
use sample::Reach;
use unflip_core::changes::is_text;

use super::budget::Budget;
use super::layout::{Guesses, Layout, STRONG};

/// Bytes summed, for each byte of the file and at the least.
const WORK_PER_BYTE: usize = 12;
const LEAST_WORK: usize = 12 << 20;
const MOST_KINDS: usize = 8;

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
    let budget = || Budget(LEAST_WORK.max(WORK_PER_BYTE * bytes.len()));
    let mut judge = SumJudge::new(files, outermost, budget());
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
    kinds.sort_by_key(|frames| {
        std::cmp::Reverse(frames.iter().map(|it| it.range.len()).sum::<usize>())
    });
    let mut has_tried_records = false;
    let mut add = |kind: &str, frames: &[Frame], layout: &mut Layout| {
        let mut strong = None;
        // The search of one large frame must not hide the sums of the records.
        if kind == "record" && !std::mem::replace(&mut has_tried_records, true) {
            judge.budget = budget();
        }
        let hints = if kind == "file" { &[][..] } else { &known.0 };
        let reach = if kind == "page" {
            Reach::PAGE
        } else {
            Reach::RECORD
        };
        for (evidence, pattern) in judge.best_patterns(frames, reach, hints) {
            let guess = guesses.number(format!("{kind} {pattern:?}"), evidence);
            (layout.fields).extend(pattern.fields(bytes, frames, guess, &mut budget()));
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
        add("line", &frames::lines(bytes), layout);
    } else if !has_sums {
        let pages = |size| Some(("page", frames::pages(files, size)?));
        let synced = std::iter::once_with(|| Some(("synced", frames::synced(bytes)?)));
        let kinds = frames::PAGE_SIZES.into_iter().map(pages).chain(synced);
        for (kind, frames) in kinds.take_while(|_| !is_framed).flatten() {
            if let Some(guess) = add(kind, &frames, layout) {
                return layout.add_list(guess, frames.into_iter().map(|frame| frame.range));
            }
        }
        trailing::find(files, guesses, layout);
    }
}
