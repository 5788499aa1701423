//! Finds records by their lengths or their offsets, in a format that it has not been told.
//!
//! A list of records shows itself as a chain: each length leads to the next, and the last to the
//! end of what holds them. Chains suggest shapes, each shape is used to read the file as a tree,
//! and the tree with the most evidence wins. What it leaves is searched for other shapes.

pub mod counts;
mod evidence;
mod fields;
mod offsets;
mod search;
mod shape;
mod tree;

use std::collections::VecDeque;
use std::ops::Range;

use evidence::EntropyModel;
pub use fields::RecordModel;
use shape::{NARROW, Shape};
use tree::{List, ListPlace, MOST_TRAILER, TreeReader};
use unflip_core::changes::is_text;

use super::budget::Budget;
use super::layout::{Guesses, Layout, STRONG};

/// Steps from one record to the next: for trying shapes, and for reading trees.
const SEARCH_STEPS: usize = 2_000_000;
const READING_STEPS: usize = 6_000_000;
/// Noise has endless readings, so a shape that its chain hardly speaks for gets only these.
const WEAK_STEPS: usize = 40_000;
const MOST_RECORDS: usize = 100_000;
const MOST_SHAPES: usize = 4;
/// How far the first length may lie from the start of a large stretch, and of a small one.
const REACHES: [usize; 2] = [96, 16];
/// How far a known shape is looked for, as after a record whose length is wrong.
const FAR_REACH: usize = 2048;
/// The most bytes that may follow the last record of a file.
const FILE_SLACK: usize = 16;
/// By what factor a tree must beat that of a better chain, since any shape finds some records.
const CLEAR_LEAD: f64 = 1.35;
/// Narrow lengths leave so many readings to choose from that the best of noise has this evidence.
const NOISE: f64 = 20.0;

struct RecordFinder<'a> {
    entropy: EntropyModel<'a>,
    is_text: bool,
    models: &'a mut Vec<RecordModel>,
    searches_left: usize,
    for_search: Budget,
    for_reading: Budget,
}

/// Up to this many `searches` look for new shapes. A crash file is read with its seed's `models` first.
pub fn find(
    bytes: &[u8],
    searches: usize,
    models: &mut Vec<RecordModel>,
    guesses: &mut Guesses,
    layout: &mut Layout,
) {
    let is_text = is_text(bytes) && !bytes[..bytes.len().min(1024)].contains(&0);
    let tables = offsets::find(if is_text { &[] } else { bytes });
    let mut finder = RecordFinder {
        entropy: EntropyModel::new(bytes),
        is_text,
        models,
        searches_left: searches,
        for_search: Budget(SEARCH_STEPS),
        for_reading: Budget(READING_STEPS),
    };
    // Each stretch has its depth, and the number of the model that has been tried on it in vain.
    let is_directory = tables
        .iter()
        .any(|it| 3 * it.sized_bytes() > 2 * bytes.len());
    let mut due = VecDeque::from_iter((!is_directory).then_some((0..bytes.len(), 0, None)));
    while layout.records.len() < MOST_RECORDS
        && let Some((range, depth, tried)) = due.pop_front()
    {
        let Some((number, tree)) = finder.read(range.clone(), tried) else {
            continue;
        };
        let (model, mut rest) = (&finder.models[number], Vec::new());
        let evidence = tree.evidence - if model.shape.is_narrow() { NOISE } else { 0.0 };
        let mut lists = VecDeque::from([(&tree, range, depth)]);
        while let Some((list, range, depth)) = lists.pop_front() {
            let skipped = (list.steps).partition_point(|it| it.at < range.start + model.lead);
            let steps = &list.steps[skipped..];
            let end = steps.last().map_or(usize::MAX, |it| it.next - model.lead);
            if end > range.end {
                continue;
            }
            let guess = guesses.number(format!("{:?} {}", model.shape, depth.min(4)), evidence);
            model.add(bytes, steps, guess, layout);
            let guess = guesses.number(format!("holders {}", depth.min(4)), 2.0 * STRONG);
            let span = steps[0].at - model.lead..end;
            model.add_holders(bytes, [&range, &span], guess, layout);
            // Records may go on after one whose length is wrong, or in another shape.
            rest.extend((range.end - end > FILE_SLACK).then_some((end..range.end, depth, None)));
            for (step, child) in steps.iter().zip(&list.children[skipped..]) {
                match child {
                    Some(child) => lists.push_back((child, model.body(step), depth + 1)),
                    None => rest.push((model.body(step), depth + 1, Some(number))),
                }
            }
        }
        rest.sort_by_key(|it| std::cmp::Reverse(it.0.len()));
        due.extend(rest.into_iter().filter(|it| it.0.len() >= 12));
    }
    offsets::add(bytes, &tables, guesses, layout);
}

