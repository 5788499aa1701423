//! Matches the fields of a seed with those of its crash file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use unflip_core::ChangeList;
use unflip_core::changes::{Builder, Toward, Unit};

use super::parts::SurveyedPart;
use super::splice::Splices;
use crate::{DerivedField, Guesses, Layout, Rule, contains, overlap};

/// How many fields on each side of where the alignment leads are candidates.
const NEIGHBOURS: usize = 12;
/// How many bytes of a range are followed into the other file.
const SAMPLES: usize = 8;

/// A field as one of the files has it.
#[derive(Clone)]
pub struct Side {
    pub field: DerivedField,
    /// The record that it is the length of.
    pub record: Option<Range<usize>>,
}

/// One field. Only that of an inserted or a deleted record has a single side.
pub struct Twin {
    pub seed: Option<Side>,
    pub crash: Option<Side>,
    /// Whether the crash file's value is not what the rule gives.
    pub is_wrong: bool,
}

impl Twin {
    pub fn sides(&self) -> impl Iterator<Item = &Side> {
        self.seed.iter().chain(&self.crash)
    }
}

pub struct Matched {
    /// The crash file with the seed's packed bytes in place of its own. Its sides count in this.
    pub crash: Vec<u8>,
    pub splices: Splices,
    /// Where the opened streams lie in the seed and in `crash`.
    pub streams: Vec<(Range<usize>, Range<usize>)>,
    pub twins: Vec<Twin>,
}

/// Leads from an offset in one file to the offset beside it in the other.
pub struct Alignment<'a>(pub Option<&'a ChangeList>);

impl Alignment<'_> {
    /// The column of the byte at `offset` of the seed or of the crash file.
    pub fn column(&self, offset: usize, in_seed: bool) -> usize {
        let Some(list) = self.0 else { return offset };
        let (mut low, mut high) = (0, list.columns());
        while low < high {
            let (seed, crash) = list.offsets(low.midpoint(high) + 1);
            match if in_seed { seed } else { crash } as usize > offset {
                true => high = low.midpoint(high),
                false => low = low.midpoint(high) + 1,
            }
        }
        low as usize
    }

    /// The column after what ends at `offset`.
    pub fn column_after(&self, offset: usize, in_seed: bool) -> usize {
        offset
            .checked_sub(1)
            .map_or(0, |last| self.column(last, in_seed) + 1)
    }

    fn other(&self, column: usize, in_seed: bool) -> usize {
        let offsets = self.0.map(|list| list.offsets(column as u32));
        offsets.map_or(
            column,
            |(seed, crash)| if in_seed { crash } else { seed } as usize,
        )
    }

    fn start(&self, offset: usize, in_seed: bool) -> usize {
        self.other(self.column(offset, in_seed), in_seed)
    }

    fn end(&self, offset: usize, in_seed: bool) -> usize {
        self.other(self.column_after(offset, in_seed), in_seed)
    }

    /// How many of a few bytes of `range` lie beside `other`.
    fn votes(&self, range: &Range<usize>, other: &Range<usize>, in_seed: bool) -> usize {
        let samples =
            (0..SAMPLES).map(|nth| range.start + range.len() * (2 * nth + 1) / (2 * SAMPLES));
        samples
            .filter(|&at| (other.start..=other.end).contains(&self.start(at, in_seed)))
            .count()
    }

    /// Whether the other file has next to nothing in the place of `range`.
    fn is_alone(&self, range: &Range<usize>, in_seed: bool) -> bool {
        2 * self
            .end(range.end, in_seed)
            .saturating_sub(self.start(range.start, in_seed))
            < range.len()
    }
}

