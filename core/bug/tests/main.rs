//! The rules for bugs, tested without running anything.

mod annotations;
mod bisecting;
mod grouping;
mod matcher;
mod verdicts;
