//! Deciding whether what a backend saw is a failure, and signing it.

use std::ops::Range;
use std::sync::Arc;

use nix::sys::signal::Signal;
use regex::RegexSet;
use unflip_core::signature::{
    Cause, Crash, Frame, Rules, SanitizerReport, Signature, is_double_free, is_resumed_panic,
    is_rethrown_exception, panic_location, uncaught_exception,
};

use super::{End, ExecError, ExitStatus, Run, SignatureChoice, TargetOptions};
use crate::backend::fault::{Event, Fault, PANIC_STATUS, Site, Termination};
use crate::gdb::backtrace::Backtrace;
use crate::process::output::Output;

/// How much of a run's output is passed on.
const SHOWN_OUTPUT: usize = 8 << 10;

const DOUBLE_FREE: &str = "double free";

/// Where Linux puts programs, heaps, libraries and stacks at random.
const RANDOMIZED: Range<u64> = 0x5500_0000_0000..0x8000_0000_0000;

pub(super) struct Signer {
    options: TargetOptions,
    rules: Rules,
    ignored_frames: RegexSet,
    output_pattern: Option<regex::bytes::Regex>,
}

impl Signer {
    pub fn new(options: &TargetOptions) -> Result<Self, ExecError> {
        let whole = options
            .ignore_frame
            .iter()
            .map(|pattern| format!("^(?:{pattern})$"));
        let by_line = |pattern| {
            regex::bytes::RegexBuilder::new(pattern)
                .multi_line(true)
                .build()
        };
        Ok(Self {
            rules: Rules {
                frames: options.frames.into(),
                literal: options.signature == SignatureChoice::Cert,
            },
            ignored_frames: RegexSet::new(whole)?,
            output_pattern: options.fail_on_output.as_deref().map(by_line).transpose()?,
            options: options.clone(),
        })
    }

    /// A buffer that collects what [`Self::conclude`] needs to know of the output.
    pub fn output_buffer(&self) -> Output {
        Output::matching(self.output_pattern.clone())
    }

