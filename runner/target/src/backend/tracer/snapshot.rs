//! A fork server made from an unmodified program.
//!
//! The target is stopped just before it first touches its input, and sent into a loop that forks.
//! Each copy is then put back at that system call and followed like any other run.

use std::fs;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;

use libc::user_regs_struct;

use super::first_touch::{Touch, Unfit};
use super::thread::{NO_CALL, SYSCALL_LENGTH, Thread, WaitStatus};
use super::tracees::Tracees;
use crate::process::address_space::AddressSpace;

/// Written over the program's entry point, which it has no more use for.
const FORK_LOOP: [u8; 12] = [
    0xb8,
    libc::SYS_clone as u8,
    0,
    0,
    0, // again: mov eax, SYS_clone
    0x0f,
    0x05, // syscall
    0x85,
    0xc0, // test eax, eax
    0x79,
    0xf5, // jns again
    0xcc, // int3
];
const SYSCALL_IN_LOOP: u64 = 5;

pub(super) struct Snapshot {
    parent: Thread,
    /// The next copy, forked while the last one ran.
    spare: Option<Thread>,
    /// Each copy starts with these, just before the call that touches the input.
    start: user_regs_struct,
    fork_loop: u64,
    /// Copies share their open files, so each must be wound back to this descriptor and offset.
    offsets: Vec<(u64, u64)>,
}

impl Snapshot {
    /// Takes over `parent`, which is then no longer one of the `tracees`.
    pub fn take(
        parent: Thread,
        touch: Touch,
        tracees: &mut Tracees,
        output: BorrowedFd,
    ) -> Result<Self, Unfit> {
        if AddressSpace::of(parent.id)?
            .mappings
            .iter()
            .any(|map| map.is_shared() && map.is_writable())
        {
            return Err(Unfit::SharedMemory);
        }
        let offsets = file_offsets(parent, output)?;
        let fork_loop = parent.auxiliary_value(libc::AT_ENTRY)?;
        for (at, code) in (fork_loop..).step_by(8).zip(FORK_LOOP.chunks(8)) {
            parent.patch(at, code)?;
        }
        // With CLONE_PARENT the copies are our children, so the loop need not wait for them.
        let renew_id = touch
            .thread_id_cache
            .map_or(0, |_| libc::CLONE_CHILD_SETTID | libc::CLONE_CHILD_CLEARTID);
        let stopped = touch.registers;
        parent.set_registers(user_regs_struct {
            orig_rax: NO_CALL,
            rip: fork_loop,
            rdi: (libc::CLONE_PARENT | libc::SIGCHLD | renew_id) as u64,
            rsi: 0,
            r10: touch.thread_id_cache.unwrap_or_default(),
            ..stopped
        })?;
        let start = user_regs_struct {
            orig_rax: NO_CALL,
            rax: stopped.orig_rax,
            rip: stopped.rip - SYSCALL_LENGTH,
            ..stopped
        };
        tracees.disown(parent);
        Ok(Self {
            parent,
            spare: None,
            start,
            fork_loop,
            offsets,
        })
    }

    /// Returns a stopped copy as the first of the `tracees`, and starts forking the next. Call [`Self::collect`]
    /// before they are killed.
    pub fn next_copy(&mut self, tracees: &mut Tracees) -> io::Result<Thread> {
        let Some(copy) = self.spare.take() else {
            self.parent.resume(0);
            self.collect(tracees)?;
            return self.next_copy(tracees);
        };
        copy.registers()?;
        tracees.adopt(copy);
        for &(descriptor, offset) in &self.offsets {
            copy.set_registers(user_regs_struct {
                rip: self.fork_loop + SYSCALL_IN_LOOP,
                rax: libc::SYS_lseek as u64,
                rdi: descriptor,
                rsi: offset,
                rdx: libc::SEEK_SET as u64,
                ..self.start
            })?;
            copy.step(0);
            tracees.expect(copy, WaitStatus::Signal(libc::SIGTRAP))?;
        }
        copy.set_registers(self.start)?;
        self.parent.registers()?;
        self.parent.resume(0);
        Ok(copy)
    }

    /// Waits for the fork under way, so that neither the parent nor the spare has more to report.
    pub fn collect(&mut self, tracees: &mut Tracees) -> io::Result<()> {
        tracees.expect(self.parent, WaitStatus::Spawned)?;
        let spare = self.parent.event_thread()?;
        self.spare = Some(spare);
        tracees.expect(spare, WaitStatus::Signal(libc::SIGSTOP))
    }

    pub fn discard(&self, tracees: &mut Tracees) {
        tracees.dismiss([self.parent].into_iter().chain(self.spare));
    }
}

/// The offsets of the files that a process has open for reading.
fn file_offsets(process: Thread, output: BorrowedFd) -> Result<Vec<(u64, u64)>, Unfit> {
    let own = |descriptor: u64| fs::read_link(format!("/proc/self/fd/{descriptor}")).ok();
    let mut offsets = Vec::new();
    for entry in fs::read_dir(format!("/proc/{}/fd", process.id))? {
        let entry = entry?;
        let descriptor = entry
            .file_name()
            .to_string_lossy()
            .parse()
            .map_err(io::Error::other)?;
        let (offset, flags) = process.file_state(descriptor)?;
        let kind = entry.path().metadata()?.file_type();
        let name = fs::read_link(entry.path()).ok();

        if (kind.is_file() || kind.is_dir()) && flags & libc::O_ACCMODE == libc::O_RDONLY {
            offsets.push((descriptor, offset));
        } else {
            // Fresh runs, too, share a log, a device and whatever they inherit from unflip.
            let is_log = kind.is_file() && flags & libc::O_APPEND != 0;
            let is_inherited = name == own(descriptor) || name == own(output.as_raw_fd() as u64);
            if !(is_log || kind.is_char_device() || is_inherited) {
                return Err(Unfit::SharedDescriptor);
            }
        }
    }
    Ok(offsets)
}
