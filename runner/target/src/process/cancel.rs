//! Ending one caller's runs, and nobody else's.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::ExecError;

const POLL: Duration = Duration::from_millis(1);

/// The flags of a run's caller. Setting any of them ends the run. The default has none.
#[derive(Clone, Default)]
pub struct Cancel(Vec<Arc<AtomicBool>>);

impl Cancel {
    pub fn on<const N: usize>(flags: [&Arc<AtomicBool>; N]) -> Self {
        Self(flags.map(Arc::clone).into())
    }

    /// Waits until `ready` gives a value, for something that cannot wake its waiters on a cancel.
    pub fn poll<T>(&self, mut ready: impl FnMut() -> Option<T>) -> Result<T, ExecError> {
        loop {
            match ready() {
                Some(value) => return Ok(value),
                None => self.check().map(|()| std::thread::sleep(POLL))?,
            }
        }
    }

    pub fn check(&self) -> Result<(), ExecError> {
        match self.0.iter().any(|flag| flag.load(Ordering::Relaxed)) {
            true => Err(ExecError::Cancelled),
            false => Ok(()),
        }
    }
}
