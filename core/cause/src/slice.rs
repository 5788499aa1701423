//! The steps that the crash depends on, and how far from it each lies.
//!
//! The slice follows what differs between the runs. It also goes a short way along values that are
//! the same in both, since a survivor may only expose a value that was wrong already.

use std::cmp::Reverse;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BinaryHeap, HashSet};
use std::ops::Range;

use iced_x86::Mnemonic;

use super::attribution::Attribution;
use super::flow::{Dependency, DependencyKind, Flow, StepState};
use super::sites::Heap;
use super::trace::{NONE, Value};

/// Where AddressSanitizer notes which bytes may be used. Nothing else is ever mapped there.
pub const SHADOW: Range<u64> = 0x7fff_8000..0x1000_7fff_8000;
/// The distance from one line to the next.
pub const LINE: u32 = 10;
const FARTHEST: u32 = 30 * LINE;
/// How many lines the slice follows a value that is the same in both runs.
const COMMON_LINES: u32 = 4;
/// A library's check may fail this many calls below the target's own code. Deeper ones report it.
const CHECKING_FRAMES: usize = 3;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SliceDistance {
    /// Zero if every value on the path from the crash differs between the runs; else one more than
    /// the number of lines at which it does not.
    pub common: u32,
    pub distance: u32,
    /// Whether the path from the crash leads through memory that another line wrote.
    pub is_stored: bool,
    /// The line that the path from the crash has reached.
    site: Option<usize>,
}

pub struct Slice {
    /// The last step of the target's own.
    pub crash: u32,
    pub steps: BTreeMap<u32, SliceDistance>,
    /// Stores that only the clean run makes, by their steps there.
    pub missing: BTreeMap<u32, SliceDistance>,
}

struct Slicer<'a> {
    flow: &'a Flow<'a>,
    attribution: &'a Attribution<'a>,
    queue: BinaryHeap<Reverse<(SliceDistance, u32)>>,
    /// The lines that the slice has reached.
    sites: HashSet<Option<usize>>,
    slice: Slice,
}

impl Slice {
    /// `last` is the step at which the run ended, and `crash` the own step that led there.
    pub fn of(flow: &Flow, attribution: &Attribution, last: u32, crash: u32) -> Self {
        let mut walk = Slicer {
            flow,
            attribution,
            queue: BinaryHeap::new(),
            sites: HashSet::new(),
            slice: Self {
                crash,
                steps: BTreeMap::new(),
                missing: BTreeMap::new(),
            },
        };
        walk.start(last, crash);
        while let Some(Reverse((reach, step))) = walk.queue.pop() {
            if let Entry::Vacant(slot) = walk.slice.steps.entry(step) {
                slot.insert(reach);
                walk.sites.insert(reach.site);
                walk.expand(step, reach);
            }
        }
        walk.slice
    }
}

/// Whether the processor refused the step, as opposed to the program giving up.
pub fn is_refused(flow: &Flow, last: u32) -> bool {
    let operation = flow.crashing.fault.and(flow.crashing.operation(last));
    operation.is_some_and(|it| {
        let is_division = matches!(it.instruction.mnemonic(), Mnemonic::Div | Mnemonic::Idiv);
        is_division || it.is_indirect() || it.content_access().is_some()
    }) && !flow.crashing.raised_itself
}

