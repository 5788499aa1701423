//! What any way of running a target needs: launching, scratch folders, time limits, killing, and
//! reading what a process has loaded.

pub mod aarch64;
pub mod address_space;
mod cancel;
pub mod code;
pub mod compiled;
mod error;
pub mod hindrance;
pub mod keeper;
pub mod launch;
pub(crate) mod lifeline;
pub mod mapped;
pub mod module;
pub mod monitor;
pub mod origins;
pub mod output;
pub mod panic_site;
pub mod scratch;
pub mod shell;
pub mod symbols;
pub mod tableless;
mod text;
pub mod unwind_tables;

pub use cancel::Cancel;
pub use error::ExecError;
