//! Chooses the change list for the user's files.

use std::fmt;

use unflip_core::changes::{Builder, Override, Toward, Unit, is_text};
use unflip_core::{ChangeError, ChangeList, Mask};

use super::Comparison;
use super::inference::{GuessTesting, Inference};
use super::trials::{CrashCheck, REPACKED_TRIES, RunError};
use crate::packed::{
    Archive, ArchiveFormat, MatchedArchives, Packer, UnpackError, blank_gzip_headers, blank_labels,
    is_bgzf,
};
use crate::structure::Adjustments;

/// How much of a file is looked at for a binary header.
const HEADER_SIZE: usize = 32;

#[derive(Clone, Copy)]
pub struct CompareOptions {
    /// By default the bit with a seed, and the byte with none.
    pub unit: Option<Unit>,
    pub toward: SeedlessGoal,
    pub may_unpack: bool,
    pub seeks_structure: bool,
}

/// What a crash file with no seed is reverted to.
#[derive(Clone, Copy, Debug, Default)]
pub enum SeedlessGoal {
    #[default]
    EmptyThenFill,
    Empty,
    /// With this byte, or else with one that suits the file.
    Fill(Option<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputFile {
    Seed,
    Crash,
}

impl fmt::Display for InputFile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Seed => "seed",
            Self::Crash => "crash file",
        })
    }
}

#[derive(Debug)]
pub enum CompareError {
    UnpacksTooLarge(InputFile),
    NoMemory(InputFile),
    AlreadyBlank,
    TooManyChanges,
    Run(RunError),
}

impl From<RunError> for CompareError {
    fn from(cause: RunError) -> Self {
        Self::Run(cause)
    }
}

/// A comparison that may still lack the user's files, which can be too large to copy.
pub enum Prepared {
    Whole(Box<Comparison>),
    Plain(ChangeList),
}

/// A comparison, the notices about it, and the crash file if that has lost any of its labels.
type Unlabelled = (Prepared, Vec<String>, Option<Vec<u8>>);

impl Prepared {
    /// Compares the files. `target` is asked whether unpacking and recomputing keep the crash.
    /// The strings are notices for the user.
    pub fn new(
        seed: Option<&[u8]>,
        crash: &[u8],
        options: CompareOptions,
        target: &mut dyn CrashCheck,
    ) -> Result<(Self, Vec<String>), CompareError> {
        Comparer::new(seed, crash, options, target).prepare()
    }

    /// Likewise for a crash file with no seed, once the names, comments and times in its archives have
    /// been blanked. It also returns that file, if the crash could do without any of them.
    pub fn without_labels(
        crash: &[u8],
        options: CompareOptions,
        target: &mut dyn CrashCheck,
    ) -> Result<Unlabelled, CompareError> {
        let outer = blank_labels(crash, target)?;
        let crash = outer.as_deref().unwrap_or(crash);
        let mut comparer = Comparer::new(None, crash, options, target);
        comparer.testing = GuessTesting::UnlessLabelled;
        let (prepared, notices) = comparer.prepare()?;
        let is_tested = comparer.testing != GuessTesting::PutOff;
        let inner = prepared.blank_inner_labels(crash, target)?;
        if is_tested && inner.is_none() {
            return Ok((prepared, notices, outer));
        }
        drop(prepared);
        let (prepared, notices) =
            Self::new(None, inner.as_deref().unwrap_or(crash), options, target)?;
        Ok((prepared, notices, inner.or(outer)))
    }

    /// The file `crash`, which this was made from, with the names and comments of the gzip streams
    /// within it blanked. `None` if it has none that the crash can do without.
    fn blank_inner_labels(
        &self,
        crash: &[u8],
        target: &mut dyn CrashCheck,
    ) -> Result<Option<Vec<u8>>, RunError> {
        let Self::Whole(comparison) = self else {
            return blank_gzip_headers(crash, &<[u8]>::to_vec, target);
        };
        let all = Mask::full(comparison.changes.len());
        let pack = |edited: &[u8]| {
            let pairs = edited.iter().zip(comparison.crash()).zip(0..);
            let changed = pairs.filter(|((new, old), _)| new != old);
            let overrides = changed.map(|((&value, _), result_offset)| Override {
                result_offset,
                value,
            });
            let adjustments = Adjustments {
                overrides: &Vec::from_iter(overrides),
                ..Adjustments::default()
            };
            comparison
                .rebuild(&all, adjustments, &mut Packer::default())
                .concat()
        };
        blank_gzip_headers(comparison.crash(), &pack, target)
    }

