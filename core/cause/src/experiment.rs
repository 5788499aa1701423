//! Chooses the instructions to change, and judges each change by the runs that it is tried on.
//!
//! The population says beforehand which runs a change can *touch*: those in which the changed
//! instruction would act differently. Only one that touches the crashing runs can stop them.

use std::collections::HashSet;

use iced_x86::{Mnemonic, Register};
use serde::{Deserialize, Serialize};
use unflip_core::explanation::StepRole;
use unflip_core::signature::Crash;

use crate::patch::{CodePatch, PatchKind, Relation};
use crate::path::{CrashPath, PathEntry};
use crate::population::{Population, Predicate, RunSet, share};
use crate::profile::{ADDRESS, seen};
use crate::sites::Sites;
use crate::{CodeListing, Operation, heap_stacks};

/// A change is tried on so many crashing runs, and if it stops them all on so many passing ones.
const SAMPLE: usize = 8;

pub struct Proposal {
    pub entry: usize,
    pub patch: CodePatch,
    /// Whether it only moves the edge of a check, and so leaves the check in force.
    pub is_slight: bool,
    touched: RunSet,
    /// The passing runs that it is judged against.
    controls: RunSet,
}

/// How a changed run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchedEnd {
    Exited {
        /// Whether its status and output are those of the unchanged run.
        is_as_before: bool,
        /// Whether it executed the instruction at which the result crashes, as often as the unchanged run.
        passed_crash: bool,
    },
    /// It shows nothing: it ran out of time, as a run that is past its crash may, or the crash did
    /// not come in the unchanged run either.
    Inconclusive,
    /// It crashed, or had to be ended before it did something new outside itself.
    Failed,
}

/// A change that stopped every crash that it was tried on.
#[derive(Clone, Debug)]
pub struct Remedy {
    pub entry: usize,
    pub patch: CodePatch,
    pub is_slight: bool,
    /// How many crashing runs it was tried on, and how many of those still came to the crash's place.
    pub stopped: u32,
    pub passed_crash: u32,
    /// The passing runs that it touches, and all that it is judged against.
    pub touched: [u32; 2],
    /// The passing runs that ended as before, and all that were tried.
    pub kept: [u32; 2],
}

/// A remedy that [mends something](Remedy::is_repair), as it is stored and tried on other files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    #[serde(flatten)]
    pub patch: CodePatch,
    pub is_slight: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repairs {
    pub list: Vec<Repair>,
    /// The module and offset of the instruction at which the unchanged program crashes.
    pub crash: Option<(String, u64)>,
}

impl Proposal {
    fn touched_passing(&self) -> [u32; 2] {
        [self.touched & self.controls, self.controls].map(|it| it.count())
    }

    /// Tries it by way of `run`, which is given the number of a run in the population.
    pub fn test<E>(
        &self,
        population: &Population,
        mut run: impl FnMut(&CodePatch, usize) -> Result<PatchedEnd, E>,
    ) -> Result<Option<Remedy>, E> {
        let mut remedy = Remedy {
            entry: self.entry,
            patch: self.patch.clone(),
            is_slight: self.is_slight,
            stopped: 0,
            passed_crash: 0,
            touched: self.touched_passing(),
            kept: [0; 2],
        };
        let mut inconclusive = 0;
        for number in spread(population.crashing & self.touched) {
            match run(&self.patch, number)? {
                PatchedEnd::Exited { passed_crash, .. } => {
                    remedy.stopped += 1;
                    remedy.passed_crash += u32::from(passed_crash);
                }
                // Such a run says nothing, but a change that makes most runs hang is no remedy.
                PatchedEnd::Inconclusive if inconclusive < remedy.stopped => inconclusive += 1,
                PatchedEnd::Inconclusive | PatchedEnd::Failed => return Ok(None),
            }
        }
        let touched_first =
            spread(self.controls & self.touched).chain(spread(self.controls.without(self.touched)));
        for number in touched_first.take(SAMPLE) {
            let end = run(&self.patch, number)?;
            let is_kept = matches!(end, PatchedEnd::Exited { is_as_before, .. } if is_as_before);
            remedy.kept[0] += u32::from(is_kept);
            remedy.kept[1] += 1;
        }
        Ok(Some(remedy))
    }
}

