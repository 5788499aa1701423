//! Finds each CRC that follows its range, wherever that starts.
//!
//! Let A(i) be the register after the first i bytes, from zero, taken back over i zero bytes, and
//! P(i) what takes it back. The range s..e has the CRC V exactly when
//! A(s) + P(s) init = A(e) + P(e) V. One side depends on s alone and the other on e, so they are
//! joined in a table. Matches come by chance too, so they count only as a pattern.

use std::collections::BTreeMap;

use super::files::Files;
use crate::checksum::{Checksum, Family};
use crate::field::{DerivedField, Rule, Sum};
use crate::layout::{Guesses, Layout, STRONG};
use crate::polynomial::Polynomial;
use unflip_core::number::Encoding;

/// How much of a file is searched where any word may be a sum, and where only changed ones may.
const REACH_ALONE: usize = 64 << 10;
const REACH_WITH_TWIN: usize = 1 << 20;
const MOST_SHORT_WORDS: usize = 512;
/// The most bytes between one sum and the range of the next, in a pattern.
const MOST_GAP: usize = 32;

pub fn find(files: Files, guesses: &mut Guesses, layout: &mut Layout) {
    let reach = if files.twin().is_some() {
        REACH_WITH_TWIN
    } else {
        REACH_ALONE
    };
    let bytes = &files.bytes[..files.bytes.len().min(reach)];
    for (family, mut checksums) in Family::all() {
        let Family::Crc(polynomial) = family else {
            continue;
        };
        let width = polynomial.width() as usize / 8;
        let is_changed = |at: &usize| {
            let differing = (*at..*at + width).filter(|&at| files.may_differ(at..at + 1));
            differing.count() >= width - width / 4
        };
        let is_wanted = match files.twin() {
            Some(_) => width == 4 || width == 2 && bytes.len() <= REACH_ALONE / 2,
            None => width == 4 && checksums.len() <= 2,
        };
        if !is_wanted {
            continue;
        }
        let places: Vec<_> = (1..(bytes.len() + 1).saturating_sub(width))
            .filter(is_changed)
            .collect();
        if files.twin().is_none() {
            checksums.truncate(1);
        }
        let most = if width == 2 {
            MOST_SHORT_WORDS
        } else {
            REACH_ALONE
        };
        if (1..=most).contains(&places.len()) {
            let prefixes = prefixes(polynomial, &bytes[..places[places.len() - 1]]);
            for checksum in checksums {
                let matches = join(bytes, polynomial, &prefixes, &places, checksum);
                add(files, matches, places.len(), guesses, layout);
            }
        }
    }
}

/// A(i) and P(i).
fn prefixes(polynomial: &Polynomial, bytes: &[u8]) -> Vec<(u32, u32)> {
    // A byte enters at the register's highest powers, so its factor is kept that much ahead.
    let ahead = polynomial.width() - 8;
    let mut factor = polynomial.shift(polynomial.one(), ahead as usize / 8);
    let mut prefixes = vec![(0, polynomial.one())];
    for &byte in bytes {
        let (register, power) = prefixes[prefixes.len() - 1];
        let added = polynomial.multiply(polynomial.input(byte) << ahead, factor);
        prefixes.push((register ^ added, polynomial.unshift(power)));
        factor = polynomial.unshift(factor);
    }
    prefixes
}

fn join(
    bytes: &[u8],
    polynomial: &Polynomial,
    prefixes: &[(u32, u32)],
    places: &[usize],
    checksum: Checksum,
) -> Vec<DerivedField> {
    let width = polynomial.width() as u8 / 8;
    let (encodings, mut ends) = ([Encoding::Little(width), Encoding::Big(width)], Vec::new());
    for &end in places {
        for (order, encoding) in encodings.iter().enumerate() {
            let value = encoding
                .read(&bytes[end..])
                .map_or(0, |(value, _)| value as u32);
            if checksum.evidence(value) > 0.0 {
                let (register, power) = prefixes[end];
                let key = register ^ polynomial.multiply(checksum.start(Some(value))[0], power);
                ends.push((key, end as u32, order as u8));
            }
        }
    }
    ends.sort_unstable();
    let (mut first, mut matches) = (checksum.start(None)[0], Vec::new());
    for (start, (register, _)) in prefixes.iter().enumerate() {
        let key = register ^ first;
        let later =
            ends.partition_point(|&(other, end, _)| (other, end as usize) <= (key, start + 1));
        for &(_, end, order) in ends[later..].iter().take(4).take_while(|it| it.0 == key) {
            let (end, encoding) = (end as usize, encodings[usize::from(order)]);
            let rule = Rule::Sum(Sum::plain(checksum, encoding));
            matches.push(DerivedField {
                place: end..end + usize::from(width),
                range: start..end,
                rule,
                guess: 0,
            });
        }
        first = polynomial.unshift(first);
        if matches.len() > 2 * MOST_SHORT_WORDS {
            break;
        }
    }
    matches
}

/// Keeps the matches that the other file has too, or else those that follow each other evenly.
fn add(
    files: Files,
    mut matches: Vec<DerivedField>,
    places: usize,
    guesses: &mut Guesses,
    layout: &mut Layout,
) {
    let chances = (8.0 * files.bytes.len() as f64 * places as f64).log2();
    matches.retain(|field| files.twin().is_none_or(|twin| field.holds(twin)));
    matches.sort_by_key(|field| (field.place.start, field.range.len()));
    matches.dedup_by_key(|field| field.place.start);
    let mut patterns: BTreeMap<String, Vec<&DerivedField>> = BTreeMap::new();
    for (index, field) in matches.iter().enumerate() {
        let follows = |one: &DerivedField, next: &DerivedField| {
            one.rule == next.rule
                && (one.place.end..=one.place.end + MOST_GAP).contains(&next.range.start)
        };
        let mut near = matches[index.saturating_sub(4)..matches.len().min(index + 5)].iter();
        let is_in_row = near.any(|other| follows(other, field) || follows(field, other));
        let key = if is_in_row || files.twin().is_some() {
            0
        } else {
            field.place.start
        };
        patterns
            .entry(format!("trailing {:?} {key}", field.rule))
            .or_default()
            .push(field);
    }
    for (key, fields) in patterns {
        let bits =
            8.0 * fields[0].place.len() as f64 * if files.twin().is_some() { 2.0 } else { 1.0 };
        let evidence = bits - chances + (fields.len() - 1) as f64 * STRONG;
        if evidence > 2.0 {
            let guess = guesses.number(key, evidence);
            let follows = |pair: &&[&DerivedField]| pair[0].place.end <= pair[1].range.start;
            let blocks = fields
                .windows(2)
                .filter(follows)
                .map(|pair| pair[0].place.end..pair[1].place.end);
            let first = (fields.len() > 1).then(|| fields[0].range.start..fields[0].place.end);
            if !layout
                .records
                .iter()
                .any(|record| guesses.all[record.guess].is_strong())
            {
                layout.add_list(guess, first.into_iter().chain(blocks));
            }
            layout
                .fields
                .extend(fields.into_iter().map(|field| DerivedField {
                    guess,
                    ..field.clone()
                }));
        }
    }
}
