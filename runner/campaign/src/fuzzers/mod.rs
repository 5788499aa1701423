//! What each fuzzer leaves behind: one module for each.

pub mod afl;
pub mod afl_setup;
pub mod aflnet;
pub mod bff;
pub mod centipede;
pub mod honggfuzz;
pub mod libafl;
pub mod libfuzzer;

use std::borrow::Cow;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use unflip_core::signature::without_colours;
use unflip_target::exec::FuzzerSettings;

/// What a fuzzer has left of how it ran the target.
#[derive(Default)]
pub struct Recorded {
    pub settings: FuzzerSettings,
    /// With `@@` for the input; empty if there is none. It is only ever shown.
    pub command: Vec<OsString>,
    /// Our options for what would load code or write elsewhere. They too are only shown.
    pub flags: Vec<(&'static str, String)>,
    /// Whether one process ran many inputs.
    pub is_persistent: bool,
}

pub fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// What is in `folder`, in order. Nothing, if it cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Passes on each line of a log, whatever its size and line ends, without its colours. It is read
/// as UTF-8 unless it has a byte-order mark.
fn read_log(path: &Path, mut each: impl FnMut(&str)) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let mut pending = String::new();
    loop {
        let bytes = reader.fill_buf()?;
        let is_last = bytes.is_empty();
        pending.reserve(3 * bytes.len() + 16);
        let read = decoder.decode_to_string(bytes, &mut pending, is_last).1;
        reader.consume(read);
        // A line this long is the target's noise, and need not be kept whole.
        let cut = (is_last || pending.len() > 1 << 20).then_some(pending.len());
        let whole = cut.or(pending.rfind(['\n', '\r'])).unwrap_or(0);
        let lines = pending[..whole]
            .split(['\n', '\r'])
            .filter(|line| !line.is_empty());
        lines.for_each(|line| each(&without_colours(line)));
        pending.drain(..whole);
        if is_last {
            return Ok(());
        }
    }
}

/// The lines of a file that a fuzzer may have left. A missing file has none.
fn lines_of(path: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    if path.is_file() {
        drop(read_log(path, |line| lines.push(line.to_owned())));
    }
    lines
}
