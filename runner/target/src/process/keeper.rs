//! A process that stands between unflip and a program whose descendants unflip does not trace.
//!
//! The keeper is a subreaper: orphans become its children. It kills them all when the program ends,
//! at [`DISMISSAL`], or when unflip dies. It exits with the program's status.
#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};

use nix::fcntl::{OFlag, open};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::stat::Mode;
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, Pid, fork, read, setpgid};

use super::Cancel;
use super::address_space::children;
use super::lifeline::Lifeline;

pub const DISMISSAL: Signal = Signal::SIGTERM;

/// Makes the child that `command` spawns a keeper, with the program as its first child.
pub fn interpose(command: &mut Command) {
    let lifeline = Lifeline::new();
    // SAFETY: `split_off` only makes system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(move || split_off(lifeline)) };
}

/// Runs `command` under a keeper until it ends or is cancelled, and gives its [`shell_status`].
pub fn run(command: &mut Command, cancel: &Cancel) -> io::Result<i32> {
    interpose(command);
    let mut keeper = command.spawn()?;
    loop {
        if let Some(status) = keeper.try_wait()? {
            return Ok(shell_status(status));
        } else if cancel.check().is_err() {
            kill(Pid::from_raw(keeper.id().cast_signed()), DISMISSAL)?;
        }
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

/// The id of the program, while it runs.
pub fn program(keeper: &Child) -> Option<i32> {
    children(keeper.id().cast_signed()).first().copied()
}

/// The exit status, or 128 plus the number of the fatal signal.
pub fn shell_status(status: ExitStatus) -> i32 {
    (status.code()).unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

/// Forks. Returns only in the child, which goes on to become the program.
fn split_off(to_unflip: Lifeline) -> io::Result<()> {
    SigSet::all().thread_set_mask()?;
    prctl::set_child_subreaper(true)?;
    prctl::set_name(c"unflip-keeper")?;
    to_unflip.attach(DISMISSAL)?;
    let to_keeper = Lifeline::new();
    // SAFETY: this process has one thread, and both sides only make system calls.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        keep(child);
    }
    to_keeper.attach(Signal::SIGKILL)?;
    setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
    Ok(SigSet::empty().thread_set_mask()?)
}

fn keep(program: Pid) -> ! {
    close_descriptors();
    let wake_on = Signal::SIGCHLD | DISMISSAL;
    let status = loop {
        let mut report = 0;
        // SAFETY: `report` is writable. The plain call also copes with real-time signals.
        let ended = unsafe { libc::waitpid(-1, &raw mut report, libc::WNOHANG) };
        if ended == program.as_raw() {
            break shell_status(ExitStatus::from_raw(report));
        }
        let was_orphan = ended > 0;
        if !was_orphan && wake_on.wait() != Ok(Signal::SIGCHLD) {
            break 128 + DISMISSAL as i32;
        }
    };
    let _ = killpg(program, Signal::SIGKILL);
    // The children of each killed process become ours in turn.
    while kill_children() && waitpid(None, None).is_ok() {}
    // SAFETY: exits without running any of the handlers copied from unflip.
    unsafe { libc::_exit(status) }
}

/// The keeper must not hold unflip's sockets and pipes, among them the one `spawn` waits on.
fn close_descriptors() {
    // SAFETY: the keeper never returns to the code that owns these descriptors.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0) != 0 {
            for descriptor in 0..libc::sysconf(libc::_SC_OPEN_MAX).min(1 << 16) {
                libc::close(descriptor as i32);
            }
        }
    }
}

/// Returns whether there were any.
fn kill_children() -> bool {
    let mut list = [0; 4096];
    let file = open(
        c"/proc/thread-self/children",
        OFlag::O_RDONLY,
        Mode::empty(),
    );
    let length = file.and_then(|file| read(file, &mut list)).unwrap_or(0);
    // Each id ends with a blank, so one without it was cut short.
    for id in list[..length]
        .split_inclusive(|&byte| byte == b' ')
        .filter_map(|id| id.strip_suffix(b" "))
    {
        if let Some(child) = str::from_utf8(id).ok().and_then(|id| id.parse().ok()) {
            let _ = kill(Pid::from_raw(child), Signal::SIGKILL);
        }
    }
    length > 0
}
