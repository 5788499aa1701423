//! What people wrote about a campaign's buckets: names, statuses and notes.
//!
//! They are written in many places at once: in any of a bucket's sessions, in the list, on the
//! command line, in a shard or in a baseline. So each carries a stamp, the latest for its place
//! holds, and joining two sets gives the same result in any order and however often it is done.
//! The campaign's [`file`] collects them, and [`journal`] reads them from a session and copies
//! them into one.

pub mod file;
pub mod journal;
mod set;

pub use set::{Annotation, Annotations, Topic, Words};
