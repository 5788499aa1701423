//! What people wrote, and the rule by which it is combined.
//!
//! People write in many places: in the page, on the command line, in a shard or in a baseline. Each
//! annotation has a stamp, and the latest for its file and topic holds. So combining two sets gives
//! the same result in any order, and however often it is done.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use unflip_core::bisection::Bisection;
use unflip_core::session::{Note, Status};

use crate::Decision;

/// A line of `annotations.jsonl`. Every later release must read it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Annotation {
    /// The id of the file that it was written on. Format 1 has only `hash` and `cause`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on: Option<String>,
    /// The hash of the crash that it was written under, for a note or a line of format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// In format 1, the digest of an explained file, if it was only about that file's cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// In microseconds since 1970.
    pub stamp: u64,
    #[serde(flatten)]
    pub words: Words,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Words {
    Renamed {
        /// An empty name is none.
        name: String,
        /// The ids of the bug's other files whose names this one replaces while they are one bug.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        replaces: Vec<String>,
    },
    Marked {
        status: Status,
    },
    Noted {
        key: String,
        note: Box<Note>,
        /// The digest of the file that the note's `places` lie in.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        file: Option<String>,
    },
    NoteDeleted {
        key: String,
    },
    Decided(Decision),
    Bisected(Box<Bisection>),
}

/// Annotations on one file and in one topic replace each other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Name,
    Status,
    Note(String),
    /// By its stamp, since every decision is kept.
    Decision(u64),
    Bisection {
        is_fix: bool,
    },
}

impl Annotation {
    pub fn new(on: &str, stamp: u64, words: Words) -> Self {
        Self {
            on: Some(on.to_owned()),
            hash: None,
            cause: None,
            stamp,
            words,
        }
    }

    pub fn topic(&self) -> Topic {
        match &self.words {
            Words::Renamed { .. } => Topic::Name,
            Words::Marked { .. } => Topic::Status,
            Words::Noted { key, .. } | Words::NoteDeleted { key } => Topic::Note(key.clone()),
            Words::Decided(_) => Topic::Decision(self.stamp),
            Words::Bisected(it) => Topic::Bisection {
                is_fix: it.is_fix(),
            },
        }
    }

    /// The greatest holds. A deletion is final, and a note beats a copy that has lost its bytes.
    fn weight(&self) -> (bool, u64, bool) {
        let is_deletion = matches!(self.words, Words::NoteDeleted { .. });
        let has_bytes = matches!(self.words, Words::Noted { file: Some(_), .. });
        (is_deletion, self.stamp, has_bytes)
    }

    fn identity_by_hash(&self) -> Option<(String, u64, Topic)> {
        Some((self.hash.clone()?, self.stamp, self.topic()))
    }
}

/// The annotations that hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations {
    by_file: BTreeMap<String, BTreeMap<Topic, Annotation>>,
    /// The lines of format 1, each until it is known which file it is about.
    by_hash: BTreeMap<(String, u64, Topic), Option<Annotation>>,
}

impl Annotations {
    /// Returns whether it is news.
    pub fn insert(&mut self, annotation: &Annotation) -> bool {
        let identity = annotation.identity_by_hash();
        let Some(file) = &annotation.on else {
            let unseen = identity.filter(|it| !self.by_hash.contains_key(it));
            return unseen
                .is_some_and(|it| self.by_hash.insert(it, Some(annotation.clone())).is_none());
        };
        let is_placed_now = identity.is_some_and(|it| self.by_hash.insert(it, None) != Some(None));
        let known = self.by_file.entry(file.clone()).or_default();
        let holds =
            (known.get(&annotation.topic())).is_none_or(|it| it.weight() < annotation.weight());
        if holds {
            known.insert(annotation.topic(), annotation.clone());
        }
        holds || is_placed_now
    }

    pub fn iter(&self) -> impl Iterator<Item = &Annotation> {
        let placed = self.by_file.values().flat_map(BTreeMap::values);
        placed.chain(self.unplaced())
    }

    /// The lines of format 1 that are on no file yet.
    pub fn unplaced(&self) -> impl Iterator<Item = &Annotation> {
        self.by_hash.values().flatten()
    }

    /// Whether these words, which were written under a hash, are on some file already.
    pub fn has_placed(&self, annotation: &Annotation) -> bool {
        (annotation.identity_by_hash()).is_some_and(|it| self.by_hash.get(&it) == Some(&None))
    }

