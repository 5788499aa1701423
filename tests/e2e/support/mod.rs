//! What the end-to-end tests and the benchmarks share.

#![allow(
    dead_code,
    unused_imports,
    reason = "each test or benchmark binary uses a part"
)]

mod build;
mod case;
mod client;
pub mod samples;
mod sandbox;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use build::{compile, compile_with};
pub use case::Case;
pub use client::{Client, Served};
pub use sandbox::{Finished, Running, Sandbox};

/// Far beyond what anything takes on a busy machine; only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A path below the `tests` folder.
pub fn tests_path(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .with_file_name("tests")
        .join(path)
}

/// Polls until `look` finds something.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}

/// One of the sizes in a process's `/proc/PID/status`, such as `VmHWM`.
pub fn memory_kib(pid: u32, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}