impl Slicer<'_> {
    fn start(&mut self, last: u32, crash: u32) {
        let (flow, trace) = (self.flow, self.flow.crashing);
        let reach = SliceDistance {
            common: 0,
            distance: 0,
            is_stored: false,
            site: self.attribution.site(crash),
        };
        let is_refused = is_refused(flow, last);
        let is_store = trace
            .operation(last)
            .is_some_and(|it| it.store.is_some() && !it.is_indirect());
        for &dependency in flow.dependencies(last) {
            if dependency.link == DependencyKind::Control
                || is_refused && (!is_store || dependency.link != DependencyKind::Register)
            {
                self.follow(last, dependency, reach);
            }
        }
        if is_refused {
            return;
        }
        // The checks that made the program give up are the last before each call on its stack.
        let calls: Vec<_> = trace
            .call_chain(last)
            .take_while(|&it| it > crash)
            .collect();
        let outermost = calls.into_iter().rev().take(CHECKING_FRAMES);
        for call in [crash].into_iter().chain(outermost) {
            let depth = trace.step(call).depth;
            let in_frame = (trace.before(call).take(4096))
                .take_while(|&it| trace.step(it).depth >= depth)
                .filter(|&it| trace.step(it).depth == depth);
            let is_branch = |&it: &u32| {
                (trace.operation(it)).is_some_and(|it| it.is_choice() && !it.is_indirect())
            };
            for branch in in_frame.filter(is_branch).take(2) {
                let is_near = call != crash || self.attribution.site(branch) == reach.site;
                if is_near || trace.before(call).find(is_branch) == Some(branch) {
                    self.queue.push(Reverse((reach, branch)));
                }
            }
        }
        let found = [
            Some(crash),
            self.poison_seen(last, crash),
            self.earlier_free(last),
        ];
        (self.queue).extend(
            found
                .into_iter()
                .flatten()
                .map(|step| Reverse((reach, step))),
        );
    }

    /// Where a library function under AddressSanitizer first sees memory that it may not use.
    fn poison_seen(&self, last: u32, crash: u32) -> Option<u32> {
        let trace = self.flow.crashing;
        trace
            .after(crash)
            .take_while(|&it| it < last)
            .find(|&step| {
                let load = trace.operation(step).and_then(|it| it.load);
                load.is_some_and(|it| SHADOW.contains(&trace.span(step, it).start))
                    && trace
                        .content(step)
                        .is_some_and(|it| it.bits & 0x8080_8080_8080_8080 != 0)
            })
    }

    /// If the run ends in `free`, the last call before that with the same block.
    fn earlier_free(&self, last: u32) -> Option<u32> {
        let block = |step: u32| {
            (self.attribution.heap_call(step)).filter(|&it| it == (step, Heap::Free))?;
            let mut dependencies = self.flow.dependencies(step).iter();
            self.flow.crashing.value(
                dependencies
                    .find(|it| it.link == DependencyKind::Argument(0))?
                    .step,
            )
        };
        let (entry, _) = self.attribution.heap_call(last)?;
        let freed = block(entry)?;
        (0..entry).rev().find(|&it| block(it) == Some(freed))
    }

    fn expand(&mut self, step: u32, reach: SliceDistance) {
        let flow = self.flow;
        let is_argument =
            |dependency: &Dependency| matches!(dependency.link, DependencyKind::Argument(_));
        if let Some((entry, heap)) = self.attribution.heap_call(step)
            && self.attribution.anchor(step) != Some(self.slice.crash)
            && self.explains_itself(entry, heap, reach)
        {
            let is_size = |dependency: &&Dependency| match (dependency.link, heap.size()) {
                (DependencyKind::Argument(at), Some(size)) => size.contains(&at),
                (DependencyKind::Argument(at), None) => at == 0 && dependency.differs,
                (link, _) => link == DependencyKind::Control,
            };
            let dependencies = flow.dependencies(entry).iter().filter(is_size);
            return dependencies.for_each(|&dependency| self.follow(entry, dependency, reach));
        }
        // Where the runs differ in an address, the memory there is of interest although the same.
        let is_lookup = flow.is_displaced(step) && reach.distance <= 2 * LINE;
        let follows_common =
            flow.state(step) == StepState::Alone || reach.common > 0 || reach.distance == 0;
        // A difference that no logged value accounts for has come through one that is not logged.
        let is_choice = flow
            .crashing
            .operation(step)
            .is_none_or(|it| it.is_choice() || it.is_call());
        let is_different = match flow.state(step) {
            StepState::Same => {
                reach.common == 0 && flow.values_differ(step).is_none() && !is_choice
            }
            state => state == StepState::Differs,
        };
        let is_unaccounted = is_different && flow.dependencies(step).iter().all(|it| !it.differs);
        // A pointer that has been moved too far is of interest for the block that it began in.
        let is_pointer = |step| flow.crashing.value(step).is_some_and(Value::is_pointer);
        let is_moved = !reach.is_stored && is_pointer(step);
        let is_base = |dependency: &Dependency| is_moved && is_pointer(dependency.step);
        for &(mut dependency) in flow.dependencies(step) {
            dependency.differs |= is_unaccounted
                && matches!(
                    dependency.link,
                    DependencyKind::Register | DependencyKind::Memory
                )
                && flow.partner(dependency.step).is_some()
                && flow.values_differ(dependency.step).is_none();
            let is_wanted = match dependency.link {
                _ if is_argument(&dependency) => step == self.slice.crash,
                _ if dependency.differs => true,
                DependencyKind::Memory => follows_common || is_lookup,
                DependencyKind::Address => reach.distance == 0 || is_base(&dependency),
                _ => follows_common || is_base(&dependency),
            };
            if is_wanted {
                self.follow(step, dependency, reach);
            }
        }
    }

    /// Whether a call of the allocator is accounted for without a look at the allocator's state.
    fn explains_itself(&self, entry: u32, heap: Heap, reach: SliceDistance) -> bool {
        let size_differs = |size: &[u8]| {
            (self.flow.dependencies(entry).iter()).any(|it| {
                it.differs && matches!(it.link, DependencyKind::Argument(at) if size.contains(&at))
            })
        };
        match heap.size() {
            Some(size) if reach.common == 0 && self.flow.partner(entry).is_some() => {
                size_differs(size)
            }
            _ => true,
        }
    }

    fn follow(&mut self, from: u32, dependency: Dependency, reach: SliceDistance) {
        let Dependency { step, link, .. } = dependency;
        if link == DependencyKind::Missing {
            let reach = SliceDistance {
                is_stored: true,
                ..reach
            };
            self.slice.missing.entry(step).or_insert(reach);
            let branch = Dependency {
                step: self.flow.alignment.skipped_at[step as usize],
                link: DependencyKind::Control,
                differs: true,
            };
            return self.follow(from, branch, reach);
        }
        // A block's neighbours and the allocator's lists were written by unrelated calls.
        let enters_heap = |(entry, heap)| {
            matches!(heap, Heap::Allocate(_))
                && self
                    .attribution
                    .heap_call(from)
                    .is_none_or(|it| it.0 != entry)
        };
        if step == NONE
            || link == DependencyKind::Memory
                && !dependency.differs
                && self.attribution.heap_call(step).is_some_and(enters_heap)
        {
            return;
        }
        let site = match self.attribution.is_saving(step) {
            true => reach.site,
            false => self.attribution.site(step),
        };
        let is_other_line = site != reach.site;
        // A running total is no further from the crash for having gone round its loop.
        let lines = u32::from(is_other_line && !self.sites.contains(&site));
        let is_common = reach.common > 0 || !dependency.differs;
        let next = SliceDistance {
            common: if is_common {
                reach.common.max(1) + lines
            } else {
                0
            },
            distance: reach.distance + lines * LINE,
            is_stored: reach.is_stored || link == DependencyKind::Memory && is_other_line,
            site,
        };
        if next.distance <= FARTHEST
            && next.common <= COMMON_LINES + 1
            && !self.slice.steps.contains_key(&step)
        {
            self.queue.push(Reverse((next, step)));
        }
    }
}
