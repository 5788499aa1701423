//! Tests the guesses about a format by runs, and keeps only those that are proved.
//!
//! A guess is *proved* by two runs of one edited file: with its fields recomputed the crash stays,
//! and with them left alone it goes. So a field that the target does not check is dropped, and so
//! is one that the bytes showed only by chance.

use std::collections::BTreeSet;

use unflip_core::Mask;

use super::Comparison;
use super::experiments::{Experiments, TestEdit};
use crate::packed::{Members, Packer};
use crate::structure::{Adjustments, FieldValues, Proposal};

/// The runs that testing may take. A guess that they do not reach is dropped.
const MOST_RUNS: u32 = 128;
/// How many edits that alter its fields a guess gets, as each may spoil bytes that the crash needs.
const EDITS_PER_GUESS: usize = 5;
/// A repacked file that misses this often, while the crash file hits, has lost the crash.
pub const REPACKED_TRIES: u32 = 3;

/// A run that could not be made.
pub type RunError = Box<dyn std::error::Error + Send + Sync>;

/// Runs the target.
pub trait CrashCheck {
    /// If it does not, there is no crash to compare other files with, and nothing is tested.
    fn crash_file_crashes(&mut self) -> Result<bool, RunError>;

    /// Whether `candidate` gives the crash file's crash within `tries` runs.
    fn gives_crash(&mut self, candidate: &[u8], tries: u32) -> Result<bool, RunError>;
}

pub(super) struct TrialInput<'a> {
    pub proposal: &'a Proposal<'a>,
    pub members: Option<&'a Members>,
    pub crash_file: &'a [u8],
}

type GuessSet = BTreeSet<usize>;

impl TrialInput<'_> {
    /// `None` if these guesses leave nothing to revert.
    fn assemble(&self, guesses: &GuessSet) -> Option<Experiments> {
        let it = self.proposal.assemble(guesses)?;
        let (contents, members) = ([it.seed, it.crash], self.members.cloned());
        let mut comparison = Comparison::new(contents, it.changes.into(), members, it.structure)?;
        if comparison.structure.is_some() {
            comparison.crash_file = self.crash_file.into();
        }
        Some(Experiments::new(comparison, it.records))
    }

    /// The comparison with the strong guesses, which serves only to make files that are then run.
    pub fn untested(&self) -> Option<Comparison> {
        let mut guesses = self.proposal.guesses().clone();
        guesses.retain(|&guess| self.proposal.guess(guess).is_strong());
        Some(self.assemble(&guesses)?.comparison)
    }

    /// Whether the crash file still gives its crash once it is rebuilt.
    fn keeps_crash(
        &self,
        comparison: &Comparison,
        target: &mut dyn CrashCheck,
    ) -> Result<bool, RunError> {
        if comparison.structure.is_none() {
            return Ok(true);
        }
        let all = Mask::full(comparison.changes.len());
        let rebuilt = comparison.rebuild(&all, Adjustments::default(), &mut Packer::default());
        let rebuilt = rebuilt.concat();
        Ok(rebuilt == self.crash_file || target.gives_crash(&rebuilt, REPACKED_TRIES)?)
    }
}

/// The comparison with the guesses that are proved. `None` if that leaves nothing to revert, or
/// loses the crash.
pub(super) fn prove(
    input: &TrialInput,
    target: &mut dyn CrashCheck,
) -> Result<Option<Comparison>, RunError> {
    let mut guesses = input.proposal.guesses().clone();
    // A weak guess that covers a stream may spoil the file as soon as that is packed again.
    let experiments = loop {
        let Some(experiments) = input.assemble(&guesses) else {
            return Ok(None);
        };
        if experiments.comparison.structure.is_none() || !target.crash_file_crashes()? {
            return Ok(Some(experiments.comparison));
        } else if input.keeps_crash(&experiments.comparison, target)? {
            break experiments;
        }
        let count = guesses.len();
        guesses.retain(|&guess| input.proposal.guess(guess).is_strong());
        if guesses.len() == count {
            return Ok(None);
        }
    };

    let mut trials = Trials {
        proposal: input.proposal,
        experiments: &experiments,
        target,
        packer: Packer::default(),
        unedited: FieldValues::new(),
        open: GuessSet::new(),
        proved: GuessSet::new(),
        needed: GuessSet::new(),
        all: &guesses,
        runs: 0,
    };
    let proved = trials.run()?;
    if proved == guesses {
        return Ok(Some(experiments.comparison));
    }
    drop(experiments);
    match input.assemble(&proved) {
        Some(it) if input.keeps_crash(&it.comparison, target)? => Ok(Some(it.comparison)),
        _ => Ok(None),
    }
}

struct Trials<'a> {
    proposal: &'a Proposal<'a>,
    experiments: &'a Experiments,
    target: &'a mut dyn CrashCheck,
    packer: Packer,
    /// The values of the fields when nothing is edited.
    unedited: FieldValues,
    all: &'a GuessSet,
    /// Neither proved nor found to be unchecked.
    open: GuessSet,
    proved: GuessSet,
    /// Not yet proved, but the rebuilt crash file loses its crash without them.
    needed: GuessSet,
    runs: u32,
}

