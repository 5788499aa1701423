//! Delivers signals to a recorded thread as if it ran the original code.
//!
//! A handler may look at the interrupted state, change it, unwind through it or never return. So the
//! thread is first put back in the program's own state. The kernel then builds the signal frame, and
//! the thread enters the cache again at the handler's first instruction.

use std::io;

use libc::user_regs_struct;
use unflip_cause::CrashKind;

use super::super::thread::{Thread, WaitStatus};
use super::super::tracees::Tracees;
use super::Unrecordable;
use super::cache::{BASE, END};
use super::recorded::RecordedProcess;

/// The signals that the cache's own code raises. If one is blocked then, the kernel unblocks it and
/// resets the program's handler for it.
const TRAPS: u64 = bit(libc::SIGSEGV) | bit(libc::SIGTRAP);

const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

/// What the program believes of a thread's signal mask.
#[derive(Default)]
pub(super) struct SignalMask {
    /// The program's own mask, while that differs from the real one.
    own: Option<u64>,
    /// Signals that were sent while only the program's own mask blocked them.
    held: Vec<i32>,
}

impl SignalMask {
    /// For running in the cache. It also lets deferred signals through.
    pub fn unblock_traps(&mut self, thread: Thread) -> io::Result<()> {
        let own = self.own.map_or_else(|| thread.signal_mask(), Ok)?;
        if self.own.is_some() || own & TRAPS != 0 {
            thread.set_signal_mask(own & !TRAPS)?;
        }
        self.own = (own & TRAPS != 0).then_some(own);
        Ok(())
    }

    /// For a system call or a signal frame, where the program could see it.
    pub fn restore(&mut self, thread: Thread) -> io::Result<()> {
        (self.own.take()).map_or(Ok(()), |own| thread.set_signal_mask(own))?;
        self.held.drain(..).for_each(|signal| thread.send(signal));
        Ok(())
    }

    /// Blocks a signal until the thread next stops at a block boundary or a system call. The kernel
    /// queues a blocked signal again when the thread is resumed with it.
    pub fn defer(&mut self, thread: Thread, signal: i32) -> io::Result<()> {
        let real = thread.signal_mask()?;
        self.own.get_or_insert(real);
        thread.set_signal_mask(real | bit(signal))
    }

    /// Keeps a signal from the thread until its own mask is restored, and makes it pending then.
    pub fn hold(&mut self, signal: i32) {
        self.held.push(signal);
    }

    /// Whether the program has blocked a signal that has come through all the same.
    pub fn blocks(&self, signal: i32) -> bool {
        self.own.is_some_and(|own| own & bit(signal) != 0)
    }
}

impl RecordedProcess<'_> {
    /// Puts a thread that has stopped for a signal in the program's own state. Returns that, and what
    /// kind of crash the signal would be. An asynchronous signal inside a block gives nothing, since
    /// the block may be anywhere between two instructions.
    pub fn leave_cache(
        &mut self,
        thread: Thread,
        signal: i32,
        is_fault: bool,
    ) -> io::Result<Option<(user_regs_struct, CrashKind)>> {
        let mut registers = thread.registers()?;
        let at = registers.rip;
        let kind = if let Some(&original) = self.cache.boundaries.get(&at) {
            registers.rip = original;
            CrashKind::Raised
        } else if !(BASE..END).contains(&at) {
            CrashKind::Faulted
        } else if let Some(translation) = self.cache.translation_at(at).filter(|_| is_fault)
            && let Some(block) = translation.block
            && let Some(position) = translation.layout.starts.iter().rposition(|&it| it <= at)
        {
            let instruction = self.cache.listing.operation_in(block, position).instruction;
            registers = self.unspilled(thread)?;
            // A trap is reported after its instruction, and a fault before.
            registers.rip = match signal {
                libc::SIGTRAP => instruction.next_ip(),
                _ => instruction.ip(),
            };
            self.collect(thread, Some((block, position)))?;
            CrashKind::Faulted
        } else {
            return Ok(None);
        };
        if is_fault && thread.fault_address()? == Some(at) {
            thread.set_fault_address(registers.rip)?;
        }
        thread.set_registers(registers)?;
        Ok(Some((registers, kind)))
    }

    /// Delivers a signal to a thread that has left the cache. Returns false if it has stopped for
    /// something else first, as it does when its stack has no room for the signal frame.
    pub fn enter_handler(
        &mut self,
        thread: Thread,
        signal: i32,
        tracees: &mut Tracees,
    ) -> Result<bool, Unrecordable> {
        self.flush(thread)?;
        self.state(thread).mask.restore(thread)?;
        // A single step with a signal stops before the handler's first instruction.
        thread.step(signal);
        if !tracees.stops_with(thread, WaitStatus::Signal(libc::SIGTRAP))? {
            return Ok(false);
        }
        let (registers, position) = (thread.registers()?, self.log.position());
        self.state(thread).handlers.insert(registers.rsp, position);
        self.enter(thread, registers).map(|_| true)
    }
}
