//! The checks that the crash's values went through on their way.

use std::collections::HashMap;

use iced_x86::{ConditionCode, Mnemonic, OpKind};

use super::attribution::Attribution;
use super::clue::ClueKind;
use super::flow::{DependencyKind, Flow, StepState};
use super::slice::{LINE, SHADOW, Slice, SliceDistance};
use super::trace::{RunTrace, Value};

/// A check is of a value in the slice if no more than this many operations lie between them.
const NEAR: u8 = 6;
/// A check that a differing value passes more often than this is a loop's condition.
const FEW_TIMES: u32 = 8;
/// How many values that are the same in both runs are followed to a check, and for how many steps.
const MOST_COMMON: usize = 256;
const CHECK_REACH: usize = 128;

pub struct Check {
    pub step: u32,
    pub kind: ClueKind,
    pub values: [Option<Value>; 2],
    pub discount: i32,
}

pub struct BranchOperands {
    /// The side that differs, in the clean run and in the crashing one.
    pub values: [Option<Value>; 2],
    /// The other side, likewise.
    limits: [Option<Value>; 2],
}

pub fn find(flow: &Flow, attribution: &Attribution, slice: &Slice) -> Vec<Check> {
    // For each step that is near the slice, how near, and that part's distance from the crash.
    let mut near: HashMap<u32, (u8, u32)> = HashMap::new();
    let (mut checks, mut times) = (Vec::new(), HashMap::new());
    // The lines at which any step differs from the clean run.
    let mut affected = vec![false; attribution.sites.all.len()];
    for step in (0..slice.crash).filter(|&it| flow.state(it) != StepState::Same) {
        let operation = flow.crashing.operation(step);
        let Some(operation) = operation.filter(|_| attribution.heap_call(step).is_none()) else {
            continue;
        };
        (attribution.site(step).into_iter()).for_each(|site| affected[site] = true);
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
            .map(|reach| (0, reach.distance))
            .or_else(|| by_source.min());
        let Some((hops, distance)) = found.filter(|&(hops, _)| hops <= NEAR) else {
            continue;
        };
        near.insert(step, (hops, distance));
        let is_branch = operation.instruction.condition_code() != ConditionCode::None;
        let is_told = in_slice.is_some() && flow.parts_at(step);
        if is_branch && !is_told && attribution.is_own(step) && !is_shadow(flow, step) {
            let count = times.entry(flow.crashing.step(step).operation).or_insert(0);
            *count += 1;
            let discount = i32::from(hops) + (distance / LINE) as i32;
            checks.extend(judge(flow, step, discount));
        }
    }
    for check in &mut checks {
        if times[&flow.crashing.step(check.step).operation] > FEW_TIMES {
            check.discount += 15;
        }
    }
    let blind = blind_checks(flow, attribution, slice).into_iter();
    checks.extend(blind.filter(|it| {
        attribution
            .site(it.step)
            .is_some_and(|site| !affected[site])
    }));
    checks
}

/// The bounds checks on sums of what the crash uses that go the same way on the same values in both
/// runs. If a survivor has made the access too large, they have left it out of account.
fn blind_checks(flow: &Flow, attribution: &Attribution, slice: &Slice) -> Vec<Check> {
    use ConditionCode as Is;
    let operation = |step| flow.crashing.operation(step);
    let is_sum = |step| {
        operation(step)
            .is_some_and(|it| matches!(it.instruction.mnemonic(), Mnemonic::Add | Mnemonic::Lea))
    };
    let common = (slice.steps.iter())
        .filter(|&(&step, reach)| reach.common > 0 && reach.is_stored && attribution.is_own(step));
    let check_after = |(&start, reach): (&u32, &SliceDistance)| {
        // Each step that has the value, and whether something has been added to it since.
        let mut derived = HashMap::from([(start, false)]);
        flow.crashing
            .after(start)
            .take(CHECK_REACH)
            .find_map(|step| {
                let dependencies = flow.dependencies(step).iter().filter(|it| {
                    matches!(it.link, DependencyKind::Register | DependencyKind::Memory)
                });
                let has_sum = dependencies
                    .filter_map(|it| derived.get(&it.step).copied())
                    .max()?;
                derived.insert(step, has_sum || is_sum(step));
                let condition = operation(step)?.instruction.condition_code();
                let is_bound = !matches!(condition, Is::None | Is::e | Is::ne) && has_sum;
                let is_wanted =
                    is_bound && flow.state(step) == StepState::Same && attribution.is_own(step);
                let values = is_wanted.then(|| compared(flow, step))??.values;
                // A byte is more likely a character than a size.
                (values[1]?.width > 8 && !is_shadow(flow, step)).then_some(Check {
                    step,
                    kind: ClueKind::PassedAlike,
                    values,
                    discount: (reach.distance / LINE + reach.common) as i32,
                })
            })
    };
    common
        .rev()
        .take(MOST_COMMON)
        .filter_map(check_after)
        .collect()
}

