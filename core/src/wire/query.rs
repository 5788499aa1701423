//! Questions about a session, and experiments on it.

use serde::{Deserialize, Serialize};

use crate::Mask;
use crate::changes::{Cell, Override};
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
}

/// A question that only a run of the target can answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Experiment {
    WhatIf {
        mask: Mask,
        overrides: Vec<Override>,
    },
    /// Tries all 256 values of one byte.
    Sweep {
        mask: Mask,
        overrides: Vec<Override>,
        result_offset: u32,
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
    /// One for each run of an experiment. A new hash's crash is in the journal by then.
    Outcomes {
        outcomes: Vec<Outcome>,
    },
}
