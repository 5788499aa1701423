//! Compiling planted targets, once for each source and command.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::tests_path;

/// Builds `tests/targets/SOURCE` with `gcc -g -O0`.
pub fn compile(source: &str) -> PathBuf {
    compile_with(
        &tests_path("targets").join(source),
        &["gcc", "-g", "-O0", "-o", "{out}", "{src}"],
    )
}

/// Runs `command`, in which `{src}` and `{out}` stand for the source and the program.
pub fn compile_with(source: &Path, command: &[impl AsRef<str>]) -> PathBuf {
    let command: Vec<_> = command.iter().map(AsRef::as_ref).collect();
    let mut hasher = DefaultHasher::new();
    let header = fs::read(tests_path("targets/planted.h")).unwrap();
    // unflip does not show source that is newer than its program.
    let written = source.metadata().unwrap().modified().unwrap();
    (source, written, header, &command).hash(&mut hasher);
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("targets/{:016x}", hasher.finish()));
    fs::create_dir_all(&folder).unwrap();
    let (program, stamp) = (
        folder.join(source.file_stem().unwrap()),
        folder.join(".built"),
    );

    let lock = File::create(folder.join(".lock")).unwrap();
    lock.lock().unwrap();
    if !stamp.exists() {
        let fill = |word: &&str| {
            word.replace("{src}", source.to_str().unwrap())
                .replace("{out}", program.to_str().unwrap())
        };
        let output = Command::new(command[0])
            .args(command[1..].iter().map(fill))
            .current_dir(&folder)
            .output();
        let output = output.unwrap_or_else(|cause| panic!("cannot run {}: {cause}", command[0]));
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        File::create(stamp).unwrap();
    }
    program
}
