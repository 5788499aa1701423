//! End-to-end tests: the real binary, real GDB and real sockets.

mod support;

mod access;
mod archives;
mod bad_input;
mod containment;
mod downloads;
mod durability;
mod explain;
mod failures;
mod formats;
mod hangs;
mod inputs;
mod launch;
mod leaks;
mod limits;
mod manual;
mod minimize;
mod planted;
mod portability;
mod rebuilt;
mod reliable;
mod remote;
mod report;
mod runtimes;
mod sanitizers;
mod search;
mod sharing;
mod signatures;
mod slow_gdb;
mod snapshot;
mod structure;
mod triage;
mod twins;
mod verify;
