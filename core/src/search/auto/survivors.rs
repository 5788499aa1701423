//! Tries each survivor alone.
//!
//! Invariant: after [`prune`], reverting any one unit has been run and has missed, and for a flaky
//! crash so often that the claim holds at the confidence asked for.

use super::oracle::{Oracle, misses_to_rule_out};
use crate::Mask;
use crate::search::{Finding, Phase, Rate};

/// The final rate is measured until this many hits, within the bounds on runs.
const RATE_HITS: u32 = 5;
const RATE_RUNS: std::ops::Range<u32> = 16..600;

/// A rate that seems to have fallen will decide the repeats, and a vague one would inflate them.
const FALLEN_RATE_HITS: u32 = 30;

/// Reverts single units until none can go.
pub(super) async fn prune(oracle: Oracle<'_>, mut hit: Mask) -> Mask {
    loop {
        let before = (hit.len(), oracle.lab.behaviour().revision);
        let units: Vec<u32> = hit.iter().collect();
        for (index, &unit) in units.iter().enumerate() {
            let rest = without(&hit, unit);
            let next = units[index + 1..].iter().map(|&next| without(&hit, next));
            let runs = runs_owed(oracle, &hit, &rest);
            if oracle.hits_within(runs, &rest, next).await {
                hit = rest;
            }
        }
        if before == (hit.len(), oracle.lab.behaviour().revision) {
            return hit;
        }
    }
}

pub(super) fn without(hit: &Mask, unit: u32) -> Mask {
    hit.without(&Mask::from(unit..unit + 1))
}

/// How many more misses of `rest` it takes to believe that `hit` needs the unit that it lacks.
fn runs_owed(oracle: Oracle, hit: &Mask, rest: &Mask) -> u32 {
    if !oracle.lab.is_flaky() {
        return 1;
    }
    let (whole, lacking) = (oracle.units.candidate(hit), oracle.units.candidate(rest));
    let history = oracle.lab.history();
    let (with, with_or_without) = (history.rate(&whole), history.rate(&lacking));
    // Any of the unneeded units could have come this far by bad luck.
    let suspects = f64::from(oracle.units.count().max(16));
    let doubt = (1.0 - oracle.lab.settings().confidence) * f64::from(hit.len()) / (3.0 * suspects);
    let owed = misses_to_rule_out(rate_now(oracle, hit), doubt);
    let paid = with_or_without.misses() - with.misses();
    owed.saturating_sub(paid)
        .max(u32::from(oracle.recall(rest).is_none()))
}

/// The rate over the whole search, unless the result has proved to crash less often.
fn rate_now(oracle: Oracle, hit: &Mask) -> Rate {
    let own = oracle.lab.progress().rate_after;
    own.filter(|&own| has_fallen(oracle, own))
        .unwrap_or_else(|| oracle.rate(hit))
}

/// Whether the result's `own` rate is well below that of the search, or that of the crash file.
fn has_fallen(oracle: Oracle, own: Rate) -> bool {
    let cross = |a: Rate, b: Rate| u64::from(a.hits) * u64::from(b.runs);
    let before = oracle
        .lab
        .progress()
        .rate_before
        .filter(|rate| rate.hits > RATE_HITS);
    let mut earlier = before.into_iter().chain([oracle.rate(&oracle.best())]);
    earlier.any(|rate| 3 * cross(own, rate) < 2 * cross(rate, own))
}

/// Measures how often the best file gives a flaky crash. Reverting changes may have made it rarer.
pub(super) async fn measure_rate(oracle: Oracle<'_>) {
    let lab = oracle.lab;
    if !lab.is_flaky() || lab.progress().rate_after.is_some() {
        return;
    }
    oracle.enter(Phase::FinalRate);
    let best = lab.progress().best.clone();
    let mut rate = Rate::default();
    let wanted_hits = |rate| match has_fallen(oracle, rate) {
        true => FALLEN_RATE_HITS,
        false => RATE_HITS,
    };
    while rate.runs < RATE_RUNS.start
        || (rate.runs < RATE_RUNS.end && rate.hits < wanted_hits(rate))
    {
        let outcome = lab.retest(&best, |count| vec![best.clone(); count]).await;
        rate = rate.with(outcome.is_hit());
    }
    lab.report(Finding::FinalRate { rate });
}

/// Reports what happens without each unit of the best file, as far as that is known.
pub(super) fn record(oracle: Oracle, best: &Mask) {
    let survivor = |unit: u32| {
        let changes = oracle.units.changes(&Mask::from(unit..unit + 1));
        Some((changes, oracle.recall(&without(best, unit))?))
    };
    let survivors: Vec<_> = best.iter().filter_map(survivor).collect();
    if oracle.lab.progress().survivors != survivors {
        for (changes, without) in survivors {
            oracle.lab.report(Finding::Survivor { changes, without });
        }
    }
}
