//! The ptrace calls on one thread of the target. They use raw signal numbers, since `nix` cannot
//! represent the real-time signals that threads send each other.
#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::ExitStatusExt;

use libc::{c_int, c_uint, user_regs_struct};
use nix::errno::Errno;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::backend::fault::has_address;
use crate::process::address_space::{children, read_proc};
use crate::process::keeper::shell_status;

pub(super) const BREAKPOINT: u8 = 0xcc;

/// Follow every descendant, and have the kernel kill them all if unflip dies.
const OPTIONS: Options = Options::PTRACE_O_EXITKILL
    .union(Options::PTRACE_O_TRACECLONE)
    .union(Options::PTRACE_O_TRACEFORK)
    .union(Options::PTRACE_O_TRACEVFORK)
    .union(Options::PTRACE_O_TRACEEXEC)
    .union(Options::PTRACE_O_TRACESYSGOOD);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Thread {
    pub id: i32,
}

/// What a thread reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    /// It is gone, with this status in a shell's terms.
    Ended(i32),
    /// It is about to receive this signal.
    Signal(c_int),
    /// It has made a thread or a process.
    Spawned,
    /// It has replaced its program.
    Executed,
    /// It is about to exit.
    Exiting,
    /// It is entering or leaving a system call.
    SystemCall,
}

impl Status {
    fn decode(raw: c_int) -> Self {
        if !libc::WIFSTOPPED(raw) {
            return Self::Ended(shell_status(ExitStatusExt::from_raw(raw)));
        }
        match (raw >> 16, libc::WSTOPSIG(raw)) {
            (0, signal) if signal == libc::SIGTRAP | 0x80 => Self::SystemCall,
            (0, signal) => Self::Signal(signal),
            (libc::PTRACE_EVENT_EXEC, _) => Self::Executed,
            (libc::PTRACE_EVENT_EXIT, _) => Self::Exiting,
            _ => Self::Spawned,
        }
    }
}

