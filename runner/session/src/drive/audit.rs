//! Checking what a search found in forked runs against fresh ones.

use unflip_core::Mask;
use unflip_core::reproduce::{Rate, STABLE_HITS};
use unflip_core::search::{Finding, Outcome, Progress};
use unflip_core::session::Event;
use unflip_target::util::sync::lock;

use super::runner::StartMode;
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
        // All copies share what the snapshot drew at start-up, so only fresh runs show the rate.
        let (is_flaky, mut unfinished_rate) = (progress.flaky.is_some(), None);
        let rate = self.fresh_rate(&progress, if is_flaky { 1 } else { STABLE_HITS })?;
        let confirmed = match rate.hits {
            0 => self.confirm_best(&progress).map(drop),
            _ => Ok(()),
        };
        let (reason, trusted) = match confirmed {
            Err(DriveError::Unconfirmed(_)) if self.outlasts_outage()? => return Ok(true),
            Err(DriveError::Unconfirmed(_)) => (
                "its result does not crash in a fresh run",
                Mask::full(self.session.pair().changes().len()),
            ),
            Err(error) => return Err(error),
            Ok(_) if !is_flaky && rate.misses() > 0 => {
                let rate = if rate.hits == 0 {
                    rate.with(true)
                } else {
                    rate
                };
                self.session
                    .record([Event::Found(Finding::Flaky { rate })])?;
                unfinished_rate = Some(rate).filter(|_| !finished);
                ("its result crashes in only some fresh runs", progress.best)
            }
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
        self.session.record(notices)?;
        self.retract_misses(trusted)?;
        // No search follows that would measure it.
        self.session
            .record(unfinished_rate.map(|rate| Event::Found(Finding::FinalRate { rate })))?;
        Ok(finished)
    }

    /// How often the best mask hits in this many fresh runs.
    pub(super) fn fresh_rate(&self, progress: &Progress, runs: u32) -> Result<Rate, DriveError> {
        let mut rate = Rate::default();
        while rate.runs < runs && (rate.runs == 0 || !self.intake.is_stopped()) {
            let count = if self.intake.is_stopped() {
                1
            } else {
                (runs - rate.runs).min(BATCH as u32)
            };
            let start = |_| self.run_soon(progress.best.clone(), StartMode::Fresh);
            for wait in Vec::from_iter((0..count).map(start)) {
                rate = rate.with(Outcome::of(wait()?.1, &progress.hashes).is_hit());
            }
        }
        Ok(rate)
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
                unchecked.map(|(mask, claimed)| (self.run_soon(mask, StartMode::Fresh), claimed)),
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
