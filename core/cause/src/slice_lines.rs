//! A slice as source lines: what each line of the target's own does on the way to the crash.

use std::collections::{BTreeMap, BTreeSet};

use iced_x86::{Mnemonic, Register};
use unflip_core::explanation::StepRole;

use crate::arithmetic::{is_arithmetic, overflow};
use crate::attribution::Attribution;
use crate::blocks::HeapBlocks;
use crate::flow::{DependencyKind, Flow, StepState};
use crate::path::CrashPath;
use crate::sites::Heap;
use crate::slice::{LINE, Slice, SliceDistance, is_refused};
use crate::trace::{RunTrace, Value};
use crate::{MemoryAccess, checks, reads};

#[derive(Clone, Debug)]
pub struct SliceLine {
    pub site: usize,
    pub role: StepRole,
    /// In the passing run, then in the crashing one.
    pub values: [Option<String>; 2],
    /// When it happened in the crashing run.
    pub position: u64,
    /// How many lines lie between it and the crash.
    pub distance: u32,
    /// Whether what the two files differ in reaches the line as a value, or decides its branch.
    pub is_fed: bool,
    /// The exact result, if that does not fit.
    pub overflow: Option<i128>,
    /// Whether the line only calls the helper that does this, or was merged into the line that does.
    pub is_outer: bool,
}

/// What one comparison of two runs shows.
#[derive(Default)]
pub struct SliceLines {
    pub lines: Vec<SliceLine>,
    /// The entries of the crash's path that the crash depends on.
    pub needed: BTreeSet<usize>,
}

pub struct SliceReader<'a> {
    pub flow: &'a Flow<'a>,
    pub attribution: &'a Attribution<'a>,
    pub clean_attribution: &'a Attribution<'a>,
    pub slice: &'a Slice,
    pub path: &'a CrashPath,
    /// Whether a sanitizer says that the crash is a use of a freed block.
    pub is_use_after_free: bool,
}

/// The step that stands for each role of each line.
type Chosen = BTreeMap<(usize, StepRole), (u32, SliceDistance, Option<i128>, bool)>;

