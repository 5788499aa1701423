//! Why there is no trail. None of these takes anything away from the result.

use crate::exec::ExecError;

#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error(
        "this failure is not a crash of native code at one instruction, as a signal or a panic \
         is; a leak, a hang, an exit status, a managed runtime's exception and an emulator's guest \
         cannot be followed"
    )]
    NotNative,
    #[error(
        "runs are recorded only by unflip's own tracer, which needs an x86-64 target and no --engine gdb"
    )]
    NoTracer,
    #[error("{0}")]
    Unrecordable(String),
    #[error(
        "the recorded run did not crash where the result does; the crash may depend on timing or \
         on address randomization, or happen in a process other than the one that reads the input"
    )]
    DidNotCrash,
    #[error("the crash has no frame in the target's own code")]
    NoOwnCode,
    #[error(
        "two runs of the same file differ by themselves, so a difference cannot be put down to a \
         survivor; threads, clocks and random numbers can do this"
    )]
    Unsteady,
    #[error(
        "every survivor can be reverted without losing the crash, so there is no run to compare with"
    )]
    NoCleanRun,
    #[error("time ran out before any survivor had been followed; --explain-time allows more")]
    OutOfTime,
    #[error("it was cancelled")]
    Cancelled,
    #[error(transparent)]
    Exec(ExecError),
}

impl From<ExecError> for Obstacle {
    fn from(error: ExecError) -> Self {
        match error {
            ExecError::Cancelled => Self::Cancelled,
            error => Self::Exec(error),
        }
    }
}
