//! Which backend runs a target. A new way to run is added here.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::program::Program;
use super::{EngineChoice, lookup};
use crate::backend::live::Live;
use crate::backend::stub::{Guest, Stub};
#[cfg(tracer)]
use crate::backend::tracer::{AllocationTracker, ForkServer, ReadTracker, StackCache, Tracer};
use crate::backend::untraced::Untraced;
use crate::backend::{Backend, Execution};
use crate::gdb::process::Installation;
use crate::process::ExecError;
use crate::util::sync::lock;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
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

const HAS_TRACER: bool = cfg!(tracer);

pub(super) struct Backends {
    usual: Mutex<Kind>,
    /// Set once seccomp has killed a run, which only a stop at its exit shows.
    watches_exits: AtomicBool,
    gdb: Installation,
    guest: Option<Guest>,
    executable: PathBuf,
    reuses_gdb: bool,
    #[cfg(tracer)]
    stacks: std::sync::Arc<StackCache>,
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
        let usual = match options.engine {
            _ if options.script => Kind::Untraced,
            _ if multiarch.is_some() => Kind::Stub,
            EngineChoice::Auto if HAS_TRACER => Kind::Tracer,
            _ => Kind::Live,
        };
        let gdb = Installation {
            path: multiarch.or_else(|| lookup::on_path("gdb".as_ref())),
            cwd: program.cwd.clone(),
        };
        if gdb.path.is_none() && (options.expects_crashes() || usual == Kind::Live) {
            return Err(ExecError::NoGdb);
        }
        let backends = Self {
            usual: Mutex::new(usual),
            watches_exits: AtomicBool::default(),
            guest: program.guest.clone(),
            executable: program.executable().into(),
            reuses_gdb: options.engine != EngineChoice::GdbPerRun,
            #[cfg(tracer)]
            stacks: StackCache::new(gdb.clone()).into(),
            gdb,
        };
        #[cfg(tracer)]
        if options.expects_crashes() && usual == Kind::Tracer {
            backends.stacks.warm_up(&backends.executable)?;
        }
        Ok(backends)
    }

    /// For a run with no special needs.
    pub fn usual(&self) -> Kind {
        *lock(&self.usual)
    }

    /// For a target that the tracer cannot follow.
    pub fn switch_to_live_gdb(&self) {
        *lock(&self.usual) = Kind::Live;
    }

    pub fn watch_exits(&self) {
        self.watches_exits.store(true, Ordering::Relaxed);
    }

    pub fn watches_exits(&self) -> bool {
        self.watches_exits.load(Ordering::Relaxed)
    }

    /// The backend that can find what a run by `used` has left in the dark, if any can.
    pub fn for_gap(&self, gap: Gap, used: Kind) -> Option<Kind> {
        match (gap, used) {
            (Gap::Throw, Kind::Tracer | Kind::Live) => Some(Kind::ThrowTracker),
            _ if !HAS_TRACER => None,
            (Gap::Allocator, Kind::Tracer | Kind::Live) => Some(Kind::AllocationTracker),
            (Gap::LastStack, Kind::Live) => Some(Kind::Tracer),
            _ => None,
        }
    }

    pub fn make(&self, kind: Kind) -> Box<dyn Backend> {
        match kind {
            #[cfg(tracer)]
            Kind::Tracer | Kind::AllocationTracker => match Tracer::new(self.stacks.clone()) {
                tracer if kind == Kind::Tracer => Box::new(tracer),
                tracer => Box::new(AllocationTracker(tracer)),
            },
            Kind::Stub if let Some(guest) = &self.guest => {
                Box::new(Stub::new(self.gdb.clone(), guest.clone()))
            }
            Kind::Untraced => Box::new(Untraced),
            _ => Box::new(Live {
                installation: self.gdb.clone(),
                executable: self.executable.clone(),
                reuse: self.reuses_gdb,
                tracks_throws: kind == Kind::ThrowTracker,
                warm: None,
            }),
        }
    }

    /// A backend that forks its runs from a snapshot of this execution, or why there can be none.
    pub fn fork_server(&self, _execution: Execution) -> Result<Box<dyn Backend>, String> {
        #[cfg(tracer)]
        if self.usual() == Kind::Tracer {
            return match ForkServer::start(Tracer::new(self.stacks.clone()), _execution) {
                Ok(server) => Ok(Box::new(server)),
                Err(unfit) => Err(unfit.to_string()),
            };
        }
        Err(UNDER_GDB.into())
    }
}

/// A backend that adds to `read` the offsets at which a run reads its input, where there is one.
pub(super) fn read_tracker(_read: &mut Vec<Range<u64>>) -> Option<Box<dyn Backend + '_>> {
    #[cfg(tracer)]
    return Some(Box::new(ReadTracker { read: _read }));
    #[allow(unreachable_code)]
    None
}

pub(super) const UNDER_GDB: &str = "runs under GDB cannot be forked";
