//! The default search, which `docs/search.md` explains.
//!
//! It assumes the simplest target, one that is stable and needs a single set of changes, because
//! that takes the fewest runs. Cheap probes then check each part of the assumption, and only a part
//! that fails is paid for.

mod anchor;
mod causes;
mod dice;
mod escape;
mod judge;
mod line;
mod narrow;
mod picture;
mod prior;
mod rivals;
mod scan;
mod settle;
mod survivors;
mod untangle;
mod watch;

use super::{Finding, Lab, Phase, Refusal, StopReason};
use crate::Mask;
use crate::changes::Units;
pub(super) use anchor::anchored;
use judge::Judge;
use narrow::Start;
pub(super) use watch::Habits;

/// Reverts as many of `units` as it can. Only the `last` level pays for the closing checks.
pub(super) async fn minimize(lab: &Lab, units: &Units, last: bool) -> StopReason {
    let judge = Judge { lab, units };
    let hit = judge.best();
    let start = Start {
        presumed: units.touching(&lab.take_presumed()).intersection(&hit),
        ..Start::at(hit.clone())
    };
    judge.enter(Phase::Narrowing);
    let hit = narrow::narrow(judge, start).await.unwrap_or(hit);
    believe(judge, &hit);
    if !last {
        return StopReason::EachNeeded;
    }

    judge.enter(Phase::Survivors);
    watch::check_crash_file(lab, &units.candidate(&hit)).await;
    if hit.len() > 1 {
        watch::check_stability(lab, &units.candidate(&hit)).await;
    }
    let first = settle::settle(judge, hit).await;
    survivors::record(judge, &first);
    explore(judge, first).await;
    close(lab, units).await
}

/// Looks beyond the `first` local minimum, as far as there is reason to.
async fn explore(judge: Judge<'_>, first: Mask) {
    judge.enter(Phase::OtherCauses);
    let has_rivals = rivals::exist(judge, &judge.all(), &first).await;
    let mut minima = vec![first];
    // Under a checksum a probe may miss by bad luck.
    if has_rivals || judge.is_thorough() || judge.lab.habits().tangled {
        causes::find(judge, &mut minima).await;
    }

    let best = judge.best();
    let others = minima.iter().filter(|&cause| *cause != best);
    let pool = others.fold(judge.all(), |pool, cause| pool.without(cause));
    let is_rugged = judge.is_thorough()
        || (has_rivals && (minima.len() == 1 || rivals::exist(judge, &pool, &best).await));
    if is_rugged {
        escape::escape(judge, &mut minima).await;
        causes::report(judge, &minima);
    }
}

/// The closing checks: tries each unit of the best mask alone, and measures a flaky crash's rate.
pub(super) async fn close(lab: &Lab, units: &Units) -> StopReason {
    let judge = Judge { lab, units };
    let mut best = judge.best();
    loop {
        survivors::measure_rate(judge).await;
        judge.enter(Phase::Survivors);
        let was_flaky = lab.is_flaky();
        let pruned = survivors::prune(judge, best.clone()).await;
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
    survivors::record(judge, &best);
    believe(judge, &best);
    match lab.progress().best.len() {
        1 => StopReason::OneChange,
        _ => StopReason::EachNeeded,
    }
}

/// For another strategy: reports each unit of the best mask that happens to have been reverted alone.
pub(super) fn record_survivors(lab: &Lab, units: &Units) {
    let judge = Judge { lab, units };
    survivors::record(judge, &judge.best());
}

/// Judges one candidate for a pass outside this module, with repeats if the crash is flaky.
pub(super) async fn hits(lab: &Lab, mask: &Mask, guesses: impl Fn(usize) -> Vec<Mask>) -> bool {
    for _ in 0..judge::probe_runs(lab) {
        if watch::test(lab, mask, &guesses).await.is_hit() {
            return true;
        }
    }
    false
}

fn believe(judge: Judge, survivors: &Mask) {
    let belief = picture::settled(judge.units, survivors);
    if judge.lab.progress().belief.as_ref() != Some(&belief) {
        judge.lab.report(Finding::Belief { belief });
    }
}
