//! Running one candidate, and making sure that no other run had a part in how it ended.
//!
//! An ending that has been seen only beside other runs is tried again alone. If that differs, the
//! target may just be flaky, so the candidate is run in turns alone and beside copies of itself.
//! Chance would give the ending in both; only a disturbance keeps it to one.

use std::fs::File;
use std::io::{Read, Seek};
use std::sync::RwLock;
use std::thread;

use super::crowd::{Crowd, EndingKey, Symptom, ending_key};
use super::workspace::RunRequest;
use super::{Mode, Run, Timer, Worker, WriteInput};
use crate::process::scratch::{WriteCandidate, whole_file};
use crate::process::{Cancel, ExecError};
use crate::util::sync::lock;

/// How many runs each turn has, alone and together.
const COPIES: usize = 4;
/// How often an ending must come in overlapping runs, and never alone. By chance that is 1 in 256.
const PROOF: u32 = 8;
/// The most turns for one candidate, and how many of them may show nothing.
const TURNS: u32 = 6;
const EMPTY_TURNS: u32 = 2;

/// One file or candidate to be run.
pub struct Trial<'a> {
    pub worker: &'a mut Worker,
    pub write: &'a mut WriteCandidate<'a>,
    pub timer: &'a Timer,
    pub mode: Mode,
    pub cancel: &'a Cancel,
}

impl Trial<'_> {
    pub(super) fn run(&mut self) -> Result<Run, ExecError> {
        (self.worker).run(self.write, self.timer, self.mode, self.cancel)
    }

    pub(super) fn parts(&mut self) -> (&mut Worker, RunRequest<'_>) {
        let request = RunRequest {
            write: self.write,
            timer: self.timer,
            mode: self.mode,
            cancel: self.cancel,
        };
        (self.worker, request)
    }

    /// Has `go` run another `input`, or else an empty file, in place of the candidate.
    pub(super) fn run_other<T>(
        &mut self,
        input: Option<&WriteInput>,
        go: impl FnOnce(&mut Worker, RunRequest) -> T,
    ) -> T {
        let write = &mut |file: &File, intact: bool| {
            input.filter(|_| !intact).map_or(Ok(()), |it| it(file))
        };
        let ((worker, request), mode) = (self.parts(), Mode::Calibrate);
        worker.workspace.scratch.clear();
        let result = go(
            worker,
            RunRequest {
                write,
                mode,
                ..request
            },
        );
        worker.workspace.scratch.clear();
        result
    }

    /// Has `go` run the candidate, and again alone if there is cause to doubt how it ended.
    pub(super) fn run_undisturbed(&mut self, go: &Go) -> Result<Run, ExecError> {
        let crowd = self.worker.workspace.engine.crowd.clone();
        let pass = crowd.gate.enter(self.cancel)?;
        let run = go(self)?;
        let (had_company, symptom) = (pass.leave(), Symptom::of(&run));
        let mut observed = lock(&crowd.observed);
        if !had_company {
            observed.note_alone(symptom);
            return Ok(run);
        }
        let is_new = observed.is_new(&symptom);
        if !is_new && !observed.is_due_anyway(&symptom.0, self.mode) {
            return Ok(run);
        }
        drop(observed);
        let _alone = crowd.gate.reserve(self.cancel)?;
        // Another worker may have settled it meanwhile.
        if is_new && !lock(&crowd.observed).is_new(&symptom) {
            return Ok(run);
        }
        let alone = go(self)?;
        let mut executions = run.executions + alone.executions;
        let is_own = ending_key(&alone) == symptom.0
            || !crowd.is_disturbed() && self.is_chance(&crowd, &symptom.0, go, &mut executions)?;
        let mut observed = lock(&crowd.observed);
        observed.note_alone(Symptom::of(&alone));
        if is_own {
            observed.new_exits_checked +=
                u32::from(is_new && matches!(symptom.0, EndingKey::Exit(_)));
            observed.note_alone(symptom);
        }
        Ok(Run {
            executions,
            ..if is_own { run } else { alone }
        })
    }

    /// Whether the candidate gives `suspect` alone as well. If it proves to give it only beside
    /// other runs, all later runs go one at a time. The caller holds the reservation.
    fn is_chance(
        &mut self,
        crowd: &Crowd,
        suspect: &EndingKey,
        go: &Go,
        executions: &mut u32,
    ) -> Result<bool, ExecError> {
        let (bytes, mut found, mut empty_turns) = (candidate(self)?, 1, 0);
        for _ in 0..TURNS {
            for _ in 0..COPIES {
                let run = go(self)?;
                *executions += run.executions;
                if ending_key(&run) == *suspect {
                    let mut observed = lock(&crowd.observed);
                    observed.evidence.remove(suspect);
                    observed.by_chance.insert(suspect.clone());
                    return Ok(true);
                }
            }
            let runs = self.run_copies(&bytes, go)?;
            *executions += runs.iter().map(|run| run.executions).sum::<u32>();
            let alike = runs
                .iter()
                .filter(|run| ending_key(run) == *suspect)
                .count() as u32;
            let mut observed = lock(&crowd.observed);
            let evidence = observed.evidence.entry(suspect.clone()).or_default();
            *evidence += alike + std::mem::take(&mut found);
            empty_turns += u32::from(alike == 0);
            if *evidence >= PROOF {
                crowd.gate.narrow();
                self.worker.workspace.engine.notices.add(notice(suspect));
                break;
            } else if empty_turns == EMPTY_TURNS {
                break;
            }
        }
        Ok(false)
    }
}

