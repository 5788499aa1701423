//! A backend that records every instruction of a run, with its addresses and values.
//!
//! Stepping would take microseconds for each. So from its first touch of the input, the target runs
//! a translation of its own code that logs as it goes, and stops only at code that has none yet.

mod assembler;
mod cache;
mod limits;
mod recorded;
pub(super) mod repeatable;
mod signals;
mod translate;
mod turns;

use std::path::PathBuf;
use std::rc::Rc;

use libc::user_regs_struct;
use nix::sys::signal::Signal;
use unflip_cause::{Checkpoint, CodeListing, CrashKind, LogWriter, RunLog};

use super::first_touch::touches_input;
use super::memory::Memory;
use super::thread::{self, Thread, WaitStatus};
use super::tracees::{Reaction, Tracees, Until, Watched};
use super::unwind::Unwinder;
use crate::backend::fault::{
    Fault, FaultDetails, ProcessStatus, SurvivedFaults, Termination, Trigger, crash_signal,
};
use crate::backend::tracing::{RecordingBackend, Unrecordable};
use crate::backend::{Backend, Execution};
use crate::process::ExecError;
use crate::process::address_space::{AddressSpace, Mapping};
use crate::process::launch::Launch;
use cache::Cache;
use recorded::RecordedProcess;
use turns::{Pause, Turns};

pub struct Recorder {
    pins_stack: bool,
    /// It is never written to. A process that is recorded gets one like it.
    writer: LogWriter,
    /// Of a run's processes, only one that has loaded one of these files is recorded.
    modules: Vec<String>,
    tracees: Tracees,
    cache: Cache,
    /// Where each file's code lay when the first recording began.
    first_layout: Option<Vec<(PathBuf, u64)>>,
    outcome: Option<Result<RunLog, Unrecordable>>,
}

impl Recorder {
    pub fn new(modules: Vec<String>) -> Result<Self, Unrecordable> {
        Ok(Self {
            pins_stack: true,
            writer: LogWriter::default(),
            modules,
            tracees: Tracees::default(),
            cache: Cache::new()?,
            first_layout: None,
            outcome: None,
        })
    }
}

impl RecordingBackend for Recorder {
    fn write_with(&mut self, writer: LogWriter) {
        self.writer = writer;
    }

    fn unpin_stack(&mut self) {
        self.pins_stack = false;
    }

    fn take_log(&mut self) -> Result<RunLog, Unrecordable> {
        self.outcome.take().unwrap_or(Err(Unrecordable::NeverReads))
    }

    fn listing(&self) -> &CodeListing {
        &self.cache.listing
    }

    fn mappings(&self) -> &[Option<Rc<Mapping>>] {
        &self.cache.mappings
    }
}

impl Backend for Recorder {
    /// Gives the exit status in a shell's terms. A crash is not named, but noted in the log.
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        let launch = Rc::new(Launch {
            aslr: false,
            address_space_limit: None,
            ..Launch::clone(execution.launch)
        });
        let first = self.tracees.start(&launch, execution.monitor)?;
        let mut run = Recording {
            execution,
            modules: &self.modules,
            writer: std::mem::take(&mut self.writer),
            pins_stack: self.pins_stack,
            first_layout: &mut self.first_layout,
            idle_cache: Some(&mut self.cache),
            recorded: None,
            turns: Turns::default(),
            faults: SurvivedFaults::new(),
            unwinder: Unwinder::default(),
        };
        let end = run.follow(first, &mut self.tracees);
        execution.monitor.release();
        self.tracees.kill_all();
        let status = end.as_ref().map_or(0, |end| end.status);
        self.outcome = Some(end.and_then(|end| {
            let recorded = run.recorded.ok_or(Unrecordable::NeverReads)?;
            Ok(recorded.finish(end.crash))
        }));
        Ok(Termination::Exit(status))
    }
}

struct RecordingEnd {
    status: i32,
    crash: Option<Checkpoint>,
}

type Observed = Result<Reaction<RecordingEnd>, Unrecordable>;

struct Recording<'a> {
    execution: Execution<'a>,
    modules: &'a [String],
    writer: LogWriter,
    pins_stack: bool,
    first_layout: &'a mut Option<Vec<(PathBuf, u64)>>,
    /// The cache, while no subject has it.
    idle_cache: Option<&'a mut Cache>,
    recorded: Option<RecordedProcess<'a>>,
    turns: Turns,
    /// The log is cut back to one of these if the process dies in its handler.
    faults: SurvivedFaults<Checkpoint>,
    unwinder: Unwinder,
}

