//! The files that a page sends, and what it asks to have reverted in them.

use serde::{Deserialize, Serialize};

use crate::changes::Unit;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FileInfo {
    pub name: String,
    #[cfg_attr(test, ts(type = "number"))]
    pub size: u64,
}

/// A folder of possible seeds. Its files' names are labels, not paths, and must differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Corpus {
    pub name: String,
    pub files: Vec<FileInfo>,
}

/// What to revert in an upload. Where a field is `None`, the runner's command line decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Reverting {
    pub unit: Option<Unit>,
    pub toward: Option<Seedless>,
    /// Whether to look inside zip and gzip files.
    pub unpack: Option<bool>,
    /// Whether to look for checksums, lengths and syntax.
    #[serde(default)]
    #[cfg_attr(test, ts(optional))]
    pub structure: Option<bool>,
}

/// What becomes of a crash file that has no seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Seedless {
    Empty,
    Fill,
}
