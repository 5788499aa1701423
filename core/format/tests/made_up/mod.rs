//! Made-up formats and languages, with a crash planted in the reader of each. The readers are
//! functions, so thousands of runs take no time.

#![allow(dead_code, reason = "the tests and the benchmark each use a part")]

pub mod languages;
pub mod model;
pub mod others;
pub mod tagged;
pub mod trial;
