//! One test program, so that the simulated targets are compiled once.

mod auto;
mod cert;
mod changes;
mod flaky;
mod golden;
mod levels;
mod masks;
mod odds;
mod reports;
mod reproduce;
mod seedless;
mod simulation;
mod views;
