//! Why two files cannot be compared.

use std::io;
use std::path::PathBuf;

/// Each message names the file, the cause and the next step.
#[derive(Debug, thiserror::Error)]
pub enum PairError {
    #[error("cannot read the {role} {path:?}: {cause}; check the path and its permissions")]
    Unreadable {
        role: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error(transparent)]
    Changes(#[from] unflip_core::ChangeError),
    #[error("cannot write {path:?}: {cause}; free some space, or choose another --state-dir")]
    Store { path: PathBuf, cause: io::Error },
    #[error("the session's file {path:?} is damaged: {cause}; start a new session")]
    Damaged { path: PathBuf, cause: String },
}
