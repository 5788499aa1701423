//! The checks before the search: the crash is stable, and the seed does not give it.

use super::{Ending, Finding, Lab, Outcome, Rate, Refusal};
use crate::Mask;

/// Runs of the crash file in the note's stability check (section 3.1).
const STABILITY_RUNS: u32 = 3;

pub(super) async fn establish(lab: &Lab) -> Result<(), Refusal> {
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
    if is_hit(&lab.run(&seed, |_| Vec::new()).await) {
        return Err(Refusal::SeedCrashes);
    }
    lab.report(Finding::Baseline { hashes, rate });
    Ok(())
}
