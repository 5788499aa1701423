//! The default backend: unflip as the target's ptrace parent, on x86-64.
//!
//! At a fault it unwinds the stack to a fingerprint. Only for a fingerprint that it has not met
//! does it write a small core file and ask GDB for names.

mod allocations;
mod asan;
mod capture;
mod core_file;
mod effects;
mod experiment;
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
mod tracees;
mod unwind;

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use asan::ErrorHook;
use capture::Inspector;
use first_touch::Unfit;
use nix::sys::signal::Signal;
use snapshot::Snapshot;
use stack_cache::CapturedStack;
pub use stack_cache::StackCache;
use thread::Thread;
use tracees::Tracees;

use super::fault::Termination;
use super::reports::ErrorKey;
use super::tracing::{PatchingBackend, RecordingBackend, Tracing, Unrecordable};
use super::{Backend, Execution};
use crate::process::ExecError;
use crate::process::launch::Launch;
use crate::process::output::Output;

impl Tracing for Arc<StackCache> {
    fn warm_up(&self, executable: &Path) -> Result<(), ExecError> {
        StackCache::warm_up(self, executable)
    }

    fn has_gdb_answered(&self) -> bool {
        StackCache::has_gdb_answered(self)
    }

    fn is_gdb_busy(&self) -> bool {
        self.backlog() > 0
    }

    fn tracer(&self) -> Box<dyn Backend> {
        Box::new(Tracer::new(self.clone()))
    }

    fn allocation_tracker(&self) -> Box<dyn Backend> {
        Box::new(AllocationTracker(Tracer::new(self.clone())))
    }

    fn fork_server(&self, execution: Execution) -> Result<Box<dyn Backend>, String> {
        let server = ForkServer::start(Tracer::new(self.clone()), execution);
        Ok(Box::new(server.map_err(|unfit| unfit.to_string())?))
    }

    fn read_tracker<'a>(&self, read: &'a mut Vec<Range<u64>>) -> Box<dyn Backend + 'a> {
        Box::new(reads::ReadTracker { read })
    }

    fn experimenter(&self, forks: bool) -> Box<dyn PatchingBackend> {
        Box::new(experiment::Experimenter::new(forks))
    }

    fn recorder(&self, modules: Vec<String>) -> Result<Box<dyn RecordingBackend>, Unrecordable> {
        Ok(Box::new(record::Recorder::new(modules)?))
    }
}

/// Runs the target in a new process each time.
struct Tracer {
    stacks: Arc<StackCache>,
    tracees: Tracees,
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
        self.tracees.adopt(first);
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
    fn new(stacks: Arc<StackCache>) -> Self {
        Self {
            stacks,
            tracees: Tracees::default(),
            unwinder: unwind::Unwinder::default(),
            standby: None,
        }
    }

    fn dismiss_standby(&mut self) {
        self.tracees
            .dismiss(self.standby.take().map(|(standby, ..)| standby));
    }

    /// A process that is ready to run, and is not yet one of the tracees.
    fn load(&mut self, execution: Execution) -> Result<Thread, ExecError> {
        let process = (self.tracees.spawner).spawn(execution.launch, execution.monitor.sink())?;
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
    ) -> Result<Termination<CapturedStack>, ExecError> {
        let (tracees, inspector) = self.parts(execution);
        let termination = follow::follow(first, tracees, inspector, execution, hook, error);
        execution.monitor.release();
        termination
    }

    fn parts<'a>(&'a mut self, execution: Execution<'a>) -> (&'a mut Tracees, Inspector<'a>) {
        let inspector = Inspector {
            unwinder: &mut self.unwinder,
            modules: execution.modules,
            cache: execution.shortcuts.cached_stacks.then_some(&self.stacks),
            is_provisional: execution.shortcuts.provisional_stacks,
            skips_panic_frames: execution.shortcuts.skips_panic_frames,
        };
        (&mut self.tracees, inspector)
    }

    /// Ends the run's processes, and only then waits for GDB.
    fn conclude(
        &mut self,
        termination: Result<Termination<CapturedStack>, ExecError>,
        execution: Execution,
    ) -> Result<Termination, ExecError> {
        self.tracees.kill_all();
        (self.stacks).name(termination?, execution)
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.dismiss_standby();
    }
}

/// Runs the target to find the code that holds most of its memory.
struct AllocationTracker(Tracer);

impl Backend for AllocationTracker {
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        let (tracees, inspector) = self.0.parts(execution);
        let first = tracees.start(execution.launch, execution.monitor)?;
        let termination = allocations::follow(first, tracees, inspector);
        execution.monitor.release();
        self.0
            .conclude(termination.map_err(ExecError::Trace), execution)
    }
}

/// Runs the target in copies of a snapshot.
struct ForkServer {
    tracer: Tracer,
    snapshot: Snapshot,
    /// What the target printed before the snapshot was taken.
    prelude: Output,
    hook: Option<ErrorHook>,
}

impl ForkServer {
    /// Runs the target up to its first touch of the input, and keeps it there.
    fn start(mut tracer: Tracer, execution: Execution) -> Result<Self, Unfit> {
        let (tracees, monitor) = (&mut tracer.tracees, execution.monitor);
        let first = (tracees.start(execution.launch, monitor)).map_err(std::io::Error::other)?;
        let touch = first_touch::run_up_to(first, tracees, execution);
        monitor.release();
        let snapshot =
            touch.and_then(|touch| Snapshot::take(first, touch, tracees, monitor.sink()));
        let wants_hook = snapshot.is_ok() && execution.shortcuts.known_reports.is_some();
        let hook = wants_hook
            .then(|| ErrorHook::plant(first, execution.modules))
            .flatten();
        tracees.kill_all();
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
        let copy = self.snapshot.next_copy(&mut self.tracer.tracees);
        let mut error = None;
        let termination = copy.map_err(ExecError::Trace).and_then(|copy| {
            start(copy, execution);
            let termination = self
                .tracer
                .follow(copy, execution, self.hook.as_ref(), &mut error);
            let collected = self.snapshot.collect(&mut self.tracer.tracees);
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
        self.snapshot.discard(&mut self.tracer.tracees);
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
