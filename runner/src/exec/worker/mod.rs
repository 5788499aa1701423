//! Running one candidate after another.

#[cfg(tracer)]
mod draft;
#[cfg(tracer)]
mod forking;
mod observation;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsStr;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::cancel::Ticket;
use super::fault::Outcome;
use super::launch::{Launch, Variant};
use super::module::Modules;
use super::sanitizer::{self, ReportFile};
use super::scratch::{Scratch, WriteCandidate};
#[cfg(tracer)]
use super::tracer::{Conditions, Haste, Tracer};
use super::watch::Watch;
use super::{Engine, EngineChoice, ExecError, Mode, Run, Timer, script};
use crate::gdb::Live;
use crate::util::sync::lock;
#[cfg(tracer)]
pub use draft::{Draft, Likeness};
use observation::{Observation, hides_throw};

/// How many executions one run may take when GDB dies or the engine has to change its ways.
const ATTEMPTS: u32 = 4;
/// The extra time for a sanitizer to put names in its report, or for GDB to stop at each throw.
const EXTRA_TIME: Duration = Duration::from_secs(30);
/// A slower target gains little from being loaded ahead, and might look for its twin.
#[cfg(tracer)]
const QUICK_RUN: Duration = Duration::from_millis(3);

/// Runs candidates, one at a time, in a scratch folder of its own.
///
/// It is not `Send`, since only the thread that started a traced process may speak to it.
pub struct Worker {
    // Fields drop in order: processes end before their folder goes.
    #[cfg(tracer)]
    tracer: Tracer,
    #[cfg(tracer)]
    forking: Option<forking::Forking>,
    /// How long the latest run took.
    #[cfg_attr(not(tracer), allow(dead_code))]
    last_elapsed: Duration,
    live: Live,
    /// Repeats the runs that end in an exception thrown earlier, to see where.
    throw_tracker: Live,
    watch: Watch,
    launches: HashMap<Variant, Rc<Launch>>,
    report: ReportFile,
    scratch: Scratch,
    engine: Arc<Engine>,
}

/// One call of [`Worker::run`].
struct Order<'a> {
    write: &'a mut WriteCandidate<'a>,
    timer: &'a Timer,
    mode: Mode,
    ticket: Ticket,
}

/// What either engine needs for one execution.
#[derive(Clone, Copy)]
pub(crate) struct Execution<'a> {
    pub launch: &'a Launch,
    pub watch: &'a Watch,
    pub modules: &'a Modules,
    pub ticket: &'a Ticket,
}

impl Worker {
    pub(super) fn new(engine: Arc<Engine>, input_name: &OsStr) -> Result<Self, ExecError> {
        let scratch = Scratch::create(input_name, engine.target.input_path.as_deref())?;
        let reuse_gdb = engine.target.options.engine != EngineChoice::GdbPerRun;
        Ok(Self {
            #[cfg(tracer)]
            tracer: Tracer::default(),
            #[cfg(tracer)]
            forking: None,
            last_elapsed: Duration::MAX,
            live: Live::new(&engine.gdb, engine.target.executable(), reuse_gdb),
            throw_tracker: Live::new(&engine.gdb, engine.target.executable(), reuse_gdb)
                .tracking_throws(),
            watch: Watch::start(engine.judge.output_buffer()).map_err(ExecError::Resources)?,
            launches: HashMap::new(),
            report: ReportFile::in_folder(scratch.folder()),
            scratch,
            engine,
        })
    }

    /// Turns to candidates with another name, starting from an empty file.
    pub fn rename_input(&mut self, input_name: &OsStr) {
        #[cfg(tracer)]
        self.stop_forking();
        self.scratch.reset(input_name);
        self.launches.clear();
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
    ) -> Result<Run, ExecError> {
        let order = &mut Order {
            write,
            timer,
            mode,
            ticket: self.engine.canceller.ticket(),
        };
        #[cfg(tracer)]
        match (self.engine.uses_snapshot(), mode) {
            (true, Mode::Search) => return self.run_forked(order),
            (true, _) => {}
            (false, _) => self.stop_forking(),
        }
        let run = self.run_fresh(order)?;
        self.calibrate(order, &run);
        Ok(run)
    }

    /// Learns from a run, if it is one of a session's first.
    fn calibrate(&self, order: &Order, run: &Run) {
        if order.mode == Mode::Calibrate {
            order.timer.calibrate(run);
            #[cfg(tracer)]
            self.suggest_snapshot(run);
        }
    }

