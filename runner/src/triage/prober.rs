//! Runs the target on whole files, with one prober for each job.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::TriageError;
use super::context::{Context, Purpose, Stage, Watcher};
use crate::exec::{Cancel, Mode, Run, Trial, Worker, whole_file};
use crate::util::sync::lock;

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
        self.context
            .runs
            .fetch_add(executions.into(), Ordering::Relaxed);
        let run = run?;
        setup.record_modules()?;
        Ok(run)
    }
}

/// Shares `items` among the jobs. The first error ends them all.
pub fn in_parallel<T: Sync>(
    context: &Context,
    stage: Stage,
    items: &[T],
    watcher: &dyn Watcher,
    work: impl Fn(&mut Prober, &T) -> Result<(), TriageError> + Sync,
) -> Result<(), TriageError> {
    if items.is_empty() {
        return Ok(());
    }
    context.begin()?;
    watcher.progress(stage, 0, items.len());
    let (next, done, failure) = (AtomicUsize::new(0), AtomicUsize::new(0), Mutex::new(None));
    let job = || {
        let mut prober = Prober::new(context);
        while !context.is_stopped() && lock(&failure).is_none() {
            let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) else {
                return;
            };
            match work(&mut prober, item) {
                Ok(()) => {
                    watcher.progress(stage, done.fetch_add(1, Ordering::Relaxed) + 1, items.len())
                }
                Err(error) => drop(lock(&failure).get_or_insert(error)),
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..context
            .plan
            .jobs
            .min(context.engine().max_workers())
            .min(items.len())
        {
            // This thread gets to whatever a thread that cannot be started would have done.
            drop(
                thread::Builder::new()
                    .name("triage".into())
                    .spawn_scoped(scope, job),
            );
        }
        job();
    });
    lock(&failure).take().map_or(Ok(()), Err)
}

/// With its dot; empty unless it looks like a real one, which the tail of a fuzzer's name does not.
pub fn extension(path: &Path) -> String {
    let is_real = |it: &&str| {
        it.len() <= 8 && it.chars().all(char::is_alphanumeric) && it.contains(char::is_alphabetic)
    };
    let extension = path.extension().and_then(OsStr::to_str).filter(is_real);
    extension.map_or(String::new(), |extension| format!(".{extension}"))
}
