//! Finds the cause of each crash file, explaining as few of them as it can.
//!
//! Each bucket's best result is explained first. Another file is *placed* with an explained one if
//! it has the same survivors, and loses its crash when any of them is reverted. Only a file that
//! cannot be placed is minimized and explained itself.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use unflip_bug::have_same_blame;
use unflip_core::Mask;
use unflip_core::changes::Difference;
use unflip_core::explanation::Explanation;
use unflip_core::search::Outcome;
use unflip_session::drive::{DriveError, Inputs, Intake, Runner, Supervisor};
use unflip_session::store::{self, Session, SessionError};
use unflip_target::exec::Cancel;
use unflip_target::util::digest;

use super::baseline::{Inherited, Retest};
use super::context::{Context, TriageStage, Watcher};
use super::findings::Bucket;
use super::lineage::Lineage;
use super::minimize::{is_about_the_file, purpose};
use super::prober::{Prober, in_parallel};
use super::record::{Content, Entry, Example, LedgerRecord, Spot, Verdict};
use super::{TriageError, choose, results};

/// Beyond this many explained files, a bucket's other files are only placed.
const MOST_EXAMPLES: usize = 32;
/// A bucket whose first few files all give no trail is not tried further.
const MOST_FAILURES: usize = 3;
/// A result with more survivors than this is no use for placing.
const MOST_SPOTS: usize = 16;
/// Only so many of a file's changes are searched for known survivors.
const MOST_DIFFERENCES: usize = 1 << 16;

/// What is left to do for one bucket.
struct CauseJob {
    hashes: Vec<String>,
    is_flaky: bool,
    /// The session and digest of its best result, unless that has been explained.
    best: Option<(String, String)>,
    files: Vec<Entry>,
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
    let findings = context.ledger.findings();
    // The baseline's files are explained too, since only that shows whether a new file is their bug.
    let mut carried = BTreeMap::<&str, Vec<Entry>>::new();
    for Inherited { file, .. } in findings.inherited.values().flat_map(|it| it.files()) {
        let is_due = file.retest == Retest::Crashes && !findings.is_looked_into(&file.digest);
        if let Some(hash) = findings.hash_of(&file.digest).filter(|_| is_due)
            && let Some(path) = context
                .ledger
                .folder
                .find_content(&file.digest, [&*file.path])
        {
            let content = Content::Digest(file.digest.clone());
            carried.entry(hash).or_default().push(Entry {
                path,
                size: 0,
                modified: (0, 0),
                content,
            });
        }
    }
    let work = |bucket: &Bucket| {
        let mut digests = HashSet::new();
        let is_due = |entry: &&Entry| {
            (entry.digest())
                .is_some_and(|it| !findings.is_looked_into(it) && digests.insert(it.to_owned()))
        };
        let best = bucket
            .best()
            .filter(|it| !findings.examples.contains_key(&it.digest));
        let earlier = bucket.hashes.iter().filter_map(|&it| carried.remove(it));
        let earlier = Vec::from_iter(earlier.flatten());
        let files = bucket.files.iter().map(|it| it.0).chain(&earlier);
        CauseJob {
            hashes: bucket.hashes.iter().map(|&hash| hash.to_owned()).collect(),
            is_flaky: bucket.is_flaky(),
            best: best.map(|it| (it.session.clone(), it.digest.clone())),
            files: files.filter(is_due).cloned().collect(),
        }
    };
    let mut work: Vec<_> = findings.buckets().iter().map(work).collect();
    // These crashes come only from the baseline's files.
    work.extend(carried.into_iter().map(|(hash, files)| CauseJob {
        hashes: vec![hash.into()],
        is_flaky: matches!(findings.verdict(&files[0]), Some(Verdict::Crashed { rate, .. }) if rate.misses() > 0),
        best: None,
        files,
    }));
    drop(findings);
    work.retain(|it| it.best.is_some() || !it.files.is_empty());

    let finder = CauseFinder {
        context,
        time,
        lineage: Mutex::new(Lineage::new(
            &context.plan.seeds,
            context.plan.read_logs()?.0,
        )),
    };
    in_parallel(
        context,
        TriageStage::Explaining,
        &work,
        watcher,
        |_, work| finder.explain_best(work),
    )?;
    in_parallel(context, TriageStage::Placing, &work, watcher, |_, work| {
        let mut files = work.files.iter().take_while(|_| !context.is_stopped());
        files.try_for_each(|entry| finder.look_into(entry, work))
    })
}

