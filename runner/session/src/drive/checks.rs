//! Running and writing one mask, outside any search.

use std::fs;
use std::path::Path;
use std::sync::{Arc, mpsc};

use unflip_core::reproduce::STABLE_HITS;
use unflip_core::search::{Finding, Progress, Rate};
use unflip_core::session::Event;
use unflip_core::signature::Crash;
use unflip_core::{Ending, Mask};
use unflip_target::exec::{End, ExecError, Run};

use super::runner::StartMode;
use super::{DriveError, Runner, replace_file};
use crate::store::SessionError;

impl Runner {
    pub(super) fn confirm_best(&self, progress: &Progress) -> Result<Crash, DriveError> {
        let (crash, misses) =
            self.confirm(&progress.best, &progress.hashes, progress.result_rate())?;
        // A result that has missed is not given as stable.
        if progress.rate_after.is_none() && misses > 0 {
            let more = self.fresh_rate(progress, STABLE_HITS)?;
            let rate = Rate {
                hits: more.hits + 1,
                runs: more.runs + misses + 1,
            };
            // Several misses in a row, and then none, were a short outage of the target.
            let is_flaky = misses == 1 || more.misses() > 0;
            let finding = is_flaky.then_some(Finding::FinalRate { rate });
            self.session.record(finding.map(Event::Found))?;
        }
        Ok(crash)
    }

    /// The crash that a fresh run of `mask` gives, of those in `hashes`, and how many runs missed
    /// before it.
    pub(super) fn confirm(
        &self,
        mask: &Mask,
        hashes: &[String],
        rate: Rate,
    ) -> Result<(Crash, u32), DriveError> {
        let attempts = rate.patience();
        for misses in 0..attempts {
            let (run, _) = self.run_now(mask.clone(), StartMode::Confirming)?;
            if let End::Crash(crash) = run.end
                && hashes.contains(&crash.signature.hash)
            {
                return Ok((Arc::unwrap_or_clone(crash), misses));
            }
        }
        Err(DriveError::Unconfirmed(attempts))
    }

    pub(super) fn run_now(
        &self,
        mask: Mask,
        start: StartMode,
    ) -> Result<(Run, Ending), DriveError> {
        self.run_soon(mask, start)()
    }

    /// Starts a run, and returns the way to wait for it.
    pub(super) fn run_soon(
        &self,
        mask: Mask,
        start: StartMode,
    ) -> impl FnOnce() -> Result<(Run, Ending), DriveError> {
        let (sender, receiver) = mpsc::channel();
        self.submit(mask, start, Arc::default(), move |run| {
            drop(sender.send(run))
        });
        move || {
            let run = receiver.recv().map_err(|_| ExecError::Cancelled)??;
            let ending = self.note(&run)?;
            Ok((run, ending))
        }
    }

    pub(super) fn write(&self, mask: &Mask, path: &Path) -> Result<(), DriveError> {
        if let Some(folder) = path
            .parent()
            .filter(|folder| folder.starts_with(self.session.folder()))
        {
            fs::create_dir_all(folder).map_err(SessionError::writing(folder))?;
        }
        replace_file(path, |out| self.session.pair().write_to(mask, out))
    }
}
