//! Tests on the logs of made-up programs.

mod logs;
mod machine;
mod runs;
