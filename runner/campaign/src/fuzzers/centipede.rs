//! Centipede's working directory. Crash files are in `crashes/`, or in `crashes.<shard>/` since it
//! keeps them by shard. All else is its own: `corpus.<shard>` is many inputs packed into one file.

use std::path::{Path, PathBuf};

use super::name_of;

const SHARD_DIGITS: usize = 6;

/// Whether a folder with these `children` is a working directory.
pub fn is_workdir(children: &[PathBuf]) -> bool {
    children.iter().any(|path| {
        let name = name_of(path);
        match without_shard(&name) {
            Some("corpus") => path.is_file(),
            stem => stem.unwrap_or(&name) == "crash-metadata",
        }
    })
}

pub fn is_crash_folder(path: &Path) -> bool {
    let name = name_of(path);
    without_shard(&name).unwrap_or(&name) == "crashes"
}

/// Whether this folder holds the inputs of one process that crashed, none of which crashed alone.
pub fn is_batch(path: &Path) -> bool {
    name_of(path).contains("_batch-") && path.parent().is_some_and(is_crash_folder)
}

fn without_shard(name: &str) -> Option<&str> {
    let (stem, shard) = name.rsplit_once('.')?;
    (shard.len() == SHARD_DIGITS && shard.bytes().all(|it| it.is_ascii_digit())).then_some(stem)
}
