//! What a triage found, in every form that it is handed out. `docs/triage.md` lists the fields.

mod annotated;
mod bucket_folder;
mod bug_rows;
mod csv;
mod files;
mod sarif;
mod sequence_row;
mod table;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

pub use annotated::Written;
pub use bucket_folder::{clear_bucket, fill_bucket};
use bug_rows::BugRow;
pub use files::{amend, write};
use sequence_row::SequenceRow;
use serde::Serialize;
pub use table::table;
use unflip_core::class::CrashClass;
use unflip_core::explanation::Explanation;
use unflip_core::signature::{Frame, RulesVersion};
use unflip_target::exec::FuzzerSettings;

use super::Shard;
use super::annotations::Annotation;
use super::baseline::{Baseline, Comparison};
use super::bugs::bugs;
use super::findings::{Bucket, Findings};
use super::ledger::{Folder, Ledger};
use super::record::{AttemptState, Content, Entry, SeedSource, Verdict};

#[derive(Debug, Serialize)]
pub struct Results {
    pub command: String,
    pub output: String,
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
    /// In the same order as the buckets; only after `--explain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bugs: Option<Vec<BugRow>>,
    /// By class, and then the largest first.
    pub buckets: Vec<BucketRow>,
    pub baseline: Option<Comparison>,
    pub files: Vec<FileRow>,
    /// All that people wrote, for a triage that takes this JSON as its baseline.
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
    /// The file that was minimized, or else the smallest.
    pub example: String,
    pub example_digest: String,
    pub seed: Option<String>,
    pub seed_source: Option<SeedSource>,
    /// The name of the fuzzer's first seed that the example descends from.
    pub original_seed: Option<String>,
    pub start_bits: Option<u64>,
    pub bits: Option<u64>,
    /// Whether its search ran to its own end.
    pub finished: bool,
    pub answer: Option<String>,
    pub places: Vec<String>,
    pub minimized: Option<String>,
    pub session: Option<String>,
    /// Why it has no minimized file.
    pub problem: Option<String>,
    pub related: Vec<Related>,
    /// Filled in by [`write`].
    #[serde(flatten)]
    pub written: Written,
    #[serde(skip)]
    stack: Vec<Frame>,
    /// The place in `stack` of the frame that `crash` names.
    #[serde(skip)]
    culprit: usize,
    /// For each of its causes.
    #[serde(skip)]
    explanations: Vec<Explanation>,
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
    pub(super) fn new(ledger: &Ledger, baseline: Option<&Baseline>) -> Self {
        let findings = ledger.findings();
        let buckets = findings.buckets();
        let names = buckets
            .iter()
            .flat_map(|it| it.hashes.iter().map(|&hash| (hash, it.hash())))
            .collect();
        let files: Vec<_> = findings
            .files
            .values()
            .map(|entry| file_row(entry, &findings, &names))
            .collect();
        let count = |status| files.iter().filter(|file| file.status == status).count();
        let found = bugs(&findings, &buckets);
        let mut results = Self {
            command: ledger.header.command.clone(),
            output: text(&ledger.folder.0),
            rules: ledger.header.rules,
            outdated: findings.outdated_hashes().into_iter().cloned().collect(),
            fuzzer_settings: findings.settings.clone(),
            finished: findings.is_finished,
            runs: 0,
            shard: ledger.header.shard,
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
            bugs: Some(found.iter().map(BugRow::new).collect())
                .filter(|_| !findings.examples.is_empty()),
            buckets: buckets
                .iter()
                .map(|it| bucket_row(it, &findings, &ledger.folder))
                .collect(),
            baseline: baseline.map(|it| it.compare(&findings, &buckets)),
            files,
            annotations: Vec::new(),
        };
        relate(&mut results.buckets);
        for part in found.iter().flat_map(|bug| &bug.parts) {
            let explanation = part.examples.first().map(|it| it.explanation.clone());
            let bucket = results.buckets.iter_mut().find(|it| it.hash == part.hash);
            (bucket.into_iter()).for_each(|it| it.explanations.extend(explanation.clone()));
        }
        for bucket in &mut results.buckets {
            let baseline = results.baseline.as_ref();
            bucket.new = baseline
                .filter(|it| !it.undecided.contains(&bucket.hash))
                .map(|it| it.new.contains(&bucket.hash));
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
    let best = bucket
        .best()
        .and_then(|best| Some((best, best.minimized()?, best.minimized()?.kept.as_ref()?)));
    let Some((best, minimized, kept)) = best else {
        if let Some((smallest, _)) = bucket.files.iter().min_by_key(|(entry, _)| entry.size) {
            row.example = text(&smallest.path);
            row.example_digest = smallest.digest().unwrap_or_default().to_owned();
        }
        row.problem = bucket
            .attempts
            .iter()
            .find_map(|attempt| match &attempt.state {
                AttemptState::Failed(problem) => Some(problem.clone()),
                _ => None,
            });
        return row;
    };
    // The file may have been moved since.
    let current = bucket
        .files
        .iter()
        .find(|(entry, _)| entry.digest() == Some(&best.digest));
    BucketRow {
        example: text(current.map_or(&best.file, |(entry, _)| &entry.path)),
        example_digest: best.digest.clone(),
        seed: best.seed.path.as_deref().map(text),
        seed_source: Some(best.seed.source),
        original_seed: best.seed.original.clone(),
        start_bits: Some(minimized.start_bits),
        bits: Some(minimized.bits),
        finished: minimized
            .stop_reason
            .is_some_and(|reason| reason.is_finished()),
        answer: Some(kept.answer.clone()),
        places: kept.places.clone(),
        minimized: Some(text(&folder.bucket(&best.hash).join(&kept.name))),
        session: Some(text(&folder.session(&best.session))),
        ..row
    }
}

fn relate(buckets: &mut [BucketRow]) {
    /// Where hundreds of buckets share a field, the first few make the point.
    const MOST: usize = 20;
    let mut sharing = HashMap::<&String, Vec<usize>>::new();
    for (index, bucket) in buckets.iter().enumerate() {
        for place in &bucket.places {
            let first = sharing.entry(place).or_default();
            if first.len() <= MOST && first.last() != Some(&index) {
                first.push(index);
            }
        }
    }
    let related = |(index, bucket): (usize, &BucketRow)| {
        let others = bucket.places.iter().flat_map(|it| &sharing[it]);
        let others: BTreeSet<_> = others.filter(|&&other| other != index).collect();
        let relation = |&other: &usize| {
            let BucketRow { hash, places, .. } = &buckets[other];
            let shared = bucket.places.iter().filter(|it| places.contains(it));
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
