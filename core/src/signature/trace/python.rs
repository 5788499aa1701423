//! CPython's tracebacks, and Atheris's.

use super::exception::{Exception, frame};
use crate::signature::{DEEP_STACK, Frame};

const HEADER: &str = "Traceback (most recent call last):";
const ATHERIS: &str = "=== Uncaught Python exception: ===";
const LINKS: [&str; 2] = [
    "The above exception was the direct cause of",
    "During handling of the above exception",
];
/// Up to 3.12, the interpreter prints only this many of the innermost frames. The `traceback`
/// module, with which a program prints an exception that it caught, has no such limit.
const PRINTED_FRAMES: usize = 1000;

/// A traceback, and what stood between it and the one before.
#[derive(Default)]
struct Traceback {
    exception: Exception,
    /// How many frames it has, with those that are folded into a count.
    depth: usize,
    /// Whether the output was so long that its beginning was dropped.
    lacks_header: bool,
    follows_its_cause: bool,
    is_in_group: bool,
    /// Whether its lines are drawn in a box, as a group's are and its members'.
    is_boxed: bool,
}

impl Traceback {
    /// The traceback of an exception that was caught begins at the function that caught it.
    fn reaches_top(&self) -> bool {
        let outermost = self.exception.frames.last();
        let outermost = outermost.and_then(|it| it.function.as_deref());
        let is_cut = self.depth == PRINTED_FRAMES || self.lacks_header && self.depth >= DEEP_STACK;
        !self.is_in_group
            && (is_cut || matches!(outermost, Some("<module>" | "_run_module_as_main")))
    }

    fn set_type(&mut self, name: &str) {
        self.exception = Exception {
            frames: std::mem::take(&mut self.exception.frames),
            ..Exception::uncaught(name, name == "RecursionError")
        };
    }
}

/// The last exception first, then its causes.
pub(super) fn parse(output: &str, status: i32) -> Option<Vec<Exception>> {
    if let Some((_, report)) = output.rsplit_once(ATHERIS) {
        return Some(atheris(report));
    }
    if status != 1 || !output.contains("  File \"") {
        return None;
    }
    let blocks = blocks(output);
    let last = blocks.iter().rposition(Traceback::reaches_top)?;
    let mut first = last;
    while first > 0 && blocks[first].follows_its_cause {
        first -= 1;
    }
    let member = blocks.get(last + 1).filter(|it| it.is_in_group);
    let chain = blocks[first..=last].iter().rev().chain(member);
    Some(chain.map(|block| block.exception.clone()).collect())
}

/// Atheris prints the type and message first, then the traceback. It leaves out the type's module,
/// so both `zlib.error` and `struct.error` are just `error`.
fn atheris(report: &str) -> Vec<Exception> {
    let mut blocks = blocks(report);
    let mut last = blocks.pop().unwrap_or_default();
    let name = report.lines().find_map(type_name);
    name.into_iter().for_each(|name| last.set_type(name));
    let chain = std::iter::once(last).chain(blocks.into_iter().rev());
    chain.map(|block| block.exception).collect()
}

fn blocks(output: &str) -> Vec<Traceback> {
    let mut blocks = vec![Traceback {
        lacks_header: true,
        ..Traceback::default()
    }];
    let (mut is_linked, mut is_open) = (false, true);
    let mut lines = output.lines().peekable();
    while let Some(whole) = lines.next() {
        let line = whole.trim_start().strip_prefix("| ").unwrap_or(whole);
        if line.ends_with(HEADER) {
            blocks.push(Traceback {
                follows_its_cause: std::mem::take(&mut is_linked),
                is_in_group: line != whole,
                is_boxed: line != whole || line.contains("+ Exception Group "),
                ..Traceback::default()
            });
            is_open = true;
        }
        is_linked |= LINKS.iter().any(|link| line.starts_with(link));
        let is_continued = |it: &&mut Traceback| is_open && it.is_boxed == (line != whole);
        let Some(block) = blocks.last_mut().filter(is_continued) else {
            continue;
        };
        let frames = &mut block.exception.frames;
        if let Some(frame) = file_line(line) {
            frames.push(frame);
            block.depth += 1;
        } else if let Some(times) = repeats(line) {
            let last = frames.last().cloned();
            frames.extend(last.into_iter().cycle().take(times.min(DEEP_STACK)));
            block.depth = block.depth.saturating_add(times).min(usize::MAX / 2);
        } else if let Some(name) = type_name(line).filter(|_| !frames.is_empty()) {
            block.set_type(name);
            // Another thread's line may look like a type. Then the traceback goes on after it.
            let goes_on = |next: &&str| {
                file_line(next).is_some()
                    || repeats(next).is_some()
                    || next.starts_with("    ")
                    || type_name(next).is_some_and(is_usual)
            };
            is_open = !is_usual(name) && line == whole && lines.peek().is_some_and(goes_on);
        }
    }
    blocks.retain(|it| !it.lacks_header || it.depth >= DEEP_STACK);
    blocks
        .iter_mut()
        .for_each(|it| it.exception.frames.reverse());
    blocks
}

/// Whether `name` ends as the names of most exceptions do.
fn is_usual(name: &str) -> bool {
    ["Error", "Exception", ".error"]
        .iter()
        .any(|it| name.ends_with(it))
}

fn file_line(line: &str) -> Option<Frame> {
    let (file, rest) = line.split_once("  File \"")?.1.split_once("\", line ")?;
    // The place of a syntax error has no function, and is in the text that was being compiled.
    let (number, function) = rest.split_once(", in ")?;
    let is_installed = file.contains("-packages/");
    let is_library = file.starts_with("<frozen ")
        || file.contains("/atheris/")
        || !is_installed
            && ["/lib/python3", "/lib64/python3", "/lib/pypy3"]
                .iter()
                .any(|it| file.contains(it));
    Some(frame(
        function.trim_end(),
        Some(file),
        number.parse().ok(),
        is_library,
    ))
}

fn repeats(line: &str) -> Option<usize> {
    let rest = line.trim_start().strip_prefix("[Previous line repeated ")?;
    rest.split(' ').next()?.parse().ok()
}

/// A class's name, alone or before a message, as in `KeyError: 7` or `struct.error: ...`.
fn type_name(line: &str) -> Option<&str> {
    let name = line.split_once(": ").map_or(line, |(name, _)| name);
    let is_name = name
        .chars()
        .all(|c| c.is_alphanumeric() || "._<>".contains(c));
    let is_whole =
        name.starts_with(|c: char| c.is_alphabetic() || c == '_') && !name.ends_with('.');
    (is_name && is_whole).then_some(name)
}
