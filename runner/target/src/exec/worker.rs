//! Running one candidate after another.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use unflip_core::signature::{Crash, Disagreement, MEMORY_LEAK, SanitizerReport};

use super::backends::{BackendKind, UNDER_GDB};
use super::sanitizer::Checks;
use super::workspace::{RunRequest, Workspace};
use super::{End, Engine, Mode, Run, sanitizer};
use crate::backend::Backend;
use crate::backend::fault::PANIC_STATUS;
use crate::backend::reports::KnownReports;
use crate::process::monitor::{Limit, Observation};
use crate::process::scratch::WriteCandidate;
use crate::process::{Cancel, ExecError};
use crate::util::sync::lock;

/// How many executions one run may take when GDB dies or the backend has to change.
const ATTEMPTS: u32 = 4;
/// The extra time for a sanitizer to put names in its report, or for a tracker to stop at each
/// throw or allocation.
const EXTRA_TIME: Duration = Duration::from_secs(30);

/// Runs candidates, one at a time, in a scratch folder of its own.
///
/// It is not `Send`, since only the thread that started a traced process may speak to it.
pub struct Worker {
    // Fields drop in order: processes end before their folder goes.
    backends: HashMap<BackendKind, Box<dyn Backend>>,
    fork_server: Option<Forked>,
    pub(super) workspace: Workspace,
    /// How the crash file of a search differs from the reference. Its candidates are held to that.
    pub sought: Option<Disagreement>,
    /// Whether the reference, if there is one, is run after the target. At first it is.
    pub runs_reference: bool,
    /// Whether the runs of a search are forked where they can be. At first, only with `--snapshot`.
    pub forks: bool,
}

struct Forked {
    backend: Box<dyn Backend>,
    input_generation: u64,
    copies: u64,
}

impl Worker {
    /// A worker whose candidates are named `input_name`. Make, use and drop it on one thread.
    pub fn new(engine: &Arc<Engine>, input_name: &OsStr) -> Result<Self, ExecError> {
        Ok(Self {
            backends: HashMap::new(),
            fork_server: None,
            sought: None,
            runs_reference: true,
            workspace: Workspace::new(engine, input_name)?,
            forks: engine.forking.is_asked_for(),
        })
    }

    /// Whether crashes get [provisional](Run::is_provisional) signatures, so that no run waits for GDB.
    pub fn set_provisional(&mut self, is_provisional: bool) {
        if std::mem::replace(&mut self.workspace.is_provisional, is_provisional) != is_provisional {
            self.workspace.reports = KnownReports::default();
        }
    }

    /// Turns to candidates with another name, starting from an empty file.
    pub fn rename_input(&mut self, input_name: &OsStr) {
        self.fork_server = None;
        let name = self.workspace.engine.options().scratch_name(input_name);
        self.workspace.scratch.reset(&name);
        self.workspace.launches.clear();
    }

    /// As [`run`](Self::run), but without the reference.
    pub(super) fn run_target(&mut self, request: &mut RunRequest) -> Result<Run, ExecError> {
        let RunRequest { timer, mode, .. } = *request;
        request.cancel.check()?;
        let can_fork = self.workspace.engine.forking.is_possible();
        self.fork_server.take_if(|_| !can_fork);
        self.workspace.may_preload = !(self.forks && can_fork) && self.fork_server.is_none();
        self.workspace.executions = 0;
        self.workspace.report.sweep();
        if self.forks && can_fork && mode == Mode::Search && !self.workspace.runs_past_errors {
            return self.run_forked(request);
        }
        let mut run = self.run_fresh(request)?;
        // Run by hand, a sanitizer would have printed the errors that the target ran past.
        if mode == Mode::Calibrate && !matches!(run.end, End::Crash(_)) {
            run.output += &self.workspace.report.take_all();
        }
        if mode == Mode::Calibrate {
            timer.calibrate(&run);
        }
        Ok(run)
    }

    /// Like [`run`](Self::run), but the sanitizers go on after the errors that a program can survive.
    pub(super) fn run_past_errors(&mut self, mut request: RunRequest) -> Result<Run, ExecError> {
        self.workspace.report.take_all();
        self.workspace.runs_past_errors = true;
        let run = self.run_target(&mut request);
        self.workspace.runs_past_errors = false;
        run
    }

