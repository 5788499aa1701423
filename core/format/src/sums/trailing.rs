//! Finds each CRC-32 that follows its range, wherever that starts.
//!
//! Let A(i) be the register after the first i bytes, from zero, taken back over i zero bytes, and
//! P(i) what takes it back. The range s..e has the CRC V exactly when
//! A(s) + P(s) init = A(e) + P(e) V. One side depends on s alone and the other on e, so they are
//! joined in a table. Matches come by chance too, so one alone is weak evidence.

use std::collections::HashMap;

use super::FilePair;
use crate::checksum::{Checksum, Family};
use crate::field::{DerivedField, Rule, Sum};
use crate::layout::{Guesses, Layout, STRONG};
use crate::polynomial::Polynomial;
use unflip_core::number::Encoding;

/// How much of a file is searched where any word may be a sum, and where only changed ones may.
const REACH_ALONE: usize = 64 << 10;
const REACH_WITH_TWIN: usize = 1 << 20;
/// The most bytes between one sum and the range of the next, in a row of them.
const MOST_GAP: usize = 32;

/// Unless the file `is_framed` by records, each range with its sum becomes a record.
pub fn find(files: FilePair, is_framed: bool, guesses: &mut Guesses, layout: &mut Layout) {
    let (twin, size) = (files.twin(), files.bytes.len());
    let places = 1..size.min(twin.map_or(REACH_ALONE, |_| REACH_WITH_TWIN)) - 3;
    let places = Vec::from_iter(places.filter(|&at| files.differing(at..at + 4) >= 3));
    let chances = (8.0 * size as f64 * places.len() as f64).log2();
    for (family, checksums) in Family::all().filter(|_| (1..=REACH_ALONE).contains(&places.len())) {
        // With no twin to rule out chance, only the commonest CRCs are tried.
        let (Family::Crc(polynomial), 32) = (family, checksums[0].bits()) else {
            continue;
        };
        let most = twin.map_or(usize::from(checksums.len() <= 2), |_| checksums.len());
        for &checksum in &checksums[..most] {
            let mut found = join(files.bytes, polynomial, &places, checksum);
            let follows = |[a, b]: &[DerivedField; 2]| {
                (a.place.end..=a.place.end + MOST_GAP).contains(&b.range.start)
            };
            found.retain(|field| twin.is_none_or(|twin| field.holds(twin)));
            let in_row = found.array_windows().filter(|it| follows(it)).count();
            let bits = twin.map_or(32.0, |_| 64.0) - chances + STRONG * in_row as f64;
            if found.is_empty() || bits <= 2.0 {
                continue;
            }
            let guess = guesses.number(format!("trailing {checksum:?}"), bits);
            let ends = Vec::from_iter(
                [found[0].range.start]
                    .into_iter()
                    .chain(found.iter().map(|it| it.place.end)),
            );
            let blocks = ends.array_windows().filter(|_| in_row > 0 && !is_framed);
            layout.add_list(guess, blocks.map(|&[start, end]| start..end));
            found
                .into_iter()
                .for_each(|it| layout.add(guess, it.place, it.range, it.rule));
        }
    }
}

/// For each of the `places` that holds the CRC of a range which ends there, the shortest such range.
fn join(
    bytes: &[u8],
    polynomial: &Polynomial,
    places: &[usize],
    checksum: Checksum,
) -> Vec<DerivedField> {
    // A byte enters at the register's highest powers, so its factor is kept that much ahead.
    let (mut register, mut power) = (0, polynomial.one());
    let (mut factor, mut first) = (polynomial.shift(power, 3), checksum.start(None)[0]);
    let (mut starts, mut found, mut places) =
        (HashMap::new(), Vec::new(), places.iter().peekable());
    for (at, &byte) in bytes.iter().enumerate() {
        let Some(&&next) = places.peek() else { break };
        places.next_if(|_| next == at);
        for encoding in [Encoding::Little(4), Encoding::Big(4)]
            .into_iter()
            .filter(|_| next == at)
        {
            let value = encoding.read(&bytes[at..]).map_or(0, |it| it.0 as u32);
            let key = register ^ polynomial.multiply(checksum.start(Some(value))[0], power);
            let start = starts
                .get(&key)
                .filter(|&&it| it + 4 < at && checksum.evidence(value) > 0.0);
            found.extend(start.map(|&start| DerivedField {
                place: at..at + 4,
                range: start..at,
                rule: Rule::Sum(Sum::plain(checksum, encoding)),
                guess: 0,
            }));
        }
        starts.insert(register ^ first, at);
        register ^= polynomial.multiply(polynomial.input(byte) << 24, factor);
        [power, factor, first] = [power, factor, first].map(|it| polynomial.unshift(it));
    }
    found.dedup_by_key(|field| field.place.start);
    found
}
