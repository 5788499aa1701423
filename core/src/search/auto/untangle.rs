//! Reverts together the survivors that cannot go alone: fields that must agree, bits under a
//! checksum.
//!
//! Invariant: a set is returned only if it has hit. Sets are tried likeliest first, and the number
//! tried grows with the evidence that units depend on each other.

use std::cmp::Reverse;

use super::judge::Judge;
use super::survivors::without;
use crate::Mask;
use crate::search::{Outcome, Phase};

/// Survivors closer than this many bits form a cluster.
const CLUSTER_GAP: u64 = 128;

/// A cluster this large may be a record that has a checksum of its own.
const LARGE_CLUSTER: usize = 12;

/// Pairs are formed within this many survivors, which bounds the work on a large result.
const PAIR_WINDOW: usize = 32;

/// Thorough effort tries every three of this many survivors.
const MOST_FOR_TRIPLES: usize = 12;

struct Survivor {
    unit: u32,
    position: u64,
    /// How the program objects when this unit alone is reverted, if it does.
    objection: Option<Outcome>,
}

/// A smaller hit, if some units of the pruned `hit` can go together.
pub(super) async fn untangle(judge: Judge<'_>, hit: &Mask) -> Option<Mask> {
    let survivor = |unit| Survivor {
        unit,
        position: judge.position(unit),
        objection: (judge.recall(&without(hit, unit))).filter(|outcome| judge.objects(outcome)),
    };
    let survivors: Vec<_> = hit.iter().map(survivor).collect();
    let suspicious = judge.is_thorough() || judge.lab.habits().tangled;

    let mut sets = same_objection(&survivors);
    sets.extend(clusters(
        &survivors,
        if suspicious { 3 } else { LARGE_CLUSTER },
    ));
    sets.extend(pairs(judge, &survivors));
    if suspicious && survivors.len() <= MOST_FOR_TRIPLES && judge.is_thorough() {
        sets.extend(triples(&survivors));
    }
    if !sets.is_empty() {
        judge.enter(Phase::Untangling);
    }
    judge
        .first_hit(sets.iter().map(|set| hit.without(set)))
        .await
}

fn units<'a>(survivors: impl IntoIterator<Item = &'a Survivor>) -> Mask {
    survivors
        .into_iter()
        .map(|survivor| survivor.unit)
        .collect()
}

/// Units that trip the same check are likely to be there for that check alone.
fn same_objection(survivors: &[Survivor]) -> Vec<Mask> {
    let mut objections = Vec::new();
    for objection in survivors
        .iter()
        .filter_map(|survivor| survivor.objection.as_ref())
    {
        if !objections.contains(&objection) {
            objections.push(objection);
        }
    }
    let group = |objection| {
        let all = survivors.iter();
        units(all.filter(|survivor| survivor.objection.as_ref() == Some(objection)))
    };
    objections.into_iter().map(group).collect()
}

fn clusters(survivors: &[Survivor], smallest: usize) -> Vec<Mask> {
    let clusters = survivors.chunk_by(|a, b| b.position - a.position < CLUSTER_GAP);
    let large = clusters.filter(|cluster| cluster.len() >= smallest);
    large.map(units).collect()
}

fn pairs(judge: Judge, survivors: &[Survivor]) -> Vec<Mask> {
    let mut pairs = Vec::new();
    for (index, first) in survivors.iter().enumerate() {
        let seconds = survivors[index + 1..].iter().take(PAIR_WINDOW).zip(0u32..);
        for (second, apart) in seconds {
            // Reverting a needed unit often gives another crash, which says nothing of a tie.
            let same_check = first.objection == second.objection
                && matches!(
                    first.objection,
                    Some(Outcome::CleanExit { .. } | Outcome::Timeout)
                );
            // Copies of a field differ from the seed in the same bit, and so do bits that cancel.
            let same_bit = first.position % 8 == second.position % 8;
            pairs.push((
                Reverse(same_check),
                Reverse(same_bit),
                apart,
                [first, second],
            ));
        }
    }
    pairs.sort_by_key(|&(same_check, same_bit, apart, _)| (same_check, same_bit, apart));

    let count = survivors.len();
    let checked = pairs.iter().take_while(|pair| pair.0.0).count();
    let mirrored = pairs[checked..].iter().take_while(|pair| pair.1.0).count();
    let allowance = if judge.is_thorough() {
        500 + 8 * count
    } else if judge.lab.habits().tangled {
        60 + count
    } else {
        checked.min(8 + count) + mirrored.min(2)
    };
    let likeliest = pairs.into_iter().take(allowance);
    likeliest.map(|(.., pair)| units(pair)).collect()
}

fn triples(survivors: &[Survivor]) -> Vec<Mask> {
    let choices = (0u32..1 << survivors.len()).filter(|choice| choice.count_ones() == 3);
    let chosen = |choice: u32| {
        let places = (0..survivors.len()).filter(|place| choice >> place & 1 == 1);
        units(places.map(|place| &survivors[place]))
    };
    choices.map(chosen).collect()
}
