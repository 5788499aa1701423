//! Running the `--reference` build on a candidate that the target has just run.
//!
//! It gets the same scratch file, arguments and variables, so that only the program differs.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use regex::bytes::Regex;
use unflip_core::signature::{Crash, Disagreement, ProgramAnswer};

use super::sanitizer::Checks;
use super::workspace::{RunRequest, Workspace};
use super::{End, Engine, Mode, Run, Timer, Worker};
use crate::backend::fault::Termination;
use crate::backend::untraced::Untraced;
use crate::backend::{Backend, Execution};
use crate::process::launch::Launch;
use crate::process::scratch::WriteCandidate;
use crate::process::{Cancel, ExecError};

#[derive(Clone)]
pub(super) struct Reference {
    pub path: PathBuf,
    /// Either program's path, or its name at the start of a message.
    names: Regex,
}

impl Reference {
    pub fn new(path: PathBuf, target: &Path) -> Result<Self, ExecError> {
        let mut programs = [&*path, target].map(Path::to_string_lossy);
        // One path may begin with the other.
        programs.sort_by_key(|it| std::cmp::Reverse(it.len()));
        let patterns = programs.map(|path| {
            let name = regex::escape(path.rsplit('/').next().unwrap_or_default());
            format!(
                "{}|(?m:^{name}(:))|((?i:usage): ){name}",
                regex::escape(&path)
            )
        });
        let names = Regex::new(&patterns.join("|"))?;
        Ok(Self { path, names })
    }

    fn answer(&self, status: i32, output: &[u8]) -> ProgramAnswer {
        let output = self
            .names
            .replace_all(output, b"${2}${4}PROGRAM${1}${3}")
            .into_owned();
        ProgramAnswer { status, output }
    }
}

/// Has a backend start the reference in place of the target.
struct OnReference<'a>(&'a mut dyn Backend, &'a Path);

impl Backend for OnReference<'_> {
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        let mut launch = Launch::clone(execution.launch);
        launch.command[0] = self.1.into();
        let launch = &Rc::new(launch);
        self.0.run(Execution {
            launch,
            ..execution
        })
    }
}

impl Engine {
    /// The absolute path of the `--reference` build.
    pub fn reference(&self) -> Option<&Path> {
        Some(&self.program.reference.as_ref()?.path)
    }
}

impl Workspace {
    /// `None` if it runs out of time. It needs no backtrace, so it is not traced.
    fn run_reference(
        &mut self,
        reference: &Reference,
        request: &mut RunRequest,
    ) -> Result<Option<ProgramAnswer>, ExecError> {
        self.scratch.fill(request.write)?;
        let launch = self.launch(false, Checks::FirstError);
        // Only the target's runs have set the usual limit, and the reference may be much slower.
        let limit = self.reference_timer.limit(request.mode);
        let ended =
            OnReference(&mut Untraced, &reference.path).run(self.begin(&launch, limit, request));
        let mut seen = self.monitor.finish();
        self.report.take_all();
        request.cancel.check()?;
        let (Termination::Exit(status), false) = (ended?, seen.timed_out) else {
            return Ok(None);
        };
        self.reference_timer.allow_for(seen.elapsed);
        Ok(Some(reference.answer(status, &seen.output.take_whole())))
    }
}

impl Worker {
    /// Runs the target on the candidate that `write` puts in the scratch file, and then any reference.
    ///
    /// The flag passed to `write` is true if the file holds exactly what `write` last left there,
    /// and false if it is empty. `write` is called again before each further execution.
    pub fn run(
        &mut self,
        write: &mut WriteCandidate,
        timer: &Timer,
        mode: Mode,
        cancel: &Cancel,
    ) -> Result<Run, ExecError> {
        let request = &mut RunRequest {
            write,
            timer,
            mode,
            cancel,
        };
        let mut run = self.run_target(request)?;
        let engine = self.workspace.engine.clone();
        let Some(reference) = engine
            .program
            .reference
            .as_ref()
            .filter(|_| self.runs_reference)
        else {
            return Ok(run);
        };
        let status = match run.end {
            End::Exit(status) => Some(status),
            End::Crash(_) => None,
            End::Timeout => return Ok(run),
        };
        // Most candidates of a search are refused, and the reference cannot make hits of those.
        if mode == Mode::Search && self.sought.as_ref().is_some_and(|it| it.status != status) {
            return Ok(run);
        }
        let printed = std::mem::take(&mut self.workspace.printed);
        let theirs = self.workspace.run_reference(reference, request)?;
        run.executions += 1;
        match (theirs, &mut run.end) {
            (None, end) => *end = End::Timeout,
            (Some(theirs), End::Crash(crash)) => {
                let crash = Arc::make_mut(crash);
                let disagreement = Disagreement {
                    status,
                    reference_status: theirs.status,
                    rows: Vec::new(),
                };
                // A triage has no such hold, so that one crash stays one bucket.
                let sought = self.sought.as_ref().filter(|it| it.status.is_none());
                if sought.is_some_and(|it| it.reference_status != theirs.status) {
                    let words = format!("where the reference exits with {}", theirs.status);
                    crash.signature = crash.signature.clone().refined_by(&words, &words);
                }
                crash.disagreement = Some(disagreement);
            }
            (Some(theirs), _) => {
                let own = reference.answer(status.unwrap_or_default(), &printed);
                if let Some((signature, disagreement)) = Disagreement::find(&own, &theirs)
                    && self.are_repeatable(reference, [own, theirs], request, &mut run)?
                {
                    run.end = End::Crash(Arc::new(Crash {
                        signature,
                        disagreement: Some(disagreement),
                        output: run.output.clone(),
                        ..Crash::default()
                    }));
                }
            }
        }
        Ok(run)
    }

    /// As [`run_on`](Self::run_on), for the reference.
    pub fn run_reference_on(
        &mut self,
        backend: &mut dyn Backend,
        write: &mut WriteCandidate,
        time: Duration,
        cancel: &Cancel,
    ) -> Result<(), ExecError> {
        let engine = self.workspace.engine.clone();
        let backend = &mut OnReference(backend, engine.reference().ok_or(ExecError::NoProgram)?);
        self.run_on(backend, write, time, cancel).map(drop)
    }

    /// Whether both programs give their `answers` again. If not, their difference means nothing. That
    /// is a miss in a search, and for a whole file an error.
    fn are_repeatable(
        &mut self,
        reference: &Reference,
        answers: [ProgramAnswer; 2],
        request: &mut RunRequest,
        run: &mut Run,
    ) -> Result<bool, ExecError> {
        let again = self.run_target(request)?;
        run.executions += again.executions + 1;
        let own = match again.end {
            End::Exit(status) => Some(reference.answer(status, &self.workspace.printed)),
            _ => None,
        };
        let repeats = [own, self.workspace.run_reference(reference, request)?];
        let programs = ["the program", "the reference"];
        for ((first, second), program) in answers.iter().zip(repeats).zip(programs) {
            let Some(second) = second else {
                return Ok(false);
            };
            let Some((_, found)) = Disagreement::find(first, &second) else {
                continue;
            };
            let how = match found.rows.into_iter().find(|it| it.differs) {
                _ if request.mode == Mode::Search => return Ok(false),
                Some(row) => {
                    let [first, second] =
                        [row.target, row.reference].map(Option::unwrap_or_default);
                    format!("printed {first:?} and then {second:?}")
                }
                None => format!(
                    "exited with status {} and then {}",
                    first.status, second.status
                ),
            };
            return Err(ExecError::DiffersFromItself { program, how });
        }
        Ok(true)
    }
}
