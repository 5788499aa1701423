//! Runs of the target with one instruction changed, each beside an unchanged run of its input.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::sync::Arc;
use std::time::Duration;

use unflip_cause::CodePatch;
use unflip_cause::experiment::{PatchedEnd, Repair};
use unflip_target::backend::tracing::{PatchedOutcome, PatchingBackend};
use unflip_target::exec::{Cancel, Engine, ExecError, Worker, whole_file};
use unflip_target::process::scratch::WriteCandidate;

use super::obstacle::Obstacle;

/// For an unchanged run of a crash file, of which nothing is known yet.
const FILE_LIMIT: Duration = Duration::from_secs(30);
/// A changed run may take this many times as long as the slowest unchanged one, and [`SLACK`].
const PATIENCE: u32 = 4;
const SLACK: Duration = Duration::from_millis(50);

/// Each execution of the crash's instruction costs two stops, so only this many are counted.
const MOST_VISITS: u32 = 200;

struct Seen {
    outcome: PatchedOutcome,
    output: String,
    timed_out: bool,
}

impl Seen {
    fn status(&self) -> Option<i32> {
        self.outcome.status.filter(|_| !self.timed_out)
    }

    fn is_crash(&self) -> bool {
        self.outcome.status.is_none() && !self.timed_out
    }
}

pub struct PatchedRuns {
    backend: Box<dyn PatchingBackend>,
    /// The module and offset of the instruction at which the result crashes.
    crash: Option<(String, u64)>,
    /// By the caller's number for each input: how it ends unchanged, and whether its output repeats.
    unchanged: HashMap<usize, (Seen, bool)>,
    /// For an unchanged run.
    limit: Duration,
    slowest: Duration,
}

impl PatchedRuns {
    pub fn new(
        engine: &Engine,
        crash: Option<(String, u64)>,
        limit: Duration,
    ) -> Result<Self, ExecError> {
        let no_tracer = || ExecError::Trace(std::io::Error::other(Obstacle::NoTracer.to_string()));
        Ok(Self {
            backend: engine
                .tracing()
                .ok_or_else(no_tracer)?
                .experimenter(engine.forking.is_proved()),
            crash,
            unchanged: HashMap::new(),
            limit,
            slowest: Duration::ZERO,
        })
    }

    /// Runs an input unchanged, unless that has been done. Changed runs may do what it does.
    pub fn learn(
        &mut self,
        number: usize,
        worker: &mut Worker,
        write: &mut WriteCandidate,
        cancel: &Cancel,
    ) -> Result<(), ExecError> {
        if !self.unchanged.contains_key(&number) {
            // Only the very first run prints what the target does before it reads.
            if self.unchanged.is_empty() {
                self.once(None, 0, worker, write, cancel)?;
            }
            let mut first = self.once(None, 0, worker, write, cancel)?;
            if first.is_crash() {
                first = self.once(None, MOST_VISITS, worker, write, cancel)?;
            }
            let repeats = first.status().is_some()
                && self.once(None, 0, worker, write, cancel)?.output == first.output;
            self.unchanged.insert(number, (first, repeats));
        }
        Ok(())
    }

    /// Whether the unchanged run of an input that has been [learnt](Self::learn) crashes.
    pub fn crashes(&self, number: usize) -> bool {
        self.unchanged[&number].0.is_crash()
    }

    pub fn run(
        &mut self,
        (patch, number): (&CodePatch, usize),
        worker: &mut Worker,
        write: &mut WriteCandidate,
        cancel: &Cancel,
    ) -> Result<PatchedEnd, ExecError> {
        self.learn(number, worker, write, cancel)?;
        // The instruction may have run many times before it crashed, and only the last one counts.
        let before = &self.unchanged[&number].0;
        let visits = before.outcome.visits.max(before.is_crash().into());
        let seen = self.once(Some(patch), visits, worker, write, cancel)?;
        let (before, repeats) = &self.unchanged[&number];
        Ok(match seen.status() {
            None if seen.timed_out => PatchedEnd::Inconclusive,
            None => PatchedEnd::Failed,
            status => PatchedEnd::Exited {
                is_as_before: before.status() == status
                    && (!repeats || before.output == seen.output),
                passed_crash: seen.outcome.visits >= visits,
            },
        })
    }

    fn once(
        &mut self,
        patch: Option<&CodePatch>,
        most_visits: u32,
        worker: &mut Worker,
        write: &mut WriteCandidate,
        cancel: &Cancel,
    ) -> Result<Seen, ExecError> {
        let time = patch.map_or(self.limit, |_| self.slowest * PATIENCE + SLACK);
        (self.backend).prepare(patch.cloned(), self.crash.clone(), most_visits);
        let seen = worker.run_on(&mut *self.backend, write, time, cancel)?;
        if patch.is_none() && !seen.timed_out {
            self.slowest = self.slowest.max(seen.elapsed);
        }
        Ok(Seen {
            outcome: self.backend.take_outcome(),
            output: seen.output.finish().0,
            timed_out: seen.timed_out,
        })
    }
}

/// Tries repairs on the files of one crash.
pub struct RepairTester {
    runs: PatchedRuns,
    worker: Worker,
    files: usize,
}

impl RepairTester {
    /// `crash` is where those files crash. Changed runs may do whatever the `harmless` files make
    /// the target do.
    pub fn new(
        engine: &Arc<Engine>,
        input_name: &OsStr,
        crash: Option<(String, u64)>,
        harmless: &[Vec<u8>],
        cancel: &Cancel,
    ) -> Result<Self, ExecError> {
        let (mut runs, mut worker) = (
            PatchedRuns::new(engine, crash, FILE_LIMIT)?,
            Worker::new(engine, input_name)?,
        );
        for (number, bytes) in harmless.iter().enumerate() {
            runs.learn(number, &mut worker, &mut whole_file(bytes), cancel)?;
        }
        Ok(Self {
            runs,
            worker,
            files: harmless.len(),
        })
    }

    /// For each repair of each list, whether it mends the crash of `file`. The lists come back
    /// empty if the file does not crash unchanged, since every repair would seem to work.
    pub fn stops(
        &mut self,
        file: &[u8],
        lists: &[&[Repair]],
        cancel: &Cancel,
    ) -> Result<Vec<Vec<bool>>, ExecError> {
        let (number, write) = (self.files, &mut whole_file(file));
        self.runs.unchanged.remove(&number);
        self.runs.learn(number, &mut self.worker, write, cancel)?;
        let crashes = self.runs.crashes(number);
        let mut stops = |repair: &Repair| {
            let end = self
                .runs
                .run((&repair.patch, number), &mut self.worker, write, cancel)?;
            Ok(
                matches!(end, PatchedEnd::Exited { passed_crash, .. } if passed_crash || repair.is_slight),
            )
        };
        let tried = |list: &&[Repair]| list.iter().filter(|_| crashes).map(&mut stops).collect();
        lists.iter().map(tried).collect()
    }
}
