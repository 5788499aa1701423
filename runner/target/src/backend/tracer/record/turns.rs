//! Lets one recorded thread run at a time, so that threads meet in the same order in every run.
//!
//! A thread keeps its turn until it sleeps, yields or has used up a slice. Slices are counted in
//! what the thread does, since a clock would end them at another place in each run.

use std::time::Duration;

use super::super::thread::Thread;
use crate::process::address_space::read_proc;

/// How long to wait for a system call to return, before looking whether its thread sleeps.
const GLANCE: Duration = Duration::from_micros(200);
/// In system calls. A thread that polls for another must let that one run in the end.
const SLICE: u32 = 4096;
/// So must one that spins, which fills its log.
const FULL_LOG: u32 = SLICE / 8;

/// Why a thread has stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pause {
    /// It goes on in the kernel, where it needs no turn.
    InKernel,
    Returned,
    Yielded,
    FullLog,
    Other,
}

#[derive(Default)]
pub(super) struct Turns {
    /// In the order in which they come up. The first has the turn. One that waits for it is
    /// stopped, and has the signal to be resumed with.
    threads: Vec<(Thread, Option<i32>)>,
    /// Whether the first is in the program's own code.
    is_running: bool,
    used: u32,
}

impl Turns {
    /// Resumes the thread, now or in its turn.
    pub fn resume(&mut self, thread: Thread, signal: i32, pause: Pause) {
        let known = self.threads.iter().position(|it| it.0 == thread);
        let at = known.unwrap_or_else(|| {
            self.threads.push((thread, None));
            self.threads.len() - 1
        });
        if at == 0 {
            self.used = self.used.saturating_add(match pause {
                Pause::Returned => 1,
                Pause::Yielded => SLICE,
                Pause::FullLog => FULL_LOG,
                Pause::InKernel | Pause::Other => 0,
            });
            let may_go_on = self.used < SLICE || self.threads.len() == 1;
            self.is_running = pause != Pause::InKernel && may_go_on;
        }
        match pause == Pause::InKernel || at == 0 && self.is_running {
            true => thread.resume_to_system_call(signal),
            false => self.threads[at].1 = Some(signal),
        }
    }

    pub fn forget(&mut self, thread: Thread) {
        if self.threads.first().is_some_and(|it| it.0 == thread) {
            (self.is_running, self.used) = (false, 0);
        }
        self.threads.retain(|it| it.0 != thread);
    }

    /// If a thread waits while none runs, how soon to try [`Self::pass_on`].
    pub fn timeout(&self) -> Option<Duration> {
        (!self.is_running && self.threads.iter().any(|it| it.1.is_some())).then_some(GLANCE)
    }

    /// Passes the turn on, unless a thread has neither stopped nor gone to sleep, since the order
    /// in which two threads stop is chance. Returns the thread that had the turn.
    pub fn pass_on(&mut self) -> Option<Thread> {
        let is_settled =
            |&(thread, signal): &(Thread, Option<i32>)| signal.is_some() || sleeps(thread);
        if !self.threads.iter().all(is_settled) {
            return None;
        }
        let former = self.threads.first()?.0;
        let count = self.threads.len();
        let next = (1..=count).find(|at| self.threads[at % count].1.is_some())?;
        self.threads.rotate_left(next % count);
        (self.is_running, self.used) = (true, 0);
        let (thread, signal) = &mut self.threads[0];
        thread.resume_to_system_call(signal.take()?);
        Some(former)
    }
}

/// The kernel changes this as it wakes a thread, before that thread has run. One that has ended counts too.
fn sleeps(thread: Thread) -> bool {
    let status = read_proc(thread.id, "stat").unwrap_or_default();
    let after_name = status.rsplit(|&byte| byte == b')').next();
    after_name.is_none_or(|it| !matches!(it.get(1), Some(b'R' | b'D' | b't')))
}
