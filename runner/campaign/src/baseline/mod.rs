//! An earlier triage, whose bugs a later one goes on with.
//!
//! Its bugs are read as [`EarlierBug`]s. [`follow`] runs their files and records what became of each,
//! after which they are part of today's ledger. [`compare`] sums that up.

mod compare;
mod follow;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unflip_bug::{Annotation, Annotations, file_id};
use unflip_core::search::Rate;
use unflip_core::signature::{RulesVersion, Signature};
use unflip_session::drive::CrashLine;
use unflip_target::exec::FuzzerSettings;
use unflip_target::util::digest;

use super::bugs::{Bug, CrashFile, Part, bugs};
use super::copies::digest_of;
use super::findings::Findings;
use super::ledger::{Folder, JSON_NAME};
use super::record::{Stack, any_path};
use super::{TriageError, annotations};
pub use compare::Comparison;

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
    /// As in [`CrashFile`].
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

impl EarlierBug {
    /// Whether its ids and digests, which become the names of files, are hex digits.
    pub fn is_sound(&self) -> bool {
        let is_hex =
            |name: &String| !name.is_empty() && name.bytes().all(|it| it.is_ascii_hexdigit());
        let mut files = self.parts.iter().flat_map(|it| &it.files);
        is_hex(&self.id) && files.all(|it| is_hex(&it.id) && is_hex(&it.digest))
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
            let copy =
                |(id, digest): (&str, &str)| (digest.to_owned(), folder.session(id).join("crash"));
            return Ok(Self {
                settings: findings.settings.clone(),
                bugs: hand_on(
                    &bugs(&findings, &annotations),
                    &findings,
                    &annotations,
                    &folder,
                ),
                copies: findings
                    .sessions()
                    .map(copy)
                    .filter(|it| it.1.is_file())
                    .collect(),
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
        let paths = || {
            self.copies
                .get(&file.digest)
                .into_iter()
                .chain([&file.path])
        };
        (self.folders.iter())
            .find_map(|it| it.find_content(&file.digest, paths().map(PathBuf::as_path)))
    }
}

/// What a later triage needs of these `bugs`. So that a nightly job does not run ever more files, a
/// file that came from a baseline goes no further once its bug has newer ones, or is fixed, unless
/// an id or someone's words depend on it.
pub fn hand_on(
    bugs: &[Bug],
    findings: &Findings,
    annotations: &Annotations,
    folder: &Folder,
) -> Vec<EarlierBug> {
    let decided: Vec<_> = (annotations.decisions().iter())
        .flat_map(|it| it.sides.iter().filter_map(|it| it.first()))
        .collect();
    let is_written_on = |file: &CrashFile| {
        annotations.first_written(&file.id).is_some() || decided.contains(&&file.id)
    };
    let earlier = |file: &CrashFile| EarlierFile {
        id: file.id.clone(),
        digest: file.digest.into(),
        path: file.path().into(),
        rank: file.rank,
        retest: Retest::NotRun,
    };
    let bug = |bug: &Bug| {
        let is_needed = |file: &CrashFile| file.id == bug.id() || is_written_on(file);
        let current = |part: &Part| {
            let is_renewed = part.entries().next().is_some();
            let files = (part.files.iter())
                .filter(|it| !it.entries.is_empty() || !is_renewed || is_needed(it));
            let searched = part.attempts.iter().filter_map(|it| it.minimized()?.rate);
            let rates = part
                .files
                .iter()
                .filter_map(|it| Some(it.crash?.1))
                .chain(searched);
            EarlierPart {
                stacks: part.full_stacks(findings, folder),
                flaky: rates.filter(|it| it.misses() > 0).reduce(|all, it| Rate {
                    hits: all.hits.saturating_add(it.hits),
                    runs: all.runs.saturating_add(it.runs),
                }),
                files: files.map(earlier).collect(),
            }
        };
        let mut parts: Vec<_> = bug.parts.iter().map(current).collect();
        let mut is_open = !parts.is_empty();
        for file in bug.files.iter().filter(|it| it.crash.is_none()) {
            let (origin, part, EarlierFile { retest, .. }) = file.earlier?;
            let is_unsettled =
                origin.is_open && !matches!(retest, Retest::Passes | Retest::OtherCrash);
            is_open |= is_unsettled;
            if !(is_needed(file) || is_unsettled && bug.parts.is_empty()) {
                continue;
            }
            match parts.iter_mut().find(|it| it.stacks == part.stacks) {
                Some(known) => known.files.push(earlier(file)),
                None => parts.push(EarlierPart {
                    stacks: part.stacks.clone(),
                    flaky: part.flaky,
                    files: vec![earlier(file)],
                }),
            }
        }
        let had_evidence = bug
            .files
            .iter()
            .any(|it| it.earlier.is_some_and(|it| it.0.has_evidence));
        (is_open || bug.files.iter().any(is_written_on)).then(|| EarlierBug {
            id: bug.id().into(),
            has_evidence: had_evidence || bug.example.is_some() || bug.parts.len() > 1,
            is_open,
            parts,
        })
    };
    bugs.iter().filter_map(bug).collect()
}

impl Part<'_> {
    /// Its stacks, with what the ledger of an earlier release does not say in them.
    pub fn full_stacks(&self, findings: &Findings, folder: &Folder) -> Vec<Stack> {
        // A session has the line of only one of the stacks that its file alternates between.
        let session = self.results().next().filter(|_| self.stacks.len() == 1);
        let line = || CrashLine::read(&folder.session(session?.0));
        let is_outdated = self
            .files
            .iter()
            .any(|it| findings.outdated.contains(it.digest));
        let full = |&stack: &&Stack| Stack {
            line: stack.line.clone().or_else(line),
            is_outdated,
            ..stack.clone()
        };
        self.stacks.iter().map(full).collect()
    }
}

/// The part of a triage's JSON that a baseline needs. Releases 0.1.0 and 0.2.0 wrote no `known_bugs`.
#[derive(Deserialize)]
struct Json {
    #[serde(default = "RulesVersion::first")]
    rules: RulesVersion,
    #[serde(default)]
    fuzzer_settings: FuzzerSettings,
    output: Option<PathBuf>,
    known_bugs: Option<Vec<EarlierBug>>,
    #[serde(default)]
    annotations: Vec<Annotation>,
    #[serde(default)]
    bugs: Vec<JsonBug>,
    buckets: Vec<JsonBucket>,
    #[serde(default)]
    files: Vec<JsonFile>,
}

#[derive(Deserialize)]
struct JsonBug {
    files: Vec<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JsonBucket {
    hash: String,
    hashes: Vec<String>,
    crash: String,
    kind: String,
    frames: Vec<String>,
    example: Option<PathBuf>,
    example_digest: Option<String>,
    session: Option<PathBuf>,
}

#[derive(Deserialize)]
struct JsonFile {
    path: PathBuf,
    hash: Option<String>,
}

impl Json {
    fn into_baseline(mut self, folder: Folder) -> Baseline {
        let bugs = self
            .known_bugs
            .take()
            .unwrap_or_else(|| self.bugs_from_buckets());
        let files = || {
            bugs.iter()
                .flat_map(|it| &it.parts)
                .flat_map(|part| part.files.iter().map(move |it| (part, it)))
        };
        let mut annotations = Annotations::default();
        for mut annotation in self.annotations {
            let by_cause = || files().find(|it| Some(&it.1.digest) == annotation.cause.as_ref());
            let has_hash = |stack: &Stack| Some(&stack.signature.hash) == annotation.hash.as_ref();
            let by_hash = || {
                files()
                    .filter(|it| it.0.stacks.iter().any(has_hash))
                    .min_by_key(|it| it.1.rank)
            };
            let place = || by_cause().or_else(by_hash).map(|it| it.1.id.clone());
            annotation.on = annotation.on.clone().or_else(place);
            annotations.insert(&annotation);
        }
        let copy = |it: JsonBucket| Some((it.example_digest?, it.session?.join("crash")));
        Baseline {
            settings: self.fuzzer_settings,
            folders: [folder]
                .into_iter()
                .chain(self.output.map(Folder))
                .collect(),
            copies: self.buckets.into_iter().filter_map(copy).collect(),
            annotations,
            bugs,
        }
    }

