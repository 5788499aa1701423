//! Crashes that unflip signs by its own reading of the symbols, while GDB is still reading them.
//!
//! A provisional signature says only whether two such crashes are alike. It is never stored or shown.

use std::fmt;
use std::sync::Arc;

use super::backends::BackendKind;
use super::{Engine, Run};
use crate::backend::fault::{Fault, Termination};
use crate::gdb::backtrace::Backtrace;
use crate::process::output::Output;
use crate::process::{Cancel, ExecError};

/// What it takes to sign a crash again.
pub(super) struct Unconfirmed {
    pub fault: Fault<Arc<Backtrace>>,
    pub output: Output,
}

impl fmt::Debug for Unconfirmed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Unconfirmed")
    }
}

impl Run {
    /// Whether its crash has a provisional signature.
    pub fn is_provisional(&self) -> bool {
        self.unconfirmed.is_some()
    }

    /// How many bytes of the target's output it holds.
    pub fn output_held(&self) -> usize {
        self.output.len() + (self.unconfirmed.as_ref()).map_or(0, |it| it.output.text().len())
    }
}

impl Engine {
    /// Whether GDB has stacks to name for runs that did not wait for it.
    pub fn is_gdb_busy(&self) -> bool {
        self.tracing().is_some_and(|it| it.is_gdb_busy())
    }

    /// Whether the next crash would have to wait for GDB to read symbols, and need not. With a
    /// reference it must, since the reference's ending is added to a signature afterwards.
    pub fn is_gdb_cold(&self) -> bool {
        self.program.reference.is_none()
            && (self.tracing()).is_some_and(|it| !it.has_gdb_answered() || it.is_gdb_busy())
    }

    /// The run as it would have been had it waited for GDB. `None` if only a new run can tell.
    pub fn confirm(&self, run: Run, cancel: &Cancel) -> Result<Option<Run>, ExecError> {
        let Some(Unconfirmed { fault, output }) = run.unconfirmed.as_deref() else {
            return Ok(Some(run));
        };
        let stack = fault.stack.wait_for_gdb(cancel)?;
        let Some(stack) = stack.filter(|_| run.survived.is_none()) else {
            return Ok(None);
        };
        let details = fault.details.clone();
        let termination = Termination::from(Fault { details, stack });
        let modules = self.modules.for_another_worker();
        let (end, ..) = self.sign(Some(&termination), output.clone(), "", None, &modules);
        let run = Run {
            end,
            unconfirmed: None,
            ..run
        };
        let gap = self.signer.gap(&run);
        let next = gap.and_then(|it| self.backends.for_gap(it, BackendKind::Tracer));
        Ok(next.is_none().then_some(run))
    }
}
