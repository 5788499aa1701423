//! Gathers the experiments that sort files into bugs, explaining as few files as it can.
//!
//! Each bucket's best result is explained first, which may find *repairs*: small changes to the
//! program that stop its crash. Those are tried on the bucket's other files, and only a file that
//! they do not stop is explained too. At last each repair is tried on every explained file.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use unflip_core::explanation::Explanation;
use unflip_session::drive::{DriveError, Inputs, Intake, Runner, Supervisor};
use unflip_session::explain::{ExplainOptions, RepairTester, Repairs};
use unflip_session::store::{self, Session, SessionError};
use unflip_target::exec::Cancel;
use unflip_target::util::sync::lock;

use super::baseline::{Inherited, Retest};
use super::context::{Context, TriageStage, Watcher};
use super::findings::{Bucket, Findings};
use super::lineage::Lineage;
use super::minimize::{is_about_the_file, purpose};
use super::prober::{Prober, extension, in_parallel};
use super::record::{Example, LedgerRecord};
use super::{TriageError, choose, results};

/// Beyond this many explained files, a bucket's other files are only tried with their repairs.
const MOST_EXAMPLES: usize = 4;

/// What there is to do for one bucket.
struct CauseJob {
    hashes: Vec<String>,
    /// A flaky crash goes away by itself, so any change would seem to stop it.
    is_flaky: bool,
    /// The session and digest of its best result.
    best: Option<(String, String)>,
    /// Each content's digest and path.
    files: Vec<(String, PathBuf)>,
}

struct CauseFinder<'a> {
    context: &'a Context,
    time: Duration,
    lineage: Mutex<Lineage<'a>>,
}

pub fn find_all(context: &Context, watcher: &dyn Watcher) -> Result<(), TriageError> {
    let Some(time) = context.plan.explain else {
        return Ok(());
    };
    let lineage = Lineage::new(&context.plan.seeds, context.plan.read_logs()?.0);
    let (finder, jobs) = (
        CauseFinder {
            context,
            time,
            lineage: Mutex::new(lineage),
        },
        jobs(context),
    );
    let due = |is_due: &dyn Fn(&Findings, &CauseJob) -> bool| {
        let findings = context.ledger.findings();
        Vec::from_iter(jobs.iter().filter(|it| is_due(&findings, it)))
    };
    let unexplained = due(&|findings, job| job.examples(findings).next().is_none());
    in_parallel(
        context,
        TriageStage::Explaining,
        &unexplained,
        watcher,
        |_, job| finder.explain_first(job),
    )?;
    // A file that is explained along the way has new repairs for those that were tried before it.
    for _ in 0..=MOST_EXAMPLES {
        let unsorted = due(&|findings, job| {
            job.files
                .iter()
                .any(|it| !job.untried(findings, &it.0).is_empty())
        });
        in_parallel(
            context,
            TriageStage::Sorting,
            &unsorted,
            watcher,
            |_, job| finder.sort(job),
        )?;
    }
    Ok(())
}

fn jobs(context: &Context) -> Vec<CauseJob> {
    let findings = context.ledger.findings();
    // The baseline's files are explained too, since only that shows whether a new file is their bug.
    let mut carried = BTreeMap::<&str, Vec<_>>::new();
    for Inherited { file, .. } in findings.inherited.values().flat_map(|it| it.files()) {
        if let Some(hash) = findings
            .hash_of(&file.digest)
            .filter(|_| file.retest == Retest::Crashes)
            && let Some(path) = context
                .ledger
                .folder
                .find_content(&file.digest, [&*file.path])
        {
            carried
                .entry(hash)
                .or_default()
                .push((file.digest.clone(), path));
        }
    }
    let job = |bucket: &Bucket| {
        let own = bucket
            .files
            .iter()
            .filter_map(|(it, _)| Some((it.digest()?.to_owned(), it.path.clone())));
        let earlier = bucket
            .hashes
            .iter()
            .filter_map(|&it| carried.remove(it))
            .flatten();
        let (mut files, mut digests) = (Vec::from_iter(own.chain(earlier)), HashSet::new());
        files.retain(|it| digests.insert(it.0.clone()));
        CauseJob {
            hashes: bucket.hashes.iter().map(|&hash| hash.to_owned()).collect(),
            is_flaky: bucket.is_flaky(),
            best: bucket
                .best()
                .map(|it| (it.session.clone(), it.digest.clone())),
            files,
        }
    };
    let mut jobs = Vec::from_iter(findings.buckets().iter().map(job));
    // These crashes come only from the baseline's files.
    jobs.extend(carried.into_iter().map(|(hash, files)| CauseJob {
        hashes: vec![hash.into()],
        is_flaky: files.iter().any(|it| findings.has_missed(&it.0)),
        best: None,
        files,
    }));
    jobs
}

