//! The user's own program for mending a candidate.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use unflip_core::changes::MAX_LENGTH;

/// How long it may take, and how much longer for each MiB of the candidate.
const TIME: Duration = Duration::from_secs(10);
const TIME_PER_MIB: Duration = Duration::from_secs(1);
const OUTPUT_SHOWN: u64 = 600;

#[derive(Clone, Debug)]
pub struct Repair {
    program: PathBuf,
    /// What the candidate is called, as the program may go by its extension.
    name: OsString,
}

#[derive(Debug, thiserror::Error)]
pub enum RepairError {
    #[error("the --repair program {program:?} {problem}")]
    Failed { program: PathBuf, problem: String },
    #[error(
        "this session's candidates are mended by a --repair program; name it again, along with the target"
    )]
    NotNamed,
}

impl Repair {
    pub fn new(program: &Path, crash_file: &Path) -> Self {
        let name = crash_file.file_name().unwrap_or("input".as_ref());
        Self {
            program: program.to_owned(),
            name: name.to_owned(),
        }
    }

    /// A failure of the program is a [`RepairError`] inside the error.
    pub fn mend(&self, candidate: &[u8]) -> io::Result<Vec<u8>> {
        let failure = |problem: String| {
            io::Error::other(RepairError::Failed {
                program: self.program.clone(),
                problem,
            })
        };
        let folder = unflip_target::util::temporary::private_folder()?;
        let path = folder.path().join(&self.name);
        fs::write(&path, candidate)?;
        let mut output = tempfile::tempfile()?;
        let mut command = Command::new(&self.program);
        command.arg(&path).stdin(Stdio::null()).process_group(0);
        command
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        let limit = TIME + TIME_PER_MIB * (candidate.len() >> 20) as u32;
        let status =
            run(&mut command, limit).map_err(|cause| failure(format!("cannot be run: {cause}")))?;

        let size = candidate.len();
        match (status, fs::symlink_metadata(&path)) {
            (None, _) => Err(failure(format!(
                "hung: it had not ended after {} s",
                limit.as_secs()
            ))),
            (Some(status), _) if !status.success() => Err(failure(format!(
                "failed ({status}) on a {size}-byte candidate; it must exit with 0 even where \
                 it finds nothing to mend{}",
                last_words(&mut output)?
            ))),
            (_, Ok(file)) if file.is_file() && file.len() <= MAX_LENGTH.into() => fs::read(&path),
            (_, Ok(file)) if file.is_file() => {
                Err(failure("made the file larger than 1 GiB".into()))
            }
            _ => Err(failure("deleted the file; it must mend it in place".into())),
        }
    }
}

/// `None` if it ran out of time. Whatever it has started is ended with it.
fn run(command: &mut Command, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let mut child = command.spawn()?;
    let group = Pid::from_raw(child.id() as i32);
    let (ended, end) = mpsc::channel::<()>();
    let watchdog = move || {
        let is_late = end.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout);
        _ = killpg(group, Signal::SIGKILL);
        is_late
    };
    let watchdog = thread::Builder::new().name("repair".into()).spawn(watchdog);
    let watchdog = watchdog.inspect_err(|_| _ = killpg(group, Signal::SIGKILL));
    let status = child.wait()?;
    drop(ended);
    let is_late = watchdog?.join().unwrap_or(true);
    Ok((!is_late).then_some(status))
}

fn last_words(output: &mut File) -> io::Result<String> {
    let start = output.metadata()?.len().saturating_sub(OUTPUT_SHOWN);
    output.seek(io::SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    output.take(OUTPUT_SHOWN).read_to_end(&mut bytes)?;
    Ok(match String::from_utf8_lossy(&bytes).trim() {
        "" => String::new(),
        words => format!(".\nIts last output:\n    {}", words.replace('\n', "\n    ")),
    })
}
