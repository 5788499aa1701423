//! Many runs around the result, and what tells the crashing ones from the passing ones.
//!
//! Each predicate says that *some* execution of an instruction did something. A crash cuts a run
//! short, so what a run never did would only show that it has crashed.

use std::cmp::Reverse;
use std::ops::{BitAnd, BitOr};

use crate::path::CrashPath;
use crate::profile::{Extremes, Profile, seen};

const WORDS: usize = 16;
/// A population takes no more runs once it has stored this many extremes, of 32 bytes each.
const MOST_STORED: usize = 4 << 20;

/// Some of a population's runs, by their numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RunSet([u64; WORDS]);

impl RunSet {
    /// The result's run alone.
    pub const RESULT: Self = {
        let mut words = [0; WORDS];
        words[0] = 1;
        Self(words)
    };

    fn set(&mut self, run: usize, is_member: bool) {
        self.0[run / 64] &= !(1 << (run % 64));
        self.0[run / 64] |= u64::from(is_member) << (run % 64);
    }

    pub fn contains(&self, run: usize) -> bool {
        self.0[run / 64] >> (run % 64) & 1 != 0
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|it| it.count_ones()).sum()
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..64 * WORDS).filter(move |&it| self.contains(it))
    }

    pub fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & !other.0[at]))
    }
}

impl BitAnd for RunSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & other.0[at]))
    }
}

impl BitOr for RunSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] | other.0[at]))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    /// The instruction runs.
    Runs,
    /// A branch runs at least so often.
    Repeats(u32),
    AtLeast(u64),
    AtMost(u64),
    /// It has one of these bits of [`seen`].
    Sees(u16),
}

impl Predicate {
    fn holds(self, extremes: &Extremes) -> bool {
        match self {
            Self::Runs => true,
            Self::Repeats(count) => extremes.count >= count,
            Self::AtLeast(value) => extremes.greatest >= value,
            Self::AtMost(value) => extremes.least <= value,
            Self::Sees(bits) => extremes.seen & bits != 0,
        }
    }
}

/// The narrowest come first, and so win a tie.
const RELATIONS: [u16; 12] = {
    use seen::*;
    [
        EQUAL,
        ONE_ABOVE,
        ONE_BELOW,
        ABOVE,
        BELOW,
        GREATER,
        LESS,
        ABOVE | EQUAL,
        BELOW | EQUAL,
        GREATER | EQUAL,
        LESS | EQUAL,
        UNEQUAL,
    ]
};

/// In how many runs a predicate holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Separation {
    pub entry: usize,
    pub predicate: Predicate,
    /// The crashing runs in which it holds, and all of them.
    pub crashing: [u32; 2],
    /// The passing runs in which it holds, and those that come far enough to be asked.
    pub passing: [u32; 2],
}

impl Separation {
    /// The crashing runs' share less the passing runs'. A run that is refused before it gets here
    /// does not count, since that would flatter all later code.
    pub fn strength(&self) -> f64 {
        f64::from(self.crashing[0]) / f64::from(self.crashing[1]) - share(self.passing)
    }
}

