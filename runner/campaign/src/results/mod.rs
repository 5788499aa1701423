//! What a triage found, in every form that it is handed out. `docs/triage.md` lists the fields.

mod bucket_folder;
mod bug_rows;
mod csv;
mod files;
mod result_row;
mod sarif;
mod sequence_row;
mod table;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub use bucket_folder::{blanked_name, clear_bucket, describe, fill_bucket, renew_reports};
use bug_rows::{BugRow, Writing};
pub use files::{rewrite, write};
use result_row::ResultRow;
use sequence_row::SequenceRow;
use serde::Serialize;
pub use table::table;
use unflip_bug::{Annotation, Annotations};
use unflip_core::class::CrashClass;
use unflip_core::signature::{Frame, RulesVersion};
use unflip_session::store::StoredVerdicts;
use unflip_target::exec::FuzzerSettings;

use super::Shard;
use super::baseline::{BaselineComparison, EarlierBug, hand_on};
use super::bugs::{Bug, bugs};
use super::findings::{Bucket, Findings};
use super::ledger::Folder;
use super::record::{Content, Entry, LedgerHeader, Verdict};
use super::rows::verifications;

#[derive(Debug, Serialize)]
pub struct Results {
    pub command: String,
    pub output: String,
    /// The folder that source paths in the SARIF are relative to.
    source_root: Option<PathBuf>,
    pub rules: RulesVersion,
    /// The hashes that older rules signed, and that have not been signed again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outdated: Vec<String>,
    /// Those that the target was run with, unless a flag overrode them.
    #[serde(skip_serializing_if = "FuzzerSettings::is_empty")]
    pub fuzzer_settings: FuzzerSettings,
    pub finished: bool,
    /// Executions of the target by this command alone.
    pub runs: u64,
    pub shard: Option<Shard>,
    pub missing_shards: Vec<Shard>,
    pub unfinished_shards: Vec<Shard>,
    pub counts: Counts,
    /// By class, and then the largest first.
    pub bugs: Vec<BugRow>,
    /// In the same order.
    pub buckets: Vec<BucketRow>,
    pub baseline: Option<BaselineComparison>,
    pub files: Vec<FileRow>,
    /// These two are for a triage that takes this JSON as its baseline.
    known_bugs: Vec<EarlierBug>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    annotations: Vec<Annotation>,
}

