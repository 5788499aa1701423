//! Explaining a session's result, and storing the explanation with it.

use unflip_core::explanation::Site;
use unflip_core::session::Event;

use super::{DriveError, Runner};
use crate::explain::{self, ExplainOptions, ExplainRequest, Repairs};
use crate::report::{is_edited, source_line};
use crate::store::SessionError;

impl Runner {
    /// Explains the confirmed result, and returns the changes to the program that mend its crash.
    /// Returns nothing if it was cancelled before there was anything to store.
    pub fn explain_result(&self, options: ExplainOptions) -> Result<Option<Repairs>, DriveError> {
        self.sign_again()?;
        let state = self.session.state();
        let confirmation = state.confirmation.as_ref().ok_or(DriveError::NoResult)?;
        let request = ExplainRequest {
            engine: &self.intake.target.engine,
            pair: self.session.pair(),
            input_name: &self.input_name,
            found: &state.progress,
            crash: &confirmation.crash,
            source: &|site: &Site| {
                let file = site.file.as_deref().unwrap_or_default();
                source_line(site, &self.session.header().command)
                    .filter(|_| !is_edited(&self.session, file, Some(&site.module)))
            },
            options,
        };
        let Some((explanation, repairs)) = explain::explain(&request) else {
            return Ok(None);
        };
        self.note_provenance(&confirmation.crash, &explanation.suspects)?;
        let explanation = Box::new(explanation);
        self.session.record_with(|now| {
            let is_current = now.progress.best == state.progress.best;
            Ok::<_, SessionError>(Vec::from_iter(
                is_current.then_some(Event::Explained { explanation }),
            ))
        })?;
        self.session.journal().sync()?;
        Ok(Some(repairs))
    }
}
