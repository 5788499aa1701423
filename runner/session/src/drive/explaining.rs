//! Explaining a session's result, and storing the explanation with it.

use std::time::Duration;

use unflip_core::session::Event;
use unflip_target::exec::Cancel;

use super::{DriveError, Runner};
use crate::explain::{self, ExplainRequest};
use crate::report::{is_edited, source_line};
use crate::store::SessionError;

/// How long an explanation may take unless the user says otherwise.
pub const EXPLAIN_TIME: Duration = Duration::from_secs(60);

impl Runner {
    /// Follows the confirmed result's survivors. Returns false if it was cancelled before there was
    /// anything to store. `progress` is told how many comparisons are done, and of how many.
    pub fn explain_result(
        &self,
        time: Duration,
        cancel: &Cancel,
        progress: &dyn Fn(usize, usize),
    ) -> Result<bool, DriveError> {
        self.sign_again()?;
        let state = self.session.state();
        let confirmation = state.confirmation.as_ref().ok_or(DriveError::NoResult)?;
        let request = ExplainRequest {
            engine: &self.intake.target.engine,
            pair: self.session.pair(),
            input_name: &self.input_name,
            result: &state.progress.best,
            crash: &confirmation.crash,
            hashes: &state.progress.hashes,
            rate: state.progress.result_rate(),
            time,
            cancel,
            progress,
        };
        let Some(mut explanation) = explain::explain(&request) else {
            return Ok(false);
        };
        for step in &mut explanation.trail {
            let (file, module) = (
                step.site.file.as_deref().unwrap_or_default(),
                &step.site.module,
            );
            step.source = source_line(&step.site, &self.session.header().command)
                .filter(|_| !is_edited(&self.session, file, Some(module)));
        }
        self.note_provenance(&confirmation.crash, &explanation.suspects)?;
        let explanation = Box::new(explanation);
        self.session.record_with(|now| {
            let is_current = now.progress.best == state.progress.best;
            Ok::<_, SessionError>(Vec::from_iter(
                is_current.then_some(Event::Explained { explanation }),
            ))
        })?;
        self.session.journal().sync()?;
        Ok(true)
    }
}
