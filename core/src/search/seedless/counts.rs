//! Chooses a count, a dimension, an exponent, a flag or an operation's code to go with a cut.

use super::editor::{Editor, Number};
use super::numbers::Numbers;
use super::relations::Weighed;
use super::resize::sort_by_weight;
use super::stretches::Stretch;
use crate::Mask;
use crate::number::Encoding;

/// The most counts that are weighed for one stretch.
const MOST_COUNTS: usize = 24;
/// How far after the length of a list its count may stand.
const COUNT_REACH: u32 = 8;
/// With more bytes that matter than this, they are not each tried as a count.
const MOST_TRIED_ALONE: u32 = 64;
/// How many of the last bytes of a file are taken for the codes of operations.
const MOST_CODES: u32 = 24;

/// A count that a hit has borne out.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ProvedCount {
    pub number: Number,
    /// How many bytes went with one item.
    pub size: u32,
}

/// Where a count that has hit stood before its items. Other records of that kind have theirs there too.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct CountLayout {
    encoding: Encoding,
    /// How many bytes there are from the count to its first blank item.
    distance: u32,
    /// How many bytes went with one item.
    size: u32,
}

impl CountLayout {
    /// `None` unless the count stands just before the `cut` with which it has fallen.
    pub fn of(editor: &Editor, count: ProvedCount, cut: &Mask) -> Option<Self> {
        let between = count.number.place..cut.iter().next()?;
        let distance = Mask::from(between).intersection(&editor.kept()).len();
        (1..=COUNT_REACH).contains(&distance).then_some(Self {
            encoding: count.number.encoding,
            distance,
            size: count.size,
        })
    }

    /// Ways to cut all the items of a gap that is laid out like this, or all but one.
    pub fn choices(self, editor: &Editor, gap: &Mask) -> Option<[CutChoice; 2]> {
        let before = editor.kept().intersection(&Mask::full(gap.iter().next()?));
        let rank = before.len().checked_sub(self.distance)?;
        let number = Number {
            place: before.by_rank(rank..rank + 1).iter().next()?,
            encoding: self.encoding,
        };
        let (value, _) = editor.read(number)?;
        let items = u32::try_from(value)
            .ok()
            .filter(|it| (2..=gap.len() / self.size).contains(it))?;
        Some(
            [(items, 1.0), (items - 1, 0.6)].map(|(by, weight)| CutChoice {
                lowered: vec![(number, by.into())],
                code: Mask::default(),
                size: by * self.size,
                weight,
            }),
        )
    }
}

/// How much to cut of a stretch, and what goes with that other than lengths and offsets.
#[derive(Clone, Default)]
pub(super) struct CutChoice {
    pub lowered: Vec<(Number, i64)>,
    /// The places of an operation's code, which goes with its data.
    pub code: Mask,
    pub size: u32,
    pub weight: f64,
}

