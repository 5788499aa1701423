//! A folder of regression tests that needs no unflip: a script, and a subfolder for each bug.
//!
//! The script finds the subfolders by itself, so a later export adds to an earlier one.

mod case;
mod folder;

use std::io::{self, Write};

pub use case::TestCase;
pub use folder::{TestFolder, Untouched};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub const SCRIPT: &str = "run.sh";
const SETTINGS: &str = "case.sh";
/// How each test's settings begin. The check stops a script of release 0.2.0, which would ignore most.
const SETTINGS_MARK: &str = "# How ../run.sh runs this test.\n[ \"${LONG_AGO-}\" ] || stop 'this test needs a later run.sh'";
/// The files that all tests share.
const COMMON: [(&str, &[u8]); 3] = [
    (SCRIPT, include_bytes!("run.sh")),
    ("README.md", include_bytes!("README.md")),
    // Git could otherwise change the line ends of a crash file, which may then no longer crash.
    (".gitattributes", b"* -text\n"),
];

/// One test's subfolder.
pub struct Test {
    name: String,
    /// A digest of what is run and what it must not do. Tests with one name may differ in it.
    identity: String,
    /// By name. The input is the first of them, and the settings, which make the folder a test, are the last.
    files: Vec<(String, Vec<u8>)>,
}

pub type WriteFile<'a> = dyn Fn(&mut dyn Write) -> io::Result<()> + 'a;
pub type TestSink<'a> = dyn FnMut(&Test) -> io::Result<()> + 'a;

/// The folder as a zip archive, with the tests that `cases` writes.
pub fn write_zip(
    out: &mut dyn Write,
    cases: impl FnOnce(&mut TestSink) -> io::Result<()>,
) -> io::Result<()> {
    let mut zip = ZipWriter::new_stream(out);
    let mut add = |path: &str, contents: &[u8]| {
        let mode = if path == SCRIPT { 0o755 } else { 0o644 };
        let options = SimpleFileOptions::default().unix_permissions(mode);
        zip.start_file(format!("regression/{path}"), options)?;
        zip.write_all(contents)
    };
    COMMON
        .iter()
        .try_for_each(|(name, contents)| add(name, contents))?;
    cases(&mut |Test { name, files, .. }| {
        (files.iter()).try_for_each(|(file, contents)| add(&format!("{name}/{file}"), contents))
    })?;
    Ok(zip.finish().map(drop)?)
}