pub fn match_fields(found: &SurveyedPart, seed: &[u8], guesses: &Guesses) -> Matched {
    let spans = |layout: &Layout, number: usize| layout.streams[number].span();
    let spans: Vec<_> = found
        .opened
        .iter()
        .map(|it| {
            (
                spans(&found.in_seed, it.seed),
                spans(&found.in_crash, it.crash),
            )
        })
        .collect();
    let (crash, splices) = Splices::apply(
        &found.crash,
        spans
            .iter()
            .map(|(old, new)| (new.clone(), &seed[old.clone()])),
    );
    let streams: Vec<_> = spans
        .iter()
        .map(|(old, new)| (old.clone(), splices.range(new)))
        .collect();

    let ours = sides(&found.in_seed, |stream| {
        found
            .opened
            .iter()
            .find(|it| it.seed == stream)
            .map(|it| it.part)
    });
    let mut theirs = sides(&found.in_crash, |stream| {
        found
            .opened
            .iter()
            .find(|it| it.crash == stream)
            .map(|it| it.part)
    });
    theirs.retain(|side| {
        !spans
            .iter()
            .any(|(_, span)| overlap(span, &side.field.place))
    });
    for side in &mut theirs {
        *side = Side {
            field: splices.field(&side.field),
            record: side.record.as_ref().map(|it| splices.range(it)),
        };
    }
    let changes = align(seed, &crash, &streams);
    let alignment = Alignment(changes.as_ref());
    let (inside, ours): (Vec<_>, Vec<_>) = ours.into_iter().partition(|side| {
        streams
            .iter()
            .any(|(span, _)| contains(span, &side.field.place))
    });
    let is_by_place = |field: &DerivedField| {
        field.range.is_empty() || streams.iter().any(|(span, _)| overlap(span, &field.range))
    };
    let chosen = choose(&ours, &theirs, &alignment, is_by_place);

    let taken: HashSet<_> = chosen.values().copied().collect();
    let lone = |seed, crash| Twin {
        seed,
        crash,
        is_wrong: false,
    };
    let mut twins: Vec<_> = inside
        .into_iter()
        .map(|side| lone(Some(side), None))
        .collect();
    let is_alone = |side: &Side, in_seed| {
        let DerivedField { place, range, .. } = &side.field;
        alignment.is_alone(
            &(place.start.min(range.start)..place.end.max(range.end)),
            in_seed,
        ) && guesses.all[side.field.guess].is_strong()
    };
    for (index, side) in ours.into_iter().enumerate() {
        let mut field = side
            .field
            .moved(|at| alignment.start(at, true), |at| alignment.end(at, true));
        if let Some(&other) = chosen.get(&index) {
            let mut twin = theirs[other].clone();
            // Within a stream the crash file has the seed's bytes by now, and so its ranges.
            if is_by_place(&side.field) && !side.field.range.is_empty() {
                (twin.field.range, twin.record) = (field.range, None);
            }
            twins.push(lone(Some(side), Some(twin)));
        } else if is_alone(&side, true) {
            twins.push(lone(Some(side), None));
        } else {
            field.place.end = field.place.start + side.field.place.len();
            let is_wrong = !field.holds(&crash);
            let differs = crash
                .get(field.place.clone())
                .is_some_and(|bytes| *bytes != seed[side.field.place.clone()]);
            // A field that has merely gone stale is the seed's, and stays so.
            if !is_wrong || differs && guesses.all[field.guess].is_strong() {
                twins.push(Twin {
                    seed: Some(side),
                    crash: Some(Side {
                        field,
                        record: None,
                    }),
                    is_wrong,
                });
            }
        }
    }
    let inserted = theirs
        .into_iter()
        .enumerate()
        .filter(|(index, side)| !taken.contains(index) && is_alone(side, false));
    twins.extend(inserted.map(|(_, side)| lone(None, Some(side))));
    Matched {
        crash,
        splices,
        streams,
        twins,
    }
}

