//! Runs the target on whole files, with one prober for each job.

use std::ffi::OsStr;
use std::path::Path;

use unflip_target::exec::{Cancel, Mode, Run, Trial, Worker, whole_file};

use super::TriageError;
use super::context::{Context, Purpose, TriageStage, Watcher};
use super::jobs::Jobs;

/// For one thread.
pub struct Prober<'a> {
    context: &'a Context,
    /// With its purpose, and the name of its scratch file.
    worker: Option<((Purpose, String), Worker)>,
}

impl<'a> Prober<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            worker: None,
        }
    }

    /// Runs `bytes` from a file with the extension of `like`, which the target may go by.
    pub fn run(&mut self, purpose: Purpose, like: &Path, bytes: &[u8]) -> Result<Run, TriageError> {
        let (setup, key) = (
            self.context.setup(purpose)?,
            (purpose, format!("input{}", extension(like))),
        );
        let worker = match self.worker.take().filter(|(current, _)| *current == key) {
            Some((_, worker)) => worker,
            None => Worker::new(&setup.intake.target.engine, OsStr::new(&key.1))?,
        };
        let run = self.context.leaks.run_file(&mut Trial {
            worker: &mut self.worker.insert((key, worker)).1,
            write: &mut whole_file(bytes),
            timer: &setup.timer,
            // Any file may be the slowest so far, so each gets the generous limit of a first run.
            mode: Mode::Calibrate,
            cancel: &Cancel::on([&setup.intake.stop]),
        });
        let executions = run.as_ref().map_or(1, |run| run.executions);
        self.context.count_runs(executions);
        let run = run?;
        setup.record_modules()?;
        Ok(run)
    }
}

/// Shares `items` among the jobs. The first error ends them all.
pub fn in_parallel<T: Sync>(
    context: &Context,
    stage: TriageStage,
    items: &[T],
    watcher: &dyn Watcher,
    work: impl Fn(&mut Prober, &T) -> Result<(), TriageError> + Sync,
) -> Result<(), TriageError> {
    if items.is_empty() {
        return Ok(());
    }
    context.begin()?;
    let jobs = Jobs {
        count: context.plan.jobs,
        intake: &context.setup(Purpose::Usual)?.intake,
        progress: &|done| watcher.progress(stage, done, items.len()),
    };
    jobs.share(items, || Prober::new(context), work)
}

/// With its dot; empty unless it looks like a real one, which the tail of a fuzzer's name does not.
pub fn extension(path: &Path) -> String {
    let is_real = |it: &&str| {
        it.len() <= 8 && it.chars().all(char::is_alphanumeric) && it.contains(char::is_alphabetic)
    };
    let extension = path.extension().and_then(OsStr::to_str).filter(is_real);
    extension.map_or(String::new(), |extension| format!(".{extension}"))
}
