//! The threads and processes of one run, and the one loop that waits for them to stop.

use std::collections::HashSet;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::spawn::Spawner;
use super::thread::{self, Thread, WaitStatus};
use crate::process::ExecError;
use crate::process::launch::Launch;
use crate::process::monitor::Monitor;

/// How far a thread runs once it is resumed.
#[derive(Clone, Copy)]
pub(super) enum Until {
    Signal,
    SystemCall,
}

/// What an observer wants done with the thread that has stopped.
pub(super) enum Reaction<T> {
    /// Resume it, and deliver the signal that it stopped for, if any.
    Resume,
    /// Resume it without that signal.
    Suppress,
    /// Nothing: the observer has resumed it, or wants it to stay stopped.
    Leave,
    /// End the loop with this value. The thread stays stopped.
    Finish(T),
}

/// Why the wait loop ended.
pub(super) enum Watched<T> {
    Finished(T),
    /// The run's first process ended with this status.
    Exited(i32),
    TimedOut,
}

/// None of them may outlive the run.
#[derive(Default)]
pub(super) struct Tracees {
    pub spawner: Spawner,
    /// How long [`Self::watch`] waits for each stop. It is cleared when that returns.
    pub timeout: Option<Duration>,
    first: Option<Thread>,
    members: HashSet<Thread>,
    /// Stops that nobody has asked for yet, such as a child's whose parent has yet to announce it.
    pending: Vec<(Thread, WaitStatus)>,
}

impl Tracees {
    /// Begins a run with a new process, which is stopped before its first instruction.
    pub fn start(&mut self, launch: &Rc<Launch>, monitor: &Monitor) -> Result<Thread, ExecError> {
        let first = self.spawner.spawn(launch, monitor.sink())?;
        self.adopt(first);
        monitor.guard(first.id, Signal::SIGKILL);
        Ok(first)
    }

    /// Begins a run with a process that exists already.
    pub fn adopt(&mut self, first: Thread) {
        self.first = Some(first);
        self.members.insert(first);
    }

    pub fn disown(&mut self, thread: Thread) {
        self.members.remove(&thread);
    }

    pub fn is_only(&self, thread: Thread) -> bool {
        self.members.iter().eq([&thread])
    }

    pub fn members(&self) -> Vec<Thread> {
        self.members.iter().copied().collect()
    }

    /// Shows `observe` each stop and each exit, and resumes the thread as it asks.
    pub fn watch<T, E: From<io::Error>>(
        &mut self,
        until: Until,
        mut observe: impl FnMut(&mut Self, Thread, WaitStatus) -> Result<Reaction<T>, E>,
    ) -> Result<Watched<T>, E> {
        let outcome = loop {
            let (thread, status) = match self.next() {
                Ok(Some(stop)) => stop,
                Ok(None) => break Ok(Watched::TimedOut),
                Err(error) => break Err(error.into()),
            };
            let signal = match (observe(self, thread, status), status) {
                (Ok(Reaction::Finish(value)), _) => break Ok(Watched::Finished(value)),
                (_, WaitStatus::Ended(code)) if Some(thread) == self.first => {
                    break Ok(Watched::Exited(code));
                }
                (_, WaitStatus::Ended(_)) | (Ok(Reaction::Leave), _) => continue,
                // Another thread ended the process while the observer looked at this one.
                (Err(_), _) if thread.registers().is_err() => continue,
                (Err(error), _) => break Err(error),
                // Each new thread starts with a SIGSTOP, and delivering one would only stop it again.
                (Ok(Reaction::Resume), WaitStatus::Signal(signal)) if signal != libc::SIGSTOP => {
                    signal
                }
                (Ok(_), _) => 0,
            };
            match until {
                Until::Signal => thread.resume(signal),
                Until::SystemCall => thread.resume_to_system_call(signal),
            }
        };
        self.timeout = None;
        outcome
    }

    /// The next stop of a member, unless the timeout comes first.
    fn next(&mut self) -> io::Result<Option<(Thread, WaitStatus)>> {
        let timer = self.timeout.map(|timeout| (Instant::now(), timeout));
        let (thread, status) = loop {
            let is_member = |(thread, _): &(Thread, WaitStatus)| self.members.contains(thread);
            if let Some(at) = self.pending.iter().position(is_member) {
                break self.pending.remove(at);
            }
            match (thread::wait(None, timer.is_none())?, timer) {
                (None, Some((start, timeout))) if start.elapsed() > timeout => return Ok(None),
                (None, Some((start, _))) => {
                    std::thread::sleep((start.elapsed() / 4).min(Duration::from_millis(2)));
                }
                (stop, _) => self.pending.extend(stop),
            }
        };
        match status {
            WaitStatus::Ended(_) => self.disown(thread),
            WaitStatus::Spawned => self.members.extend(thread.event_thread()),
            // A thread that replaces its program takes over the id of its process.
            WaitStatus::Executed => {
                thread
                    .event_thread()
                    .into_iter()
                    .for_each(|it| self.disown(it));
                self.members.insert(thread);
            }
            _ => {}
        }
        Ok(Some((thread, status)))
    }

    /// Waits for one thread, which need not be a member, and says whether it stopped as expected.
    /// Any other stop is kept for [`Self::watch`].
    pub fn stops_with(&mut self, wanted: Thread, expected: WaitStatus) -> io::Result<bool> {
        loop {
            if let Some(at) = self.pending.iter().position(|it| it.0 == wanted) {
                let is_expected = self.pending[at].1 == expected;
                is_expected.then(|| self.pending.remove(at));
                return Ok(is_expected);
            }
            self.pending.extend(thread::wait(None, true)?);
        }
    }

    /// Like [`Self::stops_with`], but any other stop is an error.
    pub fn expect(&mut self, wanted: Thread, expected: WaitStatus) -> io::Result<()> {
        match self.stops_with(wanted, expected)? {
            true => Ok(()),
            false => Err(io::Error::other("it was disturbed while unflip drove it")),
        }
    }

    /// Kills every member, and any child that a killed parent never got to announce.
    pub fn kill_all(&mut self) {
        for (thread, status) in std::mem::take(&mut self.pending) {
            self.kill_stopped(thread, status);
        }
        self.members.iter().copied().for_each(kill);
        while let Ok(Some((thread, status))) = thread::wait(None, !self.members.is_empty()) {
            self.kill_stopped(thread, status);
        }
        self.members.clear();
    }

    /// Kills processes that were held stopped and are not members.
    pub fn dismiss(&mut self, processes: impl IntoIterator<Item = Thread>) {
        // A process that no longer answers is gone, and its id may be another's.
        let is_alive = |process: &Thread| process.registers().is_ok();
        self.members.extend(processes.into_iter().filter(is_alive));
        self.kill_all();
    }

    fn kill_stopped(&mut self, thread: Thread, status: WaitStatus) {
        if let WaitStatus::Ended(_) = status {
            return self.disown(thread);
        }
        if let (WaitStatus::Executed, Ok(former)) = (status, thread.event_thread()) {
            self.disown(former);
        }
        self.members.insert(thread);
        self.members.extend(thread.traced_children());
        kill(thread);
    }
}

fn kill(thread: Thread) {
    thread.kill();
    // SIGKILL does not wake a thread that has stopped on its way out.
    thread.resume(0);
}
