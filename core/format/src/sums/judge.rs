//! Weighs the patterns that one frame suggests against the others.

use memchr::memmem;

use super::pattern::{Pattern, SumFrame};
use super::{FilePair, hex, sample};
use crate::budget::Budget;
use crate::field::overlap;
use crate::layout::STRONG;

/// How many frames are asked about a pattern.
const WITNESSES: usize = 12;
/// A larger frame is costly to search, so any other sample comes first.
const LARGE_FRAME: usize = 64 << 10;
const MOST_PATTERNS: usize = 3;
/// What a frame that lacks the sum counts against a pattern.
const MISS: f64 = 5.0;

pub struct SumJudge<'a> {
    files: FilePair<'a>,
    /// Searching a large frame must not leave too little to weigh what it has found.
    for_search: Budget,
    budget: Budget,
    /// How many bits of evidence a sum of one byte gives, by its value. Common values give fewer.
    byte_bits: [f64; 256],
}

impl<'a> SumJudge<'a> {
    pub fn new(files: FilePair<'a>, budget: Budget) -> Self {
        let (sample, mut counts) = (&files.bytes[..files.bytes.len().min(1 << 16)], [0.0; 256]);
        sample.iter().for_each(|&it| counts[usize::from(it)] += 1.0);
        let bits = |count: f64| ((sample.len() as f64 + 512.0) / count).log2().min(8.0);
        Self {
            files,
            for_search: Budget(budget.0),
            budget,
            byte_bits: counts.map(bits),
        }
    }

    /// With their evidence, the best first. If `known` patterns hold, no others are looked for.
    pub fn best_patterns(&mut self, frames: &[SumFrame], known: &[Pattern]) -> Vec<(f64, Pattern)> {
        let (files, is_lone) = (self.files, frames.len() == 1);
        let size = |index: usize| frames[index].range.len().max(frames[index].body.len());
        let is_changed =
            |&it: &usize| files.twin().is_none() || files.differing(frames[it].range.clone()) > 0;
        let mut changed = Vec::from_iter((0..frames.len()).filter(is_changed));
        // In a tiny frame, the places at its two edges cannot be told apart.
        changed.sort_by_key(|&index| (size(index) < 16, size(index)));
        let smallest = changed.first().copied().unwrap_or(0);
        let known = known.iter().filter(|_| !frames.is_empty());
        let weighed = known.map(|it| (self.weigh(frames, smallest, it), *it));
        let mut found = Vec::from_iter(weighed.filter(|it| it.0 > 0.0));
        if !found.is_empty() || changed.is_empty() {
            return found;
        }

        // Only the first of a chain of sums starts afresh, and any one frame may have a wrong sum.
        let mut samples = vec![smallest, 0, changed[changed.len() / 2]];
        samples.sort_by_key(|&index| size(index) > LARGE_FRAME);
        samples.dedup();
        for index in samples {
            let mut patterns = hex::patterns(files.bytes, &frames[index]);
            patterns.extend(sample::patterns(
                files,
                &frames[index],
                is_lone,
                &mut self.for_search,
            ));
            for (cost, mut pattern) in patterns {
                found.push((self.weigh(frames, index, &pattern) - cost, pattern));
                if index == 0 && !is_lone && pattern.sum.checksum.can_chain() {
                    pattern.sum.is_chained = true;
                    found.push((self.weigh(frames, index, &pattern) - cost, pattern));
                }
            }
            if found.iter().any(|it| it.0 >= 2.0 * STRONG) {
                break;
            }
        }
        // A real sum gains evidence from each frame and from the other file. A guess with less is
        // not worth the runs that would test it.
        let least = match frames.len() {
            4.. => STRONG / 2.0,
            _ => files.other.map_or(-3.0, |_| 0.0),
        };
        found.retain(|it| it.0 >= least);
        found.sort_by(|one, other| other.0.total_cmp(&one.0));
        let mut taken = Vec::new();
        found.retain(|(_, pattern)| {
            let own = pattern.locate(files.bytes, &frames[smallest]);
            let Some([place, range]) = own.filter(|_| taken.len() < MOST_PATTERNS) else {
                return false;
            };
            // Two patterns cannot have one place, nor can each cover the other's.
            let competes = |[other, covered]: &[_; 2]| {
                overlap(&place, other) || overlap(&place, covered) && overlap(other, &range)
            };
            // Where data repeats, an XOR cancels down to a word of that data, which proves nothing.
            let mut copies =
                memmem::find_iter(&files.bytes[range.clone()], &files.bytes[place.clone()]);
            let is_copy =
                is_lone && place.len() >= 4 && copies.any(|at| range.start + at != place.start);
            let is_kept = !is_copy && !taken.iter().any(competes);
            taken.extend(is_kept.then_some([place, range]));
            is_kept
        });
        found
    }

    /// The evidence of the distinct sums that `pattern` gets right, in this file and the other.
    fn weigh(&mut self, frames: &[SumFrame], own: usize, pattern: &Pattern) -> f64 {
        let (files, checksum) = (self.files, pattern.sum.checksum);
        let whole = [SumFrame::plain(0..files.other.map_or(0, <[u8]>::len))];
        let in_other = match frames[own].range.len() == files.bytes.len() && frames.len() == 1 {
            true => files.other.map(|other| (other, &whole[..])),
            false => files.twin().map(|twin| (twin, frames)),
        };
        let (mut values, mut hits, mut misses) = (Vec::new(), 0, 0);
        let others = (0..frames.len()).step_by(frames.len().div_ceil(WITNESSES));
        for index in std::iter::once(own).chain(others.filter(|&it| it != own)) {
            let Some(value) = pattern.value(files.bytes, frames, index, &mut self.budget) else {
                misses += 1;
                if misses > hits / 2 + usize::from(checksum.bits() > 8 || index == 0) {
                    return f64::MIN;
                }
                continue;
            };
            hits += 1;
            values.push(value);
            if let Some((other, frames)) = in_other {
                let value = pattern.value(other, frames, index, &mut self.budget);
                // One that fails in the other file alone may be wrong there, or a chance match here.
                misses += usize::from(value.is_none() && index == own);
                values.extend(value);
            }
        }
        values.sort_unstable();
        values.dedup();
        let evidence = |value: u32| match pattern.sum.encoding.width() {
            Some(1) if value != 0 => self.byte_bits[value as usize % 256],
            _ => checksum.evidence(value),
        };
        values.into_iter().map(evidence).sum::<f64>() - MISS * misses as f64
    }
}
