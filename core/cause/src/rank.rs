//! Counts the evidence for each line, and ranks the functions by it.
//!
//! Each kind of evidence gives a line a share between 0 and 1. A function has the best share of
//! each kind among its lines, so it leads where kinds that err in different ways agree. The
//! population, a repair and the sanitizer's word count in full, and the others half.

use std::collections::BTreeMap;

use unflip_core::Mask;
use unflip_core::explanation::StepRole;
use unflip_core::signature::Crash;

use crate::experiment::{Remedy, Repair, Repairs};
use crate::path::CrashPath;
use crate::population::{Population, Separation};
use crate::sites::Sites;
use crate::slice_lines::{SliceLine, SliceLines};
use crate::{CodeListing, heap_stacks};

const MOST_FUNCTIONS: usize = 3;
const MOST_SUSPECTS: usize = 5;
const MOST_REPAIRS: usize = 4;
/// A function is more than a guess if it leads the next by clearly more than any one kind of evidence gives.
const SURE_LEAD: f64 = 1.25;
/// A line this many lines from the crash has half the closeness of the crash's own.
const HALF_CLOSE: f64 = 4.0;

/// All that is known so far.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub crash: &'a Crash,
    pub listing: &'a CodeListing,
    pub sites: &'a Sites,
    pub path: &'a CrashPath,
    pub population: &'a Population,
    /// Each with the survivors in which its two files differ, if they differ in nothing else.
    pub slices: &'a [(Option<Mask>, SliceLines)],
    pub remedies: &'a [Remedy],
}

#[derive(Clone, Copy)]
enum Share {
    /// How well a predicate tells the crashing runs from the passing ones.
    Separation,
    /// A change to it [mends something](Remedy::is_repair).
    Repair,
    /// The sanitizer names it.
    Heap,
    /// The passing runs that a change does not touch, if it stops every crash.
    Remedy,
    /// How much better it separates than every line before it. A symptom only repeats its cause.
    Gain,
    /// How near the crash it lies in a slice.
    Closeness,
    /// Its result does not fit in the crashing run, and does in a passing one.
    Overflow,
}

#[derive(Clone, Copy, Default)]
struct Shares([f64; 7]);

impl Shares {
    fn raise(&mut self, kind: Share, share: f64) {
        self.0[kind as usize] = self.0[kind as usize].max(share);
    }

    fn total(self) -> f64 {
        let [separation, repair, heap, others @ ..] = self.0;
        separation + repair + heap + others.iter().sum::<f64>() / 2.0
    }

    fn best(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at].max(other.0[at])))
    }
}

/// The evidence about one line.
#[derive(Default)]
pub struct RankedLine<'a> {
    pub site: usize,
    shares: Shares,
    /// When it last ran in the result's run.
    pub position: u64,
    pub separation: Option<Separation>,
    pub remedy: Option<&'a Remedy>,
    pub heap: Option<StepRole>,
    /// What each slice has of it, with that slice's survivors.
    pub in_slices: Vec<(Option<&'a Mask>, &'a SliceLine)>,
}

impl RankedLine<'_> {
    /// Within a function, a line that only the crashing run comes to is where something may have
    /// been left out, which no value shows.
    fn standing(&self) -> f64 {
        let is_entered = self
            .in_slices
            .iter()
            .any(|it| it.1.role == StepRole::Enters);
        self.shares.total() + f64::from(u8::from(is_entered)) / 2.0
    }
}

pub struct Ranking<'a> {
    /// The likeliest first.
    pub lines: Vec<RankedLine<'a>>,
    /// Positions in `lines`, function by function.
    pub suspects: Vec<usize>,
    pub is_sure: bool,
}

impl<'a> Evidence<'a> {
    pub fn rank(&self) -> Ranking<'a> {
        let mut lines = self.lines();
        lines.sort_by(|a, b| b.standing().total_cmp(&a.standing()));
        let mut functions = BTreeMap::<_, (Shares, Vec<usize>)>::new();
        for (at, line) in lines
            .iter()
            .enumerate()
            .filter(|it| self.may_be_blamed(it.1))
        {
            let site = &self.sites.all[line.site];
            let function = functions
                .entry((&site.module, &site.file, &site.function))
                .or_default();
            function.0 = function.0.best(line.shares);
            function.1.push(at);
        }
        let mut functions = Vec::from_iter(functions.into_values());
        functions.sort_by(|a, b| b.0.total().total_cmp(&a.0.total()).then(a.1.cmp(&b.1)));
        functions.truncate(MOST_FUNCTIONS);