    /// Starts the target anew, more than once if an attempt says nothing about the candidate.
    fn run_fresh(&mut self, order: &mut Order) -> Result<Run, ExecError> {
        let symbolize = order.mode == Mode::Confirm && lock(&self.engine.habits).sanitizers.any();
        let mut limit = order.timer.limit(order.mode);
        if symbolize && !self.engine.target.options.fail_on_hang {
            limit.time += EXTRA_TIME;
        }
        let (mut executions, mut track_throws) = (0, false);
        loop {
            executions += 1;
            self.scratch.fill(order.write)?;
            let (launch, was_live) = (self.launch(symbolize)?, self.engine.is_live());
            self.watch.begin(limit, &order.ticket);
            let outcome = self.execute(&launch, order, track_throws);
            let run = self.conclude(outcome, &order.ticket);
            let again = match &run {
                Err(ExecError::Gdb(_)) => was_live || track_throws,
                Ok(run) if !track_throws && hides_throw(&self.engine, run) => {
                    track_throws = true;
                    limit.time += EXTRA_TIME;
                    true
                }
                Err(ExecError::ForeignCode) => {
                    self.engine.switch_to_live_gdb();
                    true
                }
                Ok(run) if launch.address_space_limit.is_some() => {
                    self.hand_limit_to_sanitizer(run)
                }
                _ => false,
            };
            if !again || executions == ATTEMPTS {
                return run.map(|run| Run { executions, ..run });
            }
        }
    }

    fn launch(&mut self, symbolize: bool) -> Result<Rc<Launch>, ExecError> {
        let sanitizer_limits_memory = self.engine.sanitizer_limits_memory.load(Ordering::Relaxed);
        let variant = Variant {
            symbolize,
            sanitizer_limits_memory,
        };
        Ok(match self.launches.entry(variant) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(slot) => {
                let launch = Launch::new(
                    &self.engine.target,
                    self.scratch.input(),
                    &self.report,
                    variant,
                )?;
                slot.insert(Rc::new(launch)).clone()
            }
        })
    }

    fn execute(
        &mut self,
        launch: &Launch,
        order: &Order,
        track_throws: bool,
    ) -> Result<Outcome, ExecError> {
        let execution = Execution {
            launch,
            watch: &self.watch,
            modules: &self.engine.modules,
            ticket: &order.ticket,
        };
        if self.engine.target.options.script {
            return script::run(launch, &self.watch);
        }
        if track_throws {
            return self.throw_tracker.run(execution);
        }
        #[cfg(tracer)]
        if !self.engine.is_live() {
            let haste = self.haste(launch, order.mode);
            return self.tracer.run(execution, &self.engine.names, haste);
        }
        self.live.run(execution)
    }

    #[cfg(tracer)]
    fn haste(&self, launch: &Launch, mode: Mode) -> Haste {
        let is_quick = self.last_elapsed < QUICK_RUN && !self.engine.uses_snapshot();
        match mode {
            Mode::Confirm => Haste::None,
            Mode::Search if is_quick => Haste::LoadAhead(Conditions {
                variant: launch.variant,
                input_generation: self.scratch.generation(),
            }),
            _ => Haste::RecallNames,
        }
    }

    fn conclude(
        &mut self,
        outcome: Result<Outcome, ExecError>,
        ticket: &Ticket,
    ) -> Result<Run, ExecError> {
        Ok(self.observe(outcome, ticket)?.interpret(&self.engine))
    }

    /// Joins what the engine and the watch saw. A run that the watch killed has no outcome to trust.
    fn observe<S>(
        &mut self,
        outcome: Result<Outcome<S>, ExecError>,
        ticket: &Ticket,
    ) -> Result<Observation<S>, ExecError> {
        let mut seen = self.watch.finish();
        self.last_elapsed = seen.elapsed;
        ticket.check()?;
        let outcome = if seen.timed_out { None } else { Some(outcome?) };
        let mut report = String::new();
        if let Some(Outcome::Fault(fault)) = &outcome {
            report = self.report.take(fault.site.process).unwrap_or_default();
            seen.output.push(report.as_bytes());
        }
        self.report.sweep();
        Ok(Observation {
            outcome,
            output: seen.output,
            report,
            elapsed: seen.elapsed,
        })
    }

    /// A sanitizer behind a wrapper cannot start under a limit on address space, and says so.
    fn hand_limit_to_sanitizer(&self, run: &Run) -> bool {
        let denied =
            !self.engine.target.options.script && sanitizer::was_denied_address_space(&run.output);
        self.engine
            .sanitizer_limits_memory
            .fetch_or(denied, Ordering::Relaxed);
        denied
    }
}
