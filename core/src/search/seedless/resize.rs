//! Cuts a stretch while lowering the numbers that measure it, count it or point past it.
//!
//! A move is three choices: how much to cut, which lengths and offsets follow, and which count
//! falls. Each choice has a weight, and moves are tried in the order of their products. What a hit
//! shows is kept as likely for every later cut, and is dropped when a hit does without it.

use std::collections::BTreeMap;

use super::editor::{Editor, Move, Number, Relation};
use super::numbers::Numbers;
use super::stretches::{self, Stretch};
use crate::Mask;
use crate::number::Encoding;

/// The chance that a relation which has hit holds for another cut in its extent: if the bytes still
/// suggest that, and if they do not.
const PROVED: f64 = 0.95;
const DOUBTED: f64 = 0.65;
/// The most relations, and the most counts, that are weighed for one stretch.
const MOST_RELATIONS: usize = 48;
const MOST_COUNTS: usize = 24;
/// The most moves for one stretch in any sweep, and in one whose moves must be worth 1.
const MOST_MOVES: usize = 400;
const MOVES_PER_WORTH: f64 = 2.5;
/// How far after the length of a list its count may stand.
const COUNT_REACH: u32 = 8;
/// The sizes of most records divide the largest of these that fits.
const ROUND_SIZES: [u32; 9] = [720_720, 64_000, 5040, 840, 240, 60, 48, 24, 12];

/// A count that a hit has borne out.
#[derive(Clone, Copy, PartialEq)]
struct ProvedCount {
    number: Number,
    /// How many bytes went with one item.
    size: u32,
}

/// The numbers that fall with a cut other than by its size, and the sizes that suit them.
#[derive(Clone)]
struct CountChoice {
    lowered: Vec<(Number, i64)>,
    /// The places of an operation's code, which goes with its data.
    code: Mask,
    size: u32,
    weight: f64,
}

/// A relation, and the chance that it holds for one cut.
struct Weighed {
    relation: Relation,
    chance: f64,
    /// The same in a file that has only offsets, and in one that has only lengths.
    among_kind: [f64; 2],
}

impl Weighed {
    fn of(relation: &Relation, chance: f64) -> Self {
        Self {
            relation: relation.clone(),
            chance,
            among_kind: [chance; 2],
        }
    }
}

pub(super) struct Resizer<'a> {
    editor: &'a Editor<'a>,
    counts: Vec<ProvedCount>,
    /// The sizes of cuts that hit where smaller ones did not.
    periods: Vec<u32>,
}

fn sort_by_weight<T>(all: &mut Vec<T>, least: f64, weight: impl Fn(&T) -> f64) {
    all.retain(|it| weight(it) >= least);
    all.sort_by(|one, other| weight(other).total_cmp(&weight(one)));
    all.truncate(MOST_MOVES);
}

impl<'a> Resizer<'a> {
    pub fn new(editor: &'a Editor<'a>) -> Self {
        Self {
            editor,
            counts: Vec::new(),
            periods: Vec::new(),
        }
    }

    /// Tries each move that is worth at least `least`, on the stretches that are worth most first.
    pub async fn sweep(&mut self, needed: &Mask, is_text: bool, least: f64) {
        let (editor, mut numbers) = (self.editor, Numbers::default());
        let mut all = stretches::gaps(editor);
        if let Some(file) = editor.file() {
            numbers = Numbers::of(editor, &file, needed, is_text);
            all.extend(stretches::others(editor, &file, &mut numbers, least));
        }
        all.sort_by(|one, other| other.worth().total_cmp(&one.worth()));
        for stretch in all {
            if editor.is_tired() {
                return;
            }
            let is_whole = stretch.places.is_subset(&editor.lab.progress().best);
            if is_whole || stretch.is_gap {
                self.cut(stretch, &numbers, least).await;
            }
        }
    }

