//! Minimizes a file of a made-up format, with a function in the place of a program.

use std::fs;
use std::sync::Arc;

use unflip_core::search::Progress;
use unflip_core::{Ending, Mask, Search, Settings};
use unflip_session::pair::{Pair, PairOptions};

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

pub struct Minimized {
    pub pair: Pair,
    pub folder: tempfile::TempDir,
    pub notices: Vec<String>,
    pub best: Mask,
    pub placeholders: Mask,
    pub result: Vec<u8>,
    pub runs: u32,
}

pub fn written(pair: &Pair, mask: &Mask) -> Vec<u8> {
    let mut bytes = Vec::new();
    pair.write_to(mask, &mut bytes).unwrap();
    bytes
}

/// `run` gives `None` for a file that it rejects, and otherwise whether it crashes.
pub fn minimize(
    seed: Option<&[u8]>,
    crash: &[u8],
    most_runs: u32,
    run: impl Fn(&[u8]) -> Option<bool>,
) -> Minimized {
    let folder = tempfile::tempdir().unwrap();
    let store = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        folder.path().join(name)
    };
    let (seed, crash) = (
        seed.map(|seed| store("in.seed", seed)),
        store("in.crash", crash),
    );
    let mut runs = 0;
    let mut ending = |bytes: &[u8]| {
        runs += 1;
        match run(bytes) {
            Some(true) => Ending::Crash {
                hash: "planted".into(),
            },
            harmless => Ending::Exit {
                code: harmless.is_none().into(),
            },
        }
    };
    let probe = &mut |bytes: &[u8]| Ok(ending(bytes));
    let (pair, notices) = Pair::create(
        folder.path(),
        seed.as_deref(),
        &crash,
        &PairOptions::default(),
        probe,
    )
    .unwrap();
    let mut settings = Settings::default();
    settings.max_runs = Some(most_runs);
    let mut search = Search::new(Arc::clone(pair.changes()), &settings);
    while let Some(request) = search.ask(1) {
        search.tell(request.id, ending(&written(&pair, &request.mask)));
    }
    let (best, result) = (search.best(), written(&pair, &search.best()));
    assert_eq!(run(&result), Some(true));
    let mut progress = Progress::default();
    search
        .take_findings()
        .iter()
        .for_each(|finding| progress.apply(finding));
    Minimized {
        pair,
        folder,
        notices,
        best,
        placeholders: progress.placeholders,
        result,
        runs,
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
