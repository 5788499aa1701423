//! Reads the user's files, has them compared, and stores them in a session's folder.

use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;

use unflip_format::{CompareError, CrashCheck, InputFile, Prepared, REPACKED_TRIES, RunError};

use super::input::{self, CRASH_FILE, Input, SEED};
use super::referee::{Referee, Reproduction, referee};
use super::{Pair, PairError, PairOptions, Probe, Repair, nearest, stored};

const LABELS_BLANKED: &str =
    "The archive's names, comments and times have been blanked, but for any that the crash needs.";

impl Pair {
    /// Compares the inputs and stores them in `folder`. The strings are notices for the user.
    pub fn create(
        folder: &Path,
        seed: Option<&Path>,
        crash: &Path,
        options: &PairOptions,
        probe: &mut Probe,
    ) -> Result<(Self, Vec<String>), PairError> {
        if let Some(seed) = seed.filter(|seed| !seed.is_dir()) {
            input::check(SEED, seed)?;
        }
        let crash = Input::read(CRASH_FILE, crash)?;
        if crash.bytes.is_empty() {
            return Err(PairError::EmptyCrash(crash.path));
        }
        let (mut referee, mut notices) = (referee(probe, &crash.bytes), Vec::new());
        let seed = seed.map(|path| read_seed(path, &crash, &mut referee, &mut notices));
        let seed = seed.transpose()?;
        let repair = (options.repair.as_ref()).map(|program| Repair::new(program, &crash.path));
        let mut target = RepairingReferee { referee, repair };
        target.check_repair(&crash.bytes)?;

        let seed_bytes = seed.as_ref().map(|seed| &seed.bytes[..]);
        let prepared = match seed.is_none() && options.blanks_labels() {
            true => Prepared::without_labels(&crash.bytes, options.compare(), &mut target),
            false => Prepared::new(seed_bytes, &crash.bytes, options.compare(), &mut target)
                .map(|(prepared, notices)| (prepared, notices, None)),
        };
        let (prepared, more, blanked) =
            prepared.map_err(|it| with_path(it, seed.as_ref(), &crash))?;
        notices.extend(blanked.is_some().then(|| LABELS_BLANKED.to_owned()));
        notices.extend(more);
        let repair = target.repair.take();
        drop(target);
        let mut crash = crash;
        crash.bytes = blanked.unwrap_or(crash.bytes);

        let store = |name, bytes: &[u8]| input::store(folder.join(name), |it| it.write_all(bytes));
        let files = [
            (seed.as_ref(), stored::SEED, stored::SEED_CONTENTS),
            (Some(&crash), stored::CRASH, stored::CRASH_CONTENTS),
        ];
        for (side, (file, name, contents_name)) in files.into_iter().enumerate() {
            let Some(file) = file else { continue };
            store(name, &file.bytes)?;
            if let Some(contents) = prepared.contents().filter(|it| it[side] != file.bytes) {
                store(contents_name, contents[side])?;
            }
        }
        let (seed_path, seed) = seed.map(|seed| (seed.path, seed.bytes)).unzip();
        let comparison = prepared.with_files(seed, crash.bytes);
        let needs_repair = repair.is_some();
        input::store(folder.join(stored::CHANGES), |out| {
            Ok(serde_json::to_writer(
                out,
                &comparison.stored(needs_repair),
            )?)
        })?;
        let pair = Self {
            comparison,
            needs_repair,
            repair: repair.map_or_else(OnceLock::new, OnceLock::from),
            kept_result: None,
            seed_path,
        };
        Ok((pair, notices))
    }
}

fn read_seed(
    path: &Path,
    crash: &Input,
    referee: &mut Referee,
    notices: &mut Vec<String>,
) -> Result<Input, PairError> {
    if path.is_dir() {
        let (seed, notice) = nearest::choose(path, &crash.bytes, referee)?;
        notices.push(notice);
        return Ok(seed);
    }
    let seed = Input::read(SEED, path)?;
    if seed.bytes.is_empty() {
        Err(PairError::EmptySeed(seed.path))
    } else if seed.bytes == crash.bytes {
        let (seed, crash) = (seed.path, crash.path.clone());
        Err(PairError::Identical { seed, crash })
    } else {
        Ok(seed)
    }
}

fn with_path(error: CompareError, seed: Option<&Input>, crash: &Input) -> PairError {
    let path = |file| match (file, seed) {
        (InputFile::Seed, Some(seed)) => seed.path.clone(),
        _ => crash.path.clone(),
    };
    match error {
        CompareError::UnpacksTooLarge(file) => PairError::UnpacksTooLarge(path(file)),
        CompareError::NoMemory(file) => PairError::NoMemory(path(file)),
        CompareError::AlreadyBlank => PairError::AlreadyBlank(crash.path.clone()),
        CompareError::TooManyChanges => PairError::TooManyChanges(crash.path.clone()),
        CompareError::Run(cause) => cause.downcast().map_or_else(PairError::Probe, |it| *it),
    }
}

/// Runs each candidate as the search will: after the `--repair` program, if there is one.
struct RepairingReferee<'a> {
    referee: Referee<'a>,
    repair: Option<Repair>,
}

impl RepairingReferee<'_> {
    fn check_repair(&mut self, crash: &[u8]) -> Result<(), PairError> {
        let Some(repair) = &self.repair else {
            return Ok(());
        };
        let mended = repair.mend(crash).map_err(PairError::Rebuild)?;
        let is_lost = mended != crash
            && self.referee.crash_file_crashes()?
            && self.referee.test(&mended, REPACKED_TRIES)? != Reproduction::SameCrash;
        match is_lost {
            true => Err(PairError::RepairLosesCrash),
            false => Ok(()),
        }
    }
}

impl CrashCheck for RepairingReferee<'_> {
    fn crash_file_crashes(&mut self) -> Result<bool, RunError> {
        Ok(self.referee.crash_file_crashes()?)
    }

    fn gives_crash(&mut self, candidate: &[u8], tries: u32) -> Result<bool, RunError> {
        let mended = self.repair.as_ref().map(|repair| repair.mend(candidate));
        let mended = mended.transpose().map_err(PairError::Rebuild)?;
        let outcome = (self.referee).test(mended.as_deref().unwrap_or(candidate), tries)?;
        Ok(outcome == Reproduction::SameCrash)
    }
}
