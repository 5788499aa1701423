//! Reads the user's files, and stores a session's copies.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use unflip_target::util::private;

use super::{Pair, PairError};

pub(super) const SEED: &str = "seed";
pub(super) const CRASH_FILE: &str = "crash file";

pub(super) struct Input {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl Input {
    pub fn read(role: &'static str, path: &Path) -> Result<Self, PairError> {
        let size = check(role, path)?;
        let mut bytes = Vec::new();
        let read = |file: File| {
            bytes.try_reserve_exact(size as usize)?;
            file.take(Pair::MAX_FILE_SIZE).read_to_end(&mut bytes)
        };
        let path = path.to_owned();
        match File::open(&path).and_then(read) {
            Ok(_) => Ok(Self { path, bytes }),
            Err(cause) if cause.kind() == io::ErrorKind::OutOfMemory => {
                Err(PairError::NoMemory(path))
            }
            Err(cause) => Err(PairError::Unreadable { role, path, cause }),
        }
    }
}

/// The size of a file that may be read. Opening a pipe to find out could block for ever.
pub(super) fn check(role: &'static str, path: &Path) -> Result<u64, PairError> {
    let path = path.to_owned();
    match fs::metadata(&path) {
        Err(cause) => Err(PairError::Unreadable { role, path, cause }),
        Ok(file) if file.is_dir() && role == CRASH_FILE => Err(PairError::CrashIsFolder(path)),
        Ok(file) if !file.is_file() => Err(PairError::NotAFile { role, path }),
        Ok(file) if file.len() > Pair::MAX_FILE_SIZE => {
            let size = file.len();
            Err(PairError::TooLarge { role, path, size })
        }
        Ok(file) => Ok(file.len()),
    }
}

/// Makes a file that only its owner can read, and syncs it.
pub(super) fn store(
    path: PathBuf,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), PairError> {
    let create = || {
        let mut out = BufWriter::new(private::create(&path)?);
        write(&mut out)?;
        out.flush()?;
        out.get_ref().sync_all()
    };
    create().map_err(|cause| PairError::Store { path, cause })
}
