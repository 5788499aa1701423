//! A triage's folder as people work in it: the list of its buckets, and what they write there.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use unflip_core::session::{Anchor, Author, Note, Status};
use unflip_core::verification::Verification;
use unflip_core::wire::{Listing, VerdictLabel};
use unflip_session::store::{self, Session, SessionError};

use super::annotations::file::{self, Locked};
use super::annotations::journal::{self, Scan};
use super::annotations::{Annotations, Topic, Words};
use super::ledger::Folder;
use super::results::Written;
use super::rows::{Row, rows};
use super::{Shard, TriageError, keep, results};

/// What someone says about a bucket from outside its session.
#[derive(Clone, Debug, Default)]
pub struct Marking {
    pub status: Option<Status>,
    /// An empty one takes the name away.
    pub name: Option<String>,
    /// It is the owner's.
    pub note: Option<String>,
}

/// Tells whether a file has been written since it was read. `None` while there is no file.
#[derive(Clone, Copy, Default, PartialEq)]
struct Version(Option<(u64, u64, i64, i64)>);

impl Version {
    /// Returns whether the file has changed.
    fn follow(&mut self, path: &Path) -> bool {
        let file = path.metadata().ok();
        let now = Self(file.map(|it| (it.ino(), it.len(), it.mtime(), it.mtime_nsec())));
        std::mem::replace(self, now) != now
    }
}

/// One of the campaign's sessions, as it was last read.
#[derive(Default)]
struct Known {
    topic: Topic,
    version: Version,
    scan: Option<Scan>,
    /// Only where the ledger does not tell the session's result.
    listing: Option<Listing>,
}

/// A triage's folder, which may still be in use. It reads again only the files that change.
pub struct Campaign {
    folder: Folder,
    ledger_version: Version,
    annotations_version: Version,
    verdicts_version: Version,
    rows: Vec<Row>,
    /// By each hash of their buckets.
    verdicts: HashMap<String, VerdictLabel>,
    /// By id.
    sessions: HashMap<String, Known>,
    annotations: Annotations,
    /// Whether the files of results may lack some of `annotations`.
    is_unsaved: bool,
}

impl Campaign {
    /// `None` if `outdir` is not a triage's folder.
    pub fn at(outdir: &Path) -> Result<Option<Self>, TriageError> {
        match (Folder::is_at(outdir), Shard::all_in(outdir).is_empty()) {
            (true, _) => {}
            (false, true) => return Ok(None),
            (false, false) => return Err(TriageError::Unmerged(outdir.to_owned())),
        }
        let mut campaign = Self {
            folder: Folder(
                outdir
                    .canonicalize()
                    .map_err(TriageError::reading(outdir))?,
            ),
            ledger_version: Version::default(),
            annotations_version: Version::default(),
            verdicts_version: Version::default(),
            rows: Vec::new(),
            verdicts: HashMap::new(),
            sessions: HashMap::new(),
            annotations: Annotations::default(),
            is_unsaved: false,
        };
        campaign.refresh()?;
        // Looking at a folder writes nothing in it.
        campaign.is_unsaved = false;
        Ok(Some(campaign))
    }

    pub fn path(&self) -> &Path {
        &self.folder.0
    }

