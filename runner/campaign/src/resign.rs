//! Signing a triage of older rules again, from its own files, before it goes on.
//!
//! Opening the ledger has marked every verdict as outdated. Each content is judged again, and its
//! sessions follow it to its new bucket. A content that is gone keeps its old verdict and its mark.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use super::context::{Context, Purpose, TriageStage, Watcher};
use super::findings::Findings;
use super::ledger::Folder;
use super::prober::in_parallel;
use super::record::{Attempt, AttemptState, Example, LedgerRecord};
use super::{TriageError, judge, minimize};
use unflip_session::report::words::counted;

/// An outdated content that can still be run.
struct OutdatedContent {
    digest: String,
    path: PathBuf,
    /// The name that it had, by whose extension the target may go.
    like: PathBuf,
}

pub fn sign_all(context: &Context, watcher: &dyn Watcher) -> Result<(), TriageError> {
    let ledger = &context.ledger;
    let (found, gone) = find_contents(&ledger.folder, &ledger.findings());
    let standard = judge::standard(context);
    in_parallel(
        context,
        TriageStage::Signing,
        &found,
        watcher,
        |prober, it| {
            judge::judge(
                context,
                prober,
                Purpose::of_file(&it.like),
                &it.path,
                &it.like,
                &standard,
            )?;
            let records = follow(&ledger.folder, &ledger.findings(), &it.digest);
            ledger.record(records)
        },
    )?;
    if gone > 0 {
        watcher.notice(&format!(
            "{} could not be found to be signed again, so the hash of the older rules stays",
            counted(gone as u64, "crash file")
        ));
    }
    if found.is_empty() || context.is_stopped() {
        return Ok(());
    }
    let files = counted(found.len() as u64, "file");
    watcher.notice(&format!(
        "this triage had older signature rules; signed {files} again"
    ));
    // Oldest first, as they were made, so that the same session ends up as a bucket's best.
    let is_reopened = |it: &&Attempt| {
        it.state == AttemptState::Started && found.iter().any(|found| found.digest == it.digest)
    };
    let reopened = Vec::from_iter(
        ledger
            .findings()
            .attempts
            .iter()
            .filter(is_reopened)
            .cloned(),
    );
    let mut stored =
        (reopened.into_iter()).filter(|it| ledger.folder.session(&it.session).is_dir());
    stored.try_for_each(|attempt| minimize::go_on(context, &attempt, None, watcher))
}

/// The outdated contents that are at hand, and how many of those that crashed are not.
fn find_contents(folder: &Folder, findings: &Findings) -> (Vec<OutdatedContent>, usize) {
    let mut places = HashMap::<&str, Vec<PathBuf>>::new();
    for entry in findings.files.values() {
        let paths = entry.digest().map(|it| places.entry(it).or_default());
        paths.into_iter().for_each(|it| it.push(entry.path.clone()));
    }
    let attempted = findings.attempts.iter().map(|it| (&it.digest, &it.session));
    let explained =
        (findings.examples.values()).filter_map(|it| Some((&it.digest, it.session.as_ref()?)));
    for (digest, session) in attempted.chain(explained) {
        let copy = folder.session(session).join("crash");
        places.entry(digest).or_default().push(copy);
    }
    let (mut found, mut gone) = (Vec::new(), 0);
    for digest in &findings.outdated {
        let places = places.get(&**digest).map_or(&[][..], Vec::as_slice);
        match folder.find_content(digest, places.iter().map(PathBuf::as_path)) {
            Some(path) => found.push(OutdatedContent {
                digest: digest.clone(),
                like: places.first().unwrap_or(&path).clone(),
                path,
            }),
            None => gone += usize::from(findings.hash_of(digest).is_some()),
        }
    }
    (found, gone)
}

/// The records that take all that is known of a content to the hash that it has now.
fn follow(folder: &Folder, findings: &Findings, digest: &str) -> Vec<LedgerRecord> {
    let Some(hash) = findings.hash_of(digest) else {
        return Vec::new();
    };
    let mut records = Vec::new();
    for attempt in findings.attempts.iter().filter(|it| it.digest == digest) {
        let is_stored = folder.session(&attempt.session).is_dir();
        let is_kept = attempt.minimized().is_some_and(|it| it.kept.is_some());
        if is_stored && is_kept && attempt.hash != *hash {
            // The session writes these files again, in its new bucket's folder.
            drop(fs::remove_dir_all(folder.bucket(&attempt.hash)));
        }
        if is_stored || attempt.hash != *hash {
            records.push(LedgerRecord::Attempt(Box::new(Attempt {
                hash: hash.clone(),
                state: AttemptState::Started,
                ..attempt.clone()
            })));
        }
    }
    records.extend(findings.examples.get(digest).map(|example| {
        LedgerRecord::Explained(Box::new(Example {
            hash: hash.clone(),
            ..example.clone()
        }))
    }));
    let former = findings.former_hashes.get(digest);
    if former.is_some_and(|it| findings.carried.contains(it)) {
        records.push(LedgerRecord::Carried { hash: hash.clone() });
    }
    records
}