    /// What a session must store beside the user's files, as for [`StoredFiles`](super::StoredFiles).
    pub fn contents(&self) -> Option<[&[u8]; 2]> {
        match self {
            Self::Whole(it) if it.has_derived_fields() => Some([it.seed(), it.crash()]),
            _ => None,
        }
    }

    /// Takes the files that it was made from.
    pub fn with_files(self, seed: Option<Vec<u8>>, crash: Vec<u8>) -> Comparison {
        match self {
            Self::Whole(comparison) => *comparison,
            Self::Plain(changes) => Comparison::plain(seed, crash, changes.into()),
        }
    }
}

struct Comparer<'a> {
    seed: Option<&'a [u8]>,
    crash: &'a [u8],
    options: CompareOptions,
    target: &'a mut dyn CrashCheck,
    testing: GuessTesting,
    notices: Vec<String>,
    /// Why files that start like archives are not unpacked.
    why_raw: Option<String>,
    /// Whether that is because they cannot be unpacked as a whole.
    is_irregular: bool,
}

impl<'a> Comparer<'a> {
    fn new(
        seed: Option<&'a [u8]>,
        crash: &'a [u8],
        options: CompareOptions,
        target: &'a mut dyn CrashCheck,
    ) -> Self {
        Self {
            seed,
            crash,
            options,
            target,
            testing: GuessTesting::Always,
            notices: Vec::new(),
            why_raw: None,
            is_irregular: false,
        }
    }

    fn prepare(&mut self) -> Result<(Prepared, Vec<String>), CompareError> {
        let unpacked = self.unpacked()?;
        let prepared = match self.structured(unpacked.as_ref())?.or(unpacked) {
            Some(comparison) => Prepared::Whole(Box::new(comparison)),
            None => Prepared::Plain(self.raw()?),
        };
        let toward = match &prepared {
            Prepared::Whole(comparison) => comparison.changes.toward(),
            Prepared::Plain(changes) => changes.toward(),
        };
        let raw = self.why_raw.take();
        let raw = raw.map(|reason| format!("Using the raw bytes, because {reason}."));
        let notices = raw.into_iter().chain(self.notices.drain(..));
        Ok((prepared, notices.chain(describe(toward)).collect()))
    }

    fn raw(&mut self) -> Result<ChangeList, CompareError> {
        let (toward, unit) = self.goal(self.crash);
        let stand_in = toward.stand_in(self.crash, unit);
        let files = (self.seed.unwrap_or(&stand_in), self.crash);
        let changes = self.compare(toward, unit, [files])?;
        changes.ok_or(CompareError::AlreadyBlank)
    }

    /// Lines are whole or absent, so there is nothing in them to recompute.
    fn seeks_structure(&self) -> bool {
        self.options.seeks_structure && self.options.unit != Some(Unit::Line)
    }

    fn format(&self) -> Option<ArchiveFormat> {
        ArchiveFormat::of(self.seed.unwrap_or(self.crash))
    }

    /// The comparison that knows the files' structure, which may lie in the members of `unpacked`.
    fn structured(
        &mut self,
        unpacked: Option<&Comparison>,
    ) -> Result<Option<Comparison>, CompareError> {
        let is_closed = unpacked.is_none() && self.format().is_some();
        if !self.seeks_structure() || is_closed && !self.is_irregular {
            return Ok(None);
        }
        let inference = Inference {
            seed: self.seed,
            crash: self.crash,
            unpacked,
            goal: unpacked.map_or_else(
                || self.goal(self.crash),
                |it| (it.changes.toward(), it.changes.unit()),
            ),
            options: self.options,
        };
        let (found, notices) = inference.run(self.target, &mut self.testing)?;
        let has_streams = found.as_ref().is_some_and(|it| it.parts().len() > 1);
        if is_closed && has_streams {
            self.why_raw = None;
        } else if is_closed && self.seed.is_some() {
            return Ok(None);
        }
        self.notices.extend(notices);
        Ok(found)
    }

