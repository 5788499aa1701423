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

use super::thread::{self, Status, Thread};
use crate::process::ExecError;
use crate::process::launch::{Launch, RawLaunch, set_limits};
use crate::process::lifeline::Lifeline;

pub(super) struct Spawner {
    /// The child's stack until it starts the program.
    stack: Box<[u128]>,
    /// The latest launch, which is most often the next as well.
    prepared: Option<(Rc<Launch>, RawLaunch)>,
}

/// What the child needs, and where it leaves word of a failure. It shares our memory.
struct Order<'a> {
    launch: &'a Launch,
    lifeline: Lifeline,
    cwd: *const c_char,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    stdin: c_int,
    output: c_int,
    failure: Option<Failure>,
}

enum Failure {
    PtraceDenied,
    Other(Errno),
}

impl From<Errno> for Failure {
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
        let mut order = Order {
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
            .clone_child(&mut order)
            .map_err(|cause| launch.failed(cause))?;
        self.prepared = Some((launch.clone(), raw));
        let status = thread::wait(Some(child), true)
            .map_err(ExecError::Trace)?
            .map(|(_, status)| status);
        let ready = match (order.failure, status) {
            (Some(Failure::PtraceDenied), _) => Err(ExecError::PtraceDenied),
            (Some(Failure::Other(errno)), _) => Err(launch.failed(errno.into())),
            (None, Some(Status::Signal(libc::SIGTRAP))) => child
                .follow_descendants()
                .and_then(|()| child.unblock_signals())
                .map_err(ExecError::Trace),
            (None, _) => Err(launch.failed(io::Error::other(
                "the kernel could not load it, perhaps for lack of memory",
            ))),
        };
        if ready.is_err() && !matches!(status, Some(Status::Ended(_))) {
            child.kill_and_wait();
        }
        ready.map(|()| child)
    }

    fn clone_child(&mut self, order: &mut Order) -> io::Result<Thread> {
        // Our handlers must not run in the child, and a signal must not stop it while we wait for
        // its exec. Only the trap that follows the exec gets through.
        let mut blocked = SigSet::all();
        blocked.remove(Signal::SIGTRAP);
        let usual = blocked.thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
        let stack_top = self.stack.as_mut_ptr_range().end.cast();
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: CLONE_VFORK suspends this thread until the child has left our memory, so the
        // child has the stack and `order` to itself.
        let id = Errno::result(unsafe {
            libc::clone(
                child_main,
                stack_top,
                flags,
                std::ptr::from_mut(order).cast(),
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

extern "C" fn child_main(order: *mut c_void) -> c_int {
    // SAFETY: `clone_child` passed an exclusive pointer to an `Order`.
    let order = unsafe { &mut *order.cast::<Order>() };
    order.failure = order.become_target().err();
    127
}

impl Order<'_> {
    /// Runs in the child, so it may only make system calls. Returns only if it fails.
    fn become_target(&self) -> Result<(), Failure> {
        self.lifeline.attach(Signal::SIGKILL)?;
        set_limits(self.launch.address_space_limit, self.launch.aslr)?;
        ptrace::traceme().map_err(|_| Failure::PtraceDenied)?;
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
