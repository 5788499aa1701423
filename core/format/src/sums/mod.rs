//! Finds checksums, in a format that it has not been told.
//!
//! Most stand at an edge of a *frame*: the file, a record, a line, or what lies between sync words.
//! One frame of each kind is searched for a pattern, which the others must then bear out. A CRC that
//! follows its range is found without frames too.

mod frames;
mod hex;
mod judge;
mod pattern;
mod sample;
mod trailing;

use std::collections::BTreeMap;
use std::ops::Range;

use judge::SumJudge;
pub use pattern::Pattern;
use pattern::SumFrame;
use unflip_core::changes::is_text;
use unflip_core::number::Encoding;

use super::budget::Budget;
use super::field::Rule;
use super::layout::{Guesses, Layout, STRONG};

/// Bytes summed, for each byte of the file and at the least.
const WORK_PER_BYTE: usize = 12;
const LEAST_WORK: usize = 12 << 20;
const MOST_KINDS: usize = 8;

/// A file, and the one that it is compared with.
#[derive(Clone, Copy)]
pub struct FilePair<'a> {
    pub bytes: &'a [u8],
    pub other: Option<&'a [u8]>,
}

impl<'a> FilePair<'a> {
    /// The other file, if its bytes may lie where this one's do.
    fn twin(&self) -> Option<&'a [u8]> {
        self.other.filter(|other| other.len() == self.bytes.len())
    }

    /// How many bytes of `range` may differ between the files.
    fn differing(&self, range: Range<usize>) -> usize {
        let differs = |&at: &usize| self.twin().is_none_or(|twin| twin[at] != self.bytes[at]);
        range.filter(differs).count()
    }
}

/// `known` are the patterns that have held before. Where several explain the same bytes, as any byte
/// of an XOR does, other records and the other file must get the same one.
pub fn find(files: FilePair, known: &mut Vec<Pattern>, guesses: &mut Guesses, layout: &mut Layout) {
    let (bytes, mut kinds) = (files.bytes, BTreeMap::<_, Vec<_>>::new());
    for record in layout
        .records
        .iter()
        .filter(|it| guesses.all[it.guess].is_strong())
    {
        let (range, body) = (record.range.clone(), record.body.clone());
        kinds
            .entry(record.guess)
            .or_default()
            .push(SumFrame { range, body });
    }
    let is_framed = kinds.values().any(|frames| frames.len() > 1);
    let budget = || Budget(LEAST_WORK.max(WORK_PER_BYTE * bytes.len()));
    // The search of the whole file has a budget of its own, or it could hide the sums of the records.
    let mut judges = [(); 2].map(|()| SumJudge::new(files, budget()));
    let mut add = |kind: &str, frames: &[SumFrame], layout: &mut Layout| {
        let (is_file, mut strong) = (kind == "file", None);
        let hints = if is_file { &[][..] } else { &known[..] };
        for (evidence, pattern) in judges[usize::from(is_file)].best_patterns(frames, hints) {
            let (guess, budget) = (
                guesses.number(format!("{kind} {pattern:?}"), evidence),
                &mut budget(),
            );
            let right =
                (0..frames.len()).filter(|&it| pattern.value(bytes, frames, it, budget).is_some());
            let (right, mut sum) = (
                Vec::from_iter(right.filter_map(|it| pattern.locate(bytes, &frames[it]))),
                pattern.sum,
            );
            // A sum without letters does not show their case.
            if let Encoding::Digits(digits) = &mut sum.encoding {
                let mut written = right.iter().flat_map(|[place, _]| &bytes[place.clone()]);
                digits.is_upper = written.any(u8::is_ascii_uppercase);
            }
            for [place, range] in right {
                layout.add(guess, place, range, Rule::Sum(sum));
            }
            if evidence >= STRONG && !is_file {
                strong = strong.or(Some(guess));
                known.extend((!known.contains(&pattern)).then_some(pattern));
            }
        }
        strong
    };

    add("file", &[SumFrame::plain(0..bytes.len())], layout);
    let kinds = kinds.values().take(MOST_KINDS);
    let has_sums = kinds.filter_map(|it| add("record", it, layout)).count() > 0;
    if is_text(bytes) {
        add("line", &frames::lines(bytes), layout);
    } else if !has_sums {
        let frames = frames::synced(bytes);
        match add("synced", &frames, layout) {
            Some(guess) => layout.add_list(guess, frames.into_iter().map(|it| it.range)),
            None => trailing::find(files, is_framed, guesses, layout),
        }
    }
}
