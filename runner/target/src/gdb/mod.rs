//! Talking to GDB over its machine interface.

pub mod backtrace;
pub mod index;
mod libraries;
pub mod mi;
pub mod post_mortem;
pub mod process;
pub mod registers;
