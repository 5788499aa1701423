//! Plumbing that knows nothing of crashes.

pub mod digest;
pub mod disk;
pub mod private;
pub mod random;
pub mod stream;
pub mod sync;
pub mod temporary;
