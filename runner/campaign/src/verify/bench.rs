//! Runs the later build.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use unflip_core::signature::{Crash, OUT_OF_MEMORY};
use unflip_session::drive::{Intake, Target};
use unflip_target::exec::{
    Background, Cancel, End, LeakCheck, Mode, Run, Timer, Trial, Worker, first_input, whole_file,
};
use unflip_target::util::sync::lock;

use super::case::{Case, CrashSample};
use crate::error::concerns_one_file;
use crate::{TriageError, sequences};

/// The statuses of a program that `timeout` ended or that could not start, and of one that a signal killed.
const NOT_ITS_OWN: [std::ops::RangeInclusive<i32>; 2] = [124..=127, 129..=192];
/// In the folder of a session. It is empty if the session had no seed.
pub const SEED_FILE: &str = "seed";
/// For the one run that watches system calls.
const WATCH_TIME: Duration = Duration::from_secs(30);

/// What all threads share.
pub struct Bench {
    pub intake: Intake,
    usual: Arc<TimedTarget>,
    for_hangs: Mutex<Option<Arc<TimedTarget>>>,
    leaks: LeakCheck,
    runs: AtomicU64,
}

struct TimedTarget {
    target: Arc<Target>,
    timer: Timer,
}

/// What one file does on the later build.
pub enum Tested {
    Passed,
    Crashed(Arc<Crash>),
    TimedOut(Duration),
    /// It ended with a status that is not the program's own verdict on the file.
    Ended(i32),
    /// With the reason.
    NotRun(String),
}

impl TimedTarget {
    fn new(target: Arc<Target>) -> Arc<Self> {
        let timer = target.engine.timer();
        Arc::new(Self { target, timer })
    }
}

impl Bench {
    pub fn new(intake: Intake) -> Self {
        Self {
            usual: TimedTarget::new(intake.target.clone()),
            for_hangs: Mutex::default(),
            leaks: LeakCheck::against_empty_file(),
            runs: AtomicU64::default(),
            intake,
        }
    }

    pub fn runs(&self) -> u64 {
        self.runs.load(Ordering::Relaxed)
    }

    pub fn cancel(&self) -> Cancel {
        Cancel::on([&self.intake.stop])
    }

    /// `None` if the run that `worker` has just made read `file`, which holds `bytes`.
    fn why_unread(
        &self,
        file: &File,
        worker: &mut Worker,
        bytes: &[u8],
    ) -> Result<Option<&'static str>, TriageError> {
        const NEVER: &str = "the program never read the file; check the command";
        const UNSEEN: &str = "nothing shows that the program read the file; set TMPDIR to a folder that is not mounted with noatime";
        if was_read(file) {
            return Ok(None);
        } else if file.read_at(&mut [0], 0).is_ok() && was_read(file) {
            return Ok(Some(NEVER));
        }
        // This file system keeps no access times, so the system calls must tell.
        let offsets = worker.offsets_read(&mut whole_file(bytes), WATCH_TIME, &self.cancel())?;
        Ok(offsets.map_or(Some(UNSEEN), |it| it.is_empty().then_some(NEVER)))
    }

    fn setup(&self, case: &Case) -> Result<Arc<TimedTarget>, TriageError> {
        let target = &self.intake.target;
        if !case.sequence.is_empty() {
            let led = target.vary(|options| sequences::lead_up_to_last(options, &case.sequence))?;
            return Ok(TimedTarget::new(led));
        }
        if !case.is_hang() || !target.engine.options().expects_crashes() {
            return Ok(self.usual.clone());
        }
        Ok(match &mut *lock(&self.for_hangs) {
            Some(setup) => setup.clone(),
            none => none
                .insert(TimedTarget::new(target.vary(|it| it.fail_on_hang = true)?))
                .clone(),
        })
    }
}

/// For one thread.
pub struct Tester<'a> {
    pub bench: &'a Bench,
    worker: Option<(WorkerKey, Arc<TimedTarget>, Worker)>,
}

/// What a worker serves: a file name, whether for hangs, and after which inputs.
type WorkerKey = (OsString, bool, Option<PathBuf>);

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
        sample: &CrashSample,
        is_own: impl Fn(&Crash) -> bool,
    ) -> Result<Tested, TriageError> {
        let bytes = match sample.read(self.bench.intake.target.repair.as_deref()) {
            Ok(bytes) => bytes,
            Err(cause) => return Ok(Tested::NotRun(cause)),
        };
        let mut other = None;
        for _ in 0..sample.runs {
            let run = match self.run(case, &sample.name, &bytes, Mode::Calibrate) {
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
                End::Exit(status)
                    if NOT_ITS_OWN.iter().any(|it| it.contains(&status))
                        && !case.statuses.contains(&status) =>
                {
                    return Ok(other.map_or(Tested::Ended(status), Tested::Crashed));
                }
                End::Exit(_) => {}
                End::Timeout => {
                    return Ok(other.map_or(Tested::TimedOut(run.elapsed), Tested::Crashed));
                }
            }
        }
        Ok(other.map_or(Tested::Passed, Tested::Crashed))
    }

    pub fn run(
        &mut self,
        case: &Case,
        name: &OsStr,
        bytes: &[u8],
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
        // Copies of one process share its luck, and lack the threads that enforce memory limits.
        worker.forks = !(case.is_flaky || case.is_leak() || case.kind() == OUT_OF_MEMORY);
        let (has_read, mut input) = (lock(&case.seen).has_read, None);
        let mut write = |file: &File, intact| {
            input = (!has_read).then(|| file.try_clone()).transpose()?;
            whole_file(bytes)(file, intact)
        };
        let trial = &mut Trial {
            worker,
            write: &mut write,
            timer: &setup.timer,
            mode,
            cancel: &bench.cancel(),
        };
        let run = match case.is_leak() {
            true => bench.leaks.run_file(trial)?,
            false => {
                (case.no_leaks.get_or_init(|| without_leaks(case))).run_candidate(trial, false)?
            }
        };
        (bench.runs).fetch_add(run.executions.into(), Ordering::Relaxed);
        let unread = match input {
            Some(file) if mode != Mode::Search || was_read(&file) => {
                Some(bench.why_unread(&file, worker, bytes)?)
            }
            _ => None,
        };
        let mut seen = lock(&case.seen);
        if let Some(unread) = unread.filter(|_| !seen.has_read) {
            (seen.has_read, seen.unread) = (unread.is_none(), unread);
        }
        if let End::Exit(code) = run.end
            && seen.statuses.insert(code)
        {
            seen.last_line = run
                .output
                .trim_end()
                .lines()
                .last()
                .unwrap_or_default()
                .into();
        }
        Ok(run)
    }
}

/// Looks for no leak. The fuzzer may not have either, and one on a new error path is not the bug.
fn without_leaks(case: &Case) -> LeakCheck {
    let seed = (case.sessions.first()).map(|it| it.join(SEED_FILE));
    let seed = seed.filter(|it| it.metadata().is_ok_and(|it| it.len() > 0));
    let background = (seed
        .as_deref()
        .and_then(first_input)
        .zip(case.stacks.first()))
    .map(|(seed, stack)| Background::of_later_build(seed, stack.signature.clone()));
    LeakCheck::new(Vec::new(), Some(&Crash::default())).with(background.unwrap_or_default())
}

/// A worker sets its file's times to one moment long ago, and reading the file moves only one.
fn was_read(file: &File) -> bool {
    file.metadata()
        .is_ok_and(|it| it.accessed().ok() > it.modified().ok())
}