    /// Catches up with the disk. Returns whether anything has changed.
    pub fn refresh(&mut self) -> Result<bool, TriageError> {
        let mut has_changed = false;
        // A version is kept only once its file has been read, so that a failure is met again.
        let mut version = self.ledger_version;
        if version.follow(&self.folder.ledger()) {
            let findings = self.folder.read()?.unzip().1.unwrap_or_default();
            self.rows = rows(&self.folder, &findings);
            for (id, topic) in journal::sessions(&findings) {
                self.sessions.entry(id.to_owned()).or_default().topic = topic;
            }
            self.adopt_topics();
            (self.ledger_version, has_changed) = (version, true);
        }
        let mut version = self.annotations_version;
        if version.follow(&file::path(&self.folder)) {
            for annotation in file::read(&self.folder)?.iter() {
                self.is_unsaved |= self.annotations.insert(annotation);
            }
            (self.annotations_version, has_changed) = (version, true);
        }
        if (self.verdicts_version).follow(&self.folder.0.join(store::VERIFY_FILE)) {
            let verifications = store::verifications(&self.folder.0);
            self.verdicts = verifications.iter().flat_map(verdict_labels).collect();
            has_changed = true;
        }
        for (id, known) in &mut self.sessions {
            let folder = self.folder.session(id);
            if (known.version).follow(&folder.join(store::journal::FILE_NAME)) {
                (known.scan, known.listing, has_changed) = (Scan::of(&folder), None, true);
                for annotation in known
                    .scan
                    .iter()
                    .flat_map(|it| it.annotations(&known.topic))
                {
                    self.is_unsaved |= self.annotations.insert(&annotation);
                }
            }
        }
        for row in &self.rows {
            let Some((id, known)) =
                (row.session.as_ref()).and_then(|id| Some((id, self.sessions.get_mut(id)?)))
            else {
                continue;
            };
            // Someone may have searched again in the page.
            if !row.has_result || known.scan.as_ref().is_none_or(|it| it.searches > 1) {
                let read = || store::listing(&self.folder.session(id));
                known.listing.get_or_insert_with(read);
            }
        }
        Ok(has_changed)
    }

    /// Gives each session the topic of its row, which knows all of the bucket's hashes and causes.
    fn adopt_topics(&mut self) {
        let topics = self.rows.iter().map(|it| &it.topic);
        let by_name: HashMap<_, _> = topics
            .flat_map(|topic| (topic.hashes.iter()).map(move |it| ((it, &topic.cause), topic)))
            .collect();
        for Known { topic, .. } in self.sessions.values_mut() {
            if let Some(whole) = by_name.get(&(&topic.hashes[0], &topic.cause)) {
                *topic = (*whole).clone();
            }
        }
    }

    /// The rows of the list as of the last [`refresh`](Self::refresh), in the order of [`rows`].
    pub fn buckets(&self) -> Vec<Listing> {
        self.rows.iter().map(|row| self.listing(row)).collect()
    }

    fn listing(&self, row: &Row) -> Listing {
        let mut listing = row.listing.clone();
        let known = row.session.as_ref().and_then(|id| self.sessions.get(id));
        if let Some(scan) = known.and_then(|it| it.scan.as_ref()) {
            listing.created.clone_from(&scan.created);
        }
        if let Some(own) = known.and_then(|it| it.listing.as_ref()) {
            (listing.start_bits, listing.bits) = (own.start_bits, own.bits);
            (listing.finished, listing.problem) = (own.finished, own.problem.clone());
            if own.problem.is_none() {
                listing.name.clone_from(&own.name);
            }
        }
        let verdict = row.topic.hashes.iter().find_map(|it| self.verdicts.get(it));
        listing.bucket.get_or_insert_default().verdict = verdict.cloned();
        let annotated = self.annotations.of(&row.topic);
        if let Some(name) = annotated.name() {
            listing.name = name.to_owned();
        }
        listing.status = annotated.status();
        listing.notes = annotated.notes().count() as u32;
        listing
    }

    /// The folder of the session with this id, if it is one of the campaign's.
    pub fn session(&self, id: &str) -> Option<PathBuf> {
        (self.sessions.contains_key(id)).then(|| self.folder.session(id))
    }

    /// The id of each session's bucket, by the session's id.
    pub fn buckets_of_sessions(&self) -> HashMap<String, String> {
        let sessions = self.sessions.iter();
        (sessions.map(|(id, it)| (id.clone(), it.topic.id()))).collect()
    }

