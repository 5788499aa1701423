//! Inputs around a result, of which some crash and some pass, for finding what tells them apart.

use unflip_core::Mask;
use unflip_core::changes::{Difference, Override};

use super::{NeededBytes, Original, Variations};
use crate::Comparison;

/// Past this, the rest of the survivors are one group.
const MOST_DIFFERENCES: usize = 4096;
/// More survivors than this are followed in groups.
const MOST_GROUPS: usize = 12;
/// With no seed, so many bytes of each group are given another value.
const BYTES_PER_GROUP: usize = 4;
/// The steps by which the search's way from the crash file to the result is retraced.
const STAGES: u32 = 8;
/// Hundreds of variations are kept, so none is longer than this, nor much longer than the result.
const LONGEST_FILE: usize = 128 << 10;
const ROOM_TO_GROW: usize = 4096;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum NearbyInput {
    Candidate(Mask, Vec<Override>),
    File(Vec<u8>),
}

/// An input that differs from the result only in some survivors.
pub struct SurvivorProbe {
    pub group: usize,
    pub changes: Mask,
    pub input: NearbyInput,
}

pub struct Neighbourhood<'a> {
    comparison: &'a Comparison,
    result: &'a Mask,
    /// The changes of the result whose values matter.
    needed: Mask,
    differences: Vec<Difference>,
    originals: Vec<Original>,
}

