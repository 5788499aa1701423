//! What the rest of unflip may ask of its own tracer, which exists only on x86-64.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use unflip_cause::{CodeListing, CodePatch, LogWriter, RunLog};

use super::{Backend, Execution};
use crate::gdb::process::Installation;
use crate::process::ExecError;
use crate::process::address_space::Mapping;

/// Makes the backends that trace one target. They share what GDB has said of its stacks.
pub trait Tracing: Send + Sync {
    /// Has GDB start and read the program's symbols in the background.
    fn warm_up(&self, executable: &Path) -> Result<(), ExecError>;
    fn has_gdb_answered(&self) -> bool;
    /// Whether GDB has work that no run is waiting for.
    fn is_gdb_busy(&self) -> bool;
    fn tracer(&self) -> Box<dyn Backend>;
    fn allocation_tracker(&self) -> Box<dyn Backend>;
    /// A backend that forks its runs from a snapshot of this execution, or why there can be none.
    fn fork_server(&self, execution: Execution) -> Result<Box<dyn Backend>, String>;
    /// A backend that adds to `read` the offsets at which a run reads its input.
    fn read_tracker<'a>(&self, read: &'a mut Vec<Range<u64>>) -> Box<dyn Backend + 'a>;
    /// If it `forks`, its runs are copies of a snapshot.
    fn experimenter(&self, forks: bool) -> Box<dyn PatchingBackend>;
    /// Of a run's processes, it records only one that has loaded one of the `modules`.
    fn recorder(&self, modules: Vec<String>) -> Result<Box<dyn RecordingBackend>, Unrecordable>;
}

/// `None` on an architecture that has no tracer.
pub fn for_target(_gdb: &Installation) -> Option<Box<dyn Tracing>> {
    #[cfg(tracer)]
    return Some(Box::new(std::sync::Arc::new(
        super::tracer::StackCache::new(_gdb.clone()),
    )));
    #[allow(unreachable_code)]
    None
}

/// A backend that logs every instruction of a run.
pub trait RecordingBackend: Backend {
    /// Says what the next run's log is to keep.
    fn write_with(&mut self, writer: LogWriter);
    /// At first the stack lies at one place whatever the size of the environment. From now on it
    /// lies where it would in an ordinary run, which a crash that reaches past its top may need.
    fn unpin_stack(&mut self);
    /// The log of the latest run.
    fn take_log(&mut self) -> Result<RunLog, Unrecordable>;
    fn listing(&self) -> &CodeListing;
    /// The mapping that held each operation of the listing.
    fn mappings(&self) -> &[Option<Rc<Mapping>>];
}

/// A backend that changes one instruction of a run. A changed run may have only those effects
/// outside itself that the backend has seen in unchanged runs.
pub trait PatchingBackend: Backend {
    /// For the runs from now on. `crash` is the module and offset of an instruction whose
    /// executions are counted, up to `most_visits`.
    fn prepare(&mut self, patch: Option<CodePatch>, crash: Option<(String, u64)>, most_visits: u32);
    /// How the latest run went.
    fn take_outcome(&mut self) -> PatchedOutcome;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PatchedOutcome {
    /// Its exit status. Nothing if it crashed, had to be ended, or could not be changed.
    pub status: Option<i32>,
    /// How often it came to the instruction that was watched for.
    pub visits: u32,
}

/// Why a target's runs cannot be recorded.
#[derive(Debug, thiserror::Error)]
pub enum Unrecordable {
    #[error("the program that crashes was never seen to read the input")]
    NeverReads,
    #[error("the target is not x86-64 code")]
    ForeignCode,
    #[error("the target uses the gs segment, which the recorder needs for itself")]
    UsesGs,
    #[error("the target runs more code than the recorder has room to translate")]
    TooMuchCode,
    #[error("an instruction of the target could not be translated: {0}")]
    Untranslatable(#[from] iced_x86::IcedError),
    #[error(
        "the target's code lies at other addresses in each run, since address randomization \
         cannot be turned off here"
    )]
    Randomized,
    #[error("the target could not be followed: {0}")]
    Failed(#[from] io::Error),
}
