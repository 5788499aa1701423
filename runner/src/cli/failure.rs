//! How a command ends.

use unflip_session::drive::DriveError;

use crate::server::Rejection;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    StoppedEarly = 3,
    /// A triage found a bucket that its baseline lacks, or a bucket is not wholly fixed.
    BugsRemain = 4,
    /// These two are for `git bisect run`, which also takes `Failed` for a bad commit.
    SkipCommit = 125,
    AbortBisection = 128,
}

/// What to tell the user, and how to exit. Any error converts to one.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            exit: Exit::Failed,
            message: message.into(),
        }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self {
            exit: Exit::Usage,
            message: message.into(),
        }
    }
}

impl<E: std::error::Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        match (&error as &dyn std::error::Error).downcast_ref() {
            Some(DriveError::OutputIsInput { .. }) => Self::usage(error.to_string()),
            _ => Self::new(error.to_string()),
        }
    }
}

impl From<Rejection> for Failure {
    fn from(Rejection(message): Rejection) -> Self {
        Self::new(message)
    }
}
