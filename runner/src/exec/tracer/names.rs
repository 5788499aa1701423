//! GDB's answer for each fingerprint, asked for once.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::capture::Stack;
use super::unwind::Fingerprint;
use crate::exec::ExecError;
use crate::exec::cancel::Ticket;
use crate::exec::fault::{Backtrace, Fault, Outcome};
use crate::exec::module::Modules;
use crate::gdb::{Installation, PostMortem};
use crate::util::sync::lock;

/// A target with endless different stacks must not fill the memory.
const MOST_REMEMBERED: usize = 2048;

pub(in crate::exec) struct Names {
    known: Mutex<HashMap<Fingerprint, Arc<Backtrace>>>,
    gdb: Mutex<PostMortem>,
}

impl Names {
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

    /// Whether GDB has yet to name its first stack.
    pub fn is_cold(&self) -> bool {
        lock(&self.known).is_empty()
    }

    pub(super) fn recall(&self, fingerprint: &Fingerprint) -> Option<Arc<Backtrace>> {
        lock(&self.known).get(fingerprint).cloned()
    }

    pub fn name(
        &self,
        outcome: Outcome<Stack>,
        modules: &Modules,
        ticket: &Ticket,
    ) -> Result<Outcome, ExecError> {
        Ok(match outcome {
            Outcome::Exit(status) => Outcome::Exit(status),
            Outcome::Fault(fault) => Outcome::Fault(Box::new(Fault {
                stack: self.backtrace(fault.stack, modules, ticket)?,
                site: fault.site,
            })),
        })
    }

    fn backtrace(
        &self,
        stack: Stack,
        modules: &Modules,
        ticket: &Ticket,
    ) -> Result<Arc<Backtrace>, ExecError> {
        let (core, fingerprint) = match stack {
            Stack::Familiar(backtrace) => return Ok(backtrace),
            Stack::Awaited(print) => return self.recall(&print).ok_or(ExecError::Cancelled),
            Stack::New(core, fingerprint) => (core, fingerprint),
        };
        let mut gdb = lock(&self.gdb);
        // Another worker may have asked the same while we waited for GDB.
        if let Some(backtrace) = fingerprint.as_ref().and_then(|print| self.recall(print)) {
            return Ok(backtrace);
        }
        let backtrace = Arc::new(gdb.examine(&core.bytes, &core.space, modules, ticket)?);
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
