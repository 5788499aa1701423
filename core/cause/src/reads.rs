//! Where the target takes a survivor from its input.

use super::arithmetic::is_arithmetic;
use super::flow::{Flow, Link, State};
use super::owners::Owners;
use super::slice::Slice;

/// A library that only moves bytes does so in a few steps.
const LONGEST_COPY: u8 = 8;
/// So many of a library call's steps are looked at to see whether it decodes what it reads.
const LONGEST_DECODING: usize = 256;

/// If a difference comes into the target's code at `step`, the step that has the value read.
pub fn result(flow: &Flow, owners: &Owners, slice: &Slice, step: u32) -> Option<u32> {
    flow.crashing.operation(step)?.load?;
    if flow.values_differ(step) != Some(true) || flow.is_displaced(step) {
        return None;
    }
    if owners.is_own(step) {
        let is_read = is_raw(flow, owners, step, LONGEST_COPY) || is_fetched(flow, owners, step);
        return is_read.then_some(step);
    }
    if !is_raw(flow, owners, step, 0) {
        return None;
    }
    // `strtol` and `inflate` read the input for their caller, but `fread` only fills its buffer.
    let later = slice
        .steps
        .range(step..)
        .map(|(&it, _)| it)
        .take(LONGEST_DECODING);
    let call: Vec<_> = later
        .take_while(|&it| owners.anchor(it) == owners.anchor(step))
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
fn is_raw(flow: &Flow, owners: &Owners, step: u32, copies: u8) -> bool {
    let mut differing = flow.sources(step).iter().filter(|it| it.differs);
    differing.all(|source| {
        copies > 0
            && matches!(source.link, Link::Register | Link::Memory)
            && !owners.is_own(source.step)
            && (flow.crashing.operation(source.step))
                .is_some_and(|it| !is_arithmetic(it.instruction.mnemonic()))
            && is_raw(flow, owners, source.step, copies - 1)
    })
}

/// Whether a helper takes it from what a library has decoded.
fn is_fetched(flow: &Flow, owners: &Owners, step: u32) -> bool {
    let mut writers = flow
        .sources(step)
        .iter()
        .filter(|it| it.link == Link::Memory);
    owners.site(step) != owners.site_outside_helpers(step)
        && writers.any(|it| {
            !owners.is_own(it.step)
                && owners.heap_call(it.step).is_none()
                && flow.state(it.step) == State::Differs
        })
}
