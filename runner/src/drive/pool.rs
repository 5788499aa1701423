//! Threads that each keep a scratch file and run one candidate after another.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use unflip_core::Mask;
use unflip_core::changes::Override;

use super::DriveError;
use crate::exec::{Engine, ExecError, Mode, Run, Timer, Worker, WriteCandidate};
use crate::pair::{Pair, Patcher};
use crate::util::sync::lock;

/// After this long without a job, a thread gives up its scratch file, which another session may need.
const IDLE: Duration = Duration::from_secs(2);

pub struct Job {
    pub mask: Mask,
    pub overrides: Vec<Override>,
    pub mode: Mode,
    /// Once set, the job is not started, and nobody is told.
    pub abandoned: Arc<AtomicBool>,
}

/// What a job is to give, and who gets it.
pub enum Done {
    Run(Box<dyn FnOnce(Result<Run, DriveError>) + Send>),
    #[cfg(tracer)]
    Draft(Box<dyn FnOnce(Result<crate::exec::Draft, DriveError>) + Send>),
}

impl Done {
    fn fail(self, error: DriveError) {
        match self {
            Self::Run(done) => done(Err(error)),
            #[cfg(tracer)]
            Self::Draft(done) => done(Err(error)),
        }
    }
}

/// [`Worker::run`], or its like.
type Way<T> = fn(&mut Worker, &mut WriteCandidate, &Timer, Mode) -> Result<T, ExecError>;

/// Threads start as they are needed, up to a limit.
pub struct Pool {
    shared: Arc<Shared>,
    most_threads: usize,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

struct Shared {
    engine: Arc<Engine>,
    timer: Timer,
    pair: Arc<Pair>,
    input_name: OsString,
    queue: Mutex<Queue>,
    wake: Condvar,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<(Job, Done)>,
    running: usize,
    closed: bool,
}

impl Pool {
    pub fn new(
        engine: Arc<Engine>,
        pair: Arc<Pair>,
        input_name: OsString,
        most_threads: usize,
    ) -> Self {
        let timer = engine.timer();
        let shared = Shared {
            engine,
            timer,
            pair,
            input_name,
            queue: Mutex::default(),
            wake: Condvar::new(),
        };
        Self {
            shared: Arc::new(shared),
            most_threads,
            threads: Mutex::default(),
        }
    }

    pub fn submit(&self, job: Job, done: Done) {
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
                    return done.fail(DriveError::Thread(cause));
                }
                // The threads that there are will get to it.
                Err(_) => {}
            }
        }
        queue.jobs.push_back((job, done));
        drop(queue);
        self.shared.wake.notify_one();
    }

    /// Ends the runs under way. Those that have not been abandoned start again.
    pub fn interrupt(&self) {
        if lock(&self.shared.queue).running > 0 {
            self.shared.engine.cancel();
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        lock(&self.shared.queue).closed = true;
        self.shared.wake.notify_all();
        self.interrupt();
        // Each worker removes its scratch folder as it ends.
        lock(&self.threads)
            .drain(..)
            .for_each(|thread| drop(thread.join()));
    }
}

impl Shared {
    fn work(&self) {
        let mut worker = None;
        let mut patcher = self.pair.patcher();
        while let Some((job, done)) = self.next_job(&mut worker) {
            let (worker, patcher) = (&mut worker, &mut patcher);
            match done {
                Done::Run(done) => done(self.carry_out(worker, patcher, &job, Worker::run)),
                #[cfg(tracer)]
                Done::Draft(done) => done(self.carry_out(worker, patcher, &job, Worker::draft)),
            }
        }
    }

    fn carry_out<T>(
        &self,
        worker: &mut Option<Worker>,
        patcher: &mut Patcher,
        job: &Job,
        way: Way<T>,
    ) -> Result<T, DriveError> {
        let mut write =
            |file: &File, intact| patcher.write(file, intact, &job.mask, &job.overrides);
        let mut attempt = || {
            let worker = match worker {
                Some(worker) => worker,
                None => worker.insert(self.engine.worker(&self.input_name)?),
            };
            way(worker, &mut write, &self.timer, job.mode)
        };
        let result = loop {
            match attempt() {
                // The engine is shared, so this may have been meant for someone else's runs.
                Err(ExecError::Cancelled) if self.is_wanted(job) => {}
                result => break result,
            }
        };
        lock(&self.queue).running -= 1;
        Ok(result?)
    }

    fn is_wanted(&self, job: &Job) -> bool {
        !job.abandoned.load(Ordering::Relaxed) && !lock(&self.queue).closed
    }

    fn next_job(&self, worker: &mut Option<Worker>) -> Option<(Job, Done)> {
        let mut queue = lock(&self.queue);
        while !queue.closed {
            match queue.jobs.pop_front() {
                Some((job, _)) if job.abandoned.load(Ordering::Relaxed) => {}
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
