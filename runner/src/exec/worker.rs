//! Running one candidate after another.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use nix::time::ClockId;

use super::backends::{Kind, UNDER_GDB};
use super::launcher::Variant;
use super::sanitizer::ReportFile;
use super::{End, Engine, Mode, Run, Timer};
use crate::backend::fault::Termination;
use crate::backend::{Backend, Execution, Shortcuts};
use crate::process::launch::Launch;
use crate::process::module::Modules;
use crate::process::monitor::{self, Limit, Monitor};
use crate::process::scratch::{Scratch, WriteCandidate};
use crate::process::{Cancel, ExecError};
use crate::util::sync::lock;

/// How many executions one run may take when GDB dies or the backend has to change.
const ATTEMPTS: u32 = 4;
/// The extra time for a sanitizer to put names in its report, or for GDB to stop at each throw.
const EXTRA_TIME: Duration = Duration::from_secs(30);
/// A slower target gains little from being preloaded, and might notice its second process.
const QUICK_RUN: Duration = Duration::from_millis(3);
/// A shorter start-up is not worth suggesting `--snapshot` for.
const SLOW_START: Duration = Duration::from_millis(20);

/// Runs candidates, one at a time, in a scratch folder of its own.
///
/// It is not `Send`, since only the thread that started a traced process may speak to it.
pub struct Worker {
    // Fields drop in order: processes end before their folder goes.
    backends: HashMap<Kind, Box<dyn Backend>>,
    fork_server: Option<Forked>,
    workspace: Workspace,
}

struct Forked {
    backend: Box<dyn Backend>,
    input_generation: u64,
    copies: u64,
}

/// What every backend of a worker uses.
struct Workspace {
    monitor: Monitor,
    modules: Modules,
    launches: HashMap<Variant, Rc<Launch>>,
    last_elapsed: Duration,
    /// In the current run.
    executions: u32,
    report: ReportFile,
    scratch: Scratch,
    engine: Arc<Engine>,
}

/// One call of [`Worker::run`].
struct Order<'a> {
    write: &'a mut WriteCandidate<'a>,
    timer: &'a Timer,
    mode: Mode,
    cancel: &'a Cancel,
}

impl Worker {
    /// A worker whose candidates are named `input_name`. Make, use and drop it on one thread.
    pub fn new(engine: &Arc<Engine>, input_name: &OsStr) -> Result<Self, ExecError> {
        let scratch = Scratch::create(input_name, engine.program.input_path.as_deref())?;
        Ok(Self {
            backends: HashMap::new(),
            fork_server: None,
            workspace: Workspace {
                monitor: Monitor::start(engine.signer.output_buffer())
                    .map_err(ExecError::Resources)?,
                modules: engine.modules.for_another_worker(),
                launches: HashMap::new(),
                last_elapsed: Duration::MAX,
                executions: 0,
                report: ReportFile::in_folder(scratch.folder()),
                scratch,
                engine: engine.clone(),
            },
        })
    }

    /// Turns to candidates with another name, starting from an empty file.
    pub fn rename_input(&mut self, input_name: &OsStr) {
        self.fork_server = None;
        self.workspace.scratch.reset(input_name);
        self.workspace.launches.clear();
    }