/// Waits for one traced thread, or for any. Returns nothing if `block` is off and none is ready.
pub(super) fn wait(thread: Option<Thread>, block: bool) -> io::Result<Option<(Thread, Status)>> {
    // Traced children always qualify, so __WCLONE leaves only our ordinary children alone.
    let which = if thread.is_some() {
        libc::__WALL
    } else {
        libc::__WCLONE
    };
    let flags = which | libc::__WNOTHREAD | if block { 0 } else { libc::WNOHANG };
    loop {
        let mut raw = 0;
        // SAFETY: `raw` is a valid place for the status.
        match Errno::result(unsafe { libc::waitpid(thread.map_or(-1, |t| t.id), &mut raw, flags) })
        {
            Ok(0) => return Ok(None),
            Ok(id) => return Ok(Some((Thread { id }, Status::decode(raw)))),
            Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
}

impl Thread {
    fn pid(self) -> Pid {
        Pid::from_raw(self.id)
    }

    /// Lets the thread run. If it has just been killed, the next wait says so.
    pub fn resume(self, signal: c_int) {
        self.restart(libc::PTRACE_CONT, signal);
    }

    pub fn resume_to_system_call(self, signal: c_int) {
        self.restart(libc::PTRACE_SYSCALL, signal);
    }

    pub fn step(self) {
        self.restart(libc::PTRACE_SINGLESTEP, 0);
    }

    fn restart(self, request: c_uint, signal: c_int) {
        // SAFETY: these requests take a signal number and no pointer.
        unsafe { libc::ptrace(request as _, self.id, 0usize, signal as usize) };
    }

    /// Kills the whole process. The id cannot have been reused until its end has been waited for.
    pub fn kill(self) {
        let _ = kill(self.pid(), Signal::SIGKILL);
    }

    /// Ends a process that has yet to run, and so has no threads or children.
    pub fn kill_and_wait(self) {
        self.kill();
        let _ = wait(Some(self), true);
    }

    pub fn follow_descendants(self) -> io::Result<()> {
        Ok(ptrace::setoptions(self.pid(), OPTIONS)?)
    }

    pub fn stop_before_exit(self) -> io::Result<()> {
        Ok(ptrace::setoptions(
            self.pid(),
            OPTIONS | Options::PTRACE_O_TRACEEXIT,
        )?)
    }

    pub fn unblock_signals(self) -> io::Result<()> {
        let none = 0u64;
        // SAFETY: the kernel reads a signal set of the given size from `none`.
        let result =
            unsafe { libc::ptrace(libc::PTRACE_SETSIGMASK, self.id, size_of_val(&none), &none) };
        Ok(Errno::result(result).map(drop)?)
    }

    /// The thread that a [`Status::Spawned`] made, or the former self of a [`Status::Executed`].
    pub fn other_party(self) -> io::Result<Thread> {
        Ok(Thread {
            id: ptrace::getevent(self.pid())? as i32,
        })
    }

    /// For a thread that is [`Status::Exiting`]. Seccomp sends no signal that a tracer can stop at.
    pub fn is_killed_by_seccomp(self) -> bool {
        // The call was refused, and so has no result. Other threads only die along with this one.
        let is_refused = |it: user_regs_struct| {
            it.rax == it.orig_rax || it.rax.cast_signed() == -i64::from(libc::ENOSYS)
        };
        ptrace::getevent(self.pid()).is_ok_and(|status| status & 0x7f == i64::from(libc::SIGSYS))
            && self.registers().is_ok_and(is_refused)
    }

    /// Has this thread alone report a SIGSTOP.
    pub fn interrupt(self) {
        // SAFETY: the call takes two numbers.
        unsafe { libc::syscall(libc::SYS_tkill, self.id, libc::SIGSTOP) };
    }

    /// Its child processes whose end we have yet to hear of.
    pub fn traced_children(self) -> Vec<Thread> {
        let is_traced = |id: &i32| {
            let status = read_proc(*id, "status").unwrap_or_default();
            !status.is_empty() && !String::from_utf8_lossy(&status).contains("TracerPid:\t0")
        };
        let children = children(self.id).into_iter().filter(is_traced);
        children.map(|id| Thread { id }).collect()
    }

    pub fn registers(self) -> io::Result<user_regs_struct> {
        Ok(ptrace::getregs(self.pid())?)
    }

    pub fn set_registers(self, registers: user_regs_struct) -> io::Result<()> {
        Ok(ptrace::setregs(self.pid(), registers)?)
    }

    /// The address that comes with the pending signal, if any does.
    pub fn fault_address(self) -> io::Result<Option<u64>> {
        let info = ptrace::getsiginfo(self.pid())?;
        // SAFETY: the field is plain data, and a crash signal with such a code has filled it in.
        Ok(has_address(info.si_code).then(|| unsafe { info.si_addr() } as u64))
    }

    /// Overwrites up to eight bytes, even of read-only code.
    pub fn patch(self, address: u64, bytes: &[u8]) -> io::Result<()> {
        let mut word = ptrace::read(self.pid(), address as _)?.to_le_bytes();
        word[..bytes.len()].copy_from_slice(bytes);
        Ok(ptrace::write(
            self.pid(),
            address as _,
            i64::from_le_bytes(word),
        )?)
    }

    /// The offset and the flags of one of its open files.
    pub fn file_state(self, descriptor: u64) -> io::Result<(u64, i32)> {
        let details = read_proc(self.id, &format!("fdinfo/{descriptor}"))?;
        let details = String::from_utf8_lossy(&details);
        let field = |name, radix| {
            let digits = details
                .split_once(name)
                .and_then(|(_, rest)| rest.split_whitespace().next());
            u64::from_str_radix(digits.unwrap_or_default(), radix).map_err(io::Error::other)
        };
        Ok((field("pos:", 10)?, field("flags:", 8)? as i32))
    }

    /// The address at which the program's own code starts.
    pub fn entry_point(self) -> io::Result<u64> {
        let vector = read_proc(self.id, "auxv")?;
        let (words, _) = vector.as_chunks();
        let entry = (words.chunks_exact(2)).find(|pair| pair[0] == libc::AT_ENTRY.to_le_bytes());
        let entry = entry.ok_or_else(|| io::Error::other("it has no entry point"))?;
        Ok(u64::from_le_bytes(entry[1]))
    }
}

/// Whether a thread runs 64-bit code, which is all that the tracer can unwind.
pub(super) fn is_64_bit(registers: &user_regs_struct) -> bool {
    registers.cs != 0x23
}
