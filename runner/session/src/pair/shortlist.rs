//! Narrows a large corpus to the few files that may be nearest to a crash file, reading it only once.

use std::path::PathBuf;
use std::sync::OnceLock;

use unflip_format::archive_contents;
use unflip_target::util::stream::is_ending;

use super::input::{Input, SEED};

/// How many files each measure puts forward.
const PICKS: usize = 32;
/// More of these make the estimate of a distance closer: to about a tenth with this many.
const COUNTERS: usize = 256;
const SAMPLES: usize = 64;

/// The sketches of one list of files, made when they are first needed.
#[derive(Default)]
pub struct Shortlister {
    raw: OnceLock<Vec<Option<Sketch>>>,
    /// Of what the archives among them hold.
    unpacked: OnceLock<Vec<Option<Sketch>>>,
}

impl Shortlister {
    /// `files` must be the same on every call. `None` if a signal came before all had been read.
    pub fn shortlist(&self, crash: &[u8], files: &[PathBuf]) -> Option<Vec<PathBuf>> {
        if files.len() <= 2 * PICKS {
            return Some(files.to_vec());
        }
        let sketch_all = |prepare: fn(Vec<u8>) -> Option<Vec<u8>>| {
            let sketch =
                |path: &PathBuf| Some(Sketch::of(&prepare(Input::read(SEED, path).ok()?.bytes)?));
            files
                .iter()
                .take_while(|_| !is_ending())
                .map(sketch)
                .collect()
        };
        let mut picked = pick(crash, self.raw.get_or_init(|| sketch_all(Some)));
        if let Some(crash) = archive_contents(crash) {
            let sketches = self
                .unpacked
                .get_or_init(|| sketch_all(|bytes| archive_contents(&bytes)));
            picked.extend(pick(&crash, sketches));
        }
        picked.sort_unstable();
        picked.dedup();
        (!is_ending()).then(|| picked.into_iter().map(|at| files[at].clone()).collect())
    }
}

/// The places of the nearest by their words, and of those as long as `crash` by their bits. Dense
/// flips leave no word whole.
fn pick(crash: &[u8], sketches: &[Option<Sketch>]) -> Vec<usize> {
    let crash = Sketch::of(crash);
    let (mut by_words, mut by_bits) = (Vec::new(), Vec::new());
    for (at, sketch) in sketches.iter().enumerate() {
        let Some(sketch) = sketch else { continue };
        let distance = crash.distance(sketch);
        by_words.push((0, distance, at));
        by_bits.extend(crash.flips(sketch).map(|flips| (flips, distance, at)));
    }
    let first = |mut ranked: Vec<(u32, u64, usize)>| {
        if ranked.len() > PICKS {
            ranked.select_nth_unstable(PICKS);
        }
        ranked.into_iter().take(PICKS).map(|(.., at)| at)
    };
    first(by_words).chain(first(by_bits)).collect()
}

/// A file in a few hundred bytes.
struct Sketch {
    length: usize,
    /// A count sketch: each eight-byte word adds or takes one from the counter that its hash picks.
    /// What two files share cancels, so even large ones are told apart by a few words.
    counters: [i16; COUNTERS],
    /// Bytes at even steps.
    samples: [u8; SAMPLES],
}

impl Sketch {
    fn of(bytes: &[u8]) -> Self {
        let (mut counters, mut last) = ([0i16; COUNTERS], None);
        for word in bytes.array_windows().map(|it| u64::from_le_bytes(*it)) {
            // A run of one byte counts once.
            if last.replace(word) != Some(word) {
                let hash = (word ^ word >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55;
                let counter = &mut counters[hash as usize / 2];
                *counter = counter.wrapping_add(if hash % 2 == 0 { 1 } else { -1 });
            }
        }
        let sample = |at: usize| bytes.get(at * bytes.len() / SAMPLES).copied();
        Self {
            length: bytes.len(),
            counters,
            samples: std::array::from_fn(|at| sample(at).unwrap_or_default()),
        }
    }

    /// About how many bits differ, on the scale of the measure that ranks the shortlist.
    fn distance(&self, other: &Self) -> u64 {
        let pairs = self.counters.iter().zip(&other.counters);
        let sum: u64 = pairs
            .map(|(a, b)| u64::from(a.wrapping_sub(*b).unsigned_abs()))
            .sum();
        // Once the counters hold many words each, the sum grows with the root of their number.
        let words = sum.max(3 * sum * sum / (2 * COUNTERS as u64));
        (4 * words).max(8 * self.length.abs_diff(other.length) as u64)
    }

    fn flips(&self, other: &Self) -> Option<u32> {
        let pairs = self.samples.iter().zip(&other.samples);
        (self.length == other.length).then(|| pairs.map(|(a, b)| (a ^ b).count_ones()).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parent_is_picked_among_near_copies_and_among_strangers() {
        let mut state = 1u64;
        let mut random = |below: usize| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            (state >> 33) as usize % below
        };
        let base: Vec<u8> = (0..2000).map(|_| random(256) as u8).collect();
        // How many bytes set each file apart, and how many bits are flipped in the crash file.
        for (apart, flips, inserted) in [(3, 2, 0), (3, 2, 5), (2000, 100, 40), (2000, 1500, 0)] {
            let mut files = vec![base.clone(); 500];
            for file in &mut files {
                (0..apart).for_each(|_| file[random(2000)] = random(256) as u8);
            }
            let mut crash = files[321].clone();
            (0..flips).for_each(|_| crash[random(2000)] ^= 1 << random(8));
            crash.splice(900..900, vec![7; inserted]);
            let sketches: Vec<_> = files.iter().map(|it| Some(Sketch::of(it))).collect();
            assert!(pick(&crash, &sketches).contains(&321), "{apart} {flips}");
        }
    }
}
