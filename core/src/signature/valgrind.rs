//! Valgrind's errors, and its report of a fatal signal.
//!
//! Every line begins with `==PID== `. An error is a line that is not indented, followed by a stack
//! whose lines are `at 0x1091F9: function (place)` and `by ...`. Further stacks, such as the one that
//! allocated the block, have an indented heading.

use std::collections::HashMap;

use super::printed_stack::{source_place, without_process_mark};
use super::{Crash, ENTRY_POINTS, Frame, MEMORY_LEAK, Rules, StopCause, is_runtime};

const FATAL_SIGNAL: &str = "Process terminating with default action of signal ";
const STACK_OVERFLOW: &str = "Stack overflow in thread";
/// The beginnings of lines that are not indented, but only add to the error above them.
const DETAILS: [&str; 2] = ["Locks held", STACK_OVERFLOW];
/// Parts of the headings that have a stack but are no error.
const NOTES: [&str; 9] = [
    "Warning",
    "WARNING",
    " was created",
    "Open ",
    "This conflicts with",
    "Other segment",
    "are still reachable",
    "are indirectly lost",
    "Required order",
];
/// Where the words of a heading end, and the values that change with the input begin.
const VALUES: [&str; 5] = [" of size", " at 0x", " by thread", "(0x", ":"];

/// One error, or the signal that ended a process.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ValgrindReport {
    /// Such as `invalid read`, `memory-leak` or `SIGSEGV`.
    pub kind: String,
    /// Whether this is a fatal signal. A program goes on after an error.
    pub is_fatal: bool,
    /// Each stack with the line that stands before it. The first is where the error happened.
    stacks: Vec<(String, Vec<Frame>)>,
    text: String,
}

impl ValgrindReport {
    /// All that are in a target's output, in the order of their first lines.
    pub fn find_all(output: &str) -> Vec<Self> {
        if !output.contains("==    at 0x") {
            return Vec::new();
        }
        let (mut messages, mut latest) = (Vec::<Vec<&str>>::new(), HashMap::new());
        for (process, line) in output.lines().filter_map(without_process_mark) {
            let is_detail = line.starts_with(' ') || DETAILS.iter().any(|it| line.starts_with(it));
            match latest.get(&process).filter(|_| is_detail) {
                Some(&at) => Vec::push(&mut messages[at], line),
                None => {
                    latest.insert(process, messages.len());
                    messages.push(vec![line]);
                }
            }
        }
        messages.iter().filter_map(|it| Self::parse(it)).collect()
    }

    fn parse(lines: &[&str]) -> Option<Self> {
        let (kind, is_fatal) = kind(lines[0])?;
        let mut stacks = Vec::<(String, Vec<Frame>)>::new();
        for [before, line] in lines.array_windows() {
            let line = line.trim_start();
            if let Some(frame) = line.strip_prefix("at 0x").and_then(frame) {
                stacks.push((before.trim().into(), vec![frame]));
            } else if let Some((_, frames)) = stacks.last_mut() {
                frames.extend(line.strip_prefix("by 0x").and_then(frame));
            }
        }
        for (_, frames) in &mut stacks {
            let is_entry = |it: &Frame| ENTRY_POINTS.map(Some).contains(&it.bare_function());
            frames.truncate(
                frames
                    .iter()
                    .position(is_entry)
                    .map_or(usize::MAX, |it| it + 1),
            );
        }
        (!stacks.is_empty()).then(|| Self {
            kind,
            is_fatal,
            stacks,
            text: lines.join("\n"),
        })
    }

