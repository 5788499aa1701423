//! Following a run from stop to stop until it crashes or its first process ends.

use std::io;

use nix::sys::signal::Signal;

use super::capture::Inspector;
use super::family::Family;
use super::stack_cache::Stack;
use super::thread::{self, Status, Thread};
use crate::backend::fault::{CRASH_SIGNALS, Event, ProcessStatus, Suspects, Termination};
use crate::process::ExecError;
use crate::process::address_space::{AddressSpace, Place};
use crate::process::module::Modules;
use crate::process::monitor::Monitor;

const BREAKPOINT: u8 = 0xcc;

/// Follows `first`, which must be running and in `family`, to the end.
pub(super) fn follow(
    first: Thread,
    family: &mut Family,
    inspector: Inspector,
    monitor: &Monitor,
) -> Result<Termination<Stack>, ExecError> {
    let mut run = Followed {
        first,
        inspector,
        suspects: Suspects::new(),
        stepping: Vec::new(),
    };
    loop {
        let (thread, status) = family.next().map_err(ExecError::Trace)?;
        let termination = match status {
            Status::Ended(status) => Ok(run.ended(thread, status)),
            Status::Signal(number) => match CRASH_SIGNALS.into_iter().find(|&s| s as i32 == number)
            {
                Some(signal) => monitor.off_the_clock(|| run.faulted(thread, signal)),
                None => {
                    run.suspects.pass(number);
                    Ok(pass_on(thread, number))
                }
            },
            Status::Exiting => monitor.off_the_clock(|| run.exiting(thread)),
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
        let fault = self
            .inspector
            .capture(thread, event, status.process, self.first)?;
        let termination = self.suspects.consider(fault, status.dies_of(event));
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

    fn exiting(&mut self, thread: Thread) -> Result<Option<Termination<Stack>>, ExecError> {
        let interrupted = self.inspector.last_look(thread);
        thread.resume(0);
        Ok(self
            .suspects
            .exiting(thread.id, &interrupted.unwrap_or_default()))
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
