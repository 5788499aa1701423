//! What the first signature rules call today's crashes. Later rules change some hashes, and split
//! some bugs that had one, so only this shows whether a baseline of release 0.1.0 knew a crash.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use unflip_target::exec::End;

use super::TriageError;
use super::context::{Context, Purpose, Stage, Watcher};
use super::error::concerns_one_file;
use super::prober::in_parallel;
use super::record::{Record, Verdict};

/// For a flaky crash.
const MOST_RUNS: u32 = 10;

/// The path and digest of each of the triage's files.
pub fn files(context: &Context) -> Vec<(PathBuf, String)> {
    let findings = context.ledger.findings();
    let files = findings.files.values();
    files
        .filter_map(|it| Some((it.path.clone(), it.digest()?.to_owned())))
        .collect()
}

/// Runs one of `files` for each of their crashes that has no former signature yet.
pub fn sign_all(
    context: &Context,
    files: Vec<(PathBuf, String)>,
    watcher: &dyn Watcher,
) -> Result<(), TriageError> {
    let (findings, mut seen) = (context.ledger.findings(), HashSet::new());
    let due = files.into_iter().filter_map(|(path, digest)| {
        let Verdict::Crashed { hash, .. } = findings.verdicts.get(&digest)? else {
            return None;
        };
        // The first rules know of these only if the user says what the failure is.
        let is_later = context.plan.adds_hangs()
            && Purpose::of_kind(&findings.stacks.get(hash)?.signature.kind) == Purpose::Hang;
        let is_due = !is_later
            && !findings.formers.contains_key(hash)
            && path.is_file()
            && seen.insert(hash);
        (is_due && context.plan.target.has_later_rules()).then(|| (path, hash.clone()))
    });
    let due: Vec<_> = due.collect();
    drop(findings);
    in_parallel(
        context,
        Stage::Comparing,
        &due,
        watcher,
        |prober, (path, hash)| {
            let (bytes, mut signature) =
                (fs::read(path).map_err(TriageError::reading(path))?, None);
            for _ in 0..MOST_RUNS {
                match prober.run(Purpose::Former, path, &bytes).map(|run| run.end) {
                    Ok(End::Crash(crash)) => signature = Some(crash.signature.clone()),
                    Ok(End::Exit(_)) => continue,
                    Err(error) if !concerns_one_file(&error) => return Err(error),
                    _ => {}
                }
                break;
            }
            context.ledger.record([Record::Former {
                hash: hash.clone(),
                signature,
            }])
        },
    )
}
