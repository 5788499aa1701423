//! Generated targets, one family for each kind of difficulty. A seed picks the member.

use std::sync::Arc;

use rand::rngs::ChaCha8Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use unflip_core::{ChangeList, Ending, Mask};

use super::{CLEAN, crash, crash_if};

const REJECTED: Ending = Ending::Exit { code: 1 };

pub struct Target {
    pub changes: Arc<ChangeList>,
    /// The fewest changes that give the crash.
    pub fewest: u32,
    pub run: Box<dyn Fn(&Mask) -> Ending>,
}

pub type Family = fn(File) -> Target;

pub const FAMILIES: [(&str, Family); 18] = [
    ("scattered", scattered),
    ("fields", fields),
    ("dense", dense),
    ("neighbouring crashes", neighbouring_crashes),
    ("parity", parity),
    ("silent parity", silent_parity),
    ("parity of each record", parity_of_each_record),
    ("checksum of two bits", checksum_of_two_bits),
    ("sealed record", sealed_record),
    ("fields that must agree", fields_that_must_agree),
    ("masking bits", masking_bits),
    ("separate causes", separate_causes),
    ("overlapping causes", overlapping_causes),
    ("threshold", threshold),
    ("sum", sum),
    ("any few of many", any_few_of_many),
    ("many local minima", many_local_minima),
    ("derailed stream", derailed_stream),
];

pub fn family(name: &str) -> Family {
    FAMILIES.iter().find(|family| family.0 == name).unwrap().1
}

/// A crash file in the making: some hundreds of random flips, and those that a family plants.
pub struct File {
    rng: ChaCha8Rng,
    flips: Vec<u32>,
    /// Unused places for a field, in bits.
    slots: Vec<u32>,
}

/// Flipped bits, by their place in the file.
type Bits = Vec<u32>;

/// The flips that a candidate keeps.
struct Kept<'a>(&'a [u32], &'a Mask);

impl Kept<'_> {
    fn has(&self, bit: u32) -> bool {
        let change = self.0.binary_search(&bit);
        change.is_ok_and(|change| self.1.contains(change as u32))
    }

    fn all(&self, bits: &[u32]) -> bool {
        bits.iter().all(|&bit| self.has(bit))
    }

    fn count(&self, bits: &[u32]) -> usize {
        bits.iter().filter(|&&bit| self.has(bit)).count()
    }
}

impl File {
    const BITS: u32 = 1 << 16;

    pub fn new(seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let count = rng.random_range(400..1600);
        let flips = (0..count)
            .map(|_| rng.random_range(0..Self::BITS))
            .collect();
        let mut slots: Vec<_> = (0..Self::BITS).step_by(64).collect();
        slots.shuffle(&mut rng);
        Self { rng, flips, slots }
    }

    fn between(&mut self, low: usize, high: usize) -> usize {
        self.rng.random_range(low..=high)
    }

    /// Flips `count` bits of a new field of `width` bits.
    fn field(&mut self, width: u32, count: usize) -> Bits {
        let start = self.slots.pop().unwrap();
        let places: Bits = (start..start + width).collect();
        let bits = self.pick(&places, count);
        self.flips.retain(|bit| !places.contains(bit));
        self.flips.extend(&bits);
        bits
    }

    fn scatter(&mut self, count: usize) -> Bits {
        (0..count).flat_map(|_| self.field(8, 1)).collect()
    }

    /// What a typical crash needs: a few bits in each of a few fields.
    fn cause(&mut self) -> Bits {
        let mut bits = Vec::new();
        for _ in 0..self.between(2, 3) {
            let (bytes, count) = (self.between(1, 4), self.between(1, 4));
            bits.extend(self.field(8 * bytes as u32, count));
        }
        bits
    }

    fn pick(&mut self, bits: &[u32], count: usize) -> Bits {
        bits.sample(&mut self.rng, count).copied().collect()
    }

    fn flips(&mut self) -> Bits {
        self.flips.sort_unstable();
        self.flips.dedup();
        self.flips.clone()
    }

