//! The checks before the search: what the crash is, how often it comes, and that the seed does not
//! give it.

use super::{Ending, Finding, Lab, Outcome, Rate, Refusal, Strategy};
use crate::Mask;
use crate::reproduce::{FIRST_ESTIMATE, Sample};

/// Runs of the crash file in the note's stability check (section 3.1).
const STABILITY_RUNS: u32 = 3;

/// Two alike are enough to begin with, since the search goes on watching for flakiness.
const FIRST_RUNS: u32 = 2;

/// A flaky crash must come [`FIRST_ESTIMATE`] times within this many runs.
const MOST_RUNS: u32 = 150;

/// A file that alternates between stacks is run until it has crashed this often.
const VARIED_CRASHES: u32 = 16;

/// With more signatures than this, "the same crash" would mean too little.
pub(super) const MOST_SIGNATURES: usize = 6;

/// The seed is run until it would have crashed this often if it were like the crash file.
const SEED_CHANCES: u32 = 3;

pub(super) async fn establish(lab: &Lab) -> Result<(), Refusal> {
    match lab.settings().strategy {
        Strategy::Auto => measure(lab).await,
        Strategy::Cert => demand_stability(lab).await,
    }
}

/// Whether the crash file has been run often enough. `known` are the hashes of the session that is
/// being resumed, if one is.
fn is_enough(sample: &Sample, known: &[String]) -> bool {
    let is_new = |hash: &String| !known.is_empty() && !known.contains(hash);
    if sample.rate.hits == 0 {
        return sample.rules_out_crash();
    }
    let wanted = if sample.hashes.len() > 1 || sample.hashes.iter().any(is_new) {
        VARIED_CRASHES
    } else if sample.rate.misses() > 0 {
        FIRST_ESTIMATE
    } else {
        FIRST_RUNS
    };
    sample.rate.hits >= wanted || sample.rate.runs >= MOST_RUNS
}

/// The hashes that count as the same crash. A resumed search holds on to those it knows.
fn accepted(sample: &Sample, mut known: Vec<String>) -> Result<Vec<String>, Refusal> {
    let (crashes, runs) = (sample.rate.hits, sample.rate.runs);
    if crashes == 0 {
        let last = sample.endings.last().cloned().unwrap_or(Ending::Timeout);
        return Err(Refusal::NoCrash { runs, last });
    }
    if crashes < runs && crashes < FIRST_ESTIMATE {
        return Err(Refusal::TooRare { rate: sample.rate });
    }
    let (old, new): (Vec<_>, _) =
        (sample.hashes.iter().cloned()).partition(|hash| known.contains(hash));
    if old.is_empty() && !known.is_empty() {
        return Err(Refusal::CrashChanged { crashes });
    }
    known.extend(new);
    if known.len() > MOST_SIGNATURES {
        let signatures = known.len() as u32;
        return Err(Refusal::TooVaried {
            signatures,
            crashes,
        });
    }
    Ok(known)
}

async fn measure(lab: &Lab) -> Result<(), Refusal> {
    let crash = Mask::full(lab.changes().len());
    let known = lab.progress().hashes.clone();
    let mut sample = Sample::default();
    while !is_enough(&sample, &known) {
        let guesses = |count| match sample.rate.runs {
            0 => vec![crash.clone(), Mask::default()],
            1 if sample.rate.hits == 1 => vec![Mask::default()],
            _ => vec![crash.clone(); count],
        };
        let ending = lab.run(&crash, guesses).await;
        sample.add(ending);
    }
    let mut hashes = accepted(&sample, known)?;
    hashes.retain(|hash| !lab.progress().disowned.contains(hash));
    acquit_seed(lab, &sample, &mut hashes).await?;

    let mut rate = Rate::default();
    for ending in sample.endings {
        let outcome = Outcome::of(ending, &hashes);
        lab.remember(&crash, &outcome);
        rate = rate.with(outcome.is_hit());
    }
    lab.report(Finding::Baseline { hashes, rate });
    if rate.misses() > 0 && !lab.is_flaky() {
        lab.report(Finding::Flaky { rate });
    }
    Ok(())
}

/// Strikes from `hashes` any that the seed gives too, since no change is to blame for those.
async fn acquit_seed(lab: &Lab, sample: &Sample, hashes: &mut Vec<String>) -> Result<(), Refusal> {
    let seed = Mask::default();
    let runs = match sample.rate.runs {
        FIRST_RUNS => 1,
        runs => (SEED_CHANCES * runs * hashes.len() as u32).div_ceil(sample.rate.hits),
    };
    for left in (0..runs as usize).rev() {
        let ending = lab
            .run(&seed, |count| vec![seed.clone(); count.min(left)])
            .await;
        if let Ending::Crash { hash } = &ending
            && !lab.changes().may_revert_all()
        {
            hashes.retain(|accepted| accepted != hash);
        }
        if hashes.is_empty() {
            return Err(Refusal::SeedCrashes);
        }
        let outcome = Outcome::of(ending, hashes);
        lab.remember(&seed, &outcome);
        lab.behaviour().seed = Some(outcome);
    }
    Ok(())
}

async fn demand_stability(lab: &Lab) -> Result<(), Refusal> {
    let crash = Mask::full(lab.changes().len());
    let seed = Mask::default();
    let mut endings = Vec::new();
    for left in (0..STABILITY_RUNS as usize).rev() {
        endings.push(lab.run(&crash, |_| vec![crash.clone(); left]).await);
    }

    let first_hash = endings.iter().find_map(|ending| match ending {
        Ending::Crash { hash } => Some(hash.clone()),
        _ => None,
    });
    let Some(hash) = first_hash else {
        let last = endings.pop().unwrap_or(Ending::Timeout);
        return Err(Refusal::NoCrash {
            runs: STABILITY_RUNS,
            last,
        });
    };
    // A resumed search holds on to the crash that the session began with.
    let known = lab.progress().hashes.clone();
    let hashes = if known.is_empty() { vec![hash] } else { known };
    let is_hit = |ending: &Ending| Outcome::of(ending.clone(), &hashes).is_hit();
    let hits = endings.iter().filter(|ending| is_hit(ending)).count() as u32;
    let rate = Rate {
        hits,
        runs: STABILITY_RUNS,
    };
    if hits < STABILITY_RUNS {
        return Err(Refusal::Unstable { rate });
    }
    if !lab.changes().may_revert_all() && is_hit(&lab.run(&seed, |_| Vec::new()).await) {
        return Err(Refusal::SeedCrashes);
    }
    lab.report(Finding::Baseline { hashes, rate });
    Ok(())
}
