//! The result's name where the user gives none.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

/// A name in the working directory that no file has, and no other unflip is about to write.
pub struct FreeName {
    pub path: PathBuf,
    lock_path: PathBuf,
    /// `None` where the folder cannot be written, which the check of the output then reports.
    _lock: Option<File>,
}

impl FreeName {
    /// `crash.min.png`, or the first of `crash.min2.png` and so on that is free.
    pub fn claim(crash: &Path) -> Self {
        (1..)
            .find_map(|number| Self::try_claim(numbered(crash, number)))
            .expect("a folder holds fewer files than there are numbers")
    }

    fn try_claim(path: PathBuf) -> Option<Self> {
        let mut lock_path = OsString::from(".");
        lock_path.extend([path.as_os_str(), ".unflip-lock".as_ref()]);
        let lock = File::options()
            .append(true)
            .create(true)
            .open(&lock_path)
            .ok();
        if let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
            return None;
        }
        let claim = Self {
            path,
            lock_path: lock_path.into(),
            _lock: lock,
        };
        // The name is checked only once the lock is held, since its last holder writes the file before
        // unlocking.
        claim.path.symlink_metadata().is_err().then_some(claim)
    }
}

impl Drop for FreeName {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.lock_path));
    }
}

fn numbered(crash: &Path, number: u64) -> PathBuf {
    let mut name = OsString::from(crash.file_stem().unwrap_or_default());
    name.push(match number {
        1 => ".min".into(),
        _ => format!(".min{number}"),
    });
    if let Some(extension) = crash.extension() {
        name.extend([".".as_ref(), extension]);
    }
    name.into()
}
