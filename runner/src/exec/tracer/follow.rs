//! Following a run from stop to stop until it crashes or its first process ends.

use std::io;

use nix::sys::signal::Signal;

use super::capture::{Camera, Stack};
use super::family::Family;
use super::thread::{self, Status, Thread};
use crate::exec::ExecError;
use crate::exec::address_space::{AddressSpace, Place};
use crate::exec::fault::{CRASH_SIGNALS, Event, Outcome, ProcessStatus, Suspects};
use crate::exec::module::Modules;
use crate::exec::watch::Watch;

const BREAKPOINT: u8 = 0xcc;

/// Follows `first`, which must be running and in `family`, to the end.
pub(super) fn follow(
    first: Thread,
    family: &mut Family,
    camera: Camera,
    watch: &Watch,
) -> Result<Outcome<Stack>, ExecError> {
    let mut run = Followed {
        first,
        camera,
        suspects: Suspects::new(),
        stepping: Vec::new(),
    };
    loop {
        let (thread, status) = family.next().map_err(ExecError::Trace)?;
        let outcome = match status {
            Status::Ended(status) => Ok(run.ended(thread, status)),
            Status::Signal(number) => match CRASH_SIGNALS.into_iter().find(|&s| s as i32 == number)
            {
                Some(signal) => watch.off_the_clock(|| run.faulted(thread, signal)),
                None => {
                    run.suspects.pass(number);
                    Ok(pass_on(thread, number))
                }
            },
            Status::Exiting => watch.off_the_clock(|| run.exiting(thread)),
            Status::Executed => plant_panic_breakpoint(thread, run.camera.modules)
                .map(|()| pass_on(thread, 0))
                .map_err(ExecError::Trace),
            Status::Spawned | Status::SystemCall => Ok(pass_on(thread, 0)),
        };
        match outcome {
            Ok(Some(outcome)) => return Ok(outcome),
            Ok(None) => {}
            // Another thread ended the process while we looked at this one.
            Err(_) if thread.registers().is_err() => {}
            Err(error) => return Err(error),
        }
    }
}

/// Delivers a signal, unless it would only stop the thread, as the one that starts each child does.
fn pass_on(thread: Thread, signal: i32) -> Option<Outcome<Stack>> {
    thread.resume(if signal == libc::SIGSTOP { 0 } else { signal });
    None
}

struct Followed<'a> {
    first: Thread,
    camera: Camera<'a>,
    suspects: Suspects<Stack>,
    /// Threads that are stepping past the panic breakpoint, with its address.
    stepping: Vec<(Thread, u64)>,
}

impl Followed<'_> {
    fn ended(&mut self, thread: Thread, status: i32) -> Option<Outcome<Stack>> {
        let panic = self.suspects.exited(thread.id, status);
        panic.or((thread == self.first).then_some(Outcome::Exit(status)))
    }

    fn faulted(
        &mut self,
        thread: Thread,
        signal: Signal,
    ) -> Result<Option<Outcome<Stack>>, ExecError> {
        if !thread::is_64_bit(&thread.registers().map_err(ExecError::Trace)?) {
            return Err(ExecError::ForeignCode);
        }
        self.examine(thread, signal).map_err(ExecError::Trace)
    }

    fn examine(&mut self, thread: Thread, signal: Signal) -> io::Result<Option<Outcome<Stack>>> {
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
            if let Some(address) = back_out_of_panic_breakpoint(thread, self.camera.modules)? {
                self.stepping.push((thread, address));
                event = Event::Panic;
            }
        }
        let status = ProcessStatus::of(thread.id)?;
        let fault = self
            .camera
            .capture(thread, event, status.process, self.first)?;
        let outcome = self.suspects.consider(fault, status.dies_of(event));
        match (&outcome, event) {
            // Dying here, rather than of the signal, spares the cost of a core dump.
            (Some(_), _) => {}
            (None, Event::Panic) => thread.step(),
            (None, Event::Signal(signal)) => {
                thread.stop_before_exit()?;
                thread.resume(signal as i32);
            }
        }
        Ok(outcome)
    }

    fn exiting(&mut self, thread: Thread) -> Result<Option<Outcome<Stack>>, ExecError> {
        let interrupted = self.camera.interrupted(thread);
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
