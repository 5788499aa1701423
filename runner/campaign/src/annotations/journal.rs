//! Reads what people wrote in a session's journal, and copies into it what they wrote elsewhere.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::SystemTime;

use unflip_core::session::{Anchor, Event, Header, Note, Origin, Place, State, Status};
use unflip_session::pair::Pair;
use unflip_session::store::{Session, SessionError, journal};
use unflip_target::util::digest;

use super::set::{Annotation, Annotations, Slot, Topic, Words};
use crate::findings::Findings;
use crate::ledger::Folder;

/// How the lines that matter here begin. Parsing only those makes thousands of journals quick.
const WRITTEN: [&str; 3] = [
    r#"{"type":"note"#,
    r#"{"type":"renamed""#,
    r#"{"type":"marked""#,
];
const STARTED: &str = r#"{"type":"started""#;

/// What one journal holds, short of its search.
#[derive(Default)]
pub struct Scan {
    pub created: String,
    pub searches: u32,
    slots: BTreeMap<Slot, (u64, Words)>,
    /// The key of each of the session's notes, by id.
    keys: HashMap<u32, String>,
}

impl Scan {
    /// `None` if there is no session in `folder`.
    pub fn of(folder: &Path) -> Option<Self> {
        let mut reader = BufReader::new(File::open(folder.join(journal::FILE_NAME)).ok()?);
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line).ok()?;
        let header: Header = serde_json::from_slice(&line).ok()?;
        let mut scan = Self {
            created: header.created.clone(),
            ..Self::default()
        };
        loop {
            line.clear();
            if reader.read_until(b'\n', &mut line).is_err() || !line.ends_with(b"\n") {
                break;
            }
            scan.searches += u32::from(line.starts_with(STARTED.as_bytes()));
            if WRITTEN.iter().any(|it| line.starts_with(it.as_bytes()))
                && let Ok(event) = serde_json::from_slice(&line)
            {
                scan.apply(event, &header);
            }
        }
        let mut known = None;
        for (_, words) in scan.slots.values_mut() {
            if let Words::Noted { note, file, .. } = words
                && matches!(note.anchor, Anchor::Bytes { .. })
            {
                file.clone_from(known.get_or_insert_with(|| placed_file(folder, &header)));
            }
        }
        Some(scan)
    }

    fn apply(&mut self, event: Event, header: &Header) {
        let (stamp, words) = match event {
            Event::Renamed { name, stamp } => {
                let name = Some(name).filter(|it| *it != header.crash_name);
                let name = name.unwrap_or_default();
                (stamp, Words::Renamed { name })
            }
            Event::Marked { status, stamp } => (stamp, Words::Marked { status }),
            Event::Noted { mut note } => {
                let (key, stamp) = note.origin.take().map(|it| (it.key, it.stamp)).unzip();
                let first = || key.unwrap_or_else(|| note_key(&header.id, &note));
                let key = self.keys.entry(note.id).or_insert_with(first).clone();
                let (stamp, file) = (stamp.or_else(|| stamp_of(&note.time)), None);
                let note = Box::new(note);
                (stamp, Words::Noted { key, note, file })
            }
            Event::NoteDeleted { id } if self.keys.contains_key(&id) => {
                let key = self.keys[&id].clone();
                (None, Words::NoteDeleted { key })
            }
            _ => return,
        };
        // Release 0.1.0 stamped nothing, so there the later session wins.
        let stamp = stamp.or_else(|| stamp_of(&header.created)).unwrap_or(0);
        // Within a journal the later line wins, whatever the clocks said.
        let earlier = self.slots.get(&words.slot());
        let stamp = earlier.map_or(stamp, |(it, _)| stamp.max(it.saturating_add(1)));
        self.slots.insert(words.slot(), (stamp, words));
    }

    pub fn annotations(&self, topic: &Topic) -> Vec<Annotation> {
        let slots = self.slots.values();
        (slots.map(|(stamp, words)| topic.annotation(*stamp, words.clone()))).collect()
    }

    /// The annotations of `topic` that hold, and that this journal does not show.
    pub fn lacks(&self, topic: &Topic, annotations: &Annotations) -> Vec<Annotation> {
        let mut joined = annotations.around(topic);
        joined.extend(&self.annotations(topic));
        let is_shown = |words: &Words| match (words, self.slots.get(&words.slot())) {
            (Words::Noted { note, .. }, Some((_, Words::Noted { note: own, .. }))) => {
                note.text == own.text
            }
            (_, Some((_, own))) => words == own,
            (Words::Renamed { name }, None) => name.is_empty(),
            (Words::Marked { status }, None) => *status == Status::default(),
            (Words::Noted { .. }, None) => false,
            (Words::NoteDeleted { .. }, None) => true,
        };
        let annotated = joined.of(topic);
        let lacking = annotated.iter().filter(|it| !is_shown(&it.words));
        lacking.cloned().collect()
    }
}

