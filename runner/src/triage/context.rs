//! What the stages and threads of one triage share.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::ledger::Ledger;
use super::record::Record;
use super::{Plan, TriageError};
use crate::drive::{Intake, ModuleRecord};
use crate::exec::{Engine, Timer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Bucketing,
    Minimizing,
    Comparing,
}

/// Hears how a triage is getting on, from any of its threads.
pub trait Watcher: Sync {
    fn progress(&self, stage: Stage, done: usize, total: usize);
    fn notice(&self, message: &str);
}

pub struct Context {
    pub plan: Plan,
    pub ledger: Ledger,
    pub modules: ModuleRecord,
    pub intake: Intake,
    pub timer: Timer,
    /// Every execution of the target by this process.
    pub runs: AtomicU64,
    /// The files that this process could not read or run.
    pub failed: Mutex<HashSet<PathBuf>>,
    pub has_news: AtomicBool,
}

impl Context {
    pub fn engine(&self) -> &Arc<Engine> {
        &self.intake.target.engine
    }

    pub fn is_stopped(&self) -> bool {
        self.intake.is_stopped()
    }

    /// Notes that the results are about to change.
    pub fn begin(&self) -> Result<(), TriageError> {
        self.has_news.store(true, Ordering::Relaxed);
        self.ledger.record([Record::Began])
    }
}
