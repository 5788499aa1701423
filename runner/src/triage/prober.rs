//! Runs the target on whole files.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::Triage;
use crate::exec::{ExecError, Mode, Run, Worker};
use crate::util::sync::ticking;

const STOP_POLL: Duration = Duration::from_millis(50);

/// For one thread.
pub struct Prober<'a> {
    triage: &'a Triage,
    /// With the extension of its scratch file.
    worker: Option<(String, Worker)>,
}

impl<'a> Prober<'a> {
    pub fn new(triage: &'a Triage) -> Self {
        Self {
            triage,
            worker: None,
        }
    }

    /// Runs `bytes` from a file with the extension of `like`, which the target may go by.
    pub fn run(&mut self, like: &Path, bytes: &[u8]) -> Result<Run, ExecError> {
        let name = format!("input{}", extension(like));
        let worker = match self.worker.take().filter(|(current, _)| *current == name) {
            Some((_, worker)) => worker,
            None => self.triage.engine().worker(OsStr::new(&name))?,
        };
        let worker = &mut self.worker.insert((name, worker)).1;
        let mut write = |file: &File, _| {
            file.write_all_at(bytes, 0)?;
            file.set_len(bytes.len() as u64)
        };
        while !self.triage.is_stopped() {
            // Any file may be the slowest so far, so each gets the generous limit of a first run.
            self.triage.probing.fetch_add(1, Ordering::Relaxed);
            let result = worker.run(&mut write, &self.triage.timer, Mode::Calibrate);
            self.triage.probing.fetch_sub(1, Ordering::Relaxed);
            match result {
                // The engine is shared, so this may have been meant for a search's runs.
                Err(ExecError::Cancelled) => {}
                result => {
                    let executions = result.as_ref().map_or(1, |run| run.executions);
                    self.triage
                        .runs
                        .fetch_add(executions.into(), Ordering::Relaxed);
                    return result;
                }
            }
        }
        Err(ExecError::Cancelled)
    }
}

impl Triage {
    /// Does `work`, and ends its probers' runs as soon as the triage is stopped. A search that is
    /// stopped still has to confirm its best result, so the engine is otherwise left alone.
    pub(super) fn heeding_stop<T>(&self, work: impl FnOnce() -> T) -> T {
        let heed_stop = || {
            if self.is_stopped() && self.probing.load(Ordering::Relaxed) > 0 {
                self.engine().cancel();
            }
        };
        ticking(STOP_POLL, heed_stop, work)
    }
}

/// With its dot; empty unless it looks like a real one, which the tail of a fuzzer's name does not.
pub fn extension(path: &Path) -> String {
    let is_real = |it: &&str| {
        it.len() <= 8 && it.chars().all(char::is_alphanumeric) && it.contains(char::is_alphabetic)
    };
    let extension = path.extension().and_then(OsStr::to_str).filter(is_real);
    extension.map_or(String::new(), |extension| format!(".{extension}"))
}
