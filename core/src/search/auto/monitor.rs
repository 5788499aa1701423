//! Runs candidates, and watches for answers that a stable, monotone target could not give.
//!
//! Invariant: the crash counts as flaky only after one file both hit and missed, and a signature is
//! accepted only after the crash file itself gave it.

use std::collections::BTreeMap;

use crate::Mask;
use crate::reproduce::STABLE_HITS;
use crate::search::baseline::MOST_SIGNATURES;
use crate::search::{Finding, Lab, Outcome, Rate};

/// After this many hits in a row with one signature, an even alternation would have shown.
const CONVINCING_HITS: u32 = 8;

/// How many of the [`STABLE_HITS`] may be asked of the crash file after the search.
const SECOND_LOOKS: u32 = 2;

/// How often the crash file must crash without a suspected signature to clear it.
const CRASHES_TO_CLEAR: u32 = 10;
const MOST_RUNS_TO_CLEAR: u32 = 100;

/// What the search has learnt about the target. It is kept from one level to the next.
#[derive(Default)]
pub(in crate::search) struct Behaviour {
    /// How the seed ends.
    pub seed: Option<Outcome>,
    /// Whether reverting units together has worked where reverting each alone did not.
    pub tangled: bool,
    /// Hits that an earlier miss spoke against.
    pub surprises: u32,
    /// Rises whenever earlier misses lose their meaning.
    pub revision: u32,
    pub timeouts: u32,
    hits: u32,
    /// For each other crash, how many crashes of the crash file have been compared with it.
    compared: BTreeMap<String, u32>,
}

/// Judges `mask` once: from the cache if the crash is stable, else by a fresh run.
pub(super) async fn test(
    lab: &Lab,
    mask: &Mask,
    guesses: impl FnOnce(usize) -> Vec<Mask>,
) -> Outcome {
    if let Some(outcome) = known(lab, mask) {
        return outcome;
    }
    let outcome = lab.retest(mask, guesses).await;
    match &outcome {
        Outcome::SameCrash => {
            lab.behaviour().hits += 1;
            explain_hit(lab, mask).await;
        }
        Outcome::Timeout => lab.behaviour().timeouts += 1,
        Outcome::OtherCrash { hash } if lab.behaviour().hits < CONVINCING_HITS => {
            let compared = lab.behaviour().compared.get(hash).copied().unwrap_or(0);
            if compare_with_crash_file(lab, hash, (compared + 1).min(2)).await {
                return lab.retest(mask, |_| Vec::new()).await;
            }
        }
        _ => {}
    }
    outcome
}

/// The outcome of `mask`, if another run could not change it.
pub(super) fn known(lab: &Lab, mask: &Mask) -> Option<Outcome> {
    let outcome = lab.recall(mask)?;
    (outcome.is_hit() || !lab.is_flaky()).then_some(outcome)
}

/// A larger candidate may have missed by chance, on another stack, or because changes interact.
/// Running it again tells which.
async fn explain_hit(lab: &Lab, hit: &Mask) {
    let is_miss = |run: &&(Mask, Outcome)| !run.1.is_hit();
    let Some((miss, outcome)) = lab.history().covering(hit).find(is_miss).cloned() else {
        return;
    };
    if lab.is_flaky() || repeats_differ(lab, hit, &miss, &outcome).await {
        explain_variation(lab, hit, &outcome).await;
    }
}

/// A short search gives flakiness little chance to show, so it makes up the missing hits. The first
/// come from the crash file, which may have a commoner crash than the one that it has shown.
pub(super) async fn check_crash_file(lab: &Lab, hit: &Mask) {
    for _ in 0..missing_hits(lab, hit).min(SECOND_LOOKS) {
        if !lab.is_flaky() && !run_crash_file(lab).await {
            declare_flaky(lab, &Mask::full(lab.changes().len()));
        }
    }
}

fn missing_hits(lab: &Lab, hit: &Mask) -> u32 {
    STABLE_HITS.saturating_sub(lab.history().rate(hit).hits)
}

