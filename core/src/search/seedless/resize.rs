//! Cuts a stretch while lowering the numbers that measure it, count it or point past it.
//!
//! A move is three choices: how much to cut, which lengths and offsets follow, and which count
//! falls. Each choice has a weight, and moves are tried in the order of their products. What a hit
//! shows is kept as likely for every later cut, and is dropped when a hit does without it.

use super::counts::{self, CountLayout, CutChoice, ProvedCount};
use super::editor::{Editor, Move, Relation};
use super::numbers::Numbers;
use super::relations::{self, Weighed, widened};
use super::stretches::{self, Stretch};
use crate::Mask;

/// The most moves for one stretch in any sweep, and in one whose moves must be worth 1.
const MOST_MOVES: usize = 400;
const MOVES_PER_WORTH: f64 = 2.5;
/// What all gaps together are worth for their share of the file, beside what each is for its size.
const WORTH_OF_FILE: f64 = 32.0;
/// How many of the layouts that have hit are tried on each gap.
const MOST_LAYOUTS: usize = 3;
/// A number that counts more bytes than this as one counts pages or rows.
const WORD: u32 = 4;
/// The sizes of most records divide the largest of these that fits.
const ROUND_SIZES: [u32; 9] = [720_720, 64_000, 5040, 840, 240, 60, 48, 24, 12];

pub(super) struct Resizer<'a> {
    editor: &'a Editor<'a>,
    counts: Vec<ProvedCount>,
    /// The latest comes last.
    layouts: Vec<CountLayout>,
    /// The sizes of cuts that hit where smaller ones did not.
    periods: Vec<u32>,
}

pub(super) fn sort_by_weight<T>(all: &mut Vec<T>, least: f64, weight: impl Fn(&T) -> f64) {
    all.retain(|it| weight(it) >= least);
    all.sort_by(|one, other| weight(other).total_cmp(&weight(one)));
    all.truncate(MOST_MOVES);
}

impl<'a> Resizer<'a> {
    pub fn new(editor: &'a Editor<'a>) -> Self {
        Self {
            editor,
            counts: Vec::new(),
            layouts: Vec::new(),
            periods: Vec::new(),
        }
    }

