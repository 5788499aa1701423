//! Shrinks and blanks a result, so that a test or a ticket need not carry the whole seed.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use unflip_core::session::State;
use unflip_core::{Effort, StopReason, Strategy};
use unflip_target::exec::ExecError;
use unflip_target::util::temporary::private_folder;

use super::{DriveError, Inputs, Intake, RunSettings, Runner, Supervisor, Target, replace_file};
use crate::pair::{PairError, PairOptions};
use crate::store::{self, BLANKED_FOLDER, Session, Store};

/// For one file, while someone waits for it.
pub const BLANKING_WAIT: Duration = Duration::from_secs(20);

/// Makes the file that a test or a ticket of one of the user's own sessions carries, if its build is at hand.
pub fn blank_stored_result(
    session: &Session,
    store: &Store,
    stop: Arc<AtomicBool>,
) -> Result<(), DriveError> {
    if session.blanked().is_none()
        && let Some(target) = Target::as_it_crashed(session, store)
    {
        let settings = RunSettings::default();
        Intake {
            target,
            settings,
            stop,
        }
        .blank_result(session, BLANKING_WAIT, None)?;
    }
    Ok(())
}

impl Intake {
    /// Minimizes the confirmed result of `session` with no seed, in the session that
    /// [`Session::blanked`] opens. Does nothing once that has ended. Returns how many runs it made.
    ///
    /// It stops after `max_runs`, or after `time` unless the user has set another. The next call goes on from there.
    pub fn blank_result(
        &self,
        session: &Session,
        time: Duration,
        max_runs: Option<u32>,
    ) -> Result<u32, DriveError> {
        let state = session.state();
        if session.blanks_its_result() || state.confirmation.is_none() {
            return Ok(0);
        }
        let intake = Self {
            settings: RunSettings {
                jobs: self.settings.jobs,
                max_time: self.settings.max_time.or(Some(time)),
                ..RunSettings::default()
            },
            ..self.clone()
        };
        let mut settings = state.settings.unwrap_or_default();
        (settings.strategy, settings.effort) = (Strategy::Auto, Effort::Normal);
        settings.max_runs = max_runs;
        let has_ended = |own: &State| {
            let is_spent = match own.progress.stop_reason {
                Some(StopReason::MaxRuns) => own.settings.as_ref() == Some(&settings),
                Some(StopReason::MaxTime) => {
                    (self.settings.max_time).is_some_and(|it| it.as_secs_f64() <= own.seconds)
                }
                _ => false,
            };
            own.is_finished() || own.failure.is_some() || is_spent
        };
        let folder = session.folder().join(BLANKED_FOLDER);
        let (runner, earlier_runs) = match Session::read(&folder).map(|it| it.state()) {
            Ok(own) if has_ended(&own) => return Ok(0),
            Ok(own) => (intake.resume(Arc::new(Session::open(&folder)?)), own.runs),
            Err(_) => match intake.begin_blanking(session) {
                Err(DriveError::Pair(PairError::EmptyCrash(_) | PairError::AlreadyBlank(_))) => {
                    return Ok(0);
                }
                runner => (runner?, 0),
            },
        };
        let runner = Arc::new(runner);
        match Supervisor::headless(runner.clone(), settings).run() {
            // Its journal has the reason, and the result is withheld.
            Ok(()) | Err(DriveError::Refused(_) | DriveError::Unconfirmed(_)) => {
                Ok(runner.runs().saturating_sub(earlier_runs))
            }
            Err(error) => Err(error),
        }
    }

    fn begin_blanking(&self, session: &Session) -> Result<Runner, DriveError> {
        let folder = session.folder().join(BLANKED_FOLDER);
        // A kill can leave half of a session.
        drop(fs::remove_dir_all(&folder));
        let scratch = private_folder().map_err(ExecError::Resources)?;
        let name = Path::new(&session.header().crash_name).file_name();
        let crash = scratch.path().join(name.unwrap_or("input".as_ref()));
        let best = session.peek().progress.best.clone();
        replace_file(&crash, |out| session.pair().write_to(&best, out))?;
        let inputs = Inputs {
            seed: None,
            crash,
            options: PairOptions::for_handover(),
        };
        self.create(&folder, store::new_id(), &inputs)
    }
}
