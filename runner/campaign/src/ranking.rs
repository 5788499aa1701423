//! The classes of buckets and bugs, by which they are sorted.

use std::cmp::Reverse;
use std::path::Path;

use unflip_core::class;
use unflip_core::class::CrashClass;
use unflip_core::signature::Crash;
use unflip_session::store;

use super::record::{Attempt, AttemptState, Stack};

/// The one to look at first. Of equals, the earliest.
pub fn worst<'a>(classes: impl IntoIterator<Item = &'a CrashClass>) -> Option<&'a CrashClass> {
    classes.into_iter().min_by_key(|class| class.rank)
}

/// By class, and within a class the one with most files first.
pub fn order(class: Option<&CrashClass>, files: usize) -> (u32, Reverse<usize>) {
    (class.map_or(u32::MAX, |it| it.rank), Reverse(files))
}

/// Whether `stack` should take the place of the one that is `known` for its hash. Files with one
/// signature may fault at different addresses, and which is run first must not matter.
pub fn supersedes(stack: &Stack, known: Option<&Stack>) -> bool {
    let key = |stack: &Stack| {
        stack
            .class
            .clone()
            .map(|it| Reverse((it.rank, it.evidence)))
    };
    known.is_none_or(|known| key(stack) > key(known))
}

/// Release 0.1.0 stored no classes, but the session of each result that it kept has the evidence.
pub fn recall(attempts: &mut [Attempt], sessions: &Path) {
    for attempt in attempts {
        if let AttemptState::Ended(minimized) = &mut attempt.state
            && let Some(kept) = minimized.kept.as_mut().filter(|it| it.class.is_none())
        {
            kept.class = store::listing(&sessions.join(&attempt.session), false).class;
        }
    }
}

/// As much as the signature alone says, for a stack that release 0.1.0 stored.
pub fn by_signature(stack: &Stack) -> CrashClass {
    let crash = Crash {
        signature: stack.signature.clone(),
        backtrace: stack.frames.clone(),
        ..Crash::default()
    };
    class::of(&crash, None)
}
