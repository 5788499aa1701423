//! Finds all that there is to find in one file.

use std::collections::BTreeMap;
use std::ops::Range;

use super::field::{DerivedField, contains};
use super::layout::{Guesses, Layout};
use super::packed::{self, Inflater};
use super::records::{self, RecordModel};
use super::sums::{self, FilePair, Pattern};

/// Nothing smaller has room for a structure.
const LEAST_SIZE: usize = 8;
/// How many stretches are searched for new shapes of records: where no length can change, so that
/// records serve only to place sums and streams, and otherwise.
const SEARCHES_IN_PLACE: usize = 2;
const SEARCHES: usize = 10;
/// How many of the sums within another's range are checked for covering it in turn.
const NEIGHBOURS: usize = 16;

/// Carries what one file has shown over to the next.
#[derive(Default)]
pub struct Surveyor {
    pub guesses: Guesses,
    models: Vec<RecordModel>,
    patterns: Vec<Pattern>,
}

impl Surveyor {
    /// `other` is the file that this one is compared with. Without an `inflater`, nothing is
    /// unpacked. With `is_brief`, only what announces itself is found, which takes no search.
    pub fn survey(
        &mut self,
        bytes: &[u8],
        other: Option<&[u8]>,
        inflater: Option<&mut Inflater>,
        is_brief: bool,
    ) -> Layout {
        let (mut layout, guesses) = (Layout::default(), &mut self.guesses);
        let mut closed = Inflater::new(0);
        let inflater = inflater.unwrap_or(&mut closed);
        if bytes.len() < LEAST_SIZE
            || packed::find_tar(bytes, inflater, guesses, &mut layout)
            || packed::find_zip(bytes, inflater, guesses, &mut layout)
        {
            return layout;
        }
        packed::find_gzip(bytes, inflater, guesses, &mut layout);
        let is_gzip = !layout.streams.is_empty() && bytes.starts_with(b"\x1f\x8b");
        let is_searched = !is_brief && !is_gzip;
        let is_in_place = other.is_some_and(|other| is_in_place(bytes, other));
        if is_searched {
            let searches = if is_in_place {
                SEARCHES_IN_PLACE
            } else {
                SEARCHES
            };
            records::find(bytes, searches, &mut self.models, guesses, &mut layout);
        }
        packed::find_deflate(bytes, inflater, guesses, &mut layout);
        // Packed bytes have no records of their own, whatever chance has found in them.
        let pieces = layout.streams.iter().flat_map(|it| it.pieces.clone());
        let pieces = BTreeMap::from_iter(pieces.map(|it| (it.start, it.end)));
        let splits_piece = |at: usize| {
            pieces
                .range(..at)
                .next_back()
                .is_some_and(|(_, &end)| at < end)
        };
        let is_whole =
            |range: &Range<usize>| !splits_piece(range.start) && !splits_piece(range.end);
        layout.records.retain(|it| is_whole(&it.range));
        let is_certain = |field: &DerivedField| guesses.all[field.guess].is_certain();
        (layout.fields).retain(|it| is_certain(it) || is_whole(&it.range));
        if is_searched {
            let files = FilePair { bytes, other };
            sums::find(files, &mut self.patterns, guesses, &mut layout);
        }
        if is_searched && !is_in_place {
            records::counts::find(bytes, guesses, &mut layout);
        }
        // Where nothing has moved, lengths matter only as a way to sums and streams.
        let has_sums = layout.fields.iter().any(|field| field.rule.is_sum());
        if is_in_place && !has_sums && layout.streams.is_empty() {
            return Layout::default();
        }
        layout
    }

    /// What one file has shown is a hint for its other version, and misleads in an unrelated one.
    pub fn forget(&mut self) {
        (self.models, self.patterns) = Default::default();
    }
}

/// Whether the files differ only here and there, and not as if bytes had moved.
fn is_in_place(bytes: &[u8], other: &[u8]) -> bool {
    let differing = |one: &[u8], other| one.iter().zip(other).filter(|(a, b)| a != b).count();
    let mut blocks = bytes.chunks_exact(16).zip(other.chunks_exact(16));
    bytes.len() == other.len() && blocks.all(|(a, b)| a == b || differing(a, b) <= 12)
}

/// Where fields share a place, or two sums cover each other, the one with more evidence stays.
pub fn without_conflicts(mut fields: Vec<DerivedField>, guesses: &Guesses) -> Vec<DerivedField> {
    let evidence = |field: &DerivedField| guesses.all[field.guess].evidence;
    fields.sort_by(|one, other| evidence(other).total_cmp(&evidence(one)));
    let mut kept: BTreeMap<(usize, usize, usize), DerivedField> = BTreeMap::new();
    for field in fields {
        let (place, range) = (&field.place, &field.range);
        // Paddings that are empty can share a place.
        let key = (
            place.start,
            place.end,
            if place.is_empty() { range.start } else { 0 },
        );
        let is_taken = kept
            .range(..=key)
            .next_back()
            .is_some_and(|(before, _)| before.1 > place.start || *before == key)
            || kept
                .range(key..)
                .next()
                .is_some_and(|(after, _)| after.0 < place.end);
        let within = kept
            .range((range.start, 0, 0)..(range.end, 0, 0))
            .map(|(_, other)| other);
        let mut near = within
            .clone()
            .take(NEIGHBOURS)
            .chain(within.rev().take(NEIGHBOURS));
        let is_circular = field.rule.is_sum()
            && near.any(|other| other.rule.is_sum() && contains(&other.range, place));
        if !is_taken && !is_circular {
            kept.insert(key, field);
        }
    }
    kept.into_values().collect()
}