impl Recording<'_> {
    fn follow(
        &mut self,
        first: Thread,
        tracees: &mut Tracees,
    ) -> Result<RecordingEnd, Unrecordable> {
        limits::start(first, self.execution.launch.address_space_limit)?;
        repeatable::prepare_program(first, self.pins_stack)?;
        first.resume_to_system_call(0);
        loop {
            tracees.timeout = self.turns.timeout();
            let watched = tracees.watch(Until::SystemCall, |tracees, thread, status| {
                let action = self.observe(tracees, thread, status);
                tracees.timeout = self.turns.timeout();
                action
            });
            match watched? {
                Watched::Finished(end) => return Ok(end),
                Watched::Exited(status) => {
                    return Ok(RecordingEnd {
                        status,
                        crash: None,
                    });
                }
                // The thread that has the turn may have gone to sleep.
                Watched::TimedOut => {
                    if let Some((former, recorded)) =
                        self.turns.pass_on().zip(self.recorded.as_mut())
                    {
                        recorded.end_chunk(former);
                    }
                }
            }
        }
    }

    fn observe(&mut self, tracees: &mut Tracees, thread: Thread, status: WaitStatus) -> Observed {
        match (status, &mut self.recorded) {
            (WaitStatus::Ended(_), Some(recorded)) => {
                recorded.threads.remove(&thread);
                self.turns.forget(thread);
            }
            (WaitStatus::Executed, recorded) => {
                if let Some(former) = recorded.take_if(|it| it.process == thread.id) {
                    (self.idle_cache, self.turns) = (Some(former.cache), Turns::default());
                    self.faults = SurvivedFaults::new();
                    limits::lower(thread)?;
                }
                repeatable::prepare_program(thread, self.pins_stack)?;
            }
            (WaitStatus::Signal(libc::SIGSTOP), Some(recorded)) => {
                if !recorded.records(thread) {
                    recorded.welcome(thread)?;
                }
                return self.resume(thread, 0, Pause::Other);
            }
            (WaitStatus::Signal(signal), _) => return self.signal(tracees, thread, signal),
            (WaitStatus::SystemCall, _) => return self.system_call(tracees, thread),
            (WaitStatus::Spawned | WaitStatus::Exiting, _) => {
                return self.resume(thread, 0, Pause::InKernel);
            }
            (WaitStatus::Ended(_), None) => {}
        }
        Ok(Reaction::Resume)
    }

    /// A recorded thread has to wait for its turn.
    fn resume(&mut self, thread: Thread, signal: i32, pause: Pause) -> Observed {
        if !self.recorded.as_ref().is_some_and(|it| it.records(thread)) {
            return Ok(Reaction::Resume);
        }
        self.turns.resume(thread, signal, pause);
        Ok(Reaction::Leave)
    }

    fn signal(&mut self, tracees: &mut Tracees, thread: Thread, signal: i32) -> Observed {
        let Some(recorded) = self.recorded.as_mut().filter(|it| it.records(thread)) else {
            return Ok(Reaction::Resume);
        };
        if let Some(pause) = recorded.own_trap(thread, signal)? {
            return self.resume(thread, 0, pause);
        }
        let (status, crash) = (ProcessStatus::of(thread.id)?, crash_signal(signal));
        let is_fault = crash.is_some() && thread.is_signal_from_kernel()?;
        let mask = &mut recorded.state(thread).mask;
        // A fault kills a thread that blocks it, but a signal that was sent stays pending.
        let is_fatal = match mask.blocks(signal) {
            true => is_fault,
            false => crash.is_some_and(|it| status.dies_of(Trigger::Signal(it))),
        };
        if !is_fatal && mask.blocks(signal) {
            mask.hold(signal);
            return self.resume(thread, 0, Pause::Other);
        } else if !is_fatal && !status.catches(signal) {
            return self.resume(thread, signal, Pause::Other);
        }
        let Some((registers, kind)) = recorded.leave_cache(thread, signal, is_fault)? else {
            if is_fatal || is_fault {
                let (status, crash) =
                    (128 + signal, recorded.checkpoint(thread, CrashKind::Raised));
                return Ok(crashed(status, crash));
            }
            recorded.state(thread).mask.defer(thread, signal)?;
            return self.resume(thread, signal, Pause::Other);
        };
        if let Some(crash) = crash {
            let (pc, pointer) = (registers.rip, registers.rsp);
            let mut details = FaultDetails::new(
                Trigger::Signal(crash),
                recorded.process,
                thread.id,
                pc,
                pointer,
            );
            details.interrupted = interrupted(
                &mut self.unwinder,
                recorded,
                thread,
                registers,
                self.execution,
            );
            let stack = recorded.checkpoint(thread, kind);
            if let Some(blamed) = self.faults.consider(Fault { details, stack }, is_fatal) {
                return Ok(crashed(128 + signal, blamed.stack));
            }
        }
        match recorded.enter_handler(thread, signal, tracees)? {
            true => self.resume(thread, 0, Pause::Other),
            false => Ok(Reaction::Leave),
        }
    }

    fn system_call(&mut self, tracees: &mut Tracees, thread: Thread) -> Observed {
        let call = thread.registers()?;
        if !thread::is_64_bit(&call) {
            return Err(Unrecordable::ForeignCode);
        }
        let number = call.orig_rax.cast_signed();
        if thread::is_entering(&call) {
            return self.entering(tracees, thread, &call);
        }
        if number == libc::SYS_getrandom && call.rax.cast_signed() > 0 {
            repeatable::overwrite_randomness(thread, call.rdi, call.rax)?;
        }
        if let Some(recorded) = &mut self.recorded {
            recorded.note_changed_code(thread, &call)?;
            if recorded.records(thread) {
                recorded.leaving(thread, &call)?;
            }
        }
        match number {
            libc::SYS_sched_yield => self.resume(thread, 0, Pause::Yielded),
            _ => self.resume(thread, 0, Pause::Returned),
        }
    }

    fn entering(
        &mut self,
        tracees: &mut Tracees,
        thread: Thread,
        call: &user_regs_struct,
    ) -> Observed {
        if self.recorded.is_none() && self.should_begin(thread, call) {
            self.begin(tracees, thread)?;
            return self.resume(thread, 0, Pause::Other);
        }
        let has_cache = || {
            self.recorded
                .as_ref()
                .is_some_and(|it| it.is_process_of(thread))
        };
        limits::emulate(thread, call, has_cache)?;
        let Some(recorded) = self.recorded.as_mut().filter(|it| it.records(thread)) else {
            return Ok(Reaction::Resume);
        };
        recorded.entering(thread, call)?;
        let reports = opens_report(thread, call);
        if reports || call.orig_rax == libc::SYS_exit_group as u64 {
            let handling = interrupted(&mut self.unwinder, recorded, thread, *call, self.execution);
            let blamed = self.faults.exiting(thread.id, &handling).map(|it| it.stack);
            if reports {
                let crash =
                    blamed.unwrap_or_else(|| recorded.checkpoint(thread, CrashKind::Raised));
                return Ok(crashed(128 + Signal::SIGABRT as i32, crash));
            } else if let Some(crash) = blamed {
                return Ok(crashed(i32::from(call.rdi as u8), crash));
            }
        }
        self.resume(thread, 0, Pause::InKernel)
    }

    /// Recording begins before a second thread does, so that each thread is recorded from its
    /// start.
    fn should_begin(&self, thread: Thread, call: &user_regs_struct) -> bool {
        let makes_thread = |flags: u64| flags & libc::CLONE_THREAD as u64 != 0;
        let is_due = match call.orig_rax.cast_signed() {
            libc::SYS_clone => makes_thread(call.rdi),
            libc::SYS_clone3 => Memory::of(thread).word(call.rdi).is_some_and(makes_thread),
            libc::SYS_read if call.rdi == 0 => true,
            _ => touches_input(thread, call, self.execution),
        };
        let wanted = self.modules;
        let has_module = |space: AddressSpace| {
            (space.code_files()).any(|path| wanted.iter().any(|name| path.ends_with(name)))
        };
        is_due && (wanted.is_empty() || AddressSpace::of(thread.id).is_ok_and(has_module))
    }

    fn begin(&mut self, tracees: &mut Tracees, thread: Thread) -> Result<(), Unrecordable> {
        let mappings = AddressSpace::of(thread.id)?.mappings.into_iter();
        let code = mappings.filter(|it| it.is_executable() && it.inode != 0);
        let layout = Vec::from_iter(code.map(|it| (it.path, it.range.start)));
        let first = self.first_layout.get_or_insert_with(|| layout.clone());
        let has_moved = |now: &(PathBuf, u64)| {
            !first.contains(now) && first.iter().any(|(path, _)| *path == now.0)
        };
        if layout.iter().any(has_moved) {
            return Err(Unrecordable::Randomized);
        }
        let cache = self.idle_cache.take().ok_or(Unrecordable::NeverReads)?;
        let log = self.writer.afresh();
        self.recorded = Some(RecordedProcess::attach(thread, tracees, cache, log)?);
        Ok(())
    }
}

