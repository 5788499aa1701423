//! Plumbing that knows nothing of crashes.

pub mod encoding;
pub mod random;
pub mod sync;
pub mod temporary;
