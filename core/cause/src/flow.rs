//! Where each step of the crashing run got its inputs, and whether they differ in the clean run.
//!
//! No instruction is modelled. A value differs if the two logs say so, which also holds after a
//! table lookup or a decompressor. Only what is not logged, such as a vector, goes by its inputs.

use std::collections::HashMap;
use std::ops::Range;

use iced_x86::{Code, Register};

use super::align::StepPairing;
use super::blocks::ARGUMENTS;
use super::trace::{NONE, RunTrace};
use crate::{Operation, REGISTERS, register_number};

/// Of a longer write, only this many bytes are tracked.
const LONGEST_WRITE: u64 = 1 << 20;
/// Of a longer read, only this many bytes are looked up.
const LONGEST_READ: u64 = 4096;
/// Writers are tracked for this many pages of a run, which take 1 KiB each.
const MOST_PAGES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum StepState {
    Same,
    Differs,
    /// Only the crashing run has this step.
    Alone,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DependencyKind {
    Register,
    Memory,
    /// It chose the memory that the step touches.
    Address,
    /// It is a branch that went the other way in the clean run, and decides whether the step runs
    /// or what its input is.
    Control,
    /// It is a store that only the clean run makes, and so a step of that run.
    Missing,
    /// It made an argument of a call, counted from 0.
    Argument(u8),
}

#[derive(Clone, Copy)]
pub struct Dependency {
    pub step: u32,
    pub link: DependencyKind,
    pub differs: bool,
}

pub struct Flow<'a> {
    pub crashing: &'a RunTrace<'a>,
    pub clean: &'a RunTrace<'a>,
    pub alignment: StepPairing,
    states: Vec<StepState>,
    dependencies: Vec<Dependency>,
    /// Where each step's sources end.
    ends: Vec<u32>,
}

/// The last step to write each register and byte of one run.
struct Writers {
    /// For each thread. The value is that of a general register.
    registers: Vec<[(u32, u64); REGISTERS]>,
    pages: HashMap<u64, Box<[u32; PAGE as usize]>>,
    /// By its address on the stack.
    saved: HashMap<u64, SavedRegister>,
}

/// A register that a function has pushed, to give it back to its caller as it was.
struct SavedRegister {
    number: usize,
    push: u32,
    writer: u32,
}

const PAGE: u64 = 256;

impl Writers {
    fn new(threads: usize) -> Self {
        Self {
            registers: vec![[(NONE, 0); REGISTERS]; threads],
            pages: HashMap::new(),
            saved: HashMap::new(),
        }
    }

    fn note(&mut self, trace: &RunTrace, step: u32) {
        let Some(operation) = trace.operation(step) else {
            return;
        };
        let restored = self.save_or_restore(trace, step, operation);
        let registers = &mut self.registers[trace.step(step).thread as usize];
        bits(operation.writes).for_each(|number| registers[number].0 = step);
        if let Some(saved) = restored {
            registers[saved.number].0 = saved.writer;
        }
        for (register, value) in trace.results(step).filter(|_| !operation.is_comparison()) {
            if let Some(number) = register_number(register) {
                registers[number].1 = value.bits;
            }
        }
        let written = operation.store.map(|store| trace.span(step, store));
        for (page, within) in pieces(written.unwrap_or_default(), LONGEST_WRITE) {
            let fresh = || Box::new([NONE; PAGE as usize]);
            // Once there is little room, it is kept for single values.
            let is_bulk = within.len() == PAGE as usize;
            if self.pages.len() < MOST_PAGES >> u8::from(is_bulk) || self.pages.contains_key(&page)
            {
                self.pages.entry(page).or_insert_with(fresh)[within].fill(step);
            }
        }
    }

    /// A call that only saves and restores a register has no part in its value, so the register gets its
    /// earlier writer back. Otherwise the value would seem to depend on whatever led to that call.
    fn save_or_restore(
        &mut self,
        trace: &RunTrace,
        step: u32,
        operation: &Operation,
    ) -> Option<SavedRegister> {
        let instruction = &operation.instruction;
        let register = match instruction.code() {
            Code::Push_r64 | Code::Pop_r64 => instruction.op0_register(),
            Code::Leaveq => Register::RBP,
            _ => return None,
        };
        let number = register_number(register)?;
        if let Some(store) = operation.store {
            let writer = self.registers[trace.step(step).thread as usize][number].0;
            let saved = SavedRegister {
                number,
                push: step,
                writer,
            };
            self.saved.insert(trace.span(step, store).start, saved);
            return None;
        }
        let (slot, mut writers) = (trace.span(step, operation.load?), Vec::new());
        let saved = self.saved.remove(&slot.start)?;
        // An overflow of the stack may have written there since.
        self.of(slot, &mut writers);
        (saved.number == number && writers == [saved.push]).then_some(saved)
    }