        let further = functions
            .iter()
            .flat_map(|(shares, own)| own[1..].iter().map(|&at| (shares.total(), at)));
        let mut further =
            Vec::from_iter(further.map(|(total, at)| (total + lines[at].standing(), at)));
        further.sort_by(|a, b| b.0.total_cmp(&a.0));
        let others = Vec::from_iter(
            further
                .iter()
                .take(MOST_SUSPECTS - functions.len())
                .map(|it| it.1),
        );
        let shown = functions.iter().flat_map(|(_, own)| {
            own.iter()
                .filter(|&it| *it == own[0] || others.contains(it))
        });
        let total = |at: usize| functions.get(at).map_or(0.0, |it| it.0.total());
        Ranking {
            suspects: shown.copied().collect(),
            is_sure: total(0) - total(1) >= SURE_LEAD,
            lines,
        }
    }

    /// The harness hands the input on, so every value passes through it. Only a mended check or the
    /// freeing of the block can make it a suspect.
    fn may_be_blamed(&self, line: &RankedLine) -> bool {
        let is_harness =
            self.path.harness.is_some() && self.sites.all[line.site].file == self.path.harness;
        !is_harness
            || line.heap == Some(StepRole::Frees)
            || line.remedy.is_some_and(|it| it.is_slight && it.is_repair())
    }

    fn lines(&self) -> Vec<RankedLine<'a>> {
        let mut lines = Vec::from_iter((0..self.sites.all.len()).map(|site| RankedLine {
            site,
            ..RankedLine::default()
        }));
        self.count_population(&mut lines);
        for (survivors, slice) in self.slices {
            for found in &slice.lines {
                let line = &mut lines[found.site];
                let overflows = found.overflow.is_some() && !found.is_outer;
                line.in_slices.push((survivors.as_ref(), found));
                line.shares.raise(
                    Share::Closeness,
                    HALF_CLOSE / (HALF_CLOSE + f64::from(found.distance)),
                );
                line.shares
                    .raise(Share::Overflow, u8::from(overflows).into());
            }
        }
        for remedy in self.remedies {
            let compared = self.path.entries[remedy.entry].comparison;
            for site in [remedy.entry]
                .into_iter()
                .chain(compared)
                .flat_map(|it| self.sites_of(it))
            {
                let (line, order) = (&mut lines[site], |it: &Remedy| {
                    (it.is_repair(), it.untouched())
                });
                if line.remedy.is_none_or(|it| order(it) < order(remedy)) {
                    line.remedy = Some(remedy);
                }
                line.shares.raise(Share::Remedy, remedy.untouched());
                line.shares
                    .raise(Share::Repair, u8::from(remedy.is_repair()).into());
            }
        }
        if let Some(found) = heap_stacks::lines(self.crash, self.sites).first() {
            // A wrapper allocates or frees for its caller, so a change to that call is the caller's too.
            for kind in [Share::Remedy, Share::Repair] {
                let shares = found
                    .wrappers
                    .iter()
                    .map(|&it| lines[it].shares.0[kind as usize]);
                let share = shares.fold(0.0, f64::max);
                lines[found.site].shares.raise(kind, share);
            }
            lines[found.site].heap = Some(found.role);
            lines[found.site].shares.raise(Share::Heap, 1.0);
        }
        lines.retain(|it| it.shares.total() > 0.0);
        lines
    }

    /// An entry's own line, and any statement that the compiler has merged into that.
    fn sites_of(&self, entry: usize) -> impl Iterator<Item = usize> + use<> {
        let entry = &self.path.entries[entry];
        [entry.site]
            .into_iter()
            .chain(self.sites.code[entry.operation as usize].merged)
    }

    fn count_population(&self, lines: &mut [RankedLine]) {
        let population = self.population;
        // A run that the target accepts is the better control, so those count a second time.
        let controls = [population.passing, population.accepted]
            .into_iter()
            .filter(|it| it.count() > 0);
        for (entry, on_path) in self.path.entries.iter().enumerate() {
            let found = Vec::from_iter(
                controls
                    .clone()
                    .map(|it| population.best_at(entry, self.path, it)),
            );
            let share = found
                .iter()
                .flatten()
                .map(Separation::strength)
                .sum::<f64>()
                / found.len() as f64;
            for site in self.sites_of(entry) {
                let line = &mut lines[site];
                line.position = line.position.max(on_path.position);
                if share > line.shares.0[Share::Separation as usize] {
                    line.shares.raise(Share::Separation, share);
                    line.separation = found.iter().flatten().next().copied();
                }
            }
        }
        let (mut in_order, mut best) = (Vec::from_iter(lines.iter_mut()), 0.0);
        in_order.sort_by_key(|it| it.position);
        for line in in_order {
            let own = line.shares.0[Share::Separation as usize];
            line.shares.raise(Share::Gain, own - best);
            best = own.max(best);
        }
    }

    /// The changes that mend the crash in one of the suspected functions, the best first. Unless
    /// one of them mends a check, they end with any `enlargement` of the crash's block.
    pub fn repairs(&self, ranking: &Ranking, enlargement: Option<&Remedy>) -> Repairs {
        let function = |site: usize| &self.sites.all[site].function;
        let is_suspected = |remedy: &Remedy| {
            let own = function(self.path.entries[remedy.entry].site);
            ranking
                .suspects
                .iter()
                .any(|&it| function(ranking.lines[it].site) == own)
        };
        let mut found = Vec::from_iter(
            self.remedies
                .iter()
                .filter(|it| it.is_repair() && is_suspected(it)),
        );
        found.sort_by(|a, b| {
            b.is_slight
                .cmp(&a.is_slight)
                .then(b.untouched().total_cmp(&a.untouched()))
        });
        found.truncate(MOST_REPAIRS);
        let mends_check = found.iter().any(|it| it.is_slight);
        found.extend(enlargement.filter(|_| !mends_check));
        let repair = |it: &Remedy| Repair {
            patch: it.patch.clone(),
            is_slight: it.is_slight,
        };
        Repairs {
            list: found.into_iter().map(repair).collect(),
            crash: self.sites.code[self.path.crash as usize].place.clone(),
        }
    }
}
