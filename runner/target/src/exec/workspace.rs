//! One execution of the target, from its launch to its signature, by whichever backend.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::time::ClockId;
use unflip_core::signature::LibFuzzerReport;

use super::background::Survived;
use super::launcher::Variant;
use super::provisional::Unconfirmed;
use super::sanitizer::{self, Checks, ReportFile};
use super::{End, Engine, Mode, Run, SignatureChoice, Timer, signer, sources};
use crate::backend::fault::{Termination, Trigger};
use crate::backend::reports::KnownReports;
use crate::backend::{Backend, Execution, Shortcuts};
use crate::process::hindrance::hindrance;
use crate::process::launch::Launch;
use crate::process::module::Modules;
use crate::process::monitor::{self, Limit, Monitor};
use crate::process::output::Output;
use crate::process::scratch::{Scratch, WriteCandidate};
use crate::process::{Cancel, ExecError};
use crate::util::sync::lock;

/// A slower target gains little from being preloaded, and might notice its second process.
const QUICK_RUN: Duration = Duration::from_millis(3);
/// A thread that hangs is watched for a quarter of the time limit, within these bounds.
const HANG_WATCH: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(1)];

/// What every backend of a worker uses.
pub(super) struct Workspace {
    pub monitor: Monitor,
    pub modules: Modules,
    /// The modules that the latest execution was seen to load.
    pub loaded: HashSet<PathBuf>,
    pub launches: HashMap<Variant, Rc<Launch>>,
    last_elapsed: Duration,
    /// Whether the next run of a search will be a fresh one, as far as the worker knows.
    pub may_preload: bool,
    /// Whether the sanitizers go on after an error in the current run.
    pub runs_past_errors: bool,
    /// Whether crashes get provisional signatures.
    pub is_provisional: bool,
    pub reports: KnownReports,
    /// In the current run.
    pub executions: u32,
    /// All that the latest execution printed, if there is a reference to compare it with.
    pub printed: Vec<u8>,
    pub reference_timer: Timer,
    pub report: ReportFile,
    pub scratch: Scratch,
    pub engine: Arc<Engine>,
}

/// What a run's caller asks for.
pub(super) struct RunRequest<'a> {
    pub write: &'a mut WriteCandidate<'a>,
    pub timer: &'a Timer,
    pub mode: Mode,
    pub cancel: &'a Cancel,
}

impl Workspace {
    pub fn new(engine: &Arc<Engine>, input_name: &OsStr) -> Result<Self, ExecError> {
        let name = engine.options().scratch_name(input_name);
        let scratch = Scratch::create(&name, engine.program.input_path.as_deref())?;
        Ok(Self {
            monitor: Monitor::start(engine.signer.output_buffer()).map_err(ExecError::Resources)?,
            modules: engine.modules.for_another_worker(),
            loaded: HashSet::new(),
            launches: HashMap::new(),
            last_elapsed: Duration::MAX,
            may_preload: false,
            runs_past_errors: false,
            is_provisional: false,
            reports: KnownReports::default(),
            executions: 0,
            printed: Vec::new(),
            reference_timer: engine.timer(),
            report: ReportFile::in_folder(scratch.folder()),
            scratch,
            engine: engine.clone(),
        })
    }

    pub fn launch(&mut self, symbolize: bool, checks: Checks) -> Rc<Launch> {
        let variant = self.engine.launcher.variant(symbolize, checks);
        let new = || {
            variant
                .launch(&self.engine.program, self.scratch.input(), &self.report)
                .into()
        };
        self.launches.entry(variant).or_insert_with(new).clone()
    }

