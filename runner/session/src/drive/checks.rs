//! Running and writing one mask, outside any search.

use std::fs;
use std::path::Path;
use std::sync::{Arc, mpsc};

use unflip_core::search::{Progress, Rate};
use unflip_core::signature::Crash;
use unflip_core::{Ending, Mask};
use unflip_target::exec::{End, ExecError, Run};

use super::runner::Start;
use super::{DriveError, Runner, replace_file};
use crate::store::SessionError;

impl Runner {
    pub(super) fn confirm_best(&self, progress: &Progress) -> Result<Crash, DriveError> {
        self.confirm(&progress.best, &progress.hashes, progress.result_rate())
    }

    /// The crash that a fresh run of `mask` gives, of those in `hashes`.
    pub(super) fn confirm(
        &self,
        mask: &Mask,
        hashes: &[String],
        rate: Rate,
    ) -> Result<Crash, DriveError> {
        let attempts = rate.patience();
        for _ in 0..attempts {
            let (run, _) = self.run_now(mask.clone(), Start::Confirming)?;
            if let End::Crash(crash) = run.end
                && hashes.contains(&crash.signature.hash)
            {
                return Ok(Arc::unwrap_or_clone(crash));
            }
        }
        Err(DriveError::Unconfirmed(attempts))
    }

    pub(super) fn run_now(&self, mask: Mask, start: Start) -> Result<(Run, Ending), DriveError> {
        self.run_soon(mask, start)()
    }

    /// Starts a run, and returns the way to wait for it.
    pub(super) fn run_soon(
        &self,
        mask: Mask,
        start: Start,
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
