//! The source lines around a frame.

use std::fs;
use std::path::{Path, PathBuf};

use unflip_core::signature::Frame;

use super::text;

const CONTEXT: u32 = 5;
const LARGEST_FILE: u64 = 32 << 20;
const LONGEST_LINE: usize = 300;

/// The number of the first line and the lines, or why there are none.
///
/// A file that is not where it was compiled is looked for beside the program of `command`.
pub(super) fn around(frame: &Frame, command: &str) -> Result<(u32, Vec<String>), String> {
    let (Some(file), Some(line @ 1..)) = (&frame.file, frame.line) else {
        return Err("this frame has no debug information; build the target with -g".into());
    };
    let places = [
        Some(PathBuf::from(file)),
        beside_program(command, Path::new(file)),
    ];
    let source = places.iter().flatten().find_map(|path| read(path));
    let source = source.ok_or_else(|| format!("{file} cannot be read on this machine"))?;
    let first = line.saturating_sub(CONTEXT).max(1);
    let wanted = source
        .lines()
        .skip(first as usize - 1)
        .take((line - first + 1 + CONTEXT) as usize);
    let lines: Vec<String> = wanted
        .map(|line| line.chars().take(LONGEST_LINE).collect())
        .collect();
    if lines.len() <= (line - first) as usize {
        return Err(format!(
            "{file} has no line {line}; it has changed since the target was built"
        ));
    }
    Ok((first, lines))
}

fn beside_program(command: &str, file: &Path) -> Option<PathBuf> {
    let program = PathBuf::from(shlex::Shlex::new(command).next()?);
    program
        .is_file()
        .then_some(program.with_file_name(file.file_name()?))
}

fn read(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok()?;
    let is_source = metadata.is_file() && (1..=LARGEST_FILE).contains(&metadata.len());
    Some(text::decode(&is_source.then(|| fs::read(path))?.ok()?))
}
