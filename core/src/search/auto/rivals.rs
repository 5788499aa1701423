//! Asks whether the result is the only way to the crash.
//!
//! Invariant: if the crash file misses with just one survivor reverted, then (for a monotone target)
//! every cause holds that survivor. A smaller cause must do without two survivors, so a few such
//! probes are enough to find most, and a target with one cause pays no more than that.

use super::dice::Dice;
use super::oracle::Oracle;
use super::survivors::without;
use crate::Mask;

const MOST_PROBES: usize = 4;

/// A crash spread over this many places leaves room for other changes to hide a rival.
const SPREAD_OUT: usize = 3;

/// A reverted unit less than this far from a cluster may belong to the same number.
const FIELD_BYTES: u64 = 2;

/// Whether `pool` still hits without some unit of `result`.
pub(super) async fn exist(oracle: Oracle<'_>, pool: &Mask, result: &Mask) -> bool {
    let mut dice = Dice::new(oracle.lab);
    let survivors = Vec::from_iter(result.iter());
    let clusters = oracle.clusters(&survivors);
    let suspects: Mask = clusters
        .iter()
        .flat_map(|cluster| weakest(oracle, cluster))
        .collect();
    let mut probes: Vec<_> = (dice.pick(&suspects, MOST_PROBES).iter())
        .map(|unit| without(pool, unit))
        .collect();

    if oracle.lab.is_flaky() {
        // A lone probe would overlook a flaky rival too often.
        probes = probes.into_iter().cycle().take(MOST_PROBES).collect();
    }
    // In a compressed stream, say, one change can undo another. A random half escapes some of that.
    if clusters.len() >= SPREAD_OUT && !oracle.lab.is_flaky() && !oracle.lab.behaviour().tangled {
        for unit in dice.pick(&suspects, MOST_PROBES.min(clusters.len())).iter() {
            probes.push(without(&dice.half(pool).union(result), unit));
        }
    }
    oracle.first_hit(probes.into_iter()).await.is_some()
}

/// A cluster is mostly needed whole or not at all. Where it is a number, its lowest bit is the
/// likeliest to have a stand-in, and that lies in the first byte or the last.
fn weakest(oracle: Oracle, cluster: &[u32]) -> impl Iterator<Item = u32> {
    let byte = |unit: u32| oracle.position(unit) / 8;
    let (first, last) = (cluster[0], cluster[cluster.len() - 1]);
    let around = first.saturating_sub(1)..oracle.units.count().min(last + 2);
    let is_near =
        |unit: u32| byte(unit) + FIELD_BYTES > byte(first) && byte(unit) < byte(last) + FIELD_BYTES;
    let has_stand_in = around.filter(|&unit| is_near(unit)).count() > cluster.len();
    let last_byte = cluster
        .iter()
        .copied()
        .find(|&unit| has_stand_in && byte(unit) == byte(last));
    std::iter::once(first).chain(last_byte)
}
