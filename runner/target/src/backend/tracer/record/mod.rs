//! A backend that records every instruction of a run, with its addresses and values.
//!
//! Stepping would take microseconds for each. So from its first touch of the input, the target runs
//! a copy of its own code that logs as it goes, and stops only at code that has no copy yet.

mod assembler;
mod cache;
mod subject;
mod translate;
mod turns;

use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::rc::Rc;

use cache::Cache;
use libc::user_regs_struct;
use nix::sys::signal::Signal;
use subject::{Subject, Trap, is_entering, open_memory};
use turns::{GLANCE, Stop, Turns};
use unflip_cause::{Digests, Fault, Listing, Log, Sieve};

use super::family::Family;
use super::first_touch::touches_input;
use super::memory::Memory;
use super::spawn::Spawner;
use super::thread::{self, Status, Thread};
use crate::backend::fault::{CRASH_SIGNALS, Termination};
use crate::backend::{Backend, Execution};
use crate::process::ExecError;
use crate::process::address_space::{AddressSpace, read_proc};
use crate::process::launch::Launch;

/// Why a target's runs cannot be recorded.
#[derive(Debug, thiserror::Error)]
pub enum Unrecordable {
    #[error("the program that crashes was never seen to read the input")]
    NeverReads,
    #[error("the target runs code that it generates, as a managed runtime or an emulator does")]
    GeneratedCode,
    #[error("the target is not x86-64 code")]
    ForeignCode,
    #[error(
        "the target's code lies at other addresses in each run, since address randomization \
         cannot be turned off here"
    )]
    Randomized,
    #[error("the target could not be followed: {0}")]
    Failed(#[from] io::Error),
}

pub struct Recorder {
    /// Of a run's processes, only one that has loaded one of these files is recorded.
    modules: Vec<String>,
    family: Family,
    spawner: Spawner,
    cache: Cache,
    /// Where the code lay in the latest run.
    space: Option<AddressSpace>,
    shared: Digests,
    outcome: Option<Result<Log, Unrecordable>>,
}

impl Recorder {
    pub fn new(modules: Vec<String>) -> Result<Self, Unrecordable> {
        Ok(Self {
            modules,
            family: Family::default(),
            spawner: Spawner::default(),
            cache: Cache::new()?,
            space: None,
            shared: Digests::new(),
            outcome: None,
        })
    }

    /// Has the next run's log leave out what it shares with the run that had these digests.
    pub fn leave_out(&mut self, shared: Digests) {
        self.shared = shared;
    }

    /// The log of the latest run.
    pub fn take_log(&mut self) -> Result<Log, Unrecordable> {
        self.outcome.take().unwrap_or(Err(Unrecordable::NeverReads))
    }

    pub fn listing(&self) -> &Listing {
        &self.cache.listing
    }

    pub fn space(&self) -> Option<&AddressSpace> {
        self.space.as_ref()
    }
}

impl Backend for Recorder {
    /// The run's ending is not named: a fault ends it, and is noted in the log.
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        let launch = Rc::new(Launch {
            aslr: false,
            ..Launch::clone(execution.launch)
        });
        let first = self.spawner.spawn(&launch, execution.monitor.sink())?;
        self.family.adopt(first);
        execution.monitor.guard(first.id, Signal::SIGKILL);
        let mut run = Recording {
            recorder: self,
            execution,
            first,
            subject: None,
            turns: Turns::default(),
            fault: None,
        };
        let followed = run.follow();
        let (subject, fault) = (run.subject, run.fault);
        execution.monitor.release();
        self.family.kill_all();
        self.shared = Digests::new();
        self.outcome = Some(followed.and_then(|()| {
            let subject = subject.ok_or(Unrecordable::NeverReads)?;
            let (log, space) = subject.finish(fault, &self.cache);
            let has_more = |known: &AddressSpace| code_of(known).len() > code_of(&space).len();
            self.space = self.space.take().filter(has_more).or(Some(space));
            Ok(log)
        }));
        Ok(Termination::Exit(0))
    }
}

