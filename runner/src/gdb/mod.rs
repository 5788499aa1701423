//! Talking to GDB over its machine interface: about a core file, or about a target that it runs.

mod backtrace;
mod live;
mod live_run;
pub mod mi;
#[cfg(target_arch = "x86_64")]
mod post_mortem;
mod process;

pub(crate) use live::Live;
#[cfg(target_arch = "x86_64")]
pub(crate) use post_mortem::PostMortem;
pub(crate) use process::Installation;