    /// The stamp of the oldest annotation on the file with this id.
    pub fn first_written(&self, file: &str) -> Option<u64> {
        self.by_file.get(file)?.values().map(|it| it.stamp).min()
    }

    /// People's joins and parts, the latest first.
    pub fn decisions(&self) -> Vec<&Decision> {
        let mut all: Vec<_> = self.iter().collect();
        all.sort_by_key(|it| std::cmp::Reverse(it.stamp));
        let decisions = all.into_iter().filter_map(|it| match &it.words {
            Words::Decided(decision) => Some(decision),
            _ => None,
        });
        decisions.collect()
    }

    /// A stamp that beats all that are here, even one from a clock that is ahead of `now`.
    pub fn next_stamp(&self, now: u64) -> u64 {
        let after = self.iter().map(|it| it.stamp.saturating_add(1));
        after.fold(now, u64::max)
    }

    /// What is written on the bug that has the files with these ids.
    pub fn on<'a>(&self, files: impl IntoIterator<Item = &'a str>) -> BugAnnotations {
        let mut topics = BTreeMap::<&Topic, &Annotation>::new();
        let mut names = Vec::new();
        let annotated = files.into_iter().filter_map(|it| self.by_file.get(it));
        for (topic, annotation) in annotated.flatten() {
            if *topic == Topic::Name {
                names.push(annotation.clone());
            } else if (topics.get(topic)).is_none_or(|it| it.weight() < annotation.weight()) {
                topics.insert(topic, annotation);
            }
        }
        names.sort_by_key(|it| std::cmp::Reverse(it.stamp));
        let status = match topics.get(&Topic::Status).map(|it| &it.words) {
            Some(Words::Marked { status }) => *status,
            _ => Status::default(),
        };
        let bisections = topics.values().filter_map(|it| match &it.words {
            Words::Bisected(bisection) => Some((**bisection).clone()),
            _ => None,
        });
        let bisections = bisections.collect();
        let notes = topics
            .into_values()
            .filter(|it| matches!(it.words, Words::Noted { .. }));
        BugAnnotations {
            status,
            notes: notes.cloned().collect(),
            bisections,
            names,
        }
    }
}

impl<'a> Extend<&'a Annotation> for Annotations {
    fn extend<I: IntoIterator<Item = &'a Annotation>>(&mut self, annotations: I) {
        for annotation in annotations {
            self.insert(annotation);
        }
    }
}

/// What is written on one bug.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BugAnnotations {
    /// The latest.
    pub status: Status,
    /// Each is a [`Words::Noted`]. The oldest comes first.
    pub notes: Vec<Annotation>,
    /// The latest on where it came in, and then the latest on its fix.
    pub bisections: Vec<Bisection>,
    /// Each is a [`Words::Renamed`]. The latest comes first.
    names: Vec<Annotation>,
}

impl BugAnnotations {
    /// The latest first. There are several where bugs with names of their own were joined.
    pub fn names(&self) -> Vec<&str> {
        let (mut names, mut replaced, mut hashes) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for annotation in &self.names {
            let Words::Renamed { name, replaces } = &annotation.words else {
                continue;
            };
            // In format 1, a name replaced every earlier one of its hash.
            let is_latest = annotation.hash.as_ref().is_none_or(|it| hashes.insert(it));
            let is_replaced = annotation
                .on
                .as_ref()
                .is_some_and(|it| replaced.contains(it));
            if is_latest && !is_replaced && !name.is_empty() && !names.contains(&&**name) {
                names.push(&**name);
            }
            replaced.extend(replaces);
        }
        names
    }

    pub fn name(&self) -> Option<&str> {
        self.names().first().copied()
    }

    /// The words that make `name` the bug's only name.
    pub fn renaming(&self, name: String) -> Words {
        let replaces = self.names.iter().filter_map(|it| it.on.clone()).collect();
        Words::Renamed { name, replaces }
    }

    /// The notes as people read them, numbered from 1.
    pub fn numbered_notes(&self) -> Vec<Note> {
        let numbered = (1..)
            .zip(&self.notes)
            .filter_map(|(id, it)| match &it.words {
                Words::Noted { note, .. } => Some(Note {
                    id,
                    ..*note.clone()
                }),
                _ => None,
            });
        numbered.collect()
    }
}
