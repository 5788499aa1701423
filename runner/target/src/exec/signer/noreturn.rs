//! Finds the frames of a project's noreturn helpers, such as a `CHECK` or a `die`, so that their
//! caller is blamed.
//!
//! Names are not used. A function is such a helper if it can never return and is called from
//! several places. One with a single caller is the bug itself, or a link in a chain of helpers. A
//! logger that aborts on one level of message counts as noreturn where it is given that level.

use unflip_core::signature::{DEFAULT_FRAMES, Frame, is_runtime};

use crate::gdb::backtrace::HelperFrames;
use crate::process::code::CallEnd;
use crate::process::module::CodeAddress;
use crate::process::origins::{ValueOrigin, ValueOrigins};

/// If one of these is on a crashing stack, it did not return. The compiler knows that only of
/// `abort`.
const ENDS_THE_RUN: [&str; 5] = ["abort", "raise", "gsignal", "kill", "pthread_kill"];
/// In the names of the parts that a compiler splits off a function.
const PARTS: [&str; 4] = [".cold", ".part.", "closure", "panic_cold"];
/// How many calls down the stack anything is followed.
const MOST_CALLS: usize = 16;

pub(super) fn find(frames: &[Frame], places: &[Option<CodeAddress>]) -> HelperFrames {
    let Some(first_own) = frames.iter().position(|frame| !is_runtime(frame)) else {
        return HelperFrames::NONE;
    };
    let callee = (first_own.checked_sub(1))
        .and_then(|at| frames[at].bare_function())
        .unwrap_or_default();
    let is_noreturn = ENDS_THE_RUN.contains(&callee.trim_start_matches("__GI_"))
        || callee.contains("::panicking::");
    // A failed assert or a panic belongs to its own line, whichever arguments its function was
    // given.
    let is_assert = callee.contains("__assert") || callee.contains("::panicking::");
    let depth = depth(frames, places, first_own, is_noreturn, is_assert);
    let is_unbounded = depth == 0
        && !callee.contains("__assert")
        && places[first_own]
            .as_ref()
            .is_some_and(|it| only_gives_up(it, is_noreturn))
        && forks_below(&frames[first_own..], &places[first_own..]);
    match is_unbounded {
        true => HelperFrames::Unbounded,
        false => HelperFrames::Frames(depth),
    }
}

/// Whether the function here never returns, and was not split off from one that does.
fn only_gives_up(place: &CodeAddress, is_noreturn: bool) -> bool {
    let symbol = (place.module.code()).and_then(|code| code.text.symbol(place.address));
    let is_whole = match symbol {
        Some(name) => PARTS.iter().all(|it| !name.contains(it)),
        None => place.callers() == Some(1),
    };
    is_whole && place.call_end(is_noreturn) != CallEnd::Returns
}

/// Whether two bugs can share the first frames, as there may be several ways into the last of them.
fn forks_below(frames: &[Frame], places: &[Option<CodeAddress>]) -> bool {
    let callers = frames.iter().skip(1);
    let lower = places
        .iter()
        .zip(callers)
        .skip(usize::from(DEFAULT_FRAMES) - 1);
    let mut called_by_own = lower
        .take(MOST_CALLS)
        .filter(|(_, caller)| !is_runtime(caller));
    // With no call to be seen, it is reached through a pointer or by a jump.
    called_by_own
        .any(|(place, _)| matches!(place.as_ref().and_then(CodeAddress::callers), Some(0 | 2)))
}

/// How many frames lie above the one that called the noreturn helpers, going down from `level`.
fn depth(
    frames: &[Frame],
    places: &[Option<CodeAddress>],
    mut level: usize,
    mut is_noreturn: bool,
    is_assert: bool,
) -> usize {
    let has_musl = |it: &CodeAddress| it.module.elf.as_ref().is_some_and(|elf| elf.has_musl);
    let in_musl = |place: &&Option<CodeAddress>| {
        place
            .as_ref()
            .is_some_and(|it| has_musl(it) && !it.has_unwind_tables())
    };
    let mut depth = places.iter().take_while(in_musl).count();
    let mut is_unbroken = true;
    let calls = Vec::from_iter(places[level..].chunk_by(|a, b| a == b));
    let mut given_up = 0;
    for (at, inlined) in calls.iter().enumerate() {
        let is_library = is_runtime(&frames[level + inlined.len() - 1]);
        level += inlined.len();
        let place = inlined[0].as_ref().filter(|_| !is_library);
        let code = place.and_then(|place| Some((place.module.code()?, place.address)));
        let mut call_end = place.map_or(CallEnd::Returns, |it| it.call_end(is_noreturn));
        if call_end == CallEnd::Returns && is_unbroken && !is_assert && at >= given_up {
            given_up = at + noreturn_by_constant(&calls[at..], is_noreturn).unwrap_or(0);
        }
        if at < given_up {
            call_end = CallEnd::Aborts;
        }
        is_noreturn = call_end != CallEnd::Returns;
        // As in `void expect(int ok) { if (!ok) die(); }`, where the caller has made the test.
        let is_guard = is_unbroken
            && !is_noreturn
            && code.is_some_and(|(code, address)| code.is_guard(address) == Some(true));
        is_unbroken &= is_noreturn;
        // A fatal log message may abort inside a function that all messages use.
        if (is_unbroken || is_guard || call_end == CallEnd::Aborts)
            && place.and_then(CodeAddress::callers) > Some(1)
        {
            depth = depth.max(level);
        }
    }
    depth
}

/// How many of these calls pass on a constant on which the first of them chose to abort.
fn noreturn_by_constant(calls: &[&[Option<CodeAddress>]], is_noreturn: bool) -> Option<usize> {
    let mut calls = calls.iter().take(MOST_CALLS).map_while(|inlined| {
        let CodeAddress { module, address } = inlined[0].as_ref()?;
        Some((ValueOrigins::of(module.code()?, *address)?, *address))
    });
    let (origins, end) = calls.next()?;
    let mut register = origins.decider(end, is_noreturn)?;
    for (count, (origins, call)) in (1..).zip(calls) {
        match origins.passed(call, register)? {
            ValueOrigin::Constant => return Some(count),
            ValueOrigin::Argument(own) => register = own,
        }
    }
    None
}
