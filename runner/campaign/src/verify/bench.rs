//! Runs the later build.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use unflip_core::signature::Crash;
use unflip_session::drive::{Intake, Target};
use unflip_target::exec::{
    Cancel, End, LeakCheck, Mode, Run, Timer, Trial, Worker, WriteCandidate, whole_file,
};
use unflip_target::util::sync::lock;

use super::case::{Case, Sample};
use crate::error::concerns_one_file;
use crate::{TriageError, sequences};

/// What all threads share.
pub struct Bench {
    pub intake: Intake,
    pub confidence: f64,
    usual: Arc<Setup>,
    for_hangs: Mutex<Option<Arc<Setup>>>,
    leaks: LeakCheck,
    /// Looks for no leak. The fuzzer may not have either, and one on a new error path is not the bug.
    no_leaks: LeakCheck,
    pub seen: Mutex<Seen>,
}

/// How the runs have ended, whatever their bucket.
#[derive(Default)]
pub struct Seen {
    runs: u64,
    pub statuses: BTreeSet<i32>,
    pub has_crashed: bool,
    pub last_line: String,
    /// The status of a seed that the earlier build never exited with.
    pub seed_rejected_with: Option<i32>,
}

struct Setup {
    target: Arc<Target>,
    timer: Timer,
}

/// What one file does on the later build.
pub enum Tested {
    Passed,
    Crashed(Arc<Crash>),
    TimedOut(Duration),
    /// With the reason.
    NotRun(String),
}

impl Setup {
    fn new(target: Arc<Target>) -> Arc<Self> {
        let timer = target.engine.timer();
        Arc::new(Self { target, timer })
    }
}

impl Bench {
    pub fn new(intake: Intake, confidence: f64) -> Self {
        Self {
            usual: Setup::new(intake.target.clone()),
            for_hangs: Mutex::default(),
            leaks: LeakCheck::against_empty_file(),
            no_leaks: LeakCheck::new(Vec::new(), Some(&Crash::default())),
            seen: Mutex::default(),
            intake,
            confidence,
        }
    }

    pub fn runs(&self) -> u64 {
        lock(&self.seen).runs
    }

    pub fn cancel(&self) -> Cancel {
        Cancel::on([&self.intake.stop])
    }

    fn setup(&self, case: &Case) -> Result<Arc<Setup>, TriageError> {
        let target = &self.intake.target;
        if !case.sequence.is_empty() {
            let led = target.vary(|options| sequences::lead_up_to_last(options, &case.sequence))?;
            return Ok(Setup::new(led));
        }
        if !case.is_hang() || !target.engine.options().expects_crashes() {
            return Ok(self.usual.clone());
        }
        Ok(match &mut *lock(&self.for_hangs) {
            Some(setup) => setup.clone(),
            none => none
                .insert(Setup::new(target.vary(|it| it.fail_on_hang = true)?))
                .clone(),
        })
    }
}

/// For one thread.
pub struct Tester<'a> {
    pub bench: &'a Bench,
    worker: Option<(Purpose, Arc<Setup>, Worker)>,
}

/// What a worker serves: a file name, whether for hangs, and after which inputs.
type Purpose = (OsString, bool, Option<PathBuf>);

impl<'a> Tester<'a> {
    pub fn new(bench: &'a Bench) -> Self {
        Self {
            bench,
            worker: None,
        }
    }

    /// Runs `sample` until it gives a crash that `is_own`, or has had all its runs.
    pub fn test(
        &mut self,
        case: &Case,
        sample: &Sample,
        is_own: impl Fn(&Crash) -> bool,
    ) -> Result<Tested, TriageError> {
        let bytes = match sample.read(self.bench.intake.target.repair.as_deref()) {
            Ok(bytes) => bytes,
            Err(cause) => return Ok(Tested::NotRun(cause)),
        };
        let mut other = None;
        for _ in 0..sample.runs {
            let run = match self.run(case, &sample.name, &mut whole_file(&bytes), Mode::Calibrate) {
                Err(error) if concerns_one_file(&error) => {
                    return Ok(Tested::NotRun(error.to_string()));
                }
                run => run?,
            };
            match run.end {
                // A file that always gave one crash will not turn back from another.
                End::Crash(crash) if is_own(&crash) || !case.is_flaky => {
                    return Ok(Tested::Crashed(crash));
                }
                End::Crash(crash) => other = Some(crash),
                End::Exit(_) => {}
                End::Timeout => {
                    return Ok(other.map_or(Tested::TimedOut(run.elapsed), Tested::Crashed));
                }
            }
        }
        Ok(other.map_or(Tested::Passed, Tested::Crashed))
    }

    /// Has the next `write` start from an empty file.
    pub fn start_afresh(&mut self) {
        if let Some(((name, ..), _, worker)) = &mut self.worker {
            worker.rename_input(name);
        }
    }

    pub fn run(
        &mut self,
        case: &Case,
        name: &OsStr,
        write: &mut WriteCandidate,
        mode: Mode,
    ) -> Result<Run, TriageError> {
        let (bench, purpose) = (
            self.bench,
            (
                name.to_owned(),
                case.is_hang(),
                case.sequence.last().cloned(),
            ),
        );
        // The old worker goes first, since `--input-path` allows only one.
        self.worker.take_if(|it| it.0 != purpose);
        let (_, setup, worker) = match &mut self.worker {
            Some(current) => current,
            none => {
                let setup = bench.setup(case)?;
                let worker = Worker::new(&setup.target.engine, name)?;
                none.insert((purpose, setup, worker))
            }
        };
        let trial = &mut Trial {
            worker,
            write: &mut |file, intact| write(file, intact),
            timer: &setup.timer,
            mode,
            cancel: &bench.cancel(),
        };
        let run = match case.is_leak() {
            true => bench.leaks.run_file(trial)?,
            false => bench.no_leaks.run_candidate(trial, false)?,
        };
        let mut seen = lock(&bench.seen);
        seen.runs += u64::from(run.executions);
        match run.end {
            End::Exit(code) if seen.statuses.insert(code) => {
                seen.last_line = run
                    .output
                    .trim_end()
                    .rsplit('\n')
                    .next()
                    .unwrap_or_default()
                    .into();
            }
            End::Crash(_) => seen.has_crashed = true,
            _ => {}
        }
        Ok(run)
    }
}
