//! Why there is no trail. None of these takes anything away from the result.

use unflip_cause::compare::Incomparable;
use unflip_target::exec::ExecError;

#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error(
        "this failure is not a crash of native code at one instruction, as a signal or a panic \
         is; a leak, a hang, an exit status, a managed runtime's exception, an emulator's guest, \
         and an error that the program survives or any crash after one cannot be followed"
    )]
    NotNative,
    #[error(
        "runs are recorded only by unflip's own tracer, which needs an x86-64 target and no --engine gdb"
    )]
    NoTracer,
    #[error("{0}")]
    Unrecordable(String),
    #[error(transparent)]
    Incomparable(#[from] Incomparable),
    #[error("no file near the result was seen to pass, so there is no run to compare with")]
    NoCleanRun,
    #[error(
        "the target and the reference were not seen to part at any source line, other than where they do on \
         passing files; both need debug information and the same optimization"
    )]
    NoParting,
    #[error("time ran out before any two runs had been compared; --explain-time allows more")]
    OutOfTime,
    #[error("it was cancelled")]
    Cancelled,
    #[error(transparent)]
    Exec(ExecError),
}

impl Obstacle {
    /// Whether every attempt would meet it.
    pub fn is_final(&self) -> bool {
        matches!(
            self,
            Self::NotNative
                | Self::NoTracer
                | Self::Unrecordable(_)
                | Self::NoCleanRun
                | Self::NoParting
                | Self::Incomparable(Incomparable::NoOwnCode)
        )
    }
}

impl From<ExecError> for Obstacle {
    fn from(error: ExecError) -> Self {
        match error {
            ExecError::Cancelled => Self::Cancelled,
            error => Self::Exec(error),
        }
    }
}
