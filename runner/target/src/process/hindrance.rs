//! Restrictions of this machine, such as a `noexec` mount, that stop a target before its crash.

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

use crate::util::disk::{RAISE_SIZE_LIMIT, is_noexec};

/// How a shell exits when it may not run a file.
const CANNOT_EXECUTE: i32 = 126;
/// What programs and the dynamic loader say of a file that may not be run.
const REFUSALS: [&str; 3] = [
    "Permission denied",
    "permission denied",
    "failed to map segment",
];

/// What to tell the user, if such a limit explains a run that exited like this.
pub fn hindrance(status: i32, output: &str) -> Option<String> {
    let has_size_limit = || getrlimit(Resource::RLIMIT_FSIZE).is_ok_and(|it| it.0 != RLIM_INFINITY);
    let is_cut_off =
        status == 128 + libc::SIGXFSZ || status != 0 && output.contains("File too large");
    if is_cut_off && has_size_limit() {
        return Some(format!(
            "the target was stopped as it wrote a large file: {RAISE_SIZE_LIMIT}"
        ));
    }
    let is_refused =
        status == CANNOT_EXECUTE || status != 0 && REFUSALS.iter().any(|it| output.contains(it));
    let folder = is_refused
        .then(std::env::temp_dir)
        .filter(|it| is_noexec(it))?;
    Some(format!(
        "the temporary folder {folder:?} is mounted noexec, so the target cannot run or load a file \
         there; set TMPDIR to a folder that is not"
    ))
}
