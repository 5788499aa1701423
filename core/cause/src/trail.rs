//! A ranking as an explanation: the suspects with their evidence, and the trail that they lie on.

use std::cmp::Reverse;

use unflip_core::Mask;
use unflip_core::explanation::{Explanation, Site, StepRole, Suspect, TrailStep};

use crate::population::{Predicate, Separation};
use crate::rank::{Evidence, RankedLine, Ranking};
use crate::slice_lines::SliceLine;
use crate::storage::{self, Storage};
use crate::{Operation, sentences};

const LONGEST_TRAIL: usize = 16;
/// So many of its lines are those that first read a survivor.
const MOST_READS: usize = 4;
/// A weaker separation is not told beside an experiment or a sanitizer's word.
const WORTH_TELLING: f64 = 0.25;
/// Of what one line does, the first of these is shown.
const ROLES: [StepRole; 10] = {
    use StepRole::*;
    [
        Crashes, Frees, Sizes, Branches, Passes, Stores, Skips, Reads, Enters, Computes,
    ]
};

/// What only the target's files can say.
pub trait DebugInformation {
    fn source(&self, site: &Site) -> Option<String>;
    /// The variable in the first of these places that holds one, for an operation of the listing.
    fn variable(&self, operation: u32, places: &[(u64, Storage)]) -> Option<String>;
}

pub fn compose(
    evidence: &Evidence,
    ranking: &Ranking,
    debug: &dyn DebugInformation,
) -> Explanation {
    let (lines, composer) = (&ranking.lines, Composer { evidence, debug });
    let line_at = |site: usize| lines.iter().position(|it| it.site == site);
    let first_read = |(survivors, slice): &(Option<Mask>, crate::SliceLines)| {
        let reads = slice
            .lines
            .iter()
            .filter(|it| it.role == StepRole::Reads && survivors.is_some());
        line_at(reads.min_by_key(|it| (it.position, !it.is_outer))?.site)
    };
    let reads = Vec::from_iter(
        evidence
            .slices
            .iter()
            .filter_map(first_read)
            .take(MOST_READS),
    );
    let sliced = (0..lines.len()).filter(|&it| !lines[it].in_slices.is_empty());
    let wanted = ranking
        .suspects
        .iter()
        .copied()
        .chain(line_at(evidence.path.crash_site));
    let mut chosen = Vec::new();
    for at in wanted.chain(reads.iter().copied()).chain(sliced) {
        chosen.extend((!chosen.contains(&at) && chosen.len() < LONGEST_TRAIL).then_some(at));
    }
    let step = |at: usize| {
        (
            at,
            composer.step(
                &lines[at],
                reads.contains(&at) && !ranking.suspects.contains(&at),
            ),
        )
    };
    let mut steps = Vec::from_iter(chosen.into_iter().map(step));
    steps.sort_by_key(|(at, (position, step))| (step.role == StepRole::Crashes, *position, *at));
    let suspect = |at: &usize| {
        let place = steps.iter().position(|it| it.0 == *at)?;
        let (_, (_, step)) = &steps[place];
        Some(Suspect {
            site: step.site.clone(),
            role: step.role,
            reason: composer.reason(&lines[*at], step),
            step: place as u32,
        })
    };
    Explanation {
        suspects: ranking.suspects.iter().filter_map(suspect).collect(),
        sure: ranking.is_sure,
        trail: steps.into_iter().map(|(_, (_, step))| step).collect(),
        ..Explanation::default()
    }
}

struct Composer<'a> {
    evidence: &'a Evidence<'a>,
    debug: &'a dyn DebugInformation,
}

impl Composer<'_> {
    fn operation(&self, entry: usize) -> &Operation {
        &self.evidence.listing.operations[self.evidence.path.entries[entry].operation as usize]
    }

    /// Also returns its position in the run.
    fn step(&self, line: &RankedLine, is_read: bool) -> (u64, TrailStep) {
        let site = self.evidence.sites.all[line.site].clone();
        let order = |it: &&SliceLine| {
            let is_wanted = it.role == StepRole::Crashes
                || is_read && it.role == StepRole::Reads
                || Some(it.role) == line.heap;
            let role = ROLES.iter().position(|&role| role == it.role);
            (!is_wanted, it.overflow.is_none(), Reverse(it.is_fed), role)
        };
        let shown = line.in_slices.iter().map(|it| it.1).min_by_key(order);
        let entry = line
            .remedy
            .map(|it| it.entry)
            .or(line.separation.map(|it| it.entry));
        let role = match entry.map(|it| self.operation(it)) {
            _ if line.site == self.evidence.path.crash_site => StepRole::Crashes,
            _ if let Some(role) = shown.map(|it| it.role).or(line.heap) => role,
            _ if line
                .separation
                .is_some_and(|it| it.predicate == Predicate::Runs) =>
            {
                StepRole::Enters
            }
            Some(it) if it.is_comparison() || it.is_conditional() => StepRole::Passes,
            Some(it) if it.store.is_some() => StepRole::Stores,
            _ => StepRole::Computes,
        };
        let feeding = line
            .in_slices
            .iter()
            .filter(|it| it.1.is_fed)
            .filter_map(|it| it.0);
        let [clean, crashing] = shown.map(|it| it.values.clone()).unwrap_or_default();
        let step = TrailStep {
            source: self.debug.source(&site),
            site,
            role,
            clean,
            crashing,
            detail: match shown {
                _ if role == StepRole::Crashes => {
                    format!(
                        "The program crashes here: {}.",
                        self.evidence.crash.signature.kind
                    )
                }
                Some(shown) => sentences::slice(shown),
                None => "It is a suspect, although no comparison of two runs has led here.".into(),
            },
            changes: feeding.fold(Mask::default(), |all, it| all.union(it)),
        };
        (shown.map_or(line.position, |it| it.position), step)
    }

    fn reason(&self, line: &RankedLine, step: &TrailStep) -> String {
        let entries = &self.evidence.path.entries;
        let is_telling = |it: &Separation| {
            it.strength() >= WORTH_TELLING || line.remedy.is_none() && line.heap.is_none()
        };
        let separation = line.separation.filter(is_telling).map(|found| {
            let is_relation = matches!(found.predicate, Predicate::Sees(_));
            let entry = entries[found.entry]
                .comparison
                .filter(|_| is_relation)
                .unwrap_or(found.entry);
            let name = |side: u32| {
                let number = entries[entry].operation;
                self.debug.variable(
                    number,
                    &storage::places(self.evidence.listing, number, side),
                )
            };
            let has_value = !matches!(found.predicate, Predicate::Runs | Predicate::Repeats(_));
            let names = [has_value.then(|| name(0)), is_relation.then(|| name(1))];
            sentences::separation(&found, self.operation(entry), names.map(Option::flatten))
        });
        let remedy = line.remedy.map(|remedy| {
            let comparison = entries[remedy.entry]
                .comparison
                .map(|it| self.operation(it));
            let has_variables =
                comparison.is_some_and(|it| it.constant().is_none() && !it.is_test());
            let source = step.source.as_deref().filter(|_| has_variables);
            sentences::remedy(remedy, self.operation(remedy.entry), source)
        });
        let has_overflow = line.in_slices.iter().any(|it| it.1.overflow.is_some());
        let is_needed =
            has_overflow || remedy.is_none() && line.heap.is_none() && !line.in_slices.is_empty();
        let all = [
            separation,
            remedy,
            line.heap.map(sentences::heap),
            is_needed.then(|| step.detail.clone()),
        ];
        Vec::from_iter(all.into_iter().flatten()).join(" ")
    }
}
