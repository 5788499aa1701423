//! When a run is checked for leaks, and which of its leaks is the failure.
//!
//! A check is a second run, so it is made only for a file that does not crash.

use std::sync::{Arc, Mutex};

use unflip_core::reproduce::RUNS_WITHOUT_CRASH;
use unflip_core::signature::{Crash, MEMORY_LEAK};

use super::{Background, End, Run, Trial, Worker, WriteInput};
use crate::process::ExecError;
use crate::util::sync::lock;

pub struct LeakCheck {
    /// The inputs whose leaks are not the bug.
    harmless: Vec<WriteInput>,
    /// The hashes of their leaks, which are found when first needed.
    harmless_leaks: Mutex<Option<Vec<String>>>,
    background: Background,
    sought: Mutex<Sought>,
}

/// The failure that a session is minimizing.
#[derive(Clone)]
enum Sought {
    Undecided,
    Crash,
    /// With its hash.
    Leak(String),
}

impl LeakCheck {
    /// `known` is the crash of a session that is being resumed.
    pub fn new(harmless: Vec<WriteInput>, known: Option<&Crash>) -> Self {
        let sought = known.map_or(
            Sought::Undecided,
            |Crash { signature, .. }| match &*signature.kind {
                MEMORY_LEAK => Sought::Leak(signature.hash.clone()),
                _ => Sought::Crash,
            },
        );
        Self {
            harmless,
            harmless_leaks: Mutex::default(),
            background: Background::default(),
            sought: Mutex::new(sought),
        }
    }

    /// Also sets aside the errors of this `background`, in place of an empty file's.
    pub fn with(self, background: Background) -> Self {
        Self { background, ..self }
    }

    pub fn against_empty_file() -> Self {
        Self::new(vec![Box::new(|_| Ok(()))], None)
    }

    /// Runs a file that is no candidate of a search, and checks it for leaks if it does not crash.
    pub fn run_file(&self, trial: &mut Trial) -> Result<Run, ExecError> {
        trial.run_undisturbed(&|trial| self.run_and_check(trial))
    }

    fn run_and_check(&self, trial: &mut Trial) -> Result<Run, ExecError> {
        let run = self.background.run(trial)?;
        if !matches!(run.end, End::Exit(_)) || !trial.worker.can_check_leaks() {
            return Ok(run);
        }
        let checked = self.check(trial, None)?;
        let executions = run.executions + checked.executions;
        let has_failed = matches!(checked.end, End::Crash(_));
        Ok(Run {
            executions,
            ..if has_failed { checked } else { run }
        })
    }

    /// Runs one of a session's candidates. How the crash file ends decides whether any is checked.
    pub fn run_candidate(&self, trial: &mut Trial, is_crash_file: bool) -> Result<Run, ExecError> {
        let sought = lock(&self.sought).clone();
        trial.run_undisturbed(&|trial| match &sought {
            Sought::Leak(hash) => self.check(trial, Some(hash)),
            Sought::Undecided if is_crash_file => self.decide(trial),
            _ => self.background.run(trial),
        })
    }

    fn decide(&self, trial: &mut Trial) -> Result<Run, ExecError> {
        let mut run = self.run_and_check(trial)?;
        let is_leak =
            |run: &Run| matches!(&run.end, End::Crash(it) if it.signature.kind == MEMORY_LEAK);
        // A flaky crash would be the better bug to keep, so a leak counts once that is ruled out.
        for _ in 1..RUNS_WITHOUT_CRASH {
            if !is_leak(&run) {
                break;
            }
            let again = self.background.run(trial)?;
            run.executions += again.executions;
            if let End::Crash(_) = again.end {
                run = Run {
                    executions: run.executions,
                    ..again
                };
            }
        }
        let mut sought = lock(&self.sought);
        if let (Sought::Undecided, End::Crash(crash)) = (&*sought, &run.end) {
            *sought = if is_leak(&run) {
                Sought::Leak(crash.signature.hash.clone())
            } else {
                Sought::Crash
            };
        }
        Ok(run)
    }

    /// Of several leaks the `wanted` one counts, or else the same one whatever their sizes.
    fn check(&self, trial: &mut Trial, wanted: Option<&str>) -> Result<Run, ExecError> {
        let (worker, request) = trial.parts();
        let (mut run, mut leaks) = worker.run_for_leaks(request)?;
        let is_wanted = |leak: &Crash| Some(&*leak.signature.hash) == wanted;
        if !leaks.is_empty() && !leaks.iter().any(is_wanted) {
            let harmless = self.harmless_leaks(trial, &mut run.executions)?;
            leaks.retain(|leak| !harmless.contains(&leak.signature.hash));
        }
        let order = |leak: &Crash| {
            (
                !is_wanted(leak),
                leak.advice().is_some(),
                leak.signature.hash.clone(),
            )
        };
        if let Some(leak) = leaks.into_iter().min_by_key(order) {
            let output = run.output.clone();
            run.end = End::Crash(Arc::new(Crash { output, ..leak }));
        }
        Ok(run)
    }

    fn harmless_leaks(
        &self,
        trial: &mut Trial,
        executions: &mut u32,
    ) -> Result<Vec<String>, ExecError> {
        if let Some(hashes) = &*lock(&self.harmless_leaks) {
            return Ok(hashes.clone());
        }
        let mut hashes = Vec::new();
        for harmless in &self.harmless {
            let (run, leaks) = trial.run_other(Some(harmless), Worker::run_for_leaks)?;
            *executions += run.executions;
            hashes.extend(leaks.into_iter().map(|leak| leak.signature.hash));
        }
        Ok(lock(&self.harmless_leaks).insert(hashes).clone())
    }
}
