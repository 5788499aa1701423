//! Following a run from stop to stop until it crashes or its first process ends.

use std::collections::HashSet;
use std::io;

use nix::sys::signal::Signal;

use super::asan::ErrorHook;
use super::capture::Inspector;
use super::family::Family;
use super::hang;
use super::stack_cache::Stack;
use super::thread::{self, BREAKPOINT, Status, Thread};
use crate::backend::Execution;
use crate::backend::fault::{
    CRASH_SIGNALS, Event, Fault, ProcessStatus, Site, Suspects, Termination,
};
use crate::backend::reports::ErrorKey;
use crate::process::ExecError;
use crate::process::address_space::{AddressSpace, Place};
use crate::process::module::Modules;

/// Follows `first`, which must be running and in `family`, to the end. If it stops at
/// `hook` with an error that is new, that is left in `error`.
pub(super) fn follow(
    first: Thread,
    family: &mut Family,
    inspector: Inspector,
    execution: Execution,
    hook: Option<&ErrorHook>,
    error: &mut Option<ErrorKey>,
) -> Result<Termination<Stack>, ExecError> {
    let monitor = execution.monitor;
    let mut run = Followed {
        first,
        inspector,
        suspects: Suspects::new(),
        stepping: Vec::new(),
        routine: HashSet::new(),
    };
    loop {
        let (thread, status) = family.next().map_err(ExecError::Trace)?;
        let termination = match status {
            Status::Ended(status) => Ok(run.ended(thread, status)),
            Status::Signal(libc::SIGSTOP)
                if let Some(watch) = execution.hang_watch
                    && monitor.has_timed_out() =>
            {
                monitor.release();
                let threads =
                    hang::sample(thread, family, &mut run.inspector, watch, execution.cancel);
                return Ok(Termination::Hang(threads));
            }
            Status::Signal(libc::SIGTRAP)
                if let Some(hook) = hook.filter(|it| it.has_stopped(thread)) =>
            {
                hook.read(thread, family, &mut run.inspector)
                    .map_err(ExecError::Trace)
                    .map(|key| {
                        let known = key.zip(execution.shortcuts.known_reports);
                        let Some(Fault { site, stack }) =
                            known.and_then(|(key, it)| it.repeat(key))
                        else {
                            *error = key;
                            return pass_on(thread, 0);
                        };
                        let stack = Stack::Cached(stack);
                        Some(Termination::Fault(Box::new(Fault { site, stack })))
                    })
            }
            Status::Signal(number) => match CRASH_SIGNALS.into_iter().find(|&s| s as i32 == number)
            {
                Some(signal) => monitor.off_the_clock(|| run.faulted(thread, signal)),
                None => {
                    run.suspects.pass(number);
                    Ok(pass_on(thread, number))
                }
            },
            Status::Exiting => monitor
                .off_the_clock(|| run.exiting(thread))
                .map_err(ExecError::Trace),
            Status::Executed => plant_panic_breakpoint(thread, run.inspector.modules)
                .map(|()| pass_on(thread, 0))
                .map_err(ExecError::Trace),
            Status::Spawned | Status::SystemCall => Ok(pass_on(thread, 0)),
        };
        match termination {
            Ok(Some(termination)) => return Ok(termination),
            Ok(None) => {}
            // Another thread ended the process while we looked at this one.
            Err(_) if thread.registers().is_err() => {}
            Err(error) => return Err(error),
        }
    }
}

/// Delivers a signal, unless it would only stop the thread, as the one that starts each child does.
fn pass_on(thread: Thread, signal: i32) -> Option<Termination<Stack>> {
    thread.resume(if signal == libc::SIGSTOP { 0 } else { signal });
    None
}

struct Followed<'a> {
    first: Thread,
    inspector: Inspector<'a>,
    suspects: Suspects<Stack>,
    /// Threads that are stepping past the panic breakpoint, with its address.
    stepping: Vec<(Thread, u64)>,
    /// Where the target has had a signal that it handles, and was not in a handler already. A
    /// runtime may have thousands there, so the stack is looked at only for the first.
    routine: HashSet<u64>,
}

