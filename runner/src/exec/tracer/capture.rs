//! Taking down all that is needed of a faulting thread, so that its process can go on or die.

use std::io;
use std::sync::Arc;

use libc::user_regs_struct;
use nix::sys::signal::Signal;
use unflip_core::signature::Register;

use super::core_file::Core;
use super::memory::Memory;
use super::names::Names;
use super::thread::Thread;
use super::unwind::{Fingerprint, Unwinder};
use crate::exec::address_space::AddressSpace;
use crate::exec::fault::{Backtrace, Event, Fault, Site};
use crate::exec::module::Modules;

pub(in crate::exec) enum Stack {
    /// GDB has named this fingerprint before.
    Familiar(Arc<Backtrace>),
    /// GDB must look at the core. Its answer may be remembered under the fingerprint, if any.
    New(Box<Core>, Option<Fingerprint>),
    /// GDB is to name an earlier run's core, which has the same fingerprint.
    Awaited(Fingerprint),
}

pub(super) struct Camera<'a> {
    pub unwinder: &'a mut Unwinder,
    pub modules: &'a Modules,
    /// None if GDB is to be asked whatever the fingerprint.
    pub names: Option<&'a Names>,
    /// A fingerprint whose core has been taken already.
    pub awaited: Option<&'a Fingerprint>,
}

impl Camera<'_> {
    pub fn capture(
        &mut self,
        thread: Thread,
        event: Event,
        process: i32,
        first: Thread,
    ) -> io::Result<Fault<Stack>> {
        let registers = thread.registers()?;
        let space = AddressSpace::of(thread.id)?;
        let mut memory = Memory::of(thread);
        let unwound = self
            .unwinder
            .unwind(&registers, &mut memory, &space, self.modules);
        let address = if event == Event::Panic {
            None
        } else {
            thread.fault_address()?
        };
        let stack_exhausted = event == Event::Signal(Signal::SIGSEGV)
            && address.is_some_and(|address| space.is_past_stack_end(address, registers.rsp));

        let fingerprint = unwound.fingerprint;
        let stack = match self
            .names
            .zip(fingerprint.as_ref())
            .and_then(|(names, print)| names.recall(print))
        {
            Some(backtrace) => Stack::Familiar(backtrace),
            None if let Some(print) = self.awaited
                && fingerprint.as_ref() == Some(print) =>
            {
                Stack::Awaited(print.clone())
            }
            None => {
                let core = Core::take(
                    thread,
                    &registers,
                    memory,
                    space,
                    self.modules,
                    fingerprint.is_some(),
                )?;
                Stack::New(Box::new(core), fingerprint.filter(|_| self.names.is_some()))
            }
        };
        // Had the process died meanwhile, what was read of it would be incomplete.
        thread.registers()?;
        let site = Site {
            event,
            process,
            thread: thread.id,
            in_child: process != first.id,
            pc: registers.rip,
            stack_pointer: registers.rsp,
            address,
            stack_exhausted,
            registers: list(&registers),
            interrupted: unwound.interrupted,
            last_throw: None,
            survived_before: None,
        };
        Ok(Fault { site, stack })
    }

    /// Where the thread was when each signal that it is still handling arrived.
    pub fn interrupted(&mut self, thread: Thread) -> io::Result<Vec<u64>> {
        let (registers, space) = (thread.registers()?, AddressSpace::of(thread.id)?);
        Ok(self
            .unwinder
            .unwind(&registers, &mut Memory::of(thread), &space, self.modules)
            .interrupted)
    }
}

/// The general registers in GDB's order.
fn list(all: &user_regs_struct) -> Vec<Register> {
    macro_rules! named {
        ($($name:ident)*) => {
            vec![$(Register { name: stringify!($name).into(), value: format!("{:#x}", all.$name) }),*]
        };
    }
    named!(rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip eflags)
}
