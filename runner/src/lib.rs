//! The native half of unflip. It is a library only for the sake of its own benchmarks and fuzzers.

pub mod assets;
pub mod cli;
pub mod demo;
pub mod drive;
pub mod exec;
pub mod gdb;
pub mod pair;
pub mod report;
pub mod server;
pub mod session;
pub mod triage;
mod util;