/// The signal to resume a thread with and why it had stopped, or nothing if the run is over.
type Resumption = Option<(i32, Stop)>;

struct Recording<'a> {
    recorder: &'a mut Recorder,
    execution: Execution<'a>,
    first: Thread,
    subject: Option<Subject>,
    turns: Turns,
    fault: Option<Fault>,
}

impl Recording<'_> {
    fn follow(&mut self) -> Result<(), Unrecordable> {
        fix_startup_randomness(self.first)?;
        self.first.resume_to_system_call(0);
        loop {
            let (thread, status) = self.next()?;
            let is_recorded = |run: &Self| run.subject.as_ref().is_some_and(|it| it.has(thread));
            match self.handle(thread, status) {
                Ok(Some((signal, stop))) if is_recorded(self) => {
                    self.turns.resume(thread, signal, stop)
                }
                Ok(Some((signal, _))) => thread.resume_to_system_call(signal),
                Ok(None) => return Ok(()),
                // The process was ended while we looked at this thread.
                Err(Unrecordable::Failed(_)) if thread.registers().is_err() => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// The next report. Meanwhile the turn passes on if its thread has gone to sleep.
    fn next(&mut self) -> io::Result<(Thread, Status)> {
        while self.turns.is_due() {
            if let Some(report) = self.recorder.family.next_within(GLANCE) {
                return Ok(report);
            }
            if let Some((former, subject)) = self.turns.pass_on().zip(self.subject.as_mut()) {
                subject.pause(former, &self.recorder.cache);
            }
        }
        self.recorder.family.next()
    }

    fn handle(&mut self, thread: Thread, status: Status) -> Result<Resumption, Unrecordable> {
        match status {
            Status::Ended(_) if thread == self.first => return Ok(None),
            Status::Ended(_) => {
                self.subject.iter_mut().for_each(|it| it.forget(thread));
                self.turns.forget(thread);
            }
            Status::Executed => {
                if self.subject.take_if(|it| it.process == thread.id).is_some() {
                    self.turns = Turns::default();
                }
                fix_startup_randomness(thread)?;
            }
            Status::Signal(libc::SIGSTOP) => {
                if let Some(subject) = self.subject.as_mut().filter(|it| !it.has(thread)) {
                    subject.welcome(thread, &self.recorder.cache)?;
                }
            }
            Status::Signal(signal) => return self.signal(thread, signal),
            Status::SystemCall => return self.system_call(thread),
            Status::Spawned | Status::Exiting => return Ok(Some((0, Stop::InKernel))),
        }
        Ok(Some((0, Stop::Other)))
    }

    fn signal(&mut self, thread: Thread, signal: i32) -> Result<Resumption, Unrecordable> {
        let is_crash = CRASH_SIGNALS.iter().any(|&it| it as i32 == signal);
        let subject = self.subject.as_mut();
        let Some(subject) = subject.filter(|it| is_crash && it.has(thread)) else {
            return Ok(Some((signal, Stop::Other)));
        };
        let cache = &mut self.recorder.cache;
        self.fault = Some(match subject.trap(thread, signal, cache)? {
            Trap::FullLog => return Ok(Some((0, Stop::FullLog))),
            Trap::Copied => return Ok(Some((0, Stop::Other))),
            Trap::GeneratedCode => return Err(Unrecordable::GeneratedCode),
            Trap::WildJump => Fault::Refused { not_begun: 0 },
            Trap::Foreign => match thread.registers()?.rip {
                at if cache.exits.contains_key(&at) => Fault::Raised,
                at => Fault::Refused {
                    not_begun: cache.not_begun(at),
                },
            },
        });
        subject.drain(thread, cache);
        Ok(None)
    }

    fn system_call(&mut self, thread: Thread) -> Result<Resumption, Unrecordable> {
        let call = thread.registers()?;
        if !thread::is_64_bit(&call) {
            return Err(Unrecordable::ForeignCode);
        }
        let number = call.orig_rax.cast_signed();
        if number == libc::SYS_getrandom && call.rax.cast_signed() > 0 {
            overwrite_randomness(thread, call.rdi, call.rax)?;
        }
        if let Some(subject) = self.subject.as_mut().filter(|it| it.has(thread)) {
            subject.system_call(thread, &call, &self.recorder.cache)?;
            if opens_report(thread, &call, subject.process) {
                subject.drain(thread, &self.recorder.cache);
                self.fault = Some(Fault::Raised);
                return Ok(None);
            }
        }
        if self.subject.is_none() && is_entering(&call) && self.should_begin(thread, &call) {
            self.begin(thread)?;
            return Ok(Some((0, Stop::Other)));
        }
        let stop = match number {
            _ if is_entering(&call) => Stop::InKernel,
            libc::SYS_sched_yield => Stop::Yielded,
            _ => Stop::Returned,
        };
        Ok(Some((0, stop)))
    }

    /// Recording begins before a second thread does, so that every run has its threads whole.
    fn should_begin(&self, thread: Thread, call: &user_regs_struct) -> bool {
        let makes_thread = |flags: u64| flags & libc::CLONE_THREAD as u64 != 0;
        let is_due = match call.orig_rax.cast_signed() {
            libc::SYS_clone => makes_thread(call.rdi),
            libc::SYS_clone3 => Memory::of(thread).word(call.rdi).is_some_and(makes_thread),
            libc::SYS_read if call.rdi == 0 => true,
            _ => touches_input(thread, call, self.execution),
        };
        let wanted = &self.recorder.modules;
        let has_module = |space: AddressSpace| {
            (space.code_files()).any(|path| wanted.iter().any(|name| path.ends_with(name)))
        };
        is_due && (wanted.is_empty() || AddressSpace::of(thread.id).is_ok_and(has_module))
    }

    fn begin(&mut self, thread: Thread) -> Result<(), Unrecordable> {
        let recorder = &mut *self.recorder;
        if let Some(known) = &recorder.space {
            let (before, now) = (code_of(known), code_of(&AddressSpace::of(thread.id)?));
            if !now.iter().all(|code| before.contains(code)) {
                return Err(Unrecordable::Randomized);
            }
        }
        let sieve = Sieve::dropping(recorder.shared.clone());
        let subject = Subject::attach(thread, &mut recorder.family, &mut recorder.cache, sieve)?;
        self.subject = Some(subject);
        Ok(())
    }
}

/// Whether a sanitizer is about to write its report, which takes millions of instructions.
fn opens_report(thread: Thread, call: &user_regs_struct, process: i32) -> bool {
    let path = match call.orig_rax.cast_signed() {
        libc::SYS_open => call.rdi,
        libc::SYS_openat => call.rsi,
        _ => return false,
    };
    let path = Memory::of(thread).string(path);
    path.is_some_and(|it| it.ends_with(format!("/report.{process}").as_bytes()))
}

fn code_of(space: &AddressSpace) -> Vec<(u64, PathBuf)> {
    let code = (space.mappings.iter()).filter(|it| it.is_executable() && it.inode != 0);
    code.map(|it| (it.range.start, it.path.clone())).collect()
}

/// Stack canaries and the seeds of hash tables would make any two runs differ.
fn overwrite_randomness(thread: Thread, address: u64, length: u64) -> io::Result<()> {
    let bytes: Vec<u8> = (0..length).map(|at| (at * 167 + 89) as u8).collect();
    open_memory(thread)?.write_all_at(&bytes, address)
}

fn fix_startup_randomness(thread: Thread) -> io::Result<()> {
    let vector = read_proc(thread.id, "auxv")?;
    let mut entries = vector.as_chunks().0.chunks_exact(2);
    match entries.find(|pair| pair[0] == libc::AT_RANDOM.to_le_bytes()) {
        Some(pair) => overwrite_randomness(thread, u64::from_le_bytes(pair[1]), 16),
        None => Ok(()),
    }
}
