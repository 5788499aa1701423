//! Taking a session's search from its start to a confirmed result, whichever host drives it.
//!
//! A [`Target`] and a [`Session`](crate::store::Session) make a [`Runner`], which runs masks on a
//! pool of workers. A [`Supervisor`] passes runs and findings between the runner and the driver:
//! the search itself, here or in a browser tab.

mod advice;
mod audit;
mod blanking;
mod checkout;
mod checks;
mod conclusion;
mod controls;
mod crash_line;
mod creation;
mod earlier;
mod error;
mod explaining;
mod identity;
mod intake;
mod lease;
mod outage;
mod output;
mod pace;
mod pool;
mod provenance;
mod refusal;
mod rehearsal;
mod relay;
mod reliable;
mod resign;
mod reverts;
mod runner;
mod steering;
mod supervisor;
mod target;
mod unread;

pub use blanking::{BLANKING_WAIT, blank_stored_result};
pub use controls::{Controls, SearchCommand};
pub use crash_line::CrashLine;
pub use creation::Inputs;
pub use earlier::{EarlierRun, is_variable_name, read_conditions, record_conditions};
pub use error::DriveError;
pub use identity::{Identity, Mismatch, ModuleRecord};
pub use intake::{Intake, RunSettings};
pub use lease::Tab;
pub use output::{
    check_output, check_session_output, is_known_output, is_same_output, remember_output,
    replace_file,
};
pub use provenance::Provenance;
pub use runner::{MAX_JOBS, Runner};
pub use supervisor::Supervisor;
pub use target::Target;
