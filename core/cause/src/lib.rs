//! Recorded runs as evidence, and evidence as suspects.
//!
//! For each survivor there are two inputs that differ in it alone, of which one crashes. The runner
//! records a [`RunLog`] of each. `align` pairs their steps, `flow` finds where each value came
//! from, and `slice` walks back from the crash along what differs. `clue_finder` reads that as
//! clues about source lines, and `trail` chooses among them.

mod align;
mod arithmetic;
mod attribution;
mod checks;
mod clue;
mod clue_finder;
pub mod compare;
mod executed;
mod flow;
mod listing;
mod log;
mod operation;
mod post_dominators;
mod reads;
pub mod sites;
mod slice;
#[cfg(test)]
mod tests;
mod trace;
pub mod trail;

pub use clue::Clue;
pub use executed::executed_lines;
pub use listing::{CodeListing, INPUT, ListedBlock};
pub use log::{Checkpoint, Chunk, ChunkDigests, CrashKind, LogWriter, RunLog};
pub use operation::{MemoryAccess, Operation, REGISTERS, bit, register_number};
pub use trace::RunTrace;
