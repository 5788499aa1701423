//! The default engine: unflip as the target's ptrace parent, on x86-64.
//!
//! At a fault it unwinds the stack to a fingerprint. Only for a fingerprint that it has not met
//! does it write a small core file and ask GDB for names.

mod capture;
mod core_file;
mod family;
mod first_touch;
mod follow;
mod memory;
mod names;
mod snapshot;
mod spawn;
mod thread;
mod unwind;

use nix::sys::signal::Signal;

pub(super) use capture::Stack;
pub(super) use names::Names;
pub(super) use snapshot::Unfit;

use super::fault::Outcome;
use super::launch::Variant;
use super::{ExecError, Execution};
use capture::Camera;
use family::Family;
use snapshot::Snapshot;
use thread::Thread;

#[derive(Default)]
pub(super) struct Tracer {
    family: Family,
    spawner: spawn::Spawner,
    unwinder: unwind::Unwinder,
    snapshot: Option<Snapshot>,
    /// The next run's process, held before its first instruction.
    standby: Option<(Thread, Conditions)>,
    /// The first fingerprint among the latest runs that were left unnamed.
    awaited: Option<unwind::Fingerprint>,
}

/// How far a run in a new process may cut corners.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Haste {
    /// GDB names even a familiar stack.
    None,
    RecallNames,
    /// The next process is also loaded while this one runs, for a run under the same conditions.
    LoadAhead(Conditions),
}

/// What may differ between a worker's runs, and is fixed once a process is loaded.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Conditions {
    pub variant: Variant,
    pub input_generation: u64,
}

impl Tracer {
    /// Runs the target in a new process.
    pub fn run(
        &mut self,
        execution: Execution,
        names: &Names,
        haste: Haste,
    ) -> Result<Outcome, ExecError> {
        self.awaited = None;
        let outcome = self.run_afresh(execution, names, haste)?;
        names.name(outcome, execution.modules, execution.ticket)
    }

    /// Like [`Self::run`], but GDB is not asked. The outcomes must be named in their order.
    pub fn run_unnamed(
        &mut self,
        execution: Execution,
        names: &Names,
        haste: Haste,
    ) -> Result<Outcome<Stack>, ExecError> {
        let outcome = self.run_afresh(execution, names, haste)?;
        if let Outcome::Fault(fault) = &outcome
            && let Stack::New(_, Some(fingerprint)) = &fault.stack
        {
            self.awaited.get_or_insert_with(|| fingerprint.clone());
        }
        Ok(outcome)
    }

    fn run_afresh(
        &mut self,
        execution: Execution,
        names: &Names,
        haste: Haste,
    ) -> Result<Outcome<Stack>, ExecError> {
        let fits = |(standby, conditions): &mut (Thread, Conditions)| {
            haste == Haste::LoadAhead(*conditions) && standby.registers().is_ok()
        };
        let first = match self.standby.take_if(fits) {
            Some((standby, _)) => standby,
            None => {
                self.dismiss_standby();
                self.load(execution)?
            }
        };
        self.family.adopt(first);
        start(first, execution);
        if let Haste::LoadAhead(conditions) = haste {
            // A failure here will come again, and be reported, when the process is needed.
            self.standby = self.load(execution).ok().zip(Some(conditions));
        }
        let outcome = self.follow(first, execution, (haste != Haste::None).then_some(names));
        self.family.kill_all();
        outcome
    }

    /// Runs the target up to its first touch of the input, and keeps it there.
    pub fn take_snapshot(&mut self, execution: Execution) -> Result<(), Unfit> {
        let first = self.spawn(execution).map_err(std::io::Error::other)?;
        self.family.adopt(first);
        execution.watch.guard(first.id, Signal::SIGKILL);
        let touch = first_touch::run_up_to(first, &mut self.family, execution);
        execution.watch.release();
        let snapshot = touch.and_then(|touch| {
            Snapshot::take(first, touch, &mut self.family, execution.watch.sink())
        });
        self.family.kill_all();
        self.snapshot = Some(snapshot?);
        Ok(())
    }

    /// Runs a copy of the snapshot.
    pub fn run_copy(&mut self, execution: Execution, names: &Names) -> Result<Outcome, ExecError> {
        let mut snapshot = (self.snapshot.take())
            .ok_or_else(|| ExecError::Trace(std::io::ErrorKind::NotFound.into()))?;
        let outcome = snapshot
            .next_copy(&mut self.family)
            .map_err(ExecError::Trace)
            .and_then(|copy| {
                start(copy, execution);
                let outcome = self.follow(copy, execution, Some(names));
                snapshot
                    .collect(&mut self.family)
                    .map_err(ExecError::Trace)
                    .and(outcome)
            });
        self.family.kill_all();
        self.snapshot = Some(snapshot);
        names.name(outcome?, execution.modules, execution.ticket)
    }

    pub fn discard_snapshot(&mut self) {
        if let Some(snapshot) = self.snapshot.take() {
            snapshot.discard(&mut self.family);
        }
    }

    fn dismiss_standby(&mut self) {
        self.family
            .dismiss(self.standby.take().map(|(standby, _)| standby));
    }

    fn spawn(&mut self, execution: Execution) -> Result<Thread, ExecError> {
        self.spawner.spawn(execution.launch, execution.watch.sink())
    }

    /// A process that is ready to run, and not yet in the family.
    fn load(&mut self, execution: Execution) -> Result<Thread, ExecError> {
        let process = self.spawn(execution)?;
        follow::plant_panic_breakpoint(process, execution.modules)
            .map(|()| process)
            .map_err(ExecError::Trace)
            .inspect_err(|_| process.kill_and_wait())
    }

    fn follow(
        &mut self,
        first: Thread,
        execution: Execution,
        names: Option<&Names>,
    ) -> Result<Outcome<Stack>, ExecError> {
        let camera = Camera {
            unwinder: &mut self.unwinder,
            modules: execution.modules,
            names,
            awaited: self.awaited.as_ref(),
        };
        let outcome = follow::follow(first, &mut self.family, camera, execution.watch);
        execution.watch.release();
        outcome
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.dismiss_standby();
        self.discard_snapshot();
    }
}

fn start(first: Thread, execution: Execution) {
    execution.watch.guard(first.id, Signal::SIGKILL);
    first.resume(0);
}
