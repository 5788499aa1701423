//! Turns a fuzzing campaign into a short list of bugs.
//!
//! A pass [`scan`]s the folders, has [`judge`] put each new file in a bucket, and has [`minimize`]
//! work on the most promising few of each. All that is learnt goes to the [`ledger`] at once, so a
//! pass that is killed or repeated redoes nothing. The [`results`] are derived from the ledger.

mod baseline;
mod browse;
mod choose;
mod error;
mod findings;
mod fuzzers;
mod judge;
mod ledger;
mod lineage;
mod merge;
mod minimize;
mod plan;
mod prober;
mod record;
mod results;
mod scan;
mod shard;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::drive::{Intake, RunSettings, Target};
use crate::exec::{Engine, Timer};
use crate::util::sync::lock;
pub use baseline::Baseline;
pub use browse::Campaign;
pub use error::TriageError;
use ledger::Ledger;
pub use merge::merge;
pub use plan::{Plan, recorded_commands};
use prober::Prober;
use record::Record;
pub use results::{Results, table};
pub use shard::Shard;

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

pub struct Triage {
    plan: Plan,
    baseline: Option<Baseline>,
    ledger: Ledger,
    intake: Intake,
    timer: Timer,
    /// Every execution of the target by this process.
    runs: AtomicU64,
    /// How many probers are in the middle of a run.
    probing: AtomicUsize,
    /// The files that this process could not read or run.
    failed: Mutex<HashSet<PathBuf>>,
    has_news: AtomicBool,
}

impl Triage {
    /// Checks the plan and the target, and opens the output. Setting `stop` ends a pass early.
    pub fn open(
        mut plan: Plan,
        baseline: Option<Baseline>,
        stop: Arc<AtomicBool>,
        watcher: &dyn Watcher,
    ) -> Result<Self, TriageError> {
        plan.check()?;
        for log in plan.read_logs()?.1 {
            watcher.notice(&format!(
                "{log:?} names no crash file; libFuzzer writes its log to standard error, \
                 and a log saved as UTF-16 needs a byte-order mark"
            ));
        }
        let target = Target::start(&plan.target)?;
        let folder = plan
            .shard
            .map_or(plan.outdir.clone(), |shard| shard.folder_in(&plan.outdir));
        // The cores are shared out among buckets, which wastes no runs on guesses.
        let settings = RunSettings {
            jobs: Some(1),
            max_time: plan.max_time,
            out: None,
        };
        Ok(Self {
            ledger: Ledger::open(&folder, plan.header(&target))?,
            timer: target.engine.timer(),
            intake: Intake {
                target,
                settings,
                stop,
            },
            runs: AtomicU64::new(0),
            probing: AtomicUsize::new(0),
            failed: Mutex::default(),
            has_news: AtomicBool::new(true),
            plan,
            baseline,
        })
    }

    fn engine(&self) -> &Arc<Engine> {
        &self.intake.target.engine
    }

    /// Takes up whatever is new in the inputs, and writes the results, also when it is stopped.
    /// `None` says that they are as the last pass left them.
    pub fn pass(&self, watcher: &dyn Watcher) -> Result<Option<Results>, TriageError> {
        match self.heeding_stop(|| self.work(watcher)) {
            _ if self.is_stopped() => {}
            Ok(()) if !self.ledger.findings().is_finished => {
                self.ledger.record([Record::Finished])?
            }
            result => result?,
        }
        if !self.has_news.swap(false, Ordering::Relaxed) {
            return Ok(None);
        }
        self.ledger.sync()?;
        let mut results = Results::new(&self.ledger, self.baseline.as_ref());
        results.runs = self.runs.load(Ordering::Relaxed);
        results::write(&results, &self.ledger.folder)?;
        Ok(Some(results))
    }

    fn work(&self, watcher: &dyn Watcher) -> Result<(), TriageError> {
        let mut files = scan::scan(
            &self.plan.inputs,
            &self.plan.filter(self.engine().program()),
        );
        files.retain(|file| self.plan.shard.is_none_or(|shard| shard.holds(&file.key)));
        self.judge_all(&files, watcher)?;
        self.engine()
            .take_notices()
            .iter()
            .for_each(|notice| watcher.notice(notice));
        if !self.has_news.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.minimize_all(watcher)?;
        // By now some buckets may have proved flaky, and their files need more runs.
        self.judge_all(&files, watcher)?;
        self.baseline
            .iter()
            .try_for_each(|baseline| self.replay(baseline, watcher))
    }

    fn is_stopped(&self) -> bool {
        self.intake.is_stopped()
    }

    /// Notes that the results are about to change.
    fn begin(&self) -> Result<(), TriageError> {
        self.has_news.store(true, Ordering::Relaxed);
        self.ledger.record([Record::Began])
    }

    /// Shares `items` among the jobs. The first error ends them all.
    fn in_parallel<T: Sync>(
        &self,
        stage: Stage,
        items: &[T],
        watcher: &dyn Watcher,
        work: impl Fn(&mut Prober, &T) -> Result<(), TriageError> + Sync,
    ) -> Result<(), TriageError> {
        if items.is_empty() {
            return Ok(());
        }
        self.begin()?;
        watcher.progress(stage, 0, items.len());
        let (next, done, failure) = (AtomicUsize::new(0), AtomicUsize::new(0), Mutex::new(None));
        let job = || {
            let mut prober = Prober::new(self);
            while !self.is_stopped() && lock(&failure).is_none() {
                let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) else {
                    return;
                };
                match work(&mut prober, item) {
                    Ok(()) => watcher.progress(
                        stage,
                        done.fetch_add(1, Ordering::Relaxed) + 1,
                        items.len(),
                    ),
                    Err(error) => drop(lock(&failure).get_or_insert(error)),
                }
            }
        };
        thread::scope(|scope| {
            for _ in 1..self
                .plan
                .jobs
                .min(self.engine().max_workers())
                .min(items.len())
            {
                // This thread gets to whatever a thread that cannot be started would have done.
                drop(
                    thread::Builder::new()
                        .name("triage".into())
                        .spawn_scoped(scope, job),
                );
            }
            job();
        });
        lock(&failure).take().map_or(Ok(()), Err)
    }
}
