//! A candidate as a list of slices of the two files, so that making one copies no bytes.

use std::convert::Infallible;
use std::ops::Range;

use super::{ChangeList, Grain, Span};
use crate::Mask;

#[derive(Clone, Copy)]
enum PieceBytes {
    /// The seed's bytes, from this offset on.
    Seed(u32),
    Crash(u32),
    /// A byte with some of its bits reverted, or a blank run.
    Repeat(u8),
}

/// A run of the candidate's bytes. It ends where the next piece starts.
struct CandidatePiece {
    column: u32,
    offset: u32,
    source: PieceBytes,
}

pub struct Candidate<'a> {
    list: &'a ChangeList,
    seed: &'a [u8],
    crash: &'a [u8],
    mask: &'a Mask,
    pieces: Vec<CandidatePiece>,
    /// The offsets of bytes with new values, in rising order, each with the bits that are flipped.
    rewritten: Vec<(u32, u8)>,
}

impl ChangeList {
    #[doc(hidden)]
    pub fn candidate<'a>(
        &'a self,
        seed: &'a [u8],
        crash: &'a [u8],
        mask: &'a Mask,
    ) -> Candidate<'a> {
        let start = CandidatePiece {
            column: 0,
            offset: 0,
            source: PieceBytes::Seed(0),
        };
        let mut candidate = Candidate {
            list: self,
            seed,
            crash,
            mask,
            pieces: vec![start],
            rewritten: Vec::new(),
        };
        for (run, fill) in self.runs(mask) {
            candidate.keep(run, fill);
        }
        let rewritten = self.rewritten(mask).into_iter();
        let rewritten = rewritten.map(|(place, bits)| (candidate.offset(place), bits));
        candidate.rewritten = rewritten.collect();
        candidate
    }
}

