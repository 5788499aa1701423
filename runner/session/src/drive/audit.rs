//! Checking what a search found in forked runs against fresh ones.

use unflip_core::Mask;
use unflip_core::search::{Finding, Outcome, Phase, Progress};
use unflip_core::session::Event;
use unflip_target::util::sync::lock;

use super::runner::Start;
use super::{DriveError, Runner};

/// How many fresh runs are started at once. A stop waits for them.
const BATCH: usize = 8;

impl Runner {
    /// Runs the result, and the result without each survivor, in fresh processes. On a disagreement
    /// it turns snapshots off and takes back what does not hold. Returns whether to search again.
    pub(super) fn audit_snapshot(&self) -> Result<bool, DriveError> {
        let engine = &self.intake.target.engine;
        let progress = self.session.peek().progress.clone();
        if !lock(&self.pace).has_forked()
            || progress.refusal.is_some()
            || progress.hashes.is_empty()
        {
            return Ok(false);
        }
        let finished = progress
            .stop_reason
            .is_some_and(|reason| reason.is_finished());
        let (_, ending) = self.run_now(progress.best.clone(), Start::Fresh)?;
        let confirmed = match Outcome::of(ending, &progress.hashes).is_hit() {
            true => Ok(()),
            false => self.confirm_best(&progress).map(drop),
        };
        let (reason, trusted) = match confirmed {
            Err(DriveError::Unconfirmed(_)) => (
                "its result does not crash in a fresh run",
                Mask::full(self.session.pair().changes().len()),
            ),
            Err(error) => return Err(error),
            Ok(_) if finished && !self.survivors_hold(&progress)? => (
                "a survivor behaves differently in a fresh run",
                progress.best,
            ),
            Ok(_) => return Ok(false),
        };
        engine.give_up_snapshot(reason);
        let notices = engine
            .notices
            .take()
            .into_iter()
            .map(|message| Event::Notice { message });
        let retraction = [
            Finding::Accepted { mask: trusted },
            Finding::Phase {
                phase: Phase::Narrowing,
            },
        ];
        self.session
            .record(notices.chain(retraction.map(Event::Found)))?;
        Ok(finished)
    }

    fn survivors_hold(&self, progress: &Progress) -> Result<bool, DriveError> {
        for batch in progress.survivors.chunks(BATCH) {
            if self.intake.is_stopped() {
                break;
            }
            let claims = batch
                .iter()
                .map(|(changes, claimed)| (progress.best.without(changes), claimed));
            let unchecked = claims.filter(|(mask, _)| lock(&self.pace).is_unchecked(mask));
            let runs = Vec::from_iter(
                unchecked.map(|(mask, claimed)| (self.run_soon(mask, Start::Fresh), claimed)),
            );
            for (wait, claimed) in runs {
                if Outcome::of(wait()?.1, &progress.hashes) != *claimed {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
