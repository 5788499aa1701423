//! The ptrace calls on one thread of the target. They use raw signal numbers, since `nix` cannot
//! represent the real-time signals that threads send each other.
#![allow(unsafe_code)]

use std::fs::File;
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
pub(super) const SYSCALL_LENGTH: u64 = 2;
/// In `orig_rax`, it keeps the kernel from making or restarting the call that a thread is stopped in.
pub(super) const NO_CALL: u64 = u64::MAX;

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
pub(super) enum WaitStatus {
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

impl WaitStatus {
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
pub(super) fn wait(
    thread: Option<Thread>,
    block: bool,
) -> io::Result<Option<(Thread, WaitStatus)>> {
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
            Ok(id) => return Ok(Some((Thread { id }, WaitStatus::decode(raw)))),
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

    pub fn step(self, signal: c_int) {
        self.restart(libc::PTRACE_SINGLESTEP, signal);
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

    /// A bit for each blocked signal.
    pub fn signal_mask(self) -> io::Result<u64> {
        self.access_signal_mask(libc::PTRACE_GETSIGMASK, 0)
    }

    pub fn set_signal_mask(self, mask: u64) -> io::Result<()> {
        (self.access_signal_mask(libc::PTRACE_SETSIGMASK, mask)).map(drop)
    }

    fn access_signal_mask(self, request: c_uint, mut mask: u64) -> io::Result<u64> {
        // SAFETY: the kernel reads or writes a signal set of the given size.
        Errno::result(unsafe {
            libc::ptrace(request as _, self.id, size_of::<u64>(), &raw mut mask)
        })?;
        Ok(mask)
    }

    /// The thread that a [`WaitStatus::Spawned`] made, or the former self of a [`WaitStatus::Executed`].
    pub fn event_thread(self) -> io::Result<Thread> {
        Ok(Thread {
            id: ptrace::getevent(self.pid())? as i32,
        })
    }

    /// For a thread that is [`WaitStatus::Exiting`]. Seccomp sends no signal that a tracer can stop at.
    pub fn is_killed_by_seccomp(self) -> bool {
        // The call was refused, and so has no result. Other threads only die along with this one.
        let is_refused = |it: user_regs_struct| {
            it.rax == it.orig_rax || it.rax.cast_signed() == -i64::from(libc::ENOSYS)
        };
        ptrace::getevent(self.pid()).is_ok_and(|status| status & 0x7f == i64::from(libc::SIGSYS))
            && self.registers().is_ok_and(is_refused)
    }

    /// Sends a signal to this thread alone.
    pub fn send(self, signal: c_int) {
        // SAFETY: the call takes two numbers.
        unsafe { libc::syscall(libc::SYS_tkill, self.id, signal) };
    }

    pub fn interrupt(self) {
        self.send(libc::SIGSTOP);
    }

    /// Its child processes that have not been waited for.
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

    pub fn set_fault_address(self, address: u64) -> io::Result<()> {
        let mut info = ptrace::getsiginfo(self.pid())?;
        // SAFETY: `si_addr` is the third of the structure's sixteen words.
        unsafe { (&raw mut info).cast::<u64>().add(2).write(address) };
        Ok(ptrace::setsiginfo(self.pid(), &info)?)
    }

    /// Whether the pending signal is one that no process sent.
    pub fn is_signal_from_kernel(self) -> io::Result<bool> {
        Ok(ptrace::getsiginfo(self.pid())?.si_code > 0)
    }

    /// Returns its process's soft and hard limit on a resource, and then sets them to any `new` ones.
    pub fn limits(self, resource: u32, new: Option<[u64; 2]>) -> io::Result<[u64; 2]> {
        let (new, mut old) = (
            new.as_ref().map_or(std::ptr::null(), |it| it.as_ptr()),
            [0; 2],
        );
        // SAFETY: each pointer is null or to two words, as the kernel expects.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_prlimit64, self.id, resource, new, &raw mut old)
        })?;
        Ok(old)
    }

    /// Even read-only memory can be written through this.
    pub fn open_memory(self) -> io::Result<File> {
        let path = format!("/proc/{}/mem", self.id);
        File::options().read(true).write(true).open(path)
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

    /// One of the values that the kernel gave the program, such as `AT_ENTRY`.
    pub fn auxiliary_value(self, key: u64) -> io::Result<u64> {
        let vector = read_proc(self.id, "auxv")?;
        let (words, _) = vector.as_chunks();
        let entry = (words.chunks_exact(2)).find(|pair| pair[0] == key.to_le_bytes());
        let entry = entry.ok_or_else(|| io::Error::other("its auxiliary vector is incomplete"))?;
        Ok(u64::from_le_bytes(entry[1]))
    }
}

/// Whether a thread at a [`WaitStatus::SystemCall`] is entering the call, and so has no result yet.
pub(super) fn is_entering(call: &user_regs_struct) -> bool {
    call.orig_rax != NO_CALL && call.rax.cast_signed() == -i64::from(libc::ENOSYS)
}

/// Whether a signal has interrupted a system call. The kernel's codes for a restart are 512 to 516.
pub(super) fn is_interrupted(call: &user_regs_struct) -> bool {
    let error = call.rax.cast_signed().wrapping_neg();
    call.orig_rax.cast_signed() >= 0
        && ((512..=516).contains(&error) || error == libc::EINTR.into())
}

/// By its number in the processor's order.
pub(super) fn general_register(all: &mut user_regs_struct, number: usize) -> &mut u64 {
    macro_rules! nth {
        ($($name:ident)*) => { [$(&mut all.$name),*].into_iter().nth(number) };
    }
    nth!(rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15).expect("there are sixteen")
}

/// Whether a thread runs 64-bit code, which is all that the tracer can unwind.
pub(super) fn is_64_bit(registers: &user_regs_struct) -> bool {
    registers.cs != 0x23
}
