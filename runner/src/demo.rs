//! The demo: a WAV reader with a planted bug, a seed and a crash file, carried in the binary.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/wavpeak"));

/// The unpacked files. The program takes the path of its input as its only argument.
#[derive(Debug)]
pub struct Demo {
    pub program: PathBuf,
    pub seed: PathBuf,
    pub crash: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot unpack the demo in {folder:?}: {cause}; {}",
    unflip_target::util::disk::advice(cause)
)]
pub struct DemoError {
    folder: PathBuf,
    cause: io::Error,
}

/// Writes the demo into `folder`, which may hold an earlier copy that is still running.
pub fn unpack(folder: &Path) -> Result<Demo, DemoError> {
    let write = || {
        fs::create_dir_all(folder)?;
        let put = |name, bytes: &[u8], mode| put(folder, name, bytes, mode);
        // Beside the program, where source lines are looked for.
        let source = put("wavpeak.c", include_bytes!("../demo/wavpeak.c"), 0o644)?;
        // Source that is newer than its program is not shown.
        fs::File::open(source)?.set_modified(std::time::UNIX_EPOCH)?;
        Ok(Demo {
            program: put("wavpeak", PROGRAM, 0o755)?,
            seed: put("seed.wav", include_bytes!("../demo/seed.wav"), 0o644)?,
            crash: put("crash.wav", include_bytes!("../demo/crash.wav"), 0o644)?,
        })
    };
    write().map_err(|cause| DemoError {
        folder: folder.to_owned(),
        cause,
    })
}

fn put(folder: &Path, name: &str, bytes: &[u8], mode: u32) -> io::Result<PathBuf> {
    let path = folder.join(name);
    if !fs::read(&path).is_ok_and(|present| present == bytes) {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file()
            .set_permissions(Permissions::from_mode(mode))?;
        file.persist(&path)?;
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_program_names_no_folder_of_the_build_machine() {
        let holds = |text: &str| {
            let mut windows = super::PROGRAM.windows(text.len());
            windows.any(|window| window == text.as_bytes())
        };
        assert!(holds("wavpeak.c"));
        assert!(!holds(env!("CARGO_MANIFEST_DIR")));
        assert!(!holds(env!("OUT_DIR")));
    }
}
