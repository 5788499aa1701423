//! Starting a traced process without copying unflip's address space, as `posix_spawn` would.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::null;
use std::rc::Rc;

use nix::errno::Errno;
use nix::sys::ptrace;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};

use super::thread::{self, Thread, WaitStatus};
use crate::process::ExecError;
use crate::process::launch::{Launch, RawLaunch, set_limits};
use crate::process::lifeline::Lifeline;

pub(super) struct Spawner {
    /// The child's stack until it starts the program.
    stack: Box<[u128]>,
    /// The latest launch, which is most often the next as well.
    prepared: Option<(Rc<Launch>, RawLaunch)>,
}

/// What the child needs, and where it stores an error. It shares our memory.
struct ChildSetup<'a> {
    launch: &'a Launch,
    lifeline: Lifeline,
    cwd: *const c_char,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    stdin: c_int,
    output: c_int,
    failure: Option<SpawnFailure>,
}

enum SpawnFailure {
    PtraceDenied,
    Other(Errno),
}

impl From<Errno> for SpawnFailure {
    fn from(errno: Errno) -> Self {
        Self::Other(errno)
    }
}

impl Default for Spawner {
    fn default() -> Self {
        Self {
            stack: vec![0; 4096].into(),
            prepared: None,
        }
    }
}

impl Spawner {
    /// Returns the target, stopped before its first instruction.
    pub fn spawn(&mut self, launch: &Rc<Launch>, output: BorrowedFd) -> Result<Thread, ExecError> {
        let stdin = File::open(&launch.stdin).map_err(ExecError::Resources)?;
        let raw = match self.prepared.take() {
            Some((latest, raw)) if Rc::ptr_eq(&latest, launch) => raw,
            _ => launch.raw()?,
        };
        let mut setup = ChildSetup {
            launch,
            cwd: raw.cwd.as_ptr(),
            lifeline: Lifeline::new(),
            arguments: pointers(&raw.command),
            environment: pointers(&raw.environment),
            stdin: stdin.as_raw_fd(),
            output: output.as_raw_fd(),
            failure: None,
        };
        let child = self
            .clone_child(&mut setup)
            .map_err(|cause| launch.failed(cause))?;
        self.prepared = Some((launch.clone(), raw));
        let status = thread::wait(Some(child), true)
            .map_err(ExecError::Trace)?
            .map(|(_, status)| status);
        let ready = match (setup.failure, status) {
            (Some(SpawnFailure::PtraceDenied), _) => Err(ExecError::PtraceDenied),
            (Some(SpawnFailure::Other(errno)), _) => Err(launch.failed(errno.into())),
            (None, Some(WaitStatus::Signal(libc::SIGTRAP))) => child
                .follow_descendants()
                .and_then(|()| child.set_signal_mask(0))
                .map_err(ExecError::Trace),
            (None, _) => Err(launch.failed(io::Error::other(
                "the kernel could not load it, perhaps for lack of memory",
            ))),
        };
        if ready.is_err() && !matches!(status, Some(WaitStatus::Ended(_))) {
            child.kill_and_wait();
        }
        ready.map(|()| child)
    }

    fn clone_child(&mut self, setup: &mut ChildSetup) -> io::Result<Thread> {
        // Our handlers must not run in the child, and a signal must not stop it while we wait for
        // its exec. Only the trap that follows the exec gets through.
        let mut blocked = SigSet::all();
        blocked.remove(Signal::SIGTRAP);
        let usual = blocked.thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
        let stack_top = self.stack.as_mut_ptr_range().end.cast();
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: CLONE_VFORK suspends this thread until the child has left our memory, so the
        // child has the stack and `setup` to itself.
        let id = Errno::result(unsafe {
            libc::clone(
                child_main,
                stack_top,
                flags,
                std::ptr::from_mut(setup).cast(),
            )
        });
        usual.thread_set_mask()?;
        Ok(Thread { id: id? })
    }
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings
        .iter()
        .map(|string| string.as_ptr())
        .chain([null()])
        .collect()
}

extern "C" fn child_main(setup: *mut c_void) -> c_int {
    // SAFETY: `clone_child` passed an exclusive pointer to an `ChildSetup`.
    let setup = unsafe { &mut *setup.cast::<ChildSetup>() };
    setup.failure = setup.become_target().err();
    127
}

impl ChildSetup<'_> {
    /// Runs in the child, so it may only make system calls. Returns only if it fails.
    fn become_target(&self) -> Result<(), SpawnFailure> {
        self.lifeline.attach(Signal::SIGKILL)?;
        set_limits(self.launch.address_space_limit, self.launch.aslr)?;
        ptrace::traceme().map_err(|_| SpawnFailure::PtraceDenied)?;
        // SAFETY: the descriptors are open, the strings end in a zero and the lists in a null.
        unsafe {
            // A group of its own keeps the terminal's Ctrl-C from the target.
            Errno::result(libc::setpgid(0, 0))?;
            // Rust ignores SIGPIPE, and the target would inherit that.
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            Errno::result(libc::dup2(self.stdin, 0))?;
            Errno::result(libc::dup2(self.output, 1))?;
            Errno::result(libc::dup2(self.output, 2))?;
            Errno::result(libc::chdir(self.cwd))?;
            libc::execve(
                self.arguments[0],
                self.arguments.as_ptr(),
                self.environment.as_ptr(),
            );
        }
        Err(Errno::last().into())
    }
}
