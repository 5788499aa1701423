//! End-to-end tests: the real binary, real GDB and real sockets.

mod support;

mod bad_input;
mod minimize;
