//! What the stages and threads of one triage share.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use unflip_core::signature::HANG;
use unflip_session::drive::{DriveError, Intake, ModuleRecord};
use unflip_target::exec::{Background, Engine, LeakCheck, Timer, Traits, WriteInput, first_input};
use unflip_target::util::sync::lock;

use super::ledger::Ledger;
use super::record::LedgerRecord;
use super::scan::is_hang;
use super::{Plan, TriageError, lineage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriageStage {
    Signing,
    Bucketing,
    Replaying,
    Minimizing,
    Explaining,
    Sorting,
    Blanking,
    Comparing,
    Verifying,
    Varying,
    Building,
}

/// Hears how a triage is getting on, from any of its threads.
pub trait Watcher: Sync {
    fn progress(&self, stage: TriageStage, done: usize, total: usize);
    fn notice(&self, message: &str);
}

/// What a file is run for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    Usual,
    /// Running out of time is the failure.
    Hang,
}

/// The target as it is run for one purpose.
pub struct Setup {
    pub intake: Intake,
    pub timer: Timer,
    modules: ModuleRecord,
}

impl Purpose {
    pub fn of_kind(kind: &str) -> Self {
        match kind {
            HANG => Self::Hang,
            _ => Self::Usual,
        }
    }

    pub fn of_file(path: &Path) -> Self {
        match is_hang(path) {
            true => Self::Hang,
            false => Self::Usual,
        }
    }
}

impl Setup {
    fn new(intake: Intake, ledger: &Ledger) -> Arc<Self> {
        let (timer, modules) = (
            intake.target.engine.timer(),
            ModuleRecord::in_folder(&ledger.folder.0),
        );
        Arc::new(Self {
            intake,
            timer,
            modules,
        })
    }

    /// Call it before anything that its runs showed is recorded.
    pub fn record_modules(&self) -> Result<(), DriveError> {
        self.modules.update(&self.intake.target.engine)
    }
}

pub struct Context {
    pub plan: Plan,
    pub ledger: Ledger,
    pub leaks: LeakCheck,
    /// The sanitizers in the target, where they are known.
    pub checkers: Option<Vec<String>>,
    usual: Arc<Setup>,
    /// Started when it is first needed.
    for_hangs: Mutex<Option<Arc<Setup>>>,
    /// Every execution of the target by this process.
    pub runs: AtomicU64,
    /// The files that this process could not read or run.
    pub failed: Mutex<HashSet<PathBuf>>,
    pub has_news: AtomicBool,
}

impl Context {
    pub fn new(plan: Plan, ledger: Ledger, intake: Intake) -> Self {
        // A leak that an empty file has, or a seed, is no file's own.
        let seed = plan.seeds.iter().find_map(|it| first_input(it));
        let empty: WriteInput = Box::new(|_| Ok(()));
        let leaks = LeakCheck::new(seed.into_iter().chain([empty]).collect(), None);
        Self {
            checkers: Traits::of(intake.target.engine.options()).checkers(),
            leaks: leaks.with(Background::of_seed(Some(lineage::first_seed(&plan)))),
            usual: Setup::new(intake, &ledger),
            for_hangs: Mutex::default(),
            runs: AtomicU64::new(0),
            failed: Mutex::default(),
            has_news: AtomicBool::new(true),
            ledger,
            plan,
        }
    }

    pub fn setup(&self, purpose: Purpose) -> Result<Arc<Setup>, DriveError> {
        if purpose == Purpose::Usual || !self.plan.adds_hangs() {
            return Ok(self.usual.clone());
        }
        Ok(match &mut *lock(&self.for_hangs) {
            Some(setup) => setup.clone(),
            none => {
                let usual = &self.usual.intake;
                let intake = Intake {
                    target: usual.target.vary(|options| options.fail_on_hang = true)?,
                    ..usual.clone()
                };
                none.insert(Setup::new(intake, &self.ledger)).clone()
            }
        })
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.usual.intake.target.engine
    }

    pub fn count_runs(&self, executions: u32) {
        self.runs.fetch_add(executions.into(), Ordering::Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.usual.intake.is_stopped()
    }

    /// Notes that the results are about to change.
    pub fn begin(&self) -> Result<(), TriageError> {
        self.has_news.store(true, Ordering::Relaxed);
        self.ledger.record([LedgerRecord::Began])
    }
}
