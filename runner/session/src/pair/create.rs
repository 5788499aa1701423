//! Chooses the change list for the user's files.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use unflip_core::changes::{Builder, Toward, Unit};
use unflip_core::{ChangeError, ChangeList, Mask};
use unflip_format::container::{self, Archive, Format, UnpackError, Unpacked};
use unflip_format::deadline::alignment_deadline;
use unflip_format::is_bgzf;

use super::inference::Inference;
use super::input::{self, CRASH_FILE, Input, SEED};
use super::referee::{Referee, Reproduction, referee};
use super::stored::{self, Stored};
use super::trials::REPACKED_TRIES;
use super::{Pair, PairError, PairOptions, Part, Probe, Repair, nearest};

const STAYS_RAW: &str = "Using the raw bytes";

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
        let mut comparison = Comparison {
            crash: &crash,
            options,
            referee: referee(probe, &crash.bytes),
            notices: Vec::new(),
            is_irregular: false,
        };
        let seed = seed.map(|path| comparison.read_seed(path)).transpose()?;
        let repair = options
            .repair
            .as_ref()
            .map(|program| Repair::new(program, &crash.path));
        comparison.check_repair(repair.as_ref())?;
        let mut unpacked = comparison.unpacked(seed.as_ref())?;
        if let Some(pair) =
            comparison.structured(seed.as_ref(), unpacked.as_ref(), repair.as_ref())?
        {
            unpacked = Some(pair);
        }
        let changes = match &unpacked {
            Some(pair) => pair.changes.clone(),
            None => comparison.raw(seed.as_ref())?.into(),
        };
        let mut notices = std::mem::take(&mut comparison.notices);
        drop(comparison);
        notices.extend(describe(changes.toward()));

        for (name, file) in [(stored::SEED, seed.as_ref()), (stored::CRASH, Some(&crash))] {
            if let Some(file) = file {
                input::store(folder.join(name), |out| out.write_all(&file.bytes))?;
            }
        }
        let structured = unpacked.as_ref().filter(|pair| pair.structure.is_some());
        let contents = structured.into_iter().flat_map(|pair| {
            [
                (stored::SEED_CONTENTS, &pair.seed, seed.as_ref()),
                (stored::CRASH_CONTENTS, &pair.crash, Some(&crash)),
            ]
        });
        for (name, bytes, file) in contents {
            if file.is_some_and(|file| file.bytes != *bytes) {
                input::store(folder.join(name), |out| out.write_all(bytes))?;
            }
        }
        let stored = Stored {
            unpacked: unpacked
                .as_ref()
                .is_some_and(|pair| pair.container.is_some()),
            repaired: repair.is_some(),
            structure: structured.and_then(|pair| Some(pair.structure.as_ref()?.stored.clone())),
            changes,
        };
        input::store(folder.join(stored::CHANGES), |out| {
            Ok(serde_json::to_writer(out, &stored)?)
        })?;

        let (seed_path, seed) = seed.map(|seed| (seed.path, seed.bytes)).unzip();
        let pair = unpacked.unwrap_or_else(|| Self::plain(seed, crash.bytes, stored.changes));
        repair.into_iter().for_each(|repair| pair.mend_with(repair));
        Ok((
            Self {
                seed_path,
                needs_repair: stored.repaired,
                ..pair
            },
            notices,
        ))
    }
}

struct Comparison<'a> {
    crash: &'a Input,
    options: &'a PairOptions,
    referee: Referee<'a>,
    notices: Vec<String>,
    /// Whether the files start like archives that cannot be unpacked as a whole.
    is_irregular: bool,
}

