//! Asks whether the result is the only way to the crash.
//!
//! Invariant: if the crash file misses with just one survivor reverted, then (for a monotone target)
//! every cause holds that survivor. A smaller cause must do without two survivors, so a few such
//! probes are enough to find most, and a target with one cause pays no more than that.

use super::dice::Dice;
use super::judge::Judge;
use super::survivors::without;
use crate::Mask;
use crate::search::Outcome;

const MOST_PROBES: usize = 5;

/// Whether `pool` still hits without some unit of `result`.
pub(super) async fn exist(judge: Judge<'_>, pool: &Mask, result: &Mask) -> bool {
    let suspects = weakest(judge, result);
    let spread = suspects
        .iter()
        .step_by(suspects.len().div_ceil(MOST_PROBES).max(1));
    judge
        .first_hit(spread.map(|&unit| without(pool, unit)))
        .await
        .is_some()
}

/// A cluster is mostly needed whole or not at all. Where it is a number, its lowest bit is the
/// likeliest to have a stand-in, and that lies in the first byte or the last.
fn weakest(judge: Judge, result: &Mask) -> Vec<u32> {
    let byte = |unit: u32| judge.position(unit) / 8;
    let mut weakest = Vec::new();
    for cluster in judge.clusters(&Vec::from_iter(result.iter())) {
        let mut bytes = cluster.chunk_by(|&a, &b| byte(a) == byte(b));
        weakest.extend(
            [bytes.next(), bytes.last()]
                .into_iter()
                .flatten()
                .map(|bits| bits[0]),
        );
    }
    weakest
}

/// Whether putting other units of `pool` back can undo the crash, as in a compressed stream. Then
/// they can hide a rival too, and the probes of [`exist`] prove nothing.
pub(super) async fn may_be_masked(judge: Judge<'_>, pool: &Mask, result: &Mask) -> bool {
    if judge.lab.is_flaky() || judge.lab.habits().tangled {
        return false;
    }
    // The further the crash is spread, the more there is in between to disturb it.
    let probes = judge.clusters(&Vec::from_iter(result.iter())).len() / 2;
    let half = Dice::new(judge.lab).half(pool);
    let halves = [half.union(result), pool.without(&half).union(result)];
    for (index, kept) in halves.iter().enumerate().take(probes) {
        let next = |_| halves[index + 1..probes.min(2)].to_vec();
        match judge.once(kept, next).await {
            Outcome::SameCrash => {}
            outcome => return outcome != Outcome::Timeout,
        }
    }
    false
}