impl Candidate<'_> {
    pub fn length(&self) -> u32 {
        self.offset(self.list.columns())
    }

    /// Where `column` starts in this candidate.
    pub fn offset(&self, column: u32) -> u32 {
        let index = self.pieces.partition_point(|piece| piece.column <= column) - 1;
        self.pieces[index].offset_at(column, self.list.offsets(column))
    }

    /// Whether any of the bytes at `offsets` has been given a new value.
    pub fn rewrites(&self, offsets: Range<u32>) -> bool {
        self.rewritten.iter().any(|it| offsets.contains(&it.0))
    }

    /// Hands the bytes at `offsets` to `sink`, a slice at a time.
    pub fn write<E>(
        &self,
        offsets: Range<u32>,
        mut sink: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut at, rewritten) = (offsets.start, &self.rewritten);
        let later = &rewritten[rewritten.partition_point(|&(offset, _)| offset < at)..];
        for &(offset, bits) in later.iter().take_while(|it| it.0 < offsets.end) {
            self.write_pieces(at..offset, &mut sink)?;
            at = offset + 1;
            self.write_pieces(offset..at, |byte| {
                sink(&[byte.first().map_or(0, |it| it ^ bits)][..byte.len()])
            })?;
        }
        self.write_pieces(at..offsets.end, sink)
    }

    fn write_pieces<E>(
        &self,
        offsets: Range<u32>,
        mut sink: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut at = offsets.start;
        let mut index = self.pieces.partition_point(|piece| piece.offset <= at) - 1;
        while at < offsets.end {
            let piece = &self.pieces[index];
            index += 1;
            let next = self.pieces.get(index);
            let end = next.map_or(offsets.end, |next| next.offset.min(offsets.end));
            let (into, length) = ((at - piece.offset) as usize, (end - at) as usize);
            match piece.source {
                PieceBytes::Seed(start) => sink(&self.seed[start as usize + into..][..length])?,
                PieceBytes::Crash(start) => sink(&self.crash[start as usize + into..][..length])?,
                PieceBytes::Repeat(byte) => {
                    let block = [byte; 256];
                    for done in (0..length).step_by(block.len()) {
                        sink(&block[..block.len().min(length - done)])?;
                    }
                }
            }
            at = end;
        }
        Ok(())
    }

    pub fn read(&self, offsets: Range<u32>) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(offsets.len());
        let Ok(()) = self.write(offsets, |slice| {
            bytes.extend_from_slice(slice);
            Ok::<(), Infallible>(())
        });
        bytes
    }

    /// The offsets to write to turn the candidate of `earlier` into this one, in rising order.
    /// Ranges less than `slack` apart are joined.
    pub fn stale(&self, earlier: &Mask, slack: u32) -> Vec<Range<u32>> {
        let list = self.list;
        let toggled = self.mask.symmetric_difference(earlier);
        let altered = list
            .altered(self.mask)
            .symmetric_difference(&list.altered(earlier));
        let (placed, valued) = (list.placed(&toggled).union(&altered), list.valued(&toggled));
        let spans = |run| list.spans(run);
        let moves_the_rest = |span: &Span| span.edit.old != span.edit.new;
        let moved = (!list.keeps_length)
            .then(|| placed.ranges().flat_map(spans).find(moves_the_rest))
            .flatten()
            .map(|span| span.columns().start..list.columns());

        let limit = moved.as_ref().map_or(u32::MAX, |moved| moved.start);
        let flipped = list.flips_in(&toggled).map(|(place, _)| place);
        let places = placed.union(&valued).union(&flipped.collect());
        let in_place = places.ranges().flat_map(spans).map(|span| span.columns());
        let mut stale: Vec<Range<u32>> = Vec::new();
        for columns in in_place.take_while(|next| next.start < limit).chain(moved) {
            match stale.last_mut() {
                Some(last) if columns.start.saturating_sub(last.end) <= slack => {
                    last.end = columns.end;
                }
                _ => stale.push(columns),
            }
        }
        let offsets = |columns: Range<u32>| self.offset(columns.start)..self.offset(columns.end);
        stale.into_iter().map(offsets).collect()
    }

    /// Adds a run of changes. Between its ends, which may each be part of a byte, it is a slice of
    /// the crash file.
    fn keep(&mut self, mut run: Range<u32>, fill: Option<u8>) {
        let list = self.list;
        let is_partial = |span: &Span| {
            matches!(span.edit.grain, Grain::Bits(_)) && span.changes != span.edit.changes()
        };
        let end_span = |change: u32, run: &Range<u32>| {
            let edit = list.span(change).edit;
            let changes = run.start.max(edit.first)..run.end.min(edit.changes().end);
            Span { edit, changes }
        };
        let first = end_span(run.start, &run);
        let last = end_span(run.end - 1, &run);
        let mut columns = first.columns().start..last.columns().end;
        if is_partial(&first) {
            self.keep_bits(&first);
            (run.start, columns.start) = (first.changes.end, columns.start + 1);
        }
        let ends_in_part = !run.is_empty() && is_partial(&last);
        columns.end -= u32::from(ends_in_part);
        if !columns.is_empty() {
            let source = |(_, crash)| fill.map_or(PieceBytes::Crash(crash), PieceBytes::Repeat);
            self.push(columns.start, source);
            self.push(columns.end, |(seed, _)| PieceBytes::Seed(seed));
        }
        if ends_in_part {
            self.keep_bits(&last);
        }
    }

    fn keep_bits(&mut self, span: &Span) {
        let column = span.edit.column;
        let bits = span.flips().fold(0, |bits, (_, bit)| bits | 1 << bit);
        // An earlier run may have kept other bits of the same byte.
        if let [.., earlier, _] = &mut self.pieces[..]
            && let (true, PieceBytes::Repeat(byte)) =
                (earlier.column == column, &mut earlier.source)
        {
            *byte ^= bits;
            return;
        }
        let byte = self.seed[span.edit.seed as usize] ^ bits;
        self.push(column, |_| PieceBytes::Repeat(byte));
        self.push(column + 1, |(seed, _)| PieceBytes::Seed(seed));
    }

    fn push(&mut self, column: u32, source: impl FnOnce((u32, u32)) -> PieceBytes) {
        let offsets = self.list.offsets(column);
        let offset = self.pieces[self.pieces.len() - 1].offset_at(column, offsets);
        self.pieces.push(CandidatePiece {
            column,
            offset,
            source: source(offsets),
        });
    }
}

impl CandidatePiece {
    fn offset_at(&self, column: u32, (seed, crash): (u32, u32)) -> u32 {
        let into = match self.source {
            PieceBytes::Seed(start) => seed - start,
            PieceBytes::Crash(start) => crash - start,
            PieceBytes::Repeat(_) => column - self.column,
        };
        self.offset + into
    }
}