impl CauseFinder<'_> {
    fn intake(&self, work: &CauseJob) -> Result<Intake, DriveError> {
        let setup = self.context.setup(purpose(self.context, &work.hashes[0]))?;
        Ok(setup.intake.clone())
    }

    fn explain_best(&self, work: &CauseJob) -> Result<(), TriageError> {
        let Some((id, digest)) = &work.best else {
            return Ok(());
        };
        let folder = &self.context.ledger.folder;
        let session = match Session::open(&folder.session(id)) {
            // Someone has it open in a page, so its file is explained like any other.
            Err(SessionError::InUse(_)) => return Ok(()),
            session => session.map_err(DriveError::from)?,
        };
        let runner = self.intake(work)?.resume(Arc::new(session));
        let Some(example) = self.explain(&runner, digest, work)? else {
            return Ok(());
        };
        // The bucket's reports gain the trail.
        let findings = self.context.ledger.findings();
        let hash = findings
            .attempts
            .iter()
            .find(|it| it.session == *id)
            .map(|it| it.hash.clone());
        drop(findings);
        if let Some(hash) = hash {
            results::fill_bucket(&folder.bucket(&hash), runner.session().clone())?;
        }
        self.context
            .ledger
            .record([LedgerRecord::Explained(Box::new(example))])
    }

    fn look_into(&self, entry: &Entry, work: &CauseJob) -> Result<(), TriageError> {
        let (context, digest) = (self.context, entry.digest().unwrap_or_default());
        if context.ledger.findings().is_looked_into(digest) {
            return Ok(());
        }
        let folder = context.ledger.folder.session(&store::new_id());
        let record = match self.place_or_explain(entry, work, &folder) {
            Ok(record) => record,
            Err(_) if context.is_stopped() => None,
            Err(error) if is_about_the_file(&error) => {
                Some(LedgerRecord::Explained(Box::new(Example {
                    digest: digest.to_owned(),
                    hash: work.hashes[0].clone(),
                    explanation: Explanation::failed(error),
                    ..Example::default()
                })))
            }
            Err(error) => return Err(error),
        };
        if !matches!(&record, Some(LedgerRecord::Explained(it)) if it.session.is_some()) {
            drop(fs::remove_dir_all(&folder));
        }
        // So that the next pass does not try again.
        let unplaced = (!context.is_stopped()).then(|| LedgerRecord::Placed {
            digest: digest.to_owned(),
            with: None,
        });
        context.ledger.record(record.or(unplaced))
    }

    fn place_or_explain(
        &self,
        entry: &Entry,
        work: &CauseJob,
        folder: &Path,
    ) -> Result<Option<LedgerRecord>, TriageError> {
        let (context, digest) = (self.context, entry.digest().unwrap_or_default());
        let bytes = fs::read(&entry.path)
            .ok()
            .filter(|it| digest::of(it) == digest);
        let gone =
            || DriveError::Refused("the file has changed or gone since it was bucketed".into());
        let (_, seed) = choose::seed(
            &entry.path,
            &bytes.ok_or_else(gone)?,
            &work.hashes,
            &self.lineage,
            purpose(context, &work.hashes[0]),
            &mut Prober::new(context),
        )?;
        let inputs = Inputs {
            seed,
            crash: entry.path.clone(),
            options: context.plan.pair.clone(),
        };
        let id = folder.file_name().unwrap_or_default().to_string_lossy();
        let runner = Arc::new(
            self.intake(work)?
                .create(folder, id.into_owned(), &inputs)?,
        );
        if let Some(with) = self.place(&runner, work)? {
            let (digest, with) = (digest.to_owned(), Some(with));
            return Ok(Some(LedgerRecord::Placed { digest, with }));
        }
        if !self.has_room(work) {
            return Ok(None);
        }
        let searched = Supervisor::headless(runner.clone(), context.plan.settings.clone()).run();
        (context.runs).fetch_add(runner.runs().into(), Ordering::Relaxed);
        searched?;
        let Some(mut example) = self.explain(&runner, digest, work)? else {
            return Ok(None);
        };
        let findings = context.ledger.findings();
        let is_shown = |other: &Example| {
            other.session.is_some() && have_same_blame(other.explained(), example.explained())
        };
        if findings.examples.values().any(is_shown) {
            example.session = None;
        }
        Ok(Some(LedgerRecord::Explained(Box::new(example))))
    }

    fn has_room(&self, work: &CauseJob) -> bool {
        let findings = self.context.ledger.findings();
        let ours = findings
            .examples
            .values()
            .filter(|it| work.hashes.contains(&it.hash));
        let (failed, explained): (Vec<_>, Vec<_>) =
            ours.partition(|it| it.explanation.suspects.is_empty());
        failed.len() + explained.len() < MOST_EXAMPLES
            && (failed.len() < MOST_FAILURES || !explained.is_empty())
    }

    /// The digest of an explained file whose survivors this one's crash needs too.
    fn place(&self, runner: &Runner, work: &CauseJob) -> Result<Option<String>, DriveError> {
        let pair = runner.session().pair();
        // A flaky crash goes away by itself.
        if work.is_flaky || !pair.changes().has_seed() {
            return Ok(None);
        }
        let (all, seed) = (Mask::full(pair.changes().len()), digest::of(pair.seed()));
        let differences = pair.differences(&all, MOST_DIFFERENCES);
        let findings = self.context.ledger.findings();
        // In another seed the same offset may be another field, unless it leads to the same stack.
        let trials = (findings.examples.values())
            .filter(|it| it.seed == seed || work.hashes.contains(&it.hash));
        let trials = trials.filter_map(|example| {
            // In another bucket or seed, other values in the same byte may well be another bug.
            let needs_value = !work.hashes.contains(&example.hash) || example.seed != seed;
            let changes = example
                .spots
                .iter()
                .map(|it| changes_at(it, &differences, needs_value));
            let changes = changes
                .collect::<Option<Vec<_>>>()
                .filter(|it| !it.is_empty())?;
            Some((example.digest.clone(), changes))
        });
        let trials: Vec<_> = trials.collect();
        drop(findings);
        'examples: for (digest, changes) in trials {
            for reverted in changes {
                self.context.runs.fetch_add(1, Ordering::Relaxed);
                let stop = &runner.intake().stop;
                let outcomes =
                    runner.experiment(&all.without(&reverted), &[Vec::new()], true, stop)?;
                if !matches!(outcomes[..], [Outcome::CleanExit { .. }]) {
                    continue 'examples;
                }
            }
            return Ok(Some(digest));
        }
        Ok(None)
    }

    /// Returns nothing if the triage was stopped first.
    fn explain(
        &self,
        runner: &Runner,
        digest: &str,
        work: &CauseJob,
    ) -> Result<Option<Example>, DriveError> {
        let cancel = Cancel::on([&runner.intake().stop]);
        if !runner.explain_result(self.time, &cancel, &|_, _| ())? || self.context.is_stopped() {
            return Ok(None);
        }
        let (session, state) = (runner.session(), runner.session().state());
        let class = unflip_core::class::of_session(&state);
        let explanation = state.explanation.unwrap_or_default();
        let survivors = session
            .pair()
            .differences(&state.progress.best, MOST_SPOTS + 1);
        let is_usable = survivors.len() <= MOST_SPOTS && !explanation.suspects.is_empty();
        let mut spots: Vec<_> = survivors.iter().filter(|_| is_usable).map(spot).collect();
        spots.dedup();
        Ok(Some(Example {
            digest: digest.to_owned(),
            hash: work.hashes[0].clone(),
            session: Some(session.header().id.clone()).filter(|_| explanation.failure.is_none()),
            seed: digest::of(session.pair().seed()),
            spots,
            class,
            explanation,
        }))
    }
}

fn spot(difference: &Difference) -> Spot {
    Spot {
        member: difference.member.clone(),
        offset: difference.offset,
        old: difference.old.clone(),
        new: difference.new.clone(),
    }
}

/// A file's changes at the place of a known survivor, if it has any.
fn changes_at(known: &Spot, differences: &[Difference], needs_value: bool) -> Option<Mask> {
    let is_there = |it: &&Difference| {
        it.offset == known.offset
            && it.member == known.member
            && (!needs_value || it.new == known.new && it.old == known.old)
    };
    let there = differences.iter().filter(is_there);
    there
        .map(|it| it.changes.clone())
        .reduce(|all, it| all.union(&it))
}
