//! What follows a search: confirming and writing its result, or explaining why it has none.

use std::fs;
use std::path::Path;
use std::sync::{Arc, mpsc};

use unflip_core::search::{Progress, Rate, Refusal, odds};
use unflip_core::session::{Confirmation, Event};
use unflip_core::signature::Crash;
use unflip_core::{Ending, Mask};

use super::{DriveError, Runner, replace_file};
use crate::exec::{End, ExecError, Run};
use crate::report::words::headline_beside;
use crate::session::SessionError;

/// A crash that seemed stable may still fail now and then.
const LEAST_ATTEMPTS: u32 = 10;
const MOST_ATTEMPTS: u32 = 1000;
const OUTPUT_LINES_SHOWN: usize = 10;
const EMPTY_FILE_CRASHES: &str = "an empty file gives the same crash, so no byte of the crash file \
    is to blame; check the program's arguments and the place of @@";

impl Runner {
    /// Confirms the best mask by a fresh run and a fresh backtrace, and only then writes it.
    pub(super) fn conclude(&self, seconds: impl Fn() -> f64) -> Result<(), DriveError> {
        let progress = self.session.peek().progress.clone();
        if let Some(refusal) = &progress.refusal {
            return Err(DriveError::Refused(self.explain(refusal)?));
        }
        if progress.hashes.is_empty() {
            return Err(DriveError::StoppedEarly);
        }
        let crash = self.confirm(&progress)?;
        self.warn_of_harmful_seed(&crash)?;
        self.session.journal().sync()?;
        let out = self.output();
        self.write(&progress.best, &out)?;
        let out = std::path::absolute(&out).unwrap_or(out);
        let engine = &self.intake.target.engine;
        let reproduce = engine.gdb_command_line(&out, &crash.signature);
        let confirmation = Confirmation {
            crash,
            runs: self.runs(),
            seconds: seconds(),
            reproduce,
        };
        self.session
            .record([Event::Confirmed(Box::new(confirmation))])?;
        Ok(self.session.journal().sync()?)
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

    pub(super) fn confirm(&self, progress: &Progress) -> Result<Crash, DriveError> {
        let rate = progress
            .rate_after
            .or(progress.flaky)
            .or(progress.rate_before);
        let attempts = attempts(rate.unwrap_or_default());
        for _ in 0..attempts {
            let (run, _) = self.run_afresh(progress.best.clone())?;
            if let End::Crash(crash) = run.end
                && progress.hashes.contains(&crash.signature.hash)
            {
                return Ok(Arc::unwrap_or_clone(crash));
            }
        }
        Err(DriveError::Unconfirmed(attempts))
    }

    /// Runs a mask in a new process, and has GDB name any crash anew.
    pub(super) fn run_afresh(&self, mask: Mask) -> Result<(Run, Ending), DriveError> {
        let (sender, receiver) = mpsc::channel();
        self.submit(mask, true, Arc::default(), move |run| {
            drop(sender.send(run))
        });
        let run = receiver.recv().map_err(|_| ExecError::Cancelled)??;
        let ending = self.note(&run)?;
        Ok((run, ending))
    }

    fn write(&self, mask: &Mask, path: &Path) -> Result<(), DriveError> {
        if let Some(folder) = path
            .parent()
            .filter(|folder| folder.starts_with(self.session.folder()))
        {
            fs::create_dir_all(folder).map_err(SessionError::writing(folder))?;
        }
        replace_file(path, |out| self.session.pair().write_to(mask, out))
    }

    /// Where the crash file does not crash, adds what it does and how to see that by hand.
    fn explain(&self, refusal: &Refusal) -> Result<String, DriveError> {
        if *refusal == Refusal::SeedCrashes && self.session.header().seed_name.is_none() {
            return Ok(EMPTY_FILE_CRASHES.to_owned());
        }
        let Refusal::NoCrash { runs, last } = refusal else {
            return Ok(refusal.to_string());
        };
        let ending = match last {
            Ending::Exit { code } => format!("exited with status {code}"),
            Ending::Timeout => "ran out of time, which --timeout can extend".to_owned(),
            _ => "gave another crash than the one that this session began with".to_owned(),
        };
        let output = self.crash_file_output();
        let lines: Vec<_> = output.trim_end().lines().collect();
        let shown = &lines[lines.len().saturating_sub(OUTPUT_LINES_SHOWN)..];
        let output = match shown {
            [] => "It printed nothing.".to_owned(),
            _ => format!("Its last output:\n    {}", shown.join("\n    ")),
        };
        let copy = self.own_file("unreproduced");
        self.write(&Mask::full(self.session.pair().changes().len()), &copy)?;
        let command = self.intake.target.engine.command_line(&copy);
        let advice = self.advice(last)?;
        Ok(format!(
            "{refusal}: in the last of {runs} runs it {ending}.\n{output}\n\
             {advice}\nTo try it by hand:\n    {command}"
        ))
    }

    /// The likeliest reasons why a crash file that ends like this does not crash.
    fn advice(&self, ending: &Ending) -> Result<String, DriveError> {
        const CHECK: &str = "Check the program's build, its arguments and the place of @@.";
        let Ending::Exit { code } = ending else {
            return Ok(CHECK.to_owned());
        };
        let has_seed = self.session.header().seed_name.is_some();
        if has_seed && matches!(self.run_afresh(Mask::default())?.1, Ending::Crash { .. }) {
            return Ok("The seed does crash it. Are --seed and --crash swapped?".to_owned());
        }
        Ok(match code {
            0 => CHECK.to_owned(),
            _ => format!(
                "{CHECK} If that is the failure, add --fail-on-exit {code} or --fail-on-output."
            ),
        })
    }
}

/// Enough runs that a file with this crash rate would all but certainly crash in one.
fn attempts(rate: Rate) -> u32 {
    let chance = (f64::from(rate.hits) + 1.0) / (f64::from(rate.runs) + 2.0);
    odds::allowed_misses(chance, 0.999_99).clamp(LEAST_ATTEMPTS, MOST_ATTEMPTS)
}
