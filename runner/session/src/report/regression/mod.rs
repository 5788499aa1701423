//! A folder of regression tests that needs no unflip: a script, and a subfolder for each bug.
//!
//! The script finds the subfolders by itself, so a later export adds to an earlier one.

mod case;

use std::io::{self, Write};

pub use case::Case;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub const SCRIPT: &str = "run.sh";
/// The script's second line begins so.
pub const SCRIPT_MARK: &str = "# Regression tests written by unflip.";

pub type Contents<'a> = dyn Fn(&mut dyn Write) -> io::Result<()> + 'a;
/// Takes each file, by its path in the folder.
pub type Sink<'a> = dyn FnMut(&str, &Contents) -> io::Result<()> + 'a;

/// The files that all tests share.
pub fn write_common(sink: &mut Sink) -> io::Result<()> {
    sink(SCRIPT, &|out| out.write_all(include_bytes!("run.sh")))?;
    sink("README.md", &|out| {
        out.write_all(include_bytes!("README.md"))
    })
}

/// The folder as a zip archive, with the tests that `cases` writes.
pub fn write_zip(
    out: &mut dyn Write,
    cases: impl FnOnce(&mut Sink) -> io::Result<()>,
) -> io::Result<()> {
    let mut zip = ZipWriter::new_stream(out);
    let sink: &mut Sink = &mut |path, contents| {
        let mode = if path == SCRIPT { 0o755 } else { 0o644 };
        let options = SimpleFileOptions::default().unix_permissions(mode);
        zip.start_file(format!("regression/{path}"), options)?;
        contents(&mut zip)
    };
    write_common(sink)?;
    cases(sink)?;
    Ok(zip.finish().map(drop)?)
}
