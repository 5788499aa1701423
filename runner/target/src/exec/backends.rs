//! Which backend runs a target. A new way to run is added here.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::program::Program;
use super::{EngineChoice, lookup};
use crate::backend::Backend;
use crate::backend::live::Live;
use crate::backend::stub::{Guest, Stub};
use crate::backend::tracing::{self, Tracing};
use crate::backend::untraced::Untraced;
use crate::gdb::process::Installation;
use crate::process::ExecError;
use crate::util::sync::lock;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum BackendKind {
    Tracer,
    Live,
    /// Live GDB that also stops at every `throw`.
    ThrowTracker,
    /// The tracer, which also stops wherever memory is mapped.
    AllocationTracker,
    Stub,
    Untraced,
}

/// What the signature of a run needs, and its backend could not see.
#[derive(Clone, Copy)]
pub(super) enum Gap {
    /// Where a C++ exception was thrown.
    Throw,
    /// The code that filled the memory.
    Allocator,
    /// Where it hung, or was killed by seccomp.
    LastStack,
}

pub(super) struct Backends {
    usual: Mutex<BackendKind>,
    /// Set once seccomp has killed a run, which only a stop at its exit shows.
    watches_exits: AtomicBool,
    gdb: Installation,
    guest: Option<Guest>,
    executable: PathBuf,
    reuses_gdb: bool,
    tracing: Option<Box<dyn Tracing>>,
}

impl Backends {
    /// Starts GDB, if crashes will need it, without waiting for it to load.
    pub fn choose(program: &Program) -> Result<Self, ExecError> {
        let options = &program.options;
        let multiarch = program
            .guest
            .as_ref()
            .and_then(|_| lookup::on_path("gdb-multiarch".as_ref()));
        if program.guest.is_some() && multiarch.is_none() && options.expects_crashes() {
            return Err(ExecError::NoMultiarchGdb);
        }
        let is_emulated = multiarch.is_some();
        let gdb = Installation {
            path: multiarch.or_else(|| lookup::on_path("gdb".as_ref())),
            cwd: program.cwd.clone(),
        };
        let tracing = tracing::for_target(&gdb);
        let usual = match options.engine {
            _ if options.script => BackendKind::Untraced,
            _ if is_emulated => BackendKind::Stub,
            EngineChoice::Auto if tracing.is_some() => BackendKind::Tracer,
            _ => BackendKind::Live,
        };
        if gdb.path.is_none() && (options.expects_crashes() || usual == BackendKind::Live) {
            return Err(ExecError::NoGdb);
        }
        let backends = Self {
            usual: Mutex::new(usual),
            watches_exits: AtomicBool::default(),
            guest: program.guest.clone(),
            executable: program.executable().into(),
            reuses_gdb: options.engine != EngineChoice::GdbPerRun,
            tracing,
            gdb,
        };
        if let Some(tracing) = backends
            .usual_tracing()
            .filter(|_| options.expects_crashes())
        {
            tracing.warm_up(&backends.executable)?;
        }
        Ok(backends)
    }

    /// For a run with no special needs.
    pub fn usual(&self) -> BackendKind {
        *lock(&self.usual)
    }

    /// For a target that the tracer cannot follow.
    pub fn switch_to_live_gdb(&self) {
        *lock(&self.usual) = BackendKind::Live;
    }

    pub fn watch_exits(&self) {
        self.watches_exits.store(true, Ordering::Relaxed);
    }

    pub fn watches_exits(&self) -> bool {
        self.watches_exits.load(Ordering::Relaxed)
    }

    /// The backend that can see what a run by `used` could not, if any can.
    pub fn for_gap(&self, gap: Gap, used: BackendKind) -> Option<BackendKind> {
        match (gap, used) {
            (Gap::Throw, BackendKind::Tracer | BackendKind::Live) => {
                Some(BackendKind::ThrowTracker)
            }
            _ if self.tracing.is_none() => None,
            (Gap::Allocator, BackendKind::Tracer | BackendKind::Live) => {
                Some(BackendKind::AllocationTracker)
            }
            (Gap::LastStack, BackendKind::Live) => Some(BackendKind::Tracer),
            _ => None,
        }
    }

    pub fn make(&self, kind: BackendKind) -> Box<dyn Backend> {
        match kind {
            BackendKind::Tracer if let Some(tracing) = &self.tracing => tracing.tracer(),
            BackendKind::AllocationTracker if let Some(tracing) = &self.tracing => {
                tracing.allocation_tracker()
            }
            BackendKind::Stub if let Some(guest) = &self.guest => {
                Box::new(Stub::new(self.gdb.clone(), guest.clone()))
            }
            BackendKind::Untraced => Box::new(Untraced),
            _ => Box::new(Live {
                installation: self.gdb.clone(),
                executable: self.executable.clone(),
                reuse: self.reuses_gdb,
                tracks_throws: kind == BackendKind::ThrowTracker,
                warm: None,
            }),
        }
    }

    /// `None` unless the target is one that the tracer runs.
    pub fn usual_tracing(&self) -> Option<&dyn Tracing> {
        (self.tracing.as_deref()).filter(|_| self.usual() == BackendKind::Tracer)
    }
}

pub(super) const UNDER_GDB: &str = "runs under GDB cannot be forked";
