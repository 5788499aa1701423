//! Signing a signal or a panic, by GDB's backtrace and by what the program said as it ended.

use std::ops::Range;
use std::sync::Arc;

use nix::sys::signal::Signal;
use unflip_core::signature::{
    Crash, Frame, MessagePlace, PrintedFrame, Rules, SanitizerReport, Signature, StopCause,
    WITH_CALLERS, heap_complaint, is_double_free, is_resumed_panic, is_rethrown_exception,
    panic_location, uncaught_exception,
};

use super::merged::{self, Witness};
use super::naming::{Named, Naming};
use super::noreturn;
use super::reported;
use crate::backend::fault::{Fault, Trigger};
use crate::gdb::backtrace::{Backtrace, HelperFrames};
use crate::process::module::Modules;

const DOUBLE_FREE: &str = "double free";
/// The usual complaint of each function. The stack names the function, so these are not hashed.
const PLAIN_COMPLAINTS: [&str; 3] = [
    "free(): invalid pointer",
    "malloc(): corrupted top size",
    "realloc(): invalid pointer",
];
/// MemorySanitizer follows frame pointers to an origin, which soon go astray in optimized code.
const ORIGIN_FRAMES: usize = 3;

/// Where Linux puts programs, heaps, libraries and stacks at random.
const RANDOMIZED: Range<u64> = 0x5500_0000_0000..0x8000_0000_0000;

pub(super) struct FaultEvidence<'a> {
    pub naming: &'a Naming,
    pub fault: &'a Fault<Arc<Backtrace>>,
    pub output: &'a str,
    pub modules: &'a Modules,
}

