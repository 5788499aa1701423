//! Sorts records into kinds by their tags, and finds counts of one kind among others.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::field::{DerivedField, Rule};
use crate::layout::{Guesses, Layout, Record};
use unflip_core::number::Encoding;

/// How far into a record, or before its list, a count of a kind may stand.
const COUNT_REACH: usize = 24;
/// How many of a list's first records may hold such a count.
const HEADER_RECORDS: usize = 3;
/// How many guesses are made for the lists at one depth.
const MOST_COUNTS: usize = 2;

/// The guess of a record's list, and its tag.
pub type Kind<'a> = (usize, &'a [u8]);

/// For each of the layout's records: `None` if it has no length, or is too doubtful to build on.
pub fn of<'a>(bytes: &'a [u8], guesses: &Guesses, layout: &Layout) -> Vec<Option<Kind<'a>>> {
    let lengths = (layout.fields.iter()).filter(|it| matches!(it.rule, Rule::Length { .. }));
    let starts: HashMap<_, _> = lengths.map(|it| (it.place.end, it.place.start)).collect();
    let kind = |record: &Record| {
        let before = bytes.get(record.range.start..*starts.get(&record.body.start)?)?;
        let after = &bytes[record.body.clone()];
        let word = after
            .get(..4)
            .filter(|it| it.iter().all(u8::is_ascii_graphic));
        let tag = match before {
            [] => word.unwrap_or(&after[..after.len().min(1)]),
            _ => before,
        };
        (guesses.all[record.guess].is_strong()).then_some((record.guess, tag))
    };
    layout.records.iter().map(kind).collect()
}

/// Where a count stands: in the record with this tag, or else before the list.
type Spot<'a> = (Option<&'a [u8]>, usize);
/// The counts that would hold, by the tag that they count and where they stand.
type Counts<'a> = BTreeMap<(&'a [u8], Spot<'a>), Vec<DerivedField>>;

/// A header may count only the records of one kind, as a bank counts its instruments but not its name.
pub fn find_counts(
    bytes: &[u8],
    kinds: &[Option<Kind>],
    guesses: &mut Guesses,
    layout: &mut Layout,
) {
    let mut found: BTreeMap<usize, (usize, Counts)> = BTreeMap::new();
    let mut taken: Vec<_> = layout.fields.iter().map(|it| it.place.clone()).collect();
    taken.sort_by_key(|place| place.start);
    let is_free = |at: usize| {
        let before = taken[..taken.partition_point(|place| place.start <= at)].last();
        before.is_none_or(|place| place.end <= at)
    };
    let tagged = layout.records.iter().zip(kinds);
    let tagged = Vec::from_iter(tagged.filter_map(|(record, kind)| Some((record, (*kind)?.1))));
    for list in tagged.chunk_by(|one, other| one.0.list == other.0.list) {
        let mut by_tag: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &(record, tag) in list {
            by_tag.entry(tag).or_default().push(record.range.clone());
        }
        let commonest = by_tag.into_iter().max_by_key(|(_, items)| items.len());
        let Some((tag, items)) = commonest.filter(|it| (2..list.len()).contains(&it.1.len()))
        else {
            continue;
        };
        let (lists, spots) = found.entry(list[0].0.guess).or_default();
        *lists += 1;
        for (spot, at) in places(list, tag).filter(|&(_, at)| is_free(at)) {
            let field = count_at(bytes, at, &items);
            spots.entry((tag, spot)).or_default().extend(field);
        }
    }
    for (list, (lists, spots)) in found {
        let agreeing = spots.into_iter().filter(|it| 2 * it.1.len() > lists);
        for (key, fields) in agreeing.take(MOST_COUNTS) {
            let guess = guesses.number(format!("count {list} {key:?}"), 0.0);
            (layout.fields).extend(
                fields
                    .into_iter()
                    .map(|field| DerivedField { guess, ..field }),
            );
        }
    }
}

fn places<'a>(
    list: &[(&Record, &'a [u8])],
    counted: &[u8],
) -> impl Iterator<Item = (Spot<'a>, usize)> {
    let start = list[0].0.range.start;
    let before = (1..=COUNT_REACH.min(start)).map(move |back| ((None, back), start - back));
    let headers = list.iter().take_while(move |(_, tag)| *tag != counted);
    let within = headers.take(HEADER_RECORDS).flat_map(|&(record, tag)| {
        let body = record.body.clone().take(COUNT_REACH).enumerate();
        body.map(move |(offset, at)| ((Some(tag), offset), at))
    });
    within.chain(before)
}

/// A count only falls, so its lowest bytes will do for all of it.
fn count_at(bytes: &[u8], at: usize, items: &[Range<usize>]) -> Option<DerivedField> {
    let encodings = [Encoding::Little(1), Encoding::Little(2), Encoding::Big(2)];
    let encodings = &encodings[if items.len() < 256 { 0..1 } else { 1..3 }];
    encodings.iter().find_map(|&encoding| {
        let (count, width) = encoding.read(&bytes[at..])?;
        (count == items.len() as u64).then(|| DerivedField {
            place: at..at + width,
            range: items[0].start..items[items.len() - 1].end,
            rule: Rule::Count {
                encoding,
                items: items.iter().map(|item| item.start).collect(),
            },
            guess: 0,
        })
    })
}
