//! Running the target and naming how it ended.
//!
//! An [`Engine`] stands for one target and hands out [`Worker`]s. A worker writes a candidate to
//! its scratch file and starts the target under the tracer, under live GDB or, for an
//! interestingness script, on its own. What they observe becomes an [`Ending`] in `verdict`.

pub(crate) mod address_space;
pub(crate) mod cancel;
mod command_line;
mod engine;
mod error;
pub(crate) mod fault;
pub(crate) mod keeper;
pub(crate) mod launch;
mod lifeline;
pub(crate) mod module;
mod options;
mod output;
pub(crate) mod panic_site;
mod sanitizer;
mod scratch;
mod script;
pub(crate) mod shell;
mod target;
mod timer;
#[cfg(tracer)]
mod tracer;
mod verdict;
pub(crate) mod watch;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use unflip_core::signature::Crash;

pub use engine::Engine;
pub use error::ExecError;
pub use options::{EngineChoice, ExitStatus, SignatureChoice, TargetOptions, parse_duration};
pub use scratch::WriteCandidate;
pub use timer::Timer;
pub(crate) use worker::Execution;
pub use worker::Worker;
#[cfg(tracer)]
pub use worker::{Draft, Likeness};

/// What a run is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// One of a session's first runs: it gets a generous limit, and sets the limit of the rest.
    Calibrate,
    /// A run of the search, which may take every shortcut.
    Search,
    /// The last word: a fresh process and a fresh backtrace from GDB.
    Confirm,
}

/// One candidate's run.
#[derive(Clone, Debug)]
pub struct Run {
    pub ending: Ending,
    /// How long the target ran, without the time taken to name its crash.
    pub elapsed: Duration,
    /// The end of what the target printed.
    pub output: String,
    /// How often the target was started for this run, which is normally once.
    pub executions: u32,
}

/// How a run ended. A failure of unflip's own is an [`ExecError`] instead.
#[derive(Clone, Debug)]
pub enum Ending {
    /// A crash, or whatever else was chosen to count as the failure.
    Crash(Arc<Crash>),
    /// The exit status; 128 plus the signal's number after a signal that is no crash, as in a shell.
    Exit(i32),
    Timeout,
}
