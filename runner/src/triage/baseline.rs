//! Compares a triage with an earlier one.
//!
//! That a campaign has no file for an earlier bucket does not show that its bug is gone, and any
//! edit above a crash moves its line and so changes its hash. Both are settled by running the
//! earlier bucket's own files on today's target.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unflip_core::signature::{RulesVersion, Signature};

use super::annotations::Annotation;
use super::context::{Context, Purpose, Stage, Watcher};
use super::findings::{Bucket, Findings};
use super::ledger::{Folder, JSON_NAME};
use super::prober::in_parallel;
use super::record::Verdict;
use super::{TriageError, former, judge};

/// The part of an earlier result's JSON that a comparison needs.
#[derive(Deserialize)]
pub struct Baseline {
    #[serde(default = "RulesVersion::first")]
    rules: RulesVersion,
    buckets: Vec<Earlier>,
    #[serde(default)]
    pub(super) annotations: Vec<Annotation>,
    /// Where the JSON lies.
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Deserialize)]
struct Earlier {
    hash: String,
    #[serde(default)]
    hashes: Vec<String>,
    #[serde(default)]
    crash: String,
    #[serde(default)]
    kind: String,
    #[serde(default)]
    frames: Vec<String>,
    minimized: Option<PathBuf>,
    example: Option<PathBuf>,
    example_digest: Option<String>,
    /// Of those of its files that are still to be had.
    #[serde(skip)]
    files: Vec<(PathBuf, String)>,
}

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    /// The hashes of the buckets that the baseline lacks.
    pub new: Vec<String>,
    /// The rest are the baseline's buckets that have no file here. Their own files no longer give their crash,
    pub no_longer_reproduce: Vec<Absent>,
    /// or they do,
    pub still_reproduce: Vec<Absent>,
    /// or they could not be run.
    pub untested: Vec<Absent>,
    /// Each hash of the baseline with a hash that its crash has today.
    #[serde(skip)]
    pub same: Vec<(String, String)>,
}

#[derive(Debug, Serialize)]
pub struct Absent {
    pub hash: String,
    pub crash: String,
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
        let bytes = fs::read(&path).map_err(TriageError::reading(&path))?;
        // PowerShell saves what a command prints as UTF-16, with a byte-order mark.
        let (json, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed || json.contains('\0') {
            let cause = "it is neither UTF-8 nor UTF-16 with a byte-order mark";
            return Err(refused(cause.into()));
        }
        let mut baseline: Self =
            serde_json::from_str(&json).map_err(|error| refused(error.to_string()))?;
        let folder = Folder(path.with_file_name(""));
        baseline
            .buckets
            .iter_mut()
            .for_each(|bucket| bucket.find_files(&folder));
        baseline.folder = folder.0;
        Ok(baseline)
    }

    pub(super) fn folder(&self) -> Folder {
        Folder(self.folder.clone())
    }

    /// Compares today's `buckets`, by what `findings` say of the baseline's files.
    pub(super) fn compare(&self, findings: &Findings, buckets: &[Bucket]) -> Comparison {
        let mut comparison = Comparison {
            new: buckets.iter().map(|it| it.hash().to_owned()).collect(),
            ..Comparison::default()
        };
        for earlier in &self.buckets {
            let digests = earlier
                .files
                .iter()
                .map(|(_, digest)| digest)
                .chain(&earlier.example_digest);
            let verdicts: Vec<_> = digests
                .filter_map(|digest| findings.verdicts.get(digest))
                .collect();
            let today: Vec<_> = verdicts
                .iter()
                .filter_map(|verdict| self.hash_today(earlier, verdict, findings))
                .collect();
            let is_same = |hash: &&str| {
                earlier.has(hash)
                    || self
                        .former(hash, findings)
                        .is_some_and(|it| earlier.has(&it.hash))
                    || today.iter().any(|it| it == hash)
            };
            let mut is_here = false;
            let mut successors: Vec<_> = today.iter().map(|it| it.as_str()).collect();
            for bucket in buckets.iter().filter(|it| it.hashes.iter().any(is_same)) {
                comparison.new.retain(|hash| hash != bucket.hash());
                is_here = true;
                successors.push(bucket.hash());
            }
            for hash in earlier.hashes.iter().chain([&earlier.hash]) {
                let pairs = successors.iter().map(|&it| (hash.clone(), it.to_owned()));
                comparison.same.extend(pairs);
            }
            let has_ended = |verdict: &&Verdict| !matches!(verdict, Verdict::TimedOut { .. });
            let list = match (is_here, today.is_empty(), verdicts.iter().any(has_ended)) {
                (true, ..) => continue,
                (_, false, _) => &mut comparison.still_reproduce,
                (_, _, true) => &mut comparison.no_longer_reproduce,
                _ => &mut comparison.untested,
            };
            list.push(Absent {
                hash: earlier.hash.clone(),
                crash: earlier.crash.clone(),
            });
        }
        comparison
    }

