//! Says whether a later build has fixed the bugs of a triage, or the crash of a session.
//!
//! A [`subject`] is read as one [`case`] for each bucket of each bug. Their files are run on the [`bench`].
//! [`owners`] says which of the crashes that come of it are a bug's own, though lines have moved.
//! Where none is, [`bypass`] attacks the fix with variations of the files. [`verdict`] sums it up,
//! and says *fixed* only if no [`doubts`] are left.

mod bench;
mod bypass;
mod case;
mod doubts;
mod helpers;
mod inherit;
mod occurrence;
mod owners;
mod results;
mod subject;
mod verdict;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bench::{Bench, Tested, Tester};
use bypass::AttackBudget;
use case::CrashSample;
pub(crate) use case::write_here;
use doubts::Doubts;
pub(crate) use inherit::earlier_run;
use owners::Owners;
pub use results::Verdicts;
pub use subject::{SubjectBug, VerifySubject};
use unflip_session::drive::{Intake, RunSettings, Target};
use unflip_target::exec::TargetOptions;
use verdict::CaseRuns;

use super::jobs::Jobs;
use super::{TriageError, TriageStage, Watcher, campaign_setup};

pub struct Verify {
    pub subject: VerifySubject,
    /// As the user gave it.
    pub target: TargetOptions,
    pub ignores_fuzzer: bool,
    /// Where the verdicts and the files that get past a patch go.
    pub outdir: PathBuf,
    pub confidence: f64,
    pub jobs: usize,
    /// These two hold for the variations of each bug.
    pub max_runs: u32,
    pub max_time: Option<Duration>,
}

impl Verify {
    /// Stores the verdicts too. Setting `stop` ends it with none, and leaves the earlier ones.
    pub fn run(
        &self,
        stop: Arc<AtomicBool>,
        watcher: &dyn Watcher,
    ) -> Result<Option<Verdicts>, TriageError> {
        let bench = self.start(&self.target, stop, watcher)?;
        results::check_outdir(&self.outdir)?;
        let verdicts = self.test(&bench, watcher);
        let notices = bench.intake.target.engine.notices.take();
        notices.iter().for_each(|notice| watcher.notice(notice));
        if bench.intake.is_stopped() {
            return Ok(None);
        }
        let verdicts = verdicts?;
        verdicts.store(&self.outdir)?;
        Ok(Some(verdicts))
    }

    /// Starts `target` in the way that the earlier build was run.
    fn start(
        &self,
        target: &TargetOptions,
        stop: Arc<AtomicBool>,
        watcher: &dyn Watcher,
    ) -> Result<Bench, TriageError> {
        let earlier = &self.subject.earlier;
        let mut options = earlier.pass_on_to(target);
        if earlier.run.options.reference.is_some() && options.reference.is_none() {
            return Err(TriageError::NoReference);
        }
        if !self.ignores_fuzzer {
            let fuzzer = &earlier.run.options.fuzzer;
            let notices = campaign_setup::notices(fuzzer, options.run_as_fuzzed(fuzzer));
            notices.iter().for_each(|notice| watcher.notice(notice));
        }
        Ok(Bench::new(Intake {
            target: Target::start(&options)?,
            settings: RunSettings::default(),
            stop,
        }))
    }

    fn test(&self, bench: &Bench, watcher: &dyn Watcher) -> Result<Verdicts, TriageError> {
        let cases = &self.subject.cases(&self.outdir, self.confidence);
        let engine = &bench.intake.target.engine;
        let mut owners = Owners::new(cases, engine);
        let tested = self.run_files(bench, &mut owners, watcher)?;

        let evidence = |(index, files)| CaseRuns::new(index, files, &owners);
        let evidence: Vec<_> = tested.into_iter().enumerate().map(evidence).collect();
        let open: Vec<_> = evidence
            .iter()
            .filter(|it| it.needs_other_values())
            .collect();
        let doubts = Doubts::new(self, engine);
        let effort = AttackBudget {
            runs: self.max_runs,
            time: self.max_time,
            jobs: (self.jobs / open.len().max(1)).clamp(1, engine.max_workers()),
        };
        self.share(
            bench,
            TriageStage::Varying,
            &open,
            watcher,
            |tester, evidence| {
                let varied =
                    bypass::look_for(tester, evidence.index, &owners, &doubts.build, effort)?;
                drop(evidence.varied.set(varied));
                Ok(())
            },
        )?;

        let conclude = |it: &CaseRuns| it.conclude(&doubts, engine.command());
        let verdicts = evidence.iter().map(conclude).collect::<Result<_, _>>()?;
        Ok(Verdicts::new(
            cases,
            verdicts,
            &engine.build.program_digest,
            bench.runs(),
            &self.outdir,
        ))
    }

    /// Runs the files of each case, and has `owners` learn from that.
    fn run_files<'a>(
        &self,
        bench: &Bench,
        owners: &mut Owners<'a>,
        watcher: &dyn Watcher,
    ) -> Result<Vec<Vec<(&'a CrashSample, Tested)>>, TriageError> {
        let cases = owners.cases;
        let slots = |index: usize| {
            cases[index]
                .samples
                .iter()
                .map(move |it| (index, it, OnceLock::new()))
        };
        let files: Vec<_> = (0..cases.len()).flat_map(slots).collect();
        self.share(
            bench,
            TriageStage::Verifying,
            &files,
            watcher,
            |tester, (index, sample, slot)| {
                let is_own = |crash: &_| owners.may_own(*index, crash);
                let tested = tester.test(&cases[*index], sample, is_own)?;
                drop(slot.set(tested));
                Ok(())
            },
        )?;
        let mut tested: Vec<Vec<_>> = cases.iter().map(|_| Vec::new()).collect();
        for (index, sample, slot) in files {
            tested[index].extend(slot.into_inner().map(|it| (sample, it)));
        }
        owners.learn(&tested);
        Ok(tested)
    }

    fn share<T: Sync>(
        &self,
        bench: &Bench,
        stage: TriageStage,
        items: &[T],
        watcher: &dyn Watcher,
        work: impl Fn(&mut Tester, &T) -> Result<(), TriageError> + Sync,
    ) -> Result<(), TriageError> {
        let jobs = Jobs {
            count: self.jobs,
            intake: &bench.intake,
            progress: &|done| watcher.progress(stage, done, items.len()),
        };
        jobs.share(items, || Tester::new(bench), work)?;
        Ok(bench.cancel().check()?)
    }
}
