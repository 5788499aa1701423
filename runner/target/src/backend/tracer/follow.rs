//! Following a run from stop to stop until it crashes or its first process ends.

use std::collections::HashSet;
use std::io;

use nix::sys::signal::Signal;

use super::asan::ErrorHook;
use super::capture::Inspector;
use super::hang;
use super::stack_cache::CapturedStack;
use super::thread::{self, BREAKPOINT, Thread, WaitStatus};
use super::tracees::{Reaction, Tracees, Until, Watched};
use crate::backend::Execution;
use crate::backend::fault::{
    Fault, FaultDetails, ProcessStatus, SurvivedFaults, Termination, Trigger, crash_signal,
};
use crate::backend::reports::ErrorKey;
use crate::process::ExecError;
use crate::process::address_space::{AddressSpace, CodeLocation};
use crate::process::module::Modules;

/// Follows `first`, which must be running and in `tracees`, to the end. If it stops at
/// `hook` with an error that is new, that is left in `error`.
pub(super) fn follow(
    first: Thread,
    tracees: &mut Tracees,
    inspector: Inspector,
    execution: Execution,
    hook: Option<&ErrorHook>,
    error: &mut Option<ErrorKey>,
) -> Result<Termination<CapturedStack>, ExecError> {
    let monitor = execution.monitor;
    let mut run = Followed {
        first,
        inspector,
        survived: SurvivedFaults::new(),
        stepping: Vec::new(),
        routine: HashSet::new(),
    };
    let watched = tracees.watch(Until::Signal, |tracees, thread, status| match status {
        WaitStatus::Ended(status) => Ok(finish(run.survived.exited(thread.id, status))),
        WaitStatus::Signal(libc::SIGSTOP)
            if let Some(watch) = execution.hang_watch
                && monitor.has_timed_out() =>
        {
            monitor.release();
            let threads =
                hang::sample(thread, tracees, &mut run.inspector, watch, execution.cancel);
            Ok(Reaction::Finish(Ok(Termination::Hang(threads))))
        }
        WaitStatus::Signal(libc::SIGTRAP)
            if let Some(hook) = hook.filter(|it| it.has_stopped(thread)) =>
        {
            let key = hook.read(thread, tracees, &mut run.inspector)?;
            let known = key.zip(execution.shortcuts.known_reports);
            let Some(Fault { details, stack }) = known.and_then(|(key, it)| it.repeat(key)) else {
                *error = key;
                return Ok(Reaction::Suppress);
            };
            let stack = CapturedStack::Cached(stack);
            Ok(finish(Some(Fault { details, stack })))
        }
        WaitStatus::Signal(number) if let Some(signal) = crash_signal(number) => {
            monitor.off_the_clock(|| run.faulted(thread, signal))
        }
        WaitStatus::Signal(number) => {
            run.survived.pass(number);
            Ok(Reaction::Resume)
        }
        WaitStatus::Exiting => monitor.off_the_clock(|| run.exiting(thread)),
        WaitStatus::Executed => {
            plant_panic_breakpoint(thread, execution.modules).map(|()| Reaction::Resume)
        }
        WaitStatus::Spawned | WaitStatus::SystemCall => Ok(Reaction::Resume),
    });
    match watched.map_err(ExecError::Trace)? {
        Watched::Finished(termination) => termination,
        Watched::Exited(status) => Ok(Termination::Exit(status)),
        Watched::TimedOut => unreachable!("no timeout was set"),
    }
}

type RunAction = Reaction<Result<Termination<CapturedStack>, ExecError>>;

/// Ends the run if a fault is to blame.
fn finish(blamed: Option<Fault<CapturedStack>>) -> RunAction {
    blamed.map_or(Reaction::Resume, |fault| Reaction::Finish(Ok(fault.into())))
}

struct Followed<'a> {
    first: Thread,
    inspector: Inspector<'a>,
    survived: SurvivedFaults<CapturedStack>,
    /// Threads that are stepping past the panic breakpoint, with its address.
    stepping: Vec<(Thread, u64)>,
    /// Where the target has had a signal that it handles, and was not in a handler already. A
    /// runtime may have thousands there, so the stack is looked at only for the first.
    routine: HashSet<u64>,
}

