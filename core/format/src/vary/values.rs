//! Other values for the bytes that a crash needs, the likeliest to get past a patch first.
//!
//! Nothing is known of the fields. So a survivor is taken in turn for a byte, for part of an integer
//! of each width and order, for a digit of a number in text, and for part of a run whose length matters.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ops::Range;

use super::document::Splice;
use super::in_turn;

type Series<'a> = Box<dyn Iterator<Item = Vec<Splice>> + 'a>;

pub const BYTE_LIMITS: [u8; 8] = [0, 1, 0x7f, 0x80, 0xff, 0xfe, 0x81, 0x40];
/// How far from a survivor the rest of its field may lie.
const REACH: usize = 3;
/// Only so few survivors are changed two at a time.
const MOST_PAIRED: usize = 12;
const LONGER_BY: [usize; 9] = [1, 2, 3, 4, 8, 16, 64, 256, 4096];
const LONGEST_NUMBER: usize = 30;

/// Each item is one file: its edits are in order and apart. `runs` are the survivors' places in
/// `result`; that of a deletion is empty.
pub fn variations<'a>(
    result: &'a [u8],
    runs: &[Range<usize>],
) -> impl Iterator<Item = Vec<Splice>> + use<'a> {
    let around = |run: &Range<usize>, reach| {
        run.start.saturating_sub(reach)..result.len().min(run.end + reach)
    };
    let spots: BTreeSet<_> = runs
        .iter()
        .flat_map(|run| around(run, run.is_empty().into()))
        .collect();
    let near: BTreeSet<_> = runs.iter().flat_map(|run| around(run, REACH)).collect();
    let (neighbours, spots) = (Vec::from_iter(&near - &spots), Vec::from_iter(spots));
    let halves = (0..2).map(|half| -> Series {
        Box::new(bytes(result, spots.clone(), 255).skip(half).step_by(2))
    });
    let mut families: VecDeque<Series> = halves.collect();
    families.extend::<[Series; 5]>([
        Box::new(numbers(result, &spots).into_iter()),
        Box::new(integers(result, spots.clone())),
        Box::new(lengths(result, runs)),
        Box::new(bytes(result, neighbours, 18)),
        Box::new(pairs(result, &spots).into_iter()),
    ]);
    std::iter::from_fn(move || in_turn(&mut families))
}

fn byte(at: usize, value: u8) -> Splice {
    Splice::new(at..at + 1, [value])
}

/// The first `count` values of each spot: the next ones, the limits, a bit apart, and then all.
fn bytes(result: &[u8], spots: Vec<usize>, count: usize) -> impl Iterator<Item = Vec<Splice>> {
    let ordered = |at: usize| {
        let (old, mut seen) = (result[at], HashSet::new());
        let next = [old.wrapping_add(1), old.wrapping_sub(1)];
        let flipped = (0..8).rev().map(|bit| old ^ 1 << bit);
        // An odd step visits every value, and spreads the first few over the whole range.
        let rest = (0..=255u8).map(|step| old.wrapping_add(step.wrapping_mul(157)));
        let all = next
            .into_iter()
            .chain(BYTE_LIMITS)
            .chain(flipped)
            .chain(rest);
        (
            at,
            Vec::from_iter(all.filter(|&it| it != old && seen.insert(it))),
        )
    };
    let values: Vec<_> = spots.into_iter().map(ordered).collect();
    (0..count * values.len()).map(move |index| {
        let (at, own) = &values[index % values.len()];
        vec![byte(*at, own[index / values.len()])]
    })
}

