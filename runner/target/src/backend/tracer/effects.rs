//! Which system calls reach outside the target's own processes.

use std::fs;
use std::os::unix::ffi::OsStringExt;

use libc::user_regs_struct;

use super::memory::Memory;
use super::thread::Thread;
use crate::backend::fault::ProcessStatus;

/// A program is started with no more arguments than this, as far as they are compared.
const MOST_ARGUMENTS: u64 = 256;

/// A call with everything that says what it acts on.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Effect {
    number: i64,
    objects: Vec<Vec<u8>>,
}

pub(super) enum Reach {
    /// It only reads, or changes nothing but the process itself and its children.
    Inside,
    Outside(Effect),
    /// It may do anything, or what it acts on cannot be told.
    Unknown,
}

/// What an argument of a call holds.
#[derive(Clone, Copy)]
enum Argument {
    Descriptor,
    /// One that counts from the working directory, or from the descriptor before it.
    Path,
    Number,
    Strings,
    /// It does not say what the call acts on.
    Other,
}

/// For a thread that is entering `call`.
pub(super) fn reach(thread: Thread, call: &user_regs_struct) -> Reach {
    use Argument::*;
    use libc::*;

    let arguments = [call.rdi, call.rsi, call.rdx, call.r10, call.r8];
    let only_reads = |flags: u64| flags as i32 & (O_ACCMODE | O_CREAT | O_TRUNC) == O_RDONLY;
    let is_own = |id: u64| ProcessStatus::of(thread.id).is_ok_and(|it| it.process == id as i32);
    let is_private = call.r10 as i32 & MAP_SHARED == 0 || call.r10 as i32 & MAP_ANONYMOUS != 0;
    let is_pipe = || target_of(thread, call.rdi).is_some_and(|it| it.starts_with(b"pipe:"));
    let number = call.orig_rax.cast_signed();
    #[allow(non_upper_case_globals)]
    let kinds: &[Argument] = match number {
        SYS_read
        | SYS_readv
        | SYS_pread64
        | SYS_preadv
        | SYS_lseek
        | SYS_close
        | SYS_fstat
        | SYS_stat
        | SYS_lstat
        | SYS_newfstatat
        | SYS_statx
        | SYS_access
        | SYS_faccessat
        | SYS_faccessat2
        | SYS_readlink
        | SYS_readlinkat
        | SYS_getcwd
        | SYS_getdents64
        | SYS_fadvise64
        | SYS_munmap
        | SYS_mprotect
        | SYS_mremap
        | SYS_brk
        | SYS_madvise
        | SYS_futex
        | SYS_rt_sigaction
        | SYS_rt_sigprocmask
        | SYS_rt_sigreturn
        | SYS_sigaltstack
        | SYS_clock_gettime
        | SYS_clock_getres
        | SYS_gettimeofday
        | SYS_time
        | SYS_nanosleep
        | SYS_clock_nanosleep
        | SYS_setitimer
        | SYS_alarm
        | SYS_sched_yield
        | SYS_sched_getaffinity
        | SYS_getpid
        | SYS_gettid
        | SYS_getppid
        | SYS_getuid
        | SYS_geteuid
        | SYS_getgid
        | SYS_getegid
        | SYS_getrusage
        | SYS_getrlimit
        | SYS_getrandom
        | SYS_uname
        | SYS_sysinfo
        | SYS_exit
        | SYS_exit_group
        | SYS_set_robust_list
        | SYS_set_tid_address
        | SYS_rseq
        | SYS_arch_prctl
        | SYS_prctl
        | SYS_pipe
        | SYS_pipe2
        | SYS_dup
        | SYS_dup2
        | SYS_dup3
        | SYS_poll
        | SYS_ppoll
        | SYS_wait4
        | SYS_waitid
        | SYS_chdir => return Reach::Inside,
        SYS_open if only_reads(call.rsi) => return Reach::Inside,
        SYS_openat if only_reads(call.rdx) => return Reach::Inside,
        SYS_mmap if is_private => return Reach::Inside,
        SYS_prlimit64 if call.rdi == 0 => return Reach::Inside,
        SYS_fcntl if call.rsi as i32 <= F_GETFL => return Reach::Inside,
        SYS_ioctl if [TCGETS as _, TIOCGWINSZ as _].contains(&(call.rsi as u32)) => {
            return Reach::Inside;
        }
        SYS_kill | SYS_tgkill if is_own(call.rdi) => return Reach::Inside,
        // The target's output goes to a pipe of ours, and any other leads to one of its processes.
        SYS_write | SYS_writev if is_pipe() => return Reach::Inside,

        SYS_clone | SYS_clone3 | SYS_fork | SYS_vfork => &[],
        SYS_write | SYS_writev | SYS_pwrite64 | SYS_pwritev | SYS_fsync | SYS_fdatasync
        | SYS_ftruncate | SYS_flock => &[Descriptor],
        SYS_fcntl => &[Descriptor, Number],
        SYS_mmap => &[Other, Other, Number, Other, Descriptor],
        SYS_unlink | SYS_rmdir | SYS_mkdir | SYS_creat => &[Path],
        SYS_open => &[Path, Number],
        SYS_openat | SYS_unlinkat | SYS_mkdirat => &[Descriptor, Path, Number],
        SYS_rename => &[Path, Path],
        SYS_execve => &[Path, Strings],
        _ => return Reach::Unknown,
    };
    let mut memory = Memory::of(thread);
    let object = |(kind, value): (&Argument, u64)| match kind {
        Descriptor => target_of(thread, value).filter(|it| it.starts_with(b"/")),
        Path => Some([target_of(thread, AT_FDCWD as u64)?, memory.string(value)?].join(&0)),
        Number => Some((value as u32).to_le_bytes().into()),
        Strings => {
            let pointers =
                (0..MOST_ARGUMENTS).map_while(|at| memory.word(value.wrapping_add(8 * at)));
            let pointers = Vec::from_iter(pointers.take_while(|&it| it != 0));
            let strings = pointers.iter().map(|&it| memory.string(it));
            let strings = strings.collect::<Option<Vec<_>>>()?;
            ((strings.len() as u64) < MOST_ARGUMENTS).then(|| strings.join(&0))
        }
        Other => Some(Vec::new()),
    };
    match kinds.iter().zip(arguments).map(object).collect() {
        Some(objects) => Reach::Outside(Effect { number, objects }),
        None => Reach::Unknown,
    }
}

