//! End-to-end tests: the real binary, real GDB and real sockets.

mod support;

mod access;
mod bad_input;
mod durability;
mod limits;
mod minimize;
mod remote;
mod report;
mod sharing;
mod triage;
