//! GDB's answer for each fingerprint, asked for once.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::core_file::Core;
use super::unwind::Fingerprint;
use crate::backend::fault::{Fault, Termination};
use crate::gdb::backtrace::Backtrace;
use crate::gdb::post_mortem::PostMortem;
use crate::gdb::process::Installation;
use crate::process::Cancel;
use crate::process::ExecError;
use crate::process::module::Modules;
use crate::util::sync::lock;

/// A target with endless different stacks must not fill the memory.
const MOST_REMEMBERED: usize = 2048;

/// A stack as the tracer found it.
pub(super) enum Stack {
    Cached(Arc<Backtrace>),
    /// GDB must look at the core. Its answer may be cached under the fingerprint, if any.
    New(Box<Core>, Option<Fingerprint>),
}

/// Shared by the tracers of one target.
pub struct StackCache {
    known: Mutex<HashMap<Fingerprint, Arc<Backtrace>>>,
    gdb: Mutex<PostMortem>,
}

impl StackCache {
    pub fn new(gdb: Installation) -> Self {
        Self {
            known: Mutex::default(),
            gdb: Mutex::new(PostMortem::new(gdb)),
        }
    }

    /// Has GDB start and read the program's symbols in the background.
    pub fn warm_up(&self, executable: &Path) -> Result<(), ExecError> {
        lock(&self.gdb).warm_up(executable)
    }

    pub(super) fn get(&self, fingerprint: &Fingerprint) -> Option<Arc<Backtrace>> {
        lock(&self.known).get(fingerprint).cloned()
    }

    pub(super) fn name(
        &self,
        termination: Termination<Stack>,
        modules: &Modules,
        cancel: &Cancel,
    ) -> Result<Termination, ExecError> {
        Ok(match termination {
            Termination::Exit(status) => Termination::Exit(status),
            Termination::Fault(fault) => Termination::Fault(Box::new(Fault {
                stack: self.backtrace(fault.stack, modules, cancel)?,
                site: fault.site,
            })),
        })
    }

    fn backtrace(
        &self,
        stack: Stack,
        modules: &Modules,
        cancel: &Cancel,
    ) -> Result<Arc<Backtrace>, ExecError> {
        let (core, fingerprint) = match stack {
            Stack::Cached(backtrace) => return Ok(backtrace),
            Stack::New(core, fingerprint) => (core, fingerprint),
        };
        let mut gdb = lock(&self.gdb);
        // Another worker may have asked the same while we waited for GDB.
        if let Some(backtrace) = fingerprint.as_ref().and_then(|print| self.get(print)) {
            return Ok(backtrace);
        }
        let backtrace = Arc::new(gdb.examine(&core.bytes, &core.space, modules, cancel)?);
        if let Some(fingerprint) = fingerprint {
            let mut known = lock(&self.known);
            if known.len() == MOST_REMEMBERED {
                known.clear();
            }
            known.insert(fingerprint, backtrace.clone());
        }
        Ok(backtrace)
    }
}
