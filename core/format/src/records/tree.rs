//! Reads a stretch as records of one shape, and their bodies in turn.
//!
//! The last child of a record leads on to that record's next sibling, so a flat chain runs through
//! any nesting. The reading with the most evidence in all is chosen, which has the parents too.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::evidence::{EntropyModel, Tags};
use super::shape::{RecordSpan, Seek, Shape};
use crate::budget::Budget;
use crate::layout::cost;

const MOST_DEPTH: usize = 64;
const MOST_RECORDS: usize = 100_000;
/// How far the first child's length may lie from its parent's.
const BODY_REACH: usize = 24;
/// How many bytes of a parent may follow its last child.
const MOST_TRAILER: usize = 8;
/// A chain with less evidence of its own is not looked into.
const HOPELESS: f64 = -12.0;
/// A chain that stops short of its parent's end must have this many records, and pays this.
const LEAST_UNFINISHED: usize = 3;
const BREAK: f64 = 10.0;
const TINY: usize = 16;

/// Records in a row. Positions are those of their lengths, wherever the records themselves start.
pub struct List {
    pub steps: Vec<RecordSpan>,
    pub children: Vec<Option<Rc<List>>>,
    /// With that of all descendants.
    pub evidence: f64,
    /// How far from the start of the stretch it starts, and from its end it ends.
    gaps: (usize, usize),
}

impl List {
    /// Itself and all lists within it, each with its depth, parents first.
    pub fn lists(&self) -> Vec<(&Self, usize)> {
        let (mut all, mut next) = (vec![(self, 0)], 0);
        while let Some(&(list, depth)) = all.get(next) {
            all.extend(
                list.children
                    .iter()
                    .flatten()
                    .map(|child| (&**child, depth + 1)),
            );
            next += 1;
        }
        all
    }
}

/// What the records of one shape have been seen to look like.
pub struct Model {
    pub shape: Shape,
    tags: Tags,
    /// How often lists within records have had each gap before them, and after them.
    gaps: [HashMap<usize, usize>; 2],
    lists: usize,
}

impl Model {
    pub fn of_chain(entropy: &EntropyModel, shape: Shape, steps: &[&RecordSpan]) -> Self {
        Self {
            shape,
            tags: entropy.learn_tags(&shape, steps),
            gaps: Default::default(),
            lists: 0,
        }
    }

    pub fn of_tree(entropy: &EntropyModel, shape: Shape, tree: &List) -> Self {
        let lists = tree.lists();
        let mut model = Self::of_chain(
            entropy,
            shape,
            &Vec::from_iter(lists.iter().flat_map(|(list, _)| &list.steps)),
        );
        for (list, _) in lists
            .iter()
            .skip(1)
            .filter(|(list, _)| list.steps.len() > 1)
        {
            *model.gaps[0].entry(list.gaps.0).or_default() += 1;
            *model.gaps[1].entry(list.gaps.1).or_default() += 1;
            model.lists += 1;
        }
        model
    }

    fn cost_of_gap(&self, side: usize, gap: usize) -> f64 {
        let seen = self.gaps[side].get(&gap).copied().unwrap_or(0) as f64;
        -((seen + (-cost(gap)).exp2()) / (self.lists as f64 + 1.0)).log2()
    }
}

/// Where a list is looked for.
#[derive(Clone)]
pub struct ListPlace {
    pub range: Range<usize>,
    /// How far from the start its first length may lie.
    pub reach: usize,
    /// How far before the end its last record may lead, and how far past it. A record leads to the
    /// next one's length, and so past its own end by what precedes that.
    pub slack: usize,
    pub overshoot: usize,
}

pub struct Reader<'a> {
    entropy: &'a EntropyModel<'a>,
    model: &'a Model,
    budget: &'a mut Budget,
    bodies: HashMap<Range<usize>, Option<Rc<List>>>,
}