impl Followed<'_> {
    fn ended(&mut self, thread: Thread, status: i32) -> Option<Termination<Stack>> {
        let panic = self.suspects.exited(thread.id, status);
        panic.or((thread == self.first).then_some(Termination::Exit(status)))
    }

    fn faulted(
        &mut self,
        thread: Thread,
        signal: Signal,
    ) -> Result<Option<Termination<Stack>>, ExecError> {
        if !thread::is_64_bit(&thread.registers().map_err(ExecError::Trace)?) {
            return Err(ExecError::ForeignCode);
        }
        self.examine(thread, signal).map_err(ExecError::Trace)
    }

    fn examine(
        &mut self,
        thread: Thread,
        signal: Signal,
    ) -> io::Result<Option<Termination<Stack>>> {
        let mut event = Event::Signal(signal);
        if signal == Signal::SIGTRAP {
            if let Some((_, address)) = self
                .stepping
                .extract_if(.., |(stepper, _)| *stepper == thread)
                .next()
            {
                thread.patch(address, &[BREAKPOINT])?;
                return Ok(pass_on(thread, 0));
            }
            if let Some(address) = back_out_of_panic_breakpoint(thread, self.inspector.modules)? {
                self.stepping.push((thread, address));
                event = Event::Panic;
            }
        }
        let status = ProcessStatus::of(thread.id)?;
        let (mut fault, is_fatal) = (self.fault(thread, event, &status)?, status.dies_of(event));
        fault.site.address = thread.fault_address()?.filter(|_| event != Event::Panic);
        if is_fatal || event == Event::Panic {
            self.inspector.complete(&mut fault, thread)?;
        } else if fault.site.address.is_none() || !self.routine.contains(&fault.site.pc) {
            fault.site.interrupted = self.inspector.interrupted(thread)?;
            self.routine
                .extend(fault.site.interrupted.is_empty().then_some(fault.site.pc));
        }
        let mut termination = self.suspects.consider(fault, is_fatal);
        if let Some(Termination::Fault(blamed)) = &mut termination {
            self.inspector.complete(blamed, thread)?;
        }
        match (&termination, event) {
            // Dying here, rather than of the signal, spares the cost of a core dump.
            (Some(_), _) => {}
            (None, Event::Panic) => thread.step(),
            (None, Event::Signal(signal)) => {
                thread.stop_before_exit()?;
                thread.resume(signal as i32);
            }
        }
        Ok(termination)
    }

    fn fault(
        &self,
        thread: Thread,
        event: Event,
        status: &ProcessStatus,
    ) -> io::Result<Fault<Stack>> {
        let registers = thread.registers()?;
        let mut site = Site::new(
            event,
            status.process,
            thread.id,
            registers.rip,
            registers.rsp,
        );
        site.in_child = status.process != self.first.id;
        Ok(Fault {
            site,
            stack: Stack::Unread(Box::new(registers)),
        })
    }

    fn exiting(&mut self, thread: Thread) -> io::Result<Option<Termination<Stack>>> {
        let interrupted = self.inspector.interrupted(thread).unwrap_or_default();
        let mut termination = self.suspects.exiting(thread.id, &interrupted);
        if thread.is_killed_by_seccomp() {
            let fault = self.fault(
                thread,
                Event::Signal(Signal::SIGSYS),
                &ProcessStatus::of(thread.id)?,
            )?;
            termination = Some(Termination::Fault(Box::new(fault)));
        }
        if let Some(Termination::Fault(blamed)) = &mut termination {
            self.inspector.complete(blamed, thread)?;
        }
        thread.resume(0);
        Ok(termination)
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
        let bias = thread.entry_point()?.wrapping_sub(elf.entry);
        thread.patch(panic.address.wrapping_add(bias), &[BREAKPOINT])?;
    }
    Ok(())
}

/// If the thread has hit the panic breakpoint, lifts it, moves the thread back and says where.
fn back_out_of_panic_breakpoint(thread: Thread, modules: &Modules) -> io::Result<Option<u64>> {
    let mut registers = thread.registers()?;
    registers.rip = registers.rip.wrapping_sub(1);
    if let Place::Code(module, offset) = AddressSpace::of(thread.id)?.locate(registers.rip, modules)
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
