//! The stretches of the best file that may be worth cutting, each with the chance that it can go.

use std::collections::BTreeMap;
use std::ops::Range;

use super::editor::{BestFile, Editor};
use super::numbers::{LikelyRelation, Numbers};
use super::rows;
use crate::Mask;
use crate::search::offsets::blank_runs;

/// With more bytes that matter than this, there are too many windows to try each.
const MOST_FOR_WINDOWS: usize = 600;
const LONGEST_WINDOW: usize = 16;
const SHORTEST_FILLER: usize = 3;
/// The most bytes between the end of a record and the length of the next.
const LONGEST_HEADER: usize = 24;
/// A length with a smaller chance suggests no records.
const LEAST_CHANCE: f64 = 0.08;
/// How far before the first record of a row its count may stand.
const COUNT_REACH: u32 = 16;

pub(super) struct Stretch {
    pub places: Mask,
    /// Whether its bytes are all alike, so that any part of it is as good as another.
    pub is_gap: bool,
    /// How many items it is taken to hold, by which their count would fall.
    pub items: u64,
    pub weight: f64,
}

impl Stretch {
    pub fn gap(places: Mask) -> Self {
        Self {
            places,
            is_gap: true,
            items: 1,
            weight: 1.0,
        }
    }

    /// The weight, and more of it for a greater gain.
    pub fn worth(&self) -> f64 {
        let most = if self.weight < 0.3 { 3.0 } else { 8.0 };
        self.weight * (f64::from(self.places.len()).sqrt() / 3.0).clamp(0.5, most)
    }
}

/// The runs of blank bytes, less the derived fields among them.
pub(super) fn gaps(editor: &Editor) -> Vec<Stretch> {
    let derived = editor.changes().contents().map(|it| it.derived.clone());
    let derived = derived.unwrap_or_default().intersection(&editor.kept());
    let mut gaps = Vec::new();
    for run in blank_runs(editor.lab) {
        let pieces = Vec::from_iter(run.without(&derived).ranges());
        let adjoin =
            |one: &Range<u32>, next: &Range<u32>| !Mask::from(one.end..next.start).meets(&derived);
        let pieces = pieces.chunk_by(adjoin);
        gaps.extend(pieces.map(|it| Stretch::gap(Mask::from_ranges(it.iter().cloned()))));
    }
    gaps
}

/// Stretches that hold bytes which are not blank. Of all but gaps, only those worth `least`.
pub(super) fn others(
    editor: &Editor,
    file: &BestFile,
    numbers: &mut Numbers,
    least: f64,
) -> Vec<Stretch> {
    let (mut all, kept, fill) = (Vec::new(), editor.kept(), editor.fill());
    let mut add = |offsets: Range<usize>, items: u64, weight: f64| {
        let Some(bytes) = file.bytes.get(offsets.clone()) else {
            return;
        };
        if 8.0 * weight >= least && bytes.iter().any(|&byte| byte != fill) {
            let stretch = Stretch {
                places: Mask::from(file.span(&offsets)).intersection(&kept),
                is_gap: false,
                items,
                weight,
            };
            all.extend((stretch.worth() >= least).then_some(stretch));
        }
    };
    records(&file.bytes, fill, numbers, &mut add);
    rows::counted(file, fill, &mut numbers.counts, &mut add);

    if file.bytes.iter().filter(|&&it| it != fill).count() <= 4 * MOST_FOR_WINDOWS {
        between_islands(&file.bytes, fill, &mut add);
        windows(&file.bytes, fill, &mut add);
    }

    // Spaces, or any other byte that repeats, may be filler too.
    let mut end = 0;
    for run in file.bytes.chunk_by(|one, next| one == next) {
        end += run.len();
        if run[0] != fill && run.len() >= SHORTEST_FILLER {
            all.push(Stretch::gap(
                Mask::from(file.span(&(end - run.len()..end))).intersection(&kept),
            ));
        }
    }
    all
}