    /// Cuts the stretch, or as much of a gap as will go.
    pub async fn cut(&mut self, mut stretch: Stretch, numbers: &Numbers, least: f64) {
        loop {
            stretch.places = stretch.places.intersection(&self.editor.best());
            let mut moves = self.moves(&stretch, numbers, least / stretch.worth());
            let share = if stretch.is_gap {
                stretch.worth().clamp(1.0, 4.0)
            } else {
                1.0
            };
            moves.truncate((share * MOVES_PER_WORTH / least) as usize);
            let Some(index) = self.editor.make_first(&moves).await else {
                return;
            };
            self.learn(&moves[index]);
            if !stretch.is_gap {
                return;
            }
            let size = moves[index].cut.intersection(&stretch.places).len();
            match size == moves[index].cut.len() {
                true => self.repeat(&stretch.places, &moves[index]).await,
                false => self.periods.push(size),
            }
        }
    }

    fn learn(&mut self, hit: &Move) {
        let mut known = self.editor.relations.borrow_mut();
        known.retain(|it| {
            let is_used = hit.relations.iter().any(|used| used.number == it.number);
            let is_refuted = hit.cut.is_subset(&it.extent.clone().into())
                && hit.cut.len().is_multiple_of(it.unit)
                && hit.lowered.iter().all(|(number, _)| *number != it.number);
            !is_used && !is_refuted && self.editor.read(it.number).is_some()
        });
        known.extend(hit.relations.iter().cloned());
        known.sort_by_key(|it| it.number.place);
        for &(number, by) in &hit.lowered {
            let size = (u64::from(hit.cut.len()) / by.unsigned_abs()).max(1) as u32;
            self.counts.retain(|it| it.number != number);
            self.counts.push(ProvedCount { number, size });
        }
    }

    /// Cuts as many times more from the gap as it can, and then the parts of what `hit` cut.
    async fn repeat(&mut self, gap: &Mask, hit: &Move) {
        let (editor, size) = (self.editor, hit.cut.len());
        let left = || gap.intersection(&editor.best());
        let scaled = |bytes: u32, times: u32| {
            let cut = left().by_rank(0..bytes);
            let lowered = (hit.lowered.iter()).map(|&(it, by)| (it, by * i64::from(times)));
            Move {
                relations: hit.relations.iter().map(|it| widened(it, &cut)).collect(),
                lowered: lowered.collect(),
                cut,
                ..Move::default()
            }
        };
        let room = |size: u32| {
            let value = |number| editor.read(number).map_or(0, |(value, _)| value);
            let lengths = hit.relations.iter();
            let lengths = lengths.map(|it| value(it.number) * u64::from(it.unit) / u64::from(size));
            let counts = hit
                .lowered
                .iter()
                .filter(|it| it.1 > 0)
                .map(|&(number, by)| value(number) / by as u64);
            let most = u64::from(left().len() / size);
            lengths.chain(counts).fold(most, u64::min) as u32
        };
        let cut_many = async |size: u32| {
            // Mostly all can go but a little, so what is spared doubles until a cut hits.
            let all = room(size);
            let spared = [0, 1, 4].into_iter().filter(|&it| 2 * it < all);
            let moves = Vec::from_iter(spared.map(|it| scaled((all - it) * size, all - it)));
            editor.make_first(&moves).await;
            let mut times = room(size).checked_ilog2().map_or(0, |power| 1 << power);
            while times > 0 {
                if times <= room(size) {
                    editor.make_one(scaled(times * size, times)).await;
                }
                times /= 2;
            }
        };
        cut_many(size).await;
        let mut period = size;
        for factor in [2, 3, 5, 7, 11, 13]
            .into_iter()
            .filter(|_| hit.lowered.is_empty())
        {
            while period % factor == 0
                && room(period / factor) > 0
                && editor.make_one(scaled(period / factor, 1)).await
            {
                period /= factor;
                cut_many(period).await;
            }
        }
        if !self.periods.contains(&period) && period > 1 && !left().is_empty() {
            self.periods.push(period);
        }
    }

