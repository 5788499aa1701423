//! Waits for a target that has stopped giving the crash for any file.

use std::time::{Duration, Instant};

use unflip_core::Mask;
use unflip_core::reproduce::Rate;
use unflip_core::search::{Finding, Outcome, Phase};
use unflip_core::session::Event;

use super::runner::StartMode;
use super::{DriveError, Runner};

const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// The pause between two tries grows with the wait, within these bounds.
const PAUSES: [Duration; 2] = [Duration::from_millis(25), Duration::from_secs(5)];

impl Runner {
    /// Runs the crash file until it gives its crash, or has had as many runs as its rate calls for.
    pub(super) fn run_control(&self) -> Result<Rate, DriveError> {
        let known = self.session.peek().progress.rate_before.unwrap_or_default();
        let mut rate = Rate::default();
        while rate.hits == 0 && rate.runs < known.patience() && !self.intake.is_stopped() {
            rate = rate.with(self.crash_file_hits()?);
        }
        Ok(rate)
    }

    fn crash_file_hits(&self) -> Result<bool, DriveError> {
        let crash_file = Mask::full(self.session.pair().changes().len());
        let (_, ending) = self.run_now(crash_file, StartMode::Fresh)?;
        Ok(Outcome::of(ending, &self.session.peek().progress.hashes).is_hit())
    }

    /// Tries the crash file now and then until it crashes again, and returns true; or until the user
    /// `is_impatient`, and returns false.
    pub(super) fn wait_for_target(
        &self,
        mut is_impatient: impl FnMut() -> bool,
    ) -> Result<bool, DriveError> {
        let (began, longest) = (Instant::now(), humantime::format_duration(LONGEST_WAIT));
        let mut next_try = began;
        self.session.record([Event::Notice {
            message: format!(
                "The crash file has stopped giving the crash, so the search waits for the target, for up to {longest}."
            ),
        }])?;
        self.session.journal().sync()?;
        while !is_impatient() {
            if began.elapsed() > LONGEST_WAIT {
                return Err(DriveError::Refused(format!(
                    "the crash file stopped giving the crash during the search, and did not give it again in {longest}; \
                     check what else the target depends on, and then go on with this session"
                )));
            } else if Instant::now() < next_try {
                std::thread::sleep(PAUSES[0]);
            } else if self.crash_file_hits()? {
                let message =
                    "The target gives the crash again. The search goes on from its best result.";
                self.session.record([Event::Notice {
                    message: message.into(),
                }])?;
                return Ok(true);
            } else {
                next_try = Instant::now() + (began.elapsed() / 4).clamp(PAUSES[0], PAUSES[1]);
            }
        }
        Ok(false)
    }

    /// For a result that a fresh run has not confirmed. Returns whether that was due to an outage,
    /// which is now over, so that the search should go on.
    pub(super) fn outlasts_outage(&self) -> Result<bool, DriveError> {
        let progress = self.session.peek().progress.clone();
        let is_finished = progress.stop_reason.is_some_and(|it| it.is_finished());
        let is_over = is_finished
            && self.run_control()?.hits == 0
            && self.wait_for_target(|| self.intake.is_stopped())?;
        if is_over {
            self.retract_misses(progress.best)?;
        }
        Ok(is_over)
    }

    /// Has the next search start from `trusted`, and test again what misses have shown.
    pub(super) fn retract_misses(&self, trusted: Mask) -> Result<(), DriveError> {
        let phase = Phase::Narrowing;
        let retraction = [
            Finding::Accepted { mask: trusted },
            Finding::Phase { phase },
        ];
        Ok(self.session.record(retraction.map(Event::Found))?)
    }
}
