//! Reduces a run to counts and extremes as it goes, so that hundreds of runs can be kept.

use std::rc::Rc;

use crate::operation::Operand;
use crate::path::CrashPath;
use crate::trace::Value;
use crate::{CodeListing, Operation};

/// How the two sides of a comparison stood, and which way a branch went. Each is one bit.
pub mod seen {
    pub const EQUAL: u16 = 1;
    /// *Below* and *above* compare without a sign, and *less* and *greater* with one.
    pub const BELOW_LESS: u16 = 2;
    pub const BELOW_GREATER: u16 = 4;
    pub const ABOVE_LESS: u16 = 8;
    pub const ABOVE_GREATER: u16 = 16;
    pub const ONE_BELOW: u16 = 32;
    pub const ONE_ABOVE: u16 = 64;
    pub const TAKEN: u16 = 128;
    pub const NOT_TAKEN: u16 = 256;

    pub const BELOW: u16 = BELOW_LESS | BELOW_GREATER;
    pub const ABOVE: u16 = ABOVE_LESS | ABOVE_GREATER;
    pub const LESS: u16 = BELOW_LESS | ABOVE_LESS;
    pub const GREATER: u16 = BELOW_GREATER | ABOVE_GREATER;
    pub const UNEQUAL: u16 = BELOW | ABOVE;
}

/// All addresses count as this one value, so that the heap's layout tells no runs apart.
pub const ADDRESS: u64 = Value::ADDRESSES.start;

/// What one instruction did in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extremes {
    /// How often it ran, if it is a branch; otherwise 1 if it ran at all.
    pub count: u32,
    /// The bits of [`seen`].
    pub seen: u16,
    /// Of its [value](Operation::watched), without a sign.
    pub least: u64,
    pub greatest: u64,
}

const UNSEEN: Extremes = Extremes {
    count: 0,
    seen: 0,
    least: u64::MAX,
    greatest: 0,
};

/// For each entry of the crash's path.
pub type Profile = Vec<Extremes>;

/// Whether two runs went nearly the same way. A thread that waits may go round its loop a few times
/// more or less.
pub fn are_alike(one: &Profile, other: &Profile) -> bool {
    let apart = one
        .iter()
        .zip(other)
        .map(|(a, b)| u64::from(a.count.abs_diff(b.count)));
    apart.sum::<u64>() <= one.iter().map(|it| u64::from(it.count)).sum::<u64>() / 20
}

/// What to do with a part of a record. `start` is where an operation's slots begin in it.
enum Tally {
    Value {
        entry: usize,
        start: usize,
        operand: Operand,
    },
    Compare {
        start: usize,
        sides: [Operand; 2],
        is_test: bool,
    },
    Condition {
        entry: usize,
    },
}

struct BlockPlan {
    address: u64,
    tallies: Vec<Tally>,
    /// The entries in the block, and whether each one's executions are counted.
    entries: Vec<(usize, bool)>,
    /// The entry of a conditional jump at its end, and the address that follows that.
    jump: Option<(usize, u64)>,
    executions: u32,
}

#[derive(Clone, Default)]
struct ThreadState {
    relation: u16,
    jump: Option<(usize, u64)>,
}

pub struct Profiler {
    path: Rc<CrashPath>,
    plans: Vec<BlockPlan>,
    threads: Vec<ThreadState>,
    profile: Profile,
    /// For each entry, the first value other than 0 that it had in any run.
    pub not_zero: Vec<u64>,
}

impl Profiler {
    pub fn new(path: Rc<CrashPath>) -> Self {
        Self {
            plans: Vec::new(),
            threads: Vec::new(),
            profile: vec![UNSEEN; path.entries.len()],
            not_zero: vec![0; path.entries.len()],
            path,
        }
    }

