//! Taking down all that is needed of a faulting thread, so that its process can go on or die.

use std::io;

use libc::user_regs_struct;
use nix::sys::signal::Signal;
use unflip_core::signature::Register;

use super::core_file::Core;
use super::memory::Memory;
use super::stack_cache::{Stack, StackCache};
use super::thread::Thread;
use super::unwind::Unwinder;
use crate::backend::fault::{Event, Fault, Site};
use crate::process::address_space::AddressSpace;
use crate::process::module::Modules;

/// Looks into stopped threads.
pub(super) struct Inspector<'a> {
    pub unwinder: &'a mut Unwinder,
    pub modules: &'a Modules,
    /// None if GDB is to be asked whatever the fingerprint.
    pub cache: Option<&'a StackCache>,
}

impl Inspector<'_> {
    pub fn capture(
        &mut self,
        thread: Thread,
        event: Event,
        process: i32,
        first: Thread,
    ) -> io::Result<Fault<Stack>> {
        let registers = thread.registers()?;
        let space = AddressSpace::of(thread.id)?;
        self.modules.note_loaded(space.code_files());
        let mut memory = Memory::of(thread);
        let unwound = self
            .unwinder
            .unwind(&registers, &mut memory, &space, self.modules);
        let address = thread.fault_address()?.filter(|_| event != Event::Panic);
        let stack_exhausted = event == Event::Signal(Signal::SIGSEGV)
            && address.is_some_and(|address| space.is_past_stack_end(address, registers.rsp));

        let fingerprint = unwound.fingerprint;
        let cached = (self.cache.zip(fingerprint.as_ref())).and_then(|(cache, key)| cache.get(key));
        let stack = match cached {
            Some(backtrace) => Stack::Cached(backtrace),
            None => {
                let core = Core::take(
                    thread,
                    &registers,
                    memory,
                    space,
                    self.modules,
                    fingerprint.is_some(),
                )?;
                Stack::New(Box::new(core), fingerprint.filter(|_| self.cache.is_some()))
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

    /// Looks at a thread that is about to exit. Returns where it was when each signal that it is
    /// still handling arrived.
    pub fn last_look(&mut self, thread: Thread) -> io::Result<Vec<u64>> {
        let (registers, space) = (thread.registers()?, AddressSpace::of(thread.id)?);
        self.modules.note_loaded(space.code_files());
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
