//! Deciding whether what a backend saw is a failure, and signing it.
//! `core/src/signature/README.md` has the rules.

mod checkers;
mod fault;
mod merged;
mod naming;
mod noreturn;
mod reported;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use fault::FaultEvidence;
use naming::Naming;
use nix::sys::signal::Signal;
use regex::bytes::{Regex, RegexBuilder};
pub(super) use reported::with_names;
use unflip_core::signature::{
    Crash, HANG, LibFuzzerError, LibFuzzerReport, OUT_OF_MEMORY, Signature, exceeds_rss_limit,
    is_rethrown_exception, panic_location,
};

use super::backends::Gap;
use super::{End, ExitStatus, Run, TargetOptions};
use crate::backend::fault::{PANIC_STATUS, Termination, Trigger};
use crate::process::ExecError;
use crate::process::module::Modules;
use crate::process::output::Output;

/// How much of a run's output is passed on.
const SHOWN_OUTPUT: usize = 8 << 10;

pub(super) struct Signer {
    naming: Naming,
    output_pattern: Option<Regex>,
}

impl Signer {
    pub fn new(options: &TargetOptions) -> Result<Self, ExecError> {
        let by_line = |pattern| RegexBuilder::new(pattern).multi_line(true).build();
        Ok(Self {
            naming: Naming::new(options)?,
            output_pattern: options.fail_on_output.as_deref().map(by_line).transpose()?,
        })
    }

    /// A buffer that collects what [`Self::conclude`] needs to know of the output.
    pub fn output_buffer(&self) -> Output {
        Output::new(
            self.output_pattern.clone(),
            self.naming.options.reference.is_some(),
        )
    }

