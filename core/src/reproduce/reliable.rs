//! Reverting changes can make a flaky crash much rarer, or any crash much slower. Then a second,
//! larger file is looked for, which crashes about as often and as soon as the crash file.

use std::collections::VecDeque;

use super::Rate;
use crate::Mask;
use crate::session::Slowdown;

/// A rate below this share of the crash file's has fallen.
const FALLEN: f64 = 0.7;
/// How many runs measure a rate, at least and at most.
const MEASURING_RUNS: [u32; 2] = [20, 100];
/// The odds at which a file is taken to be reliable, or not. A wrong yes costs more.
const ODDS_FOR: f64 = 200.0;
const ODDS_AGAINST: f64 = 20.0;
const MOST_RUNS: u32 = 5000;

/// A result is slow if it takes this many times as long as the crash file, and this many seconds more.
const SLOWER: f64 = 5.0;
const LEAST_DELAY: f64 = 0.005;

impl Slowdown {
    pub fn is_large(self) -> bool {
        self.after > SLOWER * self.before && self.after > self.before + LEAST_DELAY
    }

    /// A run that takes longer is as good as a miss. It is far from both times, so noise seldom crosses it.
    pub fn limit(self) -> f64 {
        (self.before * self.after).sqrt()
    }
}

/// Runs candidates for [`find`].
pub trait Judge {
    type Error;

    /// Whether one fresh run of `mask` is a hit.
    fn hits(&mut self, mask: &Mask) -> Result<bool, Self::Error>;

    /// Whether the user's limits allow another run.
    fn has_room(&self) -> bool;
}

/// A candidate, and how often it hits.
#[derive(Clone, Debug)]
pub struct Measured {
    pub mask: Mask,
    pub rate: Rate,
}

/// Whether the result's rate is low enough, beside the crash file's, for [`find`] to be worth its runs.
pub fn seems_fallen(crash_file: Rate, result: Rate) -> bool {
    result.share() < FALLEN * crash_file.share()
}

/// Measures `crash_file` further. If `result` is indeed rarer, gives a small candidate between the
/// two that is not.
pub fn find<J: Judge>(
    judge: &mut J,
    crash_file: &mut Measured,
    result: &Measured,
) -> Result<Option<Measured>, J::Error> {
    let ([least, most], before) = (MEASURING_RUNS, &mut crash_file.rate);
    while judge.has_room()
        && before.runs < most
        && (before.runs < least || seems_fallen(*before, result.rate))
    {
        *before = before.with(judge.hits(&crash_file.mask)?);
    }
    if !seems_fallen(*before, result.rate) || !before.is_above(result.rate) {
        return Ok(None);
    }
    let mask = shrink(judge, crash_file, &result.mask)?;
    let mut rate = Rate::default();
    while rate.runs < most && judge.has_room() {
        rate = rate.with(judge.hits(&mask)?);
    }
    Ok((rate.runs >= least && rate.is_above(result.rate)).then_some(Measured { mask, rate }))
}

/// Reverts ever smaller blocks of the changes that the result does without.
fn shrink<J: Judge>(judge: &mut J, from: &Measured, result: &Mask) -> Result<Mask, J::Error> {
    let (mut kept, wanted, mut runs) = (from.mask.clone(), from.rate.share().min(0.99), 0);
    let mut blocks = VecDeque::from(halves(&kept.without(result)));
    while let Some(block) = blocks.pop_front() {
        // Wald's sequential test of the wanted rate against one that has fallen.
        let (candidate, mut odds) = (kept.without(&block), 1.0);
        while (1.0 / ODDS_AGAINST..ODDS_FOR).contains(&odds) {
            if runs == MOST_RUNS || !judge.has_room() {
                return Ok(kept);
            }
            runs += 1;
            odds *= match judge.hits(&candidate)? {
                true => 1.0 / FALLEN,
                false => (1.0 - wanted) / (1.0 - FALLEN * wanted),
            };
        }
        match odds >= ODDS_FOR {
            true => kept = candidate,
            false => blocks.extend(halves(&block)),
        }
    }
    Ok(kept)
}

/// None for a single change.
fn halves(block: &Mask) -> Vec<Mask> {
    let middle = block.iter().nth(block.len() as usize / 2);
    let middle = middle.filter(|_| block.len() > 1);
    let upper = middle.map(|middle| block.without(&Mask::full(middle)));
    upper.map_or(Vec::new(), |upper| vec![block.without(&upper), upper])
}
