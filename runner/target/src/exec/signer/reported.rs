//! Signing the failures that have no fault for GDB to stop at.

use unflip_core::signature::{
    Crash, Frame, HANG, LibFuzzerError, LibFuzzerReport, MEMORY_LEAK, OUT_OF_MEMORY, PrintedFrame,
    RuntimeTrace, SanitizerReport, Signature, is_runtime, leaks, shared_frames,
};

use super::naming::{Named, Naming};
use super::noreturn;
use crate::backend::fault::Samples;
use crate::gdb::backtrace::HelperFrames;
use crate::process::module::{CodeAddress, Modules};

/// In the name of a function in which a thread waits for a lock.
const LOCK_WAITS: [&str; 4] = ["lock", "Lock", "sem_wait", "Mutex"];
/// The sanitizer's and libFuzzer's code for starting a thread. A short run can end while that holds a
/// block, which the leak checker then cannot reach.
const THREAD_STARTERS: [&str; 2] = [
    "__sanitizer::GetThreadStackTopAndBottom",
    "fuzzer::StartRssThread",
];

/// An uncaught exception or a panic in a managed language.
pub(super) fn trace(naming: &Naming, output: &str, status: i32) -> Option<Crash> {
    let (signature, backtrace) =
        RuntimeTrace::find(output, status)?.sign(&naming.rules, |it| naming.is_ignored(it));
    Some(Crash {
        signature,
        backtrace,
        ..Crash::default()
    })
}

/// `None` for libFuzzer's own timeout, which is a failure only if the user says so.
pub(super) fn libfuzzer(
    naming: &Naming,
    report: &LibFuzzerReport,
    modules: &Modules,
) -> Option<Crash> {
    let Named { frames, places } = Named::of_printed(&report.stack, None, modules);
    Some(match report.error {
        LibFuzzerError::Timeout => return None,
        LibFuzzerError::RssLimit => naming.crash(OUT_OF_MEMORY, Vec::new(), HelperFrames::NONE),
        LibFuzzerError::InputOverwritten => {
            naming.crash("write to the input", Vec::new(), HelperFrames::NONE)
        }
        LibFuzzerError::Exit => {
            let helper_frames = noreturn::find(&frames, &places);
            naming.crash("exit", frames, helper_frames)
        }
        LibFuzzerError::MallocLimit => {
            let mut crash = naming.crash(OUT_OF_MEMORY, frames, HelperFrames::Unbounded);
            crash.signature = crash.signature.refined_by("malloc", "in one allocation");
            crash
        }
    })
}

/// One for each place that allocated a leaked block.
pub(super) fn all_leaks(naming: &Naming, report: &str, modules: &Modules) -> Vec<Crash> {
    let text = SanitizerReport::find(report).map(|it| with_names(it.text, modules));
    let sign = |frames| Crash {
        sanitizer_report: text.clone(),
        ..naming.crash(MEMORY_LEAK, frames, HelperFrames::Unbounded)
    };
    leaked_stacks(report, modules).map(sign).collect()
}

fn leaked_stacks(report: &str, modules: &Modules) -> impl Iterator<Item = Vec<Frame>> {
    let starts_thread =
        |frame: &Frame| (frame.bare_function()).is_some_and(|it| THREAD_STARTERS.contains(&it));
    (leaks(report).into_iter())
        .map(|stack| Named::of_printed(&stack, None, modules).frames)
        .filter(move |frames| !frames.iter().any(starts_thread))
}

/// Puts names in a report as the sanitizer's own symbolizer would, which takes ten times as long.
pub fn with_names(report: &str, modules: &Modules) -> String {
    let (mut named, mut number) = (String::new(), 0);
    for line in report.split_inclusive('\n') {
        let is_summary = line.starts_with("SUMMARY: ");
        let (start, rest) = line.split_at(line.find(" (").unwrap_or(line.len()));
        let as_frame = format!("#0 0x0 {rest}");
        let Some(printed) = PrintedFrame::parse(if is_summary { &as_frame } else { line }) else {
            (named, number) = (named + line, 0);
            continue;
        };
        let address = printed.address.filter(|_| printed.named.function.is_none());
        let mut frames = Named::of_printed(&[printed], None, modules).frames;
        frames.retain(|it| it.function.is_some() && address.is_some());
        frames.truncate(if is_summary { 1 } else { usize::MAX });
        if frames.is_empty() {
            // Inlined functions above it may have changed its number.
            named += &match line.trim_start().split_once(' ').filter(|_| !is_summary) {
                Some((_, rest)) => format!("    #{number} {rest}"),
                None => line.into(),
            };
            number += 1;
        }
        for frame in frames {
            let (function, address) = (frame.function.unwrap_or_default(), address.unwrap_or(0));
            let source = frame.file.zip(frame.line);
            let place = source.map_or(rest.trim().into(), |(file, line)| format!("{file}:{line}"));
            named += &match is_summary {
                true => format!("{start} {place} in {function}"),
                false => format!("    #{number} {address:#x} in {function} {place}"),
            };
            named.extend(line.ends_with('\n').then_some('\n'));
            number += 1;
        }
    }
    named
}

