//! Joins the shards of a triage into a folder like that of one run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use unflip_session::drive::{DriveError, ModuleRecord, read_conditions, record_conditions};

use super::annotations::{self, AnnotationLog};
use super::findings::{self, Findings};
use super::ledger::{Folder, Ledger};
use super::record::{Attempt, AttemptState, FORMAT, LedgerHeader, LedgerRecord};
use super::results::{self, Results};
use super::{Baseline, Shard, TriageError, publish, ranking};

struct Source {
    folder: Folder,
    header: LedgerHeader,
    findings: Findings,
}

/// Each of `inputs` is a triage's folder, or holds shards. They are left as they are. It runs nothing;
/// `runs` are those that the caller has spent on the baseline's files.
pub fn merge(
    inputs: &[PathBuf],
    outdir: &Path,
    baseline: Option<&Baseline>,
    runs: u64,
) -> Result<Results, TriageError> {
    let mut sources = Vec::new();
    for input in inputs {
        sources.extend(read_sources(input)?);
    }
    let first = sources
        .first()
        .ok_or_else(|| TriageError::NoShards(outdir.to_owned()))?;
    let count = sources
        .iter()
        .find_map(|source| source.header.shard)
        .map(|shard| shard.count);
    let mut all = first.folder.identity(&first.header)?;
    for Source { folder, header, .. } in &sources {
        let identity = folder.identity(header)?;
        folder.check(&identity, &all)?;
        if header.rules != first.header.rules {
            return Err(TriageError::OtherRules(folder.0.clone()));
        }
        all.modules.extend(identity.modules);
        if let Some((shard, wanted)) = header
            .shard
            .zip(count)
            .filter(|(it, count)| it.count != *count)
        {
            return Err(TriageError::OtherSplit {
                folder: folder.0.clone(),
                found: shard.count,
                wanted,
            });
        }
        if outdir.canonicalize().is_ok_and(|outdir| outdir == folder.0) {
            return Err(TriageError::OutputIsInput(outdir.to_owned()));
        }
    }
    let ledger = Ledger::open(
        outdir,
        LedgerHeader {
            format: FORMAT,
            shard: None,
            ..first.header.clone()
        },
    )?;
    (ledger.folder).check(&ledger.folder.identity(&ledger.header)?, &all)?;
    ModuleRecord::in_folder(&ledger.folder.0).extend(all.modules)?;
    drop(super::settle(&ledger)?);
    ledger.record([LedgerRecord::Began])?;
    let speaker = sources.iter().find(|it| !it.findings.stacks.is_empty());
    let settings = &speaker.unwrap_or(first).findings.settings;
    if ledger.findings().settings != *settings {
        ledger.record([LedgerRecord::Settings(settings.clone())])?;
    }
    for source in &sources {
        if source.folder.copies().is_dir() {
            copy(&source.folder.copies(), &ledger.folder.copies())?;
        }
        if let Some(conditions) = read_conditions(&source.folder.0).map_err(DriveError::from)? {
            record_conditions(&ledger.folder.0, conditions)?;
        }
        take(&ledger, source)?;
        take_causes(&ledger, source)?;
        let written = annotations::read(&source.folder, &source.findings)?;
        AnnotationLog::open(&ledger.folder)?.add(written.iter())?;
    }

    let state = |shard| {
        sources
            .iter()
            .filter(|it| it.header.shard == Some(shard))
            .map(|it| it.findings.is_finished)
            .max()
    };
    let all = count
        .into_iter()
        .flat_map(|count| (1..=count).map(move |index| Shard { index, count }));
    let missing: Vec<_> = all
        .clone()
        .filter(|&shard| state(shard).is_none())
        .collect();
    let unfinished: Vec<_> = all.filter(|&shard| state(shard) == Some(false)).collect();
    let is_whole = |source: &Source| source.header.shard.is_some() || source.findings.is_finished;
    if missing.is_empty() && unfinished.is_empty() && sources.iter().all(is_whole) {
        ledger.record([LedgerRecord::Finished])?;
    }
    if let Some(baseline) = baseline {
        baseline.take_on(&ledger, None)?;
    }
    publish(&ledger, baseline, true, |it| {
        (it.missing_shards, it.unfinished_shards, it.runs) = (missing, unfinished, runs)
    })
}

fn read_sources(input: &Path) -> Result<Vec<Source>, TriageError> {
    let input = input.canonicalize().map_err(TriageError::reading(input))?;
    let shards = Shard::all_in(&input);
    let folders = match shards.is_empty() {
        true => vec![input.clone()],
        false => shards.iter().map(|shard| shard.folder_in(&input)).collect(),
    };
    let mut sources = Vec::new();
    for folder in folders.into_iter().map(Folder) {
        sources.extend(folder.read()?.map(|(header, findings)| Source {
            folder,
            header,
            findings,
        }));
    }
    if sources.is_empty() {
        Err(TriageError::NoShards(input))
    } else {
        Ok(sources)
    }
}

