//! Finds the file for each thing that earlier releases stored by hash. Release 0.1.0 wrote only in
//! the sessions' journals. Release 0.2.0 also wrote `annotations.jsonl`, and copied between the two.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use unflip_bug::{Annotation, Annotations, Topic, Words, file_id};
use unflip_core::session::{Anchor, Event, Header};
use unflip_session::store::journal;

use super::shown::{note_key, placed_file};
use crate::findings::Findings;
use crate::ledger::Folder;

/// What `stored` lacks. Words that are in a journal go on the file of the oldest session that has
/// them. Others go on their bucket's example.
pub fn placed(folder: &Folder, findings: &Findings, stored: &Annotations) -> Vec<Annotation> {
    let (mut all, mut placed) = (stored.clone(), Vec::new());
    let mut place = |annotation: Annotation, digest: &str| {
        if !all.has_placed(&annotation) {
            let on = Some(file_id(digest, |_| false));
            placed.push(Annotation { on, ..annotation });
            all.extend(placed.last());
        }
    };
    // A triage settles its first ids only once it has stored what the journals have.
    if findings.predates_store && findings.settled.is_empty() {
        let hashes: HashMap<_, _> = findings
            .attempts
            .iter()
            .map(|it| (&*it.session, &it.hash))
            .collect();
        for (session, digest) in findings.sessions() {
            let hash = hashes.get(session).copied().or(findings.hash_of(digest));
            for annotation in in_journal(&folder.session(session), hash).unwrap_or_default() {
                place(annotation, digest);
            }
        }
    }
    let mut buckets = None;
    for annotation in stored.unplaced() {
        let hash = annotation.hash.as_deref().unwrap_or_default();
        let mut buckets = buckets.get_or_insert_with(|| findings.buckets()).iter();
        let example = buckets
            .find(|it| it.hashes.contains(&hash))
            .map(|it| it.example());
        let carried = || {
            let digests = findings
                .verdicts
                .keys()
                .filter(|it| findings.hash_of(it).is_some_and(|it| it == hash));
            digests.min().map(String::as_str)
        };
        if let Some(digest) = annotation.cause.as_deref().or(example).or_else(carried) {
            place(annotation.clone(), digest);
        }
    }
    placed
}

/// What holds at the end of the journal in `folder`. It is on no file yet.
fn in_journal(folder: &Path, hash: Option<&String>) -> Option<Vec<Annotation>> {
    // Parsing only the lines that begin so makes thousands of journals quick.
    const WRITTEN: [&str; 3] = [
        r#"{"type":"note"#,
        r#"{"type":"renamed""#,
        r#"{"type":"marked""#,
    ];
    let bytes = fs::read(folder.join(journal::FILE_NAME)).ok()?;
    let mut lines = bytes.split(|&it| it == b'\n');
    let header: Header = serde_json::from_slice(lines.next()?).ok()?;
    let lines = lines.filter(|line| WRITTEN.iter().any(|it| line.starts_with(it.as_bytes())));
    let (mut topics, mut keys) = (
        BTreeMap::<Topic, Annotation>::new(),
        HashMap::<u32, String>::new(),
    );
    for event in lines.filter_map(|it| serde_json::from_slice(it).ok()) {
        let (stamp, words) = match event {
            Event::Renamed { name, stamp } => {
                let name = if name == header.crash_name {
                    String::new()
                } else {
                    name
                };
                let replaces = Vec::new();
                (stamp, Words::Renamed { name, replaces })
            }
            Event::Marked { status, stamp } => (stamp, Words::Marked { status }),
            Event::Noted { mut note } => {
                let (key, stamp) = note.origin.take().map(|it| (it.key, it.stamp)).unzip();
                let first = || key.unwrap_or_else(|| note_key(&header.id, &note));
                let key = keys.entry(note.id).or_insert_with(first).clone();
                let has_bytes = matches!(note.anchor, Anchor::Bytes { .. });
                let file = has_bytes.then(|| placed_file(folder, &header)).flatten();
                let (stamp, note) = (stamp.or_else(|| stamp_of(&note.time)), Box::new(note));
                (stamp, Words::Noted { key, note, file })
            }
            Event::NoteDeleted { id } if keys.contains_key(&id) => {
                let key = keys[&id].clone();
                (None, Words::NoteDeleted { key })
            }
            _ => continue,
        };
        // Release 0.1.0 stamped nothing, so there the later session wins.
        let stamp = stamp.or_else(|| stamp_of(&header.created)).unwrap_or(0);
        let mut annotation = Annotation {
            on: None,
            hash: hash.cloned(),
            cause: None,
            stamp,
            words,
        };
        // Within a journal the later line wins, whatever the clocks said.
        if let Some(earlier) = topics.get(&annotation.topic()) {
            annotation.stamp = stamp.max(earlier.stamp.saturating_add(1));
        }
        topics.insert(annotation.topic(), annotation);
    }
    Some(topics.into_values().collect())
}

fn stamp_of(time: &str) -> Option<u64> {
    let time = humantime::parse_rfc3339(time).ok()?;
    Some(
        time.duration_since(SystemTime::UNIX_EPOCH)
            .ok()?
            .as_micros() as u64,
    )
}