    /// Whether the latest run, which must not be one of a search, could have been checked for leaks.
    pub(super) fn can_check_leaks(&self) -> bool {
        let Workspace {
            engine,
            loaded,
            modules,
            ..
        } = &self.workspace;
        let (options, usual) = (engine.options(), engine.backends.usual());
        let has_checker = |path: &Path| {
            modules
                .of_file(path)
                .elf
                .as_ref()
                .is_some_and(|it| it.has_leak_checker)
        };
        options.expects_crashes()
            && usual != BackendKind::Stub
            && !sanitizer::user_sets(options, "detect_leaks=0")
            && loaded
                .iter()
                .map(|it| &**it)
                .chain([engine.program()])
                .any(has_checker)
    }

    /// Runs the target with its leak checker on, and gives each leak. If it crashes instead, it is
    /// run again in the usual way, for a backtrace.
    pub(super) fn run_for_leaks(
        &mut self,
        mut request: RunRequest,
    ) -> Result<(Run, Vec<Crash>), ExecError> {
        let (request, workspace) = (&mut request, &mut self.workspace);
        let RunRequest { timer, mode, .. } = *request;
        let mut limit = timer.limit(mode);
        if mode != Mode::Search && limit.allows_for_load {
            limit.time += EXTRA_TIME;
        }
        workspace.executions = 0;
        workspace.scratch.fill(request.write)?;
        workspace.report.take_all();
        let (launch, engine) = (
            workspace.launch(false, Checks::Leaks),
            workspace.engine.clone(),
        );
        let run = workspace.execute(
            &mut *engine.backends.make(BackendKind::Untraced),
            &launch,
            limit,
            request,
        )?;
        if mode == Mode::Calibrate {
            timer.calibrate(&run);
        }
        let report = workspace.report.take_all();
        let has_other_error =
            SanitizerReport::find(&report).is_some_and(|it| it.kind != Some(MEMORY_LEAK));
        match run.end {
            End::Exit(status) if status <= 128 && status != PANIC_STATUS && !has_other_error => {
                Ok((run, engine.signer.leaks(&report, &workspace.modules)))
            }
            End::Timeout => Ok((run, Vec::new())),
            _ => Ok((self.run_fresh(request)?, Vec::new())),
        }
    }

    /// Runs the candidate once under the caller's own backend, which keeps whatever it sees.
    pub fn run_on(
        &mut self,
        backend: &mut dyn Backend,
        write: &mut WriteCandidate,
        time: Duration,
        cancel: &Cancel,
    ) -> Result<Observation, ExecError> {
        let workspace = &mut self.workspace;
        workspace.scratch.fill(write)?;
        let limit = Limit {
            time,
            allows_for_load: false,
        };
        let (launch, timer) = (
            workspace.launch(false, Checks::FirstError),
            &workspace.engine.timer(),
        );
        let request = RunRequest {
            write,
            timer,
            mode: Mode::Confirm,
            cancel,
        };
        let ran = backend.run(workspace.begin(&launch, limit, &request));
        let seen = workspace.monitor.finish();
        cancel.check()?;
        ran.map(|_| seen)
    }

    /// The offsets at which the target reads the candidate, if that can be seen within `time`.
    pub fn offsets_read(
        &mut self,
        write: &mut WriteCandidate,
        time: Duration,
        cancel: &Cancel,
    ) -> Result<Option<Vec<Range<u64>>>, ExecError> {
        let mut read = Vec::new();
        let Some(mut tracker) =
            (self.workspace.engine.tracing()).map(|it| it.read_tracker(&mut read))
        else {
            return Ok(None);
        };
        self.run_on(&mut *tracker, write, time, cancel)?;
        drop(tracker);
        Ok(Some(read))
    }