pub fn read(
    entropy: &EntropyModel,
    model: &Model,
    site: &ListPlace,
    budget: &mut Budget,
) -> Option<List> {
    Reader {
        entropy,
        model,
        budget,
        bodies: HashMap::new(),
    }
    .best_list(site, 0)
}

impl Reader<'_> {
    fn best_list(&mut self, site: &ListPlace, depth: usize) -> Option<List> {
        let (mut best, mut steps, mut weights): (Option<List>, _, _) =
            (None, Vec::new(), Vec::new());
        let end = site.range.end.min(self.entropy.bytes.len());
        // A chain that starts well into the best so far is only a part of that.
        for at in (site.range.start..end).take(site.reach) {
            if best.as_ref().is_some_and(|best| {
                best.steps
                    .binary_search_by_key(&at, |it| it.at)
                    .is_ok_and(|index| index > 2)
            }) {
                continue;
            }
            self.walk(site, at, &mut steps, &mut weights);
            let is_near = |count: &usize| steps[count - 1].next + site.slack >= site.range.end;
            let mut counts: Vec<_> = (1..=steps.len())
                .rev()
                .take_while(is_near)
                .take(3)
                .collect();
            if counts.is_empty() {
                // Up to where the evidence peaks, as what follows a wrong length is noise.
                let peak = (LEAST_UNFINISHED..=steps.len())
                    .max_by(|&one, &other| weights[one].total_cmp(&weights[other]));
                counts.extend(peak.filter(|&count| weights[count] > 2.0 * BREAK));
            }
            for count in counts {
                let list = self.complete(site, &steps[..count], weights[count], depth);
                best = list
                    .filter(|list| {
                        best.as_ref()
                            .is_none_or(|best| list.evidence > best.evidence)
                    })
                    .or(best);
            }
        }
        best
    }

    /// Follows the lengths from `at`. `weights` gets the evidence of the first so many records.
    fn walk(
        &mut self,
        site: &ListPlace,
        mut at: usize,
        steps: &mut Vec<RecordSpan>,
        weights: &mut Vec<f64>,
    ) {
        let (entropy, shape, end) = (self.entropy, &self.model.shape, site.range.end);
        let mut peak = 0.0;
        steps.clear();
        weights.clear();
        weights.push(0.0);
        while at < end && steps.len() < MOST_RECORDS && self.budget.spend(1) {
            let Some(step) = shape
                .step(entropy.bytes, at)
                .filter(|it| it.next <= end + site.overshoot)
            else {
                break;
            };
            self.budget.spend(4);
            let weight = weights[steps.len()]
                + entropy.of_lengths(shape, &step, end, false)
                + entropy.of_tags(&self.model.tags, &step);
            peak = weight.max(peak);
            if weight < peak + 2.0 * HOPELESS {
                break;
            }
            at = step.next;
            weights.push(weight);
            steps.push(step);
        }
    }

    fn complete(
        &mut self,
        site: &ListPlace,
        steps: &[RecordSpan],
        weight: f64,
        depth: usize,
    ) -> Option<List> {
        let (last, end) = (steps.last()?, site.range.end);
        let gaps = (steps[0].at - site.range.start, end.abs_diff(last.next));
        let [before, after] = match depth {
            // A header may have any size, and a cheaper start would favour false first records.
            0 => [cost(gaps.0.max(24)) - 3.0, cost(gaps.1)],
            _ => [
                self.model.cost_of_gap(0, gaps.0),
                self.model.cost_of_gap(1, gaps.1),
            ],
        };
        let of_last = |is_last| {
            self.entropy
                .of_lengths(&self.model.shape, last, end, is_last)
        };
        let ending = match last.next + site.slack >= end {
            true => of_last(true) - of_last(false) - after,
            false => -BREAK,
        };
        // Some bytes of a header often pass for a tiny record that leads to the first real one.
        let is_false_start = steps[0].next - steps[0].at < TINY
            && self.entropy.of_tags(&self.model.tags, &steps[0]) < 0.0;
        let evidence = weight - before + ending - if is_false_start { BREAK } else { 0.0 };
        (evidence > HOPELESS && self.budget.spend(steps.len())).then_some(())?;
        let children: Vec<_> = steps
            .iter()
            .map(|step| self.within(step, depth + 1))
            .collect();
        // Some bodies pass for lists by chance, so each that does not must count against the whole.
        let leaves = children.iter().filter(|child| child.is_none()).count();
        let evidence = evidence - 0.5 * leaves as f64
            + children
                .iter()
                .flatten()
                .map(|child| child.evidence)
                .sum::<f64>();
        Some(List {
            steps: steps.into(),
            children,
            evidence,
            gaps,
        })
    }

    fn within(&mut self, step: &RecordSpan, depth: usize) -> Option<Rc<List>> {
        let start = step
            .second
            .as_ref()
            .map_or(step.length.end, |(place, _)| place.end);
        let range = start..step.next - step.padding;
        if range.len() < 2 || step.length.is_empty() || depth > MOST_DEPTH {
            return None;
        } else if let Some(known) = self.bodies.get(&range) {
            return known.clone();
        }
        let (reach, slack) = match self.model.shape.seek {
            Seek::Here => (BODY_REACH, MOST_TRAILER),
            Seek::AfterKey => (1, 0),
            _ => (1, MOST_TRAILER),
        };
        let list = self.best_list(
            &ListPlace {
                range: range.clone(),
                reach,
                slack,
                overshoot: 0,
            },
            depth,
        );
        let list = list.map(|list| List {
            evidence: list.evidence - 1.0,
            ..list
        });
        let list = list.filter(|list| list.evidence > 0.0).map(Rc::new);
        self.bodies.insert(range, list.clone());
        list
    }
}

