//! Calls that the compiler merged. One frame then stands for several asserts or panics, and only
//! the place in the message says which of them failed.

use unflip_core::signature::{Frame, MessagePlace, is_runtime};

use crate::process::module::CodeAddress;

/// The call that passes the place is among the first few.
const FRAMES_EXAMINED: usize = 32;

/// The place in a message, and whether the language's own runtime printed it.
pub(super) struct Witness<'a> {
    pub place: MessagePlace<'a>,
    pub is_standard: bool,
}

impl Witness<'_> {
    /// Whether the place in the message adds to what the frames say; `culprit` is the frame that
    /// made the call. It adds nothing if a call on the stack passes that line as a constant, so an
    /// unmerged call keeps its hash.
    pub fn is_needed(
        &self,
        frames: &[Frame],
        places: &[Option<CodeAddress>],
        culprit: usize,
    ) -> bool {
        let is_shown = frames.iter().any(|frame| self.place.is_at(frame));
        if is_shown && self.place.column.is_none() {
            return false;
        }
        let site = |at: usize| places.get(at)?.as_ref()?.call_site();
        let is_joined = site(culprit).is_some_and(|site| site.is_joined);
        let is_constant =
            |at| site(at).is_some_and(|site| site.constants.contains(&self.place.line.into()));
        (is_joined || self.is_standard && !is_shown)
            && !(culprit..culprit + FRAMES_EXAMINED).any(is_constant)
    }

    /// Gives the place to the frame that made the call, which may have no line, or that of the call
    /// that it was merged with.
    pub fn correct(&self, frames: &mut [Frame], places: &[Option<CodeAddress>], culprit: usize) {
        if frames.iter().any(|frame| self.place.is_at(frame)) {
            return;
        }
        let mut files = frames
            .iter()
            .filter(|it| it.file_name() == Some(self.place.file));
        let file = files.next().and_then(|it| it.file.clone());
        if let Some(
            frame @ Frame {
                function: Some(_), ..
            },
        ) = frames.get_mut(culprit)
        {
            (frame.file, frame.line) =
                (file.or(Some(self.place.file.into())), Some(self.place.line));
            // The merged calls may have been in two functions, both inlined here.
            let is_named = |name: &String| {
                frame
                    .bare_function()
                    .is_some_and(|it| it.contains(name.rsplit("::").next().unwrap_or(name)))
            };
            let host = places.get(culprit).and_then(Option::as_ref);
            let name = (self.place.function.map(Into::into)).or_else(|| host?.owner_of(self.place));
            if let Some(name) = name.filter(|name| !is_named(name)) {
                frame.function = Some(name);
            }
        }
    }

    pub fn words(&self) -> String {
        let MessagePlace {
            file, line, column, ..
        } = self.place;
        format!(
            "at {file}:{line}{}",
            column.map_or(String::new(), |it| format!(":{it}"))
        )
    }
}

/// The first frame of the target's own. A merged panic may put it in the standard library's file.
pub(super) fn first_own(frames: &[Frame], is_panic: bool) -> Option<usize> {
    let is_own_by_name = |frame: &Frame| {
        let name = frame
            .function
            .as_deref()
            .unwrap_or_default()
            .trim_start_matches(['<', '&']);
        let is_library = ["std::", "core::", "alloc::", "panic_", "_"]
            .iter()
            .any(|it| name.starts_with(it));
        name.contains("::")
            && !is_library
            && !name.contains(" as core::")
            && !name.contains(" as std::")
    };
    frames
        .iter()
        .position(|frame| !is_runtime(frame) || is_panic && is_own_by_name(frame))
}