/// A sample that begins with the first run and covers them all evenly.
fn spread(runs: RunSet) -> impl Iterator<Item = usize> {
    runs.iter()
        .step_by((runs.count() as usize).div_ceil(SAMPLE).max(1))
}

impl Remedy {
    /// The share of the passing runs that it does not touch.
    pub fn untouched(&self) -> f64 {
        1.0 - share(self.touched)
    }

    /// Whether it only keeps runs away from the crash. It does more if a check stays in force, or
    /// if the code that crashed still runs.
    pub fn is_gate(&self) -> bool {
        !self.is_slight && self.passed_crash < self.stopped
    }

    /// Whether it mends something: it is no gate, and touches only a minority of the passing runs.
    pub fn is_repair(&self) -> bool {
        !self.is_gate() && self.untouched() > 0.5 && self.kept[0] > 0
    }
}

/// The changes that could stop every crash, those that touch the fewest passing runs first.
/// `needed` are the entries that the crash depends on, and `not_zero` has a value for each entry.
pub fn propose(
    path: &CrashPath,
    population: &Population,
    (listing, sites): (&CodeListing, &Sites),
    needed: &HashSet<usize>,
    not_zero: &[u64],
) -> Vec<Proposal> {
    let operation = |entry: usize| &listing.operations[path.entries[entry].operation as usize];
    let (mut all, nearest) = (Vec::new(), population.nearest_passing());
    for (entry, on_path) in path.entries.iter().enumerate() {
        // Such a change would only hide the error, or leave out the call that has it.
        if path.detector == Some(entry) || on_path.is_on_stack {
            continue;
        }
        let reached = population.runs_with(entry, Predicate::Runs);
        let comparison = on_path.comparison.map(|it| (it, operation(it)));
        let mut changes = slight_changes(entry, operation(entry), comparison);
        let slight = changes.len();
        if on_path.site != path.crash_site {
            let value = needed.contains(&entry).then_some(not_zero[entry].max(1));
            changes.extend(
                blunt_changes(operation(entry), value)
                    .into_iter()
                    .map(|it| (entry, it.0, it.1)),
            );
        }
        for (at, (changed, kind, predicate)) in changes.into_iter().enumerate() {
            let touched = population.runs_with(entry, predicate);
            let place = &sites.code[path.entries[changed].operation as usize].place;
            let Some((module, offset)) = place.clone().filter(|_| touched.contains(0)) else {
                continue;
            };
            let asked = if predicate == Predicate::Runs {
                population.passing
            } else {
                reached
            };
            if (asked & population.passing).without(touched).count() == 0 {
                continue;
            }
            // A run that is refused anyway stays so under almost any change. So a change is judged
            // against whichever kind of passing run it touches most.
            let share_touched = |runs: &RunSet| {
                f64::from((touched & *runs).count()) / f64::from(runs.count().max(1))
            };
            let kinds = [population.accepted, nearest, population.passing].map(|it| asked & it);
            let controls = (kinds.into_iter())
                .max_by(|a, b| share_touched(a).total_cmp(&share_touched(b)))
                .unwrap_or_default();
            all.push(Proposal {
                entry: changed,
                patch: CodePatch {
                    module,
                    offset,
                    kind,
                },
                is_slight: at < slight,
                touched,
                controls,
            });
        }
    }
    let missed = |it: &Proposal| population.crashing.without(it.touched).count();
    all.retain(|it| 10 * missed(it) <= population.crashing.count());
    all.sort_by(|a, b| share(a.touched_passing()).total_cmp(&share(b.touched_passing())));
    all
}

