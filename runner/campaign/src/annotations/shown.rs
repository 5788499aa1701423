//! A session's view of what is written on its bug. A page knows only events, so the store's words
//! become events that no journal holds, and a page's events become words for the store.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use unflip_bug::{Annotation, BugAnnotations, Words};
use unflip_core::session::{Anchor, Event, Header, Note, Origin, Place, State};
use unflip_session::pair::Pair;
use unflip_session::store::Session;
use unflip_target::util::digest;

/// The events after which `state` shows just what is `written`. `has_same_stack` says whether the
/// file with an id is in the session's bucket.
pub fn events(
    session: &Session,
    state: &State,
    written: &BugAnnotations,
    has_same_stack: impl Fn(&str) -> bool,
) -> Vec<Event> {
    let (mut events, stamp) = (Vec::new(), None);
    let name = written
        .name()
        .unwrap_or(&session.header().crash_name)
        .to_owned();
    events.extend((state.name != name).then_some(Event::Renamed { name, stamp }));
    let status = written.status;
    events.extend((state.status != status).then_some(Event::Marked { status, stamp }));

    let keyed = state
        .notes
        .values()
        .filter_map(|it| Some((&it.origin.as_ref()?.key, it)));
    let (shown, mut kept): (HashMap<_, _>, _) = (keyed.collect(), Vec::new());
    let (mut last_id, mut own_file) = (state.last_note_id, None);
    for annotation in &written.notes {
        let Words::Noted { key, note, file } = &annotation.words else {
            continue;
        };
        let mut note = Note {
            origin: Some(Origin {
                key: key.clone(),
                stamp: annotation.stamp,
            }),
            ..*note.clone()
        };
        // The journal of an earlier release has notes with no key.
        let is_same = |it: &&Note| {
            it.origin.is_none()
                && (&it.author, &it.time, &it.text) == (&note.author, &note.time, &note.text)
        };
        let unkeyed = || {
            state
                .notes
                .values()
                .filter(|it| !kept.contains(&it.id))
                .find(is_same)
        };
        if let Some(shown) = shown.get(key).copied().or_else(unkeyed) {
            kept.push(shown.id);
            (note.id, note.anchor, note.places) =
                (shown.id, shown.anchor.clone(), shown.places.clone());
            events.extend((note != *shown).then_some(Event::Noted { note }));
            continue;
        }
        let own = || placed_file(session.folder(), session.header());
        let is_same_file = file.is_some() && *file == *own_file.get_or_insert_with(own);
        note.anchor = match &note.anchor {
            Anchor::Bytes { .. } if is_same_file => bytes(session.pair(), &note),
            Anchor::Frame { hash, index } => {
                let is_own = annotation.hash.as_ref() == Some(hash)
                    && annotation.on.as_deref().is_some_and(&has_same_stack);
                let crash = state.crash().filter(|_| is_own).or(state.crashes.get(hash));
                (crash.filter(|it| (*index as usize) < it.backtrace.len())).map(|it| {
                    Anchor::Frame {
                        hash: it.signature.hash.clone(),
                        index: *index,
                    }
                })
            }
            _ => None,
        }
        .unwrap_or(Anchor::Session);
        // It keeps its number where that is free, so that the session reads the same when it is opened again.
        last_id = last_id.saturating_add(1).max(note.id.min(u16::MAX.into()));
        note.id = last_id;
        events.push(Event::Noted { note });
    }
    let gone = state.notes.keys().filter(|it| !kept.contains(it));
    events.extend(gone.map(|&id| Event::NoteDeleted { id }));
    events
}

/// What to store for an `event` in the session of the file `on`. An edit or a deletion goes on the
/// file that its note was first written on.
pub fn annotation(
    session: &Session,
    event: Event,
    written: &BugAnnotations,
    on: &str,
    stamp: u64,
) -> Option<Annotation> {
    let state = session.peek();
    let stored = |id: u32| {
        let key = &state.notes.get(&id)?.origin.as_ref()?.key;
        let has_key =
            |it: &&Annotation| matches!(&it.words, Words::Noted { key: own, .. } if own == key);
        Some((
            key.clone(),
            Annotation {
                stamp,
                ..written.notes.iter().find(has_key)?.clone()
            },
        ))
    };
    let new = |words| Some(Annotation::new(on, stamp, words));
    match event {
        Event::Renamed { name, .. } if name == session.header().crash_name => {
            new(written.renaming(String::new()))
        }
        Event::Renamed { name, .. } => new(written.renaming(name)),
        Event::Marked { status, .. } => new(Words::Marked { status }),
        Event::NoteDeleted { id } => stored(id).map(|(key, it)| Annotation {
            words: Words::NoteDeleted { key },
            ..it
        }),
        Event::Noted { note } => match stored(note.id) {
            Some((_, mut edited)) => {
                if let Words::Noted { note: old, .. } = &mut edited.words {
                    (old.text, old.time, old.author) = (note.text, note.time, note.author);
                }
                Some(edited)
            }
            None => {
                let has_bytes = matches!(note.anchor, Anchor::Bytes { .. });
                let file = has_bytes
                    .then(|| placed_file(session.folder(), session.header()))
                    .flatten();
                let hash = state.crash().map(|it| it.signature.hash.clone());
                Some(Annotation {
                    hash,
                    ..new(noted(note, file, stamp))?
                })
            }
        },
        _ => None,
    }
}

/// The words for a new note.
pub fn noted(note: Note, file: Option<String>, stamp: u64) -> Words {
    // Notes of one second are ordered by the number in their key.
    let id = (stamp % 1_000_000 / 10) as u32;
    let key = note_key(&stamp.to_string(), &Note { id, ..note.clone() });
    Words::Noted {
        key,
        note: Box::new(note),
        file,
    }
}

/// Made from a note's first wording, so that every reader finds the same. Keys sort by age.
pub fn note_key(source: &str, note: &Note) -> String {
    let digest = digest::of(format!("{source} {} {}", note.author.id, note.text).as_bytes());
    format!("{}-{:05}-{}", note.time, note.id, &digest[..12])
}

/// The digest of the file that a session's places count in: its seed, or else its crash file.
pub fn placed_file(folder: &Path, header: &Header) -> Option<String> {
    let name = Pair::FILES[usize::from(header.seed_name.is_none())];
    Some(digest::of(&fs::read(folder.join(name)).ok()?))
}

/// The columns of the bytes that `note` is about.
fn bytes(pair: &Pair, note: &Note) -> Option<Anchor> {
    let [first, last] = note.places.as_ref()?;
    let is_unmoved = |start: u32, end: u32| {
        start < end
            && end <= pair.changes().columns()
            && (&pair.place(start), &pair.place(end - 1)) == (first, last)
    };
    let (start, end) = match note.anchor {
        Anchor::Bytes { start, end } if is_unmoved(start, end) => (start, end),
        _ => (column(pair, first)?, column(pair, last)? + 1),
    };
    (start < end).then_some(Anchor::Bytes { start, end })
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
