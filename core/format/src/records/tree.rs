//! Reads a stretch as records of one shape, and their bodies in turn.
//!
//! The last child of a record leads on to that record's next sibling, so a flat chain runs through
//! any nesting. The reading with the most evidence in all is chosen, which has the parents too.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::MOST_RECORDS;
use super::evidence::{EntropyModel, TagColumn};
use super::shape::{RecordSpan, Shape};
use crate::budget::Budget;
use crate::layout::cost;

const MOST_DEPTH: usize = 64;
/// How far the first child's length may lie from its parent's.
pub const BODY_REACH: usize = 24;
/// How many bytes of a record may follow its last child, or its padding.
pub const MOST_TRAILER: usize = 8;
/// A chain with less evidence of its own is not looked into.
const HOPELESS: f64 = -12.0;
/// What it counts against a chain that it stops short of the end, or has a false first record.
const BREAK: f64 = 10.0;

/// Records in a row. Positions are those of their lengths, wherever the records themselves start.
pub struct List {
    pub steps: Vec<RecordSpan>,
    pub children: Vec<Option<Rc<List>>>,
    /// With that of all descendants.
    pub evidence: f64,
}

impl List {
    pub fn flat(steps: impl Iterator<Item = RecordSpan>) -> Self {
        let steps = Vec::from_iter(steps.take(MOST_RECORDS));
        Self {
            children: vec![None; steps.len()],
            steps,
            evidence: 0.0,
        }
    }

    /// The records of itself and of each list within it.
    pub fn lists(&self) -> Vec<&[RecordSpan]> {
        let inner = self.children.iter().flatten().flat_map(|it| it.lists());
        std::iter::once(&self.steps[..]).chain(inner).collect()
    }
}

/// Where a list is looked for.
pub struct ListPlace {
    pub range: Range<usize>,
    /// How far from the start its first length may lie.
    pub reach: usize,
    /// How far before the end its last record may lead, and how far past it. A record leads to the
    /// next one's length, and so past its own end by what precedes that.
    pub slack: usize,
    pub overshoot: usize,
}

impl ListPlace {
    pub fn new(range: Range<usize>, reach: usize, slack: usize, overshoot: usize) -> Self {
        Self {
            range,
            reach,
            slack,
            overshoot,
        }
    }

    /// The records from `start` on, for as long as they fit.
    pub fn chain(
        &self,
        bytes: &[u8],
        shape: Shape,
        start: usize,
    ) -> impl Iterator<Item = RecordSpan> {
        let end = self.range.end;
        let step = move |at| {
            shape
                .step(bytes, at)
                .filter(|it| at < end && it.next <= end + self.overshoot)
        };
        std::iter::successors(step(start), move |last| step(last.next))
    }
}

pub struct TreeReader<'a> {
    entropy: &'a EntropyModel<'a>,
    shape: Shape,
    tags: &'a [TagColumn],
    pub budget: Budget,
    bodies: HashMap<Range<usize>, Option<Rc<List>>>,
}

impl<'a> TreeReader<'a> {
    pub fn new(
        entropy: &'a EntropyModel,
        shape: Shape,
        tags: &'a [TagColumn],
        steps: usize,
    ) -> Self {
        Self {
            entropy,
            shape,
            tags,
            budget: Budget(steps),
            bodies: HashMap::new(),
        }
    }

