//! The rules that turn a backtrace into a signature. `README.md` in this folder gives their reasons.

use super::callers::callers;
use super::recursion::{REPEATS, cycle, function_identity};
use super::runtime::{handover, in_runtime_module, is_c_header, is_library, is_runtime};
use super::{Frame, Signature, WITH_CALLERS, hash};

pub const DEFAULT_FRAMES: u8 = 5;

/// Backtraces are cut off at this depth, and one that reaches it counts as runaway recursion.
pub const DEEP_STACK: usize = 256;

/// How many frames a runtime may take up when it has no symbols to be recognized by.
const NAMELESS_RUNTIME: usize = 20;

/// Functions in which a program waits for, or sends itself, a signal at a place of its choosing.
const SIGNAL_POINTS: &[&str] = &[
    "raise",
    "gsignal",
    "kill",
    "pthread_kill",
    "sigqueue",
    "pause",
    "sigsuspend",
];

/// What a function calls on finding its stack protector overwritten.
const CANARY_CHECK: &str = "stack_chk_fail";

/// Why a target stopped, as far as that decides which frames are hashed.
#[derive(Clone, Debug, Default)]
pub struct StopCause {
    /// The signal's name, the sanitizer's error, or the like.
    pub kind: String,
    /// The target aborted on purpose, so the top frames are those of `abort` and its callers.
    pub deliberate: bool,
    /// A sanitizer or Rust's runtime reported it, so their frames are on the stack even if none can
    /// be recognized.
    pub announced: bool,
    /// The target ran out of stack.
    pub stack_exhausted: bool,
    /// How many frames lie above the one that called the project's own noreturn helpers, such as a
    /// `CHECK`. `None` under the rules that do not look for them.
    pub helper_frames: Option<usize>,
    /// The top of the stack may be shared helpers of unknown depth, such as wrappers of `malloc`.
    pub through_helpers: bool,
}

/// The user's choices about what a signature covers.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// How many frames to hash.
    pub frames: usize,
    /// Hash the top frames just as they are, as the CERT note does.
    pub literal: bool,
}

impl Rules {
    /// Names a crash, and marks the frames of `backtrace` that the name covers.
    pub fn sign(
        &self,
        cause: &StopCause,
        backtrace: &mut [Frame],
        is_ignored: impl Fn(&Frame) -> bool,
    ) -> Signature {
        let stack: Vec<(usize, &Frame)> = (backtrace.iter().enumerate())
            .filter(|(_, frame)| !is_ignored(frame))
            .collect();
        let frames: Vec<&Frame> = stack.iter().map(|&(_, frame)| frame).collect();

        let runaway = !self.literal && (cause.stack_exhausted || backtrace.len() >= DEEP_STACK);
        // The input chooses among a function's recursive calls, and any of them can exhaust the stack.
        let in_cycle = if cause.stack_exhausted {
            function_identity
        } else {
            identity
        };
        let cycle = if runaway {
            cycle(&frames, in_cycle)
        } else {
            Vec::new()
        };
        let (mut top, culprit) = if self.literal {
            ((0..self.frames.min(frames.len())).collect(), 0)
        } else if cause.stack_exhausted && !cycle.is_empty() {
            // The top frames are left out, since the stack may run out anywhere in the cycle.
            (Vec::new(), 0)
        } else {
            let (top, culprit) = self.telling_frames(cause, &frames);
            match cause.helper_frames {
                Some(depth) => {
                    let entry = stack.partition_point(|&(at, _)| at < depth);
                    self.past_helpers(cause, &frames, top, culprit, entry)
                }
                None => (top, culprit),
            }
        };

        let usual = top.len();
        // A user who lowers `--frames` wants different callers to count as one crash.
        if cause.through_helpers
            && !self.literal
            && !runaway
            && self.frames >= DEFAULT_FRAMES.into()
        {
            let last = top.iter().max().copied();
            let further = callers(&frames[..before_interruption(&frames)], culprit);
            top.extend(further.into_iter().filter(|&at| Some(at) > last));
        }

        let culprit = match top.is_empty() {
            // A recursion is named after a function that has a name.
            true => cycle.iter().position(|&at| !frames[at].is_anonymous()),
            false => top.iter().position(|&at| at == culprit),
        };
        let mut identities: Vec<String> = top.iter().map(|&at| identity(frames[at])).collect();
        let mut labels: Vec<String> = top.iter().map(|&at| label(frames[at])).collect();
        identities.extend(cycle.iter().map(|&at| in_cycle(frames[at]) + REPEATS));
        labels.extend(cycle.iter().map(|&at| label(frames[at]) + REPEATS));

        let hashed: Vec<usize> = top.iter().chain(&cycle).map(|&at| stack[at].0).collect();
        for at in hashed {
            backtrace[at].hashed = true;
        }
        Signature {
            hash: hash(&cause.kind, &identities),
            kind: cause.kind.clone(),
            frames: labels,
            culprit: culprit.filter(|&place| place > 0).map(|place| place as u32),
            detail: (top.len() > usual).then(|| WITH_CALLERS.into()),
        }
    }

