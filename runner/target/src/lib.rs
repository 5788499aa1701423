//! Runs the target on a file and says how it ended. It knows no file formats.

// Much of what reads a process serves only the tracer.
#![cfg_attr(not(tracer), allow(dead_code))]

pub mod backend;
pub mod exec;
pub mod gdb;
pub mod process;
pub mod sites;
pub mod util;
