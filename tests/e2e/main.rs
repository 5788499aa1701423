//! End-to-end tests: the real binary, real GDB and real sockets.

mod support;

mod access;
mod archives;
mod bad_input;
mod containment;
mod durability;
mod failures;
mod inputs;
mod launch;
mod limits;
mod manual;
mod minimize;
mod planted;
mod portability;
mod rebuilt;
mod remote;
mod report;
mod sanitizers;
mod search;
mod sharing;
mod signatures;
mod slow_gdb;
mod snapshot;
mod triage;
