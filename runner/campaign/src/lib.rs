//! Turns a fuzzing campaign into a short list of bugs.
//!
//! A pass [`scan`]s the folders, has [`judge`] put each new file in a bucket, and has [`minimize`]
//! work on the most promising few of each. All that is learnt goes to the [`ledger`] at once, so a
//! pass that is killed or repeated redoes nothing. The [`results`] are derived from the ledger.

mod annotations;
mod baseline;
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
mod jobs;
mod judge;
mod keep;
mod ledger;
mod lineage;
mod loose_signature;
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

pub use baseline::Baseline;
pub use browse::{Campaign, Marking};
use context::Context;
pub use context::{Stage, Watcher};
pub use error::TriageError;
use ledger::Ledger;
pub use merge::merge;
pub use plan::{Plan, recorded_commands};
use record::Record;
pub use regression::{Exported, Regression};
pub use results::{Results, table};
pub use shard::Shard;
use unflip_session::drive::{Identity, Intake, RunSettings, Target};
pub use verify::{Subject, Verify};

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
        // The cores are shared out among buckets, which wastes no runs on guesses.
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
        if ledger.findings().settings != options.fuzzer {
            ledger.record([Record::Settings(options.fuzzer)])?;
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
            Ok(()) if !ledger.findings().is_finished => ledger.record([Record::Finished])?,
            result => result?,
        }
        if !has_news.swap(false, Ordering::Relaxed) {
            return Ok(None);
        }
        ledger.sync()?;
        let annotations = keep::collect(ledger, self.baseline.as_ref())?;
        if !self.context.is_stopped() {
            keep::renew_reports(ledger, &annotations)?;
        }
        let mut results = Results::new(ledger, self.baseline.as_ref());
        if self.context.plan.explain.is_some() {
            results.bugs.get_or_insert_default();
        }
        results.runs = runs.load(Ordering::Relaxed);
        results::write(&mut results, &ledger.folder)?;
        Ok(Some(results))
    }

    fn work(&self, watcher: &dyn Watcher) -> Result<(), TriageError> {
        let context @ Context { plan, .. } = &self.context;
        // Only the first pass of a watch begins with news.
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
        sequences::replay_all(context, watcher)?;
        if self.is_persistent {
            sequences::suggest_recording(context, watcher);
        }
        minimize::minimize_all(context, watcher)?;
        if is_disturbed() && !is_redone {
            // A session has taken the engine's own notice.
            watcher.notice("runs of the target disturb one another; going on with one job");
        }
        // By now some buckets may have proved flaky, and their files need more runs.
        judge::judge_all(context, &files, watcher)?;
        causes::find_all(context, watcher)?;
        if let Some(baseline) = &self.baseline {
            baseline.replay(context, watcher)?;
        }
        Ok(())
    }
}
