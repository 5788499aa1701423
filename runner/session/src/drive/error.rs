//! Why a search ended without a result.

use std::io;
use std::path::PathBuf;

use unflip_target::exec::ExecError;

use crate::pair::PairError;
use crate::store::SessionError;

#[derive(Debug, thiserror::Error)]
pub enum DriveError {
    /// The search found that the crash cannot be minimized.
    #[error("{0}")]
    Refused(String),
    #[error("stopped before the crash had been reproduced, so there is no result yet")]
    StoppedEarly,
    #[error(
        "the smallest file found did not give the crash again in {0} fresh runs, so it was not \
         written; the crash may depend on more than the file, such as what earlier runs left behind"
    )]
    Unconfirmed(u32),
    #[error(
        "{program:?} has changed since this session began, so its crashes cannot be compared; \
         restore that build, or start a new session from the seed and crash file in {place:?}"
    )]
    TargetChanged { program: PathBuf, place: PathBuf },
    #[error(
        "this session has its own flags for what counts as the same crash; \
         give exactly these before `--`: {0}"
    )]
    OtherSignature(String),
    #[error("this session has no confirmed result to explain; minimize it first")]
    NoResult,
    #[error("this session came without its target; give the command again after `--` to run it")]
    NoTarget,
    #[error("the output {path:?} is the {role}, and inputs are never modified; choose another -o")]
    OutputIsInput { path: PathBuf, role: &'static str },
    #[error(
        "cannot write {path:?}: {cause}; {}",
        unflip_target::util::disk::advice(cause)
    )]
    Output { path: PathBuf, cause: io::Error },
    #[error("cannot start a thread: {0}; try fewer --jobs")]
    Thread(io::Error),
    #[error(transparent)]
    Exec(#[from] ExecError),
    #[error(transparent)]
    Pair(#[from] PairError),
    #[error(transparent)]
    Session(#[from] SessionError),
}