/// The records that likely lengths stand for: their bodies, each whole, and rows of them.
/// A number that equals the count of a row just after it is made likelier to be a count.
fn records(
    bytes: &[u8],
    fill: u8,
    numbers: &mut Numbers,
    add: &mut impl FnMut(Range<usize>, u64, f64),
) {
    let mut lengths: BTreeMap<usize, &LikelyRelation> = BTreeMap::new();
    for it in numbers.relations.iter().filter(|it| it.is_length) {
        let rival = lengths
            .get(&it.anchor())
            .map_or(LEAST_CHANCE, |it| it.chance);
        lengths.extend((it.chance > rival).then_some((it.anchor(), it)));
    }
    let size = |it: &LikelyRelation| it.value * it.relation.unit as usize;
    let next = |anchor: &usize| {
        let own = lengths.get(anchor)?;
        let end = (own.at.end + size(own)).saturating_sub(4).max(own.at.end);
        let mut near = lengths.range(end..=end + LONGEST_HEADER);
        let near =
            near.find(|(_, it)| it.is_padded == own.is_padded && it.chance > own.chance / 2.0);
        (own.stride.map(|stride| anchor + stride)).or(near.map(|it| *it.0))
    };
    for (&anchor, own) in &lengths {
        let row = Vec::from_iter(std::iter::successors(Some(anchor), next).take(256));
        let place = own.relation.number.place;
        let first = (numbers.counts).partition_point(|it| it.number.place + COUNT_REACH < place);
        let before = numbers.counts[first..].iter_mut();
        for count in before.take_while(|it| it.number.place < place) {
            if count.value == row.len() && row.len() > 1 {
                count.weight = count.weight.max(own.chance * row.len().min(12) as f64);
            }
        }
        // From one length to a later one is as good as from one record's start to another's.
        let counts = (1..row.len()).filter(|it| it.is_power_of_two() || it + 1 == row.len());
        for count in counts {
            let sure = if own.stride.is_some() { 0.7 } else { 0.25 };
            let (weight, lead) = (
                own.chance * sure / (count as f64).sqrt(),
                anchor - own.at.start,
            );
            for (lead, share) in [(lead, 1.0), (lead + 1, 0.2)]
                .into_iter()
                .filter(|it| it.0 <= anchor)
            {
                add(
                    anchor - lead..row[count] - lead,
                    count as u64,
                    weight * share,
                );
            }
        }
        let (size, weight) = (size(own), 0.15 * own.chance);
        let width = if own.is_padded { 4 } else { own.at.len() };
        let body = own.at.start + width;
        // A tag may follow the length, and the length may count the header or a last byte.
        for (skipped, spared) in [(0, 0), (4, 0), (4, 8), (0, width), (0, width + 1)] {
            let start = body + skipped;
            add(start..start + size.saturating_sub(spared), 0, weight);
        }
        // A name may stand before the length, which may count itself.
        let before = bytes[..own.at.start].iter().rev().take(LONGEST_HEADER);
        let blank = before.clone().take_while(|&&it| it == fill).count();
        let named = blank + before.skip(blank).take_while(|&&it| it != fill).count();
        for lead in [0, 1, 2, 4, named] {
            add(own.at.start.saturating_sub(lead)..body + size, 1, weight);
        }
        add(own.at.start - named..own.at.start + size, 1, weight);
    }
}

/// An *island* is a run of bytes that are not blank. Most records start with one, or end with one.
fn between_islands(bytes: &[u8], fill: u8, add: &mut impl FnMut(Range<usize>, u64, f64)) {
    let is_blank = |at: usize| bytes.get(at).is_none_or(|&byte| byte == fill);
    let is_start = |&at: &usize| at == 0 || at == bytes.len() || is_blank(at - 1) && !is_blank(at);
    let starts = Vec::from_iter((0..=bytes.len()).filter(is_start));
    let ends = Vec::from_iter((1..=bytes.len()).filter(|&at| !is_blank(at - 1) && is_blank(at)));
    for (index, &start) in starts.iter().enumerate() {
        for (count, &end) in (1..).zip(&starts[index + 1..]) {
            let is_alike = bytes.get(end) == bytes.get(start);
            let weight = match count {
                ..=3 => 0.3 / f64::from(count),
                _ if index == 0 || end == bytes.len() => 0.05,
                4..=16 => 0.3 / f64::from(count * count),
                _ => continue,
            };
            add(start..end, 1, weight * if is_alike { 3.0 } else { 1.0 });
        }
    }
    // Of a record with nothing in it that matters, only the tag is left.
    for &end in &ends {
        let next = starts[starts
            .partition_point(|&it| it <= end)
            .min(starts.len() - 1)];
        add(end - 1..next, 1, 0.3);
    }
    for (index, &start) in ends.iter().enumerate() {
        for (count, &end) in (1..=3).zip(&ends[index + 1..]) {
            add(start..end, 1, 0.2 / f64::from(count));
        }
    }
}

/// Every short stretch, for records that have nothing blank between them.
fn windows(bytes: &[u8], fill: u8, add: &mut impl FnMut(Range<usize>, u64, f64)) {
    if bytes.iter().filter(|&&it| it != fill).count() > MOST_FOR_WINDOWS {
        return;
    }
    let splits_word = |at: usize| {
        let around = bytes.get(at.wrapping_sub(1)..at + 1);
        around.is_some_and(|it| it.iter().all(u8::is_ascii_alphabetic))
    };
    for size in 1..=LONGEST_WINDOW.min(bytes.len()) {
        for (start, end) in (0..=bytes.len() - size).map(|start| (start, start + size)) {
            // Moving the window back by a byte would give the same file.
            if start > 0 && bytes[start - 1] == bytes[end - 1] {
                continue;
            }
            let repeats = bytes[start] != fill && bytes.get(end) == Some(&bytes[start]);
            let is_in_word = splits_word(start) || splits_word(end);
            let weight = 0.25 / size as f64
                * if repeats { 4.0 } else { 1.0 }
                * if is_in_word { 0.2 } else { 1.0 };
            add(start..end, 1, weight);
        }
    }
}