impl CauseJob {
    /// Those of its files that have been explained by experiment.
    fn examples<'a>(&self, findings: &'a Findings) -> impl Iterator<Item = &'a Example> {
        (findings.examples.values())
            .filter(|it| self.hashes.contains(&it.hash) && it.repairs.is_some())
    }

    /// The explained files whose repairs have yet to be tried on the content `digest`. For an
    /// explained file that is all of them, and otherwise its bucket's until one has stopped it.
    fn untried(&self, findings: &Findings, digest: &str) -> Vec<(String, Repairs)> {
        let tried = findings.tried.get(digest);
        let is_example = self.examples(findings).any(|it| it.digest == digest);
        let is_stopped = tried.is_some_and(|it| it.values().flatten().any(|&it| it));
        let wanted = findings.examples.values().filter(|it| {
            let is_new = tried.is_none_or(|tried| !tried.contains_key(&it.digest));
            is_new
                && !self.is_flaky
                && (is_example || !is_stopped && self.hashes.contains(&it.hash))
        });
        let repairs = wanted.filter_map(|it| Some((it.digest.clone(), it.repairs.clone()?)));
        Vec::from_iter(repairs.filter(|it| !it.1.list.is_empty()))
    }
}

impl CauseFinder<'_> {
    fn intake(&self, job: &CauseJob) -> Result<Intake, DriveError> {
        let setup = self.context.setup(purpose(self.context, &job.hashes[0]))?;
        Ok(setup.intake.clone())
    }

    fn explain_first(&self, job: &CauseJob) -> Result<(), TriageError> {
        let (ledger, first) = (&self.context.ledger, job.files.first());
        let session = job
            .best
            .as_ref()
            .map(|it| (Session::open(&ledger.folder.session(&it.0)), it));
        let (session, (id, digest)) = match session {
            // If someone has it open in a page, a file is explained in a session of its own.
            None | Some((Err(SessionError::InUse(_)), _)) => {
                return first.map_or(Ok(()), |it| self.explain_file(it, job));
            }
            Some((session, best)) => (session.map_err(DriveError::from)?, best),
        };
        let runner = self.intake(job)?.resume(Arc::new(session));
        let Some(example) = self.explain(&runner, digest, job)? else {
            return Ok(());
        };
        // The bucket's reports gain the trail.
        let hash = ledger
            .findings()
            .attempts
            .iter()
            .find(|it| it.session == *id)
            .map(|it| it.hash.clone());
        if let Some(hash) = hash {
            results::fill_bucket(&ledger.folder.bucket(&hash), runner.session().clone())?;
        }
        ledger.record([LedgerRecord::Explained(Box::new(example))])
    }

    fn sort(&self, job: &CauseJob) -> Result<(), TriageError> {
        let (context, intake, mut tester) = (self.context, self.intake(job)?, None);
        let (ledger, cancel) = (&context.ledger, Cancel::on([&intake.stop]));
        for file @ (digest, path) in job.files.iter().take_while(|_| !context.is_stopped()) {
            let untried = job.untried(&ledger.findings(), digest);
            let Some(bytes) = (!untried.is_empty())
                .then(|| self.read(file).ok())
                .flatten()
            else {
                continue;
            };
            let tester_now = match &mut tester {
                Some(tester) => tester,
                none => none.insert(self.tester(job, path, &intake, &cancel)?),
            };
            let lists = Vec::from_iter(untried.iter().map(|it| &it.1.list[..]));
            let stopped = match tester_now.stops(&bytes, &lists, &cancel) {
                Err(_) if context.is_stopped() => break,
                stopped => stopped.map_err(DriveError::from)?,
            };
            context.count_runs(stopped.iter().flatten().count() as u32);
            let is_apart = stopped
                .iter()
                .all(|it| !it.is_empty() && !it.contains(&true));
            let stops = untried.into_iter().map(|it| it.0).zip(stopped).collect();
            ledger.record([LedgerRecord::Tried {
                digest: digest.clone(),
                stops,
            }])?;
            let explained =
                Vec::from_iter(job.examples(&ledger.findings()).map(|it| it.digest.clone()));
            if is_apart && explained.len() < MOST_EXAMPLES && !explained.contains(digest) {
                // With `--input-path` there can be only one worker.
                tester = None;
                self.explain_file(file, job)?;
            }
        }
        Ok(())
    }

    fn tester(
        &self,
        job: &CauseJob,
        like: &Path,
        intake: &Intake,
        cancel: &Cancel,
    ) -> Result<RepairTester, DriveError> {
        let (findings, folder) = (self.context.ledger.findings(), &self.context.ledger.folder);
        let sessions = job.examples(&findings).filter_map(|it| it.session.as_ref());
        let seeds = Vec::from_iter(
            sessions.filter_map(|it| fs::read(folder.session(it).join("seed")).ok()),
        );
        let crash = job
            .examples(&findings)
            .find_map(|it| it.repairs.as_ref()?.crash.clone());
        drop(findings);
        let name = format!("input{}", extension(like));
        Ok(RepairTester::new(
            &intake.target.engine,
            OsStr::new(&name),
            crash,
            &seeds,
            cancel,
        )?)
    }

    fn read(&self, (digest, path): &(String, PathBuf)) -> Result<Vec<u8>, DriveError> {
        let found = self.context.ledger.folder.find_content(digest, [&**path]);
        let gone =
            || DriveError::Refused("the file has changed or gone since it was bucketed".into());
        found.and_then(|it| fs::read(it).ok()).ok_or_else(gone)
    }

    /// Minimizes and explains a file in a session of its own.
    fn explain_file(&self, file: &(String, PathBuf), job: &CauseJob) -> Result<(), TriageError> {
        let (context, id) = (self.context, store::new_id());
        let folder = context.ledger.folder.session(&id);
        let example = match self
            .minimize(file, job, &folder, id)
            .and_then(|it| Ok(self.explain(&it, &file.0, job)?))
        {
            Ok(example) => example,
            Err(_) if context.is_stopped() => None,
            Err(error) if is_about_the_file(&error) => Some(Example {
                digest: file.0.clone(),
                hash: job.hashes[0].clone(),
                explanation: Explanation::failed(error),
                repairs: Some(Repairs::default()),
                ..Example::default()
            }),
            Err(error) => return Err(error),
        };
        if example.as_ref().is_none_or(|it| it.session.is_none()) {
            drop(fs::remove_dir_all(&folder));
        }
        context
            .ledger
            .record(example.map(|it| LedgerRecord::Explained(Box::new(it))))
    }

    fn minimize(
        &self,
        file: &(String, PathBuf),
        job: &CauseJob,
        folder: &Path,
        id: String,
    ) -> Result<Arc<Runner>, TriageError> {
        let (context, purpose) = (self.context, purpose(self.context, &job.hashes[0]));
        let (_, seed) = choose::seed(
            &file.1,
            &self.read(file)?,
            &job.hashes,
            &self.lineage,
            purpose,
            &mut Prober::new(context),
        )?;
        let inputs = Inputs {
            seed,
            crash: file.1.clone(),
            options: context.plan.pair.clone(),
        };
        let runner = Arc::new(self.intake(job)?.create(folder, id, &inputs)?);
        let searched = Supervisor::headless(runner.clone(), context.plan.settings.clone()).run();
        (context.runs).fetch_add(runner.runs().into(), Ordering::Relaxed);
        searched?;
        Ok(runner)
    }

    /// Returns nothing if the triage was stopped first.
    fn explain(
        &self,
        runner: &Runner,
        digest: &str,
        job: &CauseJob,
    ) -> Result<Option<Example>, DriveError> {
        let seeds = job
            .files
            .first()
            .map(|it| lock(&self.lineage).corpus(&it.1));
        let seeds = seeds.and_then(|it| it.shortlist(runner.session().pair().crash()));
        let options = ExplainOptions {
            time: self.time,
            corpus: &seeds.unwrap_or_default(),
            cancel: &Cancel::on([&runner.intake().stop]),
            progress: &|_| (),
        };
        let Some(repairs) = runner
            .explain_result(options)?
            .filter(|_| !self.context.is_stopped())
        else {
            return Ok(None);
        };
        let (session, state) = (runner.session(), runner.session().state());
        let class = unflip_core::class::of_session(&state);
        let explanation = state.explanation.unwrap_or_default();
        Ok(Some(Example {
            digest: digest.to_owned(),
            hash: job.hashes[0].clone(),
            session: Some(session.header().id.clone()).filter(|_| explanation.failure.is_none()),
            repairs: Some(if job.is_flaky {
                Repairs::default()
            } else {
                repairs
            }),
            class,
            explanation,
        }))
    }
}