impl Trials<'_> {
    fn run(&mut self) -> Result<GuessSet, RunError> {
        let (proposal, experiments) = (self.proposal, self.experiments);
        let (wrong, right): (Vec<_>, Vec<_>) =
            (self.all.iter()).partition(|&&it| proposal.guess(it).wrong_copy_of.is_some());
        (self.proved, self.open) = (right.iter()).partition(|&&it| proposal.guess(it).is_certain());
        let none = experiments.no_edit();
        self.unedited = (experiments.comparison).field_values(&none.mask, &mut self.packer);
        self.test_unedited(&none)?;

        // A cut alters the sums around it too, so those are settled first.
        let mut due = self.by_evidence(&self.open);
        due.sort_by_key(|&guess| !experiments.fields_of(guess).any(|it| it.is_checksum()));
        for guess in due {
            if self.open.contains(&guess) {
                self.test(guess)?;
            }
        }
        let proved = self.proved.clone();
        (self.proved).retain(|&guess| !experiments.counts_unproved(guess, &proved));
        for guess in wrong {
            if self.stays_wrong(guess)? {
                self.proved.insert(guess);
            }
        }
        Ok(std::mem::take(&mut self.proved))
    }

    /// The likeliest first.
    fn by_evidence(&self, guesses: &GuessSet) -> Vec<usize> {
        let evidence = |guess: usize| self.proposal.guess(guess).evidence;
        let mut guesses = Vec::from_iter(guesses.iter().copied());
        guesses.sort_by(|&one, &other| evidence(other).total_cmp(&evidence(one)));
        guesses
    }

    /// Rebuilding the crash file is an edit in itself: it alters the fields that hold the seed's
    /// values, and those around a stream that is packed again.
    fn test_unedited(&mut self, none: &TestEdit) -> Result<(), RunError> {
        let altered = &self.experiments.altered_by_rebuilding(&self.unedited) & &self.open;
        let mut active = &self.open | &self.proved;
        let has_seed = self.experiments.comparison.changes.has_seed();
        for guess in self.by_evidence(&altered).into_iter().rev() {
            if !self.is_needed(guess, none, &mut active)? {
                self.open.remove(&guess);
            } else if has_seed && !self.proposal.guess(guess).is_strong() {
                // It may be no more than a byte that the crash needs changed.
                self.needed.insert(guess);
            } else {
                self.accept(guess);
            }
        }
        Ok(())
    }

    fn test(&mut self, guess: usize) -> Result<(), RunError> {
        let (proposal, experiments) = (self.proposal, self.experiments);
        let has_seed = experiments.comparison.changes.has_seed();
        let sure = &(&self.proved | &self.needed) | &GuessSet::from([guess]);
        if !has_seed && self.hits(&experiments.no_edit(), &sure, Some(guess), 1)? == Some(true) {
            self.open.remove(&guess);
            return Ok(());
        }
        let mut tried = 0;
        for edit in experiments.edits(guess) {
            if tried == EDITS_PER_GUESS || self.runs == MOST_RUNS || !self.open.contains(&guess) {
                break;
            }
            let altered = experiments.altered_by(&edit, &self.unedited, &mut self.packer);
            if !altered.contains(&guess) {
                continue;
            }
            tried += 1;
            // The edit may need other open guesses too, or be spoilt by them.
            let others = &(&altered & &self.open) - &sure;
            let strong = others.iter().filter(|&&it| proposal.guess(it).is_strong());
            let mut choices = vec![strong.copied().collect(), GuessSet::new()];
            choices.extend((others != choices[0]).then_some(others));
            choices.dedup();
            for others in choices {
                let mut active = &sure | &others;
                if self.hits(&edit, &active, None, 1)? != Some(true) {
                    continue;
                }
                for other in self.by_evidence(&(&(&active & &altered) & &self.open)) {
                    if self.is_needed(other, &edit, &mut active)? {
                        self.accept(other);
                    }
                }
                break;
            }
        }
        Ok(())
    }

    fn accept(&mut self, guess: usize) {
        self.open.remove(&guess);
        self.proved.insert(guess);
    }

    /// `edit` hits with the `active` guesses. If it does so without `guess` too, that is taken out.
    fn is_needed(
        &mut self,
        guess: usize,
        edit: &TestEdit,
        active: &mut GuessSet,
    ) -> Result<bool, RunError> {
        active.remove(&guess);
        // A flaky crash may miss by chance, which must not prove what the bytes leave in doubt.
        let tries = if self.proposal.guess(guess).is_strong() {
            1
        } else {
            REPACKED_TRIES
        };
        let is_needed = self.hits(edit, active, None, tries)? == Some(false);
        active.extend(is_needed.then_some(guess));
        Ok(is_needed)
    }

    /// Fields that are wrong in the crash file stand with those that are right. If those are not
    /// proved, they stay if the crash needs them to be wrong.
    fn stays_wrong(&mut self, guess: usize) -> Result<bool, RunError> {
        let right = self.proposal.guess(guess).wrong_copy_of;
        if right.is_some_and(|right| self.proved.contains(&right)) {
            return Ok(true);
        }
        let active = &self.proved | &GuessSet::from([guess]);
        Ok(self.hits(&self.experiments.mending(guess), &active, None, 1)? == Some(false))
    }

    /// Runs `edit` up to `tries` times, with only the fields of the `active` guesses recomputed, and those
    /// of `spoiled` made wrong. `None` once the runs are used up.
    fn hits(
        &mut self,
        edit: &TestEdit,
        active: &GuessSet,
        spoiled: Option<usize>,
        tries: u32,
    ) -> Result<Option<bool>, RunError> {
        if self.runs == MOST_RUNS {
            return Ok(None);
        }
        self.runs += 1;
        let adjustments = Adjustments {
            only: Some(active),
            spoiled,
            ..edit.adjustments()
        };
        let comparison = &self.experiments.comparison;
        let file = comparison.rebuild(&edit.mask, adjustments, &mut self.packer);
        Ok(Some(self.target.gives_crash(&file.concat(), tries)?))
    }
}