    /// There is no termination if the run timed out. Also returns the end of its output.
    pub fn conclude(&self, termination: Option<&Termination>, output: Output) -> (End, String) {
        let (text, captured) = output.finish();
        let shown =
            text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN_OUTPUT))..].to_owned();
        let without_stack = |kind: &str, details| Crash {
            signature: Signature::without_stack(kind, details),
            ..Crash::default()
        };

        let mut crash = match (termination, &captured) {
            (Some(Termination::Fault(fault)), _) => self.describe(fault, &text),
            (_, Some(_)) => Crash::default(),
            (None, _) if self.options.fail_on_hang => without_stack("hang", Vec::new()),
            (None, _) => return (End::Timeout, shown),
            (Some(&Termination::Exit(status)), _) => match self.failing_exit(status, &text) {
                Some((kind, details)) => without_stack(&kind, details),
                None => return (End::Exit(status), shown),
            },
        };
        if let (Some(pattern), Some(groups)) = (&self.output_pattern, captured) {
            crash.signature = Signature::without_stack(format!("output matches {pattern}"), groups);
            crash
                .backtrace
                .iter_mut()
                .for_each(|frame| frame.hashed = false);
        }
        crash.output.clone_from(&shown);
        (End::Crash(Arc::new(crash)), shown)
    }

    /// Whether a run ended in a C++ exception whose stack no longer shows where it was thrown.
    pub fn hides_throw(&self, run: &Run) -> bool {
        self.options.expects_crashes()
            && !self.rules.literal
            && matches!(&run.end, End::Crash(crash) if is_rethrown_exception(&crash.backtrace))
    }

    /// The kind and details of the failure, if this exit is one.
    fn failing_exit(&self, status: i32, output: &str) -> Option<(String, Vec<String>)> {
        if self.options.script {
            return (status == 0).then(|| ("interesting".into(), Vec::new()));
        }
        if self.is_chosen(status) {
            return Some((format!("exit status {status}"), Vec::new()));
        }
        // A stripped and static Rust program has no place to stop at, but it says where it panicked.
        let location = panic_location(output).filter(|_| status == PANIC_STATUS)?;
        Some(("panic".into(), vec![location.into()]))
    }

    fn is_chosen(&self, status: i32) -> bool {
        match self.options.fail_on_exit {
            Some(ExitStatus::Exactly(chosen)) => status == i32::from(chosen),
            Some(ExitStatus::Nonzero) => status != 0,
            None => false,
        }
    }

    fn describe(&self, fault: &Fault<Arc<Backtrace>>, output: &str) -> Crash {
        let Fault { site, stack } = fault;
        let signal = match site.event {
            Event::Signal(signal) => Some(signal),
            Event::Panic => None,
        };
        let aborted = signal == Some(Signal::SIGABRT);
        let report = SanitizerReport::find(output);
        let finding = report.filter(|_| aborted || site.stack_exhausted);
        let address = site.address.or(finding.and_then(|report| report.address));

        let mut kind = match (
            finding.and_then(|report| report.kind),
            uncaught_exception(output),
        ) {
            (Some(error), _) => error.into(),
            (None, Some(exception)) if aborted => format!("uncaught {exception}"),
            _ => signal.map_or("panic", Signal::as_str).to_owned(),
        };
        match address.filter(|_| self.options.fault_address && !site.stack_exhausted) {
            Some(address) if RANDOMIZED.contains(&address) => {
                kind += &format!(" at page offset {:#x}", address & 0xfff)
            }
            Some(address) => kind += &format!(" at {address:#x}"),
            None => {}
        }
        let cause = Cause {
            kind,
            deliberate: aborted || signal.is_none(),
            announced: finding.is_some() || (aborted && stack.passes_through_rust),
            stack_exhausted: site.stack_exhausted,
        };
        let mut backtrace = stack.frames.clone();
        let raiser = stack.below_raise.filter(|_| site.event == Event::Panic);
        let mut signature =
            self.rules
                .sign(&cause, &mut backtrace[raiser.unwrap_or(0)..], |frame| {
                    self.is_ignored(frame)
                });
        if let Some(access) = finding.and_then(|report| report.access) {
            signature = signature.refined_by(access, access);
        }
        if !self.rules.literal {
            if let Some((place, name)) = finding.and_then(|report| report.freed_by()) {
                signature = signature.refined_by(&place.to_string(), &format!("freed by {name}"));
            } else if aborted && is_double_free(output) {
                signature = signature.refined_by(DOUBLE_FREE, DOUBLE_FREE);
            } else if let Some(location) = raiser.and_then(|_| panic_location(output)) {
                // Its message says more to people than any of those frames.
                signature = Signature::without_stack("panic", vec![location.into()])
                    .refined_by(&signature.hash, "with its callers");
            }
        }
        if let Some(origin) = self.origin(site, stack, &cause, output) {
            signature = origin.followed_by(signature);
        }
        if signal.is_none() && self.is_chosen(PANIC_STATUS) {
            signature = Signature::without_stack(format!("exit status {PANIC_STATUS}"), Vec::new());
            backtrace.clone_from(&stack.frames);
        }
        Crash {
            signature,
            signal: signal.map(|signal| signal.as_str().into()),
            fault_address: address.map(|address| format!("{address:#x}")),
            instruction: stack.instruction.clone(),
            registers: site.registers.clone(),
            backtrace,
            sanitizer_report: report.map(|report| report.text.into()),
            output: String::new(),
        }
    }

    /// Where an exception or a panic began, if it was caught and passed on before it ended the run.
    fn origin(
        &self,
        site: &Site,
        stack: &Backtrace,
        cause: &Cause,
        output: &str,
    ) -> Option<Signature> {
        if self.rules.literal {
            return None;
        }
        if let Some(throw) = site
            .last_throw
            .as_ref()
            .filter(|_| is_rethrown_exception(&stack.frames))
        {
            return Some(self.rules.sign(cause, &mut throw.frames.clone(), |frame| {
                self.is_ignored(frame)
            }));
        }
        let location = panic_location(output).filter(|_| is_resumed_panic(&stack.frames))?;
        Some(Signature::without_stack("panic", vec![location.into()]))
    }

    fn is_ignored(&self, frame: &Frame) -> bool {
        let names = || {
            [
                frame.bare_function(),
                frame.file_name(),
                frame.module.as_deref(),
            ]
        };
        !self.ignored_frames.is_empty()
            && names()
                .into_iter()
                .flatten()
                .any(|name| self.ignored_frames.is_match(name))
    }
}
