//! Recorded runs as evidence, and evidence as suspects.
//!
//! There are three kinds of evidence about the instructions on the crash's `path`:
//!
//! - A `population` of crashing and passing runs, each reduced to a `profile`, shows which branches
//!   and values tell the two groups apart.
//! - A `slice` shows what the crash depends on. The runner records a [`RunLog`] of the result and of
//!   a passing file, `align` pairs their steps, and `flow` finds where each value came from.
//! - An `experiment` changes one instruction, and shows whether that stops the crashes.
//!
//! `rank` counts the evidence for each line and function, and `trail` puts it in words.

mod align;
mod arithmetic;
mod attribution;
mod blocks;
mod checks;
pub mod compare;
mod executed;
pub mod experiment;
mod flow;
mod heap_stacks;
mod line_trace;
mod listing;
mod log;
pub mod names;
mod operation;
mod parting;
mod patch;
mod path;
mod population;
mod post_dominators;
mod profile;
pub mod rank;
mod reads;
mod sentences;
pub mod sites;
mod slice;
mod slice_lines;
pub mod storage;
#[cfg(test)]
mod tests;
mod trace;
pub mod trail;

pub use executed::executed_lines;
pub use line_trace::{BuildLines, LineRecorder, LineTrace};
pub use listing::{CodeListing, INPUT, ListedBlock};
pub use log::{Checkpoint, Chunk, ChunkDigests, CrashKind, LogWriter, RecordSink, RunLog};
pub use operation::{MemoryAccess, Operation, REGISTERS, bit, register_number};
pub use parting::BuildComparison;
pub use patch::{CodePatch, PatchKind};
pub use path::CrashPath;
pub use population::{Population, RunEnd, RunSet};
pub use profile::{Profile, Profiler, are_alike};
pub use slice_lines::SliceLines;
pub use trace::RunTrace;
