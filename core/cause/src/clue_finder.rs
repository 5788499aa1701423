//! Reads a slice as clues: what each line of the target's own did on the way to the crash.

use std::collections::HashMap;

use iced_x86::{Mnemonic, Register};
use unflip_core::explanation::StepRole;

use super::arithmetic::{Mishap, is_arithmetic, mishap};
use super::attribution::Attribution;
use super::checks::is_shadow;
use super::clue::{Clue, ClueKind};
use super::flow::{DependencyKind, Flow, StepState};
use super::sites::Heap;
use super::slice::{LINE, Slice, SliceDistance, is_refused};
use super::trace::{RunTrace, Value};
use super::{checks, reads};

/// A line in a small shared function is seldom wrong for one caller only.
const IN_HELPER: i32 = 12;
/// A path that only changes its function's own variables most often just works out an answer.
const ONLY_LOCAL: i32 = 18;
/// A free that is known not to be the error has at most made room for another block.
const HARMLESS_FREE: i32 = 40;
/// How many steps after a branch may set up an object, and how many bytes apart its members may lie.
const LONGEST_SETUP: usize = 4096;
const NEIGHBOURHOOD: u64 = 16;

pub struct ClueFinder<'a> {
    pub flow: &'a Flow<'a>,
    pub attribution: &'a Attribution<'a>,
    pub clean_attribution: &'a Attribution<'a>,
    pub slice: &'a Slice,
    /// Whether a sanitizer says that the crash is a use of a freed block.
    pub is_use_after_free: bool,
    /// Whether a sanitizer or the language's own check has named another kind of error.
    pub is_other_error: bool,
    /// The best of each kind for each site.
    pub clues: HashMap<(usize, std::mem::Discriminant<ClueKind>), Clue>,
}

