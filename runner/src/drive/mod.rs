//! Taking a session's search from its start to a confirmed result, whichever host drives it.
//!
//! A [`Target`] and a [`Session`](crate::session::Session) make a [`Runner`], which runs masks on a
//! pool of workers. A [`Supervisor`] passes runs and findings between the runner and the driver:
//! the search itself, here or in a browser tab.

mod audit;
mod conclusion;
mod controls;
mod error;
mod intake;
mod lease;
mod output;
mod pool;
#[cfg(tracer)]
mod rehearsal;
mod relay;
mod runner;
mod supervisor;
mod target;

pub use controls::{Command, Controls};
pub use error::DriveError;
pub use intake::{Inputs, Intake};
pub use lease::Tab;
pub use output::{check_output, check_session_output, is_same_output, replace_file};
pub use runner::{MAX_JOBS, RunSettings, Runner};
pub use supervisor::Supervisor;
pub use target::Target;
