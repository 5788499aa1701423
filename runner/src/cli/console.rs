//! Printing that survives a closed pipe, and a full one.

use std::io::{self, Write};

use unflip_session::report::printable;
use unflip_target::util::stream::InterruptibleWriter;

use super::Failure;

/// Writes a line of the command's product to standard output. A reader that has left is no error.
pub fn print(text: &str) -> Result<(), Failure> {
    let line = format!("{}\n", text.trim_end_matches('\n'));
    match InterruptibleWriter(io::stdout().lock()).write_all(line.as_bytes()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Failure::new(format!(
            "cannot write to standard output: {cause}"
        ))),
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    print(&serde_json::to_string(value)?)
}

/// Prints `value` as JSON if that was asked for, and otherwise its `text`.
pub fn print_either(
    json: bool,
    value: &impl serde::Serialize,
    text: impl FnOnce() -> String,
) -> Result<(), Failure> {
    match json {
        true => print_json(value),
        false => print(&text()),
    }
}

/// Tells the user something on standard error. It may quote a target, so it is made harmless first.
pub fn say(message: &str) {
    let line = format!("unflip: {}\n", printable(message.trim_end()));
    drop(InterruptibleWriter(io::stderr().lock()).write_all(line.as_bytes()));
}