    /// Brings what was written elsewhere into the open session with this id.
    pub fn update(&self, id: &str, session: &Session) -> Result<(), SessionError> {
        match self.sessions.get(id) {
            Some(Known {
                topic,
                scan: Some(scan),
                ..
            }) if !scan.lacks(topic, &self.annotations).is_empty() => {
                journal::update(session, topic, &self.annotations)
            }
            _ => Ok(()),
        }
    }

    /// What people wrote about the bucket with this id.
    pub fn written(&self, id: &str) -> Written {
        let row = self.rows.iter().find(|it| it.topic.id() == id);
        row.map_or_else(Written::default, |it| {
            Written::new(&self.annotations, &it.topic.hashes)
        })
    }

    /// The id of the only bucket that has a hash which begins with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<String, TriageError> {
        let wanted = prefix.to_ascii_lowercase();
        let begins_so = |hash: &String| !wanted.is_empty() && hash.starts_with(&wanted);
        let topics = self.rows.iter().map(|it| &it.topic);
        let mut found = topics.filter(|it| it.hashes.iter().any(begins_so));
        let first = found.next().map(|it| it.hashes[0].clone());
        match first {
            Some(hash) if found.all(|it| it.hashes[0] == hash) => Ok(hash),
            Some(_) => Err(TriageError::AmbiguousBucket(prefix.to_owned())),
            None => Err(TriageError::UnknownBucket(prefix.to_owned())),
        }
    }

    /// Marks all of the buckets with these ids, or none. It is on disk when this returns.
    pub fn mark(&mut self, ids: &[String], marking: &Marking) -> Result<(), TriageError> {
        let mut file = Locked::open(&self.folder)?;
        self.refresh()?;
        let mut written = Vec::new();
        for id in ids {
            let row = self.rows.iter().find(|it| it.topic.id() == *id);
            let topic = &(row.ok_or_else(|| TriageError::UnknownBucket(id.clone()))?).topic;
            let annotated = self.annotations.of(topic);
            let stamp = annotated.next_stamp(store::stamp());
            let number = annotated.notes().count() as u32 + 1;
            let words = [
                marking.status.map(|status| Words::Marked { status }),
                (marking.name.clone()).map(|name| Words::Renamed { name }),
                (marking.note.clone()).map(|text| owners_note(number, text, stamp)),
            ];
            written.extend((words.into_iter().flatten()).map(|it| topic.annotation(stamp, it)));
        }
        file.add(&written)?;
        self.annotations.extend(&written);
        self.is_unsaved = true;
        Ok(())
    }

    /// Brings the JSON and CSV of the results up to date with what people wrote.
    pub fn save(&mut self) -> Result<(), TriageError> {
        if std::mem::take(&mut self.is_unsaved) {
            let mut file = Locked::open(&self.folder)?;
            file.add(self.annotations.iter())?;
            results::amend(&self.folder, file.annotations())?;
        }
        Ok(())
    }

    /// Brings what was written elsewhere into these buckets' sessions, unless they are open.
    pub fn update_sessions(&self, ids: &[String]) -> Result<(), TriageError> {
        let mut rows = self.rows.iter().filter(|it| ids.contains(&it.topic.id()));
        rows.try_for_each(|row| keep::update_session(&self.folder, row, &self.annotations))
    }
}

fn verdict_labels(verification: &Verification) -> impl Iterator<Item = (String, VerdictLabel)> {
    let label = VerdictLabel {
        name: verification.verdict.label().replace(' ', "_"),
        reason: verification.reason.clone(),
        command: verification.command.clone(),
        time: verification.time.clone(),
    };
    (verification.hashes.iter()).map(move |hash| (hash.clone(), label.clone()))
}

fn owners_note(id: u32, text: String, stamp: u64) -> Words {
    let note = Note {
        id,
        author: Author {
            id: "owner".into(),
            name: String::new(),
        },
        anchor: Anchor::Session,
        places: None,
        text,
        time: store::now(),
        origin: None,
    };
    Words::Noted {
        key: journal::note_key(&stamp.to_string(), &note),
        note: Box::new(note),
        file: None,
    }
}