/// Makes up the hits that are still missing by running the result again.
pub(super) async fn check_stability(lab: &Lab, hit: &Mask) {
    for left in (0..missing_hits(lab, hit) as usize).rev() {
        if lab.is_flaky() {
            return;
        }
        let outcome = lab
            .retest(hit, |count| vec![hit.clone(); count.min(left)])
            .await;
        if !outcome.is_hit() {
            return explain_variation(lab, hit, &outcome).await;
        }
    }
}

/// A file that can hit has ended in `outcome`: on another stack of the same crash, or by chance.
async fn explain_variation(lab: &Lab, hit: &Mask, outcome: &Outcome) {
    if let Outcome::OtherCrash { hash } = outcome
        && compare_with_crash_file(lab, hash, CRASHES_TO_CLEAR).await
    {
        return;
    }
    if !lab.is_flaky() {
        // A report gives the rate before and after, and two runs make a poor rate.
        for _ in 0..CRASHES_TO_CLEAR {
            run_crash_file(lab).await;
        }
        declare_flaky(lab, hit);
    }
}

async fn repeats_differ(lab: &Lab, hit: &Mask, miss: &Mask, outcome: &Outcome) -> bool {
    lab.behaviour().surprises += 1;
    // Repeating a miss exposes a crash that seldom fails; repeating a hit, one that often does.
    let repeats: &[&Mask] = match lab.behaviour().surprises {
        1 if *outcome == Outcome::Timeout => &[miss, hit],
        1 => &[miss, miss, hit],
        4 | 16 | 64 => &[hit],
        count if count.is_power_of_two() => &[miss],
        _ => &[],
    };
    for (index, &mask) in repeats.iter().enumerate() {
        let later = |_| repeats[index + 1..].iter().copied().cloned().collect();
        if lab.retest(mask, later).await.is_hit() != (mask == hit) {
            return true;
        }
    }
    false
}

fn declare_flaky(lab: &Lab, hit: &Mask) {
    let rate = lab.history().rate(hit);
    lab.report(Finding::Flaky { rate });
    let mut behaviour = lab.behaviour();
    (behaviour.tangled, behaviour.surprises) = (false, 0);
    behaviour.revision += 1;
}

/// Whether the crash file gives `hash` too. Runs it until it has crashed `crashes` times in all.
async fn compare_with_crash_file(lab: &Lab, hash: &str, crashes: u32) -> bool {
    let is_accepted = || lab.progress().hashes.iter().any(|known| known == hash);
    for _ in 0..MOST_RUNS_TO_CLEAR {
        if is_accepted() || *lab.behaviour().compared.entry(hash.into()).or_default() >= crashes {
            break;
        }
        if run_crash_file(lab).await {
            *lab.behaviour().compared.entry(hash.into()).or_default() += 1;
        } else if !lab.is_flaky() {
            declare_flaky(lab, &Mask::full(lab.changes().len()));
        }
    }
    is_accepted()
}

/// Adds a run of the crash file to the baseline, and returns whether it crashed at all.
async fn run_crash_file(lab: &Lab) -> bool {
    let crash_file = Mask::full(lab.changes().len());
    let ending = lab.run(&crash_file, |_| Vec::new()).await;
    let mut hashes = lab.progress().hashes.clone();
    let mut outcome = Outcome::of(ending, &hashes);
    let crashed = matches!(outcome, Outcome::SameCrash | Outcome::OtherCrash { .. });
    if let Outcome::OtherCrash { hash } = &outcome
        && hashes.len() < MOST_SIGNATURES
        && !lab.progress().disowned.contains(hash)
        && lab.behaviour().seed.as_ref() != Some(&outcome)
    {
        hashes.push(hash.clone());
        lab.forget(&outcome);
        let mut behaviour = lab.behaviour();
        behaviour.surprises = 0;
        behaviour.revision += 1;
        outcome = Outcome::SameCrash;
    }
    lab.remember(&crash_file, &outcome);
    let rate: Rate = lab.progress().rate_before.unwrap_or_default();
    let rate = rate.with(outcome.is_hit());
    lab.report(Finding::Baseline { hashes, rate });
    crashed
}