    /// The different steps that wrote the bytes.
    fn of(&self, bytes: Range<u64>, found: &mut Vec<u32>) {
        found.clear();
        for (page, within) in pieces(bytes, LONGEST_READ) {
            for &writer in self.pages.get(&page).map_or(&[][..], |it| &it[within]) {
                if writer != NONE && found.last() != Some(&writer) {
                    found.push(writer);
                }
            }
        }
    }
}

fn pieces(bytes: Range<u64>, most: u64) -> impl Iterator<Item = (u64, Range<usize>)> {
    let (mut at, end) = (bytes.start, bytes.end.min(bytes.start.saturating_add(most)));
    std::iter::from_fn(move || {
        let (page, first) = (at / PAGE, at % PAGE);
        let length = (PAGE - first).min(end - at);
        at += length;
        (length > 0).then_some((page, first as usize..(first + length) as usize))
    })
}

fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = set.trailing_zeros() as usize;
        set &= set.wrapping_sub(1);
        (lowest < 64).then_some(lowest)
    })
}

impl<'a> Flow<'a> {
    /// The steps for which `takes_arguments` holds also depend on the steps that set a call's
    /// arguments.
    pub fn new(
        crashing: &'a RunTrace,
        clean: &'a RunTrace,
        takes_arguments: impl Fn(u32) -> bool,
    ) -> Self {
        let threads = crashing.threads.len().max(clean.threads.len());
        let mut builder = FlowBuilder {
            flow: Self {
                crashing,
                clean,
                alignment: StepPairing::of(crashing, clean),
                states: Vec::with_capacity(crashing.steps.len()),
                dependencies: Vec::new(),
                ends: Vec::with_capacity(crashing.steps.len()),
            },
            ours: Writers::new(threads),
            theirs: Writers::new(threads),
            counterparts: vec![NONE; clean.steps.len()],
            found: Vec::new(),
        };
        for step in 0..crashing.steps.len() as u32 {
            builder.add(step, takes_arguments(step));
        }
        builder.flow
    }

    pub fn state(&self, step: u32) -> StepState {
        self.states[step as usize]
    }

    pub fn partner(&self, step: u32) -> Option<u32> {
        Some(self.alignment.partner[step as usize]).filter(|&it| it != NONE)
    }

    pub fn dependencies(&self, step: u32) -> &[Dependency] {
        let start = (step as usize).checked_sub(1).map_or(0, |it| self.ends[it]);
        let end = self.ends.get(step as usize);
        &self.dependencies[start as usize..end.map_or(self.dependencies.len(), |&it| it as usize)]
    }

    /// Whether the runs go different ways after this step.
    pub fn parts_at(&self, step: u32) -> bool {
        self.alignment.detours.contains_key(&step)
    }

    /// Whether the two runs touch different memory here.
    pub fn is_displaced(&self, step: u32) -> bool {
        let pair = self.crashing.operation(step).zip(self.partner(step));
        pair.is_some_and(|(operation, partner)| {
            let mut accesses = operation.load.into_iter().chain(operation.store);
            accesses.any(|it| self.crashing.span(step, it) != self.clean.span(partner, it))
        })
    }

    /// Whether the logged values differ, if any are logged.
    pub fn values_differ(&self, step: u32) -> Option<bool> {
        let partner = self.partner(step)?;
        let content = self.crashing.content(step).zip(self.clean.content(partner));
        let results = self.crashing.results(step).zip(self.clean.results(partner));
        let pairs = results.map(|((_, a), (_, b))| (a, b)).chain(content);
        pairs.map(|(a, b)| a != b).reduce(|a, b| a || b)
    }
}

struct FlowBuilder<'a> {
    flow: Flow<'a>,
    ours: Writers,
    theirs: Writers,
    /// For each step of the clean run, the crashing run's.
    counterparts: Vec<u32>,
    found: Vec<u32>,
}

