//! Replaces ranges of a file, and says where its other bytes end up.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::DerivedField;

/// Each replaced range, before and after. They are in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Splices(Vec<(Range<usize>, Range<usize>)>);

impl Splices {
    /// The ranges must be in order and apart.
    pub fn apply<'a>(
        bytes: &[u8],
        edits: impl IntoIterator<Item = (Range<usize>, &'a [u8])>,
    ) -> (Vec<u8>, Self) {
        let (mut spliced, mut moves, mut copied) = (Vec::with_capacity(bytes.len()), Vec::new(), 0);
        for (old, new) in edits {
            spliced.extend_from_slice(&bytes[std::mem::replace(&mut copied, old.end)..old.start]);
            moves.push((old, spliced.len()..spliced.len() + new.len()));
            spliced.extend_from_slice(new);
        }
        spliced.extend_from_slice(&bytes[copied..]);
        (spliced, Self(moves))
    }

    pub fn of(moves: impl IntoIterator<Item = (Range<usize>, Range<usize>)>) -> Self {
        Self(moves.into_iter().collect())
    }

    /// Where the byte at `at` goes. One that is replaced goes to the start of what replaces it.
    pub fn start(&self, at: usize) -> usize {
        let next = self.0.partition_point(|(old, _)| old.end <= at);
        match (
            self.0.get(next),
            next.checked_sub(1).map(|last| &self.0[last]),
        ) {
            (Some((old, new)), _) if old.start <= at => new.start,
            (_, Some((old, new))) => new.end.saturating_add(at.saturating_sub(old.end)),
            _ => at,
        }
    }

    /// Where what ends at `at` ends.
    pub fn end(&self, at: usize) -> usize {
        match self.0[..self.0.partition_point(|(old, _)| old.start < at)].last() {
            Some((old, new)) => new.end + at.saturating_sub(old.end),
            None => at,
        }
    }

    pub fn range(&self, range: &Range<usize>) -> Range<usize> {
        let end = self.end(range.end);
        self.start(range.start).min(end)..end
    }

    pub fn field(&self, field: &DerivedField) -> DerivedField {
        field.moved(|at| self.start(at), |at| self.end(at))
    }

    /// Only the splices that move what follows them, the other way round.
    pub fn undone(&self) -> Self {
        let moving = self.0.iter().filter(|(old, new)| old.len() != new.len());
        Self(
            moving
                .map(|(old, new)| (new.clone(), old.clone()))
                .collect(),
        )
    }
}
