//! Ending one caller's runs, and nobody else's.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::ExecError;

/// The flags of a run's caller. Setting any of them ends the run. The default has none.
#[derive(Clone, Default)]
pub struct Cancel(Vec<Arc<AtomicBool>>);

impl Cancel {
    pub fn on<const N: usize>(flags: [&Arc<AtomicBool>; N]) -> Self {
        Self(flags.map(Arc::clone).into())
    }

    pub fn check(&self) -> Result<(), ExecError> {
        match self.0.iter().any(|flag| flag.load(Ordering::Relaxed)) {
            true => Err(ExecError::Cancelled),
            false => Ok(()),
        }
    }
}
