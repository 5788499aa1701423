//! A triage's folder as people work in it: the list of its bugs, and what they write there.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use unflip_bug::{Annotation, Annotations, Decision, Words};
use unflip_core::session::{Anchor, Author, Event, Note, Status};
use unflip_core::wire::Listing;
use unflip_session::store::{self, Session, VERIFY_FILE, journal};

use super::annotations::{self, AnnotationLog, shown};
use super::findings::Findings;
use super::ledger::Folder;
use super::rows::{BugList, ListedBug};
use super::{Shard, TriageError, results};

/// What someone says about some bugs from outside their sessions.
#[derive(Clone, Debug, Default)]
pub struct Marking {
    pub status: Option<Status>,
    /// An empty one takes the name away.
    pub name: Option<String>,
    /// It is the owner's.
    pub note: Option<String>,
    /// Makes the bugs one, before anything is written on it.
    pub join: bool,
    /// Parts each of the bugs, after that.
    pub part: bool,
}

/// Tells whether a file has been written since it was read. `None` while there is no file.
#[derive(Clone, Copy, Default, PartialEq)]
struct FileVersion(Option<(u64, u64, i64, i64)>);

impl FileVersion {
    fn of(path: &Path) -> Self {
        let file = path.metadata().ok();
        Self(file.map(|it| (it.ino(), it.len(), it.mtime(), it.mtime_nsec())))
    }
}

/// A triage's folder, which may still be in use. It reads again only the files that change.
pub struct Campaign {
    folder: Folder,
    /// Of the ledger, the annotations and the verdicts.
    versions: [FileVersion; 3],
    findings: Findings,
    annotations: Annotations,
    rows: BugList,
    /// What each row's session says of itself, since someone may have searched again in the page.
    sessions: HashMap<String, (FileVersion, Listing)>,
    /// Whether the files of results lack something that was written through this.
    is_unsaved: bool,
}

impl Campaign {
    /// `None` if `outdir` is not a triage's folder. An empty folder is one that has only just begun.
    pub fn at(outdir: &Path) -> Result<Option<Self>, TriageError> {
        let is_empty = outdir.read_dir().is_ok_and(|mut it| it.next().is_none());
        match (
            Folder::is_at(outdir) || is_empty,
            Shard::all_in(outdir).is_empty(),
        ) {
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
            versions: Default::default(),
            findings: Findings::default(),
            annotations: Annotations::default(),
            rows: BugList::default(),
            sessions: HashMap::new(),
            is_unsaved: false,
        };
        campaign.refresh()?;
        Ok(Some(campaign))
    }

    /// The campaign that `session` is one of, if any. The session then shows what is written on its bug.
    pub fn around(session: &Session) -> Result<Option<Self>, TriageError> {
        let folder = session.folder().canonicalize().unwrap_or_default();
        let sessions = folder.parent().filter(|it| it.ends_with("sessions"));
        let outdir = sessions
            .and_then(Path::parent)
            .filter(|it| Folder::is_at(it));
        let campaign = outdir.map(Self::at).transpose()?.flatten();
        Ok(campaign.filter(|it| it.show_in(session).is_some()))
    }

    pub fn path(&self) -> &Path {
        &self.folder.0
    }