impl Comparison<'_> {
    fn read_seed(&mut self, path: &Path) -> Result<Input, PairError> {
        if path.is_dir() {
            let (seed, notice) = nearest::choose(path, &self.crash.bytes, &mut self.referee)?;
            self.notices.push(notice);
            return Ok(seed);
        }
        let seed = Input::read(SEED, path)?;
        if seed.bytes.is_empty() {
            Err(PairError::EmptySeed(seed.path))
        } else if seed.bytes == self.crash.bytes {
            let crash = self.crash.path.clone();
            Err(PairError::Identical {
                seed: seed.path,
                crash,
            })
        } else {
            Ok(seed)
        }
    }

    fn raw(&mut self, seed: Option<&Input>) -> Result<ChangeList, PairError> {
        let crash = &self.crash.bytes;
        let (toward, unit) = self.goal(seed, crash);
        let stand_in = toward.stand_in(crash, unit);
        let seed = seed.map_or(&stand_in, |seed| &seed.bytes);
        let changes = self.compare(toward, unit, [(&seed[..], &crash[..])])?;
        changes.ok_or_else(|| PairError::AlreadyBlank(self.crash.path.clone()))
    }

    fn check_repair(&mut self, repair: Option<&Repair>) -> Result<(), PairError> {
        let mended = repair
            .map(|repair| repair.mend(&self.crash.bytes))
            .transpose();
        match mended.map_err(PairError::Rebuild)? {
            Some(mended)
                if mended != self.crash.bytes
                    && self.referee.crash_file_crashes()?
                    && self.referee.test(&mended, REPACKED_TRIES)? != Reproduction::SameCrash =>
            {
                Err(PairError::RepairLosesCrash)
            }
            _ => Ok(()),
        }
    }

    /// Lines are whole or absent, so there is nothing in them to recompute.
    fn seeks_structure(&self) -> bool {
        !self.options.no_structure && self.options.unit(Toward::Seed) != Unit::Line
    }

    /// The pair that knows the files' structure, which may lie within the members of `unpacked`.
    fn structured(
        &mut self,
        seed: Option<&Input>,
        unpacked: Option<&Pair>,
        repair: Option<&Repair>,
    ) -> Result<Option<Pair>, PairError> {
        let is_closed =
            unpacked.is_none() && Format::of(&seed.unwrap_or(self.crash).bytes).is_some();
        if !self.seeks_structure() || is_closed && !self.is_irregular {
            return Ok(None);
        }
        let goal = unpacked.map_or_else(
            || self.goal(seed, &self.crash.bytes),
            |pair| (pair.changes.toward(), pair.changes.unit()),
        );
        let inference = Inference {
            seed: seed.map(|seed| &seed.bytes[..]),
            crash: &self.crash.bytes,
            unpacked,
            goal,
            may_unpack: !self.options.no_unpack,
            repair,
        };
        let (pair, notices) = inference.run(&mut self.referee)?;
        let has_streams = pair.as_ref().is_some_and(|pair| pair.parts().len() > 1);
        if is_closed && has_streams {
            self.notices.retain(|notice| !notice.starts_with(STAYS_RAW));
        } else if is_closed && seed.is_some() {
            return Ok(None);
        }
        self.notices.extend(notices);
        Ok(pair)
    }

    /// The pair of the members' contents, if the files are archives and that keeps the crash.
    fn unpacked(&mut self, seed: Option<&Input>) -> Result<Option<Pair>, PairError> {
        let format = Format::of(&seed.unwrap_or(self.crash).bytes);
        let Some(format) = format.filter(|_| !self.options.no_unpack) else {
            return Ok(None);
        };
        if self.seeks_structure() && is_bgzf(&self.crash.bytes) {
            self.is_irregular = true;
            return Ok(None);
        }
        let Some(crash) = self.unpack(format, CRASH_FILE, self.crash)? else {
            return Ok(None);
        };
        let (toward, unit) = self.goal(seed, &crash.contents);
        let unpacked = match seed {
            None => Unpacked::alone(crash, |member| toward.stand_in(member, unit)),
            Some(seed) => match self.unpack(format, SEED, seed)? {
                Some(seed) => Unpacked::pair(seed, crash),
                None => return Ok(None),
            },
        };
        let bytes = |part: Part| (&unpacked.seed[part.seed], &unpacked.crash[part.crash]);
        let members = unpacked.container.parts().into_iter().map(bytes);
        let changes = self.compare(toward, unit, members)?;
        let Some(pair) = changes.and_then(|changes| Pair::of_members(unpacked, changes.into()))
        else {
            return Ok(self.stay_raw("the members' contents have nothing to revert"));
        };

        let mut repacked = Vec::new();
        let all = Mask::full(pair.changes.len());
        let is_lost = pair.write_to(&all, &mut repacked).is_err()
            || repacked != self.crash.bytes
                && self.referee.crash_file_crashes()?
                && self.referee.test(&repacked, REPACKED_TRIES)? != Reproduction::SameCrash;
        if is_lost {
            return Ok(
                self.stay_raw("the crash file does not give the same crash once it is repacked")
            );
        }
        let kind = format.name();
        self.notices.push(format!(
            "Minimizing inside the {kind} and repacking each candidate; --no-unpack uses its raw bytes."
        ));
        Ok(Some(pair))
    }

    fn unpack(
        &mut self,
        format: Format,
        role: &str,
        file: &Input,
    ) -> Result<Option<Archive>, PairError> {
        match container::unpack(format, &file.bytes) {
            Ok(archive) => Ok(Some(archive)),
            Err(UnpackError::TooLarge) => Err(PairError::UnpacksTooLarge(file.path.clone())),
            Err(UnpackError::NoMemory) => Err(PairError::NoMemory(file.path.clone())),
            Err(UnpackError::Unsound(cause)) => {
                self.is_irregular = true;
                let kind = format.name();
                Ok(self.stay_raw(&format!(
                    "the {role} is a damaged or unsupported {kind} ({cause})"
                )))
            }
        }
    }

    fn stay_raw<T>(&mut self, reason: &str) -> Option<T> {
        self.notices.push(format!("{STAYS_RAW}, because {reason}."));
        None
    }

    fn goal(&self, seed: Option<&Input>, crash: &[u8]) -> (Toward, Unit) {
        let toward = seed.map_or_else(|| self.options.toward(crash), |_| Toward::Seed);
        (toward, self.options.unit(toward))
    }

    /// `None` if nothing differs.
    fn compare<'p>(
        &mut self,
        toward: Toward,
        unit: Unit,
        parts: impl IntoIterator<Item = (&'p [u8], &'p [u8])>,
    ) -> Result<Option<ChangeList>, PairError> {
        let (mut builder, deadline) = (Builder::new(unit, toward), alignment_deadline());
        let mut parts = parts.into_iter();
        let added = parts.try_for_each(|(seed, crash)| builder.add(seed, crash, Some(deadline)));
        match added.and_then(|()| builder.finish()) {
            Ok(changes) => {
                if changes.has_seed() && !changes.keeps_length() && Instant::now() > deadline {
                    let notice = "Aligning the files ran out of time, so some edits are coarser than they could be.";
                    self.notices.push(notice.into());
                }
                Ok(Some(changes))
            }
            Err(ChangeError::Identical) => Ok(None),
            Err(_) => Err(PairError::TooManyChanges(self.crash.path.clone())),
        }
    }
}

fn describe(toward: Toward) -> Option<String> {
    let blank = |byte: u8| match byte.is_ascii_graphic() {
        true => format!("{byte:#04x} ('{}')", char::from(byte)),
        false => format!("{byte:#04x}"),
    };
    match toward {
        Toward::Seed | Toward::Empty => None,
        Toward::Fill(byte) => Some(format!(
            "Blanking what does not matter with {}.",
            blank(byte)
        )),
        Toward::EmptyThenFill(byte) => Some(format!(
            "There is no seed, so the file is shrunk, and then what does not matter is blanked with {}.",
            blank(byte)
        )),
    }
}