    fn bugs_from_buckets(&self) -> Vec<EarlierBug> {
        let explained = self.bugs.iter().enumerate();
        let explained: HashMap<_, _> = explained
            .flat_map(|(number, bug)| bug.files.iter().map(move |it| (it, number)))
            .collect();
        let mut paths = HashMap::<_, Vec<_>>::new();
        for JsonFile { path, hash } in &self.files {
            paths.entry(hash.as_ref()).or_default().push(path);
        }
        // By explained bug, or else by bucket.
        let (mut bugs, mut rank) = (BTreeMap::<_, Vec<EarlierPart>>::new(), 0);
        for bucket in &self.buckets {
            let others = paths.remove(&Some(&bucket.hash)).into_iter().flatten();
            let others = others.filter(|&it| Some(it) != bucket.example.as_ref());
            let example = bucket
                .example
                .iter()
                .map(|it| (it, bucket.example_digest.clone()));
            let mut parts = BTreeMap::<_, Vec<_>>::new();
            for (path, digest) in example.chain(others.map(|it| (it, None))) {
                // A file that is gone still needs an id, and no content has this digest.
                let unknown = || digest::of(path.as_os_str().as_encoded_bytes());
                let digest = digest.or_else(|| digest_of(path)).unwrap_or_else(unknown);
                let (id, retest) = (file_id(&digest, |_| false), Retest::NotRun);
                let bug = explained.get(path).ok_or(&bucket.hash);
                parts.entry(bug).or_default().push(EarlierFile {
                    id,
                    digest,
                    path: path.clone(),
                    rank,
                    retest,
                });
                rank += 1;
            }
            for (bug, files) in parts {
                let stacks = bucket.stacks(self.rules);
                bugs.entry(bug).or_default().push(EarlierPart {
                    stacks,
                    flaky: None,
                    files,
                });
            }
        }
        let bug = |(key, parts): (Result<_, _>, Vec<EarlierPart>)| EarlierBug {
            id: parts[0].files[0].id.clone(),
            has_evidence: key.is_ok(),
            is_open: true,
            parts,
        };
        bugs.into_iter().map(bug).collect()
    }
}

impl JsonBucket {
    fn stacks(&self, rules: RulesVersion) -> Vec<Stack> {
        let others = self.hashes.iter().filter(|&it| *it != self.hash);
        let stack = |hash: &String| Stack {
            signature: Signature {
                hash: hash.clone(),
                kind: self.kind.clone(),
                frames: self.frames.clone(),
                culprit: self
                    .frames
                    .iter()
                    .position(|it| self.crash.ends_with(it))
                    .map(|it| it as u32),
                detail: None,
            },
            is_outdated: rules < RulesVersion::LATEST,
            ..Stack::default()
        };
        [&self.hash].into_iter().chain(others).map(stack).collect()
    }
}
