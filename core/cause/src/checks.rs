//! The checks that the crash's values go through. A check that lets a value pass changes nothing,
//! so the slice does not lead to it.

use std::collections::HashMap;

use iced_x86::Mnemonic;

use super::attribution::Attribution;
use super::flow::{DependencyKind, Flow, StepState};
use super::slice::{Slice, SliceDistance};

/// A check is of a value in the slice if no more than this many operations lie between them.
const NEAR: u8 = 6;

/// Each comparison of a value that differs, with the distance of the nearest step of the slice
/// that the value comes from.
pub fn find(flow: &Flow, attribution: &Attribution, slice: &Slice) -> Vec<(u32, SliceDistance)> {
    let (mut near, mut checks) = (HashMap::<u32, (u8, SliceDistance)>::new(), Vec::new());
    for step in (0..slice.crash).filter(|&it| flow.state(it) != StepState::Same) {
        let operation = flow.crashing.operation(step);
        let Some(operation) = operation.filter(|_| attribution.heap_call(step).is_none()) else {
            continue;
        };
        let is_copy = matches!(
            operation.instruction.mnemonic(),
            Mnemonic::Mov | Mnemonic::Movzx | Mnemonic::Push | Mnemonic::Pop
        );
        let by_source = flow.dependencies(step).iter().filter_map(|source| {
            let cost = match source.link {
                DependencyKind::Register | DependencyKind::Memory if source.differs => {
                    u8::from(!is_copy)
                }
                DependencyKind::Address if source.differs => 2,
                _ => return None,
            };
            near.get(&source.step)
                .map(|&(hops, distance)| (hops + cost, distance))
        });
        let in_slice = slice.steps.get(&step).filter(|reach| reach.common == 0);
        let found = in_slice
            .map(|&reach| (0, reach))
            .or_else(|| by_source.min());
        if let Some((hops, distance)) = found.filter(|&(hops, _)| hops <= NEAR) {
            near.insert(step, (hops, distance));
            if operation.is_comparison() && in_slice.is_none() && attribution.is_own(step) {
                checks.push((step, distance));
            }
        }
    }
    checks
}
