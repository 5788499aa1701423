//! Sets of changes.

use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Which changes of a [`ChangeList`](crate::ChangeList) a candidate keeps, by index.
///
/// It is stored as runs, so its cost depends on the number of runs and not on the number of changes.
/// In JSON it is a flat list that alternates between changes skipped and changes kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "number[]"))]
pub struct Mask {
    /// Sorted, never empty, and never touching.
    runs: Vec<Range<u32>>,
}

impl Mask {
    /// The mask of the crash file itself, for a list of `count` changes.
    pub fn full(count: u32) -> Self {
        Self::from(0..count)
    }

    /// The union of `ranges`, which may overlap and come in any order.
    pub fn from_ranges(ranges: impl IntoIterator<Item = Range<u32>>) -> Self {
        let mut runs: Vec<Range<u32>> = Vec::new();
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            match runs.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => runs.push(range),
            }
        }
        runs.sort_unstable_by_key(|run| run.start);
        runs.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            if touches {
                last.end = last.end.max(next.end);
            }
            touches
        });
        Self { runs }
    }

    /// How many changes are kept.
    pub fn len(&self) -> u32 {
        self.runs.iter().map(|run| run.end - run.start).sum()
    }

    /// Whether this is the mask of the seed.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Whether `change` is kept.
    pub fn contains(&self, change: u32) -> bool {
        let index = self.runs.partition_point(|run| run.end <= change);
        self.runs.get(index).is_some_and(|run| run.start <= change)
    }

    /// The kept changes in rising order.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.ranges().flatten()
    }

    /// The kept changes from `first` on, in rising order.
    #[doc(hidden)]
    pub fn iter_from(&self, first: u32) -> impl Iterator<Item = u32> + '_ {
        let runs = &self.runs[self.runs.partition_point(|run| run.end <= first)..];
        runs.iter()
            .flat_map(move |run| run.start.max(first)..run.end)
    }

    /// The kept changes as runs, in rising order.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u32>> + '_ {
        self.runs.iter().cloned()
    }

    /// Whether every kept change exists in a list of `count` changes.
    pub fn fits(&self, count: u32) -> bool {
        self.runs.last().is_none_or(|run| run.end <= count)
    }

    /// The changes that either mask keeps.
    pub fn union(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours || theirs)
    }

    /// The changes that both masks keep.
    pub fn intersection(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours && theirs)
    }

    /// This mask with the changes of `other` reverted.
    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours && !theirs)
    }

    /// The changes that exactly one of the masks keeps.
    pub fn symmetric_difference(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours != theirs)
    }

    /// Whether `other` keeps every change that this mask keeps.
    pub fn is_subset(&self, other: &Self) -> bool {
        self.without(other).is_empty()
    }

    /// Whether both keep some change. It is quick if `self` has few ranges.
    #[doc(hidden)]
    pub fn meets(&self, other: &Self) -> bool {
        self.runs.iter().any(|ours| {
            let next = other.runs.partition_point(|run| run.end <= ours.start);
            other.runs.get(next).is_some_and(|run| run.start < ours.end)
        })
    }

    /// The kept changes at these positions, where the first kept change has position 0.
    #[doc(hidden)]
    pub fn by_rank(&self, ranks: Range<u32>) -> Self {
        let mut before = 0;
        Self::from_ranges(self.ranges().map(|run| {
            let (first, size) = (before, run.end - run.start);
            before += size;
            let change = |rank: u32| run.start + rank.saturating_sub(first).min(size);
            change(ranks.start)..change(ranks.end)
        }))
    }

    fn edges(&self) -> impl Iterator<Item = u32> + '_ {
        self.runs.iter().flat_map(|run| [run.start, run.end])
    }

    /// Sweeps the edges of both masks once. `keep` must be false where neither keeps a change.
    fn combine(&self, other: &Self, keep: impl Fn(bool, bool) -> bool) -> Self {
        let (mut ours, mut theirs) = (self.edges().peekable(), other.edges().peekable());
        let (mut in_ours, mut in_theirs) = (false, false);
        let mut start = None;
        let mut runs = Vec::new();
        while let Some(&edge) = ours.peek().into_iter().chain(theirs.peek()).min() {
            in_ours ^= ours.next_if_eq(&edge).is_some();
            in_theirs ^= theirs.next_if_eq(&edge).is_some();
            if keep(in_ours, in_theirs) {
                start.get_or_insert(edge);
            } else if let Some(start) = start.take() {
                runs.push(start..edge);
            }
        }
        Self { runs }
    }
}

impl From<Range<u32>> for Mask {
    fn from(range: Range<u32>) -> Self {
        Self::from_ranges([range])
    }
}

impl FromIterator<u32> for Mask {
    fn from_iter<I: IntoIterator<Item = u32>>(changes: I) -> Self {
        let single = |change: u32| change..change.saturating_add(1);
        Self::from_ranges(changes.into_iter().map(single))
    }
}

impl Serialize for Mask {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut previous = 0;
        let step = |edge| edge - std::mem::replace(&mut previous, edge);
        serializer.collect_seq(self.edges().map(step))
    }
}

impl<'de> Deserialize<'de> for Mask {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let steps = Vec::<u32>::deserialize(deserializer)?;
        let (pairs, []) = steps.as_chunks() else {
            return Err(de::Error::custom("a mask has an even number of entries"));
        };
        let mut end = 0u32;
        let ranges = pairs.iter().map(|&[skipped, kept]| {
            let start = end.checked_add(skipped)?;
            end = start.checked_add(kept)?;
            Some(start..end)
        });
        let ranges: Option<Vec<_>> = ranges.collect();
        ranges
            .map(Self::from_ranges)
            .ok_or_else(|| de::Error::custom("a mask runs past the largest possible change"))
    }
}
