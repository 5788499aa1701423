//! The files in a triage's folder that hold its results.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use unflip_session::drive::{DriveError, replace_file};
use unflip_session::store::read_json;

use super::{Results, csv, renew_reports, sarif};
use crate::annotations::AnnotationLog;
use crate::baseline::BaselineComparison;
use crate::ledger::{Folder, JSON_NAME, RESULT_NAMES};
use crate::{Shard, TriageError};

/// Writes all of the files. The caller holds the [`AnnotationLog`], so that no newer status is written over.
pub fn write(results: &Results, folder: &Folder) -> Result<(), TriageError> {
    let [json, bugs, buckets, files, sarif] = RESULT_NAMES.map(|name| folder.0.join(name));
    replace_file(&bugs, |out| csv::bugs(results, out))?;
    replace_file(&buckets, |out| csv::buckets(results, out))?;
    replace_file(&files, |out| csv::files(results, out))?;
    if results.source_root.is_some() {
        replace_file(&sarif, |out| write_json(out, &sarif::log(results)))?;
    }
    Ok(replace_file(&json, |out| write_json(out, results))?)
}

/// Writes the results again after someone has written on a bug or verified it. What only the
/// triage itself knew is kept from its JSON.
pub fn rewrite(folder: &Folder) -> Result<(), TriageError> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct EarlierJson {
        runs: u64,
        source_root: Option<PathBuf>,
        missing_shards: Vec<Shard>,
        unfinished_shards: Vec<Shard>,
        baseline: Option<BaselineComparison>,
        buckets: Vec<EarlierBucket>,
    }
    #[derive(Deserialize)]
    struct EarlierBucket {
        hash: String,
        fingerprint: Option<String>,
    }
    let path = folder.0.join(JSON_NAME);
    let Some((header, findings)) = folder.read()?.filter(|_| path.exists()) else {
        return Ok(());
    };
    let store = AnnotationLog::migrated(folder, &findings)?;
    // A triage may have written its results while this waited for the store.
    let findings = folder.read()?.map_or(findings, |it| it.1);
    let stored = read_json::<EarlierJson>(&path)
        .map_err(DriveError::from)?
        .unwrap_or_default();
    let mut results = Results::new(folder, &header, &findings, store.annotations(), |_| {
        stored.baseline
    });
    (results.runs, results.source_root) = (stored.runs, stored.source_root);
    (results.missing_shards, results.unfinished_shards) =
        (stored.missing_shards, stored.unfinished_shards);
    // The source may have been edited since.
    let mut fingerprints: HashMap<_, _> = (stored.buckets.into_iter())
        .map(|it| (it.hash, it.fingerprint))
        .collect();
    for bucket in &mut results.buckets {
        if let Some(Some(fingerprint)) = fingerprints.remove(&bucket.hash) {
            bucket.fingerprint = fingerprint;
        }
    }
    write(&results, folder)?;
    // A triage that is under way fills the buckets' folders itself, and renews them when it ends.
    match findings.is_finished {
        true => renew_reports(folder, &findings, store.annotations()),
        false => Ok(()),
    }
}

fn write_json(out: &mut dyn io::Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
