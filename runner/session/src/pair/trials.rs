//! Tests the guesses about a format by runs, and drops those that fail.
//!
//! A field that the target does not check is no obstacle, so it is dropped if the crash survives
//! its being wrong. A guess is borne out if the crash survives an edit that changes its value.

use std::collections::BTreeSet;

use unflip_core::Mask;
use unflip_format::container::Container;
use unflip_format::structure::{Assembled, Plan, Tweaks};
use unflip_format::{Field, Rule};

use super::attempt::{Attempt, Edit, columns};
use super::real_file::Leftovers;
use super::referee::{Referee, Reproduction};
use super::{Pair, PairError, Repair};

/// The runs that testing may take. Guesses that they do not reach stay only if they are strong.
const MOST_RUNS: u32 = 64;

/// A repacked file that misses this often, while the crash file hits, has lost the crash.
pub(super) const REPACKED_TRIES: u32 = 3;

pub(super) struct Trials<'a, 'r> {
    pub plan: Plan<'a>,
    pub container: Option<&'a Container>,
    pub crash_file: &'a [u8],
    pub repair: Option<&'a Repair>,
    pub referee: &'a mut Referee<'r>,
    pub runs: u32,
}

impl Trials<'_, '_> {
    /// `None` if the structure leaves nothing to revert, or loses the crash.
    pub fn run(&mut self) -> Result<Option<Pair>, PairError> {
        let Some(attempt) = self.attempt() else {
            return Ok(None);
        };
        if attempt.pair.structure.is_none() || !self.referee.crash_file_crashes()? {
            return Ok(Some(attempt.pair));
        }
        let Some(attempt) = self.drop_unchecked(attempt)? else {
            return Ok(None);
        };
        self.sift(&attempt)?;
        let mut attempt = Some(attempt);
        let is_stale = |it: &mut Attempt| {
            it.fields()
                .any(|field| !self.plan.kept.contains(&field.guess))
        };
        if attempt.take_if(is_stale).is_some() {
            // A field may have seemed to matter only because a false sum covered it.
            attempt = self
                .attempt()
                .map(|it| self.drop_unchecked(it))
                .transpose()?
                .flatten();
        }
        let Some(attempt) = attempt else {
            return Ok(None);
        };
        Ok(self.keeps_crash(&attempt.pair)?.then_some(attempt.pair))
    }

    fn drop_unchecked(&mut self, mut attempt: Attempt) -> Result<Option<Attempt>, PairError> {
        for guess in self.open_guesses() {
            if !self.is_checked(&attempt, guess)? {
                self.plan.kept.remove(&guess);
                let Some(next) = self.attempt() else {
                    return Ok(None);
                };
                attempt = next;
            }
        }
        Ok(Some(attempt))
    }

    fn attempt(&self) -> Option<Attempt> {
        let Assembled {
            seed,
            crash,
            changes,
            structure,
            records,
        } = self.plan.assemble()?;
        let (changes, container) = (changes.into(), self.container.cloned());
        let mut pair = match (structure, container) {
            (Some(structure), container) => {
                Pair::structured([seed, crash], changes, structure, container)?
            }
            (None, None) => Pair::plain(Some(seed), crash, changes),
            (None, Some(container)) => Pair {
                container: Some(container.placed_in(&changes)?),
                ..Pair::plain(Some(seed), crash, changes)
            },
        };
        if pair.structure.is_some() {
            pair.crash_file = self.crash_file.into();
        }
        self.repair
            .into_iter()
            .for_each(|repair| pair.mend_with(repair.clone()));
        Some(Attempt { pair, records })
    }

    /// Those that a run could overturn, the likeliest first.
    fn open_guesses(&self) -> Vec<usize> {
        let open = self
            .plan
            .kept
            .iter()
            .filter(|&&guess| !self.plan.guess(guess).is_certain());
        let mut open: Vec<_> = open.copied().collect();
        open.sort_by(|&one, &other| {
            self.plan
                .guess(other)
                .evidence
                .total_cmp(&self.plan.guess(one).evidence)
        });
        open
    }

    fn keeps_crash(&mut self, pair: &Pair) -> Result<bool, PairError> {
        if pair.structure.is_none() {
            return Ok(true);
        }
        let all = Mask::full(pair.changes.len());
        let rebuilt = pair.rebuild(&all, Tweaks::default(), &mut Leftovers::default());
        let rebuilt = rebuilt.map_err(PairError::Rebuild)?;
        if matches!(&rebuilt[..], [whole] if **whole == *self.crash_file) {
            return Ok(true);
        }
        let rebuilt = pair.repaired(rebuilt).map_err(PairError::Rebuild)?.concat();
        Ok(self.referee.test(&rebuilt, REPACKED_TRIES)? == Reproduction::SameCrash)
    }

