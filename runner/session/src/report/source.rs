//! The source lines around a frame.

use std::fs;
use std::path::{Path, PathBuf};

use unflip_core::explanation::Site;
use unflip_core::signature::Frame;

const CONTEXT: u32 = 5;
const LARGEST_FILE: u64 = 32 << 20;
const LONGEST_LINE: usize = 2000;

/// The number of the first line and the lines, or why there are none.
pub(super) fn around(frame: &Frame, command: &str) -> Result<(u32, Vec<String>), String> {
    let (Some(file), Some(line @ 1..)) = (&frame.file, frame.line) else {
        return Err("this frame has no debug information; build the target with -g".into());
    };
    source_around(file, line, command)
}

/// A file that is not where it was compiled is looked for beside the program of `command`.
pub fn source_around(file: &str, line: u32, command: &str) -> Result<(u32, Vec<String>), String> {
    let line = line.max(1);
    if !is_source(Path::new(file)) {
        return Err(format!("{file} is not named like a source file"));
    }
    let source = read(file, command);
    let (_, bytes) = source.ok_or_else(|| format!("{file} cannot be read on this machine"))?;
    let source = encoding_rs::UTF_8.decode(&bytes).0;
    let first = line.saturating_sub(CONTEXT).max(1);
    let wanted = source
        .lines()
        .skip(first as usize - 1)
        .take((line - first + 1 + CONTEXT) as usize);
    let lines: Vec<String> = wanted
        .map(|line| match line.char_indices().nth(LONGEST_LINE) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line.to_owned(),
        })
        .collect();
    if lines.len() <= (line - first) as usize {
        return Err(format!(
            "{file} has no line {line}; it has changed since the target was built"
        ));
    }
    Ok((first, lines))
}

/// The text of one line, without its indentation.
pub fn source_line(site: &Site, command: &str) -> Option<String> {
    let line = site.line.filter(|&it| it > 0)?;
    let (first, lines) = source_around(site.file.as_ref()?, line, command).ok()?;
    Some(lines.get((line - first) as usize)?.trim().into())
}

/// A session from elsewhere can name any path as a frame's file, and reports get published.
fn is_source(file: &Path) -> bool {
    const EXTENSIONS: &str = "c h i cc cp cpp cxx c++ hh hpp hxx h++ inc inl ipp tcc tpp def m mm cu s asm \
        l y ll yy lex rl rs go zig d nim swift pas pp adb ads f for f90 f95 f03 f08 ml hs pyx pxd vala v odin cr \
        py pyw js mjs cjs jsx ts tsx java kt scala groovy clj";
    let extension = file.extension().unwrap_or_default();
    EXTENSIONS
        .split_whitespace()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// The path and the bytes of a source file: where it was compiled, or else beside the program.
pub fn read(file: &str, command: &str) -> Option<(PathBuf, Vec<u8>)> {
    let program = shlex::Shlex::new(command).next().map(PathBuf::from);
    let beside = (program
        .filter(|it| it.is_file())
        .zip(Path::new(file).file_name()))
    .map(|(program, name)| program.with_file_name(name));
    let path = [file.into()]
        .into_iter()
        .chain(beside)
        .find(|it: &PathBuf| it.is_file())?;
    let is_fit = is_source(&path) && (1..=LARGEST_FILE).contains(&path.metadata().ok()?.len());
    let bytes = is_fit.then(|| fs::read(&path))?.ok()?;
    Some((path, bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_source_files_are_read() {
        let lines_of = |name: &str| {
            let frame = Frame {
                file: Some(format!("{}/../{name}", env!("CARGO_MANIFEST_DIR"))),
                line: Some(1),
                ..Frame::default()
            };
            around(&frame, "").map(|(_, lines)| lines.len())
        };
        assert_eq!(lines_of("demo/wavpeak.c"), Ok(6));
        for name in ["Cargo.toml", "demo/make-files"] {
            assert!(lines_of(name).unwrap_err().contains("not named like"));
        }
    }
}
