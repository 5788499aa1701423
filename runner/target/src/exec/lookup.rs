//! Finding a program by its name.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf, absolute};

use nix::unistd::{AccessFlags, access};

use crate::process::ExecError;
use crate::util::disk::is_noexec;

/// Finds the program as a shell would, and failing that under `--cwd`. Links are kept, since some
/// programs act on the name they were called by.
pub(super) fn program(
    name: PathBuf,
    cwd: Option<&Path>,
    own_path: Option<OsString>,
) -> Result<PathBuf, ExecError> {
    let found = if name.as_os_str().as_bytes().contains(&b'/') {
        let under_cwd = cwd.map(|cwd| cwd.join(&name));
        (std::iter::once(name.clone())
            .chain(under_cwd)
            .find(|path| path.exists()))
        .ok_or_else(|| ExecError::ProgramMissing(name.clone()))?
    } else {
        (own_path
            .and_then(|folders| search(&folders, &name))
            .or_else(|| on_path(&name)))
        .ok_or_else(|| ExecError::ProgramNotOnPath(name.clone()))?
    };
    if is_noexec(&found) {
        return Err(ExecError::NoExec(name));
    }
    if !is_executable(&found) {
        return Err(ExecError::NotExecutable(name));
    }
    absolute(found).map_err(|cause| ExecError::Spawn {
        program: name,
        cause,
    })
}

pub(super) fn on_path(name: &Path) -> Option<PathBuf> {
    search(
        &std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into()),
        name,
    )
}

fn search(folders: &OsStr, name: &Path) -> Option<PathBuf> {
    let mut paths = std::env::split_paths(folders).map(|folder| folder.join(name));
    absolute(paths.find(|path| is_executable(path))?).ok()
}

pub(super) fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

/// As much of a file as the kernel reads to decide how to start it.
pub(super) fn read_head(path: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(256).read_to_end(&mut head)?;
    Ok(head)
}
