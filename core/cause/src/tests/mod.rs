//! Tests on the logs of made-up programs.

mod evidence;
mod logs;
mod machine;
mod runs;