/// Laplace's estimate, by which a share of a few runs is never all or none.
pub fn share([some, all]: [u32; 2]) -> f64 {
    f64::from(some + 1) / f64::from(all + 2)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunEnd {
    /// With the result's crash.
    Crashed,
    /// With exit status 0.
    Accepted,
    Refused,
}

/// One instruction in every run.
#[derive(Clone, Default)]
struct Column {
    reached: RunSet,
    /// The runs in which it does not do what it does in the result's.
    others: Vec<(u16, Extremes)>,
}

pub struct Population {
    /// The result's run, which is number 0.
    result: Profile,
    columns: Vec<Column>,
    pub crashing: RunSet,
    pub passing: RunSet,
    /// Those of the passing runs that exit with status 0.
    pub accepted: RunSet,
    /// For each run, how many of the result's instructions it executes.
    pub nearness: Vec<u32>,
    stored: usize,
}

impl Population {
    pub fn around(result: Profile) -> Self {
        let mut population = Self {
            columns: vec![Column::default(); result.len()],
            result: result.clone(),
            crashing: RunSet::default(),
            passing: RunSet::default(),
            accepted: RunSet::default(),
            nearness: Vec::new(),
            stored: 0,
        };
        population.add(&result, RunEnd::Crashed);
        population
    }

    pub fn is_full(&self) -> bool {
        self.nearness.len() == 64 * WORDS || self.stored > MOST_STORED
    }

    /// Runs are numbered in the order in which they are added. It must not be full.
    pub fn add(&mut self, profile: &Profile, end: RunEnd) {
        let (run, mut nearness) = (self.nearness.len(), 0);
        self.crashing.set(run, end == RunEnd::Crashed);
        self.passing.set(run, end != RunEnd::Crashed);
        self.accepted.set(run, end == RunEnd::Accepted);
        for (entry, extremes) in profile.iter().enumerate().filter(|it| it.1.count > 0) {
            nearness += 1;
            self.columns[entry].reached.set(run, true);
            if *extremes != self.result[entry] {
                self.columns[entry].others.push((run as u16, *extremes));
                self.stored += 1;
            }
        }
        self.nearness.push(nearness);
    }

    /// The quarter of the passing runs that have the most in common with the result's.
    pub fn nearest_passing(&self) -> RunSet {
        let (mut runs, mut nearest) = (Vec::from_iter(self.passing.iter()), RunSet::default());
        runs.sort_by_key(|&it| Reverse(self.nearness[it]));
        (runs[..runs.len() / 4].iter()).for_each(|&it| nearest.set(it, true));
        nearest
    }

    /// The runs in which `predicate` holds at `entry`.
    pub fn runs_with(&self, entry: usize, predicate: Predicate) -> RunSet {
        let column = &self.columns[entry];
        let mut runs = match predicate.holds(&self.result[entry]) {
            true => column.reached,
            false => RunSet::default(),
        };
        for (run, extremes) in &column.others {
            runs.set(usize::from(*run), predicate.holds(extremes));
        }
        runs
    }

    /// Of the predicates that hold at `entry` in the result's run, the one that separates best.
    pub fn best_at(&self, entry: usize, path: &CrashPath, passing: RunSet) -> Option<Separation> {
        let (column, own) = (&self.columns[entry], &self.result[entry]);
        let count = |predicate, asked: RunSet| {
            let runs = self.runs_with(entry, predicate);
            Separation {
                entry,
                predicate,
                crashing: [(runs & self.crashing).count(), self.crashing.count()],
                passing: [runs & passing, asked & passing].map(|it| it.count()),
            }
        };
        let mut found = Vec::new();
        if let Some(branch) = path.entries[entry].after {
            found.push(count(
                Predicate::Runs,
                self.columns[branch].reached | column.reached,
            ));
        }
        if !column.others.is_empty() {
            let thresholds = |of: fn(&Extremes) -> u64| self.thresholds(entry, of);
            let relations = RELATIONS.into_iter().map(Predicate::Sees);
            let at_least = thresholds(|it| it.greatest).map(Predicate::AtLeast);
            let at_most = thresholds(|it| !it.least).map(|it| Predicate::AtMost(!it));
            let repeats = thresholds(|it| it.count.into()).map(|it| Predicate::Repeats(it as u32));
            let all = relations.chain(at_least).chain(at_most).chain(repeats);
            found.extend(
                all.filter(|it| it.holds(own))
                    .map(|it| count(it, column.reached)),
            );
        }
        found.retain(|it| it.passing[0] < it.passing[1] && it.strength() > 0.0);
        (found.into_iter()).reduce(|best, it| {
            if it.strength() > best.strength() {
                it
            } else {
                best
            }
        })
    }

    /// The value that every crashing run reaches, and the one that nine in ten do.
    fn thresholds(
        &self,
        entry: usize,
        of: fn(&Extremes) -> u64,
    ) -> impl Iterator<Item = u64> + use<> {
        let (others, own) = (self.columns[entry].others.iter(), of(&self.result[entry]));
        let crashing = others.filter(|it| self.crashing.contains(it.0.into()));
        let mut values = Vec::from_iter(crashing.map(|it| of(&it.1)).filter(|&it| it < own));
        values.sort_unstable();
        let at = |rank: usize| values.get(rank).copied().unwrap_or(own);
        let mut chosen = vec![at(0), at(self.crashing.count() as usize / 10)];
        chosen.dedup();
        chosen.into_iter().filter(|&it| it > 0)
    }
}