    /// Takes whole records, as a log does.
    pub fn add(&mut self, thread: usize, mut words: &[u64], listing: &CodeListing) {
        for block in self.plans.len()..listing.blocks.len() {
            self.plans.push(plan(block, listing, &self.path));
        }
        if self.threads.len() <= thread {
            self.threads.resize(thread + 1, ThreadState::default());
        }
        let (state, profile) = (&mut self.threads[thread], &mut self.profile[..]);
        while let Some(&header) = words.first()
            && let Some(plan) = self.plans.get_mut(header as u32 as usize)
            && let Some((record, rest)) =
                words.split_at_checked(listing.blocks[header as u32 as usize].words)
        {
            words = rest;
            plan.executions = plan.executions.saturating_add(1);
            if let Some((entry, next)) = std::mem::replace(&mut state.jump, plan.jump) {
                profile[entry].seen |= match plan.address == next {
                    true => seen::NOT_TAKEN,
                    false => seen::TAKEN,
                };
            }
            for tally in &plan.tallies {
                match *tally {
                    Tally::Value {
                        entry,
                        start,
                        operand,
                    } => {
                        let raw = operand.read(record, start);
                        let value = if Value::ADDRESSES.contains(&raw) {
                            ADDRESS
                        } else {
                            raw
                        };
                        let extremes = &mut profile[entry];
                        if value < extremes.least {
                            extremes.least = value;
                        }
                        if value > extremes.greatest {
                            extremes.greatest = value;
                            if self.not_zero[entry] == 0 {
                                self.not_zero[entry] = raw;
                            }
                        }
                    }
                    Tally::Compare {
                        start,
                        sides: [left, right],
                        is_test,
                    } => {
                        let (a, b) = (left.read(record, start), right.read(record, start));
                        let (a, b) = if is_test { (a & b, 0) } else { (a, b) };
                        state.relation = relation(a, b, left.width());
                    }
                    Tally::Condition { entry } => profile[entry].seen |= state.relation,
                }
            }
        }
    }

    /// The profile of the run that has ended. The next one starts afresh.
    pub fn take(&mut self) -> Profile {
        let mut profile = std::mem::replace(&mut self.profile, vec![UNSEEN; self.not_zero.len()]);
        self.threads.clear();
        for plan in self.plans.iter_mut().filter(|it| it.executions > 0) {
            for &(entry, is_counted) in &plan.entries {
                let count = &mut profile[entry].count;
                *count = if is_counted {
                    count.saturating_add(plan.executions)
                } else {
                    1
                };
            }
            plan.executions = 0;
        }
        profile
    }
}

#[inline(always)]
fn relation(a: u64, b: u64, width: u32) -> u16 {
    let (a, b) = (a << (64 - width), b << (64 - width));
    if a == b {
        return seen::EQUAL;
    }
    let order = match (a < b, (a as i64) < b as i64) {
        (true, true) => seen::BELOW_LESS,
        (true, false) => seen::BELOW_GREATER,
        (false, true) => seen::ABOVE_LESS,
        (false, false) => seen::ABOVE_GREATER,
    };
    match (a.wrapping_sub(b) as i64) >> (64 - width) {
        -1 => order | seen::ONE_BELOW,
        1 => order | seen::ONE_ABOVE,
        _ => order,
    }
}

fn plan(block: usize, listing: &CodeListing, path: &CrashPath) -> BlockPlan {
    let block = &listing.blocks[block];
    let operation = |number: u32| -> &Operation { &listing.operations[number as usize] };
    let mut plan = BlockPlan {
        address: operation(block.operations[0]).instruction.ip(),
        tallies: Vec::new(),
        entries: Vec::new(),
        jump: None,
        executions: 0,
    };
    let mut next = 1;
    for (at, &number) in block.operations.iter().enumerate() {
        let (operation, start) = (operation(number), next);
        next += operation.slots;
        let Some(entry) = path.entry_of(number) else {
            continue;
        };
        plan.entries.push((entry, operation.is_branch()));
        if block.ends_in_fault && at + 1 == block.operations.len() {
            break;
        }
        if let Some(operand) = operation.watched() {
            plan.tallies.push(Tally::Value {
                entry,
                start,
                operand,
            });
        }
        if let Some(sides) = operation.compared() {
            let is_test = operation.is_test();
            plan.tallies.push(Tally::Compare {
                start,
                sides,
                is_test,
            });
        }
        if path.entries[entry].comparison.is_some() {
            plan.tallies.push(Tally::Condition { entry });
        }
        if operation.is_branch() && operation.is_conditional() {
            plan.jump = Some((entry, operation.instruction.next_ip()));
        }
    }
    plan
}