    /// The comparison of the members' contents, if the files are archives and that keeps the crash.
    fn unpacked(&mut self) -> Result<Option<Comparison>, CompareError> {
        let Some(format) = self.format().filter(|_| self.options.may_unpack) else {
            return Ok(None);
        };
        if self.seeks_structure() && is_bgzf(self.crash) {
            self.is_irregular = true;
            return Ok(None);
        }
        let Some(crash) = self.unpack(format, InputFile::Crash, self.crash)? else {
            return Ok(None);
        };
        let (toward, unit) = self.goal(&crash.contents);
        let archives = match self.seed {
            None => MatchedArchives::alone(crash, |member| toward.stand_in(member, unit)),
            Some(seed) => match self.unpack(format, InputFile::Seed, seed)? {
                Some(seed) => MatchedArchives::pair(seed, crash),
                None => return Ok(None),
            },
        };
        let (seed, crash) = (&archives.seed, &archives.crash);
        let members = archives.members.all.iter();
        let members = members.map(|it| (&seed[it.seed.clone()], &crash[it.crash.clone()]));
        let changes = self.compare(toward, unit, members)?;
        let Some(comparison) = changes.and_then(|it| Comparison::of_archives(archives, it.into()))
        else {
            self.why_raw = Some("the members' contents have nothing to revert".into());
            return Ok(None);
        };

        let all = Mask::full(comparison.changes.len());
        let repacked = comparison.rebuild(&all, Adjustments::default(), &mut Packer::default());
        let repacked = repacked.concat();
        if repacked != self.crash
            && self.target.crash_file_crashes()?
            && !self.target.gives_crash(&repacked, REPACKED_TRIES)?
        {
            let reason = "the crash file does not give the same crash once it is repacked";
            self.why_raw = Some(reason.into());
            return Ok(None);
        }
        let kind = format.name();
        self.notices.push(format!(
            "Minimizing inside the {kind} and repacking each candidate; --no-unpack uses its raw bytes."
        ));
        Ok(Some(comparison))
    }

    fn unpack(
        &mut self,
        format: ArchiveFormat,
        file: InputFile,
        bytes: &[u8],
    ) -> Result<Option<Archive>, CompareError> {
        match Archive::read(format, bytes) {
            Ok(archive) => Ok(Some(archive)),
            Err(UnpackError::TooLarge) => Err(CompareError::UnpacksTooLarge(file)),
            Err(UnpackError::NoMemory) => Err(CompareError::NoMemory(file)),
            Err(UnpackError::Unsound(cause)) => {
                let kind = format.name();
                let reason = format!("the {file} is a damaged or unsupported {kind} ({cause})");
                (self.is_irregular, self.why_raw) = (true, Some(reason));
                Ok(None)
            }
        }
    }

    fn goal(&self, crash: &[u8]) -> (Toward, Unit) {
        // A NUL would end a string, where a digit passes in a number, a name or a string.
        // Text may also follow a binary header, whose zeros a digit would spoil.
        let header = &crash[..crash.len().min(HEADER_SIZE)];
        let has_header = header.iter().filter(|&&byte| byte == 0).count() > 2;
        let blank = if is_text(crash) && !has_header {
            b'0'
        } else {
            0
        };
        let (toward, unit) = match self.options.toward {
            _ if self.seed.is_some() => (Toward::Seed, Unit::Bit),
            SeedlessGoal::EmptyThenFill => (Toward::EmptyThenFill(blank), Unit::Byte),
            SeedlessGoal::Empty => (Toward::Empty, Unit::Byte),
            SeedlessGoal::Fill(byte) => (Toward::Fill(byte.unwrap_or(blank)), Unit::Byte),
        };
        (toward, self.options.unit.unwrap_or(unit))
    }

    /// `None` if nothing differs.
    fn compare<'p>(
        &mut self,
        toward: Toward,
        unit: Unit,
        parts: impl IntoIterator<Item = (&'p [u8], &'p [u8])>,
    ) -> Result<Option<ChangeList>, CompareError> {
        let (mut builder, mut parts) = (Builder::new(unit, toward), parts.into_iter());
        let added = parts.try_for_each(|(seed, crash)| builder.add(seed, crash));
        match added.and_then(|()| builder.finish()) {
            Ok(changes) => Ok(Some(changes)),
            Err(ChangeError::Identical) => Ok(None),
            Err(_) => Err(CompareError::TooManyChanges),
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
