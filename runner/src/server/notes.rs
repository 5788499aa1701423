//! The rules for what people write in a session.

use unflip_core::session::{Anchor, Author, Event, Note, State};
use unflip_core::wire::{Person, Role, View, WhatIfView};
use unflip_session::store::{self, Session};

use super::{Rejection, limits};

pub fn add(
    session: &Session,
    state: &State,
    author: &Author,
    anchor: Anchor,
    text: String,
) -> Result<Event, Rejection> {
    if state.notes.len() >= limits::NOTES {
        return Err(Rejection(format!(
            "a session holds at most {} notes",
            limits::NOTES
        )));
    }
    if !exists(&anchor, state, session.pair().changes().columns()) {
        return Err(Rejection::new(
            "the note is about bytes or a frame that this session does not have",
        ));
    }
    let id = state.last_note_id.saturating_add(1);
    written(session, id, author, anchor, text)
}

/// Only its author may edit a note. The owner may not either.
pub fn edit(
    session: &Session,
    state: &State,
    author: &Author,
    id: u32,
    text: String,
) -> Result<Event, Rejection> {
    match find(state, id)? {
        note if note.author.id == author.id => {
            written(session, id, author, note.anchor.clone(), text)
        }
        _ => Err(Rejection::new("only its author can edit a note")),
    }
}

pub fn delete(state: &State, person: &Person, id: u32) -> Result<Event, Rejection> {
    match find(state, id)? {
        note if note.author.id == person.author.id || person.role == Role::Owner => {
            Ok(Event::NoteDeleted { id })
        }
        _ => Err(Rejection::new(
            "only its author or the owner can delete a note",
        )),
    }
}

/// A name for a session or a link, without the blanks around it.
pub fn checked_name(text: &str) -> Result<String, Rejection> {
    match text.trim() {
        name if name.chars().count() <= limits::NAME_CHARACTERS => Ok(name.to_owned()),
        _ => Err(Rejection(format!(
            "a name has at most {} characters",
            limits::NAME_CHARACTERS
        ))),
    }
}

pub fn checked_note(text: String) -> Result<String, Rejection> {
    if text.trim().is_empty() {
        return Err(Rejection::new("the note is empty"));
    }
    if text.chars().count() > limits::NOTE_CHARACTERS {
        return Err(Rejection(format!(
            "a note has at most {} characters",
            limits::NOTE_CHARACTERS
        )));
    }
    Ok(text)
}

fn find(state: &State, id: u32) -> Result<&Note, Rejection> {
    state.notes.get(&id).ok_or(Rejection::new(
        "there is no such note; it may have been deleted",
    ))
}

fn written(
    session: &Session,
    id: u32,
    author: &Author,
    anchor: Anchor,
    text: String,
) -> Result<Event, Rejection> {
    let places = match anchor {
        Anchor::Bytes { start, end } => {
            Some([start, end.saturating_sub(1)].map(|column| session.pair().place(column)))
        }
        _ => None,
    };
    let note = Note {
        id,
        author: author.clone(),
        anchor,
        places,
        text: checked_note(text)?,
        time: store::now(),
        origin: None,
    };
    Ok(Event::Noted { note })
}

/// Everyone is sent a person's view, so it must stay small and be about this session.
pub fn trim_view(view: &mut View, session: &Session, role: Role) {
    let (state, changes) = (session.peek(), session.pair().changes());
    (view.selection).take_if(|anchor| !exists(anchor, &state, changes.columns()));
    (view.other_crash).take_if(|hash| !state.crashes.contains_key(hash));
    let is_sound = |it: &WhatIfView| {
        it.toggled.fits(changes.capacity())
            && it.toggled.ranges().count() + it.typed.len() <= limits::FOLLOWED_EDITS
    };
    (view.what_if).take_if(|it| role != Role::Owner || !is_sound(it));
}

fn exists(anchor: &Anchor, state: &State, columns: u32) -> bool {
    match anchor {
        Anchor::Session => true,
        Anchor::Bytes { start, end } => start < end && *end <= columns,
        Anchor::Frame { hash, index } => {
            let mut crashes = state.crash().into_iter().chain(state.crashes.get(hash));
            crashes.any(|crash| {
                crash.signature.hash == *hash && (*index as usize) < crash.backtrace.len()
            })
        }
    }
}
