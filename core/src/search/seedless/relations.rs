//! Chooses which lengths and offsets fall with a cut.

use std::collections::BTreeMap;

use super::editor::{Editor, Relation};
use super::numbers::Numbers;
use super::resize::sort_by_weight;
use super::stretches::Stretch;
use crate::Mask;

/// The chance that a relation which has hit holds for another cut in its extent: if the bytes still
/// suggest that, and if they do not.
const PROVED: f64 = 0.95;
const DOUBTED: f64 = 0.65;
/// The most relations that are weighed for one stretch.
const MOST_RELATIONS: usize = 48;

/// A relation, and the chance that it holds for one cut.
pub(super) struct Weighed {
    pub relation: Relation,
    pub chance: f64,
    /// The same in a file that has only offsets, and in one that has only lengths.
    among_kind: [f64; 2],
    pub is_proved: bool,
}

impl Weighed {
    fn of(relation: &Relation, chance: f64, is_proved: bool) -> Self {
        Self {
            relation: relation.clone(),
            chance,
            among_kind: [chance; 2],
            is_proved,
        }
    }
}

/// The lengths and offsets that a cut of the stretch may have to lower, with their chances.
pub(super) fn around(editor: &Editor, stretch: &Stretch, numbers: &Numbers) -> Vec<Weighed> {
    let (places, known) = (&stretch.places, editor.relations.borrow());
    let middle = places.by_rank(places.len() / 2..places.len() / 2 + 1);
    let probe = if stretch.is_gap { places } else { &middle };
    let (first, last) = (probe.iter().next(), probe.ranges().last().map(|it| it.end));
    let covers = |it: &Relation| Some(it.extent.start) < last && first < Some(it.extent.end);
    let mut by_key: BTreeMap<_, (Weighed, f64)> = BTreeMap::new();
    for it in numbers.relations.iter().filter(|it| covers(&it.relation)) {
        let (sum, best) = by_key
            .entry(it.key())
            .or_insert_with(|| (Weighed::of(&it.relation, 0.0, false), 0.0));
        if it.chance > *best {
            (sum.relation, *best) = (it.relation.clone(), it.chance);
        }
        sum.chance = (sum.chance + it.chance).min(0.93);
        sum.among_kind[usize::from(it.is_length)] += it.chance_among_its_kind;
    }
    let mut new = Vec::from_iter(by_key.into_values().map(|it| it.0));
    new.sort_by(|one, other| other.chance.total_cmp(&one.chance));
    let proved = known.iter().filter(|it| covers(it)).map(|it| {
        let is_near = |other: &Weighed| other.relation.number.place.abs_diff(it.number.place) <= 1;
        let is_suggested = new.iter().any(is_near);
        Weighed::of(it, if is_suggested { PROVED } else { DOUBTED }, true)
    });
    let (mut all, mut taken) = (Vec::from_iter(proved), Mask::default());
    all.extend(new.into_iter().take(MOST_RELATIONS));
    all.retain(|it| {
        let read = editor
            .read(it.relation.number)
            .filter(|(value, _)| *value > 0);
        let own = read.map(|(_, own)| Mask::from_iter(own));
        let own = own.filter(|own| !own.meets(&taken) && (stretch.is_gap || !own.meets(places)));
        own.inspect(|own| taken = taken.union(own)).is_some()
    });
    all.truncate(MOST_RELATIONS);
    all
}

/// The relation with all of `cut` in its extent.
pub(super) fn widened(relation: &Relation, cut: &Mask) -> Relation {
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
pub(super) fn subsets(relations: &[Weighed], least: f64) -> Vec<(u64, f64)> {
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
    // Cuts are tried all over the file, and for some of them only one number is yet unknown.
    let proved = those(&|it| it.is_proved);
    let unproved = relations.iter().enumerate().filter(|it| !it.1.is_proved);
    let one_more = unproved.map(|(index, it)| (proved | 1 << index, 0.3 * it.chance));
    // Nor are they independent: a format may have one kind of number, and a target may check none.
    for (set, weight) in [
        (those(&|it| it.among_kind[1] > 0.5), 0.6),
        (those(&|it| it.among_kind[0] > 0.5), 0.4),
        (those(&|it| it.chance > 0.9), 0.4),
        (those(&|it| it.chance > 0.15), 0.25),
        (proved, 0.4),
        (0, 0.15),
    ]
    .into_iter()
    .chain(outer)
    .chain(one_more)
    {
        sets.retain(|&(other, own)| other != set || own > weight);
        sets.extend(sets.iter().all(|it| it.0 != set).then_some((set, weight)));
    }
    sort_by_weight(&mut sets, least, |it| it.1);
    sets
}
