//! The fields and the tree of a crash file that has no seed.

use std::collections::BTreeSet;
use std::ops::Range;

use unflip_core::changes::{NodeRole, is_text};
use unflip_core::syntax;

use super::parts::SurveyedPart;
use super::splice::Splices;
use super::twins::sides;
use crate::{DerivedField, Record, contains};

/// What stands in a part for each piece of a stream. Its contents are a part of their own.
const MARKER: &[u8] = b"\0";
/// How much text is given a tree, in all.
pub const MOST_TEXT: usize = 8 << 20;

/// One part, with positions that count from its start.
pub struct MarkedPart {
    pub crash: Vec<u8>,
    pub splices: Splices,
    pub fields: Vec<DerivedField>,
    pub records: Vec<Record>,
    /// Where each opened stream is marked, with the number of the part that it holds.
    pub streams: Vec<(Range<usize>, usize)>,
}

pub fn lay(found: &SurveyedPart, kept: &BTreeSet<usize>) -> MarkedPart {
    let layout = &found.in_crash;
    let pieces = found
        .opened
        .iter()
        .flat_map(|opened| &layout.streams[opened.crash].pieces);
    let pieces: Vec<_> = pieces.cloned().collect();
    let (crash, splices) = Splices::apply(
        &found.crash,
        pieces.iter().map(|piece| (piece.clone(), MARKER)),
    );
    let part_of = |stream| {
        found
            .opened
            .iter()
            .find(|it| it.crash == stream)
            .map(|it| it.part)
    };
    let fields = sides(layout, part_of).into_iter().map(|side| side.field);
    let fields = fields
        .filter(|field| kept.contains(&field.guess))
        .map(|field| splices.field(&field));
    let record = |record: &Record| Record {
        range: splices.range(&record.range),
        body: splices.range(&record.body),
        tied: record.tied.as_ref().map(|tied| splices.range(tied)),
        ..*record
    };
    MarkedPart {
        fields: fields.collect(),
        records: layout
            .records
            .iter()
            .filter(|record| kept.contains(&record.guess))
            .map(record)
            .collect(),
        streams: found
            .opened
            .iter()
            .map(|it| (splices.range(&layout.streams[it.crash].span()), it.part))
            .collect(),
        crash,
        splices,
    }
}

impl MarkedPart {
    /// `text_left` is how much more text may be given a tree.
    pub fn tree(&self, is_alone: bool, text_left: &mut usize) -> Vec<(Range<usize>, NodeRole)> {
        let mut nodes = Vec::new();
        let mut add_data = |range: Range<usize>, nodes: &mut Vec<_>, is_record: bool| {
            let bytes = &self.crash[range.clone()];
            // The search itself finds the text in a record, whose length may need padding.
            if is_text(bytes) && bytes.len() <= *text_left && !is_record {
                *text_left -= bytes.len();
                let moved = |(node, role): (Range<usize>, NodeRole)| {
                    (node.start + range.start..node.end + range.start, role)
                };
                nodes.extend(syntax::tree(bytes).into_iter().map(moved));
            } else if is_record || !is_alone {
                nodes.push((range, NodeRole::Bytes));
            }
        };
        if self.records.is_empty() && self.streams.is_empty() {
            add_data(0..self.crash.len(), &mut nodes, false);
        }
        let starts: BTreeSet<_> = self
            .records
            .iter()
            .map(|record| record.range.start)
            .collect();
        for list in self.records.chunk_by(|one, other| one.list == other.list) {
            let span = list[0].range.start..list[list.len() - 1].range.end;
            nodes.push((span, NodeRole::List));
            for record in list {
                nodes.push((record.range.clone(), NodeRole::Record));
                if starts.range(record.body.clone()).next().is_none() {
                    add_data(self.longest_plain_run(&record.body), &mut nodes, true);
                }
            }
        }
        nodes
    }

    /// The most of `body` that lies between derived fields.
    fn longest_plain_run(&self, body: &Range<usize>) -> Range<usize> {
        let first = self
            .fields
            .partition_point(|field| field.place.start < body.start);
        let places = self.fields[first..]
            .iter()
            .map(|field| field.place.clone())
            .take_while(|place| contains(body, place));
        let mut start = body.start;
        let runs = places
            .chain(std::iter::once(body.end..body.end))
            .map(|place| std::mem::replace(&mut start, place.end)..place.start);
        runs.max_by_key(Range::len).unwrap_or_default()
    }
}
