//! Finds the numbers near a list that equal the count of its records, or of those with one tag.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use crate::field::Rule;
use crate::layout::{Guesses, Layout, STRONG};
use unflip_core::changes::is_text;
use unflip_core::number::{Encoding, Width};

/// How far before its list a count may stand, how far after it, and how far into it.
const BEFORE: usize = 64;
const AFTER: usize = 16;
const WITHIN: usize = 24;
/// How many guesses are made for the lists of one shape and depth, until runs tell them apart.
const MOST_GUESSES: usize = 3;
const MOST_TAGS: usize = 4;

pub fn find(bytes: &[u8], guesses: &mut Guesses, layout: &mut Layout) {
    let numbers = (layout.fields.iter()).filter(|it| it.rule.encoding().is_some());
    let taken: HashSet<_> = numbers.flat_map(|it| it.place.clone()).collect();
    let (is_text, mut lists) = (is_text(bytes), BTreeMap::new());
    // By the list's guess, and then by the tag that is counted and the number's spot.
    let mut found: BTreeMap<_, BTreeMap<_, Vec<_>>> = BTreeMap::new();
    let all = layout.records.chunk_by(|one, other| one.list == other.list);
    for list in all.filter(|it| guesses.all[it[0].guess].is_strong()) {
        let range = list[0].range.start..list[list.len() - 1].range.end;
        let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
        *lists.entry(list[0].guess).or_insert(0) += usize::from(list.len() > 1);
        for record in list {
            let tag = record.range.clone().find(|at| !taken.contains(at));
            for kind in [None, Some(tag.map(|at| bytes[at]))] {
                kinds.entry(kind).or_default().push(record.range.start);
            }
        }
        let mut kinds = Vec::from_iter(kinds);
        kinds.retain(|(tag, items)| tag.is_none() || items.len() < list.len());
        kinds.sort_by_key(|it| Reverse(it.1.len()));
        // A spot is a side and a distance, so that the likeliest sorts first.
        let before = (1..=BEFORE.min(range.start)).map(|by| ((0, by), range.start - by));
        let after = (0..AFTER).map(|by| ((1, by), range.end + by));
        let within = (0..WITHIN).map(|by| ((2, by), range.start + by));
        let mut spots = Vec::from_iter(before.chain(after).chain(within));
        spots.retain(|(_, at)| *at < bytes.len() && !taken.contains(at));
        let by_spot = found.entry(list[0].guess).or_default();
        for (tag, items) in kinds.into_iter().take(MOST_TAGS) {
            let spellings = spellings(items.len() as u64, is_text);
            for &(spot, at) in &spots {
                let mut there = spellings.iter().filter(|it| bytes[at..].starts_with(&it.1));
                if let Some(&(encoding, ref written)) = there.next() {
                    let field = (
                        at..at + written.len(),
                        range.clone(),
                        encoding,
                        items.clone(),
                    );
                    by_spot.entry((tag, spot)).or_default().push(field);
                }
            }
        }
    }
    for (list, spots) in found {
        // Any 1 passes for the count of one record, so such a list adds nothing to the evidence.
        let bits = |fields: &[(_, _, _, Vec<usize>)]| {
            fields.iter().map(|it| it.3.len().ilog2()).sum::<u32>()
        };
        let mut spots = Vec::from_iter(spots);
        spots.retain(|it| bits(&it.1) > 0 && 3 * it.1.len() >= lists[&list]);
        spots.sort_by_cached_key(|it| Reverse(bits(&it.1)));
        let evidence = [guesses.all[list].evidence.min(STRONG), 0.0, 0.0];
        for ((key, fields), evidence) in spots.into_iter().take(MOST_GUESSES).zip(evidence) {
            let guess = guesses.number(format!("count {list} {key:?}"), evidence);
            for (place, range, encoding, items) in fields {
                layout.add(guess, place, range, Rule::Count { encoding, items });
            }
        }
    }
}

/// A count only falls, or rises a little, so its lowest bytes will do for all of it.
fn spellings(count: u64, is_text: bool) -> Vec<(Encoding, Vec<u8>)> {
    use Encoding::{Big, Leb128, Little};
    let all = match count {
        _ if is_text => vec![Encoding::digits(10, Width::AsNeeded)],
        ..256 => vec![Leb128, Little(1)],
        _ => vec![Leb128, Little(2), Big(2)],
    };
    all.into_iter().map(|it| (it, it.write(count))).collect()
}
