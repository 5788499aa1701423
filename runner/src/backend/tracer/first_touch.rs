//! Running the target up to the system call with which it first touches its input.

use std::io;
use std::os::unix::ffi::OsStrExt;

use libc::user_regs_struct;

use super::family::Family;
use super::follow::plant_panic_breakpoint;
use super::memory::Memory;
use super::thread::{self, Status, Thread};
use crate::backend::Execution;
use crate::backend::fault::CRASH_SIGNALS;

const STANDARD_INPUT_NAMES: [&[u8]; 3] = [b"/dev/stdin", b"/dev/fd/0", b"/proc/self/fd/0"];

/// Why copies of a target would not behave like fresh runs.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("the target ended without touching its input")]
    NeverTouchesInput,
    #[error("the target faults before it touches its input")]
    FaultsEarly,
    #[error("the target has other threads or processes when it first touches its input")]
    NotAlone,
    #[error("the target maps shared memory before it touches its input")]
    SharedMemory,
    #[error(
        "the target holds a pipe, a socket or a writable file open before it touches its input"
    )]
    SharedDescriptor,
    #[error("the target could not be forked: {0}")]
    Failed(#[from] io::Error),
}

/// The target's first thread, stopped on its way into that call.
pub(super) struct Touch {
    pub registers: user_regs_struct,
    /// Where the C library keeps its copy of the thread's id.
    pub thread_id_cache: Option<u64>,
}

pub(super) fn run_up_to(
    first: Thread,
    family: &mut Family,
    execution: Execution,
) -> Result<Touch, Unfit> {
    let mut thread_id_cache = None;
    plant_panic_breakpoint(first, execution.modules)?;
    first.resume_to_system_call(0);
    loop {
        let (thread, status) = family.next()?;
        let mut signal = 0;
        match status {
            Status::Ended(_) if thread == first => return Err(Unfit::NeverTouchesInput),
            Status::Ended(_) => continue,
            Status::Signal(number) if CRASH_SIGNALS.iter().any(|&crash| crash as i32 == number) => {
                return Err(Unfit::FaultsEarly);
            }
            Status::Signal(libc::SIGSTOP) | Status::Spawned | Status::Exiting => {}
            Status::Signal(number) => signal = number,
            Status::Executed => plant_panic_breakpoint(thread, execution.modules)?,
            Status::SystemCall => {
                let registers = thread.registers()?;
                if !thread::is_64_bit(&registers) {
                    return Err(io::Error::other("it is not x86-64 code").into());
                }
                if thread == first && registers.orig_rax == libc::SYS_set_tid_address as u64 {
                    thread_id_cache = Some(registers.rdi);
                }
                if touches_input(thread, &registers, execution) {
                    // Some C libraries use that word for something else.
                    let holds_id = |&at: &u64| {
                        Memory::of(first)
                            .word(at)
                            .is_some_and(|id| id as i32 == first.id)
                    };
                    let touch = Touch {
                        registers,
                        thread_id_cache: thread_id_cache.filter(holds_id),
                    };
                    return if family.is_only(first) {
                        Ok(touch)
                    } else {
                        Err(Unfit::NotAlone)
                    };
                }
            }
        }
        thread.resume_to_system_call(signal);
    }
}

/// Errs on the side of yes, which only costs some speed.
pub(super) fn touches_input(thread: Thread, call: &user_regs_struct, execution: Execution) -> bool {
    use libc::*;

    let launch = execution.launch;
    let on_stdin = launch.stdin == launch.input;
    let is_descriptor = |argument: u64| on_stdin && argument as i32 == 0;
    let is_path = |argument: u64| {
        Memory::of(thread).string(argument).is_some_and(|path| {
            path.rsplit(|&byte| byte == b'/').next()
                == launch.input.file_name().map(OsStrExt::as_bytes)
                || (on_stdin && STANDARD_INPUT_NAMES.contains(&&path[..]))
        })
    };
    #[allow(non_upper_case_globals)]
    match call.orig_rax.cast_signed() {
        SYS_open | SYS_stat | SYS_lstat | SYS_access | SYS_readlink | SYS_creat | SYS_truncate
        | SYS_rename | SYS_link | SYS_symlink | SYS_unlink => is_path(call.rdi),
        SYS_openat | SYS_openat2 | SYS_newfstatat | SYS_statx | SYS_faccessat | SYS_faccessat2
        | SYS_readlinkat | SYS_renameat | SYS_renameat2 | SYS_linkat | SYS_unlinkat => {
            is_descriptor(call.rdi) || is_path(call.rsi)
        }
        SYS_read | SYS_readv | SYS_pread64 | SYS_preadv | SYS_preadv2 | SYS_fstat | SYS_lseek
        | SYS_ioctl | SYS_dup | SYS_dup2 | SYS_dup3 | SYS_splice | SYS_copy_file_range => {
            is_descriptor(call.rdi)
        }
        SYS_fcntl => {
            is_descriptor(call.rdi) && [F_DUPFD, F_DUPFD_CLOEXEC].contains(&(call.rsi as i32))
        }
        SYS_sendfile => is_descriptor(call.rsi),
        SYS_mmap => is_descriptor(call.r8) && call.r10 as i32 & MAP_ANONYMOUS == 0,
        _ => false,
    }
}