/// What a call does with the content of a file.
pub(super) enum Transfer {
    Reads,
    /// So many bytes.
    Writes(u64),
}

/// For a thread that is entering `call`, with the file's path. Nothing for a pipe or a socket.
/// Finding the path costs a system call, so reads are given only to a caller that `wants_reads`.
pub(super) fn transfer(
    thread: Thread,
    call: &user_regs_struct,
    wants_reads: bool,
) -> Option<(Vec<u8>, Transfer)> {
    let (descriptor, transfer) = match call.orig_rax.cast_signed() {
        libc::SYS_read | libc::SYS_readv | libc::SYS_pread64 | libc::SYS_preadv if wants_reads => {
            (call.rdi, Transfer::Reads)
        }
        libc::SYS_mmap if wants_reads => (call.r8, Transfer::Reads),
        libc::SYS_write | libc::SYS_pwrite64 => (call.rdi, Transfer::Writes(call.rdx)),
        libc::SYS_writev | libc::SYS_pwritev => {
            let mut memory = Memory::of(thread);
            let length = |at: u64| memory.word(call.rsi.wrapping_add(16 * at + 8));
            let lengths = (0..call.rdx.min(libc::UIO_MAXIOV as u64)).map_while(length);
            (
                call.rdi,
                Transfer::Writes(lengths.fold(0, u64::wrapping_add)),
            )
        }
        _ => return None,
    };
    let path = target_of(thread, descriptor).filter(|it| it.starts_with(b"/"))?;
    Some((path, transfer))
}

/// What a descriptor stands for.
fn target_of(thread: Thread, descriptor: u64) -> Option<Vec<u8>> {
    let path = match descriptor as i32 {
        libc::AT_FDCWD => format!("/proc/{}/cwd", thread.id),
        descriptor => format!("/proc/{}/fd/{descriptor}", thread.id),
    };
    Some(fs::read_link(path).ok()?.into_os_string().into_vec())
}
