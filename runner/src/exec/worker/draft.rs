//! Runs that do not wait for GDB, and are named later.

use std::sync::Arc;

use unflip_core::signature::uncaught_exception;

use super::{Observation, Order, Worker, hides_throw};
use crate::exec::fault::{Fault, Outcome};
use crate::exec::tracer::Stack;
use crate::exec::{Engine, ExecError, Mode, Run, Timer, WriteCandidate};

/// A run whose crash, if it has one, GDB has not named.
pub struct Draft {
    /// The run, judged as if its stack had no frames. Its hash is fit only to tell drafts apart.
    pub sketch: Run,
    pub likeness: Likeness,
    observation: Observation<Stack>,
}

/// What can be said of a draft's stack without GDB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// There was no fault, so the sketch is exact.
    NoStack,
    /// It has a fingerprint that no earlier draft had.
    New,
    /// It has the fingerprint of the first that was new.
    AsFirst,
    Unknown,
}

impl Engine {
    /// Whether drafts can be made, and would save a wait for GDB's first answer.
    pub fn favours_drafts(&self) -> bool {
        let options = &self.target.options;
        // Under a memory limit, a first run may have to be made again in another way.
        let is_plain = options.expects_crashes() && options.memory_limit.is_none();
        is_plain && !self.is_live() && !self.uses_snapshot() && self.names.is_cold()
    }
}

impl Worker {
    /// Like [`Self::run`], where [`Engine::favours_drafts`].
    pub fn draft(
        &mut self,
        write: &mut WriteCandidate,
        timer: &Timer,
        mode: Mode,
    ) -> Result<Draft, ExecError> {
        let engine = self.engine.clone();
        let order = Order {
            write,
            timer,
            mode,
            ticket: engine.canceller.ticket(),
        };
        self.scratch.fill(order.write)?;
        let launch = self.launch(false)?;
        let haste = self.haste(&launch, mode);
        let outcome = self.with_tracer(&order, mode, |tracer, execution| {
            tracer.run_unnamed(execution, &engine.names, haste)
        })?;
        let draft = Draft::of(self.observe(outcome, &order.ticket)?, &engine);
        self.calibrate(&order, &draft.sketch);
        Ok(draft)
    }
}

impl Draft {
    fn of(observation: Observation<Stack>, engine: &Engine) -> Self {
        let without_frames = observation.outcome.as_ref().map(|outcome| match outcome {
            Outcome::Exit(status) => Outcome::Exit(*status),
            Outcome::Fault(fault) => Outcome::Fault(Box::new(Fault {
                site: fault.site.clone(),
                stack: Arc::default(),
            })),
        });
        let (ending, output) = (engine.judge).judge(without_frames, observation.output.clone());
        let likeness = match &observation.outcome {
            None | Some(Outcome::Exit(_)) => Likeness::NoStack,
            Some(Outcome::Fault(fault)) => match fault.stack {
                // Its hash may depend on where it was thrown, which no fingerprint shows.
                _ if uncaught_exception(&output).is_some() => Likeness::Unknown,
                Stack::New(_, Some(_)) => Likeness::New,
                Stack::Awaited(_) => Likeness::AsFirst,
                _ => Likeness::Unknown,
            },
        };
        Self {
            sketch: Run {
                ending,
                elapsed: observation.elapsed,
                output,
                executions: 1,
            },
            likeness,
            observation,
        }
    }

    /// The run as [`Worker::run`] would have returned it, unless that takes another execution.
    /// Drafts must be finished in the order in which they were made.
    pub fn finish(self, engine: &Engine) -> Result<Option<Run>, ExecError> {
        let Observation {
            outcome,
            output,
            report,
            elapsed,
        } = self.observation;
        let ticket = engine.canceller.ticket();
        let name = |outcome| engine.names.name(outcome, &engine.modules, &ticket);
        let named = Observation {
            outcome: outcome.map(name).transpose()?,
            output,
            report,
            elapsed,
        };
        Ok(Some(named.interpret(engine)).filter(|run| !hides_throw(engine, run)))
    }
}
