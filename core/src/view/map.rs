//! The whole file in a few hundred bins.

use serde::Serialize;

use crate::search::Region;
use crate::{ChangeList, Mask};

const MAX_BINS: u32 = 256;

/// Column `c` lies in bin `c * bins / columns`, rounded down.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FileMap {
    /// How many changes of the best mask lie in each bin.
    pub kept: Vec<u32>,
    /// The bins that hold a needed change.
    pub needed: Vec<u32>,
    pub doubts: Vec<Doubt>,
}

/// The bins `start..end`, and the chance that the crash needs another of their changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Doubt {
    pub start: u32,
    pub end: u32,
    pub chance: f32,
}

pub(super) struct Bins {
    /// Bin `i` holds the changes `bounds[i]..bounds[i + 1]`.
    bounds: Vec<u32>,
}

impl Bins {
    pub fn new(changes: &ChangeList) -> Self {
        let columns = changes.columns().max(1);
        let bins = columns.min(MAX_BINS);
        let first_change = |bin: u32| {
            let column = (u64::from(bin) * u64::from(columns)).div_ceil(bins.into());
            let (mut low, mut high) = (0, changes.places());
            while low < high {
                let middle = low.midpoint(high);
                if u64::from(changes.column(middle)) < column {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            low
        };
        Self {
            bounds: (0..bins)
                .map(first_change)
                .chain([changes.places()])
                .collect(),
        }
    }

    pub fn totals(&self) -> Vec<u32> {
        let sizes = self.bounds.windows(2).map(|bin| bin[1] - bin[0]);
        sizes.collect()
    }

    pub fn draw(&self, best: &Mask, needed: &Mask, regions: &[Region]) -> FileMap {
        let needed = (0..).zip(self.count(needed));
        let needed = needed.filter_map(|(bin, count)| (count > 0).then_some(bin));
        let doubt = |region: &Region| {
            let ends = [region.start, region.end - 1]
                .map(|change| self.bin(change % self.places()) as u32);
            Doubt {
                start: ends[0].min(ends[1]),
                end: ends[0].max(ends[1]) + 1,
                chance: region.chance,
            }
        };
        FileMap {
            kept: self.count(best),
            needed: needed.collect(),
            doubts: regions.iter().map(doubt).collect(),
        }
    }

    /// The number of changes in file order. Any later change sets a byte's value, and is counted in
    /// that byte's bin.
    fn places(&self) -> u32 {
        self.bounds[self.bounds.len() - 1]
    }

    fn bin(&self, change: u32) -> usize {
        self.bounds.partition_point(|&bound| bound <= change) - 1
    }

    fn count(&self, mask: &Mask) -> Vec<u32> {
        let mut counts = vec![0; self.bounds.len() - 1];
        for mut run in mask.intersection(&Mask::full(self.places())).ranges() {
            while !run.is_empty() {
                let bin = self.bin(run.start);
                let end = run.end.min(self.bounds[bin + 1]);
                counts[bin] += end - run.start;
                run.start = end;
            }
        }
        counts
    }
}
