//! Makes numbers smaller, which often frees the bytes that they size.

use std::collections::BTreeMap;
use std::iter::successors;

use super::editor::{BestFile, Editor, Move, Number};
use crate::Mask;
use crate::number::{Encoding, Width};

/// Up to this many bytes of one value are also lowered together.
const MOST_ALIKE: usize = 4;
/// This many letters in a row are a word, not numbers.
const SHORTEST_WORD: usize = 3;
/// Borrowing goes on for no more bytes. A byte that has ceased to matter would never stop it.
const WIDEST_NUMBER: usize = 8;

fn byte_at(place: u32) -> Number {
    let encoding = Encoding::Little(1);
    Number { place, encoding }
}

/// Lowers each number in decimal digits, and in a binary file each byte that is `needed`.
pub(super) async fn lower_all(editor: &Editor<'_>, needed: &Mask) {
    let Some(file) = editor.file() else { return };
    let (bytes, is_text) = (&file.bytes, editor.is_text());
    let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
    for at in (0..bytes.len()).filter(|&at| is_digit(at) && !is_digit(at.wrapping_sub(1))) {
        if is_text || is_digit(at + 1) && needed.contains(file.places[at]) {
            let (place, encoding) = (file.places[at], Encoding::digits(10, Width::AsNeeded));
            lower(editor, &[Number { place, encoding }]).await;
        }
    }
    if is_text {
        return;
    }
    let is_in_word = |at: usize| {
        let near =
            &bytes[at.saturating_sub(SHORTEST_WORD - 1)..bytes.len().min(at + SHORTEST_WORD)];
        (near.windows(SHORTEST_WORD)).any(|it| it.iter().all(u8::is_ascii_alphabetic))
    };
    let is_open = |&at: &usize| needed.contains(file.places[at]) && !is_in_word(at);
    let mut alike: BTreeMap<u64, Vec<Number>> = BTreeMap::new();
    // Numbers have zeros, or the ones of a negative number, beside them more often than data has.
    let mut open = Vec::from_iter((0..bytes.len()).filter(is_open));
    let is_padded = |at: usize| {
        bytes[at - 1..]
            .iter()
            .take(3)
            .any(|it| matches!(it, 0 | 0xff))
    };
    open.sort_by_key(|&at| at >= 32 && !is_padded(at));
    for at in open {
        let number = byte_at(file.places[at]);
        // The smallest of negative numbers is -1, or the next that keeps it aligned.
        let beside = [at + 1, at.wrapping_sub(2)].map(|from| bytes.get(from..)?.first_chunk());
        if beside.contains(&Some(&[0xff; 2])) {
            let nearer_zero = (0..8).map(|power| 0xff << power);
            let moves = nearer_zero.take_while(|&it| it > bytes[at]).map(|it| Move {
                writes: vec![(number.place, it)],
                ..Move::default()
            });
            editor.make_first(&Vec::from_iter(moves)).await;
            continue;
        }
        // The last byte of a varint goes when the one before it loses its high bit.
        if bytes[at] >= 0x80 && is_open(&(at + 1).min(bytes.len() - 1)) {
            let encoding = Encoding::Leb128;
            set(editor, &[Number { encoding, ..number }], &[1]).await;
        }
        if !lower(editor, &[number]).await {
            let value = editor.read(number).map_or(0, |(value, _)| value);
            alike.entry(value).or_default().push(number);
        }
    }
    for numbers in alike.into_values() {
        if (2..=MOST_ALIKE).contains(&numbers.len()) {
            lower(editor, &numbers).await;
        }
    }
}

fn value_of(editor: &Editor, numbers: &[Number]) -> u64 {
    editor.read(numbers[0]).map_or(0, |(value, _)| value)
}

/// Gives all of `numbers`, which have one value, the first of the lower `values` that hits, and says which.
async fn set(editor: &Editor<'_>, numbers: &[Number], values: &[u64]) -> Option<usize> {
    let before = value_of(editor, numbers);
    let mut around = editor.relations.borrow().clone();
    around.retain(|it| it.extent.contains(&numbers[0].place));
    let step = |&value: &u64| Move {
        lowered: Vec::from_iter(numbers.iter().map(|&it| (it, (before - value) as i64))),
        relations: around.clone(),
        ..Move::default()
    };
    let moves = Vec::from_iter(values.iter().take_while(|&&it| it < before).map(step));
    editor.make_first(&moves).await
}

