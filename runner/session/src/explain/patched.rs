//! Runs of the target with one instruction changed, each beside an unchanged run of its input.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::sync::Arc;
use std::time::Duration;

use unflip_cause::CodePatch;
use unflip_cause::experiment::{PatchedEnd, Repair};
use unflip_target::backend::tracing::{PatchedExit, PatchingBackend};
use unflip_target::exec::{Cancel, Engine, ExecError, Worker, whole_file};
use unflip_target::process::scratch::WriteCandidate;

use super::obstacle::Obstacle;

/// For an unchanged run of a crash file, of which nothing is known yet.
const FILE_LIMIT: Duration = Duration::from_secs(30);
/// A changed run may take this many times as long as the slowest unchanged one, and [`SLACK`].
const PATIENCE: u32 = 4;
const SLACK: Duration = Duration::from_millis(50);

/// A run's exit, if it had one, its output, and whether it ran out of time.
type Seen = (Option<PatchedExit>, String, bool);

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
                self.once(None, worker, write, cancel)?;
            }
            let first = self.once(None, worker, write, cancel)?;
            let repeats = first.0.is_some() && self.once(None, worker, write, cancel)?.1 == first.1;
            self.unchanged.insert(number, (first, repeats));
        }
        Ok(())
    }

    /// Whether the unchanged run of an input that has been [learnt](Self::learn) crashes.
    pub fn crashes(&self, number: usize) -> bool {
        matches!(self.unchanged[&number].0, (None, _, false))
    }

    pub fn run(
        &mut self,
        (patch, number): (&CodePatch, usize),
        worker: &mut Worker,
        write: &mut WriteCandidate,
        cancel: &Cancel,
    ) -> Result<PatchedEnd, ExecError> {
        self.learn(number, worker, write, cancel)?;
        let (exit, output) = match self.once(Some(patch), worker, write, cancel)? {
            (Some(exit), output, _) => (exit, output),
            (None, _, true) => return Ok(PatchedEnd::Inconclusive),
            (None, _, false) => return Ok(PatchedEnd::Failed),
        };
        let ((before, printed, _), repeats) = &self.unchanged[&number];
        Ok(PatchedEnd::Exited {
            is_as_before: before.is_some_and(|it| it.status == exit.status)
                && (!repeats || *printed == output),
            is_silent: printed.is_empty(),
            passed_crash: exit.passed_crash,
        })
    }

    fn once(
        &mut self,
        patch: Option<&CodePatch>,
        worker: &mut Worker,
        write: &mut WriteCandidate,
        cancel: &Cancel,
    ) -> Result<Seen, ExecError> {
        let time = patch.map_or(self.limit, |_| self.slowest * PATIENCE + SLACK);
        self.backend.prepare(patch.cloned(), self.crash.clone());
        let seen = worker.run_on(&mut *self.backend, write, time, cancel)?;
        if patch.is_none() && !seen.timed_out {
            self.slowest = self.slowest.max(seen.elapsed);
        }
        Ok((
            self.backend.take_exit().filter(|_| !seen.timed_out),
            seen.output.finish().0,
            seen.timed_out,
        ))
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