fn crashed(status: i32, crash: Checkpoint) -> Reaction<RecordingEnd> {
    let crash = Some(crash);
    Reaction::Finish(RecordingEnd { status, crash })
}

/// Where the thread was when each signal that it is still handling arrived.
fn interrupted(
    unwinder: &mut Unwinder,
    recorded: &RecordedProcess,
    thread: Thread,
    mut registers: user_regs_struct,
    execution: Execution,
) -> Vec<u64> {
    registers.rip = *(recorded.cache.boundaries.get(&registers.rip)).unwrap_or(&registers.rip);
    let memory = &mut Memory::of(thread);
    (unwinder.unwind(&registers, memory, &recorded.space, execution.modules)).interrupted
}

/// Whether a sanitizer is about to write its report, which takes millions of instructions.
pub(super) fn opens_report(thread: Thread, call: &user_regs_struct) -> bool {
    let path = match call.orig_rax.cast_signed() {
        libc::SYS_open => call.rdi,
        libc::SYS_openat => call.rsi,
        _ => return false,
    };
    let path = Memory::of(thread).string(path);
    let name = ProcessStatus::of(thread.id).map(|it| format!("/report.{}", it.process));
    path.zip(name.ok())
        .is_some_and(|(path, name)| path.ends_with(name.as_bytes()))
}