/// Whether a branch only guards the table of a `switch`, whose last case is no more suspect than another.
fn guards_table(flow: &Flow, branch: u32) -> bool {
    let operations = flow.crashing.after(branch).take(12);
    let mut jumps = operations
        .filter_map(|it| flow.crashing.operation(it))
        .filter(|it| it.is_choice() || it.is_call());
    jumps
        .next()
        .is_some_and(|it| it.is_indirect() && it.instruction.mnemonic() == Mnemonic::Jmp)
}

fn judge(flow: &Flow, step: u32, mut discount: i32) -> Option<Check> {
    use ConditionCode as Is;
    let BranchOperands { values, limits } = compared(flow, step)?;
    let condition = flow.crashing.operation(step)?.instruction.condition_code();
    let jump = &flow.crashing.operation(step)?.instruction;
    // A jump back is most often a loop's.
    if (1..jump.ip()).contains(&jump.near_branch_target()) && !flow.parts_at(step) {
        discount += 8;
    }
    let is_signed = matches!(condition, Is::l | Is::le | Is::g | Is::ge);
    let is_equality = matches!(condition, Is::e | Is::ne);
    let [Some(clean), Some(crashing)] = values else {
        // Where only the crashing run goes, a check can still be seen to let a value through.
        return values[1].filter(|_| !is_equality).map(|_| Check {
            step,
            kind: ClueKind::Passed(limits[1]),
            values,
            discount: discount + 10,
        });
    };
    let is_at_limit = |run: usize| limits[run].map(|it| it.bits) == values[run].map(|it| it.bits);
    let kind = match () {
        _ if flow.parts_at(step) => ClueKind::BranchedAside,
        _ if is_signed && crashing.signed() < 0 && clean.signed() >= 0 => {
            ClueKind::PassedNegative(limits[1])
        }
        _ if !is_equality && is_at_limit(1) && !is_at_limit(0) && !guards_table(flow, step) => {
            ClueKind::PassedAtLimit
        }
        _ => ClueKind::Passed(limits[1]),
    };
    // Ruling out a single value, such as zero, is seldom meant to bound it.
    if is_equality {
        discount += if limits[1].is_some_and(|it| it.bits != 0) {
            4
        } else {
            12
        };
    }
    Some(Check {
        step,
        kind,
        values,
        discount,
    })
}

/// The operands of the comparison that decided a branch.
pub fn compared(flow: &Flow, branch: u32) -> Option<BranchOperands> {
    let dependencies = flow.dependencies(branch).iter();
    let sets_flags = |step| {
        (flow.crashing.operation(step)).is_some_and(|it| it.instruction.rflags_modified() != 0)
    };
    let makers = dependencies
        .filter(|it| it.link == DependencyKind::Register)
        .map(|it| it.step);
    let test = makers.max_by_key(|&it| (sets_flags(it), it))?;
    let ours = sides(flow.crashing, test);
    let theirs = flow
        .partner(test)
        .map_or([None; 2], |it| sides(flow.clean, it));
    let side = usize::from(theirs[0].is_some() && ours[0] == theirs[0]);
    Some(BranchOperands {
        values: [theirs[side], ours[side]],
        limits: [theirs[1 - side], ours[1 - side]],
    })
}

fn sides(trace: &RunTrace, step: u32) -> [Option<Value>; 2] {
    let Some(operation) = trace.operation(step).filter(|it| it.is_comparison()) else {
        return [trace.value(step), None];
    };
    let instruction = &operation.instruction;
    let bytes = trace.value(step).map_or(8, |it| it.width as usize / 8);
    let [left, right] = [0, 1].map(|at| match instruction.op_kind(at) {
        OpKind::Register => (trace.results(step))
            .find_map(|(it, value)| (it == instruction.op_register(at)).then_some(value)),
        OpKind::Memory => trace.content(step),
        _ => Some(Value::new(instruction.try_immediate(at).ok()?, bytes)),
    });
    [
        left,
        right.filter(|_| instruction.mnemonic() == Mnemonic::Cmp),
    ]
}

/// Whether a step is part of a check that AddressSanitizer has added.
pub fn is_shadow(flow: &Flow, step: u32) -> bool {
    fn within(flow: &Flow, step: u32, hops: u8) -> bool {
        let access = flow
            .crashing
            .operation(step)
            .and_then(|it| it.content_access());
        let mut makers = flow
            .dependencies(step)
            .iter()
            .filter(|it| it.link == DependencyKind::Register);
        access.is_some_and(|it| SHADOW.contains(&flow.crashing.span(step, it).start))
            || hops > 0 && makers.any(|it| within(flow, it.step, hops - 1))
    }
    within(flow, step, 3)
}
