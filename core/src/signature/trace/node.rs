//! Node's report of an uncaught exception or an unhandled rejection.
//!
//! Only that report ends in a line `Node.js v20.1.0`. It usually begins with a heading: the place
//! that threw, its line of source, and a row of carets. The row is blank or missing where the error
//! lies at the end of the text or far along a line. The error follows as `util.inspect` prints it.

use super::exception::{Exception, frame};
use crate::signature::printed_stack::source_place;
use crate::signature::{DEEP_STACK, Frame};

/// How far below a heading's place its carets may be, with room for another thread's lines.
const HEADING_LINES: usize = 4;

/// The last exception first, then its causes.
pub(super) fn parse(output: &str, _status: i32) -> Option<Vec<Exception>> {
    let (report, after) = output.rsplit_once("\nNode.js v")?;
    let lines: Vec<_> = report.lines().collect();
    let Some((place_line, end)) = heading(&lines) else {
        // A program may log an error and then Node's version, but has then more to say.
        let start = lines.iter().rposition(|line| named(line).is_some())?;
        let chain = chain(&lines[start..]);
        return (after.lines().count() == 1 && !chain[0].frames.is_empty()).then_some(chain);
    };
    let chain = chain(&lines[end..]);
    if !chain[0].frames.is_empty() {
        return Some(chain);
    }
    // A value that is not an `Error` has no stack.
    let (file, line, _) = source_place(place_line)?;
    Some(vec![Exception {
        frames: vec![place("<throw>", file, line)],
        ..Exception::uncaught("value", false)
    }])
}

/// The first line of the last heading, and the position of the line after that heading.
fn heading<'a>(lines: &[&'a str]) -> Option<(&'a str, usize)> {
    let is_frame = |line: &&str| stack_line(line).is_some();
    let is_carets = |line: &&str| line.contains('^') && line.trim().chars().all(|c| c == '^');
    let mut without_carets = None;
    for (at, line) in lines.iter().enumerate().rev() {
        // This stack belongs to an error that the program logged before the report began.
        if without_carets.is_some() && is_frame(line) {
            break;
        }
        if line.starts_with(' ') || !matches!(source_place(line), Some((_, _, None))) {
            continue;
        }
        let below = || (lines[at + 1..].iter().take(HEADING_LINES)).take_while(|it| !is_frame(it));
        if let Some(length) = below().position(is_carets) {
            return Some((line, at + length + 2));
        }
        // Source and messages may end like a place too, so the earliest such heading counts.
        if let Some(length) = below().skip(1).position(|it| it.trim().is_empty()) {
            without_carets = Some((*line, at + length + 3));
        }
    }
    without_carets
}

/// Reads an error and its causes. The result is never empty.
pub(super) fn chain(lines: &[&str]) -> Vec<Exception> {
    let mut chain = vec![Exception::default()];
    // The stack of an error that is only a property of another is indented further.
    let mut stack_indent = None;
    for line in lines {
        let (text, last) = (line.trim_start(), chain.len() - 1);
        let indent = line.len() - text.len();
        if let Some(cause) = text.strip_prefix("[cause]: ") {
            chain.push(named(cause).unwrap_or_default());
            stack_indent = None;
        } else if let Some((frame, column)) = stack_line(line) {
            if *stack_indent.get_or_insert(indent) == indent {
                let exception = &mut chain[last];
                exception.column = exception
                    .column
                    .or(column.filter(|_| frame.module.is_none()));
                exception.frames.push(frame);
            }
        } else if let Some((count, period)) = folded(text) {
            let frames = &mut chain[last].frames;
            let unit = frames[frames.len().saturating_sub(period)..].to_vec();
            let repeated = unit.into_iter().cycle().take(count.min(DEEP_STACK));
            frames.extend(repeated.filter(|_| stack_indent == Some(indent)));
        } else if stack_indent.is_none() && last == 0 && !chain[0].kind.ends_with("Error") {
            chain[0] = named(line).unwrap_or(chain[0].clone());
        }
    }
    let causes = chain.split_off(1);
    chain.extend(causes.into_iter().filter(|it| !it.frames.is_empty()));
    chain
}

/// Reads `... collapsed 196 duplicate lines matching above 2 lines 98 times...` as 196 frames that
/// repeat the last 2. Frames that repeat only once have just the first number.
fn folded(text: &str) -> Option<(usize, usize)> {
    let words = text.strip_prefix("... collapsed ")?.split(' ');
    let mut numbers = words.filter_map(|word| word.parse().ok());
    let count = numbers.next()?;
    Some((count, numbers.next().unwrap_or(count)))
}

/// Reads `RangeError [ERR_OUT_OF_RANGE]: message`.
fn named(line: &str) -> Option<Exception> {
    let name = line.split(':').next()?.split(" [").next()?;
    let is_name = name.starts_with(char::is_uppercase)
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let stack_exhausted = line.contains(": Maximum call stack size exceeded");
    is_name.then(|| Exception::uncaught(name, stack_exhausted))
}

/// Reads `at function (file:line:column)` or `at file:line:column`, and also gives the column.
fn stack_line(line: &str) -> Option<(Frame, Option<u32>)> {
    let text = (line.trim_start().strip_prefix("at ")?)
        .trim_end_matches([' ', '{', ','])
        .trim_start_matches("async ");
    let (function, whole) = match text.strip_suffix(')').and_then(|it| it.split_once(" (")) {
        Some(named) => named,
        None => ("<anonymous>", text),
    };
    // WebAssembly has no lines, only a function's number and an offset in the module.
    if let Some(start) = whole.find("wasm-function[") {
        return Some((frame(&whole[start..], None, None, false), None));
    }
    Some(match source_place(whole) {
        Some((file, line, column)) => (place(function, file, line), column),
        None if whole == text => return None,
        // One of the engine's own functions, such as `JSON.parse (<anonymous>)`.
        None => (frame(function, None, None, true), None),
    })
}

fn place(function: &str, file: &str, line: u32) -> Frame {
    let is_library = file.starts_with("node:") || file.contains("/@jazzer.js/");
    frame(
        function,
        Some(file.trim_start_matches("file://")),
        Some(line),
        is_library,
    )
}