    /// The hash in `verdict`, if that is the `earlier` crash, perhaps on other lines.
    fn hash_today<'a>(
        &self,
        earlier: &Earlier,
        verdict: &'a Verdict,
        findings: &Findings,
    ) -> Option<&'a String> {
        let Verdict::Crashed { hash, .. } = verdict else {
            return None;
        };
        let is_same = |signature: &Signature| {
            let [ours, theirs] =
                [&signature.frames, &earlier.frames].map(|it| it.iter().map(without_place));
            earlier.has(&signature.hash) || signature.kind == earlier.kind && ours.eq(theirs)
        };
        let today = &findings.stacks.get(hash)?.signature;
        (is_same(today) || self.former(hash, findings).is_some_and(is_same)).then_some(hash)
    }

    fn former<'a>(&self, hash: &str, findings: &'a Findings) -> Option<&'a Signature> {
        findings
            .formers
            .get(hash)?
            .as_ref()
            .filter(|_| self.rules == RulesVersion::FIRST)
    }

    /// If this is a baseline of the first rules, the files whose hash today is none of its own.
    pub(super) fn unmatched_files(&self, context: &Context) -> Vec<(PathBuf, String)> {
        let mut files = former::files(context);
        files.extend(self.buckets.iter().flat_map(|it| it.files.clone()));
        let findings = context.ledger.findings();
        files.retain(|(_, digest)| match findings.verdicts.get(digest) {
            Some(Verdict::Crashed { hash, .. }) => {
                self.rules == RulesVersion::FIRST && !self.buckets.iter().any(|it| it.has(hash))
            }
            _ => false,
        });
        files
    }

    /// Runs the files of the buckets that have not turned up here.
    pub(super) fn replay(
        &self,
        context: &Context,
        watcher: &dyn Watcher,
    ) -> Result<(), TriageError> {
        let standard = judge::standard(context);
        let findings = context.ledger.findings();
        let absent =
            (self.buckets.iter()).filter(|it| !findings.stacks.keys().any(|hash| it.has(hash)));
        let mut files: Vec<_> = absent
            .flat_map(|it| {
                it.files
                    .iter()
                    .map(move |file| (Purpose::of_kind(&it.kind), file))
            })
            .collect();
        files.retain(|(_, (_, digest))| !findings.verdicts.contains_key(digest));
        drop(findings);
        in_parallel(
            context,
            Stage::Comparing,
            &files,
            watcher,
            |prober, &(purpose, (path, _))| {
                judge::judge(context, prober, purpose, path, &standard).map(drop)
            },
        )
    }
}

impl Earlier {
    fn has(&self, hash: &str) -> bool {
        self.hash == *hash || self.hashes.iter().any(|it| it == hash)
    }

    fn find_files(&mut self, folder: &Folder) {
        // The results may have been copied here from another machine.
        let moved = |path: &PathBuf| {
            Some(
                folder
                    .bucket(path.parent()?.file_name()?.to_str()?)
                    .join(path.file_name()?),
            )
        };
        let minimized = self
            .minimized
            .iter()
            .flat_map(|path| moved(path).into_iter().chain([path.clone()]));
        let read = |path: PathBuf| {
            let digest = crate::util::digest::of(&path.is_file().then(|| fs::read(&path))?.ok()?);
            Some((path, digest))
        };
        self.files.extend(minimized.filter_map(read).take(1));
        let example = self.example.clone().and_then(read);
        self.files
            .extend(example.filter(|(_, digest)| Some(digest) == self.example_digest.as_ref()));
    }
}

/// A frame as a signature shows it, up to its line or offset.
fn without_place(frame: &impl AsRef<str>) -> &str {
    let frame = frame.as_ref();
    frame.rfind([':', '+']).map_or(frame, |end| &frame[..end])
}
