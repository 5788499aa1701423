//! What people wrote, for the end of a ticket that is not committed to a repository.

use unflip_core::session::{Anchor, Note, Place};

use crate::pair::Pair;
use crate::report::markdown::{fenced, section, span};

pub fn notes(notes: &[Note], pair: &Pair) -> String {
    let section = section("Notes", notes.iter().map(|it| note(it, pair)));
    section.map_or(String::new(), |it| format!("\n{it}\n"))
}

fn note(note: &Note, pair: &Pair) -> String {
    let about = match &note.anchor {
        Anchor::Session => String::new(),
        Anchor::Bytes { start, end } => {
            let [first, last] =
                [*start, end.saturating_sub(1)].map(|column| place(pair.place(column)));
            format!(" on bytes {first} to {last}")
        }
        Anchor::Frame { hash, index } => format!(" on frame {index} of {}", span(hash)),
    };
    let author = match (&*note.author.name, &*note.author.id) {
        ("", "owner") => "the owner".into(),
        ("", _) => "a guest".into(),
        (name, _) => span(name),
    };
    let time = span(&note.time);
    format!(
        "From {author}{about}, {time}:\n\n{}",
        fenced("text", &note.text)
    )
}

fn place(Place { offset, member }: Place) -> String {
    match member {
        Some(member) => format!("{offset:#x} of {}", span(&member)),
        None => format!("{offset:#x}"),
    }
}