    /// Catches up with the disk. Returns whether anything has changed.
    pub fn refresh(&mut self) -> Result<bool, TriageError> {
        let folder = &self.folder;
        let paths = [
            folder.ledger(),
            annotations::path(folder),
            folder.0.join(VERIFY_FILE),
        ];
        let versions = paths.map(|it| FileVersion::of(&it));
        let mut has_changed = versions != self.versions;
        if versions[0] != self.versions[0] {
            self.findings = folder.read()?.unzip().1.unwrap_or_default();
        }
        if has_changed {
            self.annotations = annotations::read(folder, &self.findings)?;
            self.rows = BugList::new(folder, &self.findings, &self.annotations);
            // They are kept only once their files have been read, so that a failure is met again.
            self.versions = versions;
        }
        for id in self.rows.iter().filter_map(ListedBug::session) {
            let folder = folder.session(id);
            let version = FileVersion::of(&folder.join(journal::FILE_NAME));
            if self.sessions.get(id).is_none_or(|it| it.0 != version) {
                self.sessions
                    .insert(id.to_owned(), (version, store::listing(&folder, false)));
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// One row for each bug that crashes, as of the last [`refresh`](Self::refresh).
    pub fn bugs(&self) -> Vec<Listing> {
        let listed = self.rows.iter().filter(|it| it.is_listed());
        listed.map(|row| self.listing(row)).collect()
    }

    /// The row of the bug that `name` stands for, as [`BugList::find`] takes it.
    pub fn bug(&self, name: &str) -> Result<Listing, TriageError> {
        Ok(self.listing(self.rows.find(name)?.1))
    }

    fn listing(&self, row: &ListedBug) -> Listing {
        let mut listing = row.listing.clone();
        if let Some((_, own)) = row.session().and_then(|id| self.sessions.get(id)) {
            listing.created.clone_from(&own.created);
            (listing.start_bits, listing.bits) = (own.start_bits, own.bits);
            (listing.finished, listing.problem) = (own.finished, own.problem.clone());
            listing.failed = own.failed;
        }
        listing
    }

    /// The folder of the session with this id, if it is one of the campaign's.
    pub fn session(&self, id: &str) -> Option<PathBuf> {
        self.rows.file_of(id).map(|_| self.folder.session(id))
    }

    /// The id of each session's bug, by the session's id.
    pub fn bugs_of_sessions(&self) -> HashMap<String, String> {
        let bug = |(session, file): (&String, &String)| {
            Some((session.clone(), self.rows.of_file(file)?.id.clone()))
        };
        self.rows.sessions.iter().filter_map(bug).collect()
    }

    /// Has `session` show what is written on its bug, and the verdict. Gives the bug's row.
    pub fn show_in(&self, session: &Session) -> Option<Listing> {
        self.rows.show_in(session).map(|row| self.listing(row))
    }

    /// Stores the `event` that someone has caused in `session` on that session's file, and shows it.
    pub fn write_in(&mut self, session: &Session, event: Event) -> Result<(), TriageError> {
        self.write(|campaign, stamp| {
            let (file, row) = campaign
                .rows
                .of_session(session)
                .ok_or(TriageError::NoBug)?;
            let stored = shown::annotation(session, event, &row.written, file, stamp);
            Ok(Vec::from_iter(stored))
        })?;
        self.show_in(session);
        Ok(())
    }

    /// Marks all of the bugs with these `names`, as [`BugList::find`] takes them, or none. It is on
    /// disk when this returns. Gives the rows of the bugs that come of it.
    pub fn mark(
        &mut self,
        names: &[String],
        marking: &Marking,
    ) -> Result<Vec<Listing>, TriageError> {
        let mut touched = Vec::new();
        self.write(|campaign, stamp| {
            let mut bugs = names
                .iter()
                .map(|it| campaign.rows.find(it))
                .collect::<Result<Vec<_>, _>>()?;
            let mut seen = HashSet::new();
            bugs.retain(|(_, row)| seen.insert(&row.id));
            let files = Vec::from_iter(bugs.iter().map(|it| it.1.files.clone()));
            touched = files.concat();
            let joined = campaign.annotations.on(touched.iter().map(String::as_str));
            if marking.join && bugs.len() < 2 {
                return Err(TriageError::NothingToJoin);
            }
            bugs.truncate(if marking.join { 1 } else { usize::MAX });

            let mut all = Vec::new();
            for (file, row) in bugs {
                if marking.part && row.sides.len() < 2 {
                    return Err(TriageError::NothingToPart(row.id.clone()));
                }
                let written = if marking.join { &joined } else { &row.written };
                let decided = |joined, sides: &[Vec<String>]| {
                    let sides = sides.to_vec();
                    Words::Decided(Decision { joined, sides })
                };
                let note = marking.note.clone().map(owners_note);
                let words = [
                    note.map(|it| shown::noted(it, None, stamp + all.len() as u64)),
                    marking.status.map(|status| Words::Marked { status }),
                    marking.name.clone().map(|name| written.renaming(name)),
                    marking.join.then(|| decided(true, &files)),
                    marking.part.then(|| decided(false, &row.sides)),
                ];
                for words in words.into_iter().flatten() {
                    all.push(Annotation::new(file, stamp + all.len() as u64, words));
                }
            }
            Ok(all)
        })?;
        let ids: HashSet<_> = touched
            .iter()
            .filter_map(|it| Some(&self.rows.of_file(it)?.id))
            .collect();
        let rows = self.rows.iter().filter(|it| ids.contains(&it.id));
        Ok(rows.map(|it| self.listing(it)).collect())
    }

    /// Stores what `compose` makes of the latest state and a new stamp, with no other writer between.
    fn write(
        &mut self,
        compose: impl FnOnce(&Self, u64) -> Result<Vec<Annotation>, TriageError>,
    ) -> Result<(), TriageError> {
        if !Folder::is_at(&self.folder.0) {
            return Err(TriageError::NoBug);
        }
        // Once for the migration, and again for whatever was written while this waited for the lock.
        self.refresh()?;
        let mut store = AnnotationLog::migrated(&self.folder, &self.findings)?;
        self.refresh()?;
        // Some room is left below the greatest stamp, which only a damaged file has.
        let stamp = self
            .annotations
            .next_stamp(store::stamp())
            .min(u64::MAX >> 1);
        store.add(&compose(self, stamp)?)?;
        self.is_unsaved = true;
        self.refresh().map(drop)
    }

    /// Brings the JSON, CSV and SARIF up to date with what was written through this.
    pub fn save(&mut self) -> Result<(), TriageError> {
        match std::mem::take(&mut self.is_unsaved) {
            true => results::rewrite(&self.folder),
            false => Ok(()),
        }
    }
}

fn owners_note(text: String) -> Note {
    Note {
        id: 0,
        author: Author {
            id: "owner".into(),
            name: String::new(),
        },
        anchor: Anchor::Session,
        places: None,
        text,
        time: store::now(),
        origin: None,
    }
}
