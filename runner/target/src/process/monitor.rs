//! A thread beside each worker that drains the target's output and kills runs that exceed their
//! time.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Cancel;
use super::output::Output;
use crate::util::sync::lock;

const TICK_MILLISECONDS: u8 = 10;
const TICK: Duration = Duration::from_millis(TICK_MILLISECONDS as u64);
/// A longer gap between ticks means that unflip itself was suspended, which is not the run's fault.
const LONGEST_TICK: Duration = Duration::from_millis(250);
/// A target that faults and recovers without end must still run out of time.
const FREE_PAUSES: u32 = 4;
const TIME_TO_STOP: Duration = Duration::from_secs(2);
/// The most that a pipe can hold.
const PIPE_CAPACITY: usize = 1 << 20;

/// The time limit of one run.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub time: Duration,
    /// Whether the clock slows down while the machine has more work than cores.
    pub allows_for_load: bool,
}

pub struct Monitor {
    shared: Arc<MonitorThread>,
    sink: Option<PipeWriter>,
    thread: Option<JoinHandle<()>>,
}

struct MonitorThread {
    source: PipeReader,
    state: Mutex<WatchState>,
    wanted: Condvar,
}

struct WatchState {
    output: Output,
    buffer: Vec<u8>,
    run: Option<Clock>,
    /// Whether the thread waits for a run to begin.
    is_asleep: bool,
    closing: bool,
}

struct Clock {
    limit: Limit,
    cancel: Cancel,
    /// The run's first process, and the signal that ends the run through it.
    process: Option<(Pid, Signal)>,
    /// When time was last counted; none while the clock is stopped.
    counted_until: Option<Instant>,
    elapsed: Duration,
    /// The elapsed time less any allowance for a busy machine, and the part yet to be added.
    charged: Duration,
    uncharged: Duration,
    pauses: u32,
    timed_out: bool,
    /// Whether the process is only to be stopped when time is up.
    stops_first: bool,
}

/// What the monitor saw of one run.
pub struct Observation {
    pub output: Output,
    pub elapsed: Duration,
    pub timed_out: bool,
}

impl Monitor {
    pub fn start(output: Output) -> io::Result<Self> {
        let (source, sink) = io::pipe()?;
        fcntl(&source, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let state = Mutex::new(WatchState {
            output,
            buffer: vec![0; 64 << 10],
            run: None,
            is_asleep: false,
            closing: false,
        });
        let shared = Arc::new(MonitorThread {
            source,
            state,
            wanted: Condvar::new(),
        });
        let thread = std::thread::Builder::new().name("monitor".into()).spawn({
            let shared = shared.clone();
            move || shared.serve()
        })?;
        Ok(Self {
            shared,
            sink: Some(sink),
            thread: Some(thread),
        })
    }

    /// Where the target's standard output and standard error go.
    pub fn sink(&self) -> BorrowedFd<'_> {
        self.sink
            .as_ref()
            .expect("the sink is open until the monitor is dropped")
            .as_fd()
    }

    /// Has the next run's output start with this.
    pub fn preload(&self, output: Output) {
        lock(&self.shared.state).output = output;
    }

    /// Begins a run. Its clock starts with [`Self::guard`].
    pub fn begin(&self, limit: Limit, cancel: &Cancel) {
        let mut state = lock(&self.shared.state);
        state.run = Some(Clock {
            limit,
            cancel: cancel.clone(),
            process: None,
            counted_until: None,
            elapsed: Duration::ZERO,
            charged: Duration::ZERO,
            uncharged: Duration::ZERO,
            pauses: 0,
            timed_out: false,
            stops_first: false,
        });
        if state.is_asleep {
            self.shared.wanted.notify_one();
        }
    }

    /// Starts the clock, and names the process to signal when time is up or the run is cancelled.
    pub fn guard(&self, process: i32, signal: Signal) {
        self.update(|run| {
            run.process = Some((Pid::from_raw(process), signal));
            run.counted_until = Some(Instant::now());
        });
    }

    /// Has the process get SIGSTOP at the limit, so that its tracer can see where it hangs. It is
    /// still killed, unless it is released soon after.
    pub fn stop_at_limit(&self) {
        self.update(|run| run.stops_first = true);
    }

    /// Stops the clock and forgets the process, whose id may soon be another's.
    pub fn release(&self) {
        self.update(|run| {
            run.stop_clock();
            run.process = None;
        });
    }

