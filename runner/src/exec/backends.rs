//! Which backend runs a target. A new way to run is added here.

use std::path::PathBuf;
use std::sync::Mutex;

use super::program::Program;
use super::{EngineChoice, lookup};
use crate::backend::live::Live;
use crate::backend::script::Script;
#[cfg(tracer)]
use crate::backend::tracer::{ForkServer, StackCache, Tracer};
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
    Script,
}

pub(super) struct Backends {
    usual: Mutex<Kind>,
    gdb: Installation,
    executable: PathBuf,
    reuses_gdb: bool,
    #[cfg(tracer)]
    stacks: std::sync::Arc<StackCache>,
}

impl Backends {
    /// Starts GDB, if crashes will need it, without waiting for it to load.
    pub fn choose(program: &Program) -> Result<Self, ExecError> {
        let options = &program.options;
        let usual = match options.engine {
            _ if options.script => Kind::Script,
            EngineChoice::Auto if cfg!(tracer) => Kind::Tracer,
            _ => Kind::Live,
        };
        let gdb = Installation {
            path: lookup::on_path("gdb".as_ref()),
            cwd: program.cwd.clone(),
        };
        if gdb.path.is_none() && (options.expects_crashes() || usual == Kind::Live) {
            return Err(ExecError::NoGdb);
        }
        let backends = Self {
            usual: Mutex::new(usual),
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

    pub fn make(&self, kind: Kind) -> Box<dyn Backend> {
        match kind {
            #[cfg(tracer)]
            Kind::Tracer => Box::new(Tracer::new(self.stacks.clone())),
            Kind::Script => Box::new(Script),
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

pub(super) const UNDER_GDB: &str = "runs under GDB cannot be forked";