impl SliceReader<'_> {
    /// `last` is the step at which the run ended.
    pub fn read(&self, last: u32) -> SliceLines {
        let (flow, attribution, slice) = (self.flow, self.attribution, self.slice);
        let (mut chosen, mut found) = (Chosen::new(), SliceLines::default());
        for (&step, &reach) in &slice.steps {
            let anchor = attribution.anchor(step).filter(|&it| it != slice.crash);
            if let Some(entry) = anchor.and_then(|it| self.entry_of(it)) {
                found.needed.insert(entry);
                for (step, role) in self.roles(step).into_iter().flatten() {
                    self.choose(&mut chosen, step, role, reach);
                }
            }
        }
        for (step, reach) in checks::find(flow, attribution, slice) {
            if self.entry_of(step).is_some() {
                self.choose(&mut chosen, step, StepRole::Passes, reach);
            }
        }
        let blocks = [
            (flow.clean, self.clean_attribution),
            (flow.crashing, attribution),
        ];
        let blocks = blocks.map(|(trace, attribution)| HeapBlocks::of(trace, attribution));
        let line = |site, role, step, reach: SliceDistance| SliceLine {
            site,
            role,
            values: [None, None],
            position: flow.crashing.position(step),
            distance: reach.distance / LINE,
            is_fed: flow.state(step) == StepState::Differs || flow.parts_at(step),
            overflow: None,
            is_outer: false,
        };
        for ((site, role), (step, reach, overflow, is_outer)) in chosen {
            let values = self.values(step, role, &blocks);
            let line = line(site, role, step, reach);
            let is_fed = line.is_fed || values[0].is_some() && values[0] != values[1];
            found.lines.push(SliceLine {
                values,
                overflow,
                is_outer,
                is_fed,
                ..line
            });
        }
        let mut skipped = BTreeSet::new();
        for (&store, &reach) in &slice.missing {
            let (branch, clean) = (
                flow.alignment.skipped_at[store as usize],
                self.clean_attribution,
            );
            let is_plain = attribution.is_own(branch) && clean.heap_call(store).is_none();
            let site = clean
                .site(store)
                .filter(|_| is_plain && is_lasting(flow.clean, store));
            if let Some(site) = site.filter(|&it| skipped.insert(it)) {
                let value = flow.clean.value(store).filter(|_| clean.is_own(store));
                let values = [value.map(|it| blocks[0].show(it, store)), None];
                found.lines.push(SliceLine {
                    values,
                    ..line(site, StepRole::Skips, branch, reach)
                });
            }
        }
        let steps = [
            flow.partner(last).map(|it| (flow.clean, it)),
            Some((flow.crashing, last)),
        ];
        let values = [0, 1].map(|run| {
            let (trace, step) = steps[run].filter(|_| is_refused(flow, last))?;
            Some(blocks[run].show(used_address(trace, step)?, step))
        });
        let crash = line(
            self.path.crash_site,
            StepRole::Crashes,
            slice.crash,
            SliceDistance::default(),
        );
        let is_fed = found
            .lines
            .iter()
            .any(|it| it.is_fed && it.distance <= 1 && it.role != StepRole::Branches);
        found.lines.push(SliceLine {
            values,
            is_fed,
            ..crash
        });
        found
    }

    /// Nothing for a library's code, or for a check that a sanitizer has added.
    fn entry_of(&self, step: u32) -> Option<usize> {
        self.path.entry_of(self.flow.crashing.step(step).operation)
    }

    /// What a step of the slice does, each with the step that shows it.
    fn roles(&self, step: u32) -> [Option<(u32, StepRole)>; 2] {
        let (flow, attribution) = (self.flow, self.attribution);
        let Some(operation) = flow.crashing.operation(step) else {
            return [None; 2];
        };
        if let Some((entry, heap)) = attribution.heap_call(step) {
            let frees = heap == Heap::Free || heap == Heap::Reallocate && self.is_use_after_free;
            return [
                Some((
                    entry,
                    if frees {
                        StepRole::Frees
                    } else {
                        StepRole::Sizes
                    },
                )),
                None,
            ];
        }
        let is_own = attribution.is_own(step);
        if flow.parts_at(step) && is_own {
            let entered = self.first_line_after(step).map(|it| (it, StepRole::Enters));
            return [Some((step, StepRole::Branches)), entered];
        }
        let is_reading = attribution
            .site(step)
            .is_some_and(|it| attribution.calls_read(it));
        let role = match () {
            _ if is_lasting(flow.crashing, step) && (is_own || !is_reading) => {
                Some(StepRole::Stores)
            }
            _ if !is_own || attribution.is_saving(step) => None,
            _ if operation.is_choice() || operation.is_call() || operation.is_comparison() => None,
            _ => {
                let is_fetch = operation
                    .load
                    .is_some_and(|it| !is_local(flow.crashing, step, it));
                let is_worked_out = is_arithmetic(operation.instruction.mnemonic()) || is_fetch;
                (is_worked_out || overflow(flow, step).is_some()).then_some(StepRole::Computes)
            }
        };
        let read = reads::result(flow, attribution, self.slice, step);
        [
            read.map(|it| (it, StepRole::Reads)),
            role.map(|it| (step, it)),
        ]
    }

    /// The first step on a later line of its function that only the crashing run comes to after a
    /// branch.
    fn first_line_after(&self, branch: u32) -> Option<u32> {
        let (flow, attribution) = (self.flow, self.attribution);
        let site = |step| Some(&attribution.sites.all[attribution.site(step)?]);
        let (from, after) = (site(branch)?, flow.crashing.after(branch));
        let mut alone = after.take_while(|&it| flow.alignment.parted_at[it as usize] == branch);
        alone.find(|&step| {
            let here = site(step).filter(|_| attribution.is_own(step));
            here.is_some_and(|it| it.function == from.function && it.line > from.line)
        })
    }

    /// What a small helper does counts for the line that calls it too.
    fn choose(&self, chosen: &mut Chosen, step: u32, role: StepRole, reach: SliceDistance) {
        let overflow = overflow(self.flow, step).filter(|_| self.attribution.is_own(step));
        let inner = self.attribution.site(step);
        let merged = self.attribution.code(step).and_then(|it| it.merged);
        let sites = [inner, self.attribution.site_outside_helpers(step), merged];
        for site in sites.into_iter().flatten() {
            let new = (step, reach, overflow, Some(site) != inner);
            // Of several steps on one line, the last has the line's result.
            let order = |it: &(u32, SliceDistance, Option<i128>, bool)| {
                (it.2.is_none(), it.1.common, it.1.distance)
            };
            let known = chosen.entry((site, role)).or_insert(new);
            if order(&new) <= order(known) {
                *known = new;
            }
        }
    }

    fn values(&self, step: u32, role: StepRole, blocks: &[HeapBlocks; 2]) -> [Option<String>; 2] {
        let flow = self.flow;
        let sets_flags = |&it: &u32| {
            flow.crashing
                .operation(it)
                .is_some_and(|it| it.instruction.rflags_modified() != 0)
        };
        let makers = flow
            .dependencies(step)
            .iter()
            .filter(|it| it.link == DependencyKind::Register);
        let step = match role {
            StepRole::Branches => makers
                .map(|it| it.step)
                .max_by_key(|it| (sets_flags(it), *it)),
            StepRole::Enters | StepRole::Frees => None,
            _ => Some(step),
        };
        let runs = [
            (flow.clean, step.and_then(|it| flow.partner(it))),
            (flow.crashing, step),
        ];
        // Of a comparison, the side that differs is shown.
        let side = |side: usize| runs.map(|(trace, step)| Some(trace.compared(step?)?[side]));
        let compared = side(usize::from(side(0)[0] == side(0)[1]));
        [0, 1].map(|run| {
            let (trace, step) = (runs[run].0, runs[run].1?);
            match role {
                StepRole::Sizes => Some(blocks[run].size(step)?.to_string()),
                _ => Some(blocks[run].show(compared[run].or(trace.value(step))?, step)),
            }
        })
    }
}

/// The address that a step uses, or jumps to.
fn used_address(trace: &RunTrace, step: u32) -> Option<Value> {
    let operation = trace.operation(step)?;
    match operation.instruction.mnemonic() {
        Mnemonic::Div | Mnemonic::Idiv => None,
        _ if operation.is_indirect() => trace.content(step),
        _ => Some(Value::new(
            trace.span(step, operation.content_access()?).start,
            8,
        )),
    }
}

/// Whether a step writes memory that outlives its function.
fn is_lasting(trace: &RunTrace, step: u32) -> bool {
    (trace.operation(step).and_then(|it| it.store)).is_some_and(|it| !is_local(trace, step, it))
}

/// Whether one of a step's accesses is to its function's own variables.
fn is_local(trace: &RunTrace, step: u32, access: MemoryAccess) -> bool {
    let from_stack = (trace.span(step, access).start as u32).wrapping_sub(trace.step(step).stack);
    matches!(access.operand.base, Register::RSP | Register::RBP)
        && access.operand.index == Register::None
        && from_stack.cast_signed().unsigned_abs() < 1 << 20
}
