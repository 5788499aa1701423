//! Running the target up to the system call with which it first touches its input.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use libc::user_regs_struct;

use super::follow::plant_panic_breakpoint;
use super::memory::Memory;
use super::thread::{self, Thread, WaitStatus};
use super::tracees::{Reaction, Tracees, Until, Watched};
use crate::backend::Execution;
use crate::backend::fault::crash_signal;
use crate::process::address_space::AddressSpace;
use crate::process::module::{Elf, Modules};

const STANDARD_INPUT_NAMES: [&[u8]; 3] = [b"/dev/stdin", b"/dev/fd/0", b"/proc/self/fd/0"];
/// How long, and for how many system calls, a watchdog is given to fall asleep.
const WATCHDOG_PATIENCE: Duration = Duration::from_millis(200);
const WATCHDOG_STOPS: u32 = 256;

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
    tracees: &mut Tracees,
    execution: Execution,
) -> Result<Touch, Unfit> {
    let (modules, mut thread_id_cache) = (execution.modules, None);
    plant_panic_breakpoint(first, modules)?;
    first.resume_to_system_call(0);
    let watched = tracees.watch(Until::SystemCall, |_, thread, status| match status {
        WaitStatus::Signal(number) if crash_signal(number).is_some() => Err(Unfit::FaultsEarly),
        WaitStatus::Executed => {
            plant_panic_breakpoint(thread, modules)?;
            Ok(Reaction::Resume)
        }
        WaitStatus::SystemCall => {
            let call = thread.registers()?;
            if !thread::is_64_bit(&call) {
                return Err(io::Error::other("it is not x86-64 code").into());
            }
            if thread == first && call.orig_rax == libc::SYS_set_tid_address as u64 {
                thread_id_cache = Some(call.rdi);
            }
            // libFuzzer asks whether its argument is a file, and only then does most of its start-up.
            let is_early_stat = || is_stat(&call) && has(thread, modules, |it| it.has_libfuzzer);
            Ok(
                match touches_input(thread, &call, execution) && !is_early_stat() {
                    true => Reaction::Finish((thread, call)),
                    false => Reaction::Resume,
                },
            )
        }
        _ => Ok(Reaction::Resume),
    });
    let Watched::Finished((thread, registers)) = watched? else {
        return Err(Unfit::NeverTouchesInput);
    };
    let has_watchdogs = |it: &Elf| it.has_libfuzzer || it.has_shadow_memory;
    if thread == first && !tracees.is_only(first) && has(first, modules, has_watchdogs) {
        set_sleepers_aside(first, tracees)?;
    }
    if !tracees.is_only(first) {
        return Err(Unfit::NotAlone);
    }
    // Some C libraries use that word for something else.
    let holds_id = |&at: &u64| {
        Memory::of(first)
            .word(at)
            .is_some_and(|id| id as i32 == first.id)
    };
    Ok(Touch {
        registers,
        thread_id_cache: thread_id_cache.filter(holds_id),
    })
}

/// Whether the process has loaded a module of this kind.
fn has(thread: Thread, modules: &Modules, is_of_kind: impl Fn(&Elf) -> bool) -> bool {
    let is_it = |path: &Path| modules.of_file(path).elf.as_ref().is_some_and(&is_of_kind);
    AddressSpace::of(thread.id).is_ok_and(|space| space.code_files().any(is_it))
}

fn is_stat(call: &user_regs_struct) -> bool {
    [libc::SYS_stat, libc::SYS_newfstatat, libc::SYS_statx].contains(&call.orig_rax.cast_signed())
}

/// libFuzzer and the sanitizers have threads that wake now and then to look at the memory in use.
/// Asleep they hold no lock, so copies can do without them. They stay stopped, and are tracees no longer.
fn set_sleepers_aside(first: Thread, tracees: &mut Tracees) -> io::Result<()> {
    let is_sibling =
        |it: &Thread| Path::new(&format!("/proc/{}/task/{}", first.id, it.id)).exists();
    let others = Vec::from_iter(tracees.members().into_iter().filter(|&it| it != first));
    if !others.iter().all(is_sibling) {
        return Ok(());
    }
    others.into_iter().for_each(Thread::interrupt);
    let sleeps = [libc::SYS_nanosleep, libc::SYS_clock_nanosleep];
    let mut stops = 1..WATCHDOG_STOPS;
    tracees.timeout = Some(WATCHDOG_PATIENCE);
    let watched = tracees.watch(Until::SystemCall, |tracees, thread, status| {
        let is_asleep = status == WaitStatus::SystemCall
            && sleeps.contains(&thread.registers()?.orig_rax.cast_signed());
        is_asleep.then(|| tracees.disown(thread));
        Ok(match is_asleep {
            _ if tracees.is_only(first) || stops.next().is_none() => Reaction::Finish(()),
            true => Reaction::Leave,
            false => Reaction::Suppress,
        })
    });
    watched.map(drop)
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
