//! Lays a seed beside its crash file so that their derived fields meet, and are no changes.

use std::collections::BTreeSet;
use std::ops::Range;

use super::splice::Splices;
use super::twins::{Alignment, Matched, Side, Twin};
use crate::{DerivedField, Draft, Guesses, Mender, Rule};

const ROUNDS: usize = 4;

/// One part of the two files, ready to be compared.
pub struct AlignedPart {
    /// The crash file's, with the seed's values in its derived fields.
    pub crash: Vec<u8>,
    pub splices: Splices,
    /// Offsets in the seed and in `crash` that must be side by side. The last are their ends.
    pub anchors: Vec<(usize, usize)>,
    /// Their crash sides count in `crash`.
    pub twins: Vec<Twin>,
}

/// The guesses that explain some difference between the files. With any, the strong ones come too,
/// since what is equal in both files need not be so in a candidate.
pub fn useful_guesses<'a>(
    parts: impl Iterator<Item = (&'a [u8], &'a Matched)> + Clone,
    guesses: &Guesses,
) -> BTreeSet<usize> {
    let mut useful = BTreeSet::new();
    for (seed, matched) in parts.clone() {
        for twin in matched.twins.iter().filter(|twin| !twin.is_wrong) {
            let differs = match (&twin.seed, &twin.crash) {
                // Two readings of noise differ too, but not by what has been inserted or deleted.
                (Some(old), Some(_))
                    if !old.field.rule.is_sum()
                        && !guesses.all[old.field.guess].is_strong()
                        && seed.len() == matched.crash.len() =>
                {
                    false
                }
                (Some(old), Some(new)) => {
                    seed[old.field.place.clone()] != matched.crash[new.field.place.clone()]
                }
                _ => true,
            };
            useful.extend(
                twin.sides()
                    .take(1)
                    .filter(|_| differs)
                    .map(|side| side.field.guess),
            );
        }
    }
    if !useful.is_empty() {
        let twins = parts
            .flat_map(|(_, matched)| &matched.twins)
            .filter(|twin| !twin.is_wrong);
        let all = twins
            .flat_map(|twin| twin.sides().take(1))
            .map(|side| side.field.guess);
        useful.extend(all.filter(|&guess| guesses.all[guess].is_strong()));
    }
    useful
}

pub fn lay(seed: &[u8], matched: &Matched, is_kept: impl Fn(&Twin) -> bool) -> AlignedPart {
    let twins: Vec<_> = matched.twins.iter().filter(|twin| is_kept(twin)).collect();
    let places = |twin: &Twin| {
        Some((
            twin.seed.as_ref()?.field.place.clone(),
            twin.crash.as_ref()?.field.place.clone(),
        ))
    };
    let streams = matched.streams.iter().map(|spans| (spans.clone(), None));
    let fields = twins
        .iter()
        .enumerate()
        .filter_map(|(index, twin)| Some((places(twin)?, Some(index))));
    let fixed = in_order(streams.chain(fields).collect());
    let is_replaced = |twin: &Option<usize>| twin.is_some_and(|index| !twins[index].is_wrong);
    let edits = fixed.iter().filter(|(_, twin)| is_replaced(twin));
    let (crash, splices) = Splices::apply(
        &matched.crash,
        edits.map(|((old, new), _)| (new.clone(), &seed[old.clone()])),
    );

    let placed: BTreeSet<_> = fixed.iter().filter_map(|(_, twin)| *twin).collect();
    let moved = |side: &Side| Side {
        field: splices.field(&side.field),
        record: side.record.as_ref().map(|it| splices.range(it)),
    };
    let twins = twins
        .iter()
        .enumerate()
        .filter(|(index, twin)| places(twin).is_none() || placed.contains(index));
    let twins: Vec<_> = twins
        .map(|(_, twin)| Twin {
            seed: twin.seed.clone(),
            crash: twin.crash.as_ref().map(moved),
            is_wrong: twin.is_wrong,
        })
        .collect();

    let mut anchors = vec![(0, 0), (seed.len(), crash.len())];
    let (mut growth, mut pinned) = (0, Vec::new());
    for ((old, new), twin) in &fixed {
        let start = new.start.saturating_add_signed(growth);
        let size = if is_replaced(twin) {
            old.len()
        } else {
            new.len()
        };
        growth += size as isize - new.len() as isize;
        anchors.extend([(old.start, start), (old.end, start + size)]);
        pinned.push((old, start..start + size));
    }
    let mut anchors = BTreeSet::from_iter(anchors);
    for (old, new) in twins
        .iter()
        .filter(|twin| !twin.is_wrong)
        .filter_map(|twin| twin.seed.as_ref().zip(twin.crash.as_ref()))
    {
        let ranges = [
            Some((&old.field.range, &new.field.range)),
            old.record.as_ref().zip(new.record.as_ref()),
        ];
        for anchor in ranges
            .into_iter()
            .flatten()
            .flat_map(|(old, new)| [(old.start, new.start), (old.end, new.end)])
        {
            let (before, after) = (
                anchors.range(..anchor).next_back(),
                anchors.range(anchor..).next(),
            );
            let near = pinned[pinned.partition_point(|(old, _)| old.end < anchor.0)..].iter();
            let is_inside = near
                .take_while(|(old, _)| old.start <= anchor.0)
                .any(|(old, new)| {
                    (old.start < anchor.0 || new.start < anchor.1)
                        && (anchor.0 < old.end || anchor.1 < new.end)
                });
            if !is_inside
                && before.is_none_or(|it| it.1 <= anchor.1)
                && after.is_none_or(|it| it.1 >= anchor.1)
            {
                anchors.insert(anchor);
            }
        }
    }
    AlignedPart {
        crash,
        splices,
        anchors: anchors.into_iter().collect(),
        twins,
    }
}