/// How many bytes of a record come before its length. It is at least what the last record leads
/// past `end`. Beyond that, a byte belongs to the header if it repeats from record to record, and
/// the first of each list has it too.
pub fn lead(entropy: &EntropyModel, shape: &Shape, tree: &List, site: &ListPlace) -> usize {
    let lists = tree.lists();
    let steps = || lists.iter().flat_map(|(list, _)| &list.steps).take(1000);
    let last = tree.steps[tree.steps.len() - 1].next;
    let least = last.saturating_sub(site.range.end);
    let room = steps()
        .map(|step| step.next - step.length.end)
        .min()
        .unwrap_or(0);
    let sure = lists
        .iter()
        .filter(|(list, depth)| *depth == 0 || list.steps.len() > 1);
    let room = sure.map(|(list, _)| list.gaps.0).fold(room, usize::min);
    let most = if shape.seek == Seek::Here {
        room.min(site.overshoot)
    } else {
        0
    };
    let byte = |at: usize, back: usize| entropy.bytes.get(at.checked_sub(back)?).copied();
    let (mut best, mut total) = ((0.0, least), 0.0);
    for back in least + 1..=most {
        let later = lists
            .iter()
            .flat_map(|(list, _)| &list.steps[1..])
            .take(1000);
        let seen: Vec<_> = later.map(|step| byte(step.at, back)).collect();
        let share = |places: &mut dyn Iterator<Item = usize>| {
            let alike: Vec<_> = places
                .take(64)
                .map(|at| seen.contains(&byte(at, back)))
                .collect();
            alike.iter().filter(|&&is_alike| is_alike).count() as f64 / alike.len() as f64
        };
        let firsts = share(&mut lists.iter().map(|(list, _)| list.steps[0].at));
        // Where the last record of the file is followed by the same, that is a trailer.
        let is_trailer = share(&mut [last].into_iter()) > 0.0;
        let repeats = entropy.of_column(steps(), -(back as isize)) > 0.0;
        total += if repeats && !is_trailer {
            firsts - 0.45
        } else {
            -0.2
        };
        if total > best.0 {
            best = (total, back);
        }
    }
    best.1
}
