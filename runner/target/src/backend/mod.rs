//! The ways to run a target. Each is a [`Backend`], and `exec/backends.rs` chooses among them.

pub mod fault;
pub mod live;
pub mod reports;
pub mod stub;
#[cfg(tracer)]
pub mod tracer;
pub mod tracing;
pub mod untraced;

use std::rc::Rc;
use std::time::Duration;

use fault::Termination;
use reports::KnownReports;

use crate::process::launch::Launch;
use crate::process::module::Modules;
use crate::process::monitor::Monitor;
use crate::process::{Cancel, ExecError};

pub trait Backend {
    /// Runs the target once and says how it ended. It names the run's first process to the
    /// monitor, and leaves no process of the run behind.
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError>;
}

/// One start of the target, on the file that `launch` names.
#[derive(Clone, Copy)]
pub struct Execution<'a> {
    pub launch: &'a Rc<Launch>,
    /// Changes whenever the input is replaced by a new file.
    pub input_generation: u64,
    pub shortcuts: Shortcuts<'a>,
    /// If running out of time is the failure, how long to watch a thread to see where it hangs.
    pub hang_watch: Option<Duration>,
    pub monitor: &'a Monitor,
    pub modules: &'a Modules,
    pub cancel: &'a Cancel,
}

/// What a backend may do to save time. It is free to do none of it.
#[derive(Clone, Copy, Default)]
pub struct Shortcuts<'a> {
    /// Reuse GDB's backtrace for a stack that was seen before.
    pub cached_stacks: bool,
    /// Name a stack without waiting for GDB.
    pub provisional_stacks: bool,
    /// Name the runtime's frames on top of a Rust panic without GDB.
    pub skips_panic_frames: bool,
    /// End a run as soon as its sanitizer is about to make one of these reports again.
    pub known_reports: Option<&'a KnownReports>,
    /// Load the next run's process while this one runs.
    pub preload: bool,
    /// Do not stop a process as it exits, to list its modules and see whether seccomp killed it.
    pub unwatched_exits: bool,
}
