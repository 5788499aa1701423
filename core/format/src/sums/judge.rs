//! Weighs the patterns that one frame suggests against the others.

use std::ops::Range;

use memchr::memmem;

use super::files::Files;
use super::hex;
use super::pattern::{Frame, Pattern};
use super::sample::{self, Reach};
use crate::budget::Budget;
use crate::field::overlap;
use crate::layout::STRONG;

/// How many frames are asked about a pattern.
pub const WITNESSES: usize = 12;
/// A guess with less evidence is not worth the runs that would test it.
const LEAST_EVIDENCE: f64 = -3.0;
/// A real sum holds in the other file too, which adds its bits again.
const LEAST_WITH_OTHER: f64 = 0.0;
const MOST_PATTERNS: usize = 3;
/// What a frame that lacks the sum counts against a pattern.
const MISS: f64 = 5.0;

pub struct SumJudge<'a> {
    files: Files<'a>,
    pub budget: Budget,
    /// Where the outermost list of several records lies.
    records: Range<usize>,
    /// How many bits less surprising than a random one each byte is in this file.
    commonness: [f64; 256],
}

impl<'a> SumJudge<'a> {
    pub fn new(files: Files<'a>, records: Range<usize>, budget: Budget) -> Self {
        let (sample, mut counts) = (
            &files.bytes[..files.bytes.len().min(1 << 16)],
            [0.0f64; 256],
        );
        sample
            .iter()
            .for_each(|&byte| counts[usize::from(byte)] += 1.0);
        let commonness = counts.map(|count| {
            (256.0 * count / (sample.len() as f64 + 512.0))
                .max(1.0)
                .log2()
        });
        Self {
            files,
            budget,
            records,
            commonness,
        }
    }

    /// With their evidence, the best first. If `known` patterns hold, no others are looked for.
    pub fn best_patterns(
        &mut self,
        frames: &[Frame],
        reach: Reach,
        known: &[Pattern],
    ) -> Vec<(f64, Pattern)> {
        let size = |frame: &Frame| frame.range.len().max(frame.body.len());
        let mut changed: Vec<_> = (0..frames.len())
            .filter(|&it| self.files.may_differ(frames[it].range.clone()))
            .collect();
        // In a tiny frame, the places at its two edges cannot be told apart.
        changed.sort_by_key(|&index| (size(&frames[index]) < 16, size(&frames[index])));
        let smallest = changed.first().copied().unwrap_or(0);
        let mut found: Vec<_> = known
            .iter()
            .map(|it| (self.weigh(frames, smallest, it), *it))
            .collect();
        found.retain(|(evidence, _)| *evidence > 0.0);
        if !found.is_empty() || changed.is_empty() {
            return found;
        }

        // Only the first of a chain of sums starts afresh, and any one frame may have a wrong sum.
        let (mut samples, is_lone) = (
            vec![smallest, 0, changed[changed.len() / 2]],
            frames.len() == 1,
        );
        samples.dedup();
        let least = self
            .files
            .other
            .map_or(LEAST_EVIDENCE, |_| LEAST_WITH_OTHER);
        for index in samples {
            let mut patterns = hex::patterns(self.files.bytes, &frames[index]);
            patterns.extend(sample::patterns(
                self.files,
                &frames[index],
                is_lone,
                reach,
                &mut self.budget,
            ));
            for (cost, pattern) in patterns {
                for variant in [
                    Some(pattern),
                    pattern.chained().filter(|_| index == 0 && !is_lone),
                ]
                .into_iter()
                .flatten()
                {
                    let evidence =
                        self.weigh(frames, index, &variant) - cost - self.oddity(&variant, frames);
                    found.extend((evidence >= least).then_some((evidence, variant)));
                }
            }
            if found.iter().any(|(evidence, _)| *evidence >= 2.0 * STRONG) {
                break;
            }
        }
        found.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        // Among many frames, a real sum is never in doubt.
        found.retain(|(evidence, _)| frames.len() < 4 || *evidence >= STRONG / 2.0);
        let mut best: Vec<(f64, Pattern)> = Vec::new();
        for (evidence, pattern) in found {
            if best.len() < MOST_PATTERNS
                && !best
                    .iter()
                    .any(|(_, better)| self.compete(better, &pattern, &frames[smallest]))
            {
                best.push((evidence, pattern));
            }
        }
        best
    }

    /// A file's own sum is seldom in its magic number, or within one of its records. And where
    /// data repeats, an XOR cancels down to a word of that data, which proves nothing.
    fn oddity(&self, pattern: &Pattern, frames: &[Frame]) -> f64 {
        let whole = frames
            .first()
            .filter(|frame| frame.range.len() == self.files.bytes.len());
        let place = whole.and_then(|frame| pattern.locate(self.files.bytes, frame));
        let is_repeated = |place: &Range<usize>, range: &Range<usize>| {
            let bytes = self.files.bytes;
            let mut copies = memmem::find_iter(&bytes[range.clone()], &bytes[place.clone()]);
            place.len() >= 4 && copies.any(|at| range.start + at != place.start)
        };
        match place {
            Some((place, range)) if is_repeated(&place, &range) => f64::INFINITY,
            Some((place, _)) if overlap(&place, &self.records) => 2.0 * MISS,
            Some((place, _)) if place.start < 4 && place.len() == 1 => MISS,
            _ => 0.0,
        }
    }

    /// Whether two patterns want one place, or each covers the other's.
    fn compete(&self, one: &Pattern, other: &Pattern, frame: &Frame) -> bool {
        let [one, other] = [one, other].map(|pattern| pattern.locate(self.files.bytes, frame));
        one.zip(other)
            .is_none_or(|((place, range), (other_place, other_range))| {
                overlap(&place, &other_place)
                    || overlap(&place, &other_range) && overlap(&other_place, &range)
            })
    }

    /// The evidence of the distinct sums that `pattern` gets right, in this file and the other.
    fn weigh(&mut self, frames: &[Frame], own: usize, pattern: &Pattern) -> f64 {
        let (files, checksum) = (self.files, pattern.sum.checksum);
        let whole = [Frame::plain(0..files.other.map_or(0, <[u8]>::len))];
        let in_other = match frames[own].range.len() == files.bytes.len() && frames.len() == 1 {
            true => files.other.map(|other| (other, &whole[..])),
            false => files.twin().map(|twin| (twin, frames)),
        };
        let (mut values, mut hits, mut misses) = (Vec::new(), 0, 0);
        let others = (0..frames.len())
            .step_by(frames.len().div_ceil(WITNESSES))
            .filter(|&it| it != own);
        for index in std::iter::once(own).chain(others) {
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
        let is_byte = pattern.sum.encoding.width() == Some(1);
        let evidence = |value: u32| match is_byte && value != 0 {
            true => 8.0 - self.commonness[value as usize % 256],
            false => checksum.evidence(value),
        };
        values.into_iter().map(evidence).sum::<f64>() - MISS * misses as f64
    }
}
