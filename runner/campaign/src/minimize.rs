//! Minimizes the most promising files of each bug in each of its buckets, each in an ordinary session.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::sync::{Arc, Mutex};

use unflip_core::session::Event;
use unflip_core::{Mask, StopReason};
use unflip_session::drive::{DriveError, Inputs, Intake, Runner, Supervisor};
use unflip_session::pair::PairError;
use unflip_session::store::{self, Session, SessionError};
use unflip_target::util::digest;
use unflip_target::util::sync::lock;

use super::bugs::{FilesInBucket, bugs};
use super::context::{Context, Purpose, TriageStage, Watcher};
use super::error::concerns_one_file;
use super::findings;
use super::lineage::Lineage;
use super::prober::{Prober, in_parallel};
use super::record::{Attempt, AttemptState, Entry, LedgerRecord, Minimized, Seed, SeedSource};
use super::{TriageError, annotations, choose, results};

/// What is left to do for one bug's files in one bucket.
struct MinimizeJob {
    hashes: Vec<String>,
    /// The digests of the bug's files, if another bug has files in the bucket too.
    share: Option<HashSet<String>>,
    /// The attempts that were interrupted, or that now have more room.
    open: Vec<Attempt>,
    /// The most promising first.
    files: Vec<Entry>,
}

pub fn minimize_all(context: &Context, watcher: &dyn Watcher) -> Result<(), TriageError> {
    if context.plan.per_bucket == 0 {
        return Ok(());
    }
    let mut lineage = Lineage::new(&context.plan.seeds, context.plan.read_logs()?.0);
    let findings = context.ledger.findings();
    let bugs = bugs(
        &findings,
        &annotations::read(&context.ledger.folder, &findings)?,
    );
    // A bug that `--explain` split off already has a result, with its trail.
    let is_due =
        |it: &&FilesInBucket| !it.is_split || it.best().is_some() || it.results().next().is_none();
    let work = bugs
        .iter()
        .flat_map(|it| &it.parts)
        .filter(is_due)
        .map(|part| {
            let is_open = |it: &&Attempt| !it.is_over() || has_more_room(context, it);
            let digests = part.files.iter().map(|it| it.digest.to_owned());
            MinimizeJob {
                hashes: part.hashes.iter().map(|&hash| hash.to_owned()).collect(),
                share: part.is_split.then(|| digests.collect()),
                open: part
                    .attempts
                    .iter()
                    .copied()
                    .filter(is_open)
                    .cloned()
                    .collect(),
                files: choose::most_promising(part, &mut lineage),
            }
        });
    let work = Vec::from_iter(work);
    drop(bugs);
    drop(findings);
    // One thread does all of a bucket, since any of its results may fill the bucket's folder.
    let (mut places, mut buckets) = (BTreeMap::new(), Vec::<Vec<&MinimizeJob>>::new());
    for work in work
        .iter()
        .filter(|it| !it.open.is_empty() || next_file(context, it).is_some())
    {
        let place = *places.entry(&work.hashes).or_insert(buckets.len());
        buckets.resize_with(places.len(), Vec::new);
        buckets[place].push(work);
    }

    let lineage = Mutex::new(lineage);
    in_parallel(
        context,
        TriageStage::Minimizing,
        &buckets,
        watcher,
        |_, bucket| {
            for &work in bucket {
                for attempt in &work.open {
                    go_on(context, attempt, work.share.as_ref(), watcher)?;
                }
                while let Some(entry) = next_file(context, work).filter(|_| !context.is_stopped()) {
                    let attempt = prepare(context, entry, &work.hashes, &lineage)?;
                    pursue(context, attempt, work.share.as_ref())?;
                }
            }
            Ok(())
        },
    )
}

/// Takes up an attempt that was begun before, unless someone has its session open.
pub fn go_on(
    context: &Context,
    attempt: &Attempt,
    share: Option<&HashSet<String>>,
    watcher: &dyn Watcher,
) -> Result<(), TriageError> {
    match pursue(context, attempt.clone(), share) {
        Err(TriageError::Drive(DriveError::Session(SessionError::InUse(_)))) => {
            watcher.notice(&format!(
                "{} is open in a page, so its search goes on in a later triage",
                attempt.hash
            ));
            Ok(())
        }
        result => result,
    }
}

