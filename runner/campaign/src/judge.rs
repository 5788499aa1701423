//! Gives every file a verdict, and so its bucket.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use unflip_core::reproduce::{FIRST_ESTIMATE, RUNS_WITHOUT_CRASH, Rate};
use unflip_target::exec::End;
use unflip_target::util::digest;
use unflip_target::util::sync::lock;

use super::context::{Context, Purpose, TriageStage, Watcher};
use super::error::concerns_one_file;
use super::findings::Findings;
use super::prober::{Prober, extension, in_parallel};
use super::record::{Content, Entry, LedgerRecord, Stack, Verdict};
use super::scan::{Found, is_hang};
use super::{TriageError, ranking};

/// How many runs a verdict needs before it counts.
#[derive(Clone)]
pub struct Standard {
    runs: u32,
    /// The runs that a file gets before it counts as not reproducing.
    patience: u32,
    timeout: Option<f64>,
    adds_hangs: bool,
    flaky_hashes: HashSet<String>,
}

impl Standard {
    pub fn with_patience(&self, runs: u32) -> Self {
        Self {
            patience: self.patience.max(runs),
            ..self.clone()
        }
    }

    fn runs_for(&self, hash: &str) -> u32 {
        self.runs.max(if self.flaky_hashes.contains(hash) {
            FIRST_ESTIMATE
        } else {
            1
        })
    }

    fn is_met_by(&self, verdict: &Verdict, purpose: Purpose) -> bool {
        match verdict {
            Verdict::Crashed { hash, rate } => rate.runs >= self.runs_for(hash),
            Verdict::Exited { runs, .. } => *runs >= self.patience,
            Verdict::TimedOut { .. } if purpose == Purpose::Hang && self.adds_hangs => false,
            Verdict::TimedOut { seconds } => self.timeout.is_none_or(|limit| limit <= *seconds),
        }
    }
}

pub fn standard(context: &Context) -> Standard {
    let findings = context.ledger.findings();
    let flaky = findings
        .buckets()
        .into_iter()
        .filter(|bucket| bucket.is_flaky());
    Standard {
        runs: context.plan.runs,
        patience: context.plan.runs.max(RUNS_WITHOUT_CRASH),
        adds_hangs: context.plan.adds_hangs(),
        timeout: context.plan.target.timeout.map(|limit| limit.as_secs_f64()),
        flaky_hashes: flaky
            .flat_map(|bucket| bucket.hashes)
            .map(str::to_owned)
            .collect(),
    }
}

/// Judges those of `files` that are new, have changed, or need more runs, and gives their paths.
pub fn judge_all(
    context: &Context,
    files: &[Found],
    watcher: &dyn Watcher,
) -> Result<Vec<PathBuf>, TriageError> {
    let standard = standard(context);
    let findings = context.ledger.findings();
    let failed = lock(&context.failed);
    let is_due =
        |file: &&Found| !is_settled(file, &findings, &standard) && !failed.contains(&file.path);
    let mut due: Vec<_> = files.iter().filter(is_due).collect();
    drop((findings, failed));
    // A worker serves one extension.
    due.sort_by_cached_key(|file| (is_hang(&file.path), extension(&file.path)));
    in_parallel(
        context,
        TriageStage::Bucketing,
        &due,
        watcher,
        |prober, file @ Found { path, .. }| {
            let content = match &file.skipped {
                Some(reason) => Content::Skipped(reason.clone()),
                None => judge(
                    context,
                    prober,
                    Purpose::of_file(path),
                    path,
                    path,
                    &standard,
                )?,
            };
            context
                .ledger
                .record([LedgerRecord::File(file.entry(content))])
        },
    )?;
    forget_moved(context, files)?;
    Ok(due.iter().map(|file| file.path.clone()).collect())
}

/// Starts afresh with those of `judged` that did not always crash, since other runs may have
/// disturbed theirs.
pub fn judge_again(
    context: &Context,
    files: &[Found],
    judged: Vec<PathBuf>,
    watcher: &dyn Watcher,
) -> Result<(), TriageError> {
    let findings = context.ledger.findings();
    let is_doubtful = |entry: &&Entry| match findings.verdict(entry) {
        Some(Verdict::Crashed { rate, .. }) => rate.misses() > 0,
        other => other.is_some(),
    };
    let entries = judged.iter().filter_map(|path| findings.files.get(path));
    let records: Vec<_> = (entries.filter(is_doubtful).filter_map(Entry::digest))
        .map(|digest| LedgerRecord::Doubted {
            digest: digest.into(),
        })
        .collect();
    drop(findings);
    context.ledger.record(records)?;
    judge_all(context, files, watcher).map(drop)
}