impl FaultEvidence<'_> {
    pub fn describe(&self) -> Crash {
        let Fault { details, stack } = self.fault;
        let report = SanitizerReport::find(self.output);
        let is_trapped = self.signal() == Some(Signal::SIGTRAP);
        let finding = report.filter(|it| {
            self.aborted() || details.stack_exhausted || is_trapped && it.hwasan_cause().is_some()
        });
        let address = details
            .address
            .or(finding.and_then(|report| report.address));
        let mut cause = StopCause {
            kind: self.kind(finding, address),
            deliberate: self.aborted()
                || self.signal().is_none()
                || is_trapped && finding.is_some(),
            announced: finding.is_some() || (self.aborted() && stack.passes_through_rust),
            stack_exhausted: details.stack_exhausted,
            helper_frames: self.refines().then_some(0),
            through_helpers: false,
        };
        let mut backtrace = stack.frames.clone();
        let raiser = stack
            .below_raise
            .filter(|_| details.event == Trigger::Panic);
        let mut place = None;
        if self.refines() && finding.is_none() && raiser.is_none() && self.gave_up() {
            let helper_frames = self.helper_frames();
            cause.helper_frames = Some(helper_frames.depth());
            cause.through_helpers = helper_frames == HelperFrames::Unbounded;
            place = self.apply_witness(&mut backtrace, helper_frames.depth());
        }
        let mut signature = self
            .naming
            .sign(&cause, &mut backtrace[raiser.unwrap_or(0)..]);
        if let Some(access) = finding.and_then(|report| report.access) {
            signature = signature.refined_by(access, access);
        }
        if self.refines() {
            signature = self.refine(signature, finding, raiser.is_some());
            signature = place
                .iter()
                .fold(signature, |it, place| it.refined_by(place, place));
            if let Some(origin) = self.origin(&cause) {
                signature = origin.followed_by(signature);
            }
        }
        let space = details.space.as_deref();
        let name = |stack: Vec<PrintedFrame>| Named::of_printed(&stack, space, self.modules).frames;
        if let Some(conflict) =
            finding.and_then(|it| reported::conflict(self.naming, &it, &cause.kind, name))
        {
            (signature, backtrace) = conflict;
        }
        Crash {
            disagreement: None,
            signature,
            signal: self.signal().map(|signal| signal.as_str().into()),
            fault_address: address.map(|address| format!("{address:#x}")),
            stack_exhausted: details.stack_exhausted,
            instruction: stack.instruction.clone(),
            registers: details.registers.clone(),
            backtrace,
            sanitizer_report: report.map(|report| report.text.into()),
            output: String::new(),
        }
    }

    fn signal(&self) -> Option<Signal> {
        match self.fault.details.event {
            Trigger::Signal(signal) => Some(signal),
            Trigger::Panic => None,
        }
    }

    fn aborted(&self) -> bool {
        self.signal() == Some(Signal::SIGABRT)
    }

    /// Whether the hash may cover more than the top frames, which `--signature cert` forbids.
    fn refines(&self) -> bool {
        !self.naming.rules.literal
    }

    /// Whether the program may have ended itself. musl's allocator does that by a fault.
    fn gave_up(&self) -> bool {
        let top = self.fault.stack.places.first().and_then(Option::as_ref);
        let in_musl = top
            .and_then(|it| it.module.elf.as_ref())
            .is_some_and(|elf| elf.has_musl);
        in_musl
            || matches!(
                self.signal(),
                None | Some(Signal::SIGABRT | Signal::SIGILL | Signal::SIGTRAP)
            )
    }

    fn kind(&self, finding: Option<SanitizerReport>, address: Option<u64>) -> String {
        let options = &self.naming.options;
        let cause = finding.and_then(|it| it.hwasan_cause());
        let kind = match (
            cause.or(finding.and_then(|it| it.kind)),
            uncaught_exception(self.output),
        ) {
            (Some(error), _) => error.into(),
            (None, Some(exception)) if self.aborted() => format!("uncaught {exception}"),
            _ => self.signal().map_or("panic", Signal::as_str).to_owned(),
        };
        match address.filter(|_| options.fault_address && !self.fault.details.stack_exhausted) {
            Some(address) if RANDOMIZED.contains(&address) => {
                format!("{kind} at page offset {:#x}", address & 0xfff)
            }
            Some(address) => format!("{kind} at {address:#x}"),
            None => kind,
        }
    }

    /// Most noreturn helpers are found in the machine code. A message that names a frame's line
    /// also reveals those that are inlined, or are compiled for another processor.
    fn helper_frames(&self) -> HelperFrames {
        let Backtrace {
            frames,
            places,
            helper_frames,
            ..
        } = &*self.fault.stack;
        let by_code = *helper_frames.get_or_init(|| noreturn::find(frames, places));
        let named = MessagePlace::in_files_of(frames, self.output);
        let by_message = frames
            .iter()
            .position(|frame| named.iter().any(|it| it.is_at(frame)));
        // A panic's message names the frame that panicked, which says nothing of its callers.
        let least = match by_code {
            HelperFrames::Frames(count) => count,
            HelperFrames::Unbounded => merged::first_own(frames, true).unwrap_or(0),
        };
        let by_message = by_message.filter(|&count| count > least);
        by_message.map_or(by_code, HelperFrames::Frames)
    }

    /// If the call was merged with others, corrects its frame and returns the place to hash.
    fn apply_witness(&self, backtrace: &mut [Frame], helper_frames: usize) -> Option<String> {
        let stack = &self.fault.stack;
        let is_panic = self.signal().is_none() || self.aborted() && stack.passes_through_rust;
        let standard = match is_panic && !is_resumed_panic(&stack.frames) {
            true => MessagePlace::of_panic(self.output).or(MessagePlace::of_assertion(self.output)),
            false => MessagePlace::of_assertion(self.output).filter(|_| self.aborted()),
        };
        let own = merged::first_own(&stack.frames, is_panic)?;
        let (place, caller) = match standard {
            Some(place) => (place, own),
            None => {
                let caller = own.max(helper_frames);
                (
                    *MessagePlace::in_files_of(stack.frames.get(caller..=caller)?, self.output)
                        .first()?,
                    caller,
                )
            }
        };
        let witness = Witness {
            place,
            is_standard: standard.is_some(),
        };
        witness
            .is_needed(&stack.frames, &stack.places, caller)
            .then(|| {
                witness.correct(backtrace, &stack.places, caller);
                witness.words()
            })
    }

    /// Adds the facts that tell apart bugs with one stack.
    fn refine(
        &self,
        signature: Signature,
        finding: Option<SanitizerReport>,
        is_stripped_panic: bool,
    ) -> Signature {
        let complaint = heap_complaint(self.output)
            .filter(|it| self.refines() && self.aborted() && !PLAIN_COMPLAINTS.contains(it));
        if let Some((place, name)) = finding.and_then(|report| report.freed_by()) {
            signature.refined_by(&place.to_string(), &format!("freed by {name}"))
        } else if let Some((variable, stack)) = finding
            .filter(|_| self.refines())
            .and_then(|it| it.origin())
        {
            let mut frames =
                Named::of_printed(&stack, self.fault.details.space.as_deref(), self.modules).frames;
            let cause = StopCause {
                kind: variable.unwrap_or_default().into(),
                deliberate: true,
                ..StopCause::default()
            };
            let rules = Rules {
                frames: ORIGIN_FRAMES,
                literal: false,
            };
            let origin = rules.sign(&cause, &mut frames, |it| self.naming.is_ignored(it));
            let place = origin
                .culprit_frame()
                .map_or("an unknown place", String::as_str);
            signature.refined_by(
                &origin.hash,
                &format!("{} from {place}", variable.unwrap_or("memory")),
            )
        } else if self.aborted() && is_double_free(self.output) {
            signature.refined_by(DOUBLE_FREE, DOUBLE_FREE)
        } else if let Some(complaint) = complaint {
            signature.refined_by(complaint, complaint)
        } else if let Some(location) = panic_location(self.output).filter(|_| is_stripped_panic) {
            // The message tells the user more than any of those frames does.
            Signature::without_stack("panic", vec![location.into()])
                .refined_by(&signature.hash, WITH_CALLERS)
        } else {
            signature
        }
    }

    /// Where an exception or a panic began, if it was caught and passed on before it ended the run.
    fn origin(&self, cause: &StopCause) -> Option<Signature> {
        let Fault { details, stack } = self.fault;
        if let Some(throw) = details
            .last_throw
            .as_ref()
            .filter(|_| is_rethrown_exception(&stack.frames))
        {
            let cause = StopCause {
                helper_frames: None,
                ..cause.clone()
            };
            return Some(self.naming.sign(&cause, &mut throw.frames.clone()));
        }
        let location = panic_location(self.output).filter(|_| is_resumed_panic(&stack.frames))?;
        Some(Signature::without_stack("panic", vec![location.into()]))
    }
}
