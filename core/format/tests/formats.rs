//! Structure that is inferred from bytes, on formats made up for the purpose.

use unflip_core::Mask;
use unflip_format::Comparison;

use crate::made_up::model::{Dice, Format};
use crate::made_up::tagged::{Number, Sum};
use crate::made_up::trial::{
    STARTS, Start, Trial, minimize, reopened, stored_files, trial, written,
};
use crate::made_up::{languages, others, tagged};

/// The goal is met, the extreme masks give the user's files, and a reopened comparison is the same.
fn check(format: &Format, start: Start, number: u64) {
    let Trial {
        seed,
        crash,
        minimized,
        size,
        best,
        is_at_goal,
    } = trial(format, start, number);
    let what = format!("{}, {start:?}", format.name);
    assert!(
        is_at_goal,
        "{what}: {size} against {best}, in {} runs",
        minimized.runs
    );
    let (comparison, dice) = (minimized.comparison, &mut Dice(number));
    let reopened = reopened(
        &comparison,
        (start != Start::NoSeed).then_some(&seed),
        &crash,
    );
    let count = comparison.changes().len();
    for comparison in [&comparison, &reopened] {
        assert!(written(comparison, &Mask::full(count)) == crash, "{what}");
        assert!(
            start == Start::NoSeed || written(comparison, &Mask::default()) == seed,
            "{what}"
        );
    }
    for _ in 0..8 {
        let mask: Mask = (0..count).filter(|_| dice.below(3) > 0).collect();
        let candidate = written(&comparison, &mask);
        assert!(candidate == written(&reopened, &mask), "{what}");
        assert!(
            start != Start::Flipped || !format.is_canonical || format.parse(&candidate).is_some(),
            "{what}"
        );
    }
}

#[test]
fn formats_of_many_kinds_are_minimized_through() {
    for (format, number) in others::all().iter().zip(1..) {
        check(format, STARTS[number as usize % 3], number);
    }
}

#[test]
fn nested_records_with_any_lengths_and_sums_are_minimized_through() {
    for number in 0..9 {
        check(
            &tagged::drawn(number),
            STARTS[number as usize % 3],
            number + 1,
        );
    }
}

#[test]
fn text_is_cut_along_its_syntax() {
    for (format, best) in languages::all() {
        let minimized = trial(&format, Start::NoSeed, 1).minimized;
        let result = String::from_utf8(minimized.result).unwrap();
        assert!(
            5 * result.len() <= 6 * best.len(),
            "{}: {result}",
            format.name
        );
        assert!(
            minimized.runs <= 2000,
            "{}: {}",
            format.name,
            minimized.runs
        );
    }
}

/// Records of a tag, a length, data and a CRC of the data.
fn records(data: &[Vec<u8>]) -> Vec<u8> {
    let record = |data: &Vec<u8>| {
        [
            b"RC",
            &Number::Big(4).write(data.len())[..],
            data,
            &Number::Big(4).write(Sum::Crc32.of(data)),
        ]
        .concat()
    };
    data.iter().flat_map(record).collect()
}

#[derive(PartialEq)]
enum Fault {
    Length,
    Sum,
}

/// The first fault, with what its record starts with.
fn first_fault(mut rest: &[u8]) -> Option<(Fault, u8)> {
    loop {
        let size = rest
            .split_off(..2)
            .and_then(|_| Number::Big(4).read(&mut rest))?;
        let first = *rest.first()?;
        let Some(data) = rest.split_off(..size) else {
            return Some((Fault::Length, first));
        };
        if Number::Big(4).read(&mut rest)? != Sum::Crc32.of(data) {
            return Some((Fault::Sum, first));
        }
    }
}