/// Records what `source` knows and `ledger` does not, so that merging again adds nothing.
fn take(ledger: &Ledger, source: &Source) -> Result<(), TriageError> {
    let (ours, theirs) = (ledger.findings(), &source.findings);
    let mut records = Vec::new();
    for (hash, stack) in &theirs.stacks {
        let is_worse = ranking::supersedes(stack, ours.stacks.get(hash));
        records.extend(is_worse.then(|| LedgerRecord::Crash(stack.clone())));
    }
    for (digest, verdict) in theirs.verdicts.clone() {
        let is_outdated = theirs.outdated.contains(&digest);
        // A verdict of today's rules replaces one of older rules, and never the other way round.
        let is_news = match (ours.outdated.contains(&digest), is_outdated) {
            (true, false) => true,
            (false, true) => !ours.verdicts.contains_key(&digest),
            _ => ours.verdicts.get(&digest) != Some(&verdict),
        };
        if is_news {
            let outdated = is_outdated.then(|| digest.clone());
            records.push(LedgerRecord::Judged { digest, verdict });
            records.extend(outdated.map(|digest| LedgerRecord::Outdated { digest }));
        }
    }
    let sequences = changed(&ours.sequences, &theirs.sequences);
    records.extend(sequences.map(|it| LedgerRecord::Sequence(Box::new(it))));
    let carried = theirs.carried.difference(&ours.carried).cloned();
    records.extend(carried.map(|hash| LedgerRecord::Carried { hash }));
    let mut settled = Vec::from_iter(theirs.settled.clone());
    settled.retain(|it| !ours.settled.contains_key(&it.0));
    settled.sort_by_key(|it| it.1);
    records.extend(settled.into_iter().map(|(id, _)| LedgerRecord::Bug { id }));
    let inherited = (theirs.inherited.values()).filter(|it| !ours.inherited.contains_key(&it.id));
    records.extend(inherited.cloned().map(LedgerRecord::Inherited));
    records.extend(changed(&ours.files, &theirs.files).map(LedgerRecord::File));
    let gone = theirs.gone.iter().filter(|&it| ours.files.contains_key(it));
    records.extend(gone.cloned().map(|path| LedgerRecord::Gone { path }));
    // One that a limit cut short may have been taken further since it was merged.
    let progress = |attempt: &Attempt| attempt.minimized().map(|it| (it.bits, it.stop_reason));
    let is_new = |attempt: &Attempt| {
        let mut merged = ours
            .attempts
            .iter()
            .filter(|it| it.session == attempt.session);
        merged.all(|it| {
            it.hash != attempt.hash
                || it.limit_reached().is_some() && progress(it) != progress(attempt)
        })
    };
    // One that was interrupted belongs to its shard until that has finished it.
    let attempts: Vec<_> = theirs
        .attempts
        .iter()
        .filter(|it| it.is_over() && is_new(it))
        .collect();
    drop(ours);
    ledger.record(records)?;

    for &attempt in &attempts {
        let of_bucket = |it: &&Attempt| it.hash == attempt.hash;
        let is_rival = |it: &&Attempt| of_bucket(it) && it.session != attempt.session;
        let to_beat = findings::best(ledger.findings().attempts.iter().filter(is_rival))
            .and_then(Attempt::rank);
        let their_best = findings::best(theirs.attempts.iter().filter(of_bucket));
        let is_best =
            their_best == Some(attempt) && to_beat.is_none_or(|it| attempt.rank() < Some(it));
        let mut attempt = attempt.clone();
        if let AttemptState::Ended(minimized) = &mut attempt.state {
            let (from, to) = (&source.folder, &ledger.folder);
            // Any other result may be the only one of another bug in the bucket.
            let is_stored =
                their_best.is_some_and(Attempt::is_over) && from.session(&attempt.session).is_dir();
            minimized.kept.take_if(|_| !is_best && !is_stored);
            if minimized.kept.is_some() {
                copy(
                    &from.session(&attempt.session),
                    &to.session(&attempt.session),
                )?;
            }
            if let Some(kept) = minimized.kept.as_ref().filter(|_| is_best) {
                copy(&from.bucket(&attempt.hash), &to.bucket(&attempt.hash))?;
                results::clear_bucket(&to.bucket(&attempt.hash), &kept.name);
            }
        }
        ledger.record([LedgerRecord::Attempt(Box::new(attempt))])?;
    }
    Ok(())
}

/// The values of `theirs` that `ours` lacks, or has otherwise.
fn changed<'a, K: Ord, V: Clone + PartialEq>(
    ours: &'a BTreeMap<K, V>,
    theirs: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = V> {
    let changed = theirs.iter().filter(|&(key, it)| ours.get(key) != Some(it));
    changed.map(|it| it.1.clone())
}

fn take_causes(ledger: &Ledger, source: &Source) -> Result<(), TriageError> {
    let (ours, theirs) = (ledger.findings(), &source.findings);
    let mut records = Vec::new();
    for example in (theirs.examples.values()).filter(|it| !ours.examples.contains_key(&it.digest)) {
        for id in example
            .session
            .iter()
            .filter(|it| source.folder.session(it).is_dir())
        {
            copy(&source.folder.session(id), &ledger.folder.session(id))?;
        }
        records.push(LedgerRecord::Explained(Box::new(example.clone())));
    }
    let tried =
        (theirs.tried.clone().into_iter()).filter(|it| ours.tried.get(&it.0) != Some(&it.1));
    records.extend(tried.map(|(digest, stops)| LedgerRecord::Tried { digest, stops }));
    drop(ours);
    ledger.record(records)
}

/// Links are left out, since one in a shard from elsewhere could lead anywhere.
fn copy(from: &Path, to: &Path) -> Result<(), TriageError> {
    let metadata = from
        .symlink_metadata()
        .map_err(TriageError::reading(from))?;
    if metadata.is_file() {
        fs::copy(from, to).map_err(TriageError::writing(to))?;
    } else if metadata.is_dir() {
        let created =
            fs::create_dir_all(to).and_then(|()| fs::set_permissions(to, metadata.permissions()));
        created.map_err(TriageError::writing(to))?;
        for entry in from
            .read_dir()
            .map_err(TriageError::reading(from))?
            .flatten()
        {
            copy(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
