//! The default engine: unflip as the target's ptrace parent, on x86-64.
//!
//! At a fault it unwinds the stack to a fingerprint. Only for a fingerprint that it has not met
//! does it write a small core file and ask GDB for names.

mod capture;
mod core_file;
mod family;
mod follow;
mod memory;
mod names;
mod spawn;
mod thread;
mod unwind;

use nix::sys::signal::Signal;

pub(super) use names::Names;

use super::fault::{Fault, Outcome};
use super::{ExecError, Execution};
use capture::Camera;
use family::Family;

#[derive(Default)]
pub(super) struct Tracer {
    family: Family,
    spawner: spawn::Spawner,
    unwinder: unwind::Unwinder,
}

impl Tracer {
    /// Runs the target in a new process. With `ask_anew`, GDB names even a familiar stack.
    pub fn run(
        &mut self,
        execution: Execution,
        names: &Names,
        ask_anew: bool,
    ) -> Result<Outcome, ExecError> {
        let first = self
            .spawner
            .spawn(execution.launch, execution.watch.sink())?;
        self.family.adopt(first);
        execution.watch.guard(first.id, Signal::SIGKILL);
        let camera = Camera {
            unwinder: &mut self.unwinder,
            modules: execution.modules,
            names: (!ask_anew).then_some(names),
        };
        let outcome = follow::plant_panic_breakpoint(first, execution.modules)
            .map_err(ExecError::Trace)
            .and_then(|()| follow::follow(first, &mut self.family, camera, execution.watch));
        execution.watch.release();
        self.family.kill_all();
        name(outcome?, execution, names)
    }
}

fn name(
    outcome: Outcome<capture::Stack>,
    execution: Execution,
    names: &Names,
) -> Result<Outcome, ExecError> {
    Ok(match outcome {
        Outcome::Exit(status) => Outcome::Exit(status),
        Outcome::Fault(fault) => {
            let stack = names.name(fault.stack, execution.modules, execution.ticket)?;
            Outcome::Fault(Box::new(Fault {
                site: fault.site,
                stack,
            }))
        }
    })
}