impl Followed<'_> {
    fn faulted(&mut self, thread: Thread, signal: Signal) -> io::Result<RunAction> {
        if !thread::is_64_bit(&thread.registers()?) {
            return Ok(Reaction::Finish(Err(ExecError::ForeignCode)));
        }
        let mut event = Trigger::Signal(signal);
        if signal == Signal::SIGTRAP {
            if let Some((_, address)) = self
                .stepping
                .extract_if(.., |(stepper, _)| *stepper == thread)
                .next()
            {
                thread.patch(address, &[BREAKPOINT])?;
                return Ok(Reaction::Suppress);
            }
            if let Some(address) = back_out_of_panic_breakpoint(thread, self.inspector.modules)? {
                self.stepping.push((thread, address));
                event = Trigger::Panic;
            }
        }
        let status = ProcessStatus::of(thread.id)?;
        let (mut fault, is_fatal) = (self.fault(thread, event, &status)?, status.dies_of(event));
        fault.details.address = thread.fault_address()?.filter(|_| event != Trigger::Panic);
        if is_fatal || event == Trigger::Panic {
            self.inspector.complete(&mut fault, thread)?;
        } else if fault.details.address.is_none() || !self.routine.contains(&fault.details.pc) {
            fault.details.interrupted = self.inspector.interrupted(thread)?;
            self.routine.extend(
                fault
                    .details
                    .interrupted
                    .is_empty()
                    .then_some(fault.details.pc),
            );
        }
        // Killing it here, before the signal does, spares the cost of a core dump.
        if let Some(mut blamed) = self.survived.consider(fault, is_fatal) {
            self.inspector.complete(&mut blamed, thread)?;
            return Ok(finish(Some(blamed)));
        }
        if event == Trigger::Panic {
            thread.step(0);
            return Ok(Reaction::Leave);
        }
        thread.stop_before_exit().map(|()| Reaction::Resume)
    }

    fn fault(
        &self,
        thread: Thread,
        event: Trigger,
        status: &ProcessStatus,
    ) -> io::Result<Fault<CapturedStack>> {
        let registers = thread.registers()?;
        let mut details = FaultDetails::new(
            event,
            status.process,
            thread.id,
            registers.rip,
            registers.rsp,
        );
        details.in_child = status.process != self.first.id;
        Ok(Fault {
            details,
            stack: CapturedStack::Unread(Box::new(registers)),
        })
    }

    fn exiting(&mut self, thread: Thread) -> io::Result<RunAction> {
        let interrupted = self.inspector.interrupted(thread).unwrap_or_default();
        let mut blamed = self.survived.exiting(thread.id, &interrupted);
        if thread.is_killed_by_seccomp() {
            let fault = self.fault(
                thread,
                Trigger::Signal(Signal::SIGSYS),
                &ProcessStatus::of(thread.id)?,
            )?;
            blamed = Some(fault);
        }
        if let Some(blamed) = &mut blamed {
            self.inspector.complete(blamed, thread)?;
        }
        Ok(finish(blamed))
    }
}

/// A Rust panic that unwinds raises no signal, so a new program gets a breakpoint where panics begin.
pub(super) fn plant_panic_breakpoint(thread: Thread, modules: &Modules) -> io::Result<()> {
    // A program that we may not look into, such as a set-user-ID helper, is left as it is.
    let Ok(path) = std::fs::read_link(format!("/proc/{}/exe", thread.id)) else {
        return Ok(());
    };
    modules.note_loaded([path.as_path()]);
    let module = modules.of_file(&path);
    if let Some(elf) = &module.elf
        && let Some(panic) = &elf.rust_panic
        && thread::is_64_bit(&thread.registers()?)
    {
        let bias = thread
            .auxiliary_value(libc::AT_ENTRY)?
            .wrapping_sub(elf.entry);
        thread.patch(panic.address.wrapping_add(bias), &[BREAKPOINT])?;
    }
    Ok(())
}

/// If the thread has hit the panic breakpoint, lifts it, moves the thread back and says where.
fn back_out_of_panic_breakpoint(thread: Thread, modules: &Modules) -> io::Result<Option<u64>> {
    let mut registers = thread.registers()?;
    registers.rip = registers.rip.wrapping_sub(1);
    if let CodeLocation::Code(module, offset) =
        AddressSpace::of(thread.id)?.locate(registers.rip, modules)
        && let Some(elf) = &module.elf
        && let Some(panic) = &elf.rust_panic
        && panic.address == elf.base.wrapping_add(offset)
    {
        thread.patch(registers.rip, &[panic.first_byte])?;
        thread.set_registers(registers)?;
        return Ok(Some(registers.rip));
    }
    Ok(None)
}
