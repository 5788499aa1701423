//! One annotation, and the rule by which many are joined.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use unflip_core::session::{Note, Status};

/// A line of `annotations.jsonl`. Every later release must read it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Annotation {
    /// One of its bucket's.
    pub hash: String,
    /// The digest of an explained file, if it is only about that file's cause.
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
    /// An empty name is none.
    Renamed {
        name: String,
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
}

/// Annotations in one slot replace each other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Name,
    Status,
    Note(String),
}

impl Words {
    pub fn slot(&self) -> Slot {
        match self {
            Self::Renamed { .. } => Slot::Name,
            Self::Marked { .. } => Slot::Status,
            Self::Noted { key, .. } | Self::NoteDeleted { key } => Slot::Note(key.clone()),
        }
    }
}

impl Annotation {
    /// The greatest holds. A deletion is final, and a note beats a copy that has lost its bytes.
    fn weight(&self) -> (bool, u64, bool) {
        let is_deletion = matches!(self.words, Words::NoteDeleted { .. });
        let has_bytes = matches!(self.words, Words::Noted { file: Some(_), .. });
        (is_deletion, self.stamp, has_bytes)
    }
}

/// What a row of the list is about: a bucket, or one of several causes in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topic {
    /// The bucket's, of which the first names it.
    pub hashes: Vec<String>,
    /// As in [`Annotation`].
    pub cause: Option<String>,
    /// With a `cause`, the digests of its files. Without, those of causes that have their own rows.
    pub digests: HashSet<String>,
}

impl Topic {
    pub fn bucket(hashes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            hashes: hashes.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub fn id(&self) -> String {
        match &self.cause {
            Some(cause) => format!("{}/{cause}", self.hashes[0]),
            None => self.hashes[0].clone(),
        }
    }

    pub fn annotation(&self, stamp: u64, words: Words) -> Annotation {
        Annotation {
            hash: self.hashes[0].clone(),
            cause: self.cause.clone(),
            stamp,
            words,
        }
    }

    /// A bucket shows the notes of a cause without a row, but not its status: one cause that is
    /// fixed must not hide another.
    fn covers(&self, cause: Option<&String>, slot: &Slot) -> bool {
        match (&self.cause, cause) {
            (None, None) => true,
            (None, Some(cause)) => matches!(slot, Slot::Note(_)) && !self.digests.contains(cause),
            (Some(_), cause) => cause.is_some_and(|it| self.digests.contains(it)),
        }
    }
}

/// The annotations that hold, by hash and then by cause and slot.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations(BTreeMap<String, BTreeMap<(Option<String>, Slot), Annotation>>);

impl Annotations {
    /// Returns whether it is news.
    pub fn insert(&mut self, annotation: &Annotation) -> bool {
        let known = self.0.entry(annotation.hash.clone()).or_default();
        let place = (annotation.cause.clone(), annotation.words.slot());
        let is_news = (known.get(&place)).is_none_or(|it| it.weight() < annotation.weight());
        if is_news {
            known.insert(place, annotation.clone());
        }
        is_news
    }

    pub fn iter(&self) -> impl Iterator<Item = &Annotation> {
        self.0.values().flat_map(BTreeMap::values)
    }

    /// Only those of the topic's bucket.
    pub fn around(&self, topic: &Topic) -> Self {
        let known = topic
            .hashes
            .iter()
            .filter_map(|it| self.0.get_key_value(it));
        Self(known.map(|(hash, it)| (hash.clone(), it.clone())).collect())
    }

    pub fn of(&self, topic: &Topic) -> Annotated<'_> {
        let mut slots = BTreeMap::<&Slot, &Annotation>::new();
        let all = topic.hashes.iter().filter_map(|it| self.0.get(it));
        for ((cause, slot), annotation) in all.flatten() {
            if topic.covers(cause.as_ref(), slot)
                && (slots.get(slot)).is_none_or(|it| it.weight() < annotation.weight())
            {
                slots.insert(slot, annotation);
            }
        }
        Annotated(slots)
    }
}

impl<'a> Extend<&'a Annotation> for Annotations {
    fn extend<I: IntoIterator<Item = &'a Annotation>>(&mut self, annotations: I) {
        for annotation in annotations {
            self.insert(annotation);
        }
    }
}

/// The annotations of one topic.
pub struct Annotated<'a>(BTreeMap<&'a Slot, &'a Annotation>);

impl<'a> Annotated<'a> {
    pub fn iter(&self) -> impl Iterator<Item = &'a Annotation> {
        self.0.values().copied()
    }

    pub fn name(&self) -> Option<&'a str> {
        match &self.0.get(&Slot::Name)?.words {
            Words::Renamed { name } if !name.is_empty() => Some(name),
            _ => None,
        }
    }

    pub fn status(&self) -> Status {
        match self.0.get(&Slot::Status).map(|it| &it.words) {
            Some(Words::Marked { status }) => *status,
            _ => Status::default(),
        }
    }

    /// The oldest first.
    pub fn notes(&self) -> impl Iterator<Item = &'a Note> {
        self.iter().filter_map(|it| match &it.words {
            Words::Noted { note, .. } => Some(&**note),
            _ => None,
        })
    }

    /// A stamp that beats what is here, even if that came from a clock which is ahead.
    pub fn next_stamp(&self, now: u64) -> u64 {
        let after = self.iter().map(|it| it.stamp.saturating_add(1));
        after.fold(now, u64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(hash: &str, cause: Option<&str>, stamp: u64, status: Status) -> Annotation {
        Annotation {
            hash: hash.into(),
            cause: cause.map(Into::into),
            stamp,
            words: Words::Marked { status },
        }
    }

    #[test]
    fn the_latest_status_of_any_of_a_buckets_hashes_holds_in_any_order() {
        let mut all = [
            marked("a", None, 1, Status::Fixed),
            marked("b", None, 3, Status::Reported),
            marked("a", None, 2, Status::Duplicate),
        ];
        for _ in 0..all.len() {
            all.rotate_left(1);
            let mut joined = Annotations::default();
            joined.extend(&all);
            let status = |hashes: &[&str]| joined.of(&Topic::bucket(hashes.to_vec())).status();
            assert_eq!(status(&["a", "b"]), Status::Reported);
            assert_eq!(status(&["a"]), Status::Duplicate);
        }
    }

    #[test]
    fn one_cause_that_is_fixed_does_not_hide_the_rest_of_its_bucket() {
        let mut joined = Annotations::default();
        joined.insert(&marked("a", Some("file"), 1, Status::Fixed));
        let cause = Topic {
            cause: Some("other file".into()),
            digests: ["file".into(), "other file".into()].into(),
            ..Topic::bucket(["a"])
        };
        assert_eq!(joined.of(&cause).status(), Status::Fixed);
        assert_eq!(joined.of(&Topic::bucket(["a"])).status(), Status::New);
    }
}
