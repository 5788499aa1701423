//! The callers that are hashed beyond the usual count, where those frames may all be shared helpers.

use super::Frame;
use super::runtime::is_library;

/// The frames below these functions are start-up code, which is the same in every run.
pub const ENTRY_POINTS: [&str; 2] = ["main", "LLVMFuzzerTestOneInput"];

/// How many of the target's own frames are hashed at most, from `culprit` on.
const MOST_CALLERS: usize = 12;

/// The positions of the target's own frames from `culprit` on. They end above a recursion, since the
/// input sets its depth.
pub(super) fn callers(frames: &[&Frame], culprit: usize) -> Vec<usize> {
    let is_entry = |it: &&Frame| (it.bare_function()).is_some_and(|it| ENTRY_POINTS.contains(&it));
    let end = (frames.iter().rposition(is_entry)).map_or(frames.len(), |at| at + 1);
    let own = Vec::from_iter((culprit..end).filter(|&at| !is_library(frames[at])));
    // The direct caller is not compared, since one overload that calls another is not a recursion.
    let recurs = |place: usize| {
        let mut lower = own.iter().skip(place + 2);
        lower.any(|&at| is_same_function(frames[own[place]], frames[at]))
    };
    let count = (0..own.len().min(MOST_CALLERS)).take_while(|&place| !recurs(place));
    own[..count.count()].to_vec()
}

fn is_same_function(a: &Frame, b: &Frame) -> bool {
    let is_named = a.function.is_some() && !a.is_anonymous();
    (&a.function, &a.file) == (&b.function, &b.file)
        && (is_named || (a.line, &a.offset) == (b.line, &b.offset))
}
