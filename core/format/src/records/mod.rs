//! Finds records by their lengths, in a format that it has not been told.
//!
//! A list of records shows itself as a chain: each length leads to the next, and the last to the
//! end of what holds them. Chains suggest shapes, each shape is used to read the file as a tree,
//! and the tree with the most evidence wins. What it leaves is searched for other shapes.

mod chain;
mod directory;
mod evidence;
mod fields;
mod kinds;
mod loose;
mod rows;
mod sealed;
mod search;
mod shape;
mod table;
mod tree;

use std::collections::VecDeque;
use std::ops::Range;

use chain::Chain;
use evidence::EntropyModel;
use search::ListSearch;
use shape::{NARROW, RecordSpan, Seek, Shape};
use tree::{List, ListPlace, Model};
use unflip_core::changes::is_text;

use super::budget::Budget;
use super::layout::{Guesses, Layout, STRONG};
use unflip_core::number::Encoding;

/// Steps from one record to the next: for trying shapes, and for reading trees.
const SEARCH_STEPS: usize = 2_000_000;
const READING_STEPS: usize = 6_000_000;
/// Noise has endless readings, so a shape that its chain hardly speaks for gets only these.
const WEAK_READING_STEPS: usize = 40_000;
/// How many stretches are searched for new shapes.
const MOST_SEARCHES: usize = 10;
const MOST_RECORDS: usize = 100_000;
const MOST_SHAPES: usize = 4;
/// How far the first length may lie from the start of a large stretch, and of a small one.
const LARGE_REACH: usize = 96;
const SMALL_REACH: usize = 16;
/// How far a shape that is sure is looked for, as after a record whose length is wrong.
const FAR_REACH: usize = 2048;
/// The most bytes that may follow the last record of a file, and of a record.
const FILE_SLACK: usize = 16;
const BODY_SLACK: usize = 8;
/// The most bytes that a record may have before its length.
const MOST_LEAD: usize = 16;
const MOST_TEXT_LEAD: usize = 64;
/// The evidence that a tree needs, once a new shape has been paid for.
const LEAST_EVIDENCE: f64 = 5.0;

/// By what factor a tree must beat that of a better chain.
const CLEAR_LEAD: f64 = 1.35;

/// Narrow lengths leave so many readings to choose from that the best of noise has this much.
const NOISE: f64 = 20.0;

/// The shapes that have been met, each with its lead. A crash file is searched for its seed's first.
#[derive(Default)]
pub struct Shapes(Vec<(Model, usize)>);

/// A stretch that is yet to be searched.
struct Unsearched {
    range: Range<usize>,
    /// Where the header starts that may hold a count of its records.
    header: usize,
    depth: usize,
    slack: usize,
    /// The shape that it has been read with in vain.
    read_with: Option<Shape>,
}

struct Finder<'a> {
    entropy: EntropyModel<'a>,
    is_text: bool,
    shapes: &'a mut Shapes,
    searches_left: usize,
    for_search: Budget,
    for_reading: Budget,
}

struct Reading {
    shape: Shape,
    lead: usize,
    tree: List,
}

/// What the records of a file are wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// No length can change, so they serve only to place sums, and small ones are not searched.
    Sums,
    /// They must be found again in another file, whose lengths differ.
    Pairing,
    Shrinking,
}