    pub fn best_list(&mut self, place: &ListPlace, depth: usize) -> Option<List> {
        let mut best: Option<List> = None;
        for at in place.range.clone().take(place.reach) {
            // A chain that starts well into the best so far is only a part of that.
            let later = best.iter().flat_map(|it| &it.steps).skip(3);
            if later.take_while(|it| it.at <= at).any(|it| it.at == at) {
                continue;
            }
            let (steps, sums) = self.walk(place, at);
            let is_near = |count: &usize| steps[count - 1].next + place.slack >= place.range.end;
            let mut counts = Vec::from_iter((1..=steps.len()).rev().take_while(is_near).take(3));
            if counts.is_empty() {
                // Up to where the evidence peaks, as what follows a wrong length is noise.
                // A few records may do if they make up most of a file, which has junk after them.
                let is_most = |count: usize| {
                    depth == 0 && 2 * (steps[count - 1].next - at) > place.range.len()
                };
                let likely = (1..=steps.len())
                    .filter(|&it| is_most(it) || it >= 3 && sums[it] > 2.0 * BREAK);
                counts.extend(likely.max_by(|&a, &b| sums[a].total_cmp(&sums[b])));
            }
            for count in counts {
                let list = self.complete(place, &steps[..count], sums[count], depth);
                let least = best.as_ref().map_or(f64::MIN, |it| it.evidence);
                best = list.filter(|it| it.evidence > least).or(best);
            }
        }
        best
    }

    /// The records from `at` on, and the evidence of the first so many of them.
    fn walk(&mut self, place: &ListPlace, at: usize) -> (Vec<RecordSpan>, Vec<f64>) {
        let (entropy, mut steps, mut sums, mut peak) = (self.entropy, Vec::new(), vec![0.0], 0.0);
        for step in place
            .chain(entropy.bytes, self.shape, at)
            .take(MOST_RECORDS)
        {
            let length = entropy.of_length(&self.shape, &step, place.range.end, false);
            let sum = sums[steps.len()] + length + entropy.of_tags(self.tags, &step);
            peak = sum.max(peak);
            if sum < peak + 2.0 * HOPELESS || !self.budget.spend(5) {
                break;
            }
            sums.push(sum);
            steps.push(step);
        }
        (steps, sums)
    }

    /// Weighs the two ends of a chain whose records have the evidence `sum`, and reads their bodies.
    fn complete(
        &mut self,
        place: &ListPlace,
        steps: &[RecordSpan],
        sum: f64,
        depth: usize,
    ) -> Option<List> {
        let (first, last, end) = (&steps[0], steps.last()?, place.range.end);
        let before = match first.at - place.range.start {
            // A header may have any size, and a cheaper start would favour false first records.
            gap if depth == 0 => cost(gap.max(24)) - 3.0,
            gap => cost(gap),
        };
        let of_last = |is_last| self.entropy.of_length(&self.shape, last, end, is_last);
        let ending = match last.next + place.slack >= end {
            true => of_last(true) - of_last(false) - cost(end.abs_diff(last.next)),
            false => -BREAK,
        };
        // Some bytes of a header often pass for a tiny record that leads to the first real one.
        let is_false = first.next - first.at < 16 && self.entropy.of_tags(self.tags, first) < 0.0;
        let own = sum - before + ending - if is_false { BREAK } else { 0.0 };
        (own > HOPELESS && self.budget.spend(steps.len())).then_some(())?;
        let children = Vec::from_iter(steps.iter().map(|it| self.within(it, depth + 1)));
        // Some bodies pass for lists by chance, so each that does not must count against the whole.
        let of_child = |it: &Option<Rc<List>>| it.as_ref().map_or(-0.5, |it| it.evidence - 1.0);
        Some(List {
            steps: steps.into(),
            evidence: own + children.iter().map(of_child).sum::<f64>(),
            children,
        })
    }

    fn within(&mut self, step: &RecordSpan, depth: usize) -> Option<Rc<List>> {
        let range = step.length.end..step.next - step.padding;
        if range.len() < 2 || step.length.is_empty() || depth > MOST_DEPTH || self.budget.is_spent()
        {
            return None;
        } else if let Some(known) = self.bodies.get(&range) {
            return known.clone();
        }
        let place = match self.shape.is_keyed {
            true => ListPlace::new(range.clone(), 1, 0, 0),
            false => ListPlace::new(range.clone(), BODY_REACH, MOST_TRAILER, 0),
        };
        let list = self.best_list(&place, depth).filter(|it| it.evidence > 1.0);
        self.bodies
            .entry(range)
            .or_insert(list.map(Rc::new))
            .clone()
    }
}