    /// Does some work of our own without charging the run for it.
    pub fn off_the_clock<T>(&self, work: impl FnOnce() -> T) -> T {
        self.update(|run| {
            run.pauses = run.pauses.saturating_add(1);
            if run.pauses <= FREE_PAUSES {
                run.stop_clock();
            }
        });
        let result = work();
        self.update(|run| run.counted_until = run.counted_until.or_else(|| Some(Instant::now())));
        result
    }

    pub fn has_timed_out(&self) -> bool {
        lock(&self.shared.state)
            .run
            .as_ref()
            .is_some_and(|run| run.timed_out)
    }

    /// Ends a run whose processes are gone.
    pub fn finish(&self) -> Observation {
        let mut state = lock(&self.shared.state);
        state.drain(&self.shared.source, PIPE_CAPACITY);
        // The next run shares the sink, which this one may have made non-blocking.
        let _ = fcntl(self.sink(), FcntlArg::F_SETFL(OFlag::empty()));
        let run = state.run.take();
        let (elapsed, timed_out) = run
            .map(|run| (run.elapsed, run.timed_out))
            .unwrap_or_default();
        Observation {
            output: state.output.take(),
            elapsed,
            timed_out,
        }
    }

    fn update(&self, change: impl FnOnce(&mut Clock)) {
        lock(&self.shared.state).run.as_mut().map(change);
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        lock(&self.shared.state).closing = true;
        self.shared.wanted.notify_one();
        // Closing the pipe ends the thread's poll at once.
        self.sink = None;
        self.thread.take().map(JoinHandle::join);
    }
}

impl MonitorThread {
    fn serve(&self) {
        loop {
            let is_idle = |state: &mut WatchState| {
                state.is_asleep = state.run.is_none() && !state.closing;
                state.is_asleep
            };
            let state = self.wanted.wait_while(lock(&self.state), is_idle);
            if state.unwrap_or_else(PoisonError::into_inner).closing {
                return;
            }
            let _ = poll(
                &mut [PollFd::new(self.source.as_fd(), PollFlags::POLLIN)],
                TICK_MILLISECONDS,
            );
            let mut state = lock(&self.state);
            state.drain(&self.source, 1);
            state.run.as_mut().map(Clock::tick);
        }
    }
}

impl WatchState {
    /// Reads until the pipe is empty or `enough` bytes have come.
    fn drain(&mut self, mut source: &PipeReader, enough: usize) {
        let mut total = 0;
        while total < enough
            && let Ok(count @ 1..) = source.read(&mut self.buffer)
        {
            self.output.push(&self.buffer[..count]);
            total += count;
        }
    }
}

impl Clock {
    /// Adds the time since it was last counted.
    fn count(&mut self) {
        if let Some(since) = &mut self.counted_until {
            let passed = std::mem::replace(since, Instant::now())
                .elapsed()
                .min(LONGEST_TICK);
            self.elapsed += passed;
            self.uncharged += passed;
        }
    }

    fn stop_clock(&mut self) {
        self.count();
        self.counted_until = None;
    }

    fn tick(&mut self) {
        self.count();
        if self.uncharged >= TICK / 2 {
            let load = if self.limit.allows_for_load {
                load()
            } else {
                1.0
            };
            self.charged += std::mem::take(&mut self.uncharged).div_f64(load);
            self.timed_out |= self.charged >= self.limit.time;
        }
        if self.timed_out && std::mem::take(&mut self.stops_first) {
            self.process
                .map(|(process, _)| kill(process, Signal::SIGSTOP));
            self.limit.time = self.charged + TIME_TO_STOP;
        }
        if self.charged >= self.limit.time || self.cancel.check().is_err() {
            self.process
                .take()
                .map(|(process, signal)| kill(process, signal));
        }
    }
}

/// How many tasks want each core right now, from 1 (no waiting) up to a cap.
pub fn load() -> f64 {
    static CORES: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    let averages = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    load_of(&averages, *CORES)
}

fn load_of(averages: &str, cores: usize) -> f64 {
    let tasks = averages.split(' ').nth(3).and_then(|it| it.split_once('/'));
    let runnable = tasks.and_then(|(runnable, _)| runnable.parse().ok());
    // The thread that asks is one of the runnable.
    ((runnable.unwrap_or(0.0) - 1.0) / cores as f64).clamp(1.0, 10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_load_is_the_other_runnable_tasks_for_each_core() {
        let load = |runnable| load_of(&format!("0.20 0.18 0.12 {runnable}/80 11206\n"), 2);
        assert_eq!([1, 3, 9, 500].map(load), [1.0, 1.0, 4.0, 10.0]);
        assert_eq!(load_of("", 2), 1.0);
    }
}