    fn target(mut self, fewest: usize, run: impl Fn(Kept) -> Ending + 'static) -> Target {
        let flips = self.flips();
        let seed = vec![0; Self::BITS as usize / 8];
        let mut crash = seed.clone();
        for &bit in &flips {
            crash[bit as usize / 8] |= 1 << (bit % 8);
        }
        Target {
            changes: Arc::new(ChangeList::bitwise(&seed, &crash).unwrap()),
            fewest: fewest as u32,
            run: Box::new(move |mask| run(Kept(&flips, mask))),
        }
    }

    fn needing(self, needed: Bits) -> Target {
        self.target(needed.len(), move |kept| crash_if(kept.all(&needed)))
    }

    /// The file is `refused` unless each of `records` has lost a multiple of `modulus` flips.
    fn checked(self, needed: Bits, records: Vec<Bits>, modulus: usize, refused: Ending) -> Target {
        let spare = |record: &Bits| record.iter().filter(|bit| !needed.contains(bit)).count();
        let filler: usize = records.iter().map(|record| spare(record) % modulus).sum();
        self.target(needed.len() + filler, move |kept| {
            let is_sound =
                |record: &Bits| (record.len() - kept.count(record)).is_multiple_of(modulus);
            match kept.1.is_empty() || records.iter().all(is_sound) {
                true => crash_if(kept.all(&needed)),
                false => refused.clone(),
            }
        })
    }

    fn any_of(self, causes: Vec<Bits>) -> Target {
        let fewest = causes.iter().map(Vec::len).min().unwrap();
        self.target(fewest, move |kept| {
            crash_if(causes.iter().any(|cause| kept.all(cause)))
        })
    }

    /// Crashes when the weights of the kept bits reach that of the `fewest` heaviest, less `slack`.
    /// Weights are made positive until the crash file itself gets there.
    fn weighing(self, mut weights: Vec<(u32, i64)>, fewest: usize, slack: f64) -> Target {
        loop {
            weights.sort_by_key(|&(_, weight)| -weight);
            let total = |count| weights.iter().take(count).map(|pair| pair.1).sum::<i64>();
            let limit = total(fewest) - (weights[fewest - 1].1 as f64 * slack) as i64;
            if weights[fewest - 1].1 > 0 && total(weights.len()) >= limit {
                return self.target(fewest, move |kept| {
                    let present = weights.iter().filter(|pair| kept.has(pair.0));
                    crash_if(present.map(|pair| pair.1).sum::<i64>() >= limit)
                });
            }
            weights.last_mut().unwrap().1 *= -1;
        }
    }
}

fn scattered(mut file: File) -> Target {
    let count = file.between(2, 12);
    let needed = file.scatter(count);
    file.needing(needed)
}

fn fields(mut file: File) -> Target {
    let needed = file.cause();
    file.needing(needed)
}

fn dense(mut file: File) -> Target {
    file.flips.truncate(100);
    let flips = file.flips();
    let needed = file.pick(&flips, 80);
    file.needing(needed)
}

fn neighbouring_crashes(mut file: File) -> Target {
    let needed = file.cause();
    file.target(needed.len(), move |kept| match kept.count(&needed) {
        0 => CLEAN,
        count if count == needed.len() => crash("planted"),
        count => crash(&format!("neighbour {}", count % 3)),
    })
}

fn parity(mut file: File) -> Target {
    let (needed, all) = (file.cause(), file.flips());
    file.checked(needed, vec![all], 2, REJECTED)
}

/// A bad file ends just as the seed does, and only the first half is checked.
fn silent_parity(mut file: File) -> Target {
    let (needed, mut half) = (file.cause(), file.flips());
    half.truncate(half.len() / 2);
    file.checked(needed, vec![half], 2, CLEAN)
}

fn parity_of_each_record(mut file: File) -> Target {
    let (needed, all) = (file.cause(), file.flips());
    let records = all.chunks(all.len().div_ceil(4)).map(<[_]>::to_vec);
    file.checked(needed, records.collect(), 2, REJECTED)
}

fn checksum_of_two_bits(mut file: File) -> Target {
    let (needed, all) = (file.cause(), file.flips());
    file.checked(needed, vec![all], 4, REJECTED)
}

