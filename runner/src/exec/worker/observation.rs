//! From what was seen of one execution to a [`Run`].

use std::sync::Arc;
use std::time::Duration;

use unflip_core::signature::is_rethrown_exception;

use crate::exec::command_line::Recovery;
use crate::exec::fault::{Backtrace, Outcome};
use crate::exec::output::Output;
use crate::exec::{Ending, Engine, Run, SignatureChoice};
use crate::util::sync::lock;

/// One execution, with the stack of any fault in the form `S`.
pub(super) struct Observation<S> {
    /// None after a timeout.
    pub outcome: Option<Outcome<S>>,
    pub output: Output,
    /// What a sanitizer wrote to its file. The output has it too.
    pub report: String,
    pub elapsed: Duration,
}

impl Observation<Arc<Backtrace>> {
    /// Judges the execution, and has `engine` remember what it takes to reproduce it.
    pub fn interpret(self, engine: &Engine) -> Run {
        let mut recovery = None;
        if let Some(Outcome::Fault(fault)) = &self.outcome {
            recovery = fault.site.survived_before.map(|times| Recovery {
                event: fault.site.event,
                times,
            });
            lock(&engine.habits).learn(fault, &self.report);
        }
        let (ending, output) = engine.judge.judge(self.outcome, self.output);
        if let Ending::Crash(crash) = &ending {
            engine.remember_recovery(&crash.signature, recovery);
        }
        Run {
            ending,
            elapsed: self.elapsed,
            output,
            executions: 1,
        }
    }
}

/// Whether a run ended in a C++ exception whose stack no longer shows where it was thrown.
pub(super) fn hides_throw(engine: &Engine, run: &Run) -> bool {
    let options = &engine.target.options;
    options.expects_crashes()
        && options.signature == SignatureChoice::Default
        && matches!(&run.ending, Ending::Crash(crash) if is_rethrown_exception(&crash.backtrace))
}
