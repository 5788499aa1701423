//! Copies all that is needed of a faulting thread, so that its process can go on or die.

use std::io;
use std::sync::Arc;

use libc::user_regs_struct;
use nix::sys::signal::Signal;
use unflip_core::signature::{Frame, Register, is_runtime};

use super::core_file::Core;
use super::memory::Memory;
use super::stack_cache::{CapturedStack, StackCache};
use super::thread::Thread;
use super::unwind::{Fingerprint, Unwinder, Unwound};
use crate::backend::fault::{Fault, Trigger};
use crate::gdb::backtrace::SkippedFrames;
use crate::process::address_space::AddressSpace;
use crate::process::module::{CodeAddress, Modules};
use crate::process::tableless::{self, Position};

/// Looks into stopped threads.
pub(super) struct Inspector<'a> {
    pub unwinder: &'a mut Unwinder,
    pub modules: &'a Modules,
    /// None if GDB is to be asked whatever the fingerprint.
    pub cache: Option<&'a StackCache>,
    /// Whether a stack is named without waiting for GDB, if it lies wholly in programs and libraries.
    pub is_provisional: bool,
    /// Whether GDB is spared the [`panic_frames`].
    pub skips_panic_frames: bool,
}

impl Inspector<'_> {
    /// Reads the stack of a fault that has only its registers so far. `thread` is any stopped
    /// thread of its process.
    pub fn complete(&mut self, fault: &mut Fault<CapturedStack>, thread: Thread) -> io::Result<()> {
        let (details, CapturedStack::Unread(registers)) = (&mut fault.details, &fault.stack) else {
            return Ok(());
        };
        let (space, mut memory) = (Arc::new(self.space(thread)?), Memory::of(thread));
        let unwound = (self.unwinder).unwind(registers, &mut memory, &space, self.modules);
        details.stack_exhausted = details.event == Trigger::Signal(Signal::SIGSEGV)
            && details
                .address
                .is_some_and(|address| space.is_past_stack_end(address, registers.rsp));
        details.interrupted.clone_from(&unwound.interrupted);
        (details.registers, details.space) = (list(registers), Some(space.clone()));

        let fingerprint = &unwound.fingerprint;
        let is_whole = fingerprint.as_ref().map(Vec::len) == Some(unwound.frames.len());
        let is_provisional = self.is_provisional && is_whole;
        let cached = (self.cache.zip(fingerprint.as_ref()))
            .and_then(|(cache, key)| cache.get(key, is_provisional));
        fault.stack = match cached {
            Some(backtrace) => CapturedStack::Cached(backtrace),
            None => {
                let is_whole_panic = details.event == Trigger::Panic && is_whole;
                let (skipped, shown) = (is_whole_panic
                    .then(|| self.skip_panic(registers, &unwound))
                    .flatten())
                .unwrap_or_else(|| self.skip_tableless(thread, registers, &space));
                let mut core = Core::take(
                    thread,
                    &shown,
                    memory,
                    space,
                    self.modules,
                    fingerprint.is_some(),
                )?;
                core.skipped = Some(skipped).filter(|it| !it.places.is_empty());
                match (
                    Box::new(core),
                    unwound.fingerprint.filter(|_| self.cache.is_some()),
                ) {
                    (core, Some(key)) if is_provisional => {
                        CapturedStack::Provisional(core, key, unwound.frames)
                    }
                    (core, key) => CapturedStack::New(core, key),
                }
            }
        };
        // Had the process died meanwhile, what was read of it would be incomplete.
        thread.registers().map(drop)
    }

    /// Where the thread was when each signal that it is still handling arrived.
    pub fn interrupted(&mut self, thread: Thread) -> io::Result<Vec<u64>> {
        Ok(self.unwind(thread)?.interrupted)
    }

    pub fn fingerprint(&mut self, thread: Thread) -> io::Result<Option<Fingerprint>> {
        Ok(self.unwind(thread)?.fingerprint)
    }

    fn unwind(&mut self, thread: Thread) -> io::Result<Unwound> {
        let (registers, space) = (thread.registers()?, self.space(thread)?);
        Ok((self.unwinder).unwind(&registers, &mut Memory::of(thread), &space, self.modules))
    }

    /// The thread's stack without names.
    pub fn frames(&mut self, thread: Thread, space: &AddressSpace) -> io::Result<Vec<CodeAddress>> {
        let (skipped, registers) = self.skip_tableless(thread, &thread.registers()?, space);
        let unwound =
            self.unwinder
                .unwind(&registers, &mut Memory::of(thread), space, self.modules);
        Ok([skipped.places, unwound.frames].concat())
    }

    pub fn space(&self, thread: Thread) -> io::Result<AddressSpace> {
        AddressSpace::of(thread.id).inspect(|space| self.modules.note_loaded(space.code_files()))
    }

    /// The [`panic_frames`] of a stack that has been followed to its end, and the registers below them.
    fn skip_panic(
        &self,
        top: &user_regs_struct,
        unwound: &Unwound,
    ) -> Option<(SkippedFrames, user_regs_struct)> {
        if !self.skips_panic_frames || !unwound.interrupted.is_empty() {
            return None;
        }
        let depth = Some(panic_frames(&unwound.frames)).filter(|&it| it > 0)?;
        let places = unwound.frames[..depth].into();
        Some((
            SkippedFrames { places, pc: None },
            unwound.inside_call(depth, top),
        ))
    }

    fn skip_tableless(
        &self,
        thread: Thread,
        top: &user_regs_struct,
        space: &AddressSpace,
    ) -> (SkippedFrames, user_regs_struct) {
        let mut position = Position {
            pc: top.rip,
            stack_pointer: top.rsp,
            frame_pointer: top.rbp,
        };
        let mut skipped = Vec::new();
        if let Some(found) = tableless::skip(thread.id, position, space, self.modules) {
            (skipped, position) = found;
        }
        let Position {
            pc: rip,
            stack_pointer: rsp,
            frame_pointer: rbp,
        } = position;
        (
            SkippedFrames {
                places: skipped,
                pc: Some(top.rip),
            },
            user_regs_struct {
                rip,
                rsp,
                rbp,
                ..*top
            },
        )
    }
}

/// How many frames on top of a panic's stack GDB need not see. They are the runtime's, so no hash
/// covers them, and reading the standard library's symbols takes GDB as long as all the rest.
///
/// The last of the runtime's frames is left to it, since it finds a tail call only between two frames.
fn panic_frames(stack: &[CodeAddress]) -> usize {
    let is_runtime_source = |frame: &Frame| frame.file.is_some() && is_runtime(frame);
    let first_other = stack
        .iter()
        .position(|it| !it.frames().iter().all(is_runtime_source));
    // With no frame of the target's own, the runtime's are hashed.
    let is_own = |&depth: &usize| !stack[depth].frames().iter().all(is_runtime);
    first_other
        .filter(is_own)
        .map_or(0, |depth| depth.saturating_sub(1))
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
