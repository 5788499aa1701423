//! Keeps what people wrote when a triage replaces sessions, joins shards or follows a rebuild.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use unflip_core::session::Anchor;
use unflip_session::drive::DriveError;
use unflip_session::store::{self, Session, SessionError};

use super::annotations::file::{self, Locked};
use super::annotations::journal::{self, Scan};
use super::annotations::{Annotation, Annotations, Topic, Words};
use super::findings::Findings;
use super::ledger::{Folder, Ledger};
use super::rows::{Row, rows};
use super::{Baseline, TriageError, results};

/// Collects all that was written, here and in the `baseline`, and has each bucket's session show it.
pub fn collect(ledger: &Ledger, baseline: Option<&Baseline>) -> Result<Annotations, TriageError> {
    let (folder, findings) = (&ledger.folder, ledger.findings());
    let mut written = journal::read_all(folder, &findings);
    if let Some(baseline) = baseline {
        written.extend(inherited(baseline, &findings)?);
    }
    let mut file = Locked::open(folder)?;
    file.add(&written)?;
    let annotations = file.annotations().clone();
    drop(file);
    if annotations.iter().next().is_some() {
        for row in rows(folder, &findings) {
            update_session(folder, &row, &annotations)?;
        }
    }
    Ok(annotations)
}

/// All that was written in another triage's folder.
pub fn written_in(folder: &Folder, findings: &Findings) -> Result<Annotations, TriageError> {
    let mut annotations = file::read(folder)?;
    annotations.extend(&journal::read_all(folder, findings));
    Ok(annotations)
}

/// The baseline's annotations under today's hashes. Those of a bug that is not here keep theirs,
/// since a later campaign may find it again.
fn inherited(baseline: &Baseline, findings: &Findings) -> Result<Vec<Annotation>, TriageError> {
    let mut earlier = Annotations::default();
    earlier.extend(&baseline.annotations);
    // The folder knows more than its JSON if that is release 0.1.0's, or a runner was killed.
    let folder = &baseline.folder();
    if let Some((_, findings)) = folder.read()? {
        earlier.extend(written_in(folder, &findings)?.iter());
    }
    if earlier.iter().next().is_none() {
        return Ok(Vec::new());
    }
    let mut successors = HashMap::<_, Vec<_>>::new();
    for (before, today) in baseline.compare(findings, &findings.buckets()).same {
        successors.entry(before).or_default().push(today);
    }
    let mut inherited = Vec::new();
    for annotation in earlier.iter() {
        match successors.get(annotation.hash.as_str()) {
            Some(hashes) => inherited.extend(hashes.iter().map(|it| moved(annotation, it))),
            None => inherited.push(annotation.clone()),
        }
    }
    Ok(inherited)
}

/// Takes what was written under a hash of older rules to the hash that its bucket's best file has now.
pub fn follow_new_hashes(ledger: &Ledger) -> Result<(), TriageError> {
    let (findings, written) = (ledger.findings(), file::read(&ledger.folder)?);
    let mut changes = Vec::new();
    for annotation in written.iter() {
        let was_in_it =
            |digest: &&String| findings.former_hashes.get(*digest) == Some(&annotation.hash);
        let attempts = findings.attempts.iter().rev();
        let stored = attempts.filter(|it| ledger.folder.session(&it.session).is_dir());
        let mut digests = (annotation.cause.iter())
            .chain(stored.map(|it| &it.digest))
            .chain(findings.former_hashes.keys());
        let hash = digests.find(was_in_it).and_then(|it| findings.hash_of(it));
        // Other files of a bucket that has split may keep its hash, and they start with nothing.
        let words = match &annotation.words {
            Words::Renamed { .. } => Words::Renamed {
                name: String::new(),
            },
            Words::Marked { .. } => Words::Marked {
                status: Default::default(),
            },
            Words::Noted { key, .. } | Words::NoteDeleted { key } => {
                Words::NoteDeleted { key: key.clone() }
            }
        };
        if let Some(hash) = hash.filter(|&it| *it != annotation.hash && words != annotation.words) {
            let stamp = annotation.stamp.saturating_add(1);
            changes.extend([
                moved(annotation, hash),
                Annotation {
                    words,
                    stamp,
                    ..annotation.clone()
                },
            ]);
        }
    }
    Locked::open(&ledger.folder)?.add(&changes)
}

fn moved(annotation: &Annotation, to: &str) -> Annotation {
    let mut moved = annotation.clone();
    moved.hash = to.to_owned();
    if let Words::Noted { note, .. } = &mut moved.words
        && let Anchor::Frame { hash, .. } = &mut note.anchor
        && *hash == annotation.hash
    {
        to.clone_into(hash);
    }
    moved
}

/// A session that is open elsewhere is left to the runner that has it, which does the same.
pub fn update_session(
    folder: &Folder,
    row: &Row,
    annotations: &Annotations,
) -> Result<(), TriageError> {
    let is_written_on = annotations.of(&row.topic).iter().next().is_some();
    let Some(id) = row.session.as_ref().filter(|_| is_written_on) else {
        return Ok(());
    };
    let path = folder.session(id);
    if Scan::of(&path).is_none_or(|it| it.lacks(&row.topic, annotations).is_empty()) {
        return Ok(());
    }
    // One that is damaged says so when it is opened, and the annotations are safe without it.
    let Ok(session) = Session::open(&path) else {
        return Ok(());
    };
    let updated = journal::update(&session, &row.topic, annotations);
    let synced: Result<(), SessionError> = updated.and_then(|()| session.journal().sync());
    Ok(synced.map_err(DriveError::from)?)
}

/// Writes a bucket's reports again if people have written about it since.
pub fn renew_reports(ledger: &Ledger, annotations: &Annotations) -> Result<(), TriageError> {
    let (folder, findings) = (&ledger.folder, ledger.findings());
    let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    for bucket in findings.buckets() {
        let annotated = annotations.of(&Topic::bucket(bucket.hashes.clone()));
        let Some(best) = bucket.best().filter(|_| annotated.iter().next().is_some()) else {
            continue;
        };
        let (from, to) = (folder.session(&best.session), folder.bucket(&best.hash));
        if modified(&from.join(store::journal::FILE_NAME)) >= modified(&to.join("report.json"))
            && let Ok(session) = Session::read(&from)
        {
            results::fill_bucket(&to, Arc::new(session))?;
        }
    }
    Ok(())
}

/// Saves what is written in an attempt's session, before that is deleted or written over.
pub fn rescue(folder: &Folder, session: &str, hash: &str) -> Result<(), TriageError> {
    let scan = Scan::of(&folder.session(session)).unwrap_or_default();
    match &scan.annotations(&Topic::bucket([hash]))[..] {
        [] => Ok(()),
        written => Locked::open(folder)?.add(written),
    }
}