#[test]
fn a_length_or_sum_that_the_crash_needs_wrong_stays_wrong() {
    let dice = &mut Dice(7);
    let data: Vec<Vec<u8>> = (0..12)
        .map(|index| (0..20 + index).map(|_| dice.below(200) as u8).collect())
        .collect();
    let mut changed = data.clone();
    changed.iter_mut().for_each(|data| data[9] ^= 0x55);
    changed[7][0] = 0xee;
    let start = records(&data[..7]).len();
    for (fault, at, name) in [
        (Fault::Length, start + 3, "length"),
        (Fault::Sum, start + 6 + 27, "CRC-32"),
    ] {
        let mut crash = records(&changed);
        crash[at] ^= 0x10;
        let run = |bytes: &[u8]| {
            Some(first_fault(bytes).is_some_and(|(own, first)| own == fault && first == 0xee))
        };
        let minimized = minimize(Some(&records(&data)), &crash, 1000, run);
        let survivors = minimized.comparison.differences(&minimized.best, 99);
        let wrong = survivors
            .iter()
            .filter_map(|it| minimized.comparison.wrong_field(&minimized.best, it.column));
        assert_eq!(Vec::from_iter(wrong), [name]);
        assert!(
            survivors
                .iter()
                .all(|it| (start..start + 37).contains(&(it.offset as usize)))
        );

        let alone = minimize(None, &crash, 2000, run);
        assert!(alone.result.len() <= 11, "{name}: {:?}", alone.result);
    }
}

#[test]
fn a_sum_that_the_reader_ignores_is_left_alone() {
    let data: Vec<Vec<u8>> = (0..12)
        .map(|index| vec![b'a' + index; 20 + usize::from(index)])
        .collect();
    let mut changed = data.clone();
    changed.iter_mut().for_each(|data| data[9] ^= 0x80);
    let seed = records(&data);
    let minimized = minimize(Some(&seed), &records(&changed), 1000, |bytes| {
        Some(bytes[15] > 0x80)
    });
    let differing = seed
        .iter()
        .zip(&minimized.result)
        .filter(|(old, new)| old != new);
    assert_eq!(differing.count(), 1);
}

#[test]
fn bytes_at_fixed_offsets_are_told_from_those_that_hold_a_place() {
    let dice = &mut Dice(3);
    let mut crash: Vec<u8> = (0..2_000_000).map(|_| dice.below(256) as u8).collect();
    // One is needed to be what the others are blanked with.
    let needed = [(1234, b'B'), (777_777, 0), (1_999_000, b'X')];
    needed.iter().for_each(|&(at, value)| crash[at] = value);
    let run = |bytes: &[u8]| {
        Some(
            needed
                .iter()
                .all(|(at, value)| bytes.get(*at) == Some(value)),
        )
    };
    let minimized = minimize(None, &crash, 1000, run);
    assert!(minimized.runs <= 300, "{}", minimized.runs);
    let holding = minimized
        .comparison
        .bystanders(&minimized.best, &minimized.placeholders)
        .placeholders;
    let survivors =
        minimized
            .comparison
            .survivors(&minimized.best, &minimized.best.without(&holding), 99);
    assert_eq!(
        Vec::from_iter(survivors.iter().map(|it| it.result_offset as usize)),
        needed.map(|(at, _)| at)
    );
}

#[test]
fn a_damaged_structure_is_refused_or_harmless() {
    let Trial {
        seed,
        crash,
        minimized,
        ..
    } = trial(&others::all().pop().unwrap(), Start::Resized, 1);
    let sound = serde_json::to_vec(&minimized.comparison.stored(false)).unwrap();
    let (dice, mut refused) = (&mut Dice(1), 0);
    let digits: Vec<_> = (0..sound.len())
        .filter(|&at| sound[at].is_ascii_digit())
        .collect();
    for _ in 0..300 {
        let mut damaged = sound.clone();
        damaged[digits[dice.below(digits.len())]] = b'0' + dice.below(10) as u8;
        let files = stored_files(&minimized.comparison, Some(&seed), &crash);
        let stored = serde_json::from_slice(&damaged).ok();
        match stored.and_then(|stored| Comparison::restore(stored, files).ok()) {
            None => refused += 1,
            Some(it) => assert!(!written(&it, &Mask::full(it.changes().len() / 2)).is_empty()),
        }
    }
    assert!(refused > 50, "{refused}");
}

#[test]
fn chunks_are_found_though_their_data_repeats() {
    let png = include_bytes!("../../../tests/cases/png-spans/crash.png");
    let minimized = minimize(None, png, 1, |bytes| {
        let (mut rest, mut chunks) = (bytes.get(8..)?, 0);
        while let Some(size) = Number::Big(4).read(&mut rest) {
            chunks += usize::from(rest.split_off(..size + 8)?.starts_with(b"IDAT"));
        }
        Some(chunks > 0 && bytes.windows(3).any(|it| it == b"END"))
    });
    assert!(
        minimized.notices[0].contains("length (7)"),
        "{:?}",
        minimized.notices
    );
}