    /// The likeliest first.
    fn moves(&self, stretch: &Stretch, numbers: &Numbers, least: f64) -> Vec<Move> {
        if stretch.places.is_empty() || least > 1.0 {
            return Vec::new();
        }
        let relations = self.relations(stretch, numbers);
        let subsets = subsets(&relations, least);
        let mut choices = self.sizes(stretch, &relations);
        choices.extend(self.counts(stretch, numbers, &relations, least));
        sort_by_weight(&mut choices, least, |it| it.weight);

        let mut pairs = Vec::new();
        for choice in &choices {
            let likely = subsets
                .iter()
                .map(|&(set, own)| (choice, set, choice.weight * own));
            pairs.extend(likely.take_while(|it| it.2 >= least));
        }
        sort_by_weight(&mut pairs, least, |it| it.2);
        let step = |(choice, set, _): (&CountChoice, u64, f64)| {
            let cut = stretch.places.by_rank(0..choice.size);
            let chosen = (relations.iter().enumerate()).filter(|(index, _)| set >> index & 1 == 1);
            let is_count = |it: &Relation| choice.lowered.iter().any(|own| own.0 == it.number);
            let chosen = chosen.map(|(_, it)| widened(&it.relation, &cut));
            let chosen = chosen.filter(|it| choice.size.is_multiple_of(it.unit) && !is_count(it));
            let mut relations = Vec::from_iter(chosen);
            relations.sort_by_key(|it| it.number.place);
            Move {
                relations,
                lowered: choice.lowered.clone(),
                cut: cut.union(&choice.code),
                ..Move::default()
            }
        };
        pairs.into_iter().map(step).collect()
    }

    /// The lengths and offsets that a cut of the stretch may have to lower, with their chances.
    fn relations(&self, stretch: &Stretch, numbers: &Numbers) -> Vec<Weighed> {
        let (places, known) = (&stretch.places, self.editor.relations.borrow());
        let middle = places.by_rank(places.len() / 2..places.len() / 2 + 1);
        let probe = if stretch.is_gap { places } else { &middle };
        let (first, last) = (probe.iter().next(), probe.ranges().last().map(|it| it.end));
        let covers = |it: &Relation| Some(it.extent.start) < last && first < Some(it.extent.end);
        let mut by_key: BTreeMap<_, (Weighed, f64)> = BTreeMap::new();
        for it in numbers.relations.iter().filter(|it| covers(&it.relation)) {
            let (sum, best) = by_key
                .entry(it.key())
                .or_insert_with(|| (Weighed::of(&it.relation, 0.0), 0.0));
            if it.chance > *best {
                (sum.relation, *best) = (it.relation.clone(), it.chance);
            }
            sum.chance = (sum.chance + it.chance).min(0.93);
            sum.among_kind[usize::from(it.is_length)] += it.chance_among_its_kind;
        }
        let mut new = Vec::from_iter(by_key.into_values().map(|it| it.0));
        new.sort_by(|one, other| other.chance.total_cmp(&one.chance));
        let proved = known.iter().filter(|it| covers(it)).map(|it| {
            let is_near =
                |other: &Weighed| other.relation.number.place.abs_diff(it.number.place) <= 1;
            Weighed::of(
                it,
                if new.iter().any(is_near) {
                    PROVED
                } else {
                    DOUBTED
                },
            )
        });
        let (mut all, mut taken) = (Vec::from_iter(proved), Mask::default());
        all.extend(new.into_iter().take(MOST_RELATIONS));
        all.retain(|it| {
            let read = self
                .editor
                .read(it.relation.number)
                .filter(|(value, _)| *value > 0);
            let own = read.map(|(_, own)| Mask::from_iter(own));
            let own =
                own.filter(|own| !own.meets(&taken) && (stretch.is_gap || !own.meets(places)));
            own.inspect(|own| taken = taken.union(own)).is_some()
        });
        all.truncate(MOST_RELATIONS);
        all
    }

