//! Finds the seed of a crash file among many files.

use std::fs;
use std::path::{Path, PathBuf};

use unflip_core::Mask;
use unflip_core::changes::{Builder, Toward, Unit, flipped_bits};
use unflip_format::archive_contents;
use unflip_target::util::stream::is_ending;

use super::PairError;
use super::input::{Input, SEED};
use super::referee::{Referee, Reproduction};

/// How many files, the nearest by a rough measure, are then aligned with the crash file.
const FINALISTS: usize = 16;
/// How many files of a folder are run before giving up on it.
const MOST_TRIED: usize = 100;
/// The rough measure looks at about this many eight-byte words of the crash file.
const SAMPLED_WORDS: usize = 1 << 14;

/// `files` in order of their distance from `crash`, nearest first. Files that cannot be read, are
/// empty or are identical to `crash` are left out. Archives are compared by their contents.
/// After a signal the rest are left out too.
pub fn nearest(crash: &[u8], files: &[PathBuf]) -> Vec<PathBuf> {
    let crash = Sides::new(crash);
    let measure = |path: &Path, distance: fn(&FileSample, &[u8]) -> u64| {
        let seed = Input::read(SEED, path).ok()?.bytes;
        (!seed.is_empty() && seed != crash.raw.bytes).then(|| crash.measure(&seed, distance))
    };
    let rough = files
        .iter()
        .take_while(|_| !is_ending())
        .filter_map(|path| Some((measure(path, FileSample::rough_distance)?, path)));
    let mut ranked: Vec<_> = rough.collect();
    ranked.sort();

    let finalists = FINALISTS.min(ranked.len());
    for (distance, path) in ranked[..finalists].iter_mut().take_while(|_| !is_ending()) {
        *distance = measure(path, FileSample::distance).unwrap_or(*distance);
    }
    ranked[..finalists].sort();
    ranked.into_iter().map(|(_, path)| path.clone()).collect()
}

/// The nearest file in `folder` that does not give the crash, and a notice that says which.
pub(super) fn choose(
    folder: &Path,
    crash: &[u8],
    referee: &mut Referee,
) -> Result<(Input, String), PairError> {
    let files = files_in(folder).map_err(|cause| PairError::Unreadable {
        role: "seed folder",
        path: folder.to_owned(),
        cause,
    })?;
    let ranked = nearest(crash, &files);
    if is_ending() {
        return Err(PairError::Stopped);
    }
    for (passed_over, path) in ranked.iter().take(MOST_TRIED).enumerate() {
        let seed = Input::read(SEED, path)?;
        if !referee.crash_file_crashes()? || referee.test(&seed.bytes, 1)? == Reproduction::Other {
            let which = match passed_over {
                0 => "the nearest file in its folder".to_owned(),
                1 => "as one nearer file gives the same crash or hangs".to_owned(),
                count => format!("as {count} nearer files give the same crash or hang"),
            };
            // Guests read this too, and what lies above the folder is of no use to them.
            let above = folder.parent().unwrap_or(folder);
            let shown = path.strip_prefix(above).unwrap_or(path);
            return Ok((seed, format!("Using {shown:?} as the seed, {which}.")));
        }
    }
    let folder = folder.to_owned();
    Err(match ranked.len().min(MOST_TRIED) {
        0 => PairError::NoSeeds(folder),
        tried => PairError::NoHarmlessSeed { folder, tried },
    })
}

/// Hidden folders hold a fuzzer's own state. Links to folders are not followed, so there is no loop.
/// The files in a folder and below it, but not in hidden folders.
pub fn files_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    list(folder, &mut files).map(|()| files)
}

fn list(folder: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() {
            files.push(entry.path());
        } else if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            // One unreadable corner does not spoil the rest.
            list(&entry.path(), files).ok();
        }
    }
    Ok(())
}

/// The crash file as it is and, if it is an archive, unpacked.
struct Sides {
    raw: FileSample,
    unpacked: Option<FileSample>,
}

impl Sides {
    fn new(crash: &[u8]) -> Self {
        Self {
            unpacked: archive_contents(crash).map(FileSample::new),
            raw: FileSample::new(crash.to_vec()),
        }
    }

    /// A seed that unpacks like the crash file comes before any that does not.
    fn measure(&self, seed: &[u8], distance: fn(&FileSample, &[u8]) -> u64) -> (bool, u64) {
        match (self.unpacked.as_ref()).and_then(|crash| Some((crash, archive_contents(seed)?))) {
            Some((crash, seed)) => (false, distance(crash, &seed)),
            None => (true, distance(&self.raw, seed)),
        }
    }
}

struct FileSample {
    bytes: Vec<u8>,
    /// A word is sampled if its hash is at most this.
    threshold: u64,
    /// Sorted.
    words: Vec<u64>,
}

impl FileSample {
    fn new(bytes: Vec<u8>) -> Self {
        let threshold = u64::MAX / (1 + bytes.len() / SAMPLED_WORDS) as u64;
        Self {
            words: sampled_words(&bytes, threshold),
            threshold,
            bytes,
        }
    }

    /// About how many bits differ, judged by the words that only one file has. A flipped bit spoils
    /// eight words in each, so for files of one length the exact count may well be lower.
    fn rough_distance(&self, seed: &[u8]) -> u64 {
        let words = sampled_words(seed, self.threshold);
        let shared = words
            .iter()
            .filter(|word| self.words.binary_search(word).is_ok());
        let unshared = (words.len() + self.words.len() - 2 * shared.count()) as u64;
        let by_words = 4 * unshared * (u64::MAX / self.threshold);
        match seed.len().abs_diff(self.bytes.len()) as u64 {
            0 => by_words.min(flipped_bits(seed, &self.bytes)),
            longer_by => by_words.max(8 * longer_by),
        }
    }

    /// The bits that a search would start with.
    fn distance(&self, seed: &[u8]) -> u64 {
        let mut builder = Builder::new(Unit::Bit, Toward::Seed);
        let added = builder.add(seed, &self.bytes);
        let changes = added.and_then(|()| builder.finish());
        changes.map_or(u64::MAX, |changes| changes.bits(&Mask::full(changes.len())))
    }
}

fn sampled_words(bytes: &[u8], threshold: u64) -> Vec<u64> {
    let hash = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut words: Vec<u64> = Vec::new();
    for hash in bytes
        .array_windows()
        .map(hash)
        .filter(|&hash| hash <= threshold)
    {
        // Runs of one byte would otherwise fill memory.
        if words.last() != Some(&hash) {
            words.push(hash);
        }
    }
    words.sort_unstable();
    words.dedup();
    words
}
