//! Node's report of an uncaught exception or an unhandled rejection, and Jazzer.js's.

use super::exception::{Exception, frame};
use crate::signature::Frame;
use crate::signature::printed_stack::source_place;

const JAZZER: &str = "== Uncaught Exception: ";
const LONG_LINE: usize = 1000;
/// The source and the caret, and room for another thread's lines.
const HEADING_LINES: usize = 4;

/// The last exception first, then its causes.
pub(super) fn parse(output: &str, status: i32) -> Option<Vec<Exception>> {
    if let Some((_, report)) = output.rsplit_once(JAZZER).filter(|_| status != 0) {
        return Some(chain(&Vec::from_iter(
            report.trim_start_matches("Jazzer.js: ").lines(),
        )));
    }
    let (report, _) = output.rsplit_once("\nNode.js v").filter(|_| status != 0)?;
    // Node itself first shows the place and the line that threw, which `console.error` does not.
    let lines: Vec<_> = report.lines().collect();
    let is_caret = |line: &str| line.contains('^') && line.trim().chars().all(|c| c == '^');
    // Under a very long line there is no caret.
    let ends_heading = |line: &&str| is_caret(line) || line.len() > LONG_LINE;
    let heading = |start: usize| {
        let (_, _, column) =
            source_place(lines[start]).filter(|_| !lines[start].starts_with(' '))?;
        let length = lines[start + 1..]
            .iter()
            .take(HEADING_LINES)
            .position(ends_heading)?;
        column.is_none().then_some((start, start + length + 2))
    };
    let (start, end) = (0..lines.len()).rev().find_map(heading)?;
    let mut chain = chain(&lines[end..]);
    // A value that is not an `Error` has no stack.
    if chain[0].frames.is_empty() {
        let (file, line, _) = source_place(lines[start])?;
        let frames = vec![place("<throw>", file, line)];
        chain = vec![Exception {
            kind: "uncaught value".into(),
            frames,
            ..Exception::default()
        }];
    }
    Some(chain)
}

fn chain(lines: &[&str]) -> Vec<Exception> {
    let mut chain = vec![Exception::default()];
    // An error that is only a property of another is not its cause.
    let mut indent = None;
    for line in lines {
        let (text, last) = (line.trim_start(), chain.len() - 1);
        if let Some(cause) = text.strip_prefix("[cause]: ") {
            chain.push(named(cause).unwrap_or_default());
            indent = None;
        } else if let Some((frame, column)) = text.strip_prefix("at ").and_then(at_line) {
            if *indent.get_or_insert(line.len() - text.len()) == line.len() - text.len() {
                let exception = &mut chain[last];
                exception.column = exception
                    .column
                    .or(column.filter(|_| frame.module.is_none()));
                exception.frames.push(frame);
            }
        } else if indent.is_none() && last == 0 && !chain[0].kind.ends_with("Error") {
            chain[0] = named(line).unwrap_or(chain[0].clone());
        }
    }
    let causes = chain.split_off(1);
    chain.extend(causes.into_iter().filter(|it| !it.frames.is_empty()));
    chain
        .iter_mut()
        .filter(|it| it.kind.is_empty())
        .for_each(|it| it.kind = "uncaught exception".into());
    chain
}

/// Reads `RangeError [ERR_OUT_OF_RANGE]: message`.
fn named(line: &str) -> Option<Exception> {
    let name = line.split(':').next()?.split(" [").next()?;
    let is_name = name.starts_with(char::is_uppercase)
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_name.then(|| Exception {
        kind: format!("uncaught {name}"),
        stack_exhausted: line.contains(": Maximum call stack size exceeded"),
        ..Exception::default()
    })
}

/// Reads `function (file:line:column)` or only the place, and also gives the column.
fn at_line(text: &str) -> Option<(Frame, Option<u32>)> {
    let text = text
        .trim_end_matches([' ', '{', ','])
        .trim_start_matches("async ");
    let (function, whole) = match text.strip_suffix(')').and_then(|it| it.split_once(" (")) {
        Some(named) => named,
        None => ("<anonymous>", text),
    };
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
