//! Reverts together the survivors that cannot go alone: fields that must agree, bits under a
//! checksum.
//!
//! Invariant: a set is returned only if it has hit. Sets are tried likeliest first, and the number
//! tried grows with the evidence that units depend on each other.

use std::cmp::Reverse;

use super::oracle::Oracle;
use super::survivors::without;
use crate::Mask;
use crate::search::{Outcome, Phase};

/// A cluster this large may be a record that has a checksum of its own.
const LARGE_CLUSTER: usize = 12;

/// Pairs are formed within this many survivors, which bounds the work on a large result.
const PAIR_WINDOW: usize = 32;

/// Among this many survivors, thorough effort tries sets larger than pairs too.
const MOST_FOR_LARGER_SETS: usize = 16;

struct TangledChange {
    unit: u32,
    position: u64,
    /// How the program objects when this unit alone is reverted, if it does.
    objection: Option<Outcome>,
}

/// A smaller hit, if some units of the pruned `hit` can go together.
pub(super) async fn untangle(oracle: Oracle<'_>, hit: &Mask) -> Option<Mask> {
    let survivor = |unit| TangledChange {
        unit,
        position: oracle.position(unit),
        objection: (oracle.recall(&without(hit, unit))).filter(|outcome| oracle.objects(outcome)),
    };
    let survivors: Vec<_> = hit.iter().map(survivor).collect();
    let suspicious = oracle.is_thorough() || oracle.lab.behaviour().tangled;

    let mut sets = same_objection(&survivors);
    sets.extend(clusters(
        oracle,
        hit,
        if suspicious { 3 } else { LARGE_CLUSTER },
    ));
    sets.extend(pairs(oracle, &survivors));
    if oracle.is_thorough() && survivors.len() <= MOST_FOR_LARGER_SETS {
        let widest = if oracle.lab.behaviour().tangled { 4 } else { 3 };
        sets.extend((3..=widest).flat_map(|size| every_set(&survivors, size)));
    }
    if !sets.is_empty() {
        oracle.enter(Phase::Untangling);
    }
    oracle
        .first_hit(sets.iter().map(|set| hit.without(set)))
        .await
}

fn units<'a>(survivors: impl IntoIterator<Item = &'a TangledChange>) -> Mask {
    survivors
        .into_iter()
        .map(|survivor| survivor.unit)
        .collect()
}

/// Units that trip the same check are likely to be there for that check alone.
fn same_objection(survivors: &[TangledChange]) -> Vec<Mask> {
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

fn clusters(oracle: Oracle, hit: &Mask, smallest: usize) -> Vec<Mask> {
    let units: Vec<u32> = hit.iter().collect();
    let large = oracle
        .clusters(&units)
        .into_iter()
        .filter(|cluster| cluster.len() >= smallest);
    large
        .map(|cluster| cluster.iter().copied().collect())
        .collect()
}

/// Signs that two survivors are tied, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Clues {
    same_check: bool,
    mirrored: bool,
    same_bit: bool,
}

fn pairs(oracle: Oracle, survivors: &[TangledChange]) -> Vec<Mask> {
    let pattern = |survivor: &TangledChange| -> u8 {
        let byte = survivor.position / 8;
        let from = survivors.partition_point(|other| other.position / 8 < byte);
        let bits = survivors[from..]
            .iter()
            .take_while(|other| other.position / 8 == byte);
        bits.fold(0, |pattern, bit| pattern | 1 << (bit.position % 8))
    };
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
            // Bits that cancel in a checksum have the same place in their bytes. In copies of a
            // field, the whole bytes differ from the seed alike.
            let same_bit = first.position % 8 == second.position % 8;
            let mirrored = same_bit && pattern(first) == pattern(second);
            pairs.push((
                Clues {
                    same_check,
                    mirrored,
                    same_bit,
                },
                apart,
                [first, second],
            ));
        }
    }
    pairs.sort_by_key(|&(clues, apart, _)| (Reverse(clues), apart));

    let count = survivors.len();
    let checked = pairs.iter().take_while(|pair| pair.0.same_check).count();
    let mirrored = pairs[checked..]
        .iter()
        .take_while(|pair| pair.0.mirrored)
        .count();
    let allowance = if oracle.is_thorough() {
        500 + 8 * count
    } else if oracle.lab.behaviour().tangled {
        60 + count
    } else {
        // A mirror image alone is a weak clue, not worth the repeats of a flaky crash.
        checked.min(8 + count) + mirrored.min(if oracle.lab.is_flaky() { 0 } else { 2 })
    };
    let likeliest = pairs.into_iter().take(allowance);
    likeliest.map(|(.., pair)| units(pair)).collect()
}

fn every_set(survivors: &[TangledChange], size: u32) -> Vec<Mask> {
    let choices = (0u32..1 << survivors.len()).filter(|choice| choice.count_ones() == size);
    let chosen = |choice: u32| {
        let places = (0..survivors.len()).filter(|place| choice >> place & 1 == 1);
        units(places.map(|place| &survivors[place]))
    };
    choices.map(chosen).collect()
}