    /// Starts the target anew, more than once if an attempt says nothing about the candidate.
    fn run_fresh(&mut self, request: &mut RunRequest) -> Result<Run, ExecError> {
        let (workspace, mut attempts) = (&mut self.workspace, 1..ATTEMPTS);
        let engine = workspace.engine.clone();
        let checks = match workspace.runs_past_errors {
            true => Checks::AllErrors,
            false => Checks::FirstError,
        };
        let mut symbolize = request.mode == Mode::Confirm
            && checks == Checks::FirstError
            && lock(&engine.reproducer).sanitizers.need_symbolizer();
        let mut limit = request.timer.limit(request.mode);
        if symbolize && !engine.program.options.fail_on_hang {
            limit.time += EXTRA_TIME;
        }
        let mut kind = engine.backends.usual();
        loop {
            workspace.scratch.fill(request.write)?;
            let launch = workspace.launch(symbolize, checks);
            let backend = (self.backends.entry(kind)).or_insert_with(|| engine.backends.make(kind));
            let run = workspace.execute(&mut **backend, &launch, limit, request);
            let again = match &run {
                Err(ExecError::Gdb(_) | ExecError::Stub(_)) => kind != BackendKind::Tracer,
                Err(ExecError::ForeignCode) => {
                    engine.backends.switch_to_live_gdb();
                    engine.notices.add("the target is not x86-64 code, so every run goes under GDB, which is slower");
                    engine.give_up_snapshot(UNDER_GDB);
                    kind = BackendKind::Live;
                    true
                }
                Ok(run)
                    if let Some(gap) = engine.signer.gap(run)
                        && let Some(next) = engine.backends.for_gap(gap, kind) =>
                {
                    if next != BackendKind::Tracer {
                        limit.time += EXTRA_TIME;
                    }
                    kind = next;
                    true
                }
                // With symbols, libFuzzer's report would print names in place of the addresses that
                // are needed.
                Ok(Run {
                    end: End::Crash(crash),
                    ..
                }) if symbolize
                    && crash.backtrace.iter().any(|it| it.offset.is_none())
                    && crash.signal.is_none() =>
                {
                    std::mem::take(&mut symbolize)
                }
                Ok(run) if kind != BackendKind::Untraced => engine
                    .launcher
                    .hands_limit_to_sanitizer(&launch, &run.output),
                _ => false,
            };
            if !again || attempts.next().is_none() {
                return run;
            }
        }
    }

    /// Runs the candidate in a copy of the snapshot, or afresh if that cannot be relied on.
    fn run_forked(&mut self, request: &mut RunRequest) -> Result<Run, ExecError> {
        let (engine, workspace) = (self.workspace.engine.clone(), &mut self.workspace);
        workspace.scratch.fill(request.write)?;
        let (launch, input_generation) = (
            workspace.launch(false, Checks::FirstErrorBriefly),
            workspace.scratch.generation(),
        );
        // A snapshot's standard input would still be the file that has been replaced.
        let is_stale = |it: &mut Forked| it.input_generation != input_generation;
        self.fork_server
            .take_if(|it| is_stale(it) && engine.program.reads_stdin());
        let forked = match &mut self.fork_server {
            Some(forked) => forked,
            none => {
                let limit = request.timer.limit(Mode::Calibrate);
                let started = match engine.tracing() {
                    Some(tracing) => tracing.fork_server(workspace.begin(&launch, limit, request)),
                    None => Err(UNDER_GDB.into()),
                };
                request.cancel.check()?;
                match started {
                    Ok(backend) => none.insert(Forked {
                        backend,
                        input_generation,
                        copies: 0,
                    }),
                    Err(reason) => return self.give_up_snapshot(&reason, request),
                }
            }
        };
        forked.copies += 1;
        let limit = request.timer.limit(Mode::Search);
        let run = match workspace.execute(&mut *forked.backend, &launch, limit, request) {
            Err(ExecError::Trace(cause)) => {
                return self.give_up_snapshot(
                    &format!("the target could not be forked: {cause}"),
                    request,
                );
            }
            Ok(run)
                if engine
                    .signer
                    .gap(&run)
                    .and_then(|gap| engine.backends.for_gap(gap, BackendKind::Tracer))
                    .is_some() =>
            {
                return self.run_fresh(request);
            }
            run => run?,
        };
        if !engine
            .forking
            .is_due_for_check(forked.copies, &run.ending())
        {
            return Ok(Run {
                is_forked: true,
                ..run
            });
        }
        let fresh = self.run_fresh(request)?;
        match fresh.ending() == run.ending() {
            true => engine
                .forking
                .agree_on(run.ending(), run.elapsed, fresh.elapsed),
            false => engine.give_up_snapshot(
                "a forked run and a fresh run of one candidate ended differently",
            ),
        }
        Ok(fresh)
    }

    fn give_up_snapshot(
        &mut self,
        reason: &str,
        request: &mut RunRequest,
    ) -> Result<Run, ExecError> {
        self.workspace.engine.give_up_snapshot(reason);
        self.fork_server = None;
        self.workspace.monitor.finish();
        self.run_fresh(request)
    }
}