/// Makes sure that the content at `path` has a verdict. It may be a copy of a file that was called `like`.
pub fn judge(
    context: &Context,
    prober: &mut Prober,
    purpose: Purpose,
    path: &Path,
    like: &Path,
    standard: &Standard,
) -> Result<Content, TriageError> {
    let reason = match fs::read(path) {
        Ok(bytes) => match run_until_sure(context, prober, purpose, like, &bytes, standard) {
            Err(error) if concerns_one_file(&error) => error.to_string(),
            result => return result.map(Content::Digest),
        },
        Err(cause) => format!("it cannot be read: {cause}"),
    };
    // The next triage tries again, but a watch does not each second.
    lock(&context.failed).insert(path.to_owned());
    Ok(Content::Skipped(reason))
}

fn run_until_sure(
    context: &Context,
    prober: &mut Prober,
    purpose: Purpose,
    path: &Path,
    bytes: &[u8],
    standard: &Standard,
) -> Result<String, TriageError> {
    let digest = digest::of(bytes);
    let (mut hits, mut runs) = (BTreeMap::<String, u32>::new(), 0);
    let is_outdated = context.ledger.findings().outdated.contains(&digest);
    match context.ledger.findings().verdicts.get(&digest) {
        _ if is_outdated => {}
        Some(verdict) if standard.is_met_by(verdict, purpose) => return Ok(digest),
        Some(Verdict::Crashed { hash, rate }) => {
            (hits, runs) = ([(hash.clone(), rate.hits)].into(), rate.runs)
        }
        _ => {}
    }
    let mut records = Vec::new();
    let verdict = loop {
        let run = prober.run(purpose, path, bytes)?;
        runs += 1;
        let mut verdict = match run.end {
            End::Crash(crash) => {
                let hash = &crash.signature.hash;
                let stack = Stack::of(&crash);
                if !hits.contains_key(hash)
                    && ranking::supersedes(&stack, context.ledger.findings().stacks.get(hash))
                {
                    records.push(LedgerRecord::Crash(
                        stack.in_build(context.engine().program(), context.checkers.as_deref()),
                    ));
                }
                *hits.entry(hash.clone()).or_default() += 1;
                None
            }
            End::Exit(code) => Some(Verdict::Exited { code, runs }),
            End::Timeout => Some(Verdict::TimedOut {
                seconds: standard.timeout.unwrap_or(run.elapsed.as_secs_f64()),
            }),
        };
        if let Some((hash, &hits)) = hits.iter().max_by_key(|&(_, hits)| hits) {
            verdict = Some(Verdict::Crashed {
                hash: hash.clone(),
                rate: Rate { hits, runs },
            });
        }
        if let Some(verdict) = verdict.filter(|verdict| standard.is_met_by(verdict, Purpose::Usual))
        {
            break verdict;
        }
    };
    if matches!(verdict, Verdict::Crashed { .. }) {
        context.ledger.folder.keep_copy(&digest, bytes)?;
    }
    records.push(LedgerRecord::Judged {
        digest: digest.clone(),
        verdict,
    });
    context.ledger.record(records)?;
    Ok(digest)
}

/// A resumed AFL moves its crashes aside, and they must not count twice. A crash file that was
/// merely deleted stays in the results.
fn forget_moved(context: &Context, files: &[Found]) -> Result<(), TriageError> {
    let findings = context.ledger.findings();
    let present: HashSet<_> = files.iter().map(|file| &file.path).collect();
    let (here, others): (Vec<_>, Vec<_>) = findings
        .files
        .values()
        .partition(|it| present.contains(&it.path));
    let digests: HashSet<_> = here.iter().filter_map(|entry| entry.digest()).collect();
    let replaced = others
        .iter()
        .filter(|entry| entry.digest().is_none_or(|it| digests.contains(it)));
    let gone = replaced.filter(|entry| entry.path.symlink_metadata().is_err());
    let records: Vec<_> = gone
        .map(|entry| LedgerRecord::Gone {
            path: entry.path.clone(),
        })
        .collect();
    drop(findings);
    if !records.is_empty() {
        context.begin()?;
    }
    context.ledger.record(records)
}

fn is_settled(file: &Found, findings: &Findings, standard: &Standard) -> bool {
    let Some(entry) = findings.files.get(&file.path) else {
        return false;
    };
    match &file.skipped {
        Some(reason) => matches!(&entry.content, Content::Skipped(earlier) if earlier == reason),
        None => {
            (entry.size, entry.modified) == (file.size, file.modified)
                && findings.verdict(entry).is_some_and(|verdict| {
                    standard.is_met_by(verdict, Purpose::of_file(&file.path))
                })
        }
    }
}
