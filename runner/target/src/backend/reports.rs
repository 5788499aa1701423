//! The sanitizer reports that a worker has read, so that a target need not write one twice.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use super::fault::Fault;
use crate::gdb::backtrace::Backtrace;

/// A target with endless different errors must not fill the memory.
const MOST_KNOWN: usize = 256;

/// A digest of all that a signature takes from an error: its kind, its access and its stacks.
pub type ErrorKey = u64;
type SignedFault = Fault<Arc<Backtrace>>;

#[derive(Default)]
pub struct KnownReports {
    /// The fault that ended the first run with each error, and that run's report.
    known: RefCell<HashMap<ErrorKey, (SignedFault, String)>>,
    /// The error of the run under way, with its fault unless it was known.
    current: Cell<Option<(ErrorKey, Option<SignedFault>)>>,
}

impl KnownReports {
    /// If the error is known, the run may end now, in the fault that this returns.
    pub fn repeat(&self, key: ErrorKey) -> Option<SignedFault> {
        let fault = self.known.borrow().get(&key)?.0.clone();
        self.current.set(Some((key, None)));
        Some(fault)
    }

    /// Takes note that the run's only error has ended it in `fault`.
    pub fn learn(&self, key: ErrorKey, fault: &SignedFault) {
        self.current.set(Some((key, Some(fault.clone()))));
    }

    /// Call after each run with the report that it `wrote`. Returns the report to sign it by, which
    /// is an earlier run's if this one was ended early.
    pub fn complete(&self, wrote: Option<String>) -> String {
        let mut known = self.known.borrow_mut();
        match (self.current.take(), wrote) {
            (Some((key, None)), _) => known[&key].1.clone(),
            (Some((key, Some(fault))), Some(report)) if known.len() < MOST_KNOWN => {
                known.insert(key, (fault, report.clone()));
                report
            }
            (_, report) => report.unwrap_or_default(),
        }
    }
}
