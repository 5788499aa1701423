//! The options with which Valgrind prints all that a signature needs.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use super::TargetOptions;
use super::program::Program;

/// Enough frames to see a recursion, whole paths to show the source, and no pipes left in `TMPDIR`.
const DEFAULTS: &str = "--num-callers=100 --fullpath-after= --vgdb=no ";
/// These send its report elsewhere.
const REDIRECTIONS: [&str; 4] = ["--log-file=", "--log-fd=", "--log-socket=", "--xml="];

/// `VALGRIND_OPTS`, if the command or its script names Valgrind.
pub(super) fn variable(program: &Program) -> Option<(String, OsString)> {
    let script = program
        .interpreter
        .as_ref()
        .and_then(|_| fs::read(&program.path).ok());
    let words = program
        .options
        .command
        .iter()
        .map(|it| it.as_encoded_bytes());
    let text = Vec::from_iter(words.chain(script.as_deref())).join(&b' ');
    let text = String::from_utf8_lossy(&text);
    let (_, after) = text.split_once("valgrind ")?;
    // When quiet, Valgrind prints no stack for an abort. A `-v` cancels a `-q`.
    let is_quiet = after
        .split_whitespace()
        .any(|it| it == "-q" || it == "--quiet");
    let mut value = OsString::from(DEFAULTS.to_owned() + if is_quiet { "-v " } else { "" });
    value.extend(program.options.variable("VALGRIND_OPTS"));
    Some(("VALGRIND_OPTS".into(), value))
}

impl TargetOptions {
    /// The command's words after the program, without those that would hide Valgrind's report.
    pub fn arguments(&self) -> Vec<&OsString> {
        let name = self
            .command
            .first()
            .and_then(|it| Path::new(it).file_name());
        let mut is_valgrinds = self.expects_crashes() && name.is_some_and(|it| it == "valgrind");
        let is_kept = |word: &&OsString| {
            let word = word.to_string_lossy();
            is_valgrinds &= word.starts_with('-');
            !(is_valgrinds && REDIRECTIONS.iter().any(|it| word.starts_with(it)))
        };
        self.command.iter().skip(1).filter(is_kept).collect()
    }
}
