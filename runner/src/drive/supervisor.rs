//! One search, from its first event to its confirmed result.

use std::sync::{Arc, mpsc};

use unflip_core::Settings;
use unflip_core::session::Event;
use unflip_core::wire::Stage;

use super::controls::Message;
use super::relay::Relay;
use super::{Command, Controls, DriveError, Runner};

pub struct Supervisor {
    pub(super) runner: Arc<Runner>,
    pub(super) settings: Settings,
    pub(super) controls: Controls,
    pub(super) inbox: mpsc::Receiver<Message>,
    /// With a page, GDB starts while the browser does.
    #[cfg_attr(not(tracer), allow(dead_code))]
    is_headless: bool,
}

impl Supervisor {
    /// Prepares a search that goes on from the session's best result. It waits for a driver.
    pub fn new(runner: Arc<Runner>, settings: Settings) -> Self {
        let (controls, inbox) = Controls::new();
        Self {
            runner,
            settings,
            controls,
            inbox,
            is_headless: false,
        }
    }

    /// Prepares a search that the runner itself drives.
    pub fn headless(runner: Arc<Runner>, settings: Settings) -> Self {
        let supervisor = Self {
            is_headless: true,
            ..Self::new(runner, settings)
        };
        supervisor.controls.send(Command::DriveHere);
        supervisor
    }

    pub fn controls(&self) -> Controls {
        self.controls.clone()
    }

    /// Runs the search to its end. On success its result is confirmed, on disk, and written.
    pub fn run(self) -> Result<(), DriveError> {
        let session = self.runner.session();
        let earlier_seconds = session.peek().seconds;
        let result = self.search().and_then(|()| {
            self.controls.show(Stage::Confirming, None);
            if self.runner.audit_snapshot()? {
                self.controls.send(Command::DriveHere);
                self.search()?;
                self.controls.show(Stage::Confirming, None);
            }
            self.runner
                .conclude(|| earlier_seconds + self.controls.elapsed().as_secs_f64())
        });
        if let Err(error) = &result
            && !matches!(error, DriveError::StoppedEarly)
        {
            // If the journal is what failed, the caller still has the error to show.
            drop(session.record([Event::Failed {
                message: error.to_string(),
            }]));
            drop(session.journal().sync());
        }
        self.controls.show(Stage::Idle, None);
        result
    }

    fn search(&self) -> Result<(), DriveError> {
        let session = self.runner.session();
        session.record([Event::Started {
            settings: self.settings.clone(),
        }])?;
        #[cfg(tracer)]
        if self.is_headless {
            self.controls.show(Stage::Searching, None);
            self.runner.rehearse(&self.settings)?;
        }
        let mut relay = Relay::new(self);
        while !session.peek().progress.is_over() {
            relay.turn()?;
        }
        Ok(())
    }
}