/// The numbers that may count what the stretch holds, the likeliest first. `proved` is in that order too.
pub(super) fn likely_counts(
    editor: &Editor,
    stretch: &Stretch,
    numbers: &Numbers,
    relations: &[Weighed],
    proved: &[ProvedCount],
) -> Vec<(Number, f64)> {
    let start = stretch.places.iter().next().unwrap_or(0);
    let (before, after) =
        (numbers.counts).split_at((numbers.counts).partition_point(|it| it.number.place < start));
    let known = editor.relations.borrow();
    let mut likely = Vec::new();
    // A count mostly stands a little before what it counts.
    for (side, share) in [
        (Vec::from_iter(before.iter().rev()), 1.0),
        (after.iter().collect(), 0.2),
    ] {
        let mut rank = 1.0;
        for count in side.into_iter().take(8 * MOST_COUNTS) {
            // A length that has fallen with a cut may have done so without need.
            let is_known = known.iter().any(|it| it.number == count.number);
            let weight = count.weight * if is_known { 0.2 } else { 1.0 };
            likely.push((count.number, share * weight / (rank + 2.0)));
            rank += weight.min(1.0);
        }
    }
    // It is often the first thing in the record that holds the list.
    let holders = relations
        .iter()
        .filter(|it| it.chance > 0.5 && it.relation.is_length());
    if let Some(holder) = holders.map(|it| it.relation.extent.start).max() {
        let first = &before[before.partition_point(|it| it.number.place < holder)..];
        let first = first
            .iter()
            .take_while(|it| it.number.place < holder + COUNT_REACH);
        let share = likely.iter().map(|it| it.1).sum::<f64>().max(0.5);
        likely.extend(
            first
                .take(3)
                .zip([1.0, 0.4, 0.2])
                .map(|(it, own)| (it.number, share * own)),
        );
    }
    let total = likely.iter().map(|it| it.1).sum::<f64>().max(0.05);
    likely.iter_mut().for_each(|it| it.1 /= total);

    let proved = proved.iter().zip([0.9, 0.4, 0.2]);
    likely.extend(proved.map(|(it, weight)| (it.number, weight)));
    sort_by_weight(&mut likely, 0.0, |it| it.1);
    likely.truncate(MOST_COUNTS);
    likely
}

/// Ways to change one of the `likely` counts along with the cut, each worth at least `least`.
/// `item_size` gives the size that earlier hits suggest for the items of a count.
pub(super) fn with_counts(
    editor: &Editor,
    stretch: &Stretch,
    likely: &[(Number, f64)],
    item_size: impl Fn(Number) -> Option<u32>,
    least: f64,
) -> Vec<CutChoice> {
    let (mut choices, items) = (Vec::new(), stretch.items as i64);
    for &(number, weight) in likely.iter().filter(|it| it.1 >= least && items > 0) {
        let Some((value, own)) = editor.read(number) else {
            continue;
        };
        if value == 0 || Mask::from_iter(own).meets(&stretch.places) {
            continue;
        }
        let mut ways = vec![(vec![(number, items)], 1.0)];
        // A count may be given twice.
        let has_value = |other: &&(Number, f64)| {
            other.0.place != number.place && editor.read(other.0).is_some_and(|it| it.0 == value)
        };
        if value > 1
            && 0.2 * weight >= least
            && let Some(&(twin, _)) = likely.iter().find(has_value)
        {
            ways.push((vec![(number, items), (twin, items)], 0.2));
        }
        // A flag or a type may stand for the whole stretch.
        let steps = [
            (value, 0.25),
            (1 << value.ilog2(), 0.08),
            (2, 0.05),
            (16, 0.05),
        ];
        let steps = steps.into_iter().filter(|&(by, _)| by > 1 && by <= value);
        ways.extend(steps.map(|(by, share)| (vec![(number, by as i64)], share)));
        for (size, share) in item_sizes(stretch, value, item_size(number)) {
            let likely = ways.iter().filter(|way| weight * share * way.1 >= least);
            choices.extend(likely.map(|(lowered, own)| CutChoice {
                lowered: lowered.clone(),
                code: Mask::default(),
                size,
                weight: weight * share * own,
            }));
        }
    }
    choices
}

/// Cuts one byte of a gap while any one byte that matters falls or rises by one. Filler may stand
/// where a larger number would do, as before an overflow.
pub(super) fn by_one(editor: &Editor, stretch: &Stretch) -> Vec<CutChoice> {
    let valued = editor
        .changes()
        .unblanked(&editor.best())
        .without(&stretch.places);
    let places = valued
        .iter()
        .filter(|_| stretch.is_gap && valued.len() <= MOST_TRIED_ALONE);
    let numbers = places.map(|place| Number {
        place,
        encoding: Encoding::Little(1),
    });
    let ways = numbers.flat_map(|number| {
        let rising = widenings(editor, number).map(|it| (it, -1));
        rising.chain([(number, 1)])
    });
    let choice = |way| CutChoice {
        lowered: vec![way],
        code: Mask::default(),
        size: 1,
        weight: 0.3 / f64::from(valued.len()),
    };
    ways.map(choice).collect()
}

