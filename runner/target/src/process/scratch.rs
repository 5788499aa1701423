//! The file that holds a worker's candidate, kept as it was whatever the target does to it.

use std::ffi::OsStr;
use std::fs::{self, File, FileTimes, Metadata};
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::ExecError;
use crate::util::digest;
use crate::util::temporary::{PrivateFolder, private_folder, remove_folder, unlock};

/// Puts a candidate in a file. The flag says whether the file still holds the previous one.
pub type WriteCandidate<'a> = dyn FnMut(&File, bool) -> io::Result<()> + 'a;

/// Writes a candidate that is in memory.
pub fn whole_file(bytes: &[u8]) -> impl FnMut(&File, bool) -> io::Result<()> {
    |file, _| {
        file.write_all_at(bytes, 0)?;
        file.set_len(bytes.len() as u64)
    }
}

pub struct Scratch {
    input: PathBuf,
    /// The open input, and how it looked when it was last written.
    written: Option<(File, Stamp)>,
    /// How the input's folder looked then, if the folder is ours to keep clean.
    folder_stamp: Option<Stamp>,
    /// How many files have held a candidate.
    files_made: u64,
    borrowed: Option<BorrowedPath>,
    root: PrivateFolder,
}

/// Changes whenever a file does.
#[derive(PartialEq, Eq)]
pub struct Stamp([i64; 7]);

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        let (inode, size) = (file.ino().cast_signed(), file.size().cast_signed());
        Self([
            inode,
            size,
            file.mode().into(),
            file.mtime(),
            file.mtime_nsec(),
            file.ctime(),
            file.ctime_nsec(),
        ])
    }

    /// File times are coarse, so a write could hide in the same tick as ours. Backdating shows it.
    fn set(file: &File) -> io::Result<Self> {
        let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
        file.set_times(
            FileTimes::new()
                .set_modified(long_ago)
                .set_accessed(long_ago),
        )?;
        Ok(Self::of(&file.metadata()?))
    }

    fn holds_for(&self, path: &Path) -> bool {
        path.symlink_metadata()
            .is_ok_and(|now| Self::of(&now) == *self)
    }
}

impl Scratch {
    pub fn create(input_name: &OsStr, fixed_path: Option<&Path>) -> Result<Self, ExecError> {
        let failed = |cause| ExecError::Scratch {
            path: std::env::temp_dir(),
            cause,
        };
        let root = private_folder().map_err(failed)?;

        Ok(Self {
            input: fixed_path.map_or_else(|| input_in(root.path(), input_name), Path::to_owned),
            written: None,
            folder_stamp: None,
            files_made: 0,
            borrowed: fixed_path.map(BorrowedPath::borrow).transpose()?,
            root,
        })
    }

    /// Starts over with an empty file, under a new name unless the path is fixed.
    pub fn reset(&mut self, input_name: &OsStr) {
        if self.borrowed.is_none() {
            self.input = input_in(self.root.path(), input_name);
        }
        (self.written, self.folder_stamp) = (None, None);
    }

    /// Starts over with an empty file.
    pub fn clear(&mut self) {
        self.written = None;
    }

    /// A private folder for whatever else a run needs.
    pub fn folder(&self) -> &Path {
        self.root.path()
    }

    pub fn input(&self) -> &Path {
        &self.input
    }

    /// Changes whenever the input is replaced by a new file.
    pub fn generation(&self) -> u64 {
        self.files_made
    }

    /// Writes the candidate, first undoing whatever the last run did to the file or beside it.
    pub fn fill(&mut self, write: &mut WriteCandidate) -> Result<(), ExecError> {
        self.try_fill(write).map_err(|cause| ExecError::Scratch {
            path: self.input.clone(),
            cause,
        })
    }

    fn try_fill(&mut self, write: &mut WriteCandidate) -> io::Result<()> {
        let folder = self.input.parent().filter(|_| self.borrowed.is_none());
        let folder_changed = folder.filter(|folder| {
            !self
                .folder_stamp
                .as_ref()
                .is_some_and(|stamp| stamp.holds_for(folder))
        });
        if let Some(folder) = folder_changed {
            // It may be gone, and is then made anew.
            drop(unlock(self.root.path()));
            clear_around(&self.input, folder)?;
        }
        let kept = self
            .written
            .take()
            .filter(|(_, stamp)| stamp.holds_for(&self.input));
        let intact = kept.is_some();
        let file = match kept {
            Some((file, _)) => file,
            None => {
                remove(&self.input)?;
                self.files_made += 1;
                File::create_new(&self.input)?
            }
        };
        write(&file, intact)?;
        let stamp = Stamp::set(&file)?;
        self.written = Some((file, stamp));
        if let Some(folder) = folder.filter(|_| folder_changed.is_some() || !intact) {
            self.folder_stamp = Some(Stamp::set(&File::open(folder)?)?);
        }
        Ok(())
    }
}

fn input_in(root: &Path, name: &OsStr) -> PathBuf {
    root.join("in")
        .join(Path::new(name).file_name().unwrap_or("input".as_ref()))
}

/// Removes what a target left beside its input, which could change its next run.
fn clear_around(input: &Path, folder: &Path) -> io::Result<()> {
    if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        remove(folder)?;
        fs::create_dir_all(folder)?;
    }
    unlock(folder)?;
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path != input {
            remove(&path)?;
        }
    }
    Ok(())
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => remove_folder(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// The user's `--input-path`. Whatever was there is moved aside, and put back afterwards.
struct BorrowedPath {
    path: PathBuf,
    saved: Option<PathBuf>,
    /// Keeps other workers, in any process, away from the same path. It is a name that the kernel
    /// holds, since a file beside the input would be taken for part of a corpus.
    _lock: UnixDatagram,
}

impl BorrowedPath {
    fn borrow(path: &Path) -> Result<Self, ExecError> {
        let failed = |cause| ExecError::Scratch {
            path: path.into(),
            cause,
        };
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(ExecError::InputPathNotAFile(path.into()));
        }
        let folder = path.with_file_name("").canonicalize().map_err(failed)?;
        let real = folder.join(path.file_name().unwrap_or_default());
        let name = format!("unflip-{}", digest::of(real.as_os_str().as_encoded_bytes()));
        let lock = match SocketAddr::from_abstract_name(name)
            .and_then(|it| UnixDatagram::bind_addr(&it))
        {
            Err(cause) if cause.kind() == io::ErrorKind::AddrInUse => {
                return Err(ExecError::InputPathBusy(path.into()));
            }
            lock => lock.map_err(failed)?,
        };
        let saved = path.with_added_extension("unflip-saved");
        let occupied = path.symlink_metadata().is_ok();
        match (saved.symlink_metadata(), occupied) {
            (Ok(_), _) => Err(ExecError::InputPathSaved {
                path: path.into(),
                saved: saved.clone(),
            }),
            (Err(_), true) => fs::rename(path, &saved).map_err(failed),
            (Err(_), false) => Ok(()),
        }?;
        Ok(Self {
            path: path.into(),
            saved: occupied.then_some(saved),
            _lock: lock,
        })
    }
}

impl Drop for BorrowedPath {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        if let Some(saved) = &self.saved {
            let _ = fs::rename(saved, &self.path);
        }
    }
}
