//! The target's flags and command, as a session keeps them.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use clap::Parser;
use unflip_target::exec::TargetOptions;
use unflip_target::util::private;

use super::SessionError;

/// Holds the words, each ended by a NUL.
pub const FILE_NAME: &str = "arguments";

#[derive(Parser)]
#[command(no_binary_name = true)]
struct StoredArguments {
    #[command(flatten)]
    options: TargetOptions,
}

pub fn write(folder: &Path, arguments: &[OsString]) -> Result<(), SessionError> {
    let path = folder.join(FILE_NAME);
    let ended = |argument: &OsString| [argument.as_bytes(), b"\0"].concat();
    let write = || {
        let mut file = private::create(&path)?;
        file.write_all(&arguments.iter().flat_map(ended).collect::<Vec<_>>())?;
        file.sync_data()
    };
    write().map_err(SessionError::writing(&path))
}

pub fn read(folder: &Path) -> Result<TargetOptions, SessionError> {
    let path = folder.join(FILE_NAME);
    let bytes = fs::read(&path).map_err(SessionError::reading(&path))?;
    let words = bytes
        .strip_suffix(b"\0")
        .unwrap_or(&bytes)
        .split(|&byte| byte == 0);
    parse(words.map(|word| OsString::from_vec(word.into()))).ok_or_else(|| {
        let cause = io::Error::other("it is damaged; give the command again after `--`");
        SessionError::Read { path, cause }
    })
}

/// The options that a header tells of, by its `flags` and the `command` that it has for people.
/// They are to be shown or written out, and never run.
pub fn described(flags: &[String], command: &str) -> Option<TargetOptions> {
    let words = [flags, &["--".to_owned()], &shlex::split(command)?].concat();
    parse(words.into_iter().map(Into::into))
}

fn parse(words: impl Iterator<Item = OsString>) -> Option<TargetOptions> {
    let StoredArguments { options } = StoredArguments::try_parse_from(words).ok()?;
    (!options.command.is_empty()).then_some(options)
}
