//! The native half of unflip. It is a library only for the sake of its own benchmarks and fuzzers.

pub mod assets;
pub mod cli;
pub mod demo;
pub mod drive;
mod encoding;
pub mod exec;
pub mod gdb;
pub mod pair;
mod random;
pub mod report;
pub mod server;
pub mod session;
mod sync;
mod temporary;
pub mod triage;
