//! What people wrote about a bucket, as the results give it.

use serde::Serialize;
use unflip_core::session::{Note, Status};

use crate::annotations::{Annotations, Topic};

#[derive(Debug, Default, Serialize)]
pub struct Written {
    pub status: Status,
    /// `None` until someone gives it one.
    pub name: Option<String>,
    /// The oldest first.
    pub notes: Vec<Note>,
}

impl Written {
    pub(crate) fn new(annotations: &Annotations, hashes: &[String]) -> Self {
        let annotated = annotations.of(&Topic::bucket(hashes));
        let numbered = |(id, note): (u32, &Note)| Note { id, ..note.clone() };
        Self {
            status: annotated.status(),
            name: annotated.name().map(str::to_owned),
            notes: (1..).zip(annotated.notes()).map(numbered).collect(),
        }
    }
}
