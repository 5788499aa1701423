//! What any way of running a target needs: launching, scratch folders, time limits, killing, and
//! reading what a process has loaded.

pub mod address_space;
mod cancel;
mod error;
pub mod keeper;
pub mod launch;
pub mod lifeline;
pub mod module;
pub mod monitor;
pub mod output;
pub mod panic_site;
pub mod scratch;
pub mod shell;

pub use cancel::Cancel;
pub use error::ExecError;
