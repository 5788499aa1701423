//! `--snapshot`: when to fork a run, how far to trust one, and when to suggest it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::{Execution, Order, Worker, hides_throw};
use crate::exec::output::Output;
use crate::exec::tracer::{Tracer, Unfit};
use crate::exec::{Ending, ExecError, Mode, Run, timer};
use crate::util::sync::lock;

/// Below this, a start-up is not worth a word.
const SLOW_START: Duration = Duration::from_millis(20);
/// How many different endings are each checked against a fresh run when first seen.
const MOST_ENDINGS_CHECKED: usize = 64;

/// A worker's use of its snapshot.
pub(super) struct Forking {
    /// What the target printed before the snapshot was taken.
    prelude: Output,
    input_generation: u64,
    copies: u64,
}

impl Worker {
    /// Runs the candidate in a copy of the snapshot, or afresh if that cannot be relied on.
    pub(super) fn run_forked(&mut self, order: &mut Order) -> Result<Run, ExecError> {
        self.scratch.fill(order.write)?;
        // A snapshot's standard input would still be the file that has been replaced.
        let is_stale = |forking: &Forking| forking.input_generation != self.scratch.generation();
        if self.forking.as_ref().is_some_and(is_stale) && self.engine.target.reads_stdin() {
            self.stop_forking();
        }
        let mut executions = 0;
        if self.forking.is_none() {
            executions += 1;
            if let Err(unfit) = self.take_snapshot(order)? {
                self.engine.give_up_snapshot(&unfit.to_string());
                return self.run_fresh(order).map(after(executions));
            }
        }
        let forked = match self.run_copy(order) {
            Err(ExecError::Trace(cause)) => {
                self.engine
                    .give_up_snapshot(&Unfit::Failed(cause).to_string());
                return self.run_fresh(order).map(after(executions + 1));
            }
            run => run?,
        };
        if hides_throw(&self.engine, &forked) {
            return self.run_fresh(order).map(after(executions + 1));
        }
        if !self.is_due_for_check(&forked.ending) {
            return Ok(after(executions)(forked));
        }
        let fresh = self.run_fresh(order)?;
        if label(&fresh.ending) == label(&forked.ending) {
            lock(&self.engine.checked_endings).insert(label(&fresh.ending));
        } else {
            self.engine.give_up_snapshot(
                "a forked run and a fresh run of one candidate ended differently",
            );
        }
        Ok(after(executions + 1)(fresh))
    }

    pub(super) fn stop_forking(&mut self) {
        self.forking = None;
        self.tracer.discard_snapshot();
    }

    fn take_snapshot(&mut self, order: &Order) -> Result<Result<(), Unfit>, ExecError> {
        let taken = self.with_tracer(order, Mode::Calibrate, Tracer::take_snapshot)?;
        let prelude = self.watch.finish().output;
        order
            .ticket
            .check()
            .inspect_err(|_| self.tracer.discard_snapshot())?;
        let input_generation = self.scratch.generation();
        Ok(taken.map(|()| {
            self.forking = Some(Forking {
                prelude,
                input_generation,
                copies: 0,
            })
        }))
    }

    fn run_copy(&mut self, order: &Order) -> Result<Run, ExecError> {
        if let Some(forking) = &mut self.forking {
            forking.copies += 1;
            self.watch.preload(forking.prelude.clone());
        }
        let engine = self.engine.clone();
        engine.has_forked.store(true, Ordering::Relaxed);
        let outcome = self.with_tracer(order, Mode::Search, |tracer, execution| {
            tracer.run_copy(execution, &engine.names)
        })?;
        self.conclude(outcome, &order.ticket)
    }

    pub(super) fn with_tracer<T>(
        &mut self,
        order: &Order,
        limit_as: Mode,
        work: impl FnOnce(&mut Tracer, Execution) -> T,
    ) -> Result<T, ExecError> {
        let launch = self.launch(false)?;
        self.watch.begin(order.timer.limit(limit_as), &order.ticket);
        let execution = Execution {
            launch: &launch,
            watch: &self.watch,
            modules: &self.engine.modules,
            ticket: &order.ticket,
        };
        Ok(work(&mut self.tracer, execution))
    }

    /// Snapshots go wrong from their second copy on, so checks come early, and then ever more rarely.
    fn is_due_for_check(&self, ending: &Ending) -> bool {
        let checked = lock(&self.engine.checked_endings);
        self.forking
            .as_ref()
            .is_some_and(|forking| forking.copies.is_power_of_two())
            || (checked.len() < MOST_ENDINGS_CHECKED && !checked.contains(&label(ending)))
    }

    /// Suggests `--snapshot` if the last run spent most of its time before reading.
    pub(super) fn suggest_snapshot(&self, run: &Run) {
        let options = &self.engine.target.options;
        let start_up = self.scratch.time_until_read();
        if let Some(start_up) =
            start_up.filter(|_| !(options.snapshot || options.script || self.engine.is_live()))
            && !matches!(run.ending, Ending::Timeout)
            && start_up.div_f64(timer::load()) >= SLOW_START
            && start_up >= run.elapsed.mul_f64(0.75)
        {
            self.engine.notify("the target spends most of each run starting up; --snapshot skips that and may be much faster");
        }
    }
}

/// Counts in the executions that came before a run.
fn after(earlier: u32) -> impl Fn(Run) -> Run {
    move |run| Run {
        executions: run.executions + earlier,
        ..run
    }
}

/// Equal for endings that the search would take for the same.
fn label(ending: &Ending) -> String {
    match ending {
        Ending::Crash(crash) => crash.signature.hash.clone(),
        Ending::Exit(status) => status.to_string(),
        Ending::Timeout => "timeout".into(),
    }
}
