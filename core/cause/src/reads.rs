//! Where the target takes a survivor from its input.

use super::arithmetic::is_arithmetic;
use super::attribution::Attribution;
use super::flow::{DependencyKind, Flow, StepState};
use super::slice::Slice;

/// A library that only moves bytes does so in a few steps.
const LONGEST_COPY: u8 = 8;
/// So many of a library call's steps are looked at to see whether it decodes what it reads.
const LONGEST_DECODING: usize = 256;

/// If a difference comes into the target's code at `step`, the step that has the value read.
pub fn result(flow: &Flow, attribution: &Attribution, slice: &Slice, step: u32) -> Option<u32> {
    flow.crashing.operation(step)?.load?;
    if flow.values_differ(step) != Some(true) || flow.is_displaced(step) {
        return None;
    }
    if attribution.is_own(step) {
        let is_read =
            is_raw(flow, attribution, step, LONGEST_COPY) || is_fetched(flow, attribution, step);
        return is_read.then_some(step);
    }
    if !is_raw(flow, attribution, step, 0) {
        return None;
    }
    // `strtol` and `inflate` read the input for their caller, but `fread` only fills its buffer.
    let later = slice
        .steps
        .range(step..)
        .map(|(&it, _)| it)
        .take(LONGEST_DECODING);
    let call: Vec<_> = later
        .take_while(|&it| attribution.anchor(it) == attribution.anchor(step))
        .collect();
    let decodes = call.iter().any(|&it| {
        (flow.crashing.operation(it)).is_some_and(|it| is_arithmetic(it.instruction.mnemonic()))
    });
    let last = call
        .into_iter()
        .rfind(|&it| flow.values_differ(it) == Some(true));
    last.filter(|_| decodes)
}

/// Whether its difference comes straight from the input, or through a library's copies of it.
fn is_raw(flow: &Flow, attribution: &Attribution, step: u32, copies: u8) -> bool {
    let mut differing = flow.dependencies(step).iter().filter(|it| it.differs);
    differing.all(|dependency| {
        copies > 0
            && matches!(
                dependency.link,
                DependencyKind::Register | DependencyKind::Memory
            )
            && !attribution.is_own(dependency.step)
            && (flow.crashing.operation(dependency.step))
                .is_some_and(|it| !is_arithmetic(it.instruction.mnemonic()))
            && is_raw(flow, attribution, dependency.step, copies - 1)
    })
}

/// Whether a helper takes it from what a library has decoded.
fn is_fetched(flow: &Flow, attribution: &Attribution, step: u32) -> bool {
    let mut writers = flow
        .dependencies(step)
        .iter()
        .filter(|it| it.link == DependencyKind::Memory);
    attribution.site(step) != attribution.site_outside_helpers(step)
        && writers.any(|it| {
            !attribution.is_own(it.step)
                && attribution.heap_call(it.step).is_none()
                && flow.state(it.step) == StepState::Differs
        })
}
