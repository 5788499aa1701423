//! Running the target and naming how it ended.
//!
//! An [`Engine`] stands for one target, and any number of [`Worker`]s share it. A worker writes a
//! candidate to its scratch file and has a backend run it. `signer` makes an [`End`] of what that saw.

mod as_fuzzed;
mod backends;
mod background;
mod build;
mod conditions;
mod crowd;
mod engine;
mod forking;
mod gate;
mod guest;
mod inspection;
mod launcher;
mod leaks;
mod lookup;
mod notices;
mod options;
mod program;
mod provisional;
mod recorded;
mod reference;
mod reproducer;
mod sanitizer;
mod signer;
mod sources;
mod timer;
mod traits;
mod trial;
mod valgrind;
mod worker;
mod workspace;

use std::sync::Arc;
use std::time::Duration;

pub use as_fuzzed::{Applied, before_path, give_driver_a_path};
pub use background::{Background, WriteInput, first_input};
pub use build::Digests;
pub use engine::Engine;
pub use inspection::Inspection;
pub use leaks::LeakCheck;
pub use options::{EngineChoice, ExitStatus, SignatureChoice, TargetOptions, parse_duration};
pub use recorded::{Fuzzer, FuzzerSettings};
pub use timer::Timer;
pub use traits::Traits;
pub use trial::Trial;
use unflip_core::Ending;
use unflip_core::signature::Crash;
pub use worker::Worker;

pub use crate::process::scratch::{WriteCandidate, whole_file};
pub use crate::process::{Cancel, ExecError};

/// What a run is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// One of a session's first runs: it gets a generous limit, and sets the limit of the rest.
    Calibrate,
    /// A run of the search, which may take every shortcut.
    Search,
    /// The final check: a fresh process and a fresh backtrace from GDB.
    Confirm,
}

/// One candidate's run.
#[derive(Clone, Debug)]
pub struct Run {
    pub end: End,
    /// How long the target ran, without the time taken to name its crash.
    pub elapsed: Duration,
    /// The end of what the target printed.
    pub output: String,
    /// How often the target was started for this run, which is normally once.
    pub executions: u32,
    /// Whether it ran in a copy of a snapshot, and no fresh run has checked it.
    pub is_forked: bool,
    /// The errors that a checker reported without stopping the run. `end` is the first of them.
    survived: Option<background::Survived>,
    unconfirmed: Option<Arc<provisional::Unconfirmed>>,
}

/// How a run ended, with all the evidence. A failure of unflip's own is an [`ExecError`] instead.
#[derive(Clone, Debug)]
pub enum End {
    /// A crash, or whatever else was chosen to count as the failure.
    Crash(Arc<Crash>),
    /// The exit status; 128 plus the signal's number after a signal that is no crash, as in a shell.
    Exit(i32),
    Timeout,
}

impl Run {
    /// As much as a search needs to know.
    pub fn ending(&self) -> Ending {
        match &self.end {
            End::Crash(crash) => Ending::Crash {
                hash: crash.signature.hash.clone(),
            },
            End::Exit(code) => Ending::Exit { code: *code },
            End::Timeout => Ending::Timeout,
        }
    }
}
