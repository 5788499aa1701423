//! Random edits, several at a time, that also carry bytes from one file to another.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::document::Splice;
use super::values::BYTE_LIMITS;
use super::{ByteProbe, Mutation, Original};

/// Most fields that steer a reader lie this near the start, or this near a survivor.
const NEAR: usize = 32;

pub struct Havoc<'a> {
    originals: &'a [Original],
    /// The probes that have selected another mode of the program.
    pub modes: Vec<ByteProbe>,
    rng: ChaCha8Rng,
}

impl<'a> Havoc<'a> {
    pub fn new(originals: &'a [Original]) -> Self {
        Self {
            originals,
            modes: Vec::new(),
            // A fixed seed, so that two people who verify one build get one verdict.
            rng: ChaCha8Rng::seed_from_u64(0),
        }
    }

    pub fn mutation(&mut self) -> Option<Mutation> {
        let number = self.pick(self.originals.len())?;
        let original = &self.originals[number];
        let count = self.rng.random_range(1..=3);
        let edits = (0..count).filter_map(|_| self.edit(original));
        Some(Mutation::new(number, edits))
    }

    /// A number below `count`, the lower ones more often.
    fn pick(&mut self, count: usize) -> Option<usize> {
        let limit = (count > 0).then(|| self.rng.random_range(1..=count))?;
        Some(self.rng.random_range(0..limit))
    }

    fn edit(&mut self, original: &Original) -> Option<(usize, Splice)> {
        let parts = &original.document().parts;
        let index = self.pick(parts.len())?;
        let donor = self.originals.choose(&mut self.rng)?;
        let (bytes, rng) = (&parts[index].bytes, &mut self.rng);
        let theirs = &donor.document().parts.get(index)?.bytes;
        let places = original.places(index);
        let at = match (rng.random_range(0..3), places.choose(rng)) {
            (0, Some(place)) => {
                (place.start + rng.random_range(0..NEAR / 2)).saturating_sub(NEAR / 4)
            }
            (1, _) => rng.random_range(0..NEAR.min(bytes.len() + 1)),
            _ => rng.random_range(0..=bytes.len()),
        };
        let old = *bytes.get(at)?;
        let length = 1 << rng.random_range(0..6);
        let (byte, span) = (at..at + 1, at..bytes.len().min(at + length));
        let edit = match rng.random_range(0..11) {
            0 => {
                return self
                    .modes
                    .choose(rng)
                    .filter(|it| it.fits(original))
                    .map(|it| it.edit());
            }
            1 => Splice::new(byte, [rng.random()]),
            2 => Splice::new(byte, [*BYTE_LIMITS.choose(rng)?]),
            3 => Splice::new(byte, [old.wrapping_add_signed(rng.random_range(-16..=16))]),
            // Mistakes at a boundary need two fields to be equal.
            4 => Splice::new(byte, [*bytes[..bytes.len().min(NEAR)].choose(rng)?]),
            5 => Splice::new(span.clone(), vec![*[0, 0xff].choose(rng)?; span.len()]),
            6 => Splice::new(span, []),
            7 => Splice::new(
                span.end..span.end,
                bytes[span].repeat(1 << rng.random_range(0..9)),
            ),
            8 => Splice::new(span.clone(), theirs.get(span)?),
            9 => Splice::new(at..bytes.len(), theirs.get(at..)?),
            _ => {
                let place = donor.places(index).choose(rng)?.clone();
                (place.end <= bytes.len()).then(|| Splice::new(place.clone(), &theirs[place]))?
            }
        };
        Some((index, edit))
    }
}
