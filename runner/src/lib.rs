//! The native half of unflip. It is a library only for the sake of its own benchmarks and fuzzers.

// Much of what reads a process serves only the tracer.
#![cfg_attr(not(tracer), allow(dead_code))]

pub mod assets;
mod backend;
mod class;
pub mod cli;
pub mod demo;
pub mod drive;
pub mod exec;
mod explain;
pub mod format;
pub mod gdb;
pub mod pair;
mod process;
pub mod report;
pub mod server;
pub mod session;
pub mod triage;
mod util;
