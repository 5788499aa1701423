//! Turns a fuzzing campaign into a short list of bugs.
//!
//! A pass [`scan`]s the folders, has [`judge`] put each new file in a bucket, and has [`minimize`]
//! work on the most promising few of each. All that is learnt goes to the [`ledger`] at once, so a
//! pass that is killed or repeated redoes nothing. The [`bugs`] and the [`results`] are derived
//! from the ledger, and from the [`annotations`] that people wrote.

mod annotations;
mod baseline;
mod bisect;
mod browse;
mod bugs;
mod campaign_setup;
mod causes;
mod choose;
mod context;
mod copies;
mod error;
mod findings;
mod fuzzers;
mod handover;
mod jobs;
mod judge;
mod ledger;
mod lineage;
mod merge;
mod minimize;
mod plan;
mod prober;
mod ranking;
mod record;
mod regression;
mod resign;
mod results;
mod rows;
mod scan;
mod sequences;
mod shard;
mod verify;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use annotations::AnnotationLog;
pub use baseline::Baseline;
pub use bisect::{Bisect, BisectError};
pub use browse::{Campaign, Marking};
use context::Context;
pub use context::{TriageStage, Watcher};
pub use error::TriageError;
use ledger::Ledger;
pub use merge::merge;
pub use plan::{Plan, recorded_commands};
use record::LedgerRecord;
pub use regression::{Exported, Regression};
pub use results::{Results, table};
pub use shard::Shard;
pub use unflip_bug::Occurrence;
use unflip_session::drive::{Identity, Intake, RunSettings, Target};
pub use verify::{Verify, VerifySubject};

