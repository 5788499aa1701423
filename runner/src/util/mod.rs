//! Plumbing that knows nothing of crashes.

pub mod digest;
pub mod log;
pub mod random;
pub mod sync;
pub mod temporary;
