//! A pair built on guesses about its format, and the edits that would put each to the test.

use std::collections::BTreeSet;
use std::ops::Range;

use unflip_core::Mask;
use unflip_core::changes::Override;
use unflip_format::structure::{Packings, Tweaks, Values};
use unflip_format::{Field, Rule};

use super::{Pair, PairError};

/// How many edits are tried for one guess, as each may hit bytes that the crash needs.
const EDITS: usize = 3;

/// The pair that the guesses so far give.
pub(super) struct Attempt {
    pub pair: Pair,
    /// The guess of each record, and its places.
    pub records: Vec<(usize, Vec<Range<u32>>)>,
}

/// A small departure from the crash file.
pub(super) struct Edit {
    pub mask: Mask,
    typed: Option<Override>,
}

pub(super) fn columns(range: &Range<usize>) -> Range<u32> {
    range.start as u32..range.end as u32
}

/// Up to [`EDITS`] of `all`, far apart.
fn spread<T>(all: Vec<T>) -> Vec<T> {
    let picks = [all.len().saturating_sub(1), all.len() / 2, all.len() / 5];
    let picked = all
        .into_iter()
        .enumerate()
        .filter(|(index, _)| picks.contains(index));
    picked.map(|(_, item)| item).rev().collect()
}

impl Edit {
    pub fn none(pair: &Pair) -> Self {
        Self {
            mask: Mask::full(pair.changes.len()),
            typed: None,
        }
    }

    pub fn tweaks(&self) -> Tweaks<'_> {
        Tweaks {
            overrides: self.typed.as_slice(),
            ..Tweaks::default()
        }
    }
}

impl Attempt {
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.pair
            .structure
            .iter()
            .flat_map(|structure| structure.fields())
            .map(|(_, field)| field)
    }

    pub fn guess_of(&self, (section, index): (usize, usize)) -> Option<usize> {
        Some(self.pair.structure.as_ref()?.field(section, index).guess)
    }

    /// Whether two guesses count the same records.
    pub fn counts_alike(&self, one: usize, other: usize) -> bool {
        let counts = |guess| {
            self.fields()
                .filter(move |it| it.guess == guess && matches!(it.rule, Rule::Count { .. }))
        };
        counts(other)
            .take(EDITS)
            .any(|theirs| counts(one).any(|ours| ours.range == theirs.range))
    }

    pub fn is_wrong(&self, guess: usize) -> bool {
        self.pair
            .structure
            .as_ref()
            .is_some_and(|structure| structure.stored.wrong.contains(&guess))
    }

    pub fn values(&self, edit: &Edit) -> Result<Values, PairError> {
        let rendered = self
            .pair
            .render(&edit.mask, edit.tweaks(), &mut Packings::default());
        Ok(rendered.map_err(PairError::Rebuild)?.values())
    }

    /// The guesses of the fields whose values `edit` changes.
    pub fn changed_by(&self, edit: &Edit) -> Result<BTreeSet<usize>, PairError> {
        let (before, after) = (self.values(&Edit::none(&self.pair))?, self.values(edit)?);
        let changed = after
            .iter()
            .filter(|(key, value)| before.get(key) != Some(value));
        Ok(changed.filter_map(|(&key, _)| self.guess_of(key)).collect())
    }

    /// The stretches of `range` between fields, the longest first, as those are likeliest to be data.
    fn plain_runs(&self, range: &Range<u32>) -> Vec<Range<u32>> {
        let places = Mask::from_ranges(self.fields().map(|field| columns(&field.place)));
        let mut runs: Vec<_> = Mask::from(range.clone())
            .without(&places)
            .ranges()
            .collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        runs
    }

    /// Edits that put the guess to the test: they cut one of its records or of what it counts, or
    /// else alter what one of its fields is derived from.
    pub fn edits(&self, guess: usize) -> Vec<Edit> {
        let changes = &self.pair.changes;
        let all = Mask::full(changes.len());
        let without = |ranges: &[Range<u32>]| {
            let cut = ranges.iter().fold(Mask::default(), |cut, range| {
                cut.union(&changes.within(range.clone()))
            });
            Edit {
                mask: all.without(&cut),
                typed: None,
            }
        };
        let fields: Vec<_> = self.fields().filter(|field| field.guess == guess).collect();
        let counted = fields.iter().flat_map(|field| match &field.rule {
            Rule::Count { items, .. } if items.len() > 1 => &items[..],
            _ => &[],
        });
        let counted: BTreeSet<_> = counted.map(|&item| item as u32).collect();
        let is_tested = |(own, ranges): &&(usize, Vec<Range<u32>>)| {
            *own == guess || ranges.iter().any(|it| counted.contains(&it.start))
        };
        let records: Vec<_> = self.records.iter().filter(is_tested).collect();
        if records.len() > 1 {
            return spread(records)
                .into_iter()
                .map(|(_, ranges)| without(ranges))
                .collect();
        }

        let mut edits = Vec::new();
        let fields = spread(fields);
        for (turn, field) in fields.iter().cycle().take(EDITS).enumerate() {
            let mut range = columns(&field.range);
            if let Some((structure, stream)) = self.pair.structure.as_ref().zip(field.rule.stream())
            {
                range = structure.columns[stream].clone();
            }
            let inner = self
                .records
                .iter()
                .filter(|(own, ranges)| *own != guess && range.contains(&ranges[0].start));
            let places = self
                .plain_runs(&range)
                .into_iter()
                .map(|run| changes.placed(&changes.within(run)));
            let places = places
                .filter(|places| !places.is_empty())
                .cycle()
                .nth(turn)
                .unwrap_or_default();
            let rank = places.len() * [6, 4, 2][turn] / 8;
            let Some(column) = places
                .by_rank(rank..rank + 1)
                .iter()
                .next()
                .map(|place| changes.column(place))
            else {
                continue;
            };
            let is_sum = matches!(
                field.rule,
                Rule::Sum(_)
                    | Rule::Unpacked {
                        checksum: Some(_),
                        ..
                    }
            );
            edits.push(match spread(inner.collect()).get(turn) {
                _ if is_sum && !changes.has_seed() => {
                    let value = self.pair.crash[column as usize] ^ 1;
                    Edit {
                        mask: all.clone(),
                        typed: Some(Override {
                            result_offset: column,
                            value,
                        }),
                    }
                }
                Some((_, ranges)) => without(ranges),
                None => without(std::slice::from_ref(&(column..column + 1))),
            });
        }
        edits
    }
}