/// A race is signed by both of its accesses, in a fixed order. `name` makes frames of a printed stack.
pub(super) fn conflict(
    naming: &Naming,
    report: &SanitizerReport,
    kind: &str,
    name: impl Fn(Vec<PrintedFrame>) -> Vec<Frame>,
) -> Option<(Signature, Vec<Frame>)> {
    let sign = |stack| naming.crash(kind, name(stack), HelperFrames::NONE);
    let mut parties: Vec<_> = report.conflict().into_iter().map(sign).collect();
    parties.sort_by(|a, b| a.signature.frames.cmp(&b.signature.frames));
    let counts = parties.len() > 1 && !naming.rules.literal;
    let parties = parties.into_iter().map(|it| (it.signature, it.backtrace));
    let join = |(first, frames): (Signature, Vec<_>), (other, more)| {
        (
            first.together_with(other, "in conflict"),
            [frames, more].concat(),
        )
    };
    parties.reduce(join).filter(|_| counts)
}

pub(super) fn allocator(naming: &Naming, stack: &[CodeAddress]) -> Crash {
    naming.crash(
        OUT_OF_MEMORY,
        Named::of(stack).frames,
        HelperFrames::Unbounded,
    )
}

/// Threads that are in the same place count once, and in no order.
pub(super) fn hang(naming: &Naming, threads: &[Samples]) -> Crash {
    let sign = |Samples { inner, outer }: &Samples| {
        let inner: Vec<_> = inner.iter().map(CodeAddress::frames).collect();
        let frames = [shared_frames(&inner), Named::of(outer).frames].concat();
        // A blocked thread stops in a shared wrapper, so its callers are hashed too. A spinning one
        // needs only its own frames.
        let helper_frames = match frames.first().is_some_and(is_runtime) {
            true => HelperFrames::Unbounded,
            false => HelperFrames::NONE,
        };
        naming.crash(HANG, frames, helper_frames)
    };
    let mut threads: Vec<_> = threads.iter().map(sign).collect();
    if threads.iter().any(|it| it.advice().is_none()) {
        threads.retain(|it| it.advice().is_none());
    }
    // A thread that only waits for the others to end tells least about the hang, so it comes last.
    let waits_for_lock = |frame: &Frame| {
        let name = frame
            .function
            .as_deref()
            .unwrap_or_default()
            .replace("clock", "");
        !frame.hashed && LOCK_WAITS.iter().any(|it| name.contains(it))
    };
    threads.sort_by_cached_key(|it| {
        (
            !it.backtrace.iter().any(waits_for_lock),
            it.signature.frames.clone(),
        )
    });
    threads.dedup_by(|a, b| a.signature.hash == b.signature.hash);
    let join = |mut first: Crash, other: Crash| {
        first.signature = first
            .signature
            .together_with(other.signature, "another thread");
        first.backtrace.extend(other.backtrace);
        first
    };
    threads
        .into_iter()
        .reduce(join)
        .unwrap_or_else(|| naming.crash(HANG, Vec::new(), HelperFrames::NONE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_of_a_thread_that_is_just_starting_is_no_leak() {
        let report = "\
==1==ERROR: LeakSanitizer: detected memory leaks

Direct leak of 32 byte(s) in 1 object(s) allocated from:
    #0 0x10 in realloc asan_malloc_linux.cpp:85
    #1 0x20 in pthread_getattr_np nptl/pthread_getattr_np.c:181
    #2 0x30 in __sanitizer::GetThreadStackTopAndBottom(bool, unsigned long*, unsigned long*) libcdep.cpp:147

Direct leak of 8 byte(s) in 1 object(s) allocated from:
    #0 0x40 in malloc asan_malloc_linux.cpp:69
    #1 0x50 in read_comment /src/target.c:7:43
";
        let modules = Modules::default();
        let callers = leaked_stacks(report, &modules).map(|stack| stack[1].function.clone());
        assert_eq!(Vec::from_iter(callers), [Some("read_comment".into())]);
    }
}
