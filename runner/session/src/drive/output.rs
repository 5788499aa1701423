//! Writing the files that the user asked for.

use std::fs::{self, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tempfile::NamedTempFile;
use unflip_target::util::private;
use unflip_target::util::stream::InterruptibleWriter;

use super::DriveError;
use crate::store::SessionError;

const USUAL_MODE: u32 = 0o666;
/// In a session's folder: each path that `-o` has named, ended by a NUL.
const OUTPUTS_FILE: &str = "outputs";

/// Refuses, before any work is done, an output that is one of `inputs` or cannot be written.
/// Every file in an input that is a folder is an input too.
pub fn check_output(out: &Path, inputs: &[(&'static str, &Path)]) -> Result<(), DriveError> {
    let failed = |cause| DriveError::Output {
        path: out.to_owned(),
        cause,
    };
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    if let Ok(real) = out.canonicalize() {
        for &(role, input) in inputs {
            let input = identity(input);
            if input.is_some() && real.ancestors().any(|path| identity(path) == input) {
                return Err(DriveError::OutputIsInput {
                    path: out.to_owned(),
                    role,
                });
            }
        }
    }
    if out.is_dir() || out.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(failed(io::ErrorKind::IsADirectory.into()));
    }
    if !is_stream(out) {
        draft_for(&resolved(out), USUAL_MODE).map_err(failed)?;
    }
    Ok(())
}

/// Notes that `out` is no input of the session in `folder`, but a file that it writes.
pub fn remember_output(out: &Path, folder: &Path) -> Result<(), SessionError> {
    if is_known_output(out, folder) {
        return Ok(());
    }
    let list = folder.join(OUTPUTS_FILE);
    let entry = [resolved(out).as_os_str().as_encoded_bytes(), b"\0"].concat();
    let mut options = fs::File::options();
    (options
        .create(true)
        .append(true)
        .mode(private::MODE)
        .open(&list))
    .and_then(|mut file| file.write_all(&entry))
    .map_err(SessionError::writing(&list))
}

/// Whether `out` has been the output of the session in `folder`.
pub fn is_known_output(out: &Path, folder: &Path) -> bool {
    let (list, out) = (fs::read(folder.join(OUTPUTS_FILE)), resolved(out));
    let is_out = |entry: &[u8]| entry == out.as_os_str().as_encoded_bytes();
    list.is_ok_and(|it| it.split(|&byte| byte == 0).any(is_out))
}

/// Refuses an output that is one of a stored session's inputs. The session knows those only by
/// their contents, which its own output has too if nothing could be reverted.
pub fn check_session_output(out: &Path, folder: &Path) -> Result<(), DriveError> {
    let size = |path: &Path| Some(path.metadata().ok().filter(fs::Metadata::is_file)?.len());
    for (role, name) in [("seed", "seed"), ("crash file", "crash")] {
        let copy = folder.join(name);
        let is_alike = size(out).is_some() && size(out) == size(&copy);
        if is_alike && !is_known_output(out, folder) && fs::read(out).ok() == fs::read(copy).ok() {
            return Err(DriveError::OutputIsInput {
                path: out.to_owned(),
                role,
            });
        }
    }
    check_output(out, &[("session", folder)])
}

/// Gives `out` all that `write` writes, or leaves it as it was.
pub fn replace_file(
    out: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), DriveError> {
    replace(out, USUAL_MODE, write)
}

/// Replaces one of a session's own files.
pub(super) fn replace_json(path: &Path, value: &impl Serialize) -> Result<(), DriveError> {
    replace(path, private::MODE, |out| {
        Ok(serde_json::to_writer(out, value)?)
    })
}

/// `mode` is for a file that is new.
fn replace(
    out: &Path,
    mode: u32,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), DriveError> {
    let fill = |file: &mut dyn Write| {
        let mut writer = BufWriter::new(file);
        write(&mut writer)?;
        writer.flush()
    };
    let replace = || {
        if is_stream(out) {
            return fill(&mut InterruptibleWriter::open(out)?);
        }
        let real = resolved(out);
        let draft = draft_for(&real, mode)?;
        fill(&mut draft.as_file())?;
        draft.as_file().sync_data()?;
        draft.persist(real).map(drop).map_err(|error| error.error)
    };
    replace().map_err(|cause| DriveError::Output {
        path: out.to_owned(),
        cause,
    })
}

/// A device or a pipe is written to, never replaced.
fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| !file.is_file())
}

/// Whether writing to one would replace the other. Neither need exist.
pub fn is_same_output(one: &Path, other: &Path) -> bool {
    resolved(one) == resolved(other)
}

/// Follows symbolic links, so that the file behind a link is replaced and the link stays.
fn resolved(path: &Path) -> PathBuf {
    let in_real_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    let real = path.canonicalize().ok().or_else(in_real_folder);
    real.unwrap_or_else(|| path.to_owned())
}

fn folder_of(path: &Path) -> &Path {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
    folder.unwrap_or(Path::new("."))
}

fn draft_for(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let permissions =
        fs::metadata(path).map_or(Permissions::from_mode(mode), |old| old.permissions());
    let mut builder = tempfile::Builder::new();
    builder.prefix(".unflip-").permissions(permissions);
    // tempfile's own message would name the draft, which means nothing to the user.
    builder
        .tempfile_in(folder_of(path))
        .map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
            kind => kind.into(),
        })
}