/// Bisects for the lowest value above zero that hits, and returns whether that is a new one.
async fn lower(editor: &Editor<'_>, numbers: &[Number]) -> bool {
    let before = value_of(editor, numbers);
    // Most bytes are tags, which must be as they are. A size may have to stay even or a power of two.
    let mut first = vec![1, before.saturating_sub(1)];
    first.extend((before.is_multiple_of(2) && before > 2).then_some(before / 2));
    match set(editor, numbers, &first).await {
        None => return false,
        Some(0) => return true,
        Some(_) => {}
    }
    let mut too_low = 1;
    loop {
        let high = value_of(editor, numbers);
        let middle = |&low: &u64| match high / low {
            _ if high <= low + 1 => None,
            // The least value is likelier to be near the low end, so the digits are bisected first.
            4.. => Some(1 << (high.ilog2() + low.ilog2()).div_ceil(2)),
            _ => Some(low.midpoint(high)),
        };
        let rising = Vec::from_iter(successors(Some(too_low), middle));
        let Some(index) = set(editor, numbers, &rising[1..]).await else {
            return true;
        };
        too_low = rising[index];
    }
}

/// Takes one from a byte that cannot fall by itself and fills its neighbour, as 0x0100 falls to
/// 0x00ff. Then that neighbour is lowered, and so on.
pub(super) async fn borrow_all(editor: &Editor<'_>, needed: &Mask) {
    let Some(file) = editor.file() else { return };
    let usual = if is_little_endian(editor, &file) {
        -1
    } else {
        1
    };
    for start in (0..file.bytes.len()).filter(|&at| needed.contains(file.places[at])) {
        for toward_low in [usual, -usual] {
            let (before, mut high, mut has_threshold) = (editor.best(), start, false);
            while let Some(low) = high.checked_add_signed(toward_low)
                && low < file.bytes.len()
                && low.abs_diff(start) < WIDEST_NUMBER
                && let Some(is_least) = borrow(editor, [high, low].map(|at| file.places[at])).await
            {
                (high, has_threshold) = (low, has_threshold || is_least);
            }
            // With the wrong byte order this has raised the number, and a crash may well survive that.
            if high != start && (has_threshold || toward_low == usual) {
                break;
            }
            editor.accept(before);
        }
    }
}

/// `None` if nothing could be borrowed. Otherwise, whether the neighbour hits when it is full but
/// not when it is 1, which shows that it is the lower byte.
async fn borrow(editor: &Editor<'_>, [high, low]: [u32; 2]) -> Option<bool> {
    let [value, neighbour] = [high, low].map(|place| value_of(editor, &[byte_at(place)]));
    ((1..=16).contains(&value) && neighbour == 0).then_some(())?;
    let with = |low_value: u8| Move {
        writes: vec![(high, value as u8 - 1), (low, low_value)],
        ..Move::default()
    };
    let (before, values) = (editor.best(), &[1, 0xff][usize::from(value > 1)..]);
    let moves = Vec::from_iter(values.iter().copied().map(with));
    if values[editor.make_first(&moves).await?] == 1 {
        return Some(false);
    }
    lower(editor, &[byte_at(low)]).await;
    if value_of(editor, &[byte_at(low)]) == 1 {
        editor.accept(before);
        return None;
    }
    Some(true)
}

/// By the lengths that runs have shown, or else by where small numbers stand in aligned words.
fn is_little_endian(editor: &Editor, file: &BestFile) -> bool {
    let known = editor.relations.borrow();
    let proved = known.iter().find_map(|it| match it.number.encoding {
        Encoding::Little(2..) => Some(true),
        Encoding::Big(_) => Some(false),
        _ => None,
    });
    let original = editor.changes().contents().map_or(&[][..], |it| &it.bytes);
    let word = |place: &u32| original.get(*place as usize / 2 * 2..)?.first_chunk();
    let votes = file
        .places
        .iter()
        .take(1024)
        .filter_map(word)
        .map(|it| match it {
            [1..=0x3f, 0] => 1,
            [0, 1..=0x3f] => -1,
            _ => 0,
        });
    proved.unwrap_or_else(|| votes.sum::<i32>() >= 0)
}
