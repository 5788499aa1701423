//! Keeps a reliable file beside a result that crashes much more rarely, or much later, than the crash file.

use std::path::{Path, PathBuf};

use unflip_core::Mask;
use unflip_core::reproduce::FIRST_ESTIMATE;
use unflip_core::reproduce::reliable::{self, Judge, Measured};
use unflip_core::search::{Outcome, Progress, Rate};
use unflip_core::session::{Reliable, Slowdown};
use unflip_target::util::sync::lock;

use super::runner::StartMode;
use super::{DriveError, Runner};

const TRIES_TO_BE_QUICK: u32 = 3;

pub(super) struct Measurer<'a> {
    pub runner: &'a Runner,
    pub progress: &'a Progress,
    /// Where the result was written, if the user chose that.
    pub out: Option<&'a Path>,
    /// Whether the user's limits allow another run.
    pub has_room: &'a dyn Fn() -> bool,
    /// Once the result has proved slow, only a quick crash is a hit.
    pub slowdown: Option<Slowdown>,
}

impl Measurer<'_> {
    /// The crash file's rate, if it had to be measured again, and the reliable file if one is due.
    pub fn measure(&mut self) -> Result<(Option<Rate>, Option<Reliable>), DriveError> {
        let changes = self.runner.session.pair().changes();
        let rates = match self.progress.rate_before.zip(self.progress.rate_after) {
            _ if changes.is_crash_file(&self.progress.best) => None,
            Some((before, after)) if reliable::seems_fallen(before, after) => Some((before, after)),
            _ => self.time()?,
        };
        let Some((before, after)) = rates else {
            return Ok((None, None));
        };
        let measured = |mask, rate| Measured { mask, rate };
        let mut crash_file = measured(Mask::full(changes.len()), before);
        let result = measured(self.progress.best.clone(), after);
        let found = reliable::find(self, &mut crash_file, &result)?;
        let rate_before = self.slowdown.is_none().then_some(crash_file.rate);
        // With no runs left to find a smaller one, the crash file itself is the quick file.
        let found = found.or(self.slowdown.map(|_| crash_file));
        let Some(Measured { mask, rate }) = found else {
            return Ok((rate_before, None));
        };
        let mask = changes.without_stray_values(&mask);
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
            slowdown: self.slowdown,
        };
        Ok((rate_before, Some(reliable)))
    }

    /// If the result stays slow over several runs, how often it and the crash file crash quickly.
    fn time(&mut self) -> Result<Option<(Rate, Rate)>, DriveError> {
        let (runner, best) = (self.runner, &self.progress.best);
        let crash_file = Mask::full(runner.session.pair().changes().len());
        if !lock(&runner.pace).seems_slow(best) {
            return Ok(None);
        }
        let (mut before, mut slowdown) = (f64::MAX, None);
        for _ in (0..FIRST_ESTIMATE).take_while(|_| self.has_room()) {
            runner.run_now(best.clone(), StartMode::Fresh)?;
            let (run, _) = runner.run_now(crash_file.clone(), StartMode::Fresh)?;
            before = before.min(run.elapsed.as_secs_f64());
            let after = lock(&runner.pace).seconds(best).unwrap_or(0.0);
            slowdown = Some(Slowdown { before, after }).filter(|it| it.is_large());
            if slowdown.is_none() {
                break;
            }
        }
        self.slowdown = slowdown;
        let never = Rate {
            hits: 0,
            runs: FIRST_ESTIMATE,
        };
        Ok(self
            .slowdown
            .and(self.progress.rate_before)
            .map(|before| (before, never)))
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
        let mask = self
            .runner
            .session
            .pair()
            .changes()
            .without_stray_values(mask);
        // A busy machine makes single runs slow, so a slow hit gets more tries.
        for _ in 0..TRIES_TO_BE_QUICK {
            let (run, ending) = self.runner.run_now(mask.clone(), StartMode::Fresh)?;
            let is_hit = Outcome::of(ending, &self.progress.hashes).is_hit();
            let seconds = run.elapsed.as_secs_f64();
            if !is_hit || self.slowdown.is_none_or(|it| seconds <= it.limit()) {
                return Ok(is_hit);
            }
        }
        Ok(false)
    }

    fn has_room(&self) -> bool {
        (self.has_room)()
    }
}