    /// Runs the target on the candidate that `write` puts in the scratch file.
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
        cancel.check()?;
        let order = &mut Order {
            write,
            timer,
            mode,
            cancel,
        };
        let uses_snapshot = self.workspace.engine.forking.is_on();
        self.fork_server.take_if(|_| !uses_snapshot);
        self.workspace.executions = 0;
        if uses_snapshot && mode == Mode::Search {
            return self.run_forked(order);
        }
        let run = self.run_fresh(order)?;
        if mode == Mode::Calibrate {
            timer.calibrate(&run);
            self.workspace.suggest_snapshot(&run);
        }
        Ok(run)
    }

    /// Starts the target anew, more than once if an attempt says nothing about the candidate.
    fn run_fresh(&mut self, order: &mut Order) -> Result<Run, ExecError> {
        let (workspace, mut attempts) = (&mut self.workspace, 1..ATTEMPTS);
        let engine = workspace.engine.clone();
        let symbolize = order.mode == Mode::Confirm && lock(&engine.reproducer).has_sanitizer();
        let mut limit = order.timer.limit(order.mode);
        if symbolize && !engine.program.options.fail_on_hang {
            limit.time += EXTRA_TIME;
        }
        let mut kind = engine.backends.usual();
        loop {
            workspace.scratch.fill(order.write)?;
            let launch = workspace.launch(symbolize);
            let backend = (self.backends.entry(kind)).or_insert_with(|| engine.backends.make(kind));
            let run = workspace.execute(&mut **backend, &launch, limit, order);
            let again = match &run {
                Err(ExecError::Gdb(_)) => kind != Kind::Tracer,
                Err(ExecError::ForeignCode) => {
                    engine.backends.switch_to_live_gdb();
                    engine.notices.add("the target is not x86-64 code, so every run goes under GDB, which is slower");
                    engine.give_up_snapshot(UNDER_GDB);
                    kind = Kind::Live;
                    true
                }
                Ok(run) if kind != Kind::ThrowTracker && engine.signer.hides_throw(run) => {
                    kind = Kind::ThrowTracker;
                    limit.time += EXTRA_TIME;
                    true
                }
                Ok(run) if kind != Kind::Script => engine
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
    fn run_forked(&mut self, order: &mut Order) -> Result<Run, ExecError> {
        let (engine, workspace) = (self.workspace.engine.clone(), &mut self.workspace);
        workspace.scratch.fill(order.write)?;
        let (launch, input_generation) = (workspace.launch(false), workspace.scratch.generation());
        // A snapshot's standard input would still be the file that has been replaced.
        let is_stale = |it: &mut Forked| it.input_generation != input_generation;
        self.fork_server
            .take_if(|it| is_stale(it) && engine.program.reads_stdin());
        let forked = match &mut self.fork_server {
            Some(forked) => forked,
            none => {
                let limit = order.timer.limit(Mode::Calibrate);
                let started = engine
                    .backends
                    .fork_server(workspace.begin(&launch, limit, order));
                order.cancel.check()?;
                match started {
                    Ok(backend) => none.insert(Forked {
                        backend,
                        input_generation,
                        copies: 0,
                    }),
                    Err(reason) => return self.give_up_snapshot(&reason, order),
                }
            }
        };
        forked.copies += 1;
        let limit = order.timer.limit(Mode::Search);
        let run = match workspace.execute(&mut *forked.backend, &launch, limit, order) {
            Err(ExecError::Trace(cause)) => {
                return self
                    .give_up_snapshot(&format!("the target could not be forked: {cause}"), order);
            }
            Ok(run) if engine.signer.hides_throw(&run) => return self.run_fresh(order),
            run => run?,
        };
        if !engine
            .forking
            .is_due_for_check(forked.copies, &run.ending())
        {
            return Ok(run);
        }
        let fresh = self.run_fresh(order)?;
        match fresh.ending() == run.ending() {
            true => engine.forking.agree_on(run.ending()),
            false => engine.give_up_snapshot(
                "a forked run and a fresh run of one candidate ended differently",
            ),
        }
        Ok(fresh)
    }

    fn give_up_snapshot(&mut self, reason: &str, order: &mut Order) -> Result<Run, ExecError> {
        self.workspace.engine.give_up_snapshot(reason);
        self.fork_server = None;
        self.workspace.monitor.finish();
        self.run_fresh(order)
    }
}

impl Workspace {
    fn launch(&mut self, symbolize: bool) -> Rc<Launch> {
        let variant = self.engine.launcher.variant(symbolize);
        let new = || {
            variant
                .launch(&self.engine.program, self.scratch.input(), &self.report)
                .into()
        };
        self.launches.entry(variant).or_insert_with(new).clone()
    }

    fn begin<'a>(
        &'a mut self,
        launch: &'a Rc<Launch>,
        limit: Limit,
        order: &'a Order,
    ) -> Execution<'a> {
        self.executions += 1;
        self.monitor.begin(limit, order.cancel);
        let is_search = order.mode == Mode::Search;
        Execution {
            launch,
            input_generation: self.scratch.generation(),
            shortcuts: Shortcuts {
                cached_stacks: order.mode != Mode::Confirm,
                preload: is_search && self.last_elapsed < QUICK_RUN && !self.engine.forking.is_on(),
                unlisted_modules: is_search,
            },
            monitor: &self.monitor,
            modules: &self.modules,
            cancel: order.cancel,
        }
    }

    /// Joins what the backend and the monitor saw of one execution.
    fn execute(
        &mut self,
        backend: &mut dyn Backend,
        launch: &Rc<Launch>,
        limit: Limit,
        order: &Order,
    ) -> Result<Run, ExecError> {
        let began = ClockId::CLOCK_REALTIME_COARSE.now();
        let began = began.map_err(|errno| ExecError::Resources(errno.into()))?;
        let termination = backend.run(self.begin(launch, limit, order));
        let mut seen = self.monitor.finish();
        self.last_elapsed = seen.elapsed;
        order.cancel.check()?;
        let engine = &self.engine;
        let stack = match &termination {
            Ok(Termination::Fault(fault)) => &fault.stack.frames[..],
            _ => &[],
        };
        engine
            .build
            .update(self.modules.take_loaded(), stack, began)?;
        // Whatever the backend made of a run that the monitor killed is not to be trusted.
        let termination = (!seen.timed_out).then_some(termination).transpose()?;
        let fault = match &termination {
            Some(Termination::Fault(fault)) => Some(fault),
            _ => None,
        };
        let report = fault.and_then(|fault| self.report.take(fault.site.process));
        let report = report.unwrap_or_default();
        seen.output.push(report.as_bytes());
        self.report.sweep();
        let (end, output) = engine.signer.conclude(termination.as_ref(), seen.output);
        if let (Some(fault), End::Crash(crash)) = (fault, &end) {
            lock(&engine.reproducer).learn(&crash.signature.hash, fault, &report);
        }
        Ok(Run {
            end,
            elapsed: seen.elapsed,
            output,
            executions: self.executions,
        })
    }

    /// Suggests `--snapshot` if the last run spent most of its time before reading.
    fn suggest_snapshot(&self, run: &Run) {
        let engine = &self.engine;
        if let Some(start_up) = self.scratch.time_until_read()
            && !engine.program.options.snapshot
            && engine.backends.usual() == Kind::Tracer
            && !matches!(run.end, End::Timeout)
            && start_up.div_f64(monitor::load()) >= SLOW_START
            && start_up >= run.elapsed.mul_f64(0.75)
        {
            engine.notices.add("the target spends most of each run starting up; --snapshot skips that and may be much faster");
        }
    }
}
