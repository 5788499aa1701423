//! Folders that last as long as a value does, whatever a program leaves in them.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub struct PrivateFolder(PathBuf);

impl PrivateFolder {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        drop(remove_folder(&self.0));
    }
}

/// Under `TMPDIR`, for this user alone. Its path always has the same length.
pub fn private_folder() -> io::Result<PrivateFolder> {
    let mut builder = tempfile::Builder::new();
    let folder = builder.prefix("unflip-").permissions(private()).tempdir()?;
    Ok(PrivateFolder(folder.keep()))
}

/// Gives a folder back to its owner, if a program has taken their rights to it.
pub fn unlock(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, private())
}

/// Removes a folder with all that is in it, read-only subfolders too. Links are not followed.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {}
        removed => return removed,
    }
    let mut locked = vec![folder.to_owned()];
    while let Some(next) = locked.pop() {
        unlock(&next)?;
        let entries = fs::read_dir(next)?.flatten();
        let folders = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
        locked.extend(folders.map(|it| it.path()));
    }
    fs::remove_dir_all(folder)
}

fn private() -> Permissions {
    Permissions::from_mode(0o700)
}