type Pairing = ((Range<usize>, Range<usize>), Option<usize>);

/// The most of `pairs` that are in the same order in both files, and apart. Streams always stay.
fn in_order(mut pairs: Vec<Pairing>) -> Vec<Pairing> {
    pairs.sort_by_key(|((old, new), _)| (old.start, old.end, new.start));
    let streams: Vec<_> = pairs
        .iter()
        .filter(|(_, twin)| twin.is_none())
        .map(|(spans, _)| spans.clone())
        .collect();
    pairs.retain(|((old, new), twin)| {
        let before = streams.partition_point(|(span, _)| span.end <= old.start);
        let is_between = before
            .checked_sub(1)
            .is_none_or(|last| streams[last].1.end <= new.start)
            && streams
                .get(before)
                .is_none_or(|(_, span)| new.end <= span.start);
        twin.is_none() || is_between
    });
    // For each length, the index of the last pair of the run of that length that ends soonest.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (index, ((_, new), _)) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&last| pairs[last].0.1.end <= new.start);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) if pairs[*end].0.1.end > new.end => *end = index,
            Some(_) => {}
            None => ends.push(index),
        }
    }
    let run: Vec<_> =
        std::iter::successors(ends.last().copied(), |&index| previous[index]).collect();
    run.into_iter()
        .rev()
        .map(|index| pairs[index].clone())
        .collect()
}

/// The columns of a range of the seed or of the crash file, whose part starts at `base`.
pub fn columns(
    alignment: &Alignment,
    range: &Range<usize>,
    base: usize,
    in_seed: bool,
) -> Range<usize> {
    alignment.column(base + range.start, in_seed)..alignment.column_after(base + range.end, in_seed)
}

/// The field of `twin` in columns. `bases` are where its part starts in the two files.
pub fn in_columns(
    twin: &Twin,
    alignment: &Alignment,
    bases: (usize, usize),
    part: &Range<usize>,
) -> Option<DerivedField> {
    let sides = [(&twin.seed, bases.0, true), (&twin.crash, bases.1, false)];
    let sides: Vec<_> = sides
        .into_iter()
        .filter_map(|(side, base, in_seed)| Some((&side.as_ref()?.field, base, in_seed)))
        .collect();
    let joined = |of: fn(&DerivedField) -> &Range<usize>| {
        let each = sides
            .iter()
            .map(|&(field, base, in_seed)| columns(alignment, of(field), base, in_seed));
        let end = each
            .clone()
            .map(|columns| columns.end)
            .max()?
            .clamp(part.start, part.end);
        Some(
            each.map(|columns| columns.start)
                .min()?
                .clamp(part.start, end)..end,
        )
    };
    let mut field = sides.first()?.0.clone();
    (field.place, field.range) = (joined(|field| &field.place)?, joined(|field| &field.range)?);
    if let Rule::Count { items, .. } = &mut field.rule {
        let own = |&(field, base, in_seed): &(&DerivedField, usize, bool)| match &field.rule {
            Rule::Count { items, .. } => items
                .iter()
                .map(|item| alignment.column(base + item, in_seed))
                .collect(),
            _ => Vec::new(),
        };
        *items = BTreeSet::from_iter(sides.iter().flat_map(own))
            .into_iter()
            .collect();
    }
    Some(field)
}

/// Drops the fields that would not give the `seed` back, as one of the crash file's may not where
/// the diff has laid it beside other bytes. `offset` leads from a column to the seed's part.
pub fn without_strays<'a>(
    mut fields: Vec<DerivedField>,
    seed: &'a [u8],
    offset: &dyn Fn(usize) -> usize,
    contents: &dyn Fn(usize) -> &'a [u8],
) -> Option<Vec<DerivedField>> {
    // A chained sum may fail only once the one before it has gone.
    for _ in 0..ROUNDS {
        let (mender, mut strays) = (Mender::new(fields)?, BTreeSet::new());
        let adjust = &mut |index: usize, place: Range<usize>, value: &mut Vec<u8>| {
            if *value != seed[place.clone()] {
                strays.insert(index);
                *value = seed[place].into();
            }
        };
        mender.mend(Draft {
            bytes: seed,
            offset,
            stream: &|stream| (contents(stream), None),
            adjust,
        });
        let sound = mender
            .fields()
            .iter()
            .enumerate()
            .filter(|(index, _)| !strays.contains(index));
        fields = sound.map(|(_, field)| field.clone()).collect();
        if strays.is_empty() {
            return Some(fields);
        }
    }
    None
}