/// Every session that the ledger names, also those that a better one has replaced.
pub fn sessions(findings: &Findings) -> Vec<(&str, Topic)> {
    let attempts = findings.attempts.iter();
    let mut all: Vec<_> = attempts
        .map(|it| (it.session.as_str(), Topic::bucket([&it.hash])))
        .collect();
    let attempted: HashSet<_> = all.iter().map(|it| it.0).collect();
    for example in findings.examples.values() {
        let own = example.session.as_deref();
        let topic = || Topic {
            cause: Some(example.digest.clone()),
            digests: [example.digest.clone()].into(),
            ..Topic::bucket([&example.hash])
        };
        all.extend((own.filter(|it| !attempted.contains(it))).map(|it| (it, topic())));
    }
    all
}

/// What is written in all of a campaign's sessions.
pub fn read_all(folder: &Folder, findings: &Findings) -> Vec<Annotation> {
    let read = |(id, topic)| Some(Scan::of(&folder.session(id))?.annotations(&topic));
    let sessions = sessions(findings).into_iter();
    sessions.filter_map(read).flatten().collect()
}

/// Records in `session` whatever it lacks of the annotations of `topic`.
pub fn update(
    session: &Session,
    topic: &Topic,
    annotations: &Annotations,
) -> Result<(), SessionError> {
    // Scanned under the session's lock, so that nothing newer is written over.
    session.record_with(|state| {
        let scan = Scan::of(session.folder()).unwrap_or_default();
        let ids: HashMap<_, _> = scan.keys.iter().map(|(&id, key)| (key, id)).collect();
        let (mut last_id, mut own_file) = (state.last_note_id, None);
        let event = |Annotation { stamp, words, .. }| match words {
            Words::Renamed { mut name } => {
                if name.is_empty() {
                    name.clone_from(&session.header().crash_name);
                }
                let stamp = Some(stamp);
                Event::Renamed { name, stamp }
            }
            Words::Marked { status } => Event::Marked {
                status,
                stamp: Some(stamp),
            },
            Words::NoteDeleted { key } => Event::NoteDeleted { id: ids[&key] },
            Words::Noted { key, note, file } => {
                let mut note = *note;
                if let Some(shown) = ids.get(&key).and_then(|id| state.notes.get(id)) {
                    (note.id, note.anchor) = (shown.id, shown.anchor.clone());
                    note.places.clone_from(&shown.places);
                } else {
                    let own = || placed_file(session.folder(), session.header());
                    let is_same_file = file.is_some() && file == *own_file.get_or_insert_with(own);
                    let pair = is_same_file.then(|| &**session.pair());
                    last_id = last_id.saturating_add(1);
                    note.anchor = anchor(&note, topic, state, pair).unwrap_or(Anchor::Session);
                    note.id = last_id;
                }
                note.origin = Some(Origin { key, stamp });
                Event::Noted { note }
            }
        };
        let lacking = scan.lacks(topic, annotations);
        Ok(lacking.into_iter().map(event).collect())
    })
}

/// Where a note from another session belongs in this one. `pair` is given if its bytes are here.
fn anchor(note: &Note, topic: &Topic, state: &State, pair: Option<&Pair>) -> Option<Anchor> {
    match &note.anchor {
        Anchor::Session => None,
        Anchor::Bytes { .. } => {
            let [first, last] = note.places.as_ref()?;
            let (start, end) = (column(pair?, first)?, column(pair?, last)? + 1);
            (start < end).then_some(Anchor::Bytes { start, end })
        }
        Anchor::Frame { hash, index } => {
            let own = state.crash().filter(|_| topic.hashes.contains(hash));
            let crash = own.or(state.crashes.get(hash))?;
            ((*index as usize) < crash.backtrace.len()).then(|| Anchor::Frame {
                hash: crash.signature.hash.clone(),
                index: *index,
            })
        }
    }
}

/// The column of a byte. Inserted bytes share the place of the next, so it is the last with it.
fn column(pair: &Pair, place: &Place) -> Option<u32> {
    let mut end = pair.changes().columns();
    // From the last member to the first.
    while end > 0 {
        let member = pair.place(end - 1).member;
        let start = first_where(0, end, |it| pair.place(it).member == member);
        if member == place.member {
            let after = first_where(start, end, |it| pair.place(it).offset > place.offset);
            return after.checked_sub(1).filter(|&it| pair.place(it) == *place);
        }
        end = start;
    }
    None
}

/// The first of `start..end` from which on `holds` is true, or else `end`.
fn first_where(mut start: u32, mut end: u32, holds: impl Fn(u32) -> bool) -> u32 {
    while start < end {
        let middle = start.midpoint(end);
        match holds(middle) {
            true => end = middle,
            false => start = middle + 1,
        }
    }
    start
}

/// The digest of the file that a session's places count in: its seed, or else its crash file.
fn placed_file(folder: &Path, header: &Header) -> Option<String> {
    let name = Pair::FILES[usize::from(header.seed_name.is_none())];
    Some(digest::of(&fs::read(folder.join(name)).ok()?))
}

/// Made from a note's first wording, so that every reader finds the same. Keys sort by age.
pub fn note_key(source: &str, note: &Note) -> String {
    let digest = digest::of(format!("{source} {} {}", note.author.id, note.text).as_bytes());
    format!("{}-{:05}-{}", note.time, note.id, &digest[..12])
}

fn stamp_of(time: &str) -> Option<u64> {
    let time = humantime::parse_rfc3339(time).ok()?;
    Some(
        time.duration_since(SystemTime::UNIX_EPOCH)
            .ok()?
            .as_micros() as u64,
    )
}