    pub fn begin<'a>(
        &'a mut self,
        launch: &'a Rc<Launch>,
        limit: Limit,
        request: &'a RunRequest,
    ) -> Execution<'a> {
        self.executions += 1;
        self.monitor.begin(limit, request.cancel);
        let is_search = request.mode == Mode::Search && !self.runs_past_errors;
        let (options, [least, most]) = (self.engine.options(), HANG_WATCH);
        let hang_watch = || (limit.time / 4).clamp(least, most).mul_f64(monitor::load());
        Execution {
            hang_watch: options.fail_on_hang.then(hang_watch),
            launch,
            input_generation: self.scratch.generation(),
            shortcuts: Shortcuts {
                cached_stacks: request.mode != Mode::Confirm,
                provisional_stacks: self.is_provisional && !self.runs_past_errors,
                skips_panic_frames: options.signature != SignatureChoice::Cert,
                preload: is_search && self.last_elapsed < QUICK_RUN && self.may_preload,
                known_reports: (is_search && sanitizer::first_error_decides(options))
                    .then_some(&self.reports),
                unwatched_exits: is_search && !self.engine.backends.watches_exits(),
            },
            monitor: &self.monitor,
            modules: &self.modules,
            cancel: request.cancel,
        }
    }

    /// Joins what the backend and the monitor saw of one execution.
    pub fn execute(
        &mut self,
        backend: &mut dyn Backend,
        launch: &Rc<Launch>,
        limit: Limit,
        request: &RunRequest,
    ) -> Result<Run, ExecError> {
        let began = ClockId::CLOCK_REALTIME_COARSE.now();
        let began = began.map_err(|errno| ExecError::Resources(errno.into()))?;
        let termination = backend.run(self.begin(launch, limit, request));
        let mut seen = self.monitor.finish();
        self.last_elapsed = seen.elapsed;
        self.printed = seen.output.take_whole();
        request.cancel.check()?;
        let engine = &self.engine;
        let stack = match &termination {
            Ok(Termination::Fault(fault)) => &fault.stack.frames[..],
            _ => &[],
        };
        self.loaded = self.modules.take_loaded();
        engine.build.update(&self.loaded, stack, began)?;
        let termination = match termination {
            Ok(hang @ Termination::Hang(_)) => Some(hang),
            // Whatever the backend made of a run that the monitor killed is not to be trusted.
            _ if seen.timed_out => None,
            termination => Some(termination?),
        };
        let reporter = match &termination {
            Some(Termination::Fault(fault)) => Some(fault.details.process),
            Some(Termination::Allocator(process, _)) => Some(*process),
            Some(Termination::Exit(1..)) => {
                LibFuzzerReport::find(&seen.output.text()).map(|it| it.process)
            }
            _ => None,
        };
        let report = match self.runs_past_errors || engine.options().fail_on_output.is_some() {
            true => Some(self.report.take_all()),
            false => reporter.and_then(|it| self.report.take(it)),
        };
        let mut report = self.reports.complete(report);
        let fault = match &termination {
            Some(Termination::Fault(fault)) => Some(&**fault),
            _ => None,
        };
        if request.mode == Mode::Confirm
            && fault.is_some()
            && sanitizer::is_named_by_unflip(engine.options(), &report)
        {
            report = signer::with_names(&report, &self.modules);
        }
        seen.output.push(report.as_bytes());
        let unconfirmed = fault.filter(|it| it.stack.is_provisional()).map(|fault| {
            let (fault, output) = (fault.clone(), seen.output.clone());
            Arc::new(Unconfirmed { fault, output })
        });
        let loaded = self.runs_past_errors.then_some(&self.loaded);
        let (end, survived, output) = engine.sign(
            termination.as_ref(),
            seen.output,
            &report,
            loaded,
            &self.modules,
        );
        if request.mode != Mode::Search {
            let frames = if let End::Crash(crash) = &end {
                &crash.backtrace[..]
            } else {
                &[]
            };
            engine
                .build
                .update(&sources::code_files(&engine.program, frames), &[], began)?;
        }
        Ok(Run {
            end,
            elapsed: seen.elapsed,
            output,
            executions: self.executions,
            is_forked: false,
            survived,
            unconfirmed,
        })
    }
}

impl Engine {
    /// Has the signer say how a run ended, and learns what there is to learn from that. `output` ends
    /// with the sanitizer's `report`.
    pub(super) fn sign(
        &self,
        termination: Option<&Termination>,
        output: Output,
        report: &str,
        loaded: Option<&HashSet<PathBuf>>,
        modules: &Modules,
    ) -> (End, Option<Survived>, String) {
        let (mut end, mut errors, output) =
            self.signer.conclude(termination, output, loaded, modules);
        if let End::Exit(status) = end
            && let Some(notice) = hindrance(status, &output)
        {
            self.notices.add(notice);
        }
        if let End::Crash(crash) = &mut end {
            if let Some(Termination::Fault(fault)) = termination {
                lock(&self.reproducer).learn(&crash.signature.hash, fault, report);
                if fault.details.event == Trigger::Signal(Signal::SIGSYS) {
                    self.backends.watch_exits();
                }
            }
            sources::locate(&self.program, &mut Arc::make_mut(crash).backtrace);
        }
        for error in &mut errors {
            sources::locate(&self.program, &mut error.backtrace);
        }
        let errors = Vec::from_iter(errors.into_iter().map(Arc::new));
        let survived = errors.first().cloned().map(|first| Survived {
            errors,
            then: std::mem::replace(&mut end, End::Crash(first)),
        });
        (end, survived, output)
    }
}
