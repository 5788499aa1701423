//! Fuzzers built with LibAFL. Each chooses its own folders, often AFL's `queue/` and `crashes/`, and
//! may write a `fuzzer_stats` too. None of that says how it ran the target.

use std::path::Path;

use super::name_of;

/// The files that it keeps beside an input. Early releases did not hide the first.
const SIDE_FILES: [&str; 2] = ["metadata", "lafl_lock"];

/// Whether LibAFL saved `file`: it is named by a hash of 64 bits, or has a lock or metadata beside it.
pub fn is_its_file(file: &Path) -> bool {
    let name = name_of(file);
    let hash = name.split('-').next().unwrap_or_default();
    let has = |ending: &&str| file.with_file_name(format!(".{name}{ending}")).is_file();
    hash.len() == 16 && hash.bytes().all(|it| it.is_ascii_hexdigit())
        || ["", ".metadata", ".lafl_lock"].iter().any(has)
}

pub fn is_side_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    SIDE_FILES.iter().any(|it| extension == *it) && path.with_extension("").is_file()
}