/// Whether a limit cut this attempt short, and today's limit is wider.
fn has_more_room(context: &Context, attempt: &Attempt) -> bool {
    let Some(limit) = attempt.limit_reached() else {
        return false;
    };
    let Ok(session) = Session::read(&context.ledger.folder.session(&attempt.session)) else {
        return true;
    };
    let (plan, state) = (&context.plan, session.peek());
    let earlier_runs = state.settings.as_ref().and_then(|it| it.max_runs);
    match limit {
        StopReason::MaxRuns => plan
            .settings
            .max_runs
            .is_none_or(|most| Some(most) > earlier_runs),
        _ => plan
            .max_time
            .is_none_or(|most| most.as_secs_f64() > state.seconds),
    }
}

/// The first file without an attempt among the best few. A file that failed gives up its place,
/// until as many have failed as were wanted.
fn next_file<'a>(context: &Context, work: &'a MinimizeJob) -> Option<&'a Entry> {
    let findings = context.ledger.findings();
    let attempts: Vec<_> = findings
        .attempts
        .iter()
        .filter(|it| work.hashes.contains(&it.hash))
        .filter(|it| {
            work.share
                .as_ref()
                .is_none_or(|own| own.contains(&it.digest))
        })
        // A file that had no seed gets another turn once there is more to find one by.
        .filter(|it| it.seed.path.is_some() || it.seed.leads >= leads(context))
        .collect();
    if findings::best(attempts.iter().copied()).and_then(Attempt::rank) == Some((false, 1)) {
        return None;
    }
    let wanted = context.plan.per_bucket as usize;
    let mut minimized = 0;
    for entry in work.files.iter().take(2 * wanted) {
        match attempts
            .iter()
            .find(|it| Some(&*it.digest) == entry.digest())
        {
            _ if minimized == wanted => break,
            Some(attempt) => minimized += usize::from(attempt.minimized().is_some()),
            None => return Some(entry),
        }
    }
    None
}

fn leads(context: &Context) -> usize {
    context.plan.seeds.len() + context.plan.logs.len()
}

/// Finds the seed for `entry`.
fn prepare(
    context: &Context,
    entry: &Entry,
    hashes: &[String],
    lineage: &Mutex<Lineage>,
) -> Result<Attempt, TriageError> {
    let bytes = fs::read(&entry.path).unwrap_or_default();
    // Its worker must be gone before the search starts one, since `--input-path` allows only one.
    let mut prober = Prober::new(context);
    let purpose = purpose(context, &hashes[0]);
    let (source, path) = match context.plan.pair.rules_out_seed() {
        true => (SeedSource::None, None),
        false => choose::seed(&entry.path, &bytes, hashes, lineage, purpose, &mut prober)?,
    };
    Ok(Attempt {
        session: store::new_id(),
        hash: hashes[0].clone(),
        file: entry.path.clone(),
        digest: entry.digest().unwrap_or_default().to_owned(),
        seed: Seed {
            original: lock(lineage).original_seed(&entry.path, path.as_deref()),
            source,
            path,
            leads: leads(context),
        },
        state: AttemptState::Started,
    })
}

/// Searches, and records the result. `share` is as in [`MinimizeJob`].
fn pursue(
    context: &Context,
    mut attempt: Attempt,
    share: Option<&HashSet<String>>,
) -> Result<(), TriageError> {
    let record = |attempt: &Attempt| {
        context
            .ledger
            .record([LedgerRecord::Attempt(Box::new(attempt.clone()))])
    };
    record(&attempt)?;
    let setup = context.setup(purpose(context, &attempt.hash))?;
    attempt.state = match search(context, &setup.intake, &attempt).map_err(TriageError::from) {
        Ok(session) => conclude(context, &attempt, session, share)?,
        Err(_) if context.is_stopped() => return Ok(()),
        Err(error) if is_about_the_file(&error) => {
            let secrets = store::secrets_of(&context.plan.target);
            AttemptState::Failed(secrets.hide(&error.to_string()))
        }
        Err(error) => return Err(error),
    };
    setup.record_modules()?;
    record(&attempt)?;
    let is_final = attempt.is_over() && attempt.limit_reached().is_none();
    if is_final && attempt.minimized().is_some_and(|it| it.kept.is_none()) {
        drop(fs::remove_dir_all(
            context.ledger.folder.session(&attempt.session),
        ));
    }
    Ok(())
}

