//! Threads that each keep a scratch file and run one candidate after another.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use unflip_core::Mask;
use unflip_core::changes::Override;
use unflip_core::signature::{Crash, Disagreement};
use unflip_target::exec::{
    Background, Cancel, End, Engine, ExecError, LeakCheck, Mode, Run, Timer, Trial, Worker,
    WriteInput,
};
use unflip_target::util::sync::lock;

use super::DriveError;
use crate::pair::{Pair, PairError, Patcher, RepairError};

/// After this long without a job, a thread gives up its scratch file, which another session may need.
const IDLE: Duration = Duration::from_secs(2);

pub struct PoolJob {
    pub mask: Mask,
    pub overrides: Vec<Override>,
    /// If given, sums and lengths are not recomputed, but stay as they are in this candidate.
    pub beside: Option<Mask>,
    pub mode: Mode,
    /// Whether a run of the search is to be forked from a snapshot, if it can be.
    pub forks: bool,
    /// Whether a crash may get a provisional signature.
    pub is_provisional: bool,
    /// Once set, the job is ended, or dropped if it has not started.
    pub abandoned: Arc<AtomicBool>,
    pub done: Box<dyn FnOnce(Result<Run, DriveError>) + Send>,
}

/// Threads start as they are needed, up to a limit.
pub struct Pool {
    shared: Arc<PoolState>,
    most_threads: usize,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

struct PoolState {
    engine: Arc<Engine>,
    timer: Timer,
    leaks: LeakCheck,
    /// How the crash file differs from the reference.
    sought: OnceLock<Disagreement>,
    pair: Arc<Pair>,
    input_name: OsString,
    queue: Mutex<JobQueue>,
    wake: Condvar,
    /// Set while the queue is locked, so that no thread misses it and sleeps on.
    closed: Arc<AtomicBool>,
}

#[derive(Default)]
struct JobQueue {
    jobs: VecDeque<PoolJob>,
    running: usize,
}

impl Pool {
    pub fn new(
        engine: Arc<Engine>,
        pair: Arc<Pair>,
        input_name: OsString,
        most_threads: usize,
        known: Option<&Crash>,
    ) -> Self {
        let input = |mask: Mask| -> WriteInput {
            let pair = pair.clone();
            Box::new(move |mut file| pair.write_to(&mask, &mut file))
        };
        let (seed, crash_file) = (Mask::default, Mask::full(pair.changes().len()));
        let background = Background::of_pair(Some(input(seed())), Some(input(crash_file)));
        let timer = engine.timer();
        let shared = PoolState {
            engine,
            timer,
            sought: (known.and_then(|it| it.disagreement.clone()))
                .map_or(OnceLock::new(), OnceLock::from),
            leaks: LeakCheck::new(vec![input(seed())], known).with(background),
            pair,
            input_name,
            queue: Mutex::default(),
            wake: Condvar::new(),
            closed: Arc::default(),
        };
        Self {
            shared: Arc::new(shared),
            most_threads,
            threads: Mutex::default(),
        }
    }

    pub fn submit(&self, job: PoolJob) {
        let mut threads = lock(&self.threads);
        let mut queue = lock(&self.shared.queue);
        let all_busy = queue.running + queue.jobs.len() >= threads.len();
        if all_busy && threads.len() < self.most_threads {
            let shared = self.shared.clone();
            match thread::Builder::new()
                .name("worker".into())
                .spawn(move || shared.work())
            {
                Ok(thread) => threads.push(thread),
                Err(cause) if threads.is_empty() => {
                    return (job.done)(Err(DriveError::Thread(cause)));
                }
                // The job waits for one of the threads that are already running.
                Err(_) => {}
            }
        }
        queue.jobs.push_back(job);
        drop(queue);
        self.shared.wake.notify_one();
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let queue = lock(&self.shared.queue);
        self.shared.closed.store(true, Ordering::Relaxed);
        drop(queue);
        self.shared.wake.notify_all();
        // Each worker removes its scratch folder as it ends.
        lock(&self.threads)
            .drain(..)
            .for_each(|thread| drop(thread.join()));
    }
}

/// A failure of the repair program arrives as a failure to write the scratch file. This names the real
/// cause.
fn blame(error: ExecError) -> DriveError {
    match error {
        ExecError::Scratch { cause, .. }
            if cause.get_ref().is_some_and(|it| it.is::<RepairError>()) =>
        {
            PairError::Rebuild(cause).into()
        }
        error => error.into(),
    }
}

impl PoolState {
    fn work(&self) {
        let mut worker = None;
        let mut patcher = self.pair.patcher();
        while let Some(job) = self.next_job(&mut worker) {
            let result = self.run(&mut worker, &mut patcher, &job);
            lock(&self.queue).running -= 1;
            (job.done)(result.map_err(blame));
        }
    }

    fn run(
        &self,
        worker: &mut Option<Worker>,
        patcher: &mut Patcher,
        job: &PoolJob,
    ) -> Result<Run, ExecError> {
        let worker = match worker {
            Some(worker) => worker,
            None => worker.insert(Worker::new(&self.engine, &self.input_name)?),
        };
        worker.forks = job.forks;
        worker.sought = self.sought.get().cloned();
        worker.set_provisional(job.is_provisional);
        let mut write = |file: &File, intact| {
            patcher.write_beside(file, intact, &job.mask, &job.overrides, job.beside.as_ref())
        };
        let cancel = Cancel::on([&job.abandoned, &self.closed]);
        let is_crash_file =
            self.pair.changes().is_crash_file(&job.mask) && job.overrides.is_empty();
        let trial = &mut Trial {
            worker,
            write: &mut write,
            timer: &self.timer,
            mode: job.mode,
            cancel: &cancel,
        };
        let run = self.leaks.run_candidate(trial, is_crash_file)?;
        if let (End::Crash(crash), true) = (&run.end, is_crash_file) {
            drop(crash.disagreement.clone().map(|it| self.sought.set(it)));
        }
        Ok(run)
    }

    fn next_job(&self, worker: &mut Option<Worker>) -> Option<PoolJob> {
        let mut queue = lock(&self.queue);
        while !self.closed.load(Ordering::Relaxed) {
            match queue.jobs.pop_front() {
                Some(job) if job.abandoned.load(Ordering::Relaxed) => {}
                Some(job) => {
                    queue.running += 1;
                    return Some(job);
                }
                None if worker.is_some() => {
                    let (guard, wait) = self
                        .wake
                        .wait_timeout(queue, IDLE)
                        .unwrap_or_else(PoisonError::into_inner);
                    queue = guard;
                    worker.take_if(|_| wait.timed_out());
                }
                None => {
                    queue = self
                        .wake
                        .wait(queue)
                        .unwrap_or_else(PoisonError::into_inner)
                }
            }
        }
        None
    }
}