/// Runs a trial once, in whatever way its caller wants.
type Go<'a> = dyn Fn(&mut Trial) -> Result<Run, ExecError> + Sync + 'a;

fn notice(ending: &EndingKey) -> String {
    let what = match ending {
        EndingKey::Crash(_) => "gives a crash".into(),
        EndingKey::Exit(code) => format!("exits with status {code}"),
        EndingKey::Timeout => "runs out of time".into(),
    };
    format!(
        "runs of the target disturb one another, as over a fixed port or file: beside other runs \
         it {what} where alone it does not; going on with one job, as with --jobs 1"
    )
}

fn candidate(trial: &mut Trial) -> Result<Vec<u8>, ExecError> {
    // The writer is about to lose track of what the worker's own file holds.
    trial.worker.workspace.scratch.clear();
    let mut read = || {
        let (mut file, mut bytes) = (tempfile::tempfile()?, Vec::new());
        (trial.write)(&file, false)?;
        file.rewind()?;
        file.read_to_end(&mut bytes).map(|_| bytes)
    };
    read().map_err(ExecError::Resources)
}

impl Trial<'_> {
    /// Runs the candidate's `bytes` on several threads at once.
    fn run_copies(&self, bytes: &[u8], go: &Go) -> Result<Vec<Run>, ExecError> {
        let workspace = &self.worker.workspace;
        let (engine, is_provisional) = (&workspace.engine, workspace.is_provisional);
        let name = workspace.scratch.input().file_name().unwrap_or_default();
        let (timer, mode, cancel) = (self.timer, self.mode, self.cancel);
        // Each thread waits for this lock, so that all the runs start together.
        let start = RwLock::new(());
        let run = || {
            let worker = &mut Worker::new(engine, name)?;
            worker.set_provisional(is_provisional);
            drop(start.read());
            let write = &mut whole_file(bytes);
            go(&mut Trial {
                worker,
                write,
                timer,
                mode,
                cancel,
            })
        };
        thread::scope(|scope| {
            let held = start.write();
            let spawn = |_| {
                thread::Builder::new()
                    .name("copy".into())
                    .spawn_scoped(scope, run)
            };
            let threads: Result<Vec<_>, _> = (0..COPIES).map(spawn).collect();
            drop(held);
            let threads = threads.map_err(ExecError::Resources)?.into_iter();
            threads
                .map(|it| {
                    it.join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect()
        })
    }
}
