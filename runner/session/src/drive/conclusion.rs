//! What follows a search: confirming and writing its result.

use unflip_core::session::{Confirmation, Event};
use unflip_core::signature::Crash;

use super::reliable::Measurer;
use super::steering::Steerer;
use super::{DriveError, Runner};
use crate::report::words::headline_beside;
use crate::store::{SessionError, Store};

impl Runner {
    /// Confirms the best mask by a fresh run and a fresh backtrace, and only then writes it.
    /// If the user's output cannot be written, that is the error, but the session has its result.
    pub(super) fn conclude(&self, seconds: impl Fn() -> f64) -> Result<(), DriveError> {
        let progress = self.session.peek().progress.clone();
        let earlier_seconds = self.session.peek().seconds;
        if let Some(refusal) = &progress.refusal {
            return Err(DriveError::Refused(self.explain(refusal)?));
        }
        if progress.hashes.is_empty() {
            return Err(DriveError::StoppedEarly);
        }
        let crash = self.confirm_best(&progress)?;
        let progress = self.session.peek().progress.clone();
        self.warn_of_harmful_seed(&crash)?;
        super::CrashLine::store(
            self.session.folder(),
            &crash,
            self.intake.target.engine.program(),
        )?;
        self.note_provenance(&crash, &[])?;
        self.suggest_repair(&progress)?;
        self.session
            .pair()
            .keep_repaired(self.session.folder(), &progress.best)?;
        self.session.journal().sync()?;
        let mut out = self.output();
        let written = self.write(&progress.best, &out);
        if written.is_err() {
            out = self.own_file("result");
            self.write(&progress.best, &out)?;
        }
        let settings = self.session.peek().settings.clone().unwrap_or_default();
        let has_room = || {
            let is_late = self
                .intake
                .settings
                .max_time
                .is_some_and(|most| seconds() > earlier_seconds + most.as_secs_f64());
            !is_late
                && !self.intake.is_stopped()
                && settings.max_runs.is_none_or(|most| self.runs() < most)
        };
        self.revert_whole_survivors(&progress, &has_room)?;
        let (rate_before, reliable) = Measurer {
            runner: self,
            progress: &progress,
            out: self
                .intake
                .settings
                .out
                .as_deref()
                .filter(|_| written.is_ok()),
            has_room: &has_room,
            slowdown: None,
        }
        .measure()?;
        let steering = Steerer {
            runner: self,
            progress: &progress,
            crash: &crash,
            has_room: &has_room,
        }
        .test()?;
        let out = std::path::absolute(&out).unwrap_or(out);
        let engine = &self.intake.target.engine;
        let reproduce = engine.gdb_command_line(&out, &crash);
        let demo = Store::demo_folder_beside(self.session.folder());
        let portable = engine.portable_command_line(Confirmation::INPUT, &demo, &crash);
        let confirmation = Confirmation {
            crash,
            runs: self.runs(),
            seconds: seconds(),
            reproduce,
            portable: Some(portable),
            steering,
            rate_before,
            reliable,
        };
        self.session
            .record([Event::Confirmed(Box::new(confirmation))])?;
        self.session.journal().sync()?;
        written
    }

    fn warn_of_harmful_seed(&self, own: &Crash) -> Result<(), SessionError> {
        let has_seed = self.session.header().seed_name.is_some();
        let Some(other) = self.seed_crash().filter(|_| has_seed) else {
            return Ok(());
        };
        let message = format!(
            "The seed is not harmless: it gives {}. Changes that both crashes need are in the seed \
             already, and so are not among the survivors.",
            headline_beside(&other, Some(&own.signature))
        );
        let is_new = !self.session.peek().notices.contains(&message);
        self.session
            .record(is_new.then_some(Event::Notice { message }))
    }
}
