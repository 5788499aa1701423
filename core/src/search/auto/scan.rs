//! The belief about where the next needed unit lies, and the candidate that would teach the most.
//!
//! A scan walks along a line of units. Each candidate reverts the stretch from the front up to some
//! *cut*. A hit proves the stretch unneeded and moves the front. A miss makes it likelier that the
//! stretch holds a needed unit. Once the belief points at the front unit, that unit is kept.
//!
//! Invariant: the kept units together with all from the front on have given a hit.

use std::ops::Range;

use super::line::Line;
use super::prior::{Prior, power};
use crate::Mask;

/// What a miss is worth.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trust {
    /// It proves that a needed unit was reverted.
    Proof,
    /// A candidate with every needed unit hits with this chance on each run.
    Flaky(f64),
    /// This share of the candidates with every needed unit hit, as under a checksum. Running one
    /// again teaches nothing, but its neighbour has a fresh chance.
    Tangled(f64),
}

impl Trust {
    pub fn rate(self) -> f64 {
        match self {
            Self::Proof => 1.0,
            Self::Flaky(rate) | Self::Tangled(rate) => rate,
        }
    }

    /// The doubt at which a unit is kept. Later passes remove a unit that was kept in error.
    fn tolerance(self) -> f64 {
        match self {
            Self::Proof => 0.0,
            Self::Flaky(_) => 0.01,
            Self::Tangled(_) => 0.1,
        }
    }

    /// The chance of sparing every needed unit at which a run teaches the most. It falls from 1/2
    /// to 1/e as misses lose their meaning.
    fn best_chance(self) -> f64 {
        0.37 + 0.13 * power(self.rate(), 3)
    }
}

/// A miss that is a timeout costs as much as hundreds of other runs, so such misses are avoided.
const CAUTIOUS_CHANCE: f64 = 0.8;

/// The next candidate of a scan.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub cut: u32,
    pub hit_chance: f64,
}

#[derive(Clone)]
pub(super) struct Scan<'a> {
    line: &'a Line<'a>,
    pub prior: Prior,
    pub trust: Trust,
    /// Whether the last miss was a timeout.
    pub cautious: bool,
    kept: Mask,
    /// The places of the units that this scan has kept.
    found: Vec<u32>,
    front: u32,
    /// The cuts that missed and that no kept unit explains, in rising order.
    misses: Vec<u32>,
}

impl<'a> Scan<'a> {
    /// `kept` stays in every candidate.
    pub fn new(line: &'a Line<'a>, kept: Mask, trust: Trust) -> Self {
        Self {
            line,
            prior: Prior::new(line.len()),
            trust,
            cautious: false,
            kept,
            found: Vec::new(),
            front: 0,
            misses: Vec::new(),
        }
    }

    pub fn line(&self) -> &Line<'a> {
        self.line
    }

    pub fn kept(&self) -> &Mask {
        &self.kept
    }

    pub fn found(&self) -> &[u32] {
        &self.found
    }

    pub fn front(&self) -> u32 {
        self.front
    }

    /// The smallest hit so far.
    pub fn current(&self) -> Mask {
        self.candidate(self.front)
    }

    pub fn candidate(&self, cut: u32) -> Mask {
        self.kept.union(&self.line.units(cut..self.line.len()))
    }

    pub fn hit(&mut self, cut: u32) {
        self.front = cut;
        self.misses.retain(|&miss| miss > cut);
    }

    pub fn miss(&mut self, cut: u32) {
        let index = self.misses.partition_point(|&miss| miss < cut);
        self.misses.insert(index, cut);
    }

    /// Takes in a hit without some of the kept units.
    pub fn release(&mut self, units: &Mask) {
        self.kept = self.kept.without(units);
    }

    /// Keeps the units that the evidence has settled, and chooses the next cut. `None` at the end.
    pub fn step(&mut self) -> Option<Step> {
        while self.front < self.line.len() {
            if let Some(step) = self.choose() {
                return Some(step);
            }
            self.keep_front();
        }
        None
    }

    /// Where the prior counts from.
    pub fn origin(&self) -> u32 {
        self.found.last().map_or(0, |place| place + 1)
    }

    /// The stretches that the misses tell apart, each with the likelihood of the misses should the
    /// next needed unit lie in it. The place past the line's end stands for "there is none".
    pub fn stretches(&self) -> Vec<(Range<u32>, f64)> {
        // The seed does not give the crash, so some unit is needed.
        let end = self.line.len() + u32::from(!self.kept.is_empty());
        let (mut start, mut likelihood) = (self.front, 1.0);
        let mut stretches = Vec::new();
        for &cut in self.misses.iter().chain([&end]) {
            if start < cut && likelihood > 0.0 {
                stretches.push((start..cut, likelihood));
                start = cut;
            }
            likelihood *= 1.0 - self.trust.rate();
        }
        stretches
    }

    /// For each cut, the chance that no needed unit lies before it.
    pub fn sparing(&self) -> impl Fn(u32) -> f64 {
        let beyond = |place: u32| match place > self.line.len() {
            true => 0.0,
            false => self.prior.none_among(place - self.origin()),
        };
        let mut total = 0.0;
        let mut tails = Vec::new();
        for (places, likelihood) in self.stretches().into_iter().rev() {
            let (floor, later) = (beyond(places.end), total);
            total += likelihood * (beyond(places.start) - floor);
            tails.push((places, likelihood, floor, later));
        }
        move |cut| match tails.iter().find(|(places, ..)| places.contains(&cut)) {
            Some((_, likelihood, floor, later)) if total > 0.0 => {
                (later + likelihood * (beyond(cut) - floor)) / total
            }
            _ => 0.0,
        }
    }

    fn choose(&self) -> Option<Step> {
        let sparing = self.sparing();
        let wanted = match self.cautious {
            true => CAUTIOUS_CHANCE,
            false => self.trust.best_chance(),
        };
        let (mut low, mut high) = (self.front + 1, self.line.len());
        while low < high {
            let middle = low + (high - low).div_ceil(2);
            if sparing(middle) >= wanted {
                low = middle;
            } else {
                high = middle - 1;
            }
        }

        let repeats = matches!(self.trust, Trust::Flaky(_));
        let is_useful = |cut: &u32| repeats || self.misses.binary_search(cut).is_err();
        let shorter = (self.front + 1..=low).rev().find(is_useful);
        let longer = (low + 1..=self.line.len()).find(is_useful);
        let error = |chance: f64| (chance - wanted).abs();
        let (cut, chance) = [shorter, longer]
            .into_iter()
            .flatten()
            .map(|cut| (cut, sparing(cut)))
            .filter(|&(_, chance)| chance > self.trust.tolerance())
            .min_by(|a, b| error(a.1).total_cmp(&error(b.1)))?;
        Some(Step {
            cut,
            hit_chance: chance * self.trust.rate(),
        })
    }

    fn keep_front(&mut self) {
        let place = self.front;
        let gap = place - self.origin();
        self.prior.learn(gap, self.line.distances_from(place));
        self.kept = self.kept.union(&self.line.units(place..place + 1));
        self.found.push(place);
        self.front += 1;
        self.misses.clear();
    }
}
