//! Finds rows of records by a pattern that recurs in them, where no length leads from one to the next.
//!
//! A cut from one occurrence to a later one takes out whole records, wherever in them the pattern lies.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::editor::BestFile;
use super::numbers::LikelyCount;
use super::resize::sort_by_weight;

/// The sizes of the patterns. A short one survives changed fields, and a long one tells blanked ones apart.
const PATTERN_SIZES: [usize; 2] = [3, 6];
/// How many of the commonest patterns of each size are looked at, and in how much of the file.
const MOST_PATTERNS: usize = 8;
const MOST_BYTES: usize = 32 << 10;
/// Fewer occurrences come by chance.
const SHORTEST_ROW: usize = 4;
/// How many rows are proposed, and how likely each must be to have a count.
const MOST_ROWS: usize = 3;
const LEAST_CHANCE: f64 = 0.1;

/// Adds the records of each row whose size is about the value of a number before it, and makes
/// that number likelier to be a count.
pub(super) fn counted(
    file: &BestFile,
    fill: u8,
    counts: &mut [LikelyCount],
    add: &mut impl FnMut(Range<usize>, u64, f64),
) {
    let bytes = &file.bytes[..file.bytes.len().min(MOST_BYTES)];
    let rows = PATTERN_SIZES
        .into_iter()
        .flat_map(|size| commonest(bytes, fill, size));
    let rows = rows.filter_map(|row| {
        let before = counts.partition_point(|it| it.number.place < file.places[row[0]]);
        Some((count_of(&counts[..before], row.len())?, row))
    });
    let mut rows = Vec::from_iter(rows);
    sort_by_weight(&mut rows, LEAST_CHANCE, |((_, chance), _)| *chance);
    for ((count, chance), row) in rows.into_iter().take(MOST_ROWS) {
        let weight = &mut counts[count].weight;
        *weight = weight.max(chance * row.len().min(12) as f64);
        for items in (0..=(row.len() - 1).ilog2()).map(|power| 1 << power) {
            for run in row.windows(items + 1).step_by(items) {
                add(
                    run[0]..run[items],
                    items as u64,
                    chance / (items as f64).sqrt(),
                );
            }
        }
    }
}

/// Which of the numbers `before` a row is likeliest to count its `records`, and with what chance.
/// The more numbers stand between the two, the likelier it is that one has such a value by accident.
fn count_of(before: &[LikelyCount], records: usize) -> Option<(usize, f64)> {
    // A record may lack the pattern, or have it twice.
    let (slack, mut passed) = (1 + records / 8, 0.0);
    let chances = before
        .iter()
        .enumerate()
        .rev()
        .filter_map(|(index, count)| {
            passed += count.weight;
            let odds = count.weight / passed * records as f64 / (2 * slack + 1) as f64;
            (count.value.abs_diff(records) <= slack).then_some((index, odds / (1.0 + odds)))
        });
    chances.max_by(|one, other| one.1.total_cmp(&other.1))
}

/// The offsets of each of the commonest patterns that start with a byte that is not blank.
fn commonest(bytes: &[u8], fill: u8, size: usize) -> Vec<Vec<usize>> {
    let mut rows = BTreeMap::<&[u8], Vec<usize>>::new();
    for (at, pattern) in bytes.windows(size).enumerate() {
        if pattern[0] != fill && pattern.iter().any(|&it| it != pattern[0]) {
            rows.entry(pattern).or_default().push(at);
        }
    }
    let mut rows = Vec::from_iter(rows.into_values().filter(|it| it.len() >= SHORTEST_ROW));
    rows.sort_by_key(|it| Reverse(it.len()));
    rows.truncate(MOST_PATTERNS);
    rows
}
