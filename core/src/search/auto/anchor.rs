//! Guards a whole search against drift that single runs of a varying target cannot show.
//!
//! Invariant: a finished result has given the signature that the crash file gives most often. Two
//! signatures of one file may be two bugs, the second of which needs fewer changes.

use std::cmp::Reverse;

use super::oracle::misses_to_rule_out;
use crate::Mask;
use crate::search::{Ending, Finding, Lab, Outcome, Rate, Refusal, StopReason};

/// How many crashes of a file are compared, and how many runs they may take.
const CRASHES: usize = 32;
const MOST_RUNS: usize = 400;

/// Runs `search`, and runs it again for one signature alone if its result has lost that one.
pub(in crate::search) async fn anchored(
    lab: &Lab,
    search: impl AsyncFn() -> StopReason,
) -> Result<StopReason, Refusal> {
    let was_flaky = lab.is_flaky();
    blame_the_input(lab).await?;
    let mut reason = search().await;
    if !was_flaky {
        blame_the_input(lab).await?;
    }
    if rewind_if_drifted(lab).await {
        reason = search().await;
    }
    Ok(reason)
}

/// A program that crashes at random on a bare file too is not crashing on what it reads. The
/// baseline's few runs can miss that, and with no seed a search would then shrink to a stray byte.
async fn blame_the_input(lab: &Lab) -> Result<(), Refusal> {
    let flaky = lab.progress().flaky;
    let Some(rate) = flaky.filter(|_| !lab.changes().has_seed()) else {
        return Ok(());
    };
    let bare = Mask::default();
    for _ in 0..misses_to_rule_out(rate, 1.0 - lab.settings().confidence) {
        let ending = lab.run(&bare, |count| vec![bare.clone(); count]).await;
        if Outcome::of(ending, &lab.progress().hashes).is_hit() {
            return Err(Refusal::InputIgnored { rate });
        }
    }
    Ok(())
}

async fn rewind_if_drifted(lab: &Lab) -> bool {
    let (hashes, best) = (lab.progress().hashes.clone(), lab.progress().best.clone());
    if hashes.len() == 1 {
        return false;
    }
    let has_all = |endings: &[Ending]| hashes.iter().all(|hash| count(endings, hash) > 0);
    let of_result = sample(lab, &best, has_all).await;
    if has_all(&of_result) {
        return false;
    }
    let crash_file = Mask::full(lab.changes().len());
    let endings = sample(lab, &crash_file, |_| false).await;
    let commonest = hashes
        .iter()
        .min_by_key(|hash| Reverse(count(&endings, hash)));
    let Some(main) = commonest.filter(|hash| count(&of_result, hash) == 0) else {
        return false;
    };

    let others = hashes
        .iter()
        .filter(|&hash| hash != main)
        .cloned()
        .collect();
    let hashes = vec![main.clone()];
    lab.forget(&Outcome::SameCrash);
    let mut rate = Rate::default();
    for ending in endings {
        let outcome = Outcome::of(ending, &hashes);
        lab.remember(&crash_file, &outcome);
        rate = rate.with(outcome.is_hit());
    }
    lab.report(Finding::Accepted { mask: crash_file });
    lab.report(Finding::Disowned { hashes: others });
    lab.report(Finding::Baseline { hashes, rate });
    lab.report(Finding::Flaky { rate });
    true
}

async fn sample(lab: &Lab, mask: &Mask, is_enough: impl Fn(&[Ending]) -> bool) -> Vec<Ending> {
    let (mut endings, mut crashes) = (Vec::new(), 0);
    while crashes < CRASHES && endings.len() < MOST_RUNS && !is_enough(&endings) {
        let ending = lab.run(mask, |count| vec![mask.clone(); count]).await;
        crashes += usize::from(matches!(ending, Ending::Crash { .. }));
        endings.push(ending);
    }
    endings
}

fn count(endings: &[Ending], wanted: &str) -> usize {
    let gives = |ending: &&Ending| matches!(ending, Ending::Crash { hash } if hash == wanted);
    endings.iter().filter(gives).count()
}
