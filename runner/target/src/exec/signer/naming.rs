//! The user's choices about signatures, and signing a stack by them.

use regex::RegexSet;
use unflip_core::signature::{
    Crash, ENTRY_POINTS, Frame, PrintedFrame, Rules, Signature, StopCause, is_runtime,
};

use crate::exec::{SignatureChoice, TargetOptions};
use crate::gdb::backtrace::HelperFrames;
use crate::process::ExecError;
use crate::process::address_space::AddressSpace;
use crate::process::module::{CodeAddress, Modules};

pub(super) struct Naming {
    pub options: TargetOptions,
    pub rules: Rules,
    ignored_frames: RegexSet,
}

impl Naming {
    pub fn new(options: &TargetOptions) -> Result<Self, ExecError> {
        let whole = options
            .ignore_frame
            .iter()
            .map(|pattern| format!("^(?:{pattern})$"));
        Ok(Self {
            rules: Rules {
                frames: options.frames.into(),
                literal: options.signature == SignatureChoice::Cert,
            },
            ignored_frames: RegexSet::new(whole)?,
            options: options.clone(),
        })
    }

    pub fn sign(&self, cause: &StopCause, frames: &mut [Frame]) -> Signature {
        self.rules
            .sign(cause, frames, |frame| self.is_ignored(frame))
    }

    /// A failure whose only evidence is a stack, on top of which the runtime's frames do not count.
    pub fn crash(
        &self,
        kind: &str,
        mut backtrace: Vec<Frame>,
        helper_frames: HelperFrames,
    ) -> Crash {
        let is_entry = |it: &Frame| {
            it.function
                .as_deref()
                .is_some_and(|it| ENTRY_POINTS.contains(&it))
        };
        backtrace.truncate(
            backtrace
                .iter()
                .position(is_entry)
                .map_or(usize::MAX, |at| at + 1),
        );
        // A report with names leaves out the runtime's frames at the bottom.
        backtrace.truncate(
            backtrace
                .iter()
                .rposition(|it| !is_runtime(it))
                .map_or(usize::MAX, |at| at + 1),
        );
        let cause = StopCause {
            kind: kind.into(),
            deliberate: true,
            helper_frames: Some(helper_frames.depth()),
            through_helpers: helper_frames == HelperFrames::Unbounded,
            ..StopCause::default()
        };
        Crash {
            signature: self.sign(&cause, &mut backtrace),
            backtrace,
            ..Crash::default()
        }
    }

    pub fn is_ignored(&self, frame: &Frame) -> bool {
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

/// Frames, and the place of each.
#[derive(Default)]
pub(super) struct Named {
    pub frames: Vec<Frame>,
    pub places: Vec<Option<CodeAddress>>,
}

impl Named {
    pub fn of(stack: &[CodeAddress]) -> Self {
        let mut named = Self::default();
        stack.iter().for_each(|place| named.push(place));
        named
    }

    /// Goes by addresses, so that it makes no difference whether the report has names.
    pub fn of_printed(
        stack: &[PrintedFrame],
        space: Option<&AddressSpace>,
        modules: &Modules,
    ) -> Self {
        let locate = |frame: &PrintedFrame| match frame.place {
            Some((path, address)) => {
                let mut loaded = space.into_iter().flat_map(AddressSpace::code_files);
                let module = modules.of_file(
                    loaded
                        .find(|it| it.ends_with(path))
                        .unwrap_or(path.as_ref()),
                );
                Some(CodeAddress { module, address })
            }
            None => space?.code_at(frame.address?, false, modules),
        };
        let mut named = Self::default();
        for frame in stack {
            match locate(frame) {
                // A report with names has a line for each inlined function.
                Some(place) if named.places.last().and_then(Option::as_ref) == Some(&place) => {}
                Some(place) => named.push(&place),
                None if frame.named.function.is_some() => {
                    named.frames.push(frame.named.clone());
                    named.places.push(None);
                }
                None => break,
            }
        }
        named
    }

    fn push(&mut self, place: &CodeAddress) {
        for mut frame in place.frames() {
            // libFuzzer is known by its names, but only in frames that have no source.
            if frame
                .function
                .as_ref()
                .is_some_and(|it| it.starts_with("fuzzer::"))
            {
                (frame.file, frame.line) = (None, None);
            }
            self.frames.push(frame);
            self.places.push(Some(place.clone()));
        }
    }
}