impl RecordFinder<'_> {
    /// The best tree in `range`, with the number of its model.
    fn read(&mut self, range: Range<usize>, tried: Option<usize>) -> Option<(usize, List)> {
        let size = self.entropy.bytes.len();
        let is_small = 4 * range.len() <= size;
        let is_last = range.end + FILE_SLACK >= size;
        let slack = if is_last { FILE_SLACK } else { MOST_TRAILER };
        let most_lead = if self.is_text { 64 } else { 16 };
        let mut place = ListPlace::new(range, REACHES[usize::from(is_small)], slack, most_lead);
        let known = self.read_as_known(&place, tried, 1.0);
        let least = known.as_ref().map_or(0.0, |it| it.1.evidence);
        // Among many small stretches, some hold a chain by chance.
        let stretches = size as f64 / place.range.len() as f64;
        let needed = 5.0 + stretches.log2() + STRONG * f64::from(is_small);
        let new = (least < 2.0 * STRONG).then(|| self.read_as_new(&place, least, needed));
        place.reach = FAR_REACH;
        let far =
            || (place.range.len() > 64).then(|| self.read_as_known(&place, None, 3.0 * STRONG))?;
        new.flatten().or(known).or_else(far)
    }

    fn read_as_known(
        &mut self,
        place: &ListPlace,
        tried: Option<usize>,
        least: f64,
    ) -> Option<(usize, List)> {
        let mut trees = Vec::new();
        // The seed's outermost shape is the first. One from within it must not take over the whole file.
        let is_whole = place.range.len() == self.entropy.bytes.len();
        let count = if is_whole { 1 } else { MOST_SHAPES };
        for (number, model) in self.models.iter().enumerate().take(count) {
            let is_near = place.reach < FAR_REACH;
            if Some(number) != tried && (is_near || model.shape.encoding.width() > Some(1)) {
                let range = place.range.start + model.lead..place.range.end + model.lead;
                let place = ListPlace::new(range, place.reach, place.slack, 0);
                let mut reader =
                    TreeReader::new(&self.entropy, model.shape, &model.tags, self.for_reading.0);
                trees.extend(reader.best_list(&place, 0).map(|tree| (number, tree)));
                self.for_reading = reader.budget;
            }
        }
        let trees = trees.into_iter().filter(|it| it.1.evidence > least);
        trees.max_by(|one, other| one.1.evidence.total_cmp(&other.1.evidence))
    }

    /// A tree of a new shape, which must beat `least` by the evidence that is `needed`.
    fn read_as_new(
        &mut self,
        place: &ListPlace,
        mut least: f64,
        needed: f64,
    ) -> Option<(usize, List)> {
        self.searches_left =
            (self.searches_left.checked_sub(1)).filter(|_| self.models.len() < MOST_SHAPES)?;
        let (entropy, mut best, mut chosen) = (&self.entropy, None, None);
        let prospects = search::prospects(entropy, place, self.is_text, &mut self.for_search);
        for (rank, prospect) in prospects.iter().enumerate() {
            // Short records do not show which narrow encoding their parents have.
            let (own, mut shapes) = (prospect.shape, vec![prospect.shape]);
            if own.is_narrow() {
                shapes = NARROW.map(|encoding| Shape { encoding, ..own }).into();
                shapes.extend((own.extra == 1).then_some(Shape::keyed(NARROW[0])));
            }
            let bonus = f64::from(prospect.is_sealed) * 32.0 * prospect.steps.len() as f64;
            let is_weak = prospect.evidence + bonus < STRONG;
            let most = if is_weak { WEAK_STEPS } else { READING_STEPS };
            for shape in shapes {
                let mut read = |steps: &[_]| {
                    let most = most.min(self.for_reading.0 / 4);
                    let tags = entropy.learn_tags(&shape, steps);
                    let mut reader = TreeReader::new(entropy, shape, &tags, most);
                    let tree = reader.best_list(place, 0);
                    self.for_reading.spend(most - reader.budget.0);
                    // A CRC vouches for its chain, however little the lengths say.
                    let start = prospect.steps[0].at;
                    let tree = match prospect.is_sealed {
                        true => tree
                            .filter(|it| it.steps[0].at <= start)
                            .or_else(|| Some(List::flat(place.chain(entropy.bytes, shape, start)))),
                        false => tree,
                    };
                    Some((tree.filter(|it| it.evidence + bonus > 0.0)?, tags))
                };
                let Some(first) =
                    read(&prospect.steps).filter(|it| 2.0 * (it.0.evidence + bonus) > least)
                else {
                    continue;
                };
                // A second reading knows the tags of the parents too.
                let (mut tree, tags) = read(&first.0.lists().concat()).unwrap_or(first);
                tree.evidence += bonus - shape.cost();
                let is_rival = chosen.is_some_and(|it| it != rank);
                if tree.evidence - needed > least * if is_rival { CLEAR_LEAD } else { 1.0 } {
                    (least, chosen) = (tree.evidence - needed, Some(rank));
                    best = Some((shape, tags, tree));
                }
            }
        }
        let (shape, tags, tree) = best?;
        let mut model = RecordModel {
            shape,
            tags,
            lead: 0,
            padding: None,
        };
        model.find_lead(entropy.bytes, &tree, place);
        model.find_padding(entropy.bytes, &tree.lists().concat());
        self.models.push(model);
        Some((self.models.len() - 1, tree))
    }
}