    /// Returns how the run ended, the errors that it went past on the way, and the end of its output.
    ///
    /// There is no termination if the run timed out. The paths of the `loaded` modules are given for
    /// a run in which the sanitizers went on after their errors.
    pub fn conclude(
        &self,
        termination: Option<&Termination>,
        output: Output,
        loaded: Option<&HashSet<PathBuf>>,
        modules: &Modules,
    ) -> (End, Vec<Crash>, String) {
        let naming @ Naming { options, .. } = &self.naming;
        let (mut text, captured) = output.finish();
        let shown =
            text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN_OUTPUT))..].to_owned();
        let (mut errors, fatal) = checkers::valgrind(naming, &text);
        // A user who has named another failure may run Valgrind only for its exit status or output.
        errors.retain(|_| options.expects_crashes());
        if let Some(loaded) = loaded {
            errors.extend(checkers::take_survivable(
                naming, &mut text, loaded, modules,
            ));
        }
        errors.retain(|_| captured.is_none());
        errors
            .iter_mut()
            .for_each(|it| it.output.clone_from(&shown));
        let failure = match fatal.filter(|_| !options.script) {
            Some(crash) => Ok(crash),
            None => self.failure(termination, &text, modules),
        };
        let mut crash = match (failure, &captured) {
            (Ok(crash), _) => crash,
            (Err(_), Some(_)) => Crash::default(),
            (Err(end), None) => return (end, errors, shown),
        };
        if let (Some(pattern), Some(groups)) = (&self.output_pattern, captured) {
            override_signature(
                &mut crash,
                Signature::without_stack(format!("output matches {pattern}"), groups),
            );
        }
        crash.output.clone_from(&shown);
        (End::Crash(Arc::new(crash)), errors, shown)
    }

    pub fn leaks(&self, report: &str, modules: &Modules) -> Vec<Crash> {
        reported::all_leaks(&self.naming, report, modules)
    }

    /// What it would take another run to find, before this one can be signed well.
    pub fn gap(&self, run: &Run) -> Option<Gap> {
        let Naming { options, rules, .. } = &self.naming;
        let is_bare =
            |crash: &Crash, kind| crash.signature.kind == kind && crash.backtrace.is_empty();
        match &run.end {
            End::Crash(crash)
                if options.expects_crashes()
                    && !rules.literal
                    && is_rethrown_exception(&crash.backtrace) =>
            {
                Some(Gap::Throw)
            }
            End::Crash(crash)
                if is_bare(crash, OUT_OF_MEMORY) && crash.signature.detail.is_none() =>
            {
                Some(Gap::Allocator)
            }
            End::Crash(crash) if is_bare(crash, HANG) => Some(Gap::LastStack),
            End::Exit(status) if *status == 128 + Signal::SIGSYS as i32 => Some(Gap::LastStack),
            _ => None,
        }
    }

    /// The failure, or else how the run ended.
    fn failure(
        &self,
        termination: Option<&Termination>,
        output: &str,
        modules: &Modules,
    ) -> Result<Crash, End> {
        let naming @ Naming { options, .. } = &self.naming;
        match termination {
            None if options.fail_on_hang => Ok(without_stack(HANG, Vec::new())),
            None => Err(End::Timeout),
            Some(Termination::Hang(threads)) => Ok(reported::hang(naming, threads)),
            Some(Termination::Allocator(_, stack)) => Ok(reported::allocator(naming, stack)),
            Some(&Termination::Exit(status)) => self.failing_exit(status, output, modules),
            Some(Termination::Fault(fault)) => {
                let mut crash = FaultEvidence {
                    naming,
                    fault,
                    output,
                    modules,
                }
                .describe();
                if fault.details.event == Trigger::Panic && self.is_chosen(PANIC_STATUS) {
                    override_signature(
                        &mut crash,
                        Signature::without_stack(format!("exit status {PANIC_STATUS}"), Vec::new()),
                    );
                }
                if fault.details.event != Trigger::Signal(Signal::SIGABRT) {
                    return Ok(crash);
                }
                // A runtime may be told to abort after its report, on a stack that is always the same.
                let reported = match exceeds_rss_limit(output) {
                    true => Some(without_stack(OUT_OF_MEMORY, Vec::new())),
                    false => reported::trace(naming, output, 128 + Signal::SIGABRT as i32),
                };
                Ok(reported.unwrap_or(crash))
            }
        }
    }

    fn failing_exit(&self, status: i32, output: &str, modules: &Modules) -> Result<Crash, End> {
        let naming @ Naming { options, .. } = &self.naming;
        let crash = if options.script {
            (status == 0).then(|| without_stack("interesting", Vec::new()))
        } else if self.is_chosen(status) {
            Some(without_stack(&format!("exit status {status}"), Vec::new()))
        } else if status == PANIC_STATUS
            && let Some(location) = panic_location(output)
        {
            // A stripped and static Rust program has no place to stop at, but it says where it panicked.
            Some(without_stack("panic", vec![location.into()]))
        } else if status == 0 {
            None
        } else {
            let report = LibFuzzerReport::find(output);
            if report
                .as_ref()
                .is_some_and(|it| it.error == LibFuzzerError::Timeout)
            {
                return Err(End::Timeout);
            }
            reported::trace(naming, output, status)
                .or_else(|| reported::libfuzzer(naming, &report?, modules))
        };
        crash.ok_or(End::Exit(status))
    }

    fn is_chosen(&self, status: i32) -> bool {
        match self.naming.options.fail_on_exit {
            Some(ExitStatus::Exactly(chosen)) => status == i32::from(chosen),
            Some(ExitStatus::Nonzero) => status != 0,
            None => false,
        }
    }
}

fn without_stack(kind: &str, details: Vec<String>) -> Crash {
    Crash {
        signature: Signature::without_stack(kind, details),
        ..Crash::default()
    }
}

/// The crash keeps its backtrace, for people to read.
fn override_signature(crash: &mut Crash, signature: Signature) {
    crash.signature = signature;
    crash
        .backtrace
        .iter_mut()
        .for_each(|frame| frame.hashed = false);
}
