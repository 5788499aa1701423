//! What keeps a file from being written or run.

use std::io::{self, ErrorKind};
use std::path::Path;

use nix::sys::statvfs::{FsFlags, statvfs};

pub const RAISE_SIZE_LIMIT: &str =
    "unflip runs under a file-size limit, so raise that (`ulimit -f`)";

/// What to do about a failed write, if it failed for lack of room of some kind.
pub fn lack_of_room(cause: &io::Error) -> Option<&'static str> {
    match cause.kind() {
        ErrorKind::FileTooLarge => Some(RAISE_SIZE_LIMIT),
        ErrorKind::StorageFull => Some("the disk that holds it is full, so free some space there"),
        ErrorKind::QuotaExceeded => {
            Some("your quota on that disk is used up, so free some space there")
        }
        _ => None,
    }
}

/// What to do about any failed write.
pub fn advice(cause: &io::Error) -> &'static str {
    lack_of_room(cause).unwrap_or("check the path and its permissions")
}

pub fn is_noexec(path: &Path) -> bool {
    statvfs(path).is_ok_and(|it| it.flags().contains(FsFlags::ST_NOEXEC))
}