impl FlowBuilder<'_> {
    fn add(&mut self, step: u32, takes_arguments: bool) {
        let (crashing, clean) = (self.flow.crashing, self.flow.clean);
        let partner = self.flow.partner(step);
        let operation = crashing.operation(step);
        if let Some(operation) = operation {
            bits(operation.reads)
                .for_each(|it| self.add_register(step, it, DependencyKind::Register));
            bits(operation.addressing)
                .for_each(|it| self.add_register(step, it, DependencyKind::Address));
            self.add_memory(step, operation);
        }
        let branch = self.flow.alignment.parted_at[step as usize];
        let state = match branch {
            NONE if partner.is_some() && self.differs(step) => StepState::Differs,
            NONE => StepState::Same,
            _ => StepState::Alone,
        };
        self.link(branch, DependencyKind::Control, true);
        for (at, register) in ARGUMENTS
            .into_iter()
            .enumerate()
            .filter(|_| takes_arguments)
        {
            self.add_register(step, register, DependencyKind::Argument(at as u8));
        }
        self.flow.states.push(state);
        self.flow.ends.push(self.flow.dependencies.len() as u32);

        self.ours.note(crashing, step);
        if let Some(partner) = partner {
            self.counterparts[partner as usize] = step;
            self.theirs.note(clean, partner);
        }
        if operation.is_some_and(Operation::is_choice) {
            let detour = self.flow.alignment.detours.get(&step);
            (detour.into_iter().flatten()).for_each(|&it| self.theirs.note(clean, it));
        }
    }

    fn differs(&self, step: u32) -> bool {
        let flow = &self.flow;
        let is_store = flow
            .crashing
            .operation(step)
            .is_some_and(|it| it.store.is_some());
        let by_inputs = || flow.dependencies(step).iter().any(|it| it.differs);
        flow.values_differ(step).unwrap_or_else(by_inputs) || is_store && flow.is_displaced(step)
    }

    fn link(&mut self, step: u32, link: DependencyKind, differs: bool) {
        if step != NONE {
            self.flow.dependencies.push(Dependency {
                step,
                link,
                differs,
            });
        }
    }

    fn is_unusual(&self, step: u32) -> bool {
        step != NONE && self.flow.state(step) != StepState::Same
    }

    fn add_register(&mut self, step: u32, number: usize, link: DependencyKind) {
        let thread = self.flow.crashing.step(step).thread as usize;
        let (writer, ours) = self.ours.registers[thread][number];
        let (their_writer, theirs) = self.theirs.registers[thread][number];
        if self.flow.partner(step).is_none() {
            return self.link(writer, link, self.is_unusual(writer));
        }
        let may_differ = number >= 16 || ours != theirs;
        self.link(writer, link, may_differ && self.is_unusual(writer));
        if may_differ && their_writer != NONE && !self.is_unusual(writer) {
            let branch = self.flow.alignment.skipped_at[their_writer as usize];
            self.link(branch, DependencyKind::Control, true);
        }
    }

    fn add_memory(&mut self, step: u32, operation: &Operation) {
        let Some(load) = operation.load else {
            return;
        };
        let (crashing, clean) = (self.flow.crashing, self.flow.clean);
        let partner = self.flow.partner(step);
        let content = crashing.content(step);
        let is_equal = content.is_some() && partner.is_some_and(|it| clean.content(it) == content);
        let mut found = std::mem::take(&mut self.found);
        self.ours.of(crashing.span(step, load), &mut found);
        // A wide load has many writers, of which those that differ matter.
        let (latest, start) = (found.iter().copied().max(), self.flow.dependencies.len());
        found.retain(|&it| !is_equal && self.is_unusual(it));
        (found.iter().take(4)).for_each(|&it| self.link(it, DependencyKind::Memory, true));
        if found.is_empty() {
            self.link(latest.unwrap_or(NONE), DependencyKind::Memory, false);
        }
        if let Some(partner) = partner.filter(|_| !is_equal) {
            self.theirs.of(clean.span(partner, load), &mut found);
            let is_displaced = self.flow.is_displaced(step);
            for &writer in found.iter().take(4) {
                let counterpart = self.counterparts[writer as usize];
                let is_known =
                    (self.flow.dependencies[start..].iter()).any(|it| it.step == counterpart);
                if counterpart == NONE {
                    self.link(writer, DependencyKind::Missing, true);
                } else if !is_known && !is_displaced && self.is_unusual(counterpart) {
                    // The crashing run made this store too, but somewhere else.
                    self.link(counterpart, DependencyKind::Memory, true);
                }
            }
        }
        self.found = found;
    }
}
