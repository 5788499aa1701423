//! GDB's answer for each fingerprint, asked for once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::core_file::Core;
use super::unwind::Fingerprint;
use crate::backend::Execution;
use crate::backend::fault::{Fault, Termination};
use crate::gdb::backtrace::{Backtrace, StackContext};
use crate::gdb::post_mortem::PostMortem;
use crate::gdb::process::Installation;
use crate::process::ExecError;
use crate::util::sync::lock;

/// A target with endless different stacks must not fill the memory.
const MOST_REMEMBERED: usize = 2048;

/// A stack as the tracer found it.
pub(super) enum CapturedStack {
    /// Only its registers are known. It stays intact for as long as a handler runs above it.
    Unread(Box<libc::user_regs_struct>),
    Cached(Arc<Backtrace>),
    /// GDB must look at the core. Its answer may be cached under the fingerprint, if any.
    New(Box<Core>, Option<Fingerprint>),
}

/// Shared by the tracers of one target.
pub struct StackCache {
    known: Mutex<HashMap<Fingerprint, Arc<Backtrace>>>,
    pub(super) gdb: Mutex<PostMortem>,
}

impl StackCache {
    pub fn new(gdb: Installation) -> Self {
        Self {
            known: Mutex::default(),
            gdb: Mutex::new(PostMortem::new(gdb)),
        }
    }

    pub(super) fn get(&self, fingerprint: &Fingerprint) -> Option<Arc<Backtrace>> {
        lock(&self.known).get(fingerprint).cloned()
    }

    pub(super) fn name(
        &self,
        termination: Termination<CapturedStack>,
        execution: Execution,
    ) -> Result<Termination, ExecError> {
        Ok(match termination {
            Termination::Exit(status) => Termination::Exit(status),
            Termination::Hang(threads) => Termination::Hang(threads),
            Termination::Allocator(process, stack) => Termination::Allocator(process, stack),
            Termination::Fault(fault) => Termination::Fault(Box::new(Fault {
                stack: self.backtrace(fault.stack, execution)?,
                details: fault.details,
            })),
        })
    }

    fn backtrace(
        &self,
        stack: CapturedStack,
        execution: Execution,
    ) -> Result<Arc<Backtrace>, ExecError> {
        let (core, fingerprint) = match stack {
            CapturedStack::Unread(_) => {
                return Err(ExecError::Trace(std::io::Error::other(
                    "it ended before its stack was read",
                )));
            }
            CapturedStack::Cached(backtrace) => return Ok(backtrace),
            CapturedStack::New(core, fingerprint) => (core, fingerprint),
        };
        let mut gdb = lock(&self.gdb);
        // Another worker may have asked the same while we waited for GDB.
        if let Some(backtrace) = fingerprint.as_ref().and_then(|print| self.get(print)) {
            return Ok(backtrace);
        }
        let reading = StackContext {
            space: &core.space,
            modules: execution.modules,
            skipped: core.skipped.as_ref(),
            cancel: execution.cancel,
        };
        let backtrace = Arc::new(gdb.examine(&core.bytes, reading)?);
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