impl ClueFinder<'_> {
    pub fn gather(mut self, last: u32) -> Vec<Clue> {
        let (flow, slice) = (self.flow, self.slice);
        let damaging = self.damaging_branches();
        for (&step, &reach) in &slice.steps {
            let discount = discount(reach);
            if self.attribution.anchor(step) == Some(slice.crash) && step != slice.crash {
                continue;
            } else if let Some((entry, heap)) = self.attribution.heap_call(step) {
                self.heap_call(entry, heap, discount);
            } else if flow.parts_at(step) {
                self.branch(step, damaging.contains(&step), discount);
            } else if !self.attribution.is_saving(step) {
                self.data(step, reach);
            }
        }
        // The target's own stores say more than what its libraries then do with the memory.
        let is_own = |store: &u32| self.clean_attribution.is_own(*store);
        let has_own = slice.missing.keys().any(is_own);
        let missing = slice.missing.iter().filter(|it| !has_own || is_own(it.0));
        for (&store, &reach) in missing.collect::<Vec<_>>() {
            self.missing_store(store, discount(reach));
        }
        for check in checks::find(flow, self.attribution, slice) {
            self.add(check.step, check.kind, check.values, check.discount);
            if let Some(maker) = self.inlined_predicate(check.step) {
                self.add(maker, check.kind, check.values, check.discount);
            }
        }
        let values = self.crash_values(last);
        self.add(slice.crash, ClueKind::Crashed, values, 0);
        // If one run alone frees a block, the frees that both runs make only affect the heap's
        // layout.
        if self
            .clues
            .values()
            .any(|it| it.kind == ClueKind::FreedAlone)
        {
            let common = self
                .clues
                .values_mut()
                .filter(|it| it.kind == ClueKind::Freed);
            common.for_each(|it| it.discount += HARMLESS_FREE / 2);
        }
        self.clues.into_values().collect()
    }

    fn values(&self, step: u32) -> [Option<Value>; 2] {
        let clean = self
            .flow
            .partner(step)
            .and_then(|it| self.flow.clean.value(it));
        [clean, self.flow.crashing.value(step)]
    }

    fn add_at(
        &mut self,
        site: usize,
        step: u32,
        kind: ClueKind,
        values: [Option<Value>; 2],
        discount: i32,
    ) {
        let is_shared = self.attribution.is_in_helper(site) && kind != ClueKind::Crashed;
        let clue = Clue {
            site,
            kind,
            values,
            position: self.flow.crashing.position(step),
            discount: discount + if is_shared { IN_HELPER } else { 0 },
        };
        // Of several steps on one line, the last has the line's result.
        let key = (site, std::mem::discriminant(&kind));
        if self
            .clues
            .get(&key)
            .is_none_or(|it| it.score() <= clue.score())
        {
            self.clues.insert(key, clue);
        }
    }

    fn add(&mut self, step: u32, kind: ClueKind, values: [Option<Value>; 2], discount: i32) {
        if let Some(site) = self.attribution.site(step) {
            self.add_at(site, step, kind, values, discount);
        }
        let may_be_merged = matches!(
            kind.role(),
            StepRole::Passes | StepRole::Branches | StepRole::Computes
        );
        if let Some(site) = self
            .attribution
            .code(step)
            .and_then(|it| it.merged)
            .filter(|_| may_be_merged)
        {
            self.add_at(site, step, kind, values, discount + 1);
        }
    }

    /// A clue in a small helper is also, or only, attributed to the line that calls the helper.
    fn add_for_caller(
        &mut self,
        step: u32,
        kind: ClueKind,
        values: [Option<Value>; 2],
        discount: i32,
    ) {
        if let Some(site) = self.attribution.site_outside_helpers(step) {
            self.add_at(site, step, kind, values, discount);
        }
    }

    fn add_for_both(
        &mut self,
        step: u32,
        kind: ClueKind,
        values: [Option<Value>; 2],
        discount: i32,
    ) {
        self.add(step, kind, values, discount);
        self.add_for_caller(step, kind, values, discount);
    }

    /// The branches after which the runs join again, but with different data.
    fn damaging_branches(&self) -> std::collections::HashSet<u32> {
        let alignment = &self.flow.alignment;
        let own_way = alignment.parted_at[self.slice.crash as usize];
        let stored = self.slice.steps.iter().filter(|(_, reach)| reach.is_stored);
        let is_damage = |&&step: &&u32| {
            self.attribution.heap_call(step).is_some() || is_lasting(self.flow.crashing, step)
        };
        let taken = stored
            .map(|it| it.0)
            .filter(is_damage)
            .map(|&it| alignment.parted_at[it as usize]);
        let missing = self
            .slice
            .missing
            .keys()
            .filter(|&&it| is_lasting(self.flow.clean, it));
        let skipped = missing.map(|&it| alignment.skipped_at[it as usize]);
        taken.chain(skipped).filter(|&it| it != own_way).collect()
    }

    fn heap_call(&mut self, entry: u32, heap: Heap, discount: i32) {
        let flow = self.flow;
        let is_free = heap == Heap::Reallocate && self.is_use_after_free;
        let Some(arguments) = heap.size().filter(|_| !is_free) else {
            let kind = match flow.partner(entry) {
                Some(_) if self.is_other_error => return,
                None => ClueKind::FreedAlone,
                Some(_) => ClueKind::Freed,
            };
            let discount = discount
                + if self.is_other_error {
                    HARMLESS_FREE
                } else {
                    0
                };
            return self.add_for_both(entry, kind, [None; 2], discount);
        };
        let size = |run: usize| {
            let product = arguments.iter().try_fold(1u64, |product, &at| {
                let maker = (flow.dependencies(entry).iter())
                    .find(|it| it.link == DependencyKind::Argument(at))?;
                Some(product.saturating_mul(self.values(maker.step)[run]?.bits))
            });
            product.map(|bytes| Value::new(bytes, 8))
        };
        let sizes = [flow.partner(entry).and(size(0)), size(1)];
        match sizes {
            [Some(clean), Some(crashing)] if clean != crashing => {
                self.add_for_caller(entry, ClueKind::Resized, sizes, discount)
            }
            [_, Some(_)] => self.add_for_caller(entry, ClueKind::Allocated, sizes, discount),
            _ => {}
        }
    }

    fn branch(&mut self, step: u32, is_damaging: bool, discount: i32) {
        let (flow, attribution) = (self.flow, self.attribution);
        if !attribution.is_own(step) || is_shadow(flow, step) {
            return;
        }
        let values = checks::compared(flow, step).map_or([None; 2], |it| it.values);
        let kind = if is_damaging {
            ClueKind::BranchedBeforeDamage
        } else {
            ClueKind::Branched
        };
        self.add(step, kind, values, discount);
        if flow.alignment.parted_at[self.slice.crash as usize] == step {
            return;
        }
        let mut path = (flow.crashing.after(step))
            .take_while(|&it| flow.alignment.parted_at[it as usize] == step);
        let function = |step| Some(&attribution.sites.all[attribution.site(step)?].function);
        let line = |step| attribution.sites.all[attribution.site(step)?].line;
        let is_new_line = |&it: &u32| {
            let is_past = line(it) > line(step) || line(step).is_none();
            attribution.is_own(it) && is_past && function(it) == function(step)
        };
        if let Some(first) = path.find(is_new_line) {
            self.add(
                first,
                ClueKind::Entered,
                [None; 2],
                discount + if is_damaging { 0 } else { ONLY_LOCAL },
            );
        }
    }

    fn data(&mut self, step: u32, reach: SliceDistance) {
        let (flow, discount) = (self.flow, discount(reach));
        let Some(operation) = flow.crashing.operation(step) else {
            return;
        };
        let (values, state) = (self.values(step), flow.state(step));
        if is_shadow(flow, step) || operation.is_choice() || operation.is_call() {
            return;
        }
        let is_own = self.attribution.is_own(step);
        if let Some(result) = reads::result(flow, self.attribution, self.slice, step) {
            self.add_for_caller(step, ClueKind::Read, self.values(result), discount);
        }
        if is_lasting(flow.crashing, step) {
            let is_in_helper =
                self.attribution.site(step) != self.attribution.site_outside_helpers(step);
            let kind = match (state, values) {
                // A stream's position moves with whatever is read.
                (StepState::Alone, _) if !is_own && self.is_reading(step) => return,
                (StepState::Alone, _) if reach.is_stored => ClueKind::StoredAlone,
                (StepState::Alone, _) => return,
                // Its bytes were not logged, but the slice has found that they differ.
                (StepState::Same, _)
                    if reach.common == 0 && reach.is_stored && values[1].is_none() =>
                {
                    return self.copy(step, discount);
                }
                (StepState::Same, _) if !is_own => return,
                // A reader's position would bring in every line that has read something.
                (StepState::Same, _) if reach.common > 2 && is_in_helper => return,
                (StepState::Same, _) => {
                    return self.add_for_caller(step, ClueKind::StoredAlike, values, discount);
                }
                _ if flow.is_displaced(step) && flow.values_differ(step) != Some(true) => {
                    ClueKind::StoredElsewhere
                }
                _ if !is_own => return self.copy(step, discount),
                (_, [_, Some(Value { bits: 0, width: 64 })]) => ClueKind::StoredZero,
                _ => ClueKind::Stored,
            };
            self.add_for_both(step, kind, values, discount);
        }
        if !is_own || operation.is_comparison() {
            return;
        }
        if operation.load.is_some()
            && flow.is_displaced(step)
            && flow.values_differ(step) == Some(true)
            && (flow.dependencies(step).iter()).all(|it| it.link != DependencyKind::Memory)
        {
            self.add_for_caller(step, ClueKind::LookedUp, values, discount);
        }
        match mishap(flow, step) {
            Some(Mishap::Overflow(exact)) => {
                let kind = ClueKind::Overflowed(exact);
                // An optimizer truncates a result only where it is next used.
                let maker = self.arithmetic_behind(step);
                maker
                    .into_iter()
                    .for_each(|it| self.add(it, kind, values, discount));
                self.add(
                    step,
                    kind,
                    values,
                    discount + 25 * i32::from(maker.is_some()),
                );
            }
            Some(Mishap::Negative) => self.add(step, ClueKind::TurnedNegative, values, discount),
            None if state == StepState::Differs
                && is_arithmetic(operation.instruction.mnemonic()) =>
            {
                // Moving a pointer along is seldom the mistake.
                let is_pointer = values[1].is_some_and(Value::is_pointer);
                self.add_for_caller(
                    step,
                    ClueKind::Computed,
                    values,
                    discount + 8 * i32::from(is_pointer),
                )
            }
            None => {}
        }
    }

    /// A line that only has bytes copied is seldom at fault, and one that fills a buffer from the
    /// file never is.
    fn copy(&mut self, step: u32, discount: i32) {
        if !self.is_reading(step) {
            self.add_for_caller(step, ClueKind::Copied, [None; 2], discount);
        }
    }

    fn is_reading(&self, step: u32) -> bool {
        (self.attribution.site(step)).is_some_and(|it| self.attribution.calls_read(it))
    }

    /// If `step` only moves a register, the own step that worked its value out.
    fn arithmetic_behind(&self, step: u32) -> Option<u32> {
        let mnemonic = |step| Some(self.flow.crashing.operation(step)?.instruction.mnemonic());
        let is_move = |step| {
            matches!(
                mnemonic(step),
                Some(Mnemonic::Mov | Mnemonic::Movzx | Mnemonic::Movsx)
            )
        };
        let maker = |&step: &u32| {
            let mut dependencies = self
                .flow
                .dependencies(step)
                .iter()
                .filter(|_| is_move(step));
            Some(
                dependencies
                    .find(|it| it.link == DependencyKind::Register)?
                    .step,
            )
        };
        let first = std::iter::successors(Some(step), maker).take(4).last()?;
        let is_worked_out = first != step && mnemonic(first).is_some_and(is_arithmetic);
        let function =
            |step| Some(&self.attribution.sites.all[self.attribution.site(step)?].function);
        let is_nearby = self.attribution.is_own(first) && function(first) == function(step);
        (is_worked_out && is_nearby).then_some(first)
    }

    /// The step that works out what a branch compares, if that is inlined at the branch's line. An
    /// optimizer gives the test in `return a + b <= limit` to the `if` that calls it.
    fn inlined_predicate(&self, branch: u32) -> Option<u32> {
        let makers = |step| {
            let dependencies = self.flow.dependencies(step).iter();
            dependencies
                .filter(|it| it.link == DependencyKind::Register && it.differs)
                .map(|it| it.step)
        };
        let site = self.attribution.site(branch)?;
        makers(branch).flat_map(makers).find(|&step| {
            let operation = self.flow.crashing.operation(step);
            let callers = self.attribution.code(step).and_then(|it| it.sites.get(1..));
            operation.is_some_and(|it| is_arithmetic(it.instruction.mnemonic()))
                && callers.is_some_and(|it| it.contains(&site))
                && self.attribution.site(step) == self.attribution.site_outside_helpers(step)
        })
    }

    fn missing_store(&mut self, store: u32, discount: i32) {
        let (clean, attribution) = (self.flow.clean, self.clean_attribution);
        let branch = self.flow.alignment.skipped_at[store as usize];
        let is_frame =
            clean.operation(store).is_some_and(|it| it.is_call()) || attribution.is_saving(store);
        if !self.attribution.is_own(branch) && attribution.heap_call(store).is_none() && !is_frame {
            self.copy(branch, discount);
        }
        if let Some(site) = attribution.site(store)
            && self.attribution.is_own(branch)
            && attribution.heap_call(store).is_none()
            && !is_frame
        {
            let value = clean.value(store).filter(|_| attribution.is_own(store));
            let after = self.flow.crashing.after(branch).next().unwrap_or(branch);
            let discount = discount
                + if is_lasting(clean, store) {
                    0
                } else {
                    ONLY_LOCAL
                };
            self.add_at(site, after, ClueKind::Skipped, [value, None], discount);
            if let Some(beside) = self.store_beside(store, branch) {
                self.add(
                    beside,
                    ClueKind::StoredBeside,
                    self.values(beside),
                    discount,
                );
            }
        }
    }

    /// Where the crashing run sets up the same object on its own way from `branch`, and so has left
    /// out what the clean run's `store` sets.
    fn store_beside(&self, store: u32, branch: u32) -> Option<u32> {
        let address = |trace: &RunTrace, step| {
            let access = trace
                .operation(step)
                .filter(|_| is_lasting(trace, step))?
                .store?;
            Some(trace.span(step, access).start)
        };
        let (flow, unset) = (self.flow, address(self.flow.clean, store)?);
        let own_way = (flow.crashing.after(branch).take(LONGEST_SETUP))
            .take_while(|&it| flow.alignment.parted_at[it as usize] == branch);
        let stores = own_way.filter(|&it| self.attribution.is_own(it));
        let distances =
            stores.filter_map(|it| Some((address(flow.crashing, it)?.abs_diff(unset), it)));
        let (distance, nearest) = distances.min()?;
        (1..=NEIGHBOURHOOD).contains(&distance).then_some(nearest)
    }

    /// The address that could not be used, and the one that the clean run used there.
    fn crash_values(&self, last: u32) -> [Option<Value>; 2] {
        let address = |trace: &RunTrace, step: u32| {
            let operation = trace.operation(step)?;
            match operation.is_indirect() {
                true => trace.content(step),
                false
                    if matches!(
                        operation.instruction.mnemonic(),
                        Mnemonic::Div | Mnemonic::Idiv
                    ) =>
                {
                    None
                }
                false => Some(Value::new(
                    trace.span(step, operation.content_access()?).start,
                    8,
                )),
            }
        };
        match is_refused(self.flow, last) {
            true => [
                self.flow
                    .partner(last)
                    .and_then(|it| address(self.flow.clean, it)),
                address(self.flow.crashing, last),
            ],
            false => [None; 2],
        }
    }
}

fn discount(reach: SliceDistance) -> i32 {
    (reach.distance / LINE + 2 * reach.common) as i32
}

/// Whether a step writes memory that outlives its function.
fn is_lasting(trace: &RunTrace, step: u32) -> bool {
    let store = trace
        .operation(step)
        .and_then(|it| Some((&it.instruction, it.store?)));
    store.is_some_and(|(instruction, store)| {
        let from_stack =
            (trace.span(step, store).start as u32).wrapping_sub(trace.step(step).stack);
        let is_local = matches!(instruction.memory_base(), Register::RSP | Register::RBP)
            && instruction.memory_index() == Register::None
            && from_stack.cast_signed().unsigned_abs() < 1 << 20;
        !is_local && !instruction.is_stack_instruction()
    })
}
