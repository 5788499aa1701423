//! An earlier triage, whose bugs a later one goes on with.
//!
//! Its bugs are read as [`EarlierBug`]s. [`follow`] runs their files and records what became of each,
//! after which they are part of today's ledger. [`compare`] sums that up.

mod compare;
mod follow;
mod hand_on;
mod json;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub use compare::BaselineComparison;
pub use hand_on::hand_on;
use json::Json;
use serde::{Deserialize, Serialize};
use unflip_bug::Annotations;
use unflip_core::reproduce::Rate;
use unflip_target::exec::FuzzerSettings;

use super::bugs::bugs;
use super::ledger::{Folder, JSON_NAME};
use super::record::{Stack, any_path};
use super::{TriageError, annotations};

pub struct Baseline {
    settings: FuzzerSettings,
    bugs: Vec<EarlierBug>,
    annotations: Annotations,
    /// Where it lies, and for a JSON also where it was written. Both may have copies of its files.
    folders: Vec<Folder>,
    /// By digest, the copies that its sessions have.
    copies: HashMap<String, PathBuf>,
}

/// A bug as one triage hands it to the next. It is stored in the JSON and in the ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierBug {
    pub id: String,
    /// Whether more than a shared stack held its files together.
    pub has_evidence: bool,
    /// False if its files had already stopped showing it.
    pub is_open: bool,
    pub parts: Vec<EarlierPart>,
}

/// Its files in one bucket of the last build on which they crashed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierPart {
    pub stacks: Vec<Stack>,
    /// How often its files crashed, if that was not always.
    pub flaky: Option<Rate>,
    pub files: Vec<EarlierFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierFile {
    pub id: String,
    pub digest: String,
    #[serde(with = "any_path")]
    pub path: PathBuf,
    /// Its place among all of the baseline's files by age.
    pub rank: usize,
    #[serde(default, skip_serializing_if = "Retest::is_not_run")]
    pub retest: Retest,
}

/// What a file of the baseline does on today's build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Retest {
    /// It is gone, it ran out of time, or there was no program to run it on.
    #[default]
    NotRun,
    /// None of its bug's files was run, and today's crash with this hash has the bug's signature.
    Presumed(String),
    Crashes,
    OtherCrash,
    Passes,
    /// It passes, but this build lacks the sanitizer that reported its crash.
    Unchecked,
}

/// A file of the baseline, with the bug and the part that it had there.
#[derive(Clone, Copy)]
pub struct Inherited<'a> {
    pub bug: &'a EarlierBug,
    pub part: &'a EarlierPart,
    pub file: &'a EarlierFile,
}

impl EarlierBug {
    pub fn files(&self) -> impl Iterator<Item = Inherited<'_>> {
        let bug = self;
        (bug.parts.iter()).flat_map(move |part| {
            part.files
                .iter()
                .map(move |file| Inherited { bug, part, file })
        })
    }

    /// How many of its files were run to an end.
    fn count_run(&self) -> usize {
        self.files().filter(|it| it.file.retest.was_run()).count()
    }

    /// Whether its ids and digests, which become the names of files, are hex digits.
    pub fn is_sound(&self) -> bool {
        let is_hex =
            |name: &String| !name.is_empty() && name.bytes().all(|it| it.is_ascii_hexdigit());
        is_hex(&self.id) && (self.files()).all(|it| is_hex(&it.file.id) && is_hex(&it.file.digest))
    }
}

impl Retest {
    fn was_run(&self) -> bool {
        !matches!(self, Self::NotRun | Self::Presumed(_))
    }

    fn is_not_run(&self) -> bool {
        *self == Self::NotRun
    }
}

impl Baseline {
    /// From a triage's folder or its JSON.
    pub fn read(given: &Path) -> Result<Self, TriageError> {
        let path = if given.is_dir() {
            given.join(JSON_NAME)
        } else {
            given.to_owned()
        };
        let refused = |cause: String| TriageError::Baseline {
            path: given.to_owned(),
            cause,
        };
        if given.is_dir() && !path.exists() {
            return Err(refused(format!("it has no {JSON_NAME}")));
        }
        let folder = Folder(path.with_file_name(""));
        // The folder knows more than its JSON if an earlier release wrote it, or a runner was killed.
        if path.ends_with(JSON_NAME)
            && let Some((_, findings)) = folder.read()?
        {
            let annotations = annotations::read(&folder, &findings)?;
            let bugs = bugs(&findings, &annotations);
            let copies = findings
                .sessions()
                .map(|(id, digest)| (digest.into(), folder.session(id).join("crash")));
            return Ok(Self {
                settings: findings.settings.clone(),
                bugs: hand_on(&bugs, &findings, &annotations, &folder),
                copies: copies.filter(|it| it.1.is_file()).collect(),
                folders: vec![folder.clone()],
                annotations,
            });
        }
        let bytes =
            unflip_target::util::stream::read(&path).map_err(TriageError::reading(&path))?;
        // PowerShell saves what a command prints as UTF-16, with a byte-order mark.
        let (json, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed || json.contains('\0') {
            let cause = "it is neither UTF-8 nor UTF-16 with a byte-order mark";
            return Err(refused(cause.into()));
        }
        let json: Json = serde_json::from_str(&json).map_err(|it| refused(it.to_string()))?;
        let baseline = json.into_baseline(folder);
        match baseline.bugs.iter().all(EarlierBug::is_sound) {
            true => Ok(baseline),
            false => Err(refused("an id or a digest in it is not hex digits".into())),
        }
    }

    pub(super) fn settings(&self) -> &FuzzerSettings {
        &self.settings
    }

    /// The first place that still has the content of `file`.
    fn find(&self, file: &EarlierFile) -> Option<PathBuf> {
        let paths = self
            .copies
            .get(&file.digest)
            .into_iter()
            .chain([&file.path]);
        let paths = paths.map(PathBuf::as_path);
        (self.folders.iter()).find_map(|it| it.find_content(&file.digest, paths.clone()))
    }
}