    /// The crash that this report describes. One call that freed the block is told from another.
    pub fn sign(mut self, rules: &Rules, is_ignored: impl Fn(&Frame) -> bool) -> Crash {
        let (_, mut backtrace) = self.stacks.remove(0);
        let stack_exhausted = self.is_fatal && self.text.contains(STACK_OVERFLOW);
        // With the stack pointer out of bounds, Valgrind shows one frame, whose line is chance.
        if let ([only], true) = (&mut backtrace[..], stack_exhausted) {
            only.line = None;
        }
        // The C library's wrapper of a system call may have any name.
        if let (Some(wrapper), true) = (backtrace.first_mut(), self.kind.starts_with("syscall")) {
            wrapper.module = Some(Frame::STANDARD_LIBRARY.into());
        }
        let cause = StopCause {
            kind: self.kind,
            // Valgrind replaces `memcpy` and the like, so the runtime's frames say nothing of the bug.
            deliberate: true,
            stack_exhausted,
            through_helpers: backtrace.first().is_some_and(is_runtime),
            ..StopCause::default()
        };
        let mut signature = rules.sign(&cause, &mut backtrace, &is_ignored);
        let mut freeing = (self.stacks.into_iter())
            .filter(|(heading, _)| {
                heading.contains(" inside a block ") && heading.ends_with("free'd")
            })
            .flat_map(|(_, frames)| frames);
        if let Some(call) = freeing.find(|it| !it.is_language_code() && !is_ignored(it))
            && !rules.literal
        {
            let words = format!("freed by {}", call.bare_function().unwrap_or_default());
            signature = signature.refined_by(&super::rules::identity(&call), &words);
        }
        Crash {
            signature,
            stack_exhausted,
            backtrace,
            sanitizer_report: Some(self.text),
            ..Crash::default()
        }
    }
}

/// What went wrong, without the values that took part, and whether that is a fatal signal.
fn kind(heading: &str) -> Option<(String, bool)> {
    if let Some(signal) = heading.strip_prefix(FATAL_SIGNAL) {
        return Some((signal.split(['(', ')']).nth(1)?.into(), true));
    }
    if NOTES.iter().any(|it| heading.contains(it)) {
        return None;
    }
    if heading.contains(" lost in loss record ") {
        return Some((MEMORY_LEAK.into(), false));
    }
    // Helgrind begins most of its errors with the thread's number.
    let thread = heading.strip_prefix("Thread #");
    let words = thread
        .and_then(|it| it.split_once(' '))
        .map_or(heading, |it| it.1);
    let values = VALUES.iter().filter_map(|it| words.find(it)).min();
    let is_value =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_digit() || "\"/".contains(c));
    let words = words[..values.unwrap_or(words.len())].split(' ');
    let kind = Vec::from_iter(words.take_while(|it| !is_value(it))).join(" ");
    // Which of a race's two accesses came second is chance.
    let kind = kind.split(" during ").next()?.to_lowercase();
    kind.starts_with(char::is_alphabetic)
        .then_some((kind, false))
}

/// Reads `1091F9: function (file:line)`, `1091F9: function (in module)` or `1091F9: ???`.
fn frame(text: &str) -> Option<Frame> {
    let (address, text) = text.split_once(": ")?;
    let address = u64::from_str_radix(address, 16).ok()?;
    let placed = text.strip_suffix(')').and_then(|it| {
        let start = it.rfind(" (in ").or(it.rfind(" ("))?;
        Some((&it[..start], &it[start + 2..]))
    });
    let Some((function, place)) = placed else {
        return Some(Frame {
            function: Some(Frame::WILD.into()),
            ..Frame::default()
        });
    };
    let module = place
        .strip_prefix("in ")
        .and_then(|it| it.rsplit('/').next());
    let mut frame = Frame {
        function: Some(function.into()),
        module: module.map(Into::into),
        ..Frame::default()
    };
    // A frame with a source line does not name its module, so the C library is known by its names.
    let is_valgrinds = ["vgpreload_", "vg_replace_", "_intercepts.c"];
    let is_library = is_runtime(&frame)
        || function == "(below main)"
        || is_valgrinds.iter().any(|it| place.contains(it));
    if is_library {
        frame.module = Some(Frame::STANDARD_LIBRARY.into());
    } else if let Some(module) = module {
        // Valgrind does not say where a module begins, but an offset in a page does not depend on it.
        let name = if function == "???" { module } else { function };
        frame.function = Some(format!("{name}@{:#05x}", address & 0xfff));
    } else if let Some((file, line, _)) = source_place(place) {
        (frame.file, frame.line) = (Some(file.into()), Some(line));
    }
    Some(frame)
}
