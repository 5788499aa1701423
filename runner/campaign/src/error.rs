//! Why a whole triage cannot go on. Trouble with one file is an entry in the results instead.

use std::io;
use std::path::{Path, PathBuf};

use unflip_session::drive::DriveError;
use unflip_session::log::Flaw;
use unflip_target::exec::ExecError;

#[derive(Debug, thiserror::Error)]
pub enum TriageError {
    #[error(
        "{0:?} and the other work were signed under different signature rules; run `unflip triage` \
         again on the older folder, which signs it again from its own files"
    )]
    OtherRules(PathBuf),
    #[error("cannot read {path:?}: {cause}; check the path and its permissions")]
    Read { path: PathBuf, cause: io::Error },
    #[error(
        "cannot write {path:?}: {cause}; {}",
        unflip_target::util::disk::advice(cause)
    )]
    Write { path: PathBuf, cause: io::Error },
    #[error(
        "{0:?} is both an input and the output, and inputs are never modified; choose another -o"
    )]
    OutputIsInput(PathBuf),
    #[error(
        "{0:?} holds the results of a triage; `unflip open` shows them, and `unflip triage` takes a fuzzer's folder"
    )]
    InputIsOutput(PathBuf),
    #[error("the log {0:?} is read more than once, so it must be a regular file; save it to one")]
    LogNotAFile(PathBuf),
    #[error(
        "{0:?} exists and was not written by a triage, which would replace it; choose another -o"
    )]
    Occupied(PathBuf),
    #[error("another unflip is working in {0:?}; wait for it, or give each its own --shard")]
    InUse(PathBuf),
    #[error(
        "line {line} of {path:?} is damaged: {cause}; restore the file, or triage into another -o"
    )]
    Damaged {
        path: PathBuf,
        line: usize,
        cause: &'static str,
    },
    #[error(
        "{path:?} is in format {format}, which a later release of unflip wrote; upgrade unflip"
    )]
    Newer { path: PathBuf, format: u32 },
    #[error(
        "{folder:?} was triaged with {what}, so its buckets cannot be mixed with these; \
         triage into another -o, and compare the two with --baseline"
    )]
    OtherTarget { folder: PathBuf, what: String },
    #[error(
        "{folder:?} holds work that was split into {found} shards, not {wanted}; \
         to run one of them again give --shard I/{found}, or else choose another -o"
    )]
    OtherSplit {
        folder: PathBuf,
        found: u32,
        wanted: u32,
    },
    #[error("{0:?} holds shards that have not been joined; run `unflip merge` on it first")]
    Unmerged(PathBuf),
    #[error("{0:?} holds no shards; give the -o of `unflip triage --shard`")]
    NoShards(PathBuf),
    #[error(
        "{path:?} is not a triage's result: {cause}; give its -o folder, or what --json printed"
    )]
    Baseline { path: PathBuf, cause: String },
    #[error("no bug's id and no bucket's hash begins with {0:?}; bugs.csv and the page list them")]
    UnknownBug(String),
    #[error("the ids or hashes of several bugs begin with {0:?}; give more of it")]
    AmbiguousBug(String),
    #[error("the triage has no bug for this yet, so nothing can be written on it")]
    NoBug,
    #[error("these files were judged against a --reference build; name one again")]
    NoReference,
    #[error("a session has only one bug, so name none")]
    BugOfSession,
    #[error("these are one bug already; name two or more to join")]
    NothingToJoin,
    #[error(
        "bug {0} was not joined and has only one bucket, so there is nothing to part; `unflip triage --explain` splits a bucket by cause"
    )]
    NothingToPart(String),
    #[error(transparent)]
    Exec(#[from] ExecError),
    #[error(transparent)]
    Drive(#[from] DriveError),
}

impl TriageError {
    /// Whether a build has left no program that could be run.
    pub fn is_missing_program(&self) -> bool {
        use ExecError::*;
        matches!(
            self,
            Self::Drive(DriveError::Exec(
                ProgramMissing(_) | NotExecutable(_) | NotAProgram(_) | WorkingDirectory { .. }
            ))
        )
    }

    pub(super) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read {
            path: path.to_owned(),
            cause,
        }
    }

    pub(super) fn flawed(path: &Path) -> impl Fn(Flaw) -> Self {
        move |flaw| {
            let path = path.to_owned();
            match flaw {
                Flaw::Newer { format, .. } => Self::Newer { path, format },
                Flaw::Damaged { line, cause } => Self::Damaged { path, line, cause },
                Flaw::Io(cause) => Self::Read { path, cause },
            }
        }
    }

    pub(super) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write {
            path: path.to_owned(),
            cause,
        }
    }
}

/// Whether one file can have caused this, so that the others are still worth running.
pub(super) fn concerns_one_file(error: &TriageError) -> bool {
    match error {
        TriageError::Exec(error) | TriageError::Drive(DriveError::Exec(error)) => {
            matches!(
                error,
                ExecError::Gdb(_)
                    | ExecError::Trace(_)
                    | ExecError::Stub(_)
                    | ExecError::DiffersFromItself { .. }
            )
        }
        _ => false,
    }
}
