//! What is to be explained, and within what bounds.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use unflip_core::explanation::Site;
use unflip_core::search::Progress;
use unflip_core::signature::Crash;
use unflip_core::wire::Following;
use unflip_target::exec::{Cancel, Engine};

use crate::pair::Pair;

/// How long an explanation may take unless the user says otherwise.
pub const EXPLAIN_TIME: Duration = Duration::from_secs(60);

/// What the user or a campaign asks for.
#[derive(Clone, Copy)]
pub struct ExplainOptions<'a> {
    /// More than [`EXPLAIN_TIME`] also allows more runs, in proportion.
    pub time: Duration,
    /// Other inputs of the target. Those nearest to the result are run too.
    pub corpus: &'a [PathBuf],
    pub cancel: &'a Cancel,
    /// Told how far it has come, and whenever there is a better answer.
    pub progress: &'a dyn Fn(Following),
}

pub struct ExplainRequest<'a> {
    pub engine: &'a Arc<Engine>,
    pub pair: &'a Arc<Pair>,
    pub input_name: &'a OsStr,
    /// What the search has found. Its best mask is the result.
    pub found: &'a Progress,
    pub crash: &'a Crash,
    /// The text of a line, if that can be had.
    pub source: &'a dyn Fn(&Site) -> Option<String>,
    pub options: ExplainOptions<'a>,
}
