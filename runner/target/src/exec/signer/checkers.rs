//! Signing the errors that a checker reports while the program goes on: Valgrind's, UBSan's and TSan's.

use std::collections::HashSet;
use std::path::PathBuf;

use unflip_core::signature::{
    Crash, MEMORY_LEAK, PrintedFrame, SanitizerReport, StopCause, ValgrindReport, split_survivable,
};

use super::naming::{Named, Naming};
use super::reported;
use crate::backend::fault::CRASH_SIGNALS;
use crate::process::module::Modules;

/// A sanitizer prints an address this far before the return address, which is the one that GDB shows.
const INSIDE_CALL: u64 = if cfg!(target_arch = "aarch64") { 4 } else { 1 };

/// The errors in the order in which they count, and the signal that ended the program if one did.
/// GDB would see only Valgrind's own code.
pub(super) fn valgrind(naming: &Naming, output: &str) -> (Vec<Crash>, Option<Crash>) {
    let sign = |report: ValgrindReport| report.sign(&naming.rules, |it| naming.is_ignored(it));
    let (fatal, errors): (Vec<_>, Vec<_>) =
        (ValgrindReport::find_all(output).into_iter()).partition(|it| it.is_fatal);
    let is_crash = |it: &ValgrindReport| {
        CRASH_SIGNALS
            .iter()
            .any(|signal| signal.as_str() == it.kind)
    };
    let fatal = fatal.into_iter().find(is_crash).map(sign);
    // A program that is killed frees nothing. Leaks are listed by size, which changes with the input.
    let (mut leaks, mut errors): (Vec<_>, Vec<_>) =
        (errors.into_iter().map(sign)).partition(|it| it.signature.kind == MEMORY_LEAK);
    leaks.sort_by(|a, b| a.signature.hash.cmp(&b.signature.hash));
    errors.extend(leaks.into_iter().filter(|_| fatal.is_none()));
    (errors, fatal)
}

/// Takes the reports that a program can survive out of `output`. Each is signed as it would be if the
/// sanitizer had aborted there. `loaded` are the paths of the run's modules.
pub(super) fn take_survivable(
    naming: &Naming,
    output: &mut String,
    loaded: &HashSet<PathBuf>,
    modules: &Modules,
) -> Vec<Crash> {
    let sign = |report: &SanitizerReport| {
        let kind = report.kind.unwrap_or_default();
        let name = |stack: Vec<PrintedFrame>| {
            let stack = Vec::from_iter(stack.into_iter().map(|it| with_path(it, loaded)));
            Named::of_printed(&stack, None, modules).frames
        };
        let (signature, backtrace) =
            reported::conflict(naming, report, kind, name).unwrap_or_else(|| {
                let mut frames = name(report.stack());
                let main = frames
                    .iter()
                    .position(|it| it.bare_function() == Some("main"));
                frames.truncate(main.map_or(usize::MAX, |at| at + 1));
                for offset in frames.iter_mut().filter_map(|it| it.offset.as_mut()) {
                    let address = u64::from_str_radix(offset.trim_start_matches("0x"), 16);
                    *offset = format!(
                        "{:#x}",
                        address.unwrap_or_default().wrapping_add(INSIDE_CALL)
                    );
                }
                let cause = StopCause {
                    kind: kind.into(),
                    deliberate: true,
                    announced: true,
                    helper_frames: (!naming.rules.literal).then_some(0),
                    ..StopCause::default()
                };
                (naming.sign(&cause, &mut frames), frames)
            });
        Crash {
            signature,
            backtrace,
            sanitizer_report: Some(reported::with_names(report.text, modules)),
            ..Crash::default()
        }
    };
    let (texts, rest) = split_survivable(output);
    *output = rest;
    let reports = texts.iter().filter_map(|it| SanitizerReport::find(it));
    reports.map(|it| sign(&it)).collect()
}

/// TSan names a module without its folder.
fn with_path<'a>(frame: PrintedFrame<'a>, loaded: &'a HashSet<PathBuf>) -> PrintedFrame<'a> {
    let whole = |name| loaded.iter().find(|it| it.ends_with(name))?.to_str();
    let place = (frame.place).map(|(name, address)| (whole(name).unwrap_or(name), address));
    PrintedFrame { place, ..frame }
}
