//! Runs the target on whole files, with one prober for each job.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::TriageError;
use super::context::{Context, Stage, Watcher};
use crate::exec::{Cancel, ExecError, Mode, Run, Worker, whole_file};
use crate::util::sync::lock;

/// For one thread.
pub struct Prober<'a> {
    context: &'a Context,
    /// With the extension of its scratch file.
    worker: Option<(String, Worker)>,
}

impl<'a> Prober<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            worker: None,
        }
    }

    /// Runs `bytes` from a file with the extension of `like`, which the target may go by.
    pub fn run(&mut self, like: &Path, bytes: &[u8]) -> Result<Run, ExecError> {
        let name = format!("input{}", extension(like));
        let worker = match self.worker.take().filter(|(current, _)| *current == name) {
            Some((_, worker)) => worker,
            None => Worker::new(self.context.engine(), OsStr::new(&name))?,
        };
        let worker = &mut self.worker.insert((name, worker)).1;
        let Context {
            intake,
            timer,
            runs,
            ..
        } = self.context;
        // Any file may be the slowest so far, so each gets the generous limit of a first run.
        let run = worker.run(
            &mut whole_file(bytes),
            timer,
            Mode::Calibrate,
            &Cancel::on([&intake.stop]),
        );
        let executions = run.as_ref().map_or(1, |run| run.executions);
        runs.fetch_add(executions.into(), Ordering::Relaxed);
        run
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