/// The fields of `layout`, with its streams numbered by `part`. Those of a closed stream go.
pub fn sides(layout: &Layout, part: impl Fn(usize) -> Option<usize>) -> Vec<Side> {
    let records: HashMap<_, _> = layout
        .records
        .iter()
        .map(|record| (&record.body, &record.range))
        .collect();
    let side = |field: &DerivedField| {
        let mut field = field.clone();
        if let Some(stream) = field.rule.stream_mut() {
            *stream = part(*stream)?;
        }
        let record = records.get(&field.range).filter(|record| {
            matches!(field.rule, Rule::Length { .. }) && contains(record, &field.place)
        });
        Some(Side {
            record: record.map(|&record| record.clone()),
            field,
        })
    };
    layout.fields.iter().filter_map(side).collect()
}

/// `None` if nothing differs, or too much.
fn align(
    seed: &[u8],
    crash: &[u8],
    streams: &[(Range<usize>, Range<usize>)],
) -> Option<ChangeList> {
    let mut builder = Builder::new(Unit::Byte, Toward::Seed);
    let cuts = streams
        .iter()
        .flat_map(|(old, new)| [(old.start, new.start), (old.end, new.end)]);
    let mut from = (0, 0);
    for to in cuts.chain([(seed.len(), crash.len())]) {
        builder
            .add(&seed[from.0..to.0], &crash[from.1..to.1])
            .ok()?;
        from = to;
    }
    builder.finish().ok()
}

/// A rule, less what differs from one record to the next.
fn kind(rule: &Rule) -> Rule {
    match *rule {
        Rule::Count { encoding, .. } => Rule::Count {
            encoding,
            items: Vec::new(),
        },
        Rule::Padding { block, fill, .. } => Rule::Padding {
            block,
            phase: 0,
            fill,
        },
        _ => rule.clone(),
    }
}

/// For each of `ours` that has a twin, its index among `theirs`. Headers are alike, so a diff may
/// lay one beside the wrong record's. What their ranges hold is the better guide.
fn choose(
    ours: &[Side],
    theirs: &[Side],
    alignment: &Alignment,
    is_by_place: impl Fn(&DerivedField) -> bool,
) -> HashMap<usize, usize> {
    let mut by_kind: HashMap<Rule, Vec<usize>> = HashMap::new();
    for (index, side) in theirs.iter().enumerate() {
        by_kind
            .entry(kind(&side.field.rule))
            .or_default()
            .push(index);
    }
    let mut offers = Vec::new();
    for (index, Side { field, .. }) in ours.iter().enumerate() {
        let alike = by_kind
            .get(&kind(&field.rule))
            .map_or(&[][..], Vec::as_slice);
        let place = alignment.start(field.place.start, true);
        let range = alignment.start(field.range.start, true)..alignment.end(field.range.end, true);
        let nearest = alike.partition_point(|&other| theirs[other].field.place.start < place);
        let is_exact = |&other: &usize| {
            theirs[other].field.place.start == place
                && theirs[other].field.range == range
                && range.len() == field.range.len()
        };
        if let Some(&other) = alike.get(nearest).filter(|it| is_exact(it)) {
            offers.push((0, 0, index, other));
            continue;
        }
        for &other in
            &alike[nearest.saturating_sub(NEIGHBOURS)..alike.len().min(nearest + NEIGHBOURS)]
        {
            let twin = &theirs[other].field;
            let distance = twin.place.start.abs_diff(place);
            let votes = [
                alignment.votes(&field.range, &twin.range, true),
                alignment.votes(&twin.range, &field.range, false),
            ];
            if distance <= field.place.len() && is_by_place(field) {
                offers.push((0, distance, index, other));
            } else if votes.iter().all(|&votes| 2 * votes >= SAMPLES) {
                offers.push((2 * SAMPLES - votes[0] - votes[1], distance, index, other));
            }
        }
    }
    offers.sort_unstable();
    let (mut chosen, mut taken) = (HashMap::new(), HashSet::new());
    for (.., index, other) in offers {
        if !chosen.contains_key(&index) && taken.insert(other) {
            chosen.insert(index, other);
        }
    }
    chosen
}
