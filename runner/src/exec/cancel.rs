//! Ending the runs that are in flight, without touching later ones.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::ExecError;

#[derive(Default)]
pub(super) struct Canceller(Arc<AtomicU64>);

/// Tells one run whether it has been cancelled.
#[derive(Clone)]
pub(crate) struct Ticket {
    cancellations: Arc<AtomicU64>,
    at_issue: u64,
}

impl Canceller {
    pub fn cancel(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub fn ticket(&self) -> Ticket {
        Ticket {
            cancellations: self.0.clone(),
            at_issue: self.0.load(Ordering::Relaxed),
        }
    }
}

impl Ticket {
    pub fn check(&self) -> Result<(), ExecError> {
        match self.cancellations.load(Ordering::Relaxed) == self.at_issue {
            true => Ok(()),
            false => Err(ExecError::Cancelled),
        }
    }
}
