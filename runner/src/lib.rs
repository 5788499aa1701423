//! The command line and the server. They are a library only for the sake of tests and benchmarks.

mod assets;
pub mod cli;
pub mod demo;
pub mod server;
