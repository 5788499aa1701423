//! Wanders among the local minima of a target that has many, looking for a smaller one.
//!
//! Invariant: every minimum listed has hit and been pruned. The lab keeps the smallest hit, so no
//! move can make the result worse.

use std::collections::BTreeMap;

use super::dice::Dice;
use super::narrow::{Start, narrow};
use super::oracle::{Oracle, probe_runs};
use super::settle::settle_if_smallest;
use crate::Mask;
use crate::search::Phase;

#[derive(Clone, Copy)]
enum EscapeMove {
    Elsewhere,
    Swap(usize),
    Vote,
    Restart,
}

const MOVES: [EscapeMove; 8] = [
    EscapeMove::Elsewhere,
    EscapeMove::Swap(1),
    EscapeMove::Vote,
    EscapeMove::Swap(2),
    EscapeMove::Swap(1),
    EscapeMove::Vote,
    EscapeMove::Restart,
    EscapeMove::Vote,
];

/// How many runs without a smaller result end the walk, for each cluster of the result. Finding a
/// cluster is what a move spends most of its runs on. The first counts half: a lone field has few
/// minima.
const PATIENCE: u32 = 40;
const THOROUGH_PATIENCE: u32 = 600;
const MOST_CLUSTERS: usize = 5;

/// A timeout takes as long as many runs, and wears out patience accordingly.
const TIMEOUT_COST: u32 = 40;

/// How many random halves may miss before thinning ends.
const SWAP_DRAWS: u32 = 2;
const RESTART_DRAWS: u32 = 8;

/// A scan of this many units is cheaper than thinning them further.
const THIN_ENOUGH: u32 = 8;

const BALLOTS: u32 = 4;

/// Adds what it finds to `minima`.
pub(super) async fn escape(oracle: Oracle<'_>, minima: &mut Vec<Mask>) {
    let dice = Dice::new(oracle.lab);
    let mut walk = Walk {
        oracle,
        dice,
        minima,
    };
    let cost = || {
        oracle
            .lab
            .progress()
            .tries
            .saturating_add(TIMEOUT_COST * oracle.lab.behaviour().timeouts)
    };
    let mut spent = 0;
    for next in MOVES.into_iter().cycle() {
        let (size, before) = (walk.here().len(), cost());
        if size <= 1 || spent >= walk.patience() {
            return;
        }
        oracle.enter(Phase::Restarting);
        if let Some(hit) = walk.make(next).await {
            let minimum = settle_if_smallest(oracle, hit, size).await;
            if !walk.minima.contains(&minimum) {
                walk.minima.push(minimum);
            }
        }
        // A move that the cache answers counts too, or a walk with nowhere to go would never end.
        spent += (cost() - before).max(1);
        if walk.here().len() < size {
            spent = 0;
        }
    }
}

struct Walk<'a> {
    oracle: Oracle<'a>,
    dice: Dice,
    minima: &'a mut Vec<Mask>,
}

impl Walk<'_> {
    /// The latest of the smallest minima, so that the walk moves along a plateau.
    fn here(&self) -> Mask {
        let smallest = self.minima.iter().rev().min_by_key(|minimum| minimum.len());
        smallest.cloned().unwrap_or_default()
    }

    fn patience(&self) -> u32 {
        let clusters = self
            .oracle
            .clusters(&Vec::from_iter(self.here().iter()))
            .len();
        let each = match self.oracle.is_thorough() {
            true => THOROUGH_PATIENCE,
            false if self.is_flat() => PATIENCE / 4,
            false => PATIENCE,
        };
        (each * clusters.clamp(1, MOST_CLUSTERS) as u32 - each / 2) * probe_runs(self.oracle.lab)
    }

    /// Whether two independent causes are as small as each other, as when any few of many will do.
    fn is_flat(&self) -> bool {
        let here = self.here();
        let is_twin =
            |other: &Mask| other.len() == here.len() && other.intersection(&here).is_empty();
        self.minima.iter().any(is_twin)
    }

    async fn make(&mut self, next: EscapeMove) -> Option<Mask> {
        match next {
            EscapeMove::Elsewhere => self.elsewhere().await,
            EscapeMove::Swap(count) => self.swap(count).await,
            EscapeMove::Vote => self.vote().await,
            EscapeMove::Restart => self.restart().await,
        }
    }

    /// Starts again without any unit that a minimum holds.
    async fn elsewhere(&mut self) -> Option<Mask> {
        let rest = self
            .minima
            .iter()
            .fold(self.oracle.all(), |rest, minimum| rest.without(minimum));
        let hit = self.oracle.probe(rest).await?;
        self.descend(hit, Mask::default(), self.here().len()).await
    }

    /// Reverts `count` survivors and looks for stand-ins, which may make others needless too.
    async fn swap(&mut self, count: usize) -> Option<Mask> {
        let here = self.here();
        let dropped = self.dice.pick(&here, count);
        let (kept, pool) = (here.without(&dropped), self.oracle.all().without(&here));
        let hit = match self.thin(&pool, &kept, SWAP_DRAWS).await {
            Some(hit) => hit,
            None => self.oracle.probe(pool.union(&kept)).await?,
        };
        self.descend(hit, kept, dropped.len() + 2).await
    }

    /// Tries the units that most minima hold, one fewer than the result has.
    async fn vote(&mut self) -> Option<Mask> {
        let mut votes = BTreeMap::<u32, u32>::new();
        for unit in self.minima.iter().flat_map(Mask::iter) {
            *votes.entry(unit).or_default() += 1;
        }
        let seats = self.here().len() as usize - 1;
        let mut ballot = || {
            let mut units: Vec<_> = votes.iter().collect();
            // Chance breaks ties, and now and then overturns a lead of one vote.
            units.sort_by_cached_key(|&(_, votes)| 100 * votes + self.dice.below(200));
            units
                .into_iter()
                .rev()
                .take(seats)
                .map(|(&unit, _)| unit)
                .collect()
        };
        let winners: Vec<Mask> = (0..BALLOTS).map(|_| ballot()).collect();
        self.oracle.first_hit(winners.into_iter()).await
    }

    /// Starts again from a random part of the crash file.
    async fn restart(&mut self) -> Option<Mask> {
        let (all, none) = (self.oracle.all(), Mask::default());
        let hit = match self.thin(&all, &none, RESTART_DRAWS).await {
            Some(hit) => hit,
            None => self.oracle.probe(all).await?,
        };
        self.descend(hit, none, self.here().len() + 1).await
    }

    /// Halves `pool` at random for as long as one of `draws` halves hits with `kept` added. Each
    /// halving spares a cause twice as often as one that is a unit larger.
    async fn thin(&mut self, pool: &Mask, kept: &Mask, draws: u32) -> Option<Mask> {
        let mut thinnest: Option<Mask> = None;
        loop {
            let pool = thinnest.as_ref().unwrap_or(pool).without(kept);
            let halves: Vec<_> = (0..draws)
                .map(|_| self.dice.half(&pool).union(kept))
                .collect();
            match self.oracle.first_hit(halves.into_iter()).await {
                Some(hit) if pool.len() > THIN_ENOUGH => thinnest = Some(hit),
                hit => return hit.or(thinnest),
            }
        }
    }

    async fn descend(&mut self, hit: Mask, presumed: Mask, limit: u32) -> Option<Mask> {
        let direction = self.dice.direction();
        narrow(
            self.oracle,
            Start {
                hit,
                presumed,
                direction,
                limit,
            },
        )
        .await
    }
}
