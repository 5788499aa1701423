//! One search, from the user's files to a confirmed result: its journal, workers and reports.

pub mod drive;
pub mod explain;
pub mod log;
pub mod page;
pub mod pair;
pub mod report;
pub mod store;