/// A strong checksum, which the fuzzer has mended: the record's flips go together or not at all.
fn sealed_record(mut file: File) -> Target {
    let (needed, record) = (file.cause(), file.field(64, 20));
    file.checked(needed, vec![record], 20, REJECTED)
}

fn fields_that_must_agree(mut file: File) -> Target {
    let needed = file.cause();
    let mut pairs = Vec::new();
    for _ in 0..file.between(1, 4) {
        let first = file.field(8, 1)[0];
        let copy = file.slots.pop().unwrap() + first % 8;
        file.flips.push(copy);
        pairs.push(vec![first, copy]);
    }
    let refused = [REJECTED, Ending::Timeout][file.between(0, 1)].clone();
    file.checked(needed, pairs, 2, refused)
}

/// Some flips prevent the crash unless others undo them.
fn masking_bits(mut file: File) -> Target {
    let needed = file.cause();
    let pairs: Vec<_> = (0..6).map(|_| file.scatter(2)).collect();
    file.target(needed.len(), move |kept| {
        let masks = |pair: &Bits| kept.has(pair[0]) && !kept.has(pair[1]);
        crash_if(kept.all(&needed) && !pairs.iter().any(masks))
    })
}

fn separate_causes(mut file: File) -> Target {
    let (few, many) = (file.between(1, 4), file.between(5, 14));
    let mut causes = vec![file.scatter(few), file.field(32, many)];
    if file.between(0, 1) == 1 {
        causes.push(file.cause());
    }
    file.any_of(causes)
}

/// Both causes need the same first field.
fn overlapping_causes(mut file: File) -> Target {
    let (few, many) = (file.between(1, 2), file.between(3, 8));
    let shared = file.field(16, 2);
    let rests = [file.scatter(few), file.field(32, many)];
    file.any_of(rests.map(|rest| [shared.clone(), rest].concat()).into())
}

/// A number of either byte order must pass a limit. Flips raise it or lower it.
fn threshold(mut file: File) -> Target {
    let bits = file.field(16, 10);
    let swap = 8 * file.between(0, 1) as u32;
    let mut sign = || if file.between(0, 4) == 0 { -1 } else { 1 };
    let weights = bits.iter().map(|&bit| (bit, sign() << ((bit % 16) ^ swap)));
    let (weights, fewest) = (weights.collect(), file.between(2, 4));
    let slack = file.rng.random_range(0.2..0.95);
    file.weighing(weights, fewest, slack)
}

/// Numbers all over the file must add up to a limit.
fn sum(mut file: File) -> Target {
    let bits = file.scatter(16);
    let weights = bits
        .iter()
        .map(|&bit| (bit, file.rng.random_range(-30..100)));
    let (weights, fewest) = (weights.collect(), file.between(2, 5));
    file.weighing(weights, fewest, 0.7)
}

fn any_few_of_many(mut file: File) -> Target {
    let (bits, fewest) = (file.scatter(40), file.between(2, 8));
    file.target(fewest, move |kept| crash_if(kept.count(&bits) >= fewest))
}

fn many_local_minima(mut file: File) -> Target {
    let bits = file.scatter(24);
    let sizes = [3, 3, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5, 6, 6, 6, 6, 6, 6, 6, 6];
    let causes = sizes.map(|size| file.pick(&bits, size));
    file.any_of(causes.into())
}

/// As in a compressed stream, what a block does depends on all of its flips at once. The damage that
/// the blocks do must add up to a limit; a single flip does at most 2.
fn derailed_stream(mut file: File) -> Target {
    let mut blocks = Vec::new();
    for _ in 0..12 {
        let bits = file.field(64, 3);
        let mut damage = [0; 8].map(|_| [0, 0, 0, 1, 1, 2][file.between(0, 5)]);
        (damage[0], damage[7]) = (0, usize::from(blocks.len() < 6));
        if blocks.len() >= 9 {
            damage[1] = 2;
        }
        blocks.push((bits, damage));
    }
    file.target(3, move |kept| {
        let state = |bits: &Bits| {
            (0..3)
                .map(|bit| usize::from(kept.has(bits[bit])) << bit)
                .sum::<usize>()
        };
        let damage = blocks.iter().map(|(bits, damage)| damage[state(bits)]);
        crash_if(damage.sum::<usize>() >= 6)
    })
}