/// Ways to cut one of the file's last bytes along with the stretch. A fuzzer's harness often takes
/// the code of an operation from the end of its input, and that operation's data from the start.
pub(super) fn with_codes(
    editor: &Editor,
    stretch: &Stretch,
    item_size: Option<u32>,
) -> Vec<CutChoice> {
    let (kept, end) = (
        editor.kept(),
        stretch.places.ranges().last().map_or(0, |run| run.end),
    );
    let later = editor
        .changes()
        .unblanked(&editor.best())
        .without(&Mask::full(end));
    let last = later.by_rank(later.len().saturating_sub(MOST_CODES)..later.len());
    let (sizes, mut choices) = (item_sizes(stretch, 1, item_size), Vec::new());
    // The more bytes matter, the less likely it is that any of them is such a code.
    let share = (8.0 / f64::from(later.len())).min(1.0);
    // Data that nothing depends on has been blanked, and a few zeros are mostly part of a number.
    let is_data = stretch.is_gap && stretch.places.len() > 3;
    let share = share * if is_data { 1.0 } else { 0.1 };
    for (place, rank) in last.iter().zip((1..=last.len()).rev()) {
        // The byte before a code may give the size of its data.
        let before = kept.intersection(&Mask::full(place + 1));
        for width in 1..=2 {
            let code = before.by_rank(before.len().saturating_sub(width)..before.len());
            choices.extend(sizes.iter().map(|&(size, weight)| CutChoice {
                lowered: Vec::new(),
                code: code.clone(),
                size,
                weight: 0.5 * share * weight / f64::from(rank * width).sqrt(),
            }));
        }
    }
    choices
}

/// The number, and if it is a full byte, that byte together with the one before it or after it.
fn widenings(editor: &Editor, number: Number) -> impl Iterator<Item = Number> {
    let is_full = number.encoding == Encoding::Little(1)
        && editor.read(number).is_some_and(|it| it.0 == 0xff);
    let before = editor.kept().intersection(&Mask::full(number.place));
    let before = before
        .ranges()
        .last()
        .map(|it| (it.end - 1, Encoding::Big(2)));
    let wider = before
        .into_iter()
        .chain([(number.place, Encoding::Little(2))]);
    let wider = wider
        .filter(move |_| is_full)
        .map(|(place, encoding)| Number { place, encoding });
    wider.chain([number])
}

/// How many bytes may go when a count of this `value` falls by one.
fn item_sizes(stretch: &Stretch, value: u64, proved: Option<u32>) -> Vec<(u32, f64)> {
    let whole = stretch.places.len();
    if !stretch.is_gap {
        return vec![(whole, 0.8)];
    }
    let even = (u64::from(whole) / value) as u32;
    let mut sizes = vec![
        (1, 0.5),
        (even, 0.4),
        // One of the items may be needed, and so lie outside the gap.
        ((u64::from(whole) / (value - 1).max(1)) as u32, 0.3),
        (even.saturating_sub(1), 0.08),
        (whole, 0.35),
    ];
    sizes.extend(proved.map(|size| (size, 0.9)));
    sizes.extend([2, 4].map(|size| (size, 0.2)));
    sizes.extend([3, 6, 8, 12, 16].map(|size| (size, 0.1)));
    sizes.extend((5..=40).map(|size| (size, 0.025)));
    let even_shares = (2..=8).filter(|&count| whole.is_multiple_of(count));
    sizes.extend(even_shares.map(|count| (whole / count, 0.15)));
    // An exponent halves a table, and a flag takes all of it away.
    for (most, odd) in [(whole / 2, 1), (whole / 2, 3), (whole, 1), (whole, 3)] {
        sizes.extend(
            (most / odd)
                .checked_ilog2()
                .map(|power| (odd << power, 0.1)),
        );
    }
    sizes.retain(|(size, _)| (1..=whole).contains(size));
    sizes
}
