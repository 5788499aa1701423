//! Running one candidate, and making sure that no other run had a part in how it ended.
//!
//! An ending that has been seen only beside other runs is tried again alone. If that differs, the
//! target may just be flaky, so the candidate is run in turns alone and beside copies of itself.
//! Chance would give the ending in both; only a disturbance keeps it to one.

use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::sync::{Arc, RwLock};
use std::thread;

use super::crowd::{Crowd, EndingKey, Symptom, ending_key};
use super::{Engine, Mode, Run, Timer, Worker};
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
        self.worker
            .run(self.write, self.timer, self.mode, self.cancel)
    }

    /// Has `go` run the candidate, and again alone if there is cause to doubt how it ended.
    pub(super) fn run_undisturbed(&mut self, go: &Go) -> Result<Run, ExecError> {
        let crowd = self.worker.crowd();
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
        let (engine, name) = self.worker.origin();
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
            let copies = Copies {
                engine: &engine,
                name: &name,
                bytes: &bytes,
                is_provisional: self.worker.is_provisional(),
                timer: self.timer,
                mode: self.mode,
                cancel: self.cancel,
            };
            let runs = copies.run_together(go)?;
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
                engine.notices.add(notice(suspect));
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
    trial.worker.clear_input();
    let mut read = || {
        let (mut file, mut bytes) = (tempfile::tempfile()?, Vec::new());
        (trial.write)(&file, false)?;
        file.rewind()?;
        file.read_to_end(&mut bytes).map(|_| bytes)
    };
    read().map_err(ExecError::Resources)
}

/// What it takes to run a trial's candidate on another thread.
struct Copies<'a> {
    engine: &'a Arc<Engine>,
    name: &'a OsStr,
    bytes: &'a [u8],
    is_provisional: bool,
    timer: &'a Timer,
    mode: Mode,
    cancel: &'a Cancel,
}

impl Copies<'_> {
    fn run_together(&self, go: &Go) -> Result<Vec<Run>, ExecError> {
        // Each thread waits for this lock, so that all the runs start together.
        let start = RwLock::new(());
        let run = || {
            let mut worker = Worker::new(self.engine, self.name)?;
            worker.set_provisional(self.is_provisional);
            drop(start.read());
            go(&mut Trial {
                worker: &mut worker,
                write: &mut whole_file(self.bytes),
                timer: self.timer,
                mode: self.mode,
                cancel: self.cancel,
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