pub fn find(
    bytes: &[u8],
    aim: Aim,
    shapes: &mut Shapes,
    guesses: &mut Guesses,
    layout: &mut Layout,
) {
    let is_text = is_text(bytes) && !bytes[..bytes.len().min(1024)].contains(&0);
    if !is_text && directory::find(bytes, guesses, layout) {
        return;
    }
    let holds_more =
        |step: &RecordSpan| sealed::find(&bytes[step.length.end..step.next - 4]).is_some();
    if let Some((shape, steps)) = sealed::find(bytes)
        && !steps.iter().take(64).any(holds_more)
    {
        let (steps, lead, evidence) = (&steps[..], 0, 32.0 * steps.len() as f64);
        let chain = Chain {
            shape,
            steps,
            lead,
            evidence,
        };
        return fields::add(bytes, &chain, 0..bytes.len(), 0, guesses, layout);
    }
    let (for_search, for_reading) = (Budget(SEARCH_STEPS), Budget(READING_STEPS));
    let mut finder = Finder {
        entropy: EntropyModel::new(bytes),
        is_text,
        shapes,
        searches_left: if aim == Aim::Sums { 2 } else { MOST_SEARCHES },
        for_search,
        for_reading,
    };
    let mut due = VecDeque::from([Unsearched {
        range: 0..bytes.len(),
        header: 0,
        depth: 0,
        slack: FILE_SLACK,
        read_with: None,
    }]);
    while let Some(stretch) = due
        .pop_front()
        .filter(|_| layout.records.len() < MOST_RECORDS)
    {
        let reading = finder.read(&stretch);
        let is_doubtful = reading
            .as_ref()
            .is_none_or(|it| it.tree.evidence < 3.0 * STRONG);
        if is_doubtful
            && !is_text
            && finder.is_large(&stretch)
            && table::find(bytes, stretch.range.clone(), guesses, layout)
        {
            continue;
        }
        if let Some(reading) = reading {
            let mut rest = Vec::new();
            reading.add(bytes, (&reading.tree, &stretch), guesses, layout, &mut rest);
            rest.sort_by_key(|stretch| std::cmp::Reverse(stretch.range.len()));
            due.extend(rest.into_iter().filter(|stretch| stretch.range.len() >= 4));
        }
    }
    if !is_text {
        directory::find_pointers(bytes, guesses, layout);
    }
    if !is_text && aim != Aim::Sums {
        let kinds = kinds::of(bytes, guesses, layout);

        kinds::find_counts(bytes, &kinds, guesses, layout);

        rows::find(bytes, &kinds, guesses, layout);
    }
}

/// Looks for lengths that follow no one shape.
pub fn find_loose(bytes: &[u8], guesses: &mut Guesses, layout: &mut Layout) {
    loose::find(&EntropyModel::new(bytes), guesses, layout);
}

impl Reading {
    /// Adds `list` and those within it. What they leave goes into `rest`.
    fn add(
        &self,
        bytes: &[u8],
        (list, stretch): (&List, &Unsearched),
        guesses: &mut Guesses,
        layout: &mut Layout,
        rest: &mut Vec<Unsearched>,
    ) {
        let skipped = list
            .steps
            .partition_point(|step| step.at < stretch.range.start + self.lead);
        let chain = Chain {
            shape: self.shape,
            steps: &list.steps[skipped..],
            lead: self.lead,
            evidence: self.tree.evidence - if self.shape.is_narrow() { NOISE } else { 0.0 },
        };
        if chain.steps.is_empty() || chain.range().end > stretch.range.end {
            return;
        }
        let (range, read_with) = (chain.range(), Some(self.shape));
        fields::add(
            bytes,
            &chain,
            stretch.header..stretch.range.end,
            stretch.depth,
            guesses,
            layout,
        );
        // Records may go on after one whose length is wrong, or in another shape.
        if stretch.range.end - range.end > stretch.slack {
            rest.push(Unsearched {
                range: range.end..stretch.range.end,
                header: range.end,
                read_with: None,
                ..*stretch
            });
        }
        let is_whole_file = list.steps.len() == 1 && stretch.depth == 0;
        for (step, child) in list
            .steps
            .iter()
            .zip(&list.children)
            .skip(skipped)
            .filter(|(step, _)| !step.length.is_empty())
        {
            let (header, slack) = match is_whole_file {
                true => (stretch.header, stretch.slack),
                false => (chain.record(step).start, BODY_SLACK),
            };
            let body = Unsearched {
                range: chain.body(step),
                header,
                depth: stretch.depth + 1,
                slack,
                read_with,
            };
            match child {
                Some(child) => self.add(bytes, (child, &body), guesses, layout, rest),
                None => rest.push(body),
            }
        }
    }
}