    /// Moves the blame down to `entry`, and past the C library's headers. Frames are added only if
    /// those in `top` do not reach the culprit's caller, so most hashes are the same either way.
    fn past_helpers(
        &self,
        cause: &StopCause,
        frames: &[&Frame],
        mut top: Vec<usize>,
        first_own: usize,
        entry: usize,
    ) -> (Vec<usize>, usize) {
        let frames = &frames[..before_interruption(frames)];
        let is_own = |&at: &usize| !is_library(frames[at]) && !is_c_header(frames[at]);
        let culprit = (first_own.max(entry)..frames.len())
            .find(is_own)
            .unwrap_or(first_own);
        // An inlined helper cannot be recognized, so the function that holds it must be hashed.
        let is_inlined = |&at: &usize| {
            let is_c = frames[at]
                .file
                .as_ref()
                .is_some_and(|it| !it.ends_with(".rs"));
            cause.deliberate
                && is_c
                && address(frames[at]).is_some()
                && address(frames[at]) == address(frames[at + 1])
        };
        let host = culprit
            + (culprit..frames.len().saturating_sub(1))
                .take_while(is_inlined)
                .count();
        let caller = if culprit > first_own { culprit + 1 } else { 0 };
        let needed = host.max(caller.min(culprit + self.frames - 1));
        let is_canary = top == [first_own] && self.frames > 1;
        if !is_canary && needed > first_own && needed < frames.len() && !top.contains(&needed) {
            top.extend(first_own..frames.len().min((culprit + self.frames).max(needed + 1)));
            top.sort_unstable();
            top.dedup();
        }
        (top, culprit)
    }

    /// The positions of the frames to hash, and the position of the frame to name the crash after.
    fn telling_frames(&self, cause: &StopCause, frames: &[&Frame]) -> (Vec<usize>, usize) {
        let frames = &frames[..before_interruption(frames)];
        let handover = if cause.deliberate {
            handover(frames)
        } else {
            0
        };
        let Some(own) = (handover..frames.len()).find(|&at| !is_runtime(frames[at])) else {
            return (
                (0..frames.len().min(self.frames + NAMELESS_RUNTIME)).collect(),
                0,
            );
        };
        // The C++ library's templates are hashed, but must not use up the count.
        let culprit = (own..frames.len())
            .find(|&at| !is_library(frames[at]))
            .unwrap_or(own);
        // The overflowed buffer belongs to this function, and its callers' frames may be overwritten.
        if frames[..own]
            .iter()
            .any(|frame| is_named(frame, &[CANARY_CHECK]))
        {
            return (vec![own], own);
        }
        let runtime_may_be_linked_in = cause.announced || (cause.deliberate && own == 0);
        let extra = match frames[culprit].function {
            None if runtime_may_be_linked_in => NAMELESS_RUNTIME,
            _ => 0,
        };
        // A fault inside the runtime is the crash itself, so there those frames stay.
        let start = if cause.deliberate { own } else { 0 };
        let end = frames.len().min(culprit + self.frames + extra);
        // A panic hook or a terminate handler may have a bug of its own.
        let hooks =
            (0..handover).filter(|&at| frames[at].file.is_some() && !is_library(frames[at]));
        (
            hooks
                .chain(start..end)
                .chain(caller_behind_library(frames, end))
                .collect(),
            culprit,
        )
    }
}

/// If the hashed frames end inside a library, as they do below a callback from a sort, the
/// function that called into it.
fn caller_behind_library(frames: &[&Frame], end: usize) -> Option<usize> {
    let caller = (end.checked_sub(1)?..frames.len()).find(|&at| !is_library(frames[at]))?;
    // These two start every program, so they say nothing unless they are the target's own source.
    let is_telling = frames[caller].file.is_some()
        || frames[caller]
            .function
            .as_deref()
            .is_some_and(|name| !["_start", "main"].contains(&name));
    (caller >= end && is_telling).then_some(caller)
}

/// Whether the frame's function is one of `names`, under any of the C library's aliases.
fn is_named(frame: &Frame, names: &[&str]) -> bool {
    let name = frame.bare_function().unwrap_or_default();
    names.contains(&name.trim_start_matches("__GI_").trim_start_matches('_'))
}

/// How many frames lie above code that a signal interrupted at an arbitrary point.
fn before_interruption(frames: &[&Frame]) -> usize {
    let is_signal_point = |frame: &&Frame| is_named(frame, SIGNAL_POINTS);
    (1..=frames.len())
        .find(|&end| {
            frames[end - 1].function.as_deref() == Some(Frame::SIGNAL_TRAMPOLINE)
                && !frames[end..].iter().take(3).any(is_signal_point)
        })
        .unwrap_or(frames.len())
}

fn source_line(frame: &Frame) -> Option<String> {
    let function = frame.function.as_deref().unwrap_or("??");
    Some(format!("{function} {}:{}", frame.file_name()?, frame.line?))
}

fn address(frame: &Frame) -> Option<String> {
    Some(format!(
        "{}+{}",
        frame.module.as_deref()?,
        frame.offset.as_deref()?
    ))
}

/// What is hashed for a frame. A runtime library's names depend on the machine's debug symbols.
pub(super) fn identity(frame: &Frame) -> String {
    let line = if in_runtime_module(frame) {
        None
    } else {
        source_line(frame)
    };
    line.or_else(|| address(frame))
        .or_else(|| frame.function.clone())
        .unwrap_or_default()
}

/// What is shown for a frame.
fn label(frame: &Frame) -> String {
    source_line(frame).unwrap_or_else(|| match (&frame.function, address(frame)) {
        (Some(function), Some(address)) => format!("{function} {address}"),
        _ => identity(frame),
    })
}
