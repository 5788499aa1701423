//! Running an interestingness script. It is not traced, since it may well use a debugger itself.
//!
//! A keeper process stands between unflip and the script. Orphans fall to the keeper, which kills
//! them all when the script ends, when it is told to, or when unflip dies.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use nix::fcntl::{OFlag, open};
use nix::sys::prctl;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::stat::Mode;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork, read, setpgid};

use super::ExecError;
use super::fault::Outcome;
use super::launch::Launch;
use super::watch::Watch;

pub(super) fn run(launch: &Launch, watch: &Watch) -> Result<Outcome, ExecError> {
    let sink = || {
        watch
            .sink()
            .try_clone_to_owned()
            .map_err(ExecError::Resources)
    };
    let mut command = Command::new(&launch.command[0]);
    (command
        .args(&launch.command[1..])
        .envs(launch.variables.iter().cloned()))
    .current_dir(&launch.cwd)
    .stdin(File::open(&launch.stdin).map_err(ExecError::Resources)?)
    .stdout(sink()?)
    .stderr(sink()?)
    .process_group(0);
    let limit = launch.address_space_limit;
    // SAFETY: `split_off_keeper` only makes system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(move || split_off_keeper(limit)) };

    let mut keeper = command.spawn().map_err(|cause| launch.failed(cause))?;
    watch.guard(keeper.id().cast_signed(), Signal::SIGTERM);
    let status = keeper.wait();
    watch.release();
    let status = status.map_err(|cause| launch.failed(cause))?;
    Ok(Outcome::Exit(status.code().unwrap_or_else(|| {
        128 + status.signal().unwrap_or_default()
    })))
}

/// Forks. Returns only in the child, which goes on to become the script.
fn split_off_keeper(address_space_limit: Option<u64>) -> io::Result<()> {
    SigSet::all().thread_set_mask()?;
    prctl::set_child_subreaper(true)?;
    prctl::set_pdeathsig(Signal::SIGTERM)?;
    // SAFETY: this process has one thread, and both sides only make system calls.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        keep(child);
    }
    setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    if let Some(bytes) = address_space_limit {
        setrlimit(Resource::RLIMIT_AS, bytes, bytes)?;
    }
    Ok(SigSet::empty().thread_set_mask()?)
}

fn keep(script: Pid) -> ! {
    close_descriptors();
    let wake_on = Signal::SIGCHLD | Signal::SIGTERM;
    let status = loop {
        match waitpid(script, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(_, status)) => break status,
            Ok(WaitStatus::Signaled(_, signal, _)) => break 128 + signal as i32,
            Ok(_) if wake_on.wait() == Ok(Signal::SIGCHLD) => {}
            _ => break 128 + Signal::SIGTERM as i32,
        }
    };
    let _ = killpg(script, Signal::SIGKILL);
    // Each death may hand down more orphans.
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
