//! The part of unflip that needs no files, sockets, clocks or processes.

#[doc(hidden)]
pub mod signature;
