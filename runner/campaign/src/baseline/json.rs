//! A baseline from what `triage --json` printed.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::Deserialize;
use unflip_bug::{Annotation, Annotations, file_id};
use unflip_core::signature::{RulesVersion, Signature};
use unflip_target::exec::FuzzerSettings;
use unflip_target::util::digest;

use super::{Baseline, EarlierBug, EarlierFile, EarlierPart, Retest};
use crate::copies::digest_of;
use crate::ledger::Folder;
use crate::record::Stack;

/// The part of a triage's JSON that a baseline needs. Releases 0.1.0 and 0.2.0 wrote no `known_bugs`.
#[derive(Deserialize)]
pub struct Json {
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
    pub fn into_baseline(mut self, folder: Folder) -> Baseline {
        let bugs = self
            .known_bugs
            .take()
            .unwrap_or_else(|| self.bugs_from_buckets());
        let mut files = Vec::from_iter(bugs.iter().flat_map(EarlierBug::files));
        files.sort_by_key(|it| it.file.rank);
        let mut annotations = Annotations::default();
        for mut annotation in self.annotations {
            let by_cause = || {
                files
                    .iter()
                    .find(|it| Some(&it.file.digest) == annotation.cause.as_ref())
            };
            let has_hash = |stack: &Stack| Some(&stack.signature.hash) == annotation.hash.as_ref();
            let by_hash = || files.iter().find(|it| it.part.stacks.iter().any(has_hash));
            let place = || by_cause().or_else(by_hash).map(|it| it.file.id.clone());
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

    /// For the JSON of an earlier release: a bug for each that it explained, and for each other bucket.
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
            is_outdated: !rules.is_comparable(),
            ..Stack::default()
        };
        [&self.hash].into_iter().chain(others).map(stack).collect()
    }
}