    /// Tries each move that is worth at least `least`, on the stretches that are worth most first.
    pub async fn sweep(&mut self, needed: &Mask, least: f64) {
        let (editor, mut numbers) = (self.editor, Numbers::default());
        let mut all = stretches::gaps(editor);
        if let Some(file) = editor.file() {
            numbers = Numbers::of(editor, &file, needed);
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
            // A few zeros are likelier to be the high bytes of a number than filler.
            let spare = stretch.places.len().saturating_sub(WORD);
            let share = f64::from(spare) / f64::from(self.editor.size());
            let share = if stretch.is_gap {
                WORTH_OF_FILE * share
            } else {
                0.0
            };
            let mut moves = self.moves(&stretch, numbers, least / stretch.worth().max(share));
            let quota = if stretch.is_gap {
                stretch.worth().clamp(1.0, 4.0).max(share / 2.0)
            } else {
                1.0
            };
            moves.truncate((quota * MOVES_PER_WORTH / least) as usize);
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
            let count = ProvedCount { number, size };
            self.counts.push(count);
            if let Some(layout) = CountLayout::of(self.editor, count, &hit.cut) {
                self.layouts.retain(|it| *it != layout);
                self.layouts.push(layout);
            }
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
        let all = relations::around(self.editor, stretch, numbers);
        let (pages, relations): (Vec<_>, _) =
            all.into_iter().partition(|it| it.relation.unit > WORD);
        let subsets = relations::subsets(&relations, least);
        let choices = self.choices(stretch, numbers, &relations, least);
        let mut pairs = Vec::new();
        for choice in &choices {
            let likely = (subsets.iter()).map(|&(set, own)| (choice, set, choice.weight * own));
            pairs.extend(likely.take_while(|it| it.2 >= least));
        }
        sort_by_weight(&mut pairs, least, |it| it.2);
        let step = |(choice, set, weight): (&CutChoice, u64, f64)| {
            let chosen = (relations.iter().enumerate()).filter(|(index, _)| set >> index & 1 == 1);
            (move_of(stretch, choice, chosen.map(|it| it.1)), weight)
        };
        let mut moves = Vec::from_iter(pairs.into_iter().map(step));
        // The number of a page, or a count of rows, says by itself how much to cut.
        let (whole, is_gap) = (stretch.places.len(), stretch.is_gap);
        let proved = || pages.iter().chain(&relations).filter(|it| it.is_proved);
        for page in pages.iter().filter(|it| it.relation.unit <= whole) {
            let size = if is_gap { page.relation.unit } else { whole };
            let choice = CutChoice {
                size,
                ..CutChoice::default()
            };
            let others = proved().filter(|it| !std::ptr::eq(*it, page));
            if size.is_multiple_of(page.relation.unit) {
                moves.push((move_of(stretch, &choice, others.chain([page])), page.chance));
            }
        }
        // All those chances can be wrong. Where few bytes matter, each is tried in the simplest way too.
        for choice in &counts::by_one(self.editor, stretch) {
            moves.push((move_of(stretch, choice, proved()), choice.weight));
            moves.push((move_of(stretch, choice, std::iter::empty()), choice.weight));
        }
        sort_by_weight(&mut moves, least, |it| it.1);
        moves.into_iter().map(|it| it.0).collect()
    }

    fn choices(
        &self,
        stretch: &Stretch,
        numbers: &Numbers,
        relations: &[Weighed],
        least: f64,
    ) -> Vec<CutChoice> {
        let (editor, start) = (self.editor, stretch.places.iter().next().unwrap_or(0));
        let mut proved = self.counts.clone();
        proved.sort_by_key(|it| (it.number.place > start, it.number.place.abs_diff(start)));
        let likely = counts::likely_counts(editor, stretch, numbers, relations, &proved);
        let period = numbers.period.or(self.periods.last().copied());
        let item_size = |number| {
            let own = proved.iter().find(|it| it.number == number);
            own.map(|it| it.size).or(period)
        };
        let mut choices = Vec::new();
        for layout in self
            .layouts
            .iter()
            .rev()
            .take(MOST_LAYOUTS)
            .filter(|_| stretch.is_gap)
        {
            choices.extend(
                layout
                    .choices(editor, &stretch.places)
                    .into_iter()
                    .flatten(),
            );
        }
        choices.extend(self.sizes(stretch));
        choices.extend(counts::with_counts(
            editor, stretch, &likely, item_size, least,
        ));
        choices.extend(counts::with_codes(editor, stretch, period));
        sort_by_weight(&mut choices, least, |it| it.weight);
        choices
    }

    /// How much to cut if no count falls.
    fn sizes(&self, stretch: &Stretch) -> Vec<CutChoice> {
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
            sizes.extend(self.periods.iter().copied().rev().zip([0.6, 0.2]));
        }
        let choice = |(size, weight)| CutChoice {
            size,
            weight,
            ..CutChoice::default()
        };
        sizes.retain(|&(size, _)| size <= whole);
        sizes.into_iter().map(choice).collect()
    }
}

/// Cuts the start of the stretch, while those of the `relations` follow that suit the cut's size.
fn move_of<'r>(
    stretch: &Stretch,
    choice: &CutChoice,
    relations: impl Iterator<Item = &'r Weighed>,
) -> Move {
    let cut = stretch.places.by_rank(0..choice.size);
    let is_count = |it: &Relation| {
        choice
            .lowered
            .iter()
            .any(|own| own.0.place == it.number.place)
    };
    let relations = relations.map(|it| widened(&it.relation, &cut));
    let relations = relations.filter(|it| choice.size.is_multiple_of(it.unit) && !is_count(it));
    let mut relations = Vec::from_iter(relations);
    relations.sort_by_key(|it| it.number.place);
    Move {
        relations,
        lowered: choice.lowered.clone(),
        cut: cut.union(&choice.code),
        ..Move::default()
    }
}