pub struct Triage {
    context: Context,
    baseline: Option<Baseline>,
    is_persistent: bool,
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
        // `unflip open` can show the folder from now on, though the target may be slow to start.
        let (outdir, is_new) = (
            plan.outdir.clone(),
            std::fs::create_dir(&plan.outdir).is_ok(),
        );
        let triage = Self::start(plan, baseline, stop, watcher);
        if is_new && triage.is_err() {
            drop(std::fs::remove_dir(outdir));
        }
        triage
    }

    fn start(
        plan: Plan,
        baseline: Option<Baseline>,
        stop: Arc<AtomicBool>,
        watcher: &dyn Watcher,
    ) -> Result<Self, TriageError> {
        let earlier = plan.earlier_settings()?;
        let (logs, silent) = plan.read_logs()?;
        for log in silent {
            watcher.notice(&format!(
                "{log:?} names no crash file; libFuzzer writes its log to standard error, \
                 and a log saved as UTF-16 needs a byte-order mark"
            ));
        }
        let setup = plan.campaign_setup(logs);
        let (options, notices) = setup.options(
            &plan.target,
            plan.ignores_fuzzer,
            earlier,
            baseline.as_ref().map(Baseline::settings),
        );
        let target = Target::start(&options)?;
        if let Some(reason) = target.engine.reason_to_wait() {
            watcher.notice(&reason);
        }
        // Buckets are minimized in parallel with one job each, so no search makes speculative runs.
        let settings = RunSettings {
            jobs: Some(1),
            max_time: plan.max_time,
            out: None,
            tests_steering: true,
        };
        let (ledger, engine) = (
            Ledger::open(&plan.folder(), plan.header(&target))?,
            &target.engine,
        );
        let stored = ledger.folder.identity(&ledger.header)?;
        ledger
            .folder
            .check(&stored, &Identity::of(engine, stored.setup, &stored))?;
        settle(&ledger)?;
        if ledger.findings().settings != options.fuzzer {
            ledger.record([LedgerRecord::Settings(options.fuzzer)])?;
        }
        notices.iter().for_each(|notice| watcher.notice(notice));
        let context = Context::new(
            plan,
            ledger,
            Intake {
                target,
                settings,
                stop,
            },
        );
        Ok(Self {
            context,
            baseline,
            is_persistent: setup.is_persistent(),
        })
    }

    /// Takes up whatever is new in the inputs, and writes the results, also when it is stopped.
    /// `None` says that they are as the last pass left them.
    pub fn pass(&self, watcher: &dyn Watcher) -> Result<Option<Results>, TriageError> {
        let Context {
            ledger,
            has_news,
            runs,
            ..
        } = &self.context;
        match self.work(watcher) {
            _ if self.context.is_stopped() => {}
            Ok(()) if !ledger.findings().is_finished => ledger.record([LedgerRecord::Finished])?,
            result => result?,
        }
        if !has_news.swap(false, Ordering::Relaxed) {
            return Ok(None);
        }
        let runs = runs.load(Ordering::Relaxed);
        let renews = !self.context.is_stopped();
        publish(ledger, self.baseline.as_ref(), renews, |it| it.runs = runs).map(Some)
    }

    /// Runs only the baseline's files, for a merge. Returns how many runs that took.
    pub fn follow_baseline(&self, watcher: &dyn Watcher) -> Result<u64, TriageError> {
        if let Some(baseline) = &self.baseline {
            baseline.follow(&self.context, watcher)?;
        }
        Ok(self.context.runs.load(Ordering::Relaxed))
    }

    fn work(&self, watcher: &dyn Watcher) -> Result<(), TriageError> {
        let context @ Context { plan, .. } = &self.context;
        // `has_news` is set here only on the first pass, so a watch signs older work again only once.
        if context.has_news.load(Ordering::Relaxed) {
            resign::sign_all(context, watcher)?;
        }
        let mut files = scan::scan(&plan.inputs, &plan.filter(context.engine().program()));
        files.retain(|file| plan.shard.is_none_or(|shard| shard.holds(&file.key)));
        let was_crowded = context.engine().max_workers() > 1;
        let judged = judge::judge_all(context, &files, watcher)?;
        (context.engine().notices.take().iter()).for_each(|notice| watcher.notice(notice));
        let is_disturbed = || was_crowded && context.engine().max_workers() == 1;
        let is_redone = is_disturbed();
        if is_redone {
            judge::judge_again(context, &files, judged, watcher)?;
        }
        if !context.has_news.load(Ordering::Relaxed) {
            return Ok(());
        }
        if let Some(baseline) = &self.baseline {
            baseline.follow(context, watcher)?;
        }
        sequences::replay_all(context, watcher)?;
        if self.is_persistent {
            sequences::suggest_recording(context, watcher);
        }
        minimize::minimize_all(context, watcher)?;
        if is_disturbed() && !is_redone {
            // The engine's own notice of this went into the journal of the session that met it.
            watcher.notice("runs of the target disturb one another; going on with one job");
        }
        // By now some buckets may have proved flaky, and their files need more runs.
        judge::judge_all(context, &files, watcher)?;
        if plan.explain.is_some() {
            causes::find_all(context, watcher)?;
            // A bug that has just been split off may have no result yet, and a new result no trail.
            minimize::minimize_all(context, watcher)?;
        }
        causes::find_all(context, watcher)?;
        handover::blank_results(context, watcher)
    }
}

/// Migrates what earlier releases stored by hash, and makes the ids of a finished triage's bugs final.
fn settle(ledger: &Ledger) -> Result<AnnotationLog, TriageError> {
    let store = AnnotationLog::migrated(&ledger.folder, &ledger.findings())?;
    bugs::settle_ids(ledger, store.annotations())?;
    ledger.sync()?;
    Ok(store)
}

/// Writes the results, once `complete` has added what only the caller knows.
fn publish(
    ledger: &Ledger,
    baseline: Option<&Baseline>,
    renews_reports: bool,
    complete: impl FnOnce(&mut Results),
) -> Result<Results, TriageError> {
    let (folder, store) = (&ledger.folder, settle(ledger)?);
    let (findings, annotations) = (ledger.findings(), store.annotations().clone());
    let compare = |bugs: &[bugs::Bug]| baseline.map(|it| it.compare(bugs, &findings, folder));
    let mut results = Results::new(folder, &ledger.header, &findings, &annotations, compare);
    complete(&mut results);
    results::write(&results, folder)?;
    drop(store);
    if renews_reports {
        results::renew_reports(folder, &findings, &annotations)?;
    }
    Ok(results)
}
