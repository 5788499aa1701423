//! Questions about a session, and experiments on it.

use serde::{Deserialize, Serialize};

use crate::Mask;
use crate::changes::{Cell, Override};
use crate::report::Report;
use crate::search::Outcome;

/// A question that anyone in the session may ask.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Query {
    /// Columns for the hex view, of the best mask unless another is given.
    Window {
        column: u32,
        count: u32,
        mask: Option<Mask>,
    },
    /// Waits for field names only once the search has ended.
    Report,
    /// The lines around one frame in the backtrace of the crash with this hash.
    Source { hash: String, index: u32 },
    /// One chunk of an export. Ask again with each answer's `next` until there is none.
    Export {
        format: ExportFormat,
        #[serde(default)]
        of: Subject,
        /// From the answer before; `None` for the first chunk.
        #[serde(default)]
        next: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    /// The candidate itself.
    File,
    Patch,
    Json,
    Markdown,
    Html,
    /// A zip archive of the file, a short report, and a script that runs the file on a build.
    Regression,
    /// The whole session, whatever the subject.
    Session,
}

/// Which candidate an export is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Subject {
    #[default]
    Best,
    /// By its place in the report's `causes`.
    Cause {
        index: u32,
    },
    OtherCrash {
        hash: String,
    },
    /// The report's `reliable` file.
    Reliable,
}

/// A question that only a run of the target can answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Experiment {
    WhatIf {
        mask: Mask,
        overrides: Vec<Override>,
        /// Leaves checksums and lengths as they are in the result, instead of recomputing them.
        #[serde(default)]
        #[cfg_attr(test, ts(as = "Option<bool>", optional))]
        stale: bool,
    },
    /// Tries values of one byte.
    Sweep {
        mask: Mask,
        overrides: Vec<Override>,
        result_offset: u32,
        /// The first and the last to try; by default all 256.
        #[serde(default)]
        #[cfg_attr(test, ts(optional))]
        values: Option<(u8, u8)>,
        /// Leaves checksums and lengths as they are in the result, instead of recomputing them.
        #[serde(default)]
        #[cfg_attr(test, ts(as = "Option<bool>", optional))]
        stale: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Answer {
    Window {
        column: u32,
        cells: Vec<Cell>,
    },
    Report {
        report: Box<Report>,
    },
    /// `lines` begin at `first_line`. Where there are none, `missing` says why.
    Source {
        first_line: u32,
        lines: Vec<String>,
        missing: Option<String>,
    },
    Export {
        /// A name to save it under.
        name: String,
        /// Of the whole export, in bytes.
        #[cfg_attr(test, ts(type = "number"))]
        size: u64,
        /// In base64.
        data: String,
        next: Option<String>,
    },
    /// One for each run of an experiment. A new hash's crash is in the journal by then.
    Outcomes {
        outcomes: Vec<Outcome>,
    },
}
