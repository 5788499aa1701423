//! CPython's tracebacks, and Atheris's.

use super::exception::{Exception, frame};
use crate::signature::{DEEP_STACK, Frame};

const HEADER: &str = "Traceback (most recent call last):";
const ATHERIS: &str = "=== Uncaught Python exception: ===";
const LINKS: [&str; 2] = [
    "The above exception was the direct cause of",
    "During handling of the above exception",
];

/// A traceback, and what stood between it and the one before.
struct Block {
    exception: Exception,
    follows_its_cause: bool,
    is_in_group: bool,
    /// Whether its lines are drawn in a box, as a group's are and its members'.
    is_boxed: bool,
}

/// The last exception first, then its causes.
pub(super) fn parse(output: &str, status: i32) -> Option<Vec<Exception>> {
    if let Some((_, report)) = output.rsplit_once(ATHERIS).filter(|_| status != 0) {
        return atheris(report);
    }
    let blocks = blocks(
        output
            .contains(HEADER)
            .then_some(output)
            .filter(|_| status == 1)?,
    );
    // The traceback of an exception that was caught begins at the function that caught it.
    let reaches_top = |block: &Block| {
        let outermost = block
            .exception
            .frames
            .last()
            .and_then(|it| it.function.as_deref());
        !block.is_in_group && matches!(outermost, Some("<module>" | "_run_module_as_main"))
    };
    let last = blocks.iter().rposition(reaches_top)?;
    let mut first = last;
    while first > 0 && blocks[first].follows_its_cause {
        first -= 1;
    }
    let member = blocks.get(last + 1).filter(|it| it.is_in_group);
    let chain = blocks[first..=last].iter().rev().chain(member);
    Some(chain.map(|block| block.exception.clone()).collect())
}

/// Atheris prints the type and message first, then the traceback.
fn atheris(report: &str) -> Option<Vec<Exception>> {
    let mut chain: Vec<_> = blocks(report)
        .into_iter()
        .rev()
        .map(|it| it.exception)
        .collect();
    let name = report.lines().find_map(type_name)?;
    let last = chain.first_mut()?;
    (last.kind, last.stack_exhausted) = (format!("uncaught {name}"), name == "RecursionError");
    Some(chain)
}

fn blocks(output: &str) -> Vec<Block> {
    let (mut blocks, mut is_linked, mut is_open) = (Vec::<Block>::new(), false, false);
    let mut lines = output.lines().peekable();
    while let Some(whole) = lines.next() {
        let line = whole.trim_start().strip_prefix("| ").unwrap_or(whole);
        if line.ends_with(HEADER) {
            blocks.push(Block {
                exception: Exception {
                    kind: "uncaught exception".into(),
                    ..Exception::default()
                },
                follows_its_cause: std::mem::take(&mut is_linked),
                is_in_group: line != whole,
                is_boxed: line != whole || line.contains("+ Exception Group "),
            });
            is_open = true;
        }
        is_linked |= LINKS.iter().any(|link| line.starts_with(link));
        let Some(Block { exception, .. }) = blocks
            .last_mut()
            .filter(|it| is_open && it.is_boxed == (line != whole))
        else {
            continue;
        };
        if let Some(frame) = file_line(line) {
            exception.frames.push(frame);
        } else if let Some(times) = repeats(line) {
            let last = exception.frames.last().cloned();
            exception
                .frames
                .extend(last.into_iter().cycle().take(times.min(DEEP_STACK)));
        } else if let Some(name) = type_name(line).filter(|_| !exception.frames.is_empty()) {
            exception.kind = format!("uncaught {name}");
            exception.stack_exhausted = name == "RecursionError";
            // Another thread's line may look like a type. Then the traceback goes on after it.
            let goes_on = |next: &&str| {
                file_line(next).is_some()
                    || next.starts_with("    ")
                    || type_name(next).is_some_and(is_usual)
            };
            is_open = !is_usual(name) && line == whole && lines.peek().is_some_and(goes_on);
        }
    }
    blocks
        .iter_mut()
        .for_each(|it| it.exception.frames.reverse());
    blocks
}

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
    let is_class =
        name.contains('.') || name.trim_start_matches('_').starts_with(char::is_uppercase);
    let is_plain = name.contains(char::is_lowercase)
        && !name.ends_with('.')
        && !name.starts_with(char::is_numeric);
    (is_name && is_class && is_plain).then_some(name)
}
