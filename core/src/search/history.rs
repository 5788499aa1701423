//! The recent runs, kept so that later ones can be weighed against them.

use std::collections::VecDeque;

use super::{Outcome, Rate};
use crate::Mask;

/// Bounds both the memory and the time of a look-up. Forgetting a run costs runs, never the result.
const MOST_RANGES: usize = 1 << 16;

/// A candidate that keeps all the changes of a hit *should* hit too. The methods here count how
/// often that held, which measures flakiness and non-monotone behaviour alike.
#[derive(Debug, Default)]
pub(super) struct History {
    runs: VecDeque<(Mask, Outcome)>,
    ranges: usize,
}

impl History {
    pub fn push(&mut self, mask: &Mask, outcome: &Outcome) {
        self.ranges += weight(mask);
        self.runs.push_back((mask.clone(), outcome.clone()));
        while self.ranges > MOST_RANGES
            && let Some((oldest, _)) = self.runs.pop_front()
        {
            self.ranges -= weight(&oldest);
        }
    }

    /// Drops the runs that ended in `outcome`.
    pub fn forget(&mut self, outcome: &Outcome) {
        self.runs.retain(|(_, other)| other != outcome);
        self.ranges = self.runs.iter().map(|(mask, _)| weight(mask)).sum();
    }

    /// The runs that kept every change of `mask`, newest first.
    pub fn covering<'a>(&'a self, mask: &'a Mask) -> impl Iterator<Item = &'a (Mask, Outcome)> {
        let newest_first = self.runs.iter().rev();
        newest_first.filter(move |(other, _)| covers(other, mask))
    }

    /// How often the runs that kept every change of `mask` hit.
    pub fn rate(&self, mask: &Mask) -> Rate {
        let outcomes = self.covering(mask).map(|(_, outcome)| outcome.is_hit());
        outcomes.fold(Rate::default(), Rate::with)
    }
}

fn weight(mask: &Mask) -> usize {
    1 + mask.ranges().count()
}

/// [`Mask::is_subset`], but it stops at the first change that is missing.
fn covers(large: &Mask, small: &Mask) -> bool {
    let mut around = large.ranges().peekable();
    small.ranges().all(|range| {
        while around.next_if(|other| other.end < range.end).is_some() {}
        around
            .peek()
            .is_some_and(|other| other.start <= range.start)
    })
}
