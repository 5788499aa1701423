//! Minimizes the most promising files of each bucket, each in an ordinary session.

use std::fs;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use unflip_core::Mask;

use super::error::concerns_one_file;
use super::findings::{self, Bucket};
use super::lineage::Lineage;
use super::prober::Prober;
use super::record::{Attempt, AttemptState, Entry, Minimized, Record, Seed};
use super::{Stage, Triage, TriageError, Watcher, choose, judge, results};
use crate::drive::{DriveError, Inputs, Runner, Supervisor};
use crate::exec::ExecError;
use crate::pair::PairError;
use crate::session::{self, Session};

/// What is left to do for one bucket.
struct Work {
    hashes: Vec<String>,
    /// Those that were interrupted.
    open: Vec<Attempt>,
    /// The most promising first.
    files: Vec<Entry>,
}

impl Triage {
    pub(super) fn minimize_all(&self, watcher: &dyn Watcher) -> Result<(), TriageError> {
        if self.plan.per_bucket == 0 {
            return Ok(());
        }
        let mut lineage = Lineage::new(&self.plan.seeds, self.plan.read_logs()?.0);
        let findings = self.ledger.findings();
        let work = |bucket: &Bucket| Work {
            hashes: bucket.hashes.iter().map(|&hash| hash.to_owned()).collect(),
            open: bucket
                .attempts
                .iter()
                .filter(|it| !it.is_over())
                .map(|&it| it.clone())
                .collect(),
            files: choose::most_promising(bucket, &mut lineage),
        };
        let mut work: Vec<_> = findings.buckets().iter().map(work).collect();
        drop(findings);
        work.retain(|work| !work.open.is_empty() || self.next_file(work).is_some());

        let lineage = Mutex::new(lineage);
        self.in_parallel(Stage::Minimizing, &work, watcher, |_, work| {
            for attempt in &work.open {
                self.attempt(attempt.clone())?;
            }
            while let Some(entry) = self.next_file(work).filter(|_| !self.is_stopped()) {
                self.attempt(self.prepare(entry, work, &lineage)?)?;
            }
            Ok(())
        })
    }

    /// The first file without an attempt among the best few. A file that failed gives up its place,
    /// until as many have failed as were wanted.
    fn next_file<'a>(&self, work: &'a Work) -> Option<&'a Entry> {
        let findings = self.ledger.findings();
        let attempts: Vec<_> = findings
            .attempts
            .iter()
            .filter(|it| work.hashes.contains(&it.hash))
            // A file that had no seed gets another turn once there is more to find one by.
            .filter(|it| it.seed.path.is_some() || it.seed.leads >= self.leads())
            .collect();
        if findings::best(attempts.iter().copied()).and_then(Attempt::rank) == Some((false, 1)) {
            return None;
        }
        let wanted = self.plan.per_bucket as usize;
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

    fn leads(&self) -> usize {
        self.plan.seeds.len() + self.plan.logs.len()
    }

    /// Finds the seed for `entry`.
    fn prepare(
        &self,
        entry: &Entry,
        work: &Work,
        lineage: &Mutex<Lineage>,
    ) -> Result<Attempt, TriageError> {
        let bytes = fs::read(&entry.path).unwrap_or_default();
        // Its worker must be gone before the search starts one, since `--input-path` allows only one.
        let mut prober = Prober::new(self);
        let (source, path) = choose::seed(&entry.path, &bytes, &work.hashes, lineage, &mut prober)?;
        Ok(Attempt {
            session: session::new_id(),
            hash: work.hashes[0].clone(),
            file: entry.path.clone(),
            digest: entry.digest().unwrap_or_default().to_owned(),
            seed: Seed {
                source,
                path,
                leads: self.leads(),
            },
            state: AttemptState::Started,
        })
    }

    fn attempt(&self, mut attempt: Attempt) -> Result<(), TriageError> {
        let record = |attempt: &Attempt| {
            self.ledger
                .record([Record::Attempt(Box::new(attempt.clone()))])
        };
        record(&attempt)?;
        attempt.state = match self.search(&attempt) {
            Ok(session) => self.conclude(&attempt, session)?,
            Err(_) if self.is_stopped() => return Ok(()),
            Err(error) if is_about_the_file(&error) => AttemptState::Failed(error.to_string()),
            Err(error) => return Err(error.into()),
        };
        record(&attempt)?;
        if attempt.is_over() && attempt.minimized().is_some_and(|it| it.kept.is_none()) {
            drop(fs::remove_dir_all(
                self.ledger.folder.session(&attempt.session),
            ));
        }
        Ok(())
    }

    fn search(&self, attempt: &Attempt) -> Result<Arc<Session>, DriveError> {
        let runner = Arc::new(self.runner(attempt)?);
        let session = runner.session().clone();
        let earlier_runs = session.peek().runs;
        let result = match session.state().is_finished() {
            true => Ok(()),
            false => Supervisor::headless(runner.clone(), self.plan.settings.clone()).run(),
        };
        self.runs.fetch_add(
            runner.runs().saturating_sub(earlier_runs).into(),
            Ordering::Relaxed,
        );
        result.map(|()| session)
    }

    fn runner(&self, attempt: &Attempt) -> Result<Runner, DriveError> {
        let folder = self.ledger.folder.session(&attempt.session);
        if Session::read(&folder).is_ok() {
            return Ok(self.intake.resume(Arc::new(Session::open(&folder)?)));
        }
        // A kill can leave half of a session.
        drop(fs::remove_dir_all(&folder));
        if !fs::read(&attempt.file).is_ok_and(|bytes| judge::digest(&bytes) == attempt.digest) {
            return Err(DriveError::Refused(
                "the file has changed or gone since it was bucketed".into(),
            ));
        }
        let inputs = Inputs {
            seed: attempt.seed.path.clone(),
            crash: attempt.file.clone(),
            options: self.plan.pair.clone(),
        };
        self.intake
            .create(&folder, attempt.session.clone(), &inputs)
    }

    /// Fills the bucket's folder if this result is its smallest.
    fn conclude(
        &self,
        attempt: &Attempt,
        session: Arc<Session>,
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
        let findings = self.ledger.findings();
        let rivals = findings
            .attempts
            .iter()
            .filter(|it| it.hash == attempt.hash && it.session != attempt.session);
        let to_beat = findings::best(rivals).and_then(Attempt::rank);
        drop(findings);
        if to_beat.is_none_or(|rank| attempt.rank_with(minimized.bits) < rank) {
            minimized.kept = Some(results::fill_bucket(
                &self.ledger.folder.bucket(&attempt.hash),
                session,
            )?);
        }
        Ok(AttemptState::Ended(minimized))
    }
}

/// Whether the other files are still worth minimizing.
fn is_about_the_file(error: &DriveError) -> bool {
    match error {
        DriveError::Refused(_) | DriveError::Unconfirmed(_) => true,
        DriveError::Pair(error) => !matches!(error, PairError::Store { .. }),
        DriveError::Exec(error) => {
            concerns_one_file(error) || matches!(error, ExecError::Cancelled)
        }
        _ => false,
    }
}
