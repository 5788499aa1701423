//! Printing that survives a closed pipe.

use std::io::{self, Write};

use super::Failure;
use crate::report::printable;

/// Writes a line of the command's product to standard output. A reader that has left is no error.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match writeln!(stdout, "{}", text.trim_end_matches('\n')).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Failure::new(format!(
            "cannot write to standard output: {cause}"
        ))),
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    print(&serde_json::to_string(value)?)
}

/// Tells the user something on standard error. It may quote a target, so it is made harmless first.
pub fn say(message: &str) {
    drop(writeln!(
        io::stderr(),
        "unflip: {}",
        printable(message.trim_end())
    ));
}