fn search(
    context: &Context,
    intake: &Intake,
    attempt: &Attempt,
) -> Result<Arc<Session>, DriveError> {
    let runner = Arc::new(runner(context, intake, attempt)?);
    let session = runner.session().clone();
    let earlier_runs = session.peek().runs;
    runner.sign_again()?;
    let result = match session.state().is_finished() {
        true => Ok(()),
        false => Supervisor::headless(runner.clone(), context.plan.settings.clone()).run(),
    };
    context.count_runs(runner.runs().saturating_sub(earlier_runs));
    result.map(|()| session)
}

fn runner(context: &Context, intake: &Intake, attempt: &Attempt) -> Result<Runner, DriveError> {
    let folder = context.ledger.folder.session(&attempt.session);
    if Session::read(&folder).is_ok() {
        return Ok(intake.resume(Arc::new(Session::open(&folder)?)));
    }
    // A kill can leave half of a session.
    drop(fs::remove_dir_all(&folder));
    if !fs::read(&attempt.file).is_ok_and(|bytes| digest::of(&bytes) == attempt.digest) {
        return Err(DriveError::Refused(
            "the file has changed or gone since it was bucketed".into(),
        ));
    }
    let inputs = Inputs {
        seed: attempt.seed.path.clone(),
        crash: attempt.file.clone(),
        options: context.plan.pair.clone(),
    };
    let runner = intake.create(&folder, attempt.session.clone(), &inputs)?;
    let origin = attempt.seed.original.iter().map(|name| Event::Notice {
        message: format!("The crash file descends from the fuzzer's original seed {name}."),
    });
    runner.session().record(origin)?;
    Ok(runner)
}

/// Keeps the result if it is the smallest of its bug in its bucket. The smallest of the whole bucket
/// also fills the bucket's folder.
fn conclude(
    context: &Context,
    attempt: &Attempt,
    session: Arc<Session>,
    share: Option<&HashSet<String>>,
) -> Result<AttemptState, TriageError> {
    let (progress, changes) = (session.state().progress, session.pair().changes().clone());
    // The attempt has its bucket's hash, which need not be that of its file.
    let own = context.ledger.findings().hash_of(&attempt.digest).cloned();
    if !(own.iter().chain([&attempt.hash])).any(|it| progress.hashes.contains(it)) {
        let others = progress.hashes.join(", ");
        return Ok(AttemptState::Failed(format!(
            "under its own name the file gave another crash, {others}; the target may depend on its input's path"
        )));
    }
    let mut minimized = Minimized {
        start_bits: changes.bits(&Mask::full(changes.len())),
        bits: changes.bits(&progress.best),
        stop_reason: progress.stop_reason,
        hashes: progress.hashes,
        rate: progress.rate_before,
        kept: None,
    };
    let findings = context.ledger.findings();
    let rivals = findings
        .attempts
        .iter()
        .filter(|it| it.hash == attempt.hash && it.session != attempt.session);
    let own = (rivals.clone()).filter(|it| share.is_none_or(|own| own.contains(&it.digest)));
    let [of_bucket, of_bug] = [findings::best(rivals), findings::best(own)].map(|best| {
        best.and_then(Attempt::rank)
            .is_none_or(|it| attempt.rank_with(minimized.bits) < it)
    });
    drop(findings);
    if of_bucket {
        let folder = context.ledger.folder.bucket(&attempt.hash);
        minimized.kept = Some(results::fill_bucket(&folder, session)?);
    } else if of_bug {
        minimized.kept = Some(results::describe(&session));
    }
    Ok(AttemptState::Ended(minimized))
}

/// Whether the other files are still worth minimizing.
pub fn is_about_the_file(error: &TriageError) -> bool {
    match error {
        TriageError::Drive(DriveError::Refused(_) | DriveError::Unconfirmed(_)) => true,
        TriageError::Drive(DriveError::Pair(error)) => !matches!(error, PairError::Store { .. }),
        error => concerns_one_file(error),
    }
}

pub fn purpose(context: &Context, hash: &str) -> Purpose {
    let findings = context.ledger.findings();
    (findings.stacks.get(hash)).map_or(Purpose::Usual, |it| Purpose::of_kind(&it.signature.kind))
}
