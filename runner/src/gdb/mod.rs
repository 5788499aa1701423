//! Talking to GDB over its machine interface: about a core file, or about a target that it runs.

mod backtrace;
mod live;
mod live_run;
pub mod mi;
#[cfg(tracer)]
mod post_mortem;
mod process;

pub(crate) use live::Live;
#[cfg(tracer)]
pub(crate) use post_mortem::PostMortem;
pub(crate) use process::Installation;