impl Finder<'_> {
    fn is_large(&self, stretch: &Unsearched) -> bool {
        4 * stretch.range.len() > self.entropy.bytes.len()
    }

    fn read(&mut self, stretch: &Unsearched) -> Option<Reading> {
        let reach = if self.is_large(stretch) {
            LARGE_REACH
        } else {
            SMALL_REACH
        };
        let overshoot = if self.is_text {
            MOST_TEXT_LEAD
        } else {
            MOST_LEAD
        };
        let site = ListPlace {
            range: stretch.range.clone(),
            reach,
            slack: stretch.slack,
            overshoot,
        };
        let known = self.read_as_known(&site, stretch.read_with, 1.0);
        if known
            .as_ref()
            .is_some_and(|it| it.tree.evidence >= 2.0 * STRONG)
        {
            return known;
        }
        let least = known.as_ref().map_or(0.0, |it| it.tree.evidence);
        let far = ListPlace {
            reach: FAR_REACH,
            ..site.clone()
        };
        let found = self
            .read_as_new(&site, self.is_large(stretch), least)
            .or(known);
        found.or_else(|| {
            (site.range.len() > 64).then(|| self.read_as_known(&far, None, 3.0 * STRONG))?
        })
    }

    fn read_as_known(
        &mut self,
        site: &ListPlace,
        except: Option<Shape>,
        least: f64,
    ) -> Option<Reading> {
        let mut best: Option<Reading> = None;
        for (model, lead) in self
            .shapes
            .0
            .iter()
            .filter(|(model, _)| Some(model.shape) != except)
        {
            if site.reach == FAR_REACH && model.shape.encoding.width() <= Some(1) {
                continue;
            }
            let site = ListPlace {
                range: site.range.start + lead..site.range.end + lead,
                overshoot: 0,
                ..*site
            };
            let tree = tree::read(&self.entropy, model, &site, &mut self.for_reading);
            let least = best.as_ref().map_or(least, |best| best.tree.evidence);
            best = tree
                .filter(|it| it.evidence > least)
                .map(|tree| Reading {
                    shape: model.shape,
                    lead: *lead,
                    tree,
                })
                .or(best);
        }
        best
    }

    fn read_as_new(&mut self, site: &ListPlace, is_large: bool, mut least: f64) -> Option<Reading> {
        if site.range.len() < 12 || self.searches_left == 0 || self.shapes.0.len() == MOST_SHAPES {
            return None;
        }
        self.searches_left -= 1;
        let entropy = &self.entropy;
        let mut search = ListSearch::new(entropy, site, &mut self.for_search);
        search.try_single(self.is_text);
        if is_large
            && !self.is_text
            && search
                .shortlist
                .first()
                .is_none_or(|it| it.evidence < 3.0 * STRONG)
        {
            search.try_double();
        }
        // Among many small stretches, some hold a chain by chance.
        let needed = LEAST_EVIDENCE
            + (entropy.bytes.len() as f64 / site.range.len() as f64).log2()
            + if is_large { 0.0 } else { STRONG };
        let (mut best, mut chosen) = (None, None::<&search::Prospect>);
        let prospects = search
            .shortlist
            .iter()
            .filter(|it| it.evidence > -2.0 * STRONG);
        let variants = |shape: Shape| match shape.is_narrow() && shape.unit == 1 {
            true => {
                let keyed = Shape {
                    seek: Seek::AfterKey,
                    ..Shape::plain(Encoding::Leb128)
                };
                let alike = NARROW.map(|encoding| Shape { encoding, ..shape });
                alike
                    .into_iter()
                    .chain((shape.extra == 1).then_some(keyed))
                    .collect()
            }
            false => vec![shape],
        };
        for (prospect, shape) in
            prospects.flat_map(|it| variants(it.shape).into_iter().map(move |shape| (it, shape)))
        {
            let most = if prospect.evidence < STRONG {
                WEAK_READING_STEPS
            } else {
                READING_STEPS
            };
            let mut budget = Budget(most.min(self.for_reading.0 / 4));
            let granted = budget.0;
            let model = Model::of_chain(entropy, shape, &Vec::from_iter(&prospect.steps));
            let tree = tree::read(entropy, &model, site, &mut budget);
            self.for_reading.spend(granted - budget.0);
            // A second reading knows the tags of the parents too.
            let model = tree
                .filter(|it| it.evidence > 0.0)
                .map(|tree| (Model::of_tree(entropy, shape, &tree), tree));
            let Some((model, first)) = model.filter(|(_, tree)| 2.0 * tree.evidence > least) else {
                continue;
            };
            let second = tree::read(entropy, &model, site, &mut self.for_reading);
            let mut tree = second.filter(|it| it.evidence > 0.0).unwrap_or(first);
            tree.evidence -= shape.cost();
            // Any shape finds some records in data that repeats, so a worse chain needs a clear lead.
            let is_rival = chosen.is_some_and(|it| !std::ptr::eq(it, prospect));
            if tree.evidence - needed > least * if is_rival { CLEAR_LEAD } else { 1.0 } {
                (least, chosen) = (tree.evidence - needed, Some(prospect));
                best = Some((
                    Reading {
                        shape,
                        lead: tree::lead(entropy, &shape, &tree, site),
                        tree,
                    },
                    model,
                ));
            }
        }
        let (reading, model) = best?;
        self.shapes.0.push((model, reading.lead));
        Some(reading)
    }
}