    /// Whether the crash depends on the values of the guess's fields.
    fn is_checked(&mut self, attempt: &Attempt, guess: usize) -> Result<bool, PairError> {
        let changes = &attempt.pair.changes;
        let all = Mask::full(changes.len());
        let fields = || attempt.fields().filter(|field| field.guess == guess);
        if attempt.is_wrong(guess) {
            let wrong = fields()
                .flat_map(|field| Vec::from_iter(changes.within(columns(&field.place)).ranges()));
            let mended = all.without(&Mask::from_ranges(wrong));
            return Ok(self.hits(&attempt.pair, &mended, Tweaks::default())? == Some(false));
        }
        let tweaks = Tweaks {
            spoiled: Some(guess),
            ..Tweaks::default()
        };
        Ok(fields().next().is_some() && self.hits(&attempt.pair, &all, tweaks)? != Some(true))
    }

    /// With no seed, even sure records may lie under a count or an offset that is wrongly guessed, and
    /// bytes that repeat cancel out into what looks like a sure sum.
    fn is_doubtful(&self, attempt: &Attempt, guess: usize) -> bool {
        let may_be_chance = |field: &Field| {
            field.guess == guess
                && matches!(
                    field.rule,
                    Rule::Count { .. } | Rule::Offset { .. } | Rule::Sum(_)
                )
        };
        let guessed = self.plan.guess(guess);
        self.plan.kept.contains(&guess)
            && !attempt.is_wrong(guess)
            && (!guessed.is_strong()
                || !attempt.pair.changes.has_seed() && attempt.fields().any(may_be_chance))
    }

    /// Tries the edits of `guess` until one hits, leaving the fields of `idle` guesses as they are.
    /// Returns the guesses that this bears out.
    fn try_edits(
        &mut self,
        attempt: &Attempt,
        guess: usize,
        idle: &BTreeSet<usize>,
    ) -> Result<BTreeSet<usize>, PairError> {
        let mut frozen = attempt.values(&Edit::none(&attempt.pair))?;
        frozen.retain(|&key, _| attempt.guess_of(key).is_some_and(|own| idle.contains(&own)));
        for edit in attempt.edits(guess) {
            let tweaks = Tweaks {
                frozen: Some(&frozen),
                ..edit.tweaks()
            };
            if self.hits(&attempt.pair, &edit.mask, tweaks)? == Some(true) {
                let changed = attempt.changed_by(&edit)?.into_iter().chain([guess]);
                return Ok(changed.filter(|other| !idle.contains(other)).collect());
            }
        }
        Ok(BTreeSet::new())
    }

    /// Keeps the guesses that edits bear out, and the strong ones that edits do not speak against.
    fn sift(&mut self, attempt: &Attempt) -> Result<(), PairError> {
        let mut doubtful = self.open_guesses();
        doubtful.retain(|&guess| self.is_doubtful(attempt, guess));
        // A cut sets off the sums too, so they are settled first.
        doubtful.sort_by_key(|&guess| {
            !attempt
                .fields()
                .any(|it| it.guess == guess && it.rule.is_sum())
        });
        let (strong, weak): (BTreeSet<_>, _) = doubtful
            .iter()
            .partition(|&&it| self.plan.guess(it).is_strong());
        let (mut borne_out, mut refuted) = (BTreeSet::new(), BTreeSet::new());
        for &guess in &doubtful {
            if !borne_out.contains(&guess) {
                let others = weak.difference(&borne_out).filter(|&&other| other != guess);
                borne_out.extend(self.try_edits(attempt, guess, &others.copied().collect())?);
            }
        }
        // A strong guess may be wrong after all, and a weak one beside it right.
        for &guess in doubtful.iter().filter(|guess| strong.contains(guess)) {
            let rivals = weak
                .iter()
                .copied()
                .filter(|&other| attempt.counts_alike(guess, other));
            for rival in [None].into_iter().chain(rivals.map(Some)) {
                if borne_out.contains(&guess) || refuted.contains(&guess) {
                    break;
                }
                let others = weak
                    .difference(&borne_out)
                    .filter(|&&other| Some(other) != rival);
                let idle = others.chain(&refuted).copied().chain([guess]).collect();
                let shown = self.try_edits(attempt, guess, &idle)?;
                refuted.extend((!shown.is_empty()).then_some(guess));
                borne_out.extend(shown);
            }
        }
        self.plan.kept.retain(|guess| {
            borne_out.contains(guess) || !weak.contains(guess) && !refuted.contains(guess)
        });
        Ok(())
    }

    /// `None` once the runs are used up.
    fn hits(
        &mut self,
        pair: &Pair,
        mask: &Mask,
        tweaks: Tweaks,
    ) -> Result<Option<bool>, PairError> {
        if self.runs == MOST_RUNS {
            return Ok(None);
        }
        self.runs += 1;
        let pieces = pair
            .rebuild(mask, tweaks, &mut Leftovers::default())
            .and_then(|it| pair.repaired(it));
        let bytes = pieces.map_err(PairError::Rebuild)?.concat();
        Ok(Some(
            self.referee.test(&bytes, 1)? == Reproduction::SameCrash,
        ))
    }
}
