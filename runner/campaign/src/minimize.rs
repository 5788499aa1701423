//! Minimizes the most promising files of each bucket, each in an ordinary session.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use unflip_bug::Annotations;
use unflip_core::session::Event;
use unflip_core::{Mask, StopReason};
use unflip_session::drive::{DriveError, Inputs, Intake, Runner, Supervisor};
use unflip_session::pair::PairError;
use unflip_session::store::{self, Session, SessionError};
use unflip_target::util::digest;
use unflip_target::util::sync::lock;

use super::bugs::bugs;
use super::context::{Context, Purpose, Stage, Watcher};
use super::error::concerns_one_file;
use super::findings::{self, Bucket};
use super::lineage::Lineage;
use super::prober::{Prober, in_parallel};
use super::record::{Attempt, AttemptState, Entry, Minimized, Record, Seed};
use super::{TriageError, choose, results};

/// What is left to do for one bucket.
struct Work {
    hashes: Vec<String>,
    /// Those that were interrupted, or that now have more room.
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
    let work = |bucket: &Bucket| Work {
        hashes: bucket.hashes.iter().map(|&hash| hash.to_owned()).collect(),
        open: bucket
            .attempts
            .iter()
            .filter(|it| !it.is_over() || has_more_room(context, it))
            .map(|&it| it.clone())
            .collect(),
        files: choose::most_promising(bucket, &mut lineage),
    };
    let mut work: Vec<_> = findings.buckets().iter().map(work).collect();
    drop(findings);
    work.retain(|work| !work.open.is_empty() || next_file(context, work).is_some());

    let lineage = Mutex::new(lineage);
    in_parallel(context, Stage::Minimizing, &work, watcher, |_, work| {
        for attempt in &work.open {
            go_on(context, attempt, watcher)?;
        }
        while let Some(entry) = next_file(context, work).filter(|_| !context.is_stopped()) {
            pursue(
                context,
                prepare(context, entry, &work.hashes, &lineage)?,
                false,
            )?;
        }
        Ok(())
    })
}

/// Gives a result of its own to each bug that shares its bucket and has none.
pub fn minimize_bugs(
    context: &Context,
    annotations: &Annotations,
    watcher: &dyn Watcher,
) -> Result<(), TriageError> {
    let (findings, mut work) = (
        context.ledger.findings(),
        BTreeMap::<Vec<String>, Vec<Vec<Entry>>>::new(),
    );
    for part in bugs(&findings, annotations).iter().flat_map(|it| &it.parts) {
        let has_failed = |entry: &&Entry| {
            let mut own = part
                .attempts
                .iter()
                .filter(|it| entry.digest() == Some(&it.digest));
            own.any(|it| matches!(it.state, AttemptState::Failed(_)))
        };
        let files = part
            .files
            .iter()
            .filter_map(|it| it.entries.first().copied());
        let files: Vec<_> = (files
            .take(context.plan.per_bucket as usize)
            .filter(|it| !has_failed(it))
            .cloned())
        .collect();
        if part.is_split && part.results().next().is_none() && !files.is_empty() {
            work.entry(part.hashes.iter().map(|&it| it.into()).collect())
                .or_default()
                .push(files);
        }
    }
    drop(findings);
    if work.is_empty() {
        return Ok(());
    }
    let lineage = Mutex::new(Lineage::new(
        &context.plan.seeds,
        context.plan.read_logs()?.0,
    ));
    // One thread does all of a bucket, since any of its results may fill its folder.
    in_parallel(
        context,
        Stage::Minimizing,
        &Vec::from_iter(work),
        watcher,
        |_, (hashes, bugs)| {
            for files in bugs {
                for entry in files.iter().take_while(|_| !context.is_stopped()) {
                    if pursue(context, prepare(context, entry, hashes, &lineage)?, true)? {
                        break;
                    }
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
    watcher: &dyn Watcher,
) -> Result<(), TriageError> {
    match pursue(context, attempt.clone(), false) {
        Err(TriageError::Drive(DriveError::Session(SessionError::InUse(_)))) => {
            watcher.notice(&format!(
                "{} is open in a page, so its search goes on in a later triage",
                attempt.hash
            ));
            Ok(())
        }
        result => result.map(drop),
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
fn next_file<'a>(context: &Context, work: &'a Work) -> Option<&'a Entry> {
    let findings = context.ledger.findings();
    let attempts: Vec<_> = findings
        .attempts
        .iter()
        .filter(|it| work.hashes.contains(&it.hash))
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
    let (source, path) = choose::seed(
        &entry.path,
        &bytes,
        hashes,
        lineage,
        purpose(context, &hashes[0]),
        &mut prober,
    )?;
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

/// Returns whether it came to a result. That is kept if it is its bucket's best, or `is_needed`.
fn pursue(context: &Context, mut attempt: Attempt, is_needed: bool) -> Result<bool, TriageError> {
    let record = |attempt: &Attempt| {
        context
            .ledger
            .record([Record::Attempt(Box::new(attempt.clone()))])
    };
    record(&attempt)?;
    let setup = context.setup(purpose(context, &attempt.hash))?;
    attempt.state = match search(context, &setup.intake, &attempt).map_err(TriageError::from) {
        Ok(session) => conclude(context, &attempt, session, is_needed)?,
        Err(_) if context.is_stopped() => return Ok(false),
        Err(error) if is_about_the_file(&error) => AttemptState::Failed(error.to_string()),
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
    Ok(attempt.minimized().is_some())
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
    context.runs.fetch_add(
        runner.runs().saturating_sub(earlier_runs).into(),
        Ordering::Relaxed,
    );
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

/// Fills the bucket's folder if this result is its smallest.
fn conclude(
    context: &Context,
    attempt: &Attempt,
    session: Arc<Session>,
    is_needed: bool,
) -> Result<AttemptState, TriageError> {
    let (progress, changes) = (session.state().progress, session.pair().changes().clone());
    if !progress.hashes.contains(&attempt.hash) {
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
    let to_beat = findings::best(rivals).and_then(Attempt::rank);
    drop(findings);
    if to_beat.is_none_or(|rank| attempt.rank_with(minimized.bits) < rank) {
        minimized.kept = Some(results::fill_bucket(
            &context.ledger.folder.bucket(&attempt.hash),
            session,
        )?);
    } else if is_needed {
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
