//! The frames that repeat in a runaway recursion.

use std::collections::BTreeMap;

use super::rules::identity;
use super::runtime::in_runtime_module;
use super::{Frame, Signature};

/// Appended to a frame of a signature that is part of a recursion.
pub(super) const REPEATS: &str = " (repeats)";
/// How often a frame must occur to count as part of a recursion.
const LEAST_OCCURRENCES: usize = 4;
/// In a trace of fewer frames, such as Node's usual ten, twice is enough if all of them repeat.
const SHORT_TRACE: usize = 32;

/// One position for each `key` that repeats, in an order that does not depend on which is on top.
pub(super) fn cycle(frames: &[&Frame], key: fn(&Frame) -> String) -> Vec<usize> {
    // Skip the top eighth, which may hold any helper that happened to reach the end of the stack.
    let settled = frames.len() / 8;
    let mut seen = BTreeMap::new();
    for (at, frame) in frames.iter().enumerate().skip(settled) {
        seen.entry(key(frame)).or_insert((at, 0)).1 += 1;
    }
    let is_all = frames.len() < SHORT_TRACE && seen.values().all(|&(_, count)| count > 1);
    let repeating = (seen.into_values()).filter(|&(_, count)| is_all || count >= LEAST_OCCURRENCES);
    repeating.map(|(at, _)| at).collect()
}

/// Like [`identity`], but the same anywhere in one function. Only its place identifies a function
/// that has no name, or one whose name depends on the machine's debug symbols.
pub(super) fn function_identity(frame: &Frame) -> String {
    match (
        &frame.function,
        frame.file_name().or(frame.module.as_deref()),
    ) {
        (Some(name), Some(file)) if !frame.is_anonymous() && !in_runtime_module(frame) => {
            format!("{name} {file}")
        }
        _ => identity(frame),
    }
}

impl Signature {
    /// Whether it holds only the frames that repeat, as that of an exhausted stack does.
    pub fn is_recursion(&self) -> bool {
        self.frames.first().is_some_and(|it| it.ends_with(REPEATS))
    }

    /// If the stack was exhausted, the target's own functions among the `hashed` frames. Recursions
    /// that share one are stopped by a single limit on the depth there, whatever else they call.
    pub fn recursive_functions(&self, hashed: &[Frame]) -> Vec<String> {
        let own = hashed
            .iter()
            .filter(|it| self.is_recursion() && !it.is_language_code());
        own.map(function_identity).collect()
    }
}
