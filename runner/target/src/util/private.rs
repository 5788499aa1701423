//! Files that only their owner may read, as a session's are.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub const MODE: u32 = 0o600;

/// Fails if `path` exists, so a link that someone planted there is not followed.
pub fn create(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create_new(true).mode(MODE).open(path)
}