/// Limits and neighbouring values for each integer that a spot could be part of.
fn integers(result: &[u8], spots: Vec<usize>) -> impl Iterator<Item = Vec<Splice>> {
    let mut fields = Vec::new();
    for width in [4, 2, 8] {
        let starts = spots
            .iter()
            .flat_map(|&at| at.saturating_sub(width - 1)..=at);
        let starts: BTreeSet<_> = starts
            .filter(|start| start + width <= result.len())
            .collect();
        fields.extend(
            starts
                .into_iter()
                .flat_map(|at| [false, true].map(|is_big| (at..at + width, is_big))),
        );
    }
    // Each gives a value from the old one and from the sign bit.
    let values: [fn(u64, u64) -> u64; 12] = [
        |_, _| u64::MAX,
        |_, sign| sign,
        |_, sign| sign - 1,
        |old, _| old.wrapping_add(1),
        |old, _| old.wrapping_sub(1),
        |_, _| 0,
        |old, _| old.wrapping_neg(),
        |old, _| old.wrapping_mul(2),
        |old, _| old / 2,
        |_, sign| sign / 2,
        |_, sign| sign + 1,
        |_, _| u64::MAX - 15,
    ];
    (0..values.len() * fields.len()).map(move |index| {
        let (range, is_big) = fields[index % fields.len()].clone();
        let mut bytes = result[range.clone()].to_vec();
        let turn = |bytes: &mut Vec<u8>| {
            if is_big {
                bytes.reverse()
            }
        };
        turn(&mut bytes);
        let old = bytes
            .iter()
            .rfold(0, |all, &byte| all << 8 | u64::from(byte));
        let new = values[index / fields.len()](old, 1 << (8 * range.len() - 1));
        bytes = new.to_le_bytes()[..range.len()].to_vec();
        turn(&mut bytes);
        vec![Splice { range, bytes }]
    })
}

/// Other numbers for each one in text that a spot is part of.
fn numbers(result: &[u8], spots: &[usize]) -> Vec<Vec<Splice>> {
    let digits = |bytes: &mut dyn Iterator<Item = &u8>| {
        bytes
            .take(LONGEST_NUMBER)
            .take_while(|it| it.is_ascii_digit())
            .count()
    };
    let number_at = |&at: &usize| {
        let at = at + usize::from(result[at] == b'-');
        let end = at + Some(digits(&mut result[at..].iter())).filter(|&it| it > 0)?;
        let start = at - digits(&mut result[..at].iter().rev());
        let start = start - usize::from(result[..start].ends_with(b"-"));
        Some((
            start,
            end,
            str::from_utf8(&result[start..end])
                .ok()?
                .parse::<i128>()
                .ok()?,
        ))
    };
    let numbers: BTreeSet<_> = spots.iter().filter_map(number_at).collect();
    let limits = [7, 8, 15, 16, 31, 32, 63, 64].map(|bits| 1i128 << bits);
    let mut all = Vec::new();
    for (start, end, old) in numbers {
        let near = [
            old.saturating_add(1),
            old.saturating_sub(1),
            old.saturating_neg(),
            old.saturating_mul(2),
            old.saturating_mul(10),
            old / 2,
            0,
            -1,
        ];
        let far = limits
            .iter()
            .flat_map(|&it| [it - 1, it, -it, it.saturating_add(old)]);
        for (rank, new) in near.into_iter().chain(far).enumerate() {
            // As wide as the old one too, since only that fits inside a checksum's reach.
            for text in [
                format!("{new}"),
                format!("{new:0width$}", width = end - start),
            ] {
                all.push((rank, Splice::new(start..end, text)));
            }
        }
    }
    all.sort_by_key(|&(rank, _)| rank);
    all.into_iter().map(|(_, edit)| vec![edit]).collect()
}

/// Each run with a byte in its middle or at its end repeated.
fn lengths<'a>(
    result: &'a [u8],
    runs: &[Range<usize>],
) -> impl Iterator<Item = Vec<Splice>> + use<'a> {
    let runs = runs.iter().filter(|run| !run.is_empty());
    let places: BTreeSet<_> = runs
        .flat_map(|run| [run.end - 1, run.start.midpoint(run.end - 1)])
        .collect();
    LONGER_BY.into_iter().flat_map(move |count| {
        let longer = move |at: usize| vec![Splice::new(at..at, vec![result[at]; count])];
        places.clone().into_iter().map(longer)
    })
}

/// Two spots changed so that their sum, difference or product stays, or swapped.
fn pairs(result: &[u8], spots: &[usize]) -> Vec<Vec<Splice>> {
    let (spots, mut all) = (&spots[..spots.len().min(MOST_PAIRED)], Vec::new());
    for (index, &first) in spots.iter().enumerate() {
        for &second in &spots[index + 1..] {
            let (a, b) = (result[first], result[second]);
            let steps = [(1, 1), (1, -1), (-1, 1), (-1, -1)];
            let stepped = steps.map(|(x, y)| (a.wrapping_add_signed(x), b.wrapping_add_signed(y)));
            let values = stepped
                .into_iter()
                .chain([(b, a), (a << 1, b >> 1), (a >> 1, b << 1)]);
            all.extend(values.map(|(a, b)| vec![byte(first, a), byte(second, b)]));
        }
    }
    all
}
