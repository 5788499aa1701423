//! The default backend: unflip as the target's ptrace parent, on x86-64.
//!
//! At a fault it unwinds the stack to a fingerprint. Only for a fingerprint that it has not met
//! does it write a small core file and ask GDB for names.

mod allocations;
mod asan;
mod capture;
mod core_file;
mod family;
mod first_touch;
mod follow;
mod hang;
mod memory;
mod reads;
pub mod record;
mod snapshot;
mod spawn;
mod stack_cache;
mod thread;
mod unwind;

use std::rc::Rc;
use std::sync::Arc;

use asan::ErrorHook;
use capture::Inspector;
use family::Family;
use first_touch::Unfit;
use nix::sys::signal::Signal;
pub use reads::ReadTracker;
use snapshot::Snapshot;
use stack_cache::Stack;
pub use stack_cache::StackCache;
use thread::Thread;

use super::fault::Termination;
use super::reports::ErrorKey;
use super::{Backend, Execution};
use crate::process::ExecError;
use crate::process::launch::Launch;
use crate::process::output::Output;

/// Runs the target in a new process each time.
pub struct Tracer {
    stacks: Arc<StackCache>,
    family: Family,
    spawner: spawn::Spawner,
    unwinder: unwind::Unwinder,
    /// The next run's process, held before its first instruction, with its launch and the
    /// generation of its input.
    standby: Option<(Thread, Rc<Launch>, u64)>,
}

impl Backend for Tracer {
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        let (launch, input_generation) = (execution.launch, execution.input_generation);
        let preload = execution.shortcuts.preload;
        let fits = |(standby, loaded_by, generation): &mut (Thread, Rc<Launch>, u64)| {
            let is_alike = Rc::ptr_eq(loaded_by, launch) && *generation == input_generation;
            preload && is_alike && standby.registers().is_ok()
        };
        let first = match self.standby.take_if(fits) {
            Some((standby, ..)) => standby,
            None => {
                self.dismiss_standby();
                self.load(execution)?
            }
        };
        self.family.adopt(first);
        start(first, execution);
        if preload {
            // A failure here will come again, and be reported, when the process is needed.
            let next = self.load(execution).ok();
            self.standby = next.map(|next| (next, launch.clone(), input_generation));
        }
        let termination = self.follow(first, execution, None, &mut None);
        self.conclude(termination, execution)
    }
}

impl Tracer {
    pub fn new(stacks: Arc<StackCache>) -> Self {
        Self {
            stacks,
            family: Family::default(),
            spawner: spawn::Spawner::default(),
            unwinder: unwind::Unwinder::default(),
            standby: None,
        }
    }

    fn dismiss_standby(&mut self) {
        self.family
            .dismiss(self.standby.take().map(|(standby, ..)| standby));
    }

    fn spawn(&mut self, execution: Execution) -> Result<Thread, ExecError> {
        self.spawner
            .spawn(execution.launch, execution.monitor.sink())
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
        hook: Option<&ErrorHook>,
        error: &mut Option<ErrorKey>,
    ) -> Result<Termination<Stack>, ExecError> {
        let (family, inspector) = self.parts(execution);
        let termination = follow::follow(first, family, inspector, execution, hook, error);
        execution.monitor.release();
        termination
    }

    fn parts<'a>(&'a mut self, execution: Execution<'a>) -> (&'a mut Family, Inspector<'a>) {
        let inspector = Inspector {
            unwinder: &mut self.unwinder,
            modules: execution.modules,
            cache: execution.shortcuts.cached_stacks.then_some(&self.stacks),
        };
        (&mut self.family, inspector)
    }

    /// Ends the run's processes, and only then waits for GDB.
    fn conclude(
        &mut self,
        termination: Result<Termination<Stack>, ExecError>,
        execution: Execution,
    ) -> Result<Termination, ExecError> {
        self.family.kill_all();
        (self.stacks).name(termination?, execution)
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.dismiss_standby();
    }
}

/// Runs the target to find the code that holds most of its memory.
pub struct AllocationTracker(pub Tracer);

impl Backend for AllocationTracker {
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        let first = self.0.spawn(execution)?;
        let (family, inspector) = self.0.parts(execution);
        family.adopt(first);
        execution.monitor.guard(first.id, Signal::SIGKILL);
        let termination = allocations::follow(first, family, inspector);
        execution.monitor.release();
        self.0
            .conclude(termination.map_err(ExecError::Trace), execution)
    }
}

/// Runs the target in copies of a snapshot.
pub struct ForkServer {
    tracer: Tracer,
    snapshot: Snapshot,
    /// What the target printed before the snapshot was taken.
    prelude: Output,
    hook: Option<ErrorHook>,
}

impl ForkServer {
    /// Runs the target up to its first touch of the input, and keeps it there.
    pub fn start(mut tracer: Tracer, execution: Execution) -> Result<Self, Unfit> {
        let first = tracer.spawn(execution).map_err(std::io::Error::other)?;
        let (family, monitor) = (&mut tracer.family, execution.monitor);
        family.adopt(first);
        monitor.guard(first.id, Signal::SIGKILL);
        let touch = first_touch::run_up_to(first, family, execution);
        monitor.release();
        let snapshot = touch.and_then(|touch| Snapshot::take(first, touch, family, monitor.sink()));
        let wants_hook = snapshot.is_ok() && execution.shortcuts.known_reports.is_some();
        let hook = wants_hook
            .then(|| ErrorHook::plant(first, execution.modules))
            .flatten();
        family.kill_all();
        Ok(Self {
            hook,
            prelude: monitor.finish().output,
            snapshot: snapshot?,
            tracer,
        })
    }
}

impl Backend for ForkServer {
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        execution.monitor.preload(self.prelude.clone());
        let copy = self.snapshot.next_copy(&mut self.tracer.family);
        let mut error = None;
        let termination = copy.map_err(ExecError::Trace).and_then(|copy| {
            start(copy, execution);
            let termination = self
                .tracer
                .follow(copy, execution, self.hook.as_ref(), &mut error);
            let collected = self.snapshot.collect(&mut self.tracer.family);
            collected.map_err(ExecError::Trace).and(termination)
        });
        let termination = self.tracer.conclude(termination, execution)?;
        if let Some((key, reports)) = error.zip(execution.shortcuts.known_reports)
            && let Termination::Fault(fault) = &termination
        {
            reports.learn(key, fault);
        }
        Ok(termination)
    }
}

impl Drop for ForkServer {
    fn drop(&mut self) {
        self.snapshot.discard(&mut self.tracer.family);
    }
}

fn start(first: Thread, execution: Execution) {
    execution.monitor.guard(first.id, Signal::SIGKILL);
    if execution.hang_watch.is_some() {
        execution.monitor.stop_at_limit();
    }
    if !execution.shortcuts.unwatched_exits {
        // This fails only if it has been killed, which the next wait says.
        let _ = first.stop_before_exit();
    }
    first.resume(0);
}
