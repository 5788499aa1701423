//! Minimizes a file of a made-up format, with a function in the place of a program.

use std::cell::Cell;
use std::sync::Arc;

use unflip_core::search::Progress;
use unflip_core::{Ending, Mask, Search, Settings};
use unflip_format::{
    Adjustments, CompareOptions, Comparison, CrashCheck, Packer, Prepared, RunError, SeedlessGoal,
    StoredFiles,
};

use super::model::{Dice, Format, MARKS, leaves, plant};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// The seed has its bytes where the crash file has them.
    Flipped,
    /// Bytes and records have been inserted and deleted too.
    Resized,
    NoSeed,
}

pub const STARTS: [Start; 3] = [Start::Flipped, Start::Resized, Start::NoSeed];

/// Those of the command line, with no flags.
pub const OPTIONS: CompareOptions = CompareOptions {
    unit: None,
    toward: SeedlessGoal::EmptyThenFill,
    may_unpack: true,
    seeks_structure: true,
};

pub struct Minimized {
    pub comparison: Comparison,
    pub notices: Vec<String>,
    pub best: Mask,
    pub placeholders: Mask,
    pub result: Vec<u8>,
    pub runs: u32,
}

pub fn written(comparison: &Comparison, mask: &Mask) -> Vec<u8> {
    let chunks = comparison.file(mask, Adjustments::default(), &mut Packer::default());
    chunks.concat()
}

/// The files that a session would keep beside the comparison.
pub fn stored_files(comparison: &Comparison, seed: Option<&[u8]>, crash: &[u8]) -> StoredFiles {
    let contents = |bytes: &[u8]| comparison.has_derived_fields().then(|| bytes.to_vec());
    StoredFiles {
        seed: seed.map(Vec::from),
        crash: crash.into(),
        seed_contents: seed.and(contents(comparison.seed())),
        crash_contents: contents(comparison.crash()),
    }
}

pub fn reopened(comparison: &Comparison, seed: Option<&[u8]>, crash: &[u8]) -> Comparison {
    let json = serde_json::to_vec(&comparison.stored(false)).unwrap();
    let files = stored_files(comparison, seed, crash);
    Comparison::restore(serde_json::from_slice(&json).unwrap(), files).unwrap()
}

struct Reader<F>(F);

impl<F: Fn(&[u8]) -> Option<bool>> CrashCheck for Reader<F> {
    fn crash_file_crashes(&mut self) -> Result<bool, RunError> {
        Ok(true)
    }

    fn gives_crash(&mut self, candidate: &[u8], _: u32) -> Result<bool, RunError> {
        Ok(self.0(candidate) == Some(true))
    }
}

/// `run` gives `None` for a file that it rejects, and otherwise whether it crashes.
pub fn compare(
    options: CompareOptions,
    seed: Option<&[u8]>,
    crash: &[u8],
    run: impl Fn(&[u8]) -> Option<bool>,
) -> (Comparison, Vec<String>) {
    let (prepared, notices) = Prepared::new(seed, crash, options, &mut Reader(run)).unwrap();
    (
        prepared.with_files(seed.map(Vec::from), crash.into()),
        notices,
    )
}

pub fn minimize(
    seed: Option<&[u8]>,
    crash: &[u8],
    most_runs: u32,
    run: impl Fn(&[u8]) -> Option<bool>,
) -> Minimized {
    minimize_with(OPTIONS, seed, crash, most_runs, run)
}

pub fn minimize_with(
    options: CompareOptions,
    seed: Option<&[u8]>,
    crash: &[u8],
    most_runs: u32,
    run: impl Fn(&[u8]) -> Option<bool>,
) -> Minimized {
    let runs = Cell::new(0);
    let counted = |bytes: &[u8]| {
        runs.set(runs.get() + 1);
        run(bytes)
    };
    let (comparison, notices) = compare(options, seed, crash, counted);
    let mut settings = Settings::default();
    settings.max_runs = Some(most_runs);
    let mut search = Search::new(Arc::clone(comparison.changes()), &settings);
    let mut packer = Packer::default();
    while let Some(request) = search.ask(1) {
        let file = comparison.file(&request.mask, Adjustments::default(), &mut packer);
        let ending = match counted(&file.concat()) {
            Some(true) => Ending::Crash {
                hash: "planted".into(),
            },
            harmless => Ending::Exit {
                code: harmless.is_none().into(),
            },
        };
        search.tell(request.id, ending);
    }
    let (best, result) = (search.best(), written(&comparison, &search.best()));
    assert_eq!(run(&result), Some(true));
    let mut progress = Progress::default();
    for finding in search.take_findings() {
        progress.apply(&finding);
    }
    Minimized {
        comparison,
        notices,
        best,
        placeholders: progress.placeholders,
        result,
        runs: runs.get(),
    }
}

pub struct Trial {
    pub seed: Vec<u8>,
    pub crash: Vec<u8>,
    pub minimized: Minimized,
    /// With a seed, the bytes of the contents that differ from it. With none, the file's length.
    pub size: usize,
    pub best: usize,
    pub is_at_goal: bool,
}

pub fn trial(format: &Format, start: Start, number: u64) -> Trial {
    let dice = &mut Dice(number);
    let contents = format.sample(dice);
    let mut crashing = contents.clone();
    plant(&mut crashing, dice);
    let planted = crashing.clone();
    while crashing == planted || !format.crashes(&crashing) {
        crashing.clone_from(&planted);
        format.fuzz(&mut crashing, dice, start == Start::Resized);
    }
    let (seed, crash) = ((format.write)(&contents), (format.write)(&crashing));
    let (given, most_runs) = if start == Start::NoSeed {
        (None, 5000)
    } else {
        (Some(&seed[..]), 1000)
    };
    let minimized = minimize(given, &crash, most_runs, |bytes| {
        Some(format.crashes(&format.parse(bytes)?))
    });

    let (size, best) = match start {
        Start::NoSeed => (minimized.result.len(), (format.write)(&format.best()).len()),
        _ => {
            let result = format.parse(&minimized.result).unwrap();
            (
                distance(&leaves(&contents).concat(), &leaves(&result).concat()),
                MARKS.concat().len(),
            )
        }
    };
    let is_at_goal =
        size <= best * if start == Start::NoSeed { 2 } else { 1 } && minimized.runs <= most_runs;
    Trial {
        seed,
        crash,
        minimized,
        size,
        best,
        is_at_goal,
    }
}

/// Levenshtein's.
fn distance(one: &[u8], other: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=other.len()).collect();
    for (done, byte) in one.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], done + 1);
        for at in 0..other.len() {
            let cost = (diagonal + usize::from(*byte != other[at]))
                .min(row[at] + 1)
                .min(row[at + 1] + 1);
            diagonal = std::mem::replace(&mut row[at + 1], cost);
        }
    }
    row[other.len()]
}
