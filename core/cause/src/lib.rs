//! Recorded runs as evidence, and evidence as suspects.
//!
//! For each survivor there are two inputs that differ in it alone, of which one crashes. The runner
//! records a [`Log`] of each. `align` pairs their steps, `flow` finds where each value came from,
//! and `slice` walks back from the crash along what differs. `findings` reads that as clues about
//! source lines, and `trail` chooses among them.

mod align;
mod arithmetic;
mod checks;
mod clue;
pub mod compare;
mod findings;
mod flow;
mod joins;
mod listing;
mod log;
mod operation;
mod owners;
mod reads;
pub mod sites;
mod slice;
mod trace;
pub mod trail;

pub use clue::Clue;
pub use listing::{Block, INPUT, Listing};
pub use log::{Chunk, Digests, Fault, Log, Sieve};
pub use operation::{Access, Operation, REGISTERS, bit, register_number};
pub use trace::Trace;
