//! One search, from its first event to its confirmed result.

use std::sync::Arc;

use unflip_core::Settings;
use unflip_core::session::Event;
use unflip_core::wire::Stage;

use super::relay::{Task, search};
use super::{Controls, DriveError, Runner, SearchCommand, remember_output};

pub struct Supervisor(Task);

impl Supervisor {
    /// Prepares a search that goes on from the session's best result. It waits for a driver.
    pub fn new(runner: Arc<Runner>, settings: Settings) -> Self {
        let (controls, inbox) = Controls::new();
        Self(Task {
            runner,
            settings,
            controls,
            inbox,
            is_headless: false,
        })
    }

    /// Prepares a search that the runner itself drives.
    pub fn headless(runner: Arc<Runner>, settings: Settings) -> Self {
        let mut supervisor = Self::new(runner, settings);
        supervisor.0.is_headless = true;
        supervisor.0.controls.send(SearchCommand::DriveHere);
        supervisor
    }

    pub fn controls(&self) -> Controls {
        self.0.controls.clone()
    }

    /// Runs the search to its end. On success its result is confirmed, on disk, and written.
    pub fn run(self) -> Result<(), DriveError> {
        let Task {
            runner, controls, ..
        } = &self.0;
        let session = runner.session();
        let earlier_seconds = session.peek().seconds;
        let seconds = || earlier_seconds + controls.elapsed().as_secs_f64();
        // These steps come before the search begins, so that their failure leaves the stored result as
        // it is.
        let prepare = || {
            if let Some(out) = &runner.intake.settings.out {
                remember_output(out, session.folder())?;
            }
            runner.sign_again()
        };
        prepare().inspect_err(|_| controls.show(Stage::Idle, None))?;
        // A search that an audit has set off may find a smaller result, which needs one too.
        let mut audits = 0..2;
        let result = runner.drop_unread(&self.0.settings).and_then(|()| {
            loop {
                search(&self.0)?;
                controls.show(Stage::Confirming, None);
                if !(audits.next().is_some() && runner.audit_snapshot()?) {
                    match runner.conclude(seconds) {
                        Err(DriveError::Unconfirmed(_)) if runner.outlasts_outage()? => {}
                        concluded => return concluded,
                    }
                }
                // After an outage the snapshot may still be in use.
                if runner.intake.target.engine.forking.is_possible() {
                    audits = 0..2;
                }
                controls.send(SearchCommand::DriveHere);
            }
        });
        if let Err(error) = &result
            && !matches!(error, DriveError::StoppedEarly)
            && session.peek().confirmation.is_none()
        {
            // If the journal is what failed, the caller still has the error to show.
            drop(session.record([Event::Failed {
                message: error.to_string(),
                runs: runner.runs(),
                seconds: seconds(),
                is_final: runner.is_refusal_final(),
            }]));
            drop(session.journal().sync());
        }
        controls.show(Stage::Idle, None);
        result
    }
}
