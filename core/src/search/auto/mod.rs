//! The default search, which `docs/search.md` explains.
//!
//! It assumes the simplest target, one that is stable and needs a single set of changes, because
//! that takes the fewest runs. Cheap probes then check each part of the assumption, and only a part
//! that fails is paid for.

mod anchor;
mod causes;
mod dice;
mod escape;
mod line;
mod monitor;
mod narrow;
mod oracle;
mod picture;
mod prior;
mod rivals;
mod scan;
mod settle;
mod survivors;
mod untangle;

pub(super) use anchor::anchored;
pub(super) use monitor::Behaviour;
use narrow::Start;
use oracle::Oracle;

use super::{Finding, Lab, Phase, Refusal, StopReason};
use crate::Mask;
use crate::changes::Units;

/// Reverts as many of `units` as it can. Only the `last` level pays for the closing checks.
pub(super) async fn minimize(lab: &Lab, units: &Units, last: bool) -> StopReason {
    let oracle = Oracle { lab, units };
    let hit = oracle.best();
    let start = Start {
        presumed: units.touching(&lab.take_presumed()).intersection(&hit),
        ..Start::at(hit.clone())
    };
    oracle.enter(Phase::Narrowing);
    let hit = narrow::narrow(oracle, start).await.unwrap_or(hit);
    believe(oracle, &hit);
    if !last {
        return StopReason::EachNeeded;
    }

    oracle.enter(Phase::Survivors);
    monitor::check_crash_file(lab, &units.candidate(&hit)).await;
    if hit.len() > 1 {
        monitor::check_stability(lab, &units.candidate(&hit)).await;
    }
    let first = settle::settle(oracle, hit).await;
    survivors::record(oracle, &first);
    explore(oracle, first).await;
    close(lab, units).await
}

/// Looks beyond the `first` local minimum, as far as there is reason to.
async fn explore(oracle: Oracle<'_>, first: Mask) {
    oracle.enter(Phase::OtherCauses);
    let has_rivals = rivals::exist(oracle, &oracle.all(), &first).await;
    let mut minima = vec![first];
    // Under a checksum a probe may miss by bad luck.
    if has_rivals || oracle.is_thorough() || oracle.lab.behaviour().tangled {
        causes::find(oracle, &mut minima).await;
    }

    let best = oracle.best();
    let others = minima.iter().filter(|&cause| *cause != best);
    let pool = others.fold(oracle.all(), |pool, cause| pool.without(cause));
    let is_rugged = oracle.is_thorough()
        || (has_rivals && (minima.len() == 1 || rivals::exist(oracle, &pool, &best).await));
    if is_rugged {
        escape::escape(oracle, &mut minima).await;
        causes::report(oracle, &minima);
    }
}

/// The closing checks: tries each unit of the best mask alone, and measures a flaky crash's rate.
pub(super) async fn close(lab: &Lab, units: &Units) -> StopReason {
    let oracle = Oracle { lab, units };
    let mut best = oracle.best();
    loop {
        survivors::measure_rate(oracle).await;
        oracle.enter(Phase::Survivors);
        let was_flaky = lab.is_flaky();
        let pruned = survivors::prune(oracle, best.clone()).await;
        if pruned == best && was_flaky == lab.is_flaky() {
            break;
        }
        best = pruned;
    }
    if lab.progress().best.is_empty() && !lab.changes().may_revert_all() {
        // The seed's crash was too rare for the baseline to see.
        let refusal = Refusal::SeedCrashes;
        lab.report(Finding::Refused { refusal });
        return std::future::pending().await;
    }
    survivors::record(oracle, &best);
    believe(oracle, &best);
    match lab.progress().best.len() {
        1 => StopReason::OneChange,
        _ => StopReason::EachNeeded,
    }
}

/// For another strategy: reports each unit of the best mask that happens to have been reverted alone.
pub(super) fn record_survivors(lab: &Lab, units: &Units) {
    let oracle = Oracle { lab, units };
    survivors::record(oracle, &oracle.best());
}

/// Judges one candidate for a pass outside this module, with repeats if the crash is flaky.
pub(super) async fn hits(lab: &Lab, mask: &Mask, guesses: impl Fn(usize) -> Vec<Mask>) -> bool {
    for _ in 0..oracle::probe_runs(lab) {
        if monitor::test(lab, mask, &guesses).await.is_hit() {
            return true;
        }
    }
    false
}

fn believe(oracle: Oracle, survivors: &Mask) {
    let belief = picture::settled(oracle.units, survivors);
    if oracle.lab.progress().belief.as_ref() != Some(&belief) {
        oracle.lab.report(Finding::Belief { belief });
    }
}
