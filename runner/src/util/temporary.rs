//! Folders that last as long as a value does.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

/// Under `TMPDIR`, for this user alone. Its path always has the same length.
pub fn private_folder() -> io::Result<TempDir> {
    let private = Permissions::from_mode(0o700);
    tempfile::Builder::new()
        .prefix("unflip-")
        .permissions(private)
        .tempdir()
}
