//! Telling a project's own way of giving up, such as a `CHECK` or a `die`, from the bug.
//!
//! No name shows it. A function is machinery if it can never return and is called from several
//! places. One with a single caller is the bug itself, or a link in the machinery below it.

use unflip_core::signature::{Frame, is_runtime};

use crate::process::code::Fate;
use crate::process::module::CodeAddress;

/// Calls that a compiler takes to return, but which did not.
const SENDS_SIGNAL: [&str; 4] = ["raise", "gsignal", "kill", "pthread_kill"];

/// How many frames lie above the one that entered the machinery.
pub(super) fn depth(frames: &[Frame], places: &[Option<CodeAddress>]) -> usize {
    let Some(mut level) = frames.iter().position(|frame| !is_runtime(frame)) else {
        return 0;
    };
    let callee = level
        .checked_sub(1)
        .and_then(|at| frames[at].bare_function())
        .unwrap_or_default();
    let mut is_doomed = SENDS_SIGNAL.contains(&callee.trim_start_matches("__GI_"))
        || callee.contains("::panicking::");
    let has_musl = |it: &CodeAddress| it.module.elf.as_ref().is_some_and(|elf| elf.has_musl);
    let in_musl = |place: &&Option<CodeAddress>| {
        place
            .as_ref()
            .is_some_and(|it| has_musl(it) && !it.has_unwind_tables())
    };
    let mut depth = places.iter().take_while(in_musl).count();
    let mut is_unbroken = true;
    for inlined in places[level..].chunk_by(|a, b| a == b) {
        let is_library = is_runtime(&frames[level + inlined.len() - 1]);
        level += inlined.len();
        let place = inlined[0].as_ref().filter(|_| !is_library);
        let code = place.and_then(|place| Some((place.module.code()?, place.address)));
        let fate = code.map_or(Fate::Returns, |(code, address)| {
            code.fate(address, is_doomed)
        });
        is_doomed = fate != Fate::Returns;
        // As in `void expect(int ok) { if (!ok) die(); }`, where the caller has made the test.
        let is_guard = is_unbroken
            && !is_doomed
            && code.is_some_and(|(code, address)| code.is_guard(address) == Some(true));
        is_unbroken &= is_doomed;
        // A fatal log message may abort inside a function that all messages use.
        if (is_unbroken || is_guard || fate == Fate::Aborts)
            && code.is_some_and(|(code, address)| code.has_several_callers(address))
        {
            depth = depth.max(level);
        }
    }
    depth
}