    /// How much to cut if no count falls.
    fn sizes(&self, stretch: &Stretch, relations: &[Weighed]) -> Vec<CountChoice> {
        let whole = stretch.places.len();
        let mut sizes = vec![(whole, if stretch.is_gap { 0.5 } else { 1.0 })];
        if stretch.is_gap {
            // A multiple of four keeps most formats aligned.
            let usual = [16, 4, 1].into_iter().find(|it| it * it <= 2 * whole);
            sizes.extend(usual.map(|size| (size, 1.0)));
            sizes.extend([(1, 0.4), (2, 0.12), (4, 0.12), (8, 0.12)]);
            let round = ROUND_SIZES.into_iter().filter(|&size| size < whole);
            sizes.extend(round.zip([0.3, 0.05]));
            sizes.push((1 << (whole / 2).max(1).ilog2(), 0.1));
            sizes.extend((3..=64).map(|size| (size, 0.06 / f64::from(size).sqrt())));
            sizes.extend(
                self.periods
                    .iter()
                    .rev()
                    .zip([0.6, 0.2])
                    .map(|(a, b)| (*a, b)),
            );
            let paged = relations.iter().filter(|it| it.relation.unit > 4);
            sizes.extend(paged.map(|it| (it.relation.unit, it.chance)));
        }
        let choice = |(size, weight)| CountChoice {
            lowered: Vec::new(),
            code: Mask::default(),
            size,
            weight,
        };
        sizes.retain(|&(size, _)| size <= whole);
        sizes.into_iter().map(choice).collect()
    }

