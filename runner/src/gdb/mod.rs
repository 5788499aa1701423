//! Talking to GDB over its machine interface.

pub(crate) mod backtrace;
pub(crate) mod index;
pub mod mi;
pub(crate) mod post_mortem;
pub(crate) mod process;
pub(crate) mod registers;