impl<'a> Neighbourhood<'a> {
    /// `file` gives the bytes that the target sees for a mask.
    pub fn of<E>(
        comparison: &'a Comparison,
        (result, placeholders): (&'a Mask, &Mask),
        file: impl Fn(&Mask) -> Result<Vec<u8>, E>,
    ) -> Result<Self, E> {
        let needed = comparison.needed(result, placeholders);
        let is_small = |mask: &Mask| comparison.length(mask) as usize <= LONGEST_FILE;
        let (mut originals, none) = (Vec::new(), Mask::default());
        if is_small(result) {
            let seed = (comparison.changes().has_seed() && is_small(&none)).then(|| file(&none));
            let (seed, bytes) = (
                seed.transpose()?,
                NeededBytes::of(comparison, result, &needed),
            );
            originals.push(Original::minimized(file(result)?, seed.clone(), bytes));
            originals.extend(seed.map(Original::new));
        }
        // A file cut down to its crash is refused after most changes. The whole one is not.
        let whole = Mask::full(comparison.changes().len());
        if !comparison.changes().has_seed() && is_small(&whole) {
            let bytes = NeededBytes::of(comparison, &whole, &needed.intersection(&whole));
            originals.push(Original::minimized(file(&whole)?, None, bytes));
        }
        let differences = comparison.survivors(result, &needed, MOST_DIFFERENCES);
        Ok(Self {
            comparison,
            result,
            needed,
            differences,
            originals,
        })
    }

    /// With a seed, each reverts the survivors of one place, or of a few neighbouring ones. With
    /// none that would move every later byte, so each changes one byte instead.
    pub fn probes(&self) -> Vec<SurvivorProbe> {
        let places = Vec::from_iter(self.differences.chunk_by(|a, b| a.column == b.column));
        let mut probes = Vec::new();
        if self.comparison.changes().has_seed() {
            let union = |places: &[&[Difference]]| {
                let differences = places.iter().copied().flatten();
                differences.fold(Mask::default(), |all, it| all.union(&it.changes))
            };
            let per_group = places.len().div_ceil(MOST_GROUPS).max(1);
            let rest = Some(self.needed.without(&union(&places))).filter(|it| !it.is_empty());
            for (group, changes) in places.chunks(per_group).map(union).chain(rest).enumerate() {
                let input = NearbyInput::Candidate(self.result.without(&changes), Vec::new());
                probes.push(SurvivorProbe {
                    group,
                    changes,
                    input,
                });
            }
            return probes;
        }
        let bytes = self.needed_bytes();
        let per_group = bytes.len().div_ceil(MOST_GROUPS).max(1);
        for turn in 0..BYTES_PER_GROUP.min(per_group) {
            for (group, columns) in bytes.chunks(per_group).enumerate() {
                let column = columns[turn * columns.len() / BYTES_PER_GROUP.min(per_group)];
                let changes = self
                    .comparison
                    .changes()
                    .within(column..column + 1)
                    .intersection(self.result);
                let input = self.flipped(self.result, column);
                probes.extend(input.map(|input| SurvivorProbe {
                    group,
                    changes,
                    input,
                }));
            }
        }
        probes
    }

    /// The columns of the result's bytes whose values matter.
    fn needed_bytes(&self) -> Vec<u32> {
        let columns = |it: &Difference| it.column..it.column + it.new.len() as u32 / 2;
        let mut columns = Vec::from_iter(
            self.differences
                .iter()
                .flat_map(columns)
                .take(MOST_DIFFERENCES),
        );
        columns.dedup();
        columns
    }

    /// The candidate of `mask` with the lowest bit of a column flipped.
    fn flipped(&self, mask: &Mask, column: u32) -> Option<NearbyInput> {
        let candidate = self.comparison.candidate(mask);
        let result_offset = Some(candidate.offset(column)).filter(|&it| it < candidate.length())?;
        let value = candidate.read(result_offset..result_offset + 1).first()? ^ 1;
        Some(NearbyInput::Candidate(
            mask.clone(),
            vec![Override {
                result_offset,
                value,
            }],
        ))
    }

    /// The files that a search goes through: the seed, hits from the crash file down to the
    /// result, and the misses that lose one survivor of those.
    pub fn searched(&self) -> Vec<NearbyInput> {
        let changes = self.comparison.changes();
        let reverted = Mask::full(changes.len()).without(self.result);
        let (bytes, probes) = (self.needed_bytes(), self.probes());
        let mut inputs = vec![NearbyInput::Candidate(Mask::default(), Vec::new())];
        inputs.truncate(changes.has_seed().into());
        for stage in 0..STAGES {
            let hit = self
                .result
                .union(&reverted.by_rank(0..reverted.len() >> stage));
            inputs.extend(match changes.has_seed() {
                true => (probes.get(stage as usize % probes.len().max(1)))
                    .map(|it| NearbyInput::Candidate(hit.without(&it.changes), Vec::new())),
                false => (bytes.get(stage as usize * bytes.len() / STAGES as usize))
                    .and_then(|&column| self.flipped(&hit, column)),
            });
            inputs.push(NearbyInput::Candidate(hit, Vec::new()));
        }
        inputs
    }

    /// Files as a fuzzer would make them from the result, and from the seed or the crash file.
    pub fn variations(&self) -> impl Iterator<Item = NearbyInput> {
        let longest = self
            .originals
            .iter()
            .map(|it| 2 * it.bytes.len() + ROOM_TO_GROW)
            .max();
        Variations::of(&self.originals)
            .filter(move |it| Some(it.len()) <= longest)
            .map(NearbyInput::File)
    }

    pub fn cuts(&self) -> Cuts {
        let bytes = self
            .originals
            .first()
            .map_or(Vec::new(), |it| it.bytes.clone());
        Cuts {
            start: 0,
            length: bytes.len().div_ceil(4),
            bytes,
        }
    }

    /// Whether a file of a corpus is small enough to be one of the inputs.
    pub fn admits(length: u64) -> bool {
        length <= LONGEST_FILE as u64
    }
}

/// The result with more and more of it cut out. Crashing runs that have little else in common clear
/// whatever only happens to be so in the result, such as where its parts lie.
pub struct Cuts {
    /// The shortest file so far that crashes.
    bytes: Vec<u8>,
    start: usize,
    length: usize,
}

impl Cuts {
    fn cut(&self) -> Vec<u8> {
        let end = self.bytes.len().min(self.start + self.length);
        [&self.bytes[..self.start], &self.bytes[end..]].concat()
    }

    /// The next file, for which [`tell`](Self::tell) is then due.
    pub fn ask(&self) -> Option<NearbyInput> {
        (self.length > 0).then(|| NearbyInput::File(self.cut()))
    }

    pub fn tell(&mut self, crashes: bool) {
        match crashes {
            true => self.bytes = self.cut(),
            false => self.start += self.length,
        }
        if self.start >= self.bytes.len() {
            (self.start, self.length) = (0, self.length / 2);
        }
    }
}