    /// The number, and if it is a full byte, that byte together with the one before it or after it.
    fn widenings(&self, number: Number) -> impl Iterator<Item = Number> {
        let is_full = number.encoding == Encoding::Little(1)
            && self.editor.read(number).is_some_and(|it| it.0 == 0xff);
        let before = self.editor.kept().intersection(&Mask::full(number.place));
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

    /// Ways to lower a count, a dimension, an exponent or a flag along with the cut.
    fn counts(
        &self,
        stretch: &Stretch,
        numbers: &Numbers,
        relations: &[Weighed],
        least: f64,
    ) -> Vec<CountChoice> {
        let start = stretch.places.iter().next().unwrap_or(0);
        let (before, after) = (numbers.counts)
            .split_at((numbers.counts).partition_point(|it| it.number.place < start));
        let known = self.editor.relations.borrow();
        let mut likely = Vec::new();
        // A count mostly stands a little before what it counts.
        for (side, share) in [
            (Vec::from_iter(before.iter().rev()), 1.0),
            (after.iter().collect(), 0.2),
        ] {
            let mut rank = 1.0;
            for count in side.into_iter().take(8 * MOST_COUNTS) {
                if known.iter().all(|it| it.number != count.number) {
                    likely.push((count.number, share * count.weight / (rank + 2.0)));
                    rank += count.weight.min(1.0);
                }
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
        let mut proved = self.counts.clone();
        proved.sort_by_key(|it| (it.number.place > start, it.number.place.abs_diff(start)));
        likely.extend(
            proved
                .iter()
                .zip([0.9, 0.4, 0.2])
                .map(|(it, weight)| (it.number, weight)),
        );
        sort_by_weight(&mut likely, least, |it| it.1);
        likely.truncate(MOST_COUNTS);

        let mut choices = Vec::new();
        for &(number, weight) in &likely {
            let Some((value, own)) = self.editor.read(number) else {
                continue;
            };
            let own_places = Mask::from_iter(own);
            if value == 0 || stretch.items == 0 || own_places.meets(&stretch.places) {
                continue;
            }
            let proved = proved.iter().find(|it| it.number == number);
            let has_value = |other: &&(Number, f64)| {
                other.0.place != number.place
                    && self.editor.read(other.0).is_some_and(|it| it.0 == value)
            };
            // A count may be given twice, and a flag or a type may stand for the whole stretch.
            let twin = (value > 1 && 0.2 * weight >= least).then(|| likely.iter().find(has_value));
            let code = if number.place > start { 0.6 } else { 0.1 };
            let mut ways = vec![
                (vec![(number, stretch.items as i64)], 1.0),
                (Vec::new(), code),
            ];
            let both =
                |&(twin, _): &(Number, f64)| [number, twin].map(|it| (it, stretch.items as i64));
            ways.extend(twin.flatten().map(|it| (both(it).into(), 0.2)));
            let steps = [
                (value, 0.25),
                (1 << value.ilog2(), 0.08),
                (2, 0.05),
                (16, 0.05),
            ];
            let steps = steps.into_iter().filter(|&(by, _)| by > 1 && by <= value);
            ways.extend(steps.map(|(by, share)| (vec![(number, by as i64)], share)));
            // Or filler may stand where a larger number would do, as before an overflow.
            let wider = self.widenings(number).filter(|_| stretch.is_gap);
            ways.extend(wider.map(|it| (vec![(it, -1)], 0.1)));
            for (size, share) in item_sizes(
                stretch,
                value,
                proved.map(|it| it.size).or(self.periods.last().copied()),
            ) {
                let likely = ways.iter().filter(|way| weight * share * way.1 >= least);
                choices.extend(likely.map(|(lowered, own)| CountChoice {
                    lowered: lowered.clone(),
                    code: if lowered.is_empty() {
                        own_places.clone()
                    } else {
                        Mask::default()
                    },
                    size,
                    weight: weight * share * own,
                }));
            }
        }
        choices
    }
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
        (even.saturating_sub(1), 0.08),
        (whole, 0.1),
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

/// The relation with all of `cut` in its extent.
fn widened(relation: &Relation, cut: &Mask) -> Relation {
    let mut extent = relation.extent.clone();
    for run in cut.ranges() {
        extent = extent.start.min(run.start)..extent.end.max(run.end);
    }
    Relation {
        extent,
        ..*relation
    }
}

/// Sets of the `relations` as bits, the likeliest first, each with its chance over that of the first.
fn subsets(relations: &[Weighed], least: f64) -> Vec<(u64, f64)> {
    let those = |is_in: &dyn Fn(&Weighed) -> bool| {
        let chosen = relations.iter().enumerate().filter(|it| is_in(it.1));
        chosen.fold(0, |set, (index, _)| set | 1 << index)
    };
    let mut sets = vec![(those(&|it| it.chance > 0.5), 1.0)];
    for (index, &Weighed { chance, .. }) in relations.iter().enumerate() {
        // The chances are rough, so none is trusted far.
        let odds = (chance.min(1.0 - chance) / chance.max(1.0 - chance)).max(0.03);
        let toggled = sets
            .iter()
            .map(|&(set, weight)| (set ^ 1 << index, weight * odds));
        sets.extend(Vec::from_iter(toggled));
        sort_by_weight(&mut sets, least, |it| it.1);
    }
    // The end of a record is only a guess, so the cut may lie outside the innermost ones.
    let lengths = relations
        .iter()
        .filter(|it| it.chance > 0.5 && it.relation.is_length());
    let mut places = Vec::from_iter(lengths.map(|it| it.relation.number.place));
    places.sort_unstable();
    let outer = places.iter().rev().zip(1..=6).map(|(&inner, count)| {
        let is_outer = |it: &Weighed| !it.relation.is_length() || it.relation.number.place < inner;
        (
            those(&|it| it.chance > 0.5 && is_outer(it)),
            0.2 / f64::from(count),
        )
    });
    // Nor are they independent: a format may have one kind of number, and a target may check none.
    for (set, weight) in [
        (those(&|it| it.among_kind[1] > 0.5), 0.6),
        (those(&|it| it.among_kind[0] > 0.5), 0.4),
        (those(&|it| it.chance > 0.9), 0.4),
        (those(&|it| it.chance > 0.15), 0.25),
        (0, 0.1),
    ]
    .into_iter()
    .chain(outer)
    {
        sets.retain(|&(other, own)| other != set || own > weight);
        sets.extend(sets.iter().all(|it| it.0 != set).then_some((set, weight)));
    }
    sort_by_weight(&mut sets, least, |it| it.1);
    sets
}