#[derive(Debug, Serialize)]
pub struct Counts {
    pub files: usize,
    pub crashed: usize,
    pub flaky: usize,
    pub not_reproduced: usize,
    pub timed_out: usize,
    pub skipped: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct BucketRow {
    pub hash: String,
    pub hashes: Vec<String>,
    pub count: usize,
    pub crash: String,
    pub kind: String,
    pub class: Option<CrashClass>,
    pub frames: Vec<String>,
    pub flaky: bool,
    /// `None` without a baseline, or where that cannot tell.
    pub new: Option<bool>,
    /// The ids of the bugs that have files in it.
    pub bugs: Vec<String>,
    #[serde(flatten)]
    pub result: ResultRow,
    pub related: Vec<Related>,
    /// That of its example's bug.
    #[serde(flatten)]
    pub writing: Writing,
    /// What code scanning knows its crash by.
    fingerprint: String,
    #[serde(skip)]
    stack: Vec<Frame>,
    /// The place in `stack` of the frame that `crash` names.
    #[serde(skip)]
    culprit: usize,
}

/// Another bucket with survivors in the same places.
#[derive(Debug, Serialize)]
pub struct Related {
    pub hash: String,
    pub places: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct FileRow {
    pub path: String,
    pub status: FileStatus,
    /// Of its bucket.
    pub hash: Option<String>,
    /// The id of its bug.
    pub bug: Option<String>,
    pub reason: Option<String>,
    /// What the fuzzer recorded before it, if it does not crash by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence: Option<SequenceRow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Crashed,
    Flaky,
    NotReproduced,
    TimedOut,
    Skipped,
}

impl Results {
    /// `compare` says how the bugs stand to the baseline, if there is one.
    pub(super) fn new(
        folder: &Folder,
        header: &LedgerHeader,
        findings: &Findings,
        annotations: &Annotations,
        compare: impl FnOnce(&[Bug]) -> Option<BaselineComparison>,
    ) -> Self {
        let (buckets, found) = (findings.buckets(), bugs(findings, annotations));
        let verdicts = verifications(&found, &StoredVerdicts::read(&folder.0));
        let rows =
            (found.iter().zip(verdicts)).filter_map(|(bug, it)| BugRow::new(bug, it, folder));
        let rows: Vec<_> = rows.collect();
        let by_path: HashMap<_, _> = (rows
            .iter()
            .flat_map(|bug| bug.files.iter().map(move |it| (it, bug))))
        .collect();
        let names = buckets
            .iter()
            .flat_map(|it| it.hashes.iter().map(|&hash| (hash, it.hash())))
            .collect();
        let files: Vec<_> = findings
            .files
            .values()
            .map(|entry| FileRow {
                bug: by_path.get(&text(&entry.path)).map(|it| it.id.clone()),
                ..file_row(entry, findings, &names)
            })
            .collect();
        let count = |status| files.iter().filter(|file| file.status == status).count();
        let bucket = |bucket: &Bucket| {
            let mut row = bucket_row(bucket, findings, folder);
            let own = bucket
                .files
                .iter()
                .filter_map(|it| by_path.get(&text(&it.0.path)));
            row.bugs = BTreeSet::from_iter(own.map(|it| it.id.clone()))
                .into_iter()
                .collect();
            row.writing = (by_path
                .get(&row.result.example)
                .map(|it| it.writing.clone()))
            .unwrap_or_default();
            row
        };
        let mut results = Self {
            command: header.command.clone(),
            output: text(&folder.0),
            source_root: std::env::current_dir()
                .ok()
                .filter(|it| it.to_str().is_some()),
            rules: header.rules,
            outdated: findings.outdated_hashes().into_iter().cloned().collect(),
            fuzzer_settings: findings.settings.clone(),
            finished: findings.is_finished,
            runs: 0,
            shard: header.shard,
            missing_shards: Vec::new(),
            unfinished_shards: Vec::new(),
            counts: Counts {
                files: files.len(),
                crashed: count(FileStatus::Crashed),
                flaky: count(FileStatus::Flaky),
                not_reproduced: count(FileStatus::NotReproduced),
                timed_out: count(FileStatus::TimedOut),
                skipped: count(FileStatus::Skipped),
            },
            buckets: buckets.iter().map(bucket).collect(),
            bugs: rows,
            baseline: compare(&found),
            files,
            known_bugs: hand_on(&found, findings, annotations, folder),
            annotations: annotations.iter().cloned().collect(),
        };
        relate(&mut results.buckets);
        sarif::add_fingerprints(&mut results);
        if let Some(BaselineComparison {
            new_bugs,
            new,
            undecided,
            ..
        }) = &results.baseline
        {
            for bucket in &mut results.buckets {
                bucket.new =
                    (!undecided.contains(&bucket.hash)).then(|| new.contains(&bucket.hash));
            }
            for bug in &mut results.bugs {
                // Release 0.2.0 compared only buckets.
                let is_new = new_bugs.contains(&bug.id)
                    || new_bugs.is_empty() && bug.buckets.iter().all(|it| new.contains(it));
                bug.new = (!undecided.contains(&bug.buckets[0])).then_some(is_new);
            }
        }
        results
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// `names` gives the bucket of each hash.
fn file_row(entry: &Entry, findings: &Findings, names: &HashMap<&str, &str>) -> FileRow {
    let (status, hash, reason) = match (&entry.content, findings.verdict(entry)) {
        (Content::Skipped(reason), _) => (FileStatus::Skipped, None, Some(reason.clone())),
        (_, None) => (
            FileStatus::Skipped,
            None,
            Some("it has not been run".into()),
        ),
        (_, Some(Verdict::Crashed { hash, rate })) if rate.hits == rate.runs => {
            (FileStatus::Crashed, Some(hash), None)
        }
        (_, Some(Verdict::Crashed { hash, rate })) => {
            let reason = format!("it gave this crash in {} of {} runs", rate.hits, rate.runs);
            (FileStatus::Flaky, Some(hash), Some(reason))
        }
        (_, Some(Verdict::Exited { code, runs })) => {
            let reason = format!("no crash in {runs} runs; the last exited with status {code}");
            (FileStatus::NotReproduced, None, Some(reason))
        }
        (_, Some(Verdict::TimedOut { seconds })) => {
            let reason =
                format!("still running after {seconds:.1} s; a longer --timeout tries it again");
            (FileStatus::TimedOut, None, Some(reason))
        }
    };
    let hash = hash
        .and_then(|hash| names.get(hash.as_str()))
        .map(|&name| name.to_owned());
    let sequence = entry.digest().and_then(|it| findings.sequences.get(it));
    let sequence = sequence
        .filter(|_| status == FileStatus::NotReproduced)
        .map(SequenceRow::new);
    FileRow {
        path: text(&entry.path),
        status,
        hash,
        bug: None,
        reason: sequence.as_ref().map(SequenceRow::reason).or(reason),
        sequence,
    }
}

fn bucket_row(bucket: &Bucket, findings: &Findings, folder: &Folder) -> BucketRow {
    let mut row = BucketRow {
        hash: bucket.hash().to_owned(),
        hashes: bucket.hashes.iter().map(|&hash| hash.to_owned()).collect(),
        count: bucket.files.len(),
        flaky: bucket.is_flaky(),
        class: bucket.class.clone(),
        result: ResultRow::of_bucket(bucket, folder),
        ..BucketRow::default()
    };
    if let Some(stack) = bucket
        .hashes
        .iter()
        .find_map(|&hash| findings.stacks.get(hash))
    {
        row.crash = stack.signature.headline();
        row.kind.clone_from(&stack.signature.kind);
        row.frames.clone_from(&stack.signature.frames);
        row.stack.clone_from(&stack.frames);
        row.culprit = stack.signature.culprit.unwrap_or(0) as usize;
    }
    row
}

fn relate(buckets: &mut [BucketRow]) {
    /// Where hundreds of buckets share a field, the first few make the point.
    const MOST: usize = 20;
    let mut sharing = HashMap::<&String, Vec<usize>>::new();
    for (index, bucket) in buckets.iter().enumerate() {
        for place in &bucket.result.places {
            let first = sharing.entry(place).or_default();
            if first.len() <= MOST && first.last() != Some(&index) {
                first.push(index);
            }
        }
    }
    let related = |(index, bucket): (usize, &BucketRow)| {
        let others = bucket.result.places.iter().flat_map(|it| &sharing[it]);
        let others: BTreeSet<_> = others.filter(|&&other| other != index).collect();
        let relation = |&other: &usize| {
            let BucketRow { hash, result, .. } = &buckets[other];
            let shared = bucket
                .result
                .places
                .iter()
                .filter(|it| result.places.contains(it));
            Related {
                hash: hash.clone(),
                places: shared.cloned().collect(),
            }
        };
        others.into_iter().take(MOST).map(relation).collect()
    };
    let all: Vec<Vec<_>> = buckets.iter().enumerate().map(related).collect();
    for (bucket, related) in buckets.iter_mut().zip(all) {
        bucket.related = related;
    }
}
