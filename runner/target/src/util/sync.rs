//! Locks.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic on one thread must not take every other client and session down with it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
