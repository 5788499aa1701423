//! Keeps a reliable file beside a result that crashes much more rarely than the crash file.

use std::path::{Path, PathBuf};

use unflip_core::Mask;
use unflip_core::reproduce::reliable::{self, Judge, Measured};
use unflip_core::search::{Outcome, Progress, Rate};
use unflip_core::session::Reliable;

use super::runner::Start;
use super::{DriveError, Runner};

pub(super) struct Measurer<'a> {
    pub runner: &'a Runner,
    pub progress: &'a Progress,
    /// Where the result was written, if the user chose that.
    pub out: Option<&'a Path>,
    /// Whether the user's limits allow another run.
    pub has_room: &'a dyn Fn() -> bool,
}

impl Measurer<'_> {
    /// The crash file's rate, if it had to be measured again, and the reliable file if one is due.
    pub fn measure(&mut self) -> Result<(Option<Rate>, Option<Reliable>), DriveError> {
        let (Some(after), Some(before)) = (self.progress.rate_after, self.progress.rate_before)
        else {
            return Ok((None, None));
        };
        let changes = self.runner.session.pair().changes();
        let measured = |mask, rate| Measured { mask, rate };
        let mut crash_file = measured(Mask::full(changes.len()), before);
        let result = measured(self.progress.best.clone(), after);
        if result.mask == crash_file.mask || !reliable::seems_fallen(before, after) {
            return Ok((None, None));
        }
        let Some(Measured { mask, rate }) = reliable::find(self, &mut crash_file, &result)? else {
            return Ok((Some(crash_file.rate), None));
        };
        self.runner.confirm(&mask, &self.progress.hashes, rate)?;
        let path = self.path();
        self.runner.write(&mask, &path)?;
        let reliable = Reliable {
            changes: changes.size(&mask),
            bits: changes.bits(&mask),
            output: std::path::absolute(&path)
                .unwrap_or(path)
                .to_string_lossy()
                .into_owned(),
            mask,
            rate,
        };
        Ok((Some(crash_file.rate), Some(reliable)))
    }

    /// Beside the result, unless that would replace a file which the user did not name.
    fn path(&self) -> PathBuf {
        let out = self.out.filter(|it| it.is_file() && !it.is_symlink());
        let beside = out.map(|out| match out.extension() {
            Some(extension) => out
                .with_extension("reliable")
                .with_added_extension(extension),
            None => out.with_extension("reliable"),
        });
        (beside.filter(|it| it.symlink_metadata().is_err()))
            .unwrap_or_else(|| self.runner.own_file("reliable"))
    }
}

impl Judge for Measurer<'_> {
    type Error = DriveError;

    fn hits(&mut self, mask: &Mask) -> Result<bool, DriveError> {
        let (_, ending) = self.runner.run_now(mask.clone(), Start::Fresh)?;
        Ok(Outcome::of(ending, &self.progress.hashes).is_hit())
    }

    fn has_room(&self) -> bool {
        (self.has_room)()
    }
}
