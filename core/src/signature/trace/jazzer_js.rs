//! Jazzer.js's findings.
//!
//! It prints `==PID== `, and then either `Uncaught Exception: ` and an error as V8 writes it, or the
//! title that a bug detector gave to its finding. A stack follows if the finding has one.

use super::exception::Exception;
use super::node;
use crate::signature::printed_stack::without_process_mark;

const UNCAUGHT: &str = "== Uncaught Exception: ";
const FINDING_STATUS: i32 = 77;

pub(super) fn parse(output: &str, status: i32) -> Option<Vec<Exception>> {
    if let Some((_, report)) = output.rsplit_once(UNCAUGHT) {
        let report = report.trim_start_matches("Jazzer.js: ");
        return Some(node::chain(&Vec::from_iter(report.lines())));
    }
    if status != FINDING_STATUS {
        return None;
    }
    let lines: Vec<_> = output.lines().collect();
    let marked = |at: usize| Some((at, without_process_mark(lines[at])?.1));
    let mut marked = (0..lines.len()).rev().filter_map(marked);
    let (start, message) = marked.find(|(_, it)| !it.starts_with("ERROR: libFuzzer"))?;
    // The sanitizers and Valgrind mark their lines in the same way.
    let is_checkers = message.starts_with("ERROR") || message.starts_with("WARNING");
    if is_checkers || !message.starts_with(char::is_alphabetic) {
        return None;
    }
    // Whatever follows the title may quote the input.
    let is_value = |c: char| c.is_ascii_digit() || ":'\"`".contains(c);
    let title = message.split(" in ").next()?.split(is_value).next()?;
    let mut chain = node::chain(&lines[start + 1..]);
    chain[0].kind = title.trim_end().into();
    Some(chain)
}