/// Changes that may make the crash's block larger, where a sanitizer says that it was allocated.
/// Any overflow of the block can be stopped so, which says nothing about the faulty line. But it
/// does show which crashes have come from too small a block.
pub fn enlargements(
    path: &CrashPath,
    population: &Population,
    (listing, sites): (&CodeListing, &Sites),
    crash: &Crash,
) -> Vec<Proposal> {
    let allocation = heap_stacks::lines(crash, sites)
        .into_iter()
        .find(|it| it.role == StepRole::Sizes);
    let proposal = |(entry, on_path): (usize, &PathEntry)| {
        let operation = &listing.operations[on_path.operation as usize];
        let is_number = !population
            .runs_with(entry, Predicate::AtLeast(ADDRESS))
            .contains(0);
        let gives_value = operation.watched().is_some()
            && !operation.is_comparison()
            && operation.store.is_none();
        let is_wanted = gives_value && is_number;
        let (module, offset) = sites.code[on_path.operation as usize]
            .place
            .clone()
            .filter(|_| is_wanted)?;
        // Another crashing file may need still more, so only the result has to stop.
        let controls = population.runs_with(entry, Predicate::Runs) & population.passing;
        let touched = controls | RunSet::RESULT;
        Some(Proposal {
            entry,
            patch: CodePatch {
                module,
                offset,
                kind: PatchKind::Larger,
            },
            is_slight: false,
            touched,
            controls,
        })
    };
    // The size may have been worked out at any line of the stack.
    let lines = (allocation.into_iter()).flat_map(|it| [it.site].into_iter().chain(it.callers));
    let on_line = |site| (path.entries.iter().enumerate()).filter(move |it| it.1.site == site);
    Vec::from_iter(
        lines
            .flat_map(on_line)
            .filter_map(proposal)
            .take(2 * SAMPLE),
    )
}

/// Each has the entry to change, and what a run must do at `entry` to be touched.
fn slight_changes(
    entry: usize,
    operation: &Operation,
    comparison: Option<(usize, &Operation)>,
) -> Vec<(usize, PatchKind, Predicate)> {
    let instruction = &operation.instruction;
    if let Some((relation, (compared, comparison))) = Relation::of(instruction).zip(comparison) {
        let change = |&other: &Relation| {
            let differing = relation.bits() ^ other.bits();
            (
                entry,
                PatchKind::Condition(other),
                Predicate::Sees(differing),
            )
        };
        let mut changes = Vec::from_iter(relation.neighbours().iter().map(change));
        // The first of those moves the edge to one side of the constant, and this to the other.
        if !changes.is_empty() && comparison.constant().is_some() && !comparison.is_test() {
            let holds = |bits: u16| relation.bits() & bits != 0;
            changes.push(match holds(seen::EQUAL) == holds(seen::BELOW_LESS) {
                true => (
                    compared,
                    PatchKind::Constant(1),
                    Predicate::Sees(seen::ONE_ABOVE),
                ),
                false => (
                    compared,
                    PatchKind::Constant(-1),
                    Predicate::Sees(seen::ONE_BELOW),
                ),
            });
        }
        return changes;
    }
    // A compiler checks a range by subtracting its start, so a value just before that gives -1.
    let is_sum =
        instruction.memory_index() == Register::None && !instruction.is_ip_rel_memory_operand();
    let more = match instruction.mnemonic() {
        Mnemonic::Lea if is_sum => Some(1),
        Mnemonic::Add => operation.constant().map(|_| 1),
        Mnemonic::Sub => operation.constant().map(|_| -1),
        _ => None,
    };
    let change = more.zip(operation.watched()).map(|(more, value)| {
        (
            entry,
            PatchKind::Constant(more),
            Predicate::AtLeast(u64::MAX >> (64 - value.width())),
        )
    });
    Vec::from_iter(change)
}

/// `not_zero` is given if the crash depends on the instruction.
fn blunt_changes(operation: &Operation, not_zero: Option<u64>) -> Vec<(PatchKind, Predicate)> {
    if operation.is_branch() && operation.is_conditional() {
        return vec![
            (PatchKind::Always, Predicate::Sees(seen::NOT_TAKEN)),
            (PatchKind::Skip, Predicate::Sees(seen::TAKEN)),
        ];
    }
    let Some(value) = not_zero else {
        return Vec::new();
    };
    let is_store = operation.store.is_some() && !operation.instruction.is_stack_instruction();
    let gives_value = operation.watched().is_some() && !operation.is_comparison();
    let changes = [
        (is_store || operation.is_call()).then_some((PatchKind::Skip, Predicate::Runs)),
        gives_value.then_some((PatchKind::NotZero(value), Predicate::AtMost(0))),
    ];
    Vec::from_iter(changes.into_iter().flatten())
}
