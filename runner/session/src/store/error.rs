//! Why a session cannot be found, read or written.

use std::io;
use std::path::{Path, PathBuf};

use unflip_target::util::disk;

use crate::log::Flaw;
use crate::pair::PairError;

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error("there is no session {0:?}; `unflip sessions` lists them")]
    Unknown(PathBuf),
    #[error("more than one session begins with {0:?}; give more of its id")]
    Ambiguous(PathBuf),
    #[error("there is no home folder to keep sessions in; give --state-dir")]
    NoHome,
    #[error("the session in {0:?} is open in another unflip; stop that one, or use its page")]
    InUse(PathBuf),
    #[error("this session is read-only")]
    ReadOnly,
    #[error("cannot open the journal {path:?}, which was left as it is: {flaw}")]
    Journal { path: PathBuf, flaw: Flaw },
    #[error("{path:?} is not a session exported by unflip: {cause}")]
    Archive { path: PathBuf, cause: String },
    #[error("cannot read {path:?}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {path:?}: {cause}; {}", advice(cause))]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot write the exported session: {0}")]
    Export(io::Error),
    #[error(transparent)]
    Pair(#[from] PairError),
}

impl SessionError {
    pub fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read {
            path: path.to_owned(),
            cause,
        }
    }

    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write {
            path: path.to_owned(),
            cause,
        }
    }
}

/// For a caller that names the exported file itself, and needs a failed write as it was.
impl From<SessionError> for io::Error {
    fn from(error: SessionError) -> Self {
        match error {
            SessionError::Export(cause) => cause,
            other => Self::other(other),
        }
    }
}

fn advice(cause: &io::Error) -> String {
    match disk::lack_of_room(cause) {
        Some(advice) => format!("{advice}; what was stored before is intact"),
        None => disk::advice(cause).into(),
    }
}
