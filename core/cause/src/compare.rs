//! Compares the result's run with another: with itself, and with a passing run.

use unflip_core::signature::{Crash, Frame};

use super::align::StepPairing;
use super::attribution::Attribution;
use super::flow::Flow;
use super::path::CrashPath;
use super::sites::Sites;
use super::slice::Slice;
use super::slice_lines::{SliceLines, SliceReader};
use super::trace::{NONE, RunTrace};

/// Why two recorded runs say nothing about the crash.
#[derive(Debug, thiserror::Error)]
pub enum Incomparable {
    #[error(
        "the recorded run did not crash where the result does; the crash may depend on timing or \
         on address randomization, or happen in a process other than the one that reads the input"
    )]
    DidNotCrash,
    #[error("the crash has no frame in the target's own code")]
    NoOwnCode,
    #[error(
        "two runs of the same file differ by themselves, so a difference cannot be put down to a \
         survivor; threads, clocks and random numbers can do this"
    )]
    Unsteady,
}

/// Where a recorded run crashed.
pub(crate) struct CrashSteps {
    /// The step that raised the signal, or began to unwind.
    pub last: u32,
    /// The last step of the target's own before it.
    pub own: u32,
}

impl CrashSteps {
    /// Fails unless the run crashed where the result does.
    pub fn of(
        trace: &RunTrace,
        attribution: &Attribution,
        crash: &Crash,
    ) -> Result<Self, Incomparable> {
        let is_panic = |&step: &u32| attribution.code(step).is_some_and(|it| it.is_panic);
        let panic = || (0..trace.steps.len() as u32).rev().find(is_panic);
        let last = trace
            .fault
            .or_else(panic)
            .ok_or(Incomparable::DidNotCrash)?;
        let own = attribution.anchor(last).ok_or(Incomparable::NoOwnCode)?;
        let is_in_backtrace = |step: u32| {
            let length = trace
                .operation(step)
                .map_or(0, |it| it.instruction.len() as u64);
            let place = attribution.code(step).and_then(|it| it.place.as_ref());
            place.is_some_and(|(module, offset)| {
                let offsets = [*offset, offset + length].map(|it| Some(format!("{it:#x}")));
                (crash.backtrace.iter())
                    .any(|it| it.module.as_ref() == Some(module) && offsets.contains(&it.offset))
            })
        };
        // After a jump to nowhere, or where the stack ran out, the innermost frames say little.
        let is_wild = |frame: &Frame| frame.function.as_deref() == Some(Frame::WILD);
        let mut innermost = trace.call_chain(own).take(2).chain([last]);
        match crash.backtrace.iter().any(is_wild) || innermost.any(is_in_backtrace) {
            true => Ok(Self { last, own }),
            false => Err(Incomparable::DidNotCrash),
        }
    }
}

/// Fails if two runs of the same file reach their crashes by ways that cannot be paired.
pub fn check_repeat(
    one: &RunTrace,
    other: &RunTrace,
    sites: &Sites,
    crash: &Crash,
) -> Result<(), Incomparable> {
    let [ours, theirs] =
        [one, other].map(|it| CrashSteps::of(it, &Attribution::new(it, sites), crash));
    let (ours, theirs) = (ours?, theirs.map_err(|_| Incomparable::Unsteady)?);
    let (alignment, attribution) = (StepPairing::of(one, other), Attribution::new(one, sites));
    let strays = (0..ours.own).filter(|&it| attribution.is_own(it));
    let (all, strays) = strays.fold((0, 0), |(all, strays), step| {
        (
            all + 1,
            strays + u32::from(alignment.parted_at[step as usize] != NONE),
        )
    });
    // A thread that waits may go round its loop a few times more or less.
    match alignment.partner[ours.own as usize] == theirs.own && strays <= all / 20 {
        true => Ok(()),
        false => Err(Incomparable::Unsteady),
    }
}

/// The lines on which the crash depends, going by what differs from the `clean` run.
pub fn slice(
    crashing: &RunTrace,
    clean: &RunTrace,
    sites: &Sites,
    crash: &Crash,
    path: &CrashPath,
) -> Result<SliceLines, Incomparable> {
    let attribution = Attribution::new(crashing, sites);
    let CrashSteps { last, own } = CrashSteps::of(crashing, &attribution, crash)?;
    let begins_heap_call = |step| {
        attribution
            .heap_call(step)
            .is_some_and(|(entry, _)| entry == step)
    };
    let flow = Flow::new(crashing, clean, |step| {
        step == own && own != last || begins_heap_call(step)
    });
    let reader = SliceReader {
        flow: &flow,
        attribution: &attribution,
        clean_attribution: &Attribution::new(clean, sites),
        slice: &Slice::of(&flow, &attribution, last, own),
        path,
        is_use_after_free: ["use-after-free", "double-free"]
            .iter()
            .any(|it| crash.signature.kind.contains(it)),
    };
    Ok(reader.read(last))
}
