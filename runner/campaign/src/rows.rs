//! A campaign's bugs as the page lists them and as their sessions show them.

use std::collections::{BTreeSet, HashMap};

use unflip_bug::{Annotations, BugAnnotations, verdicts};
use unflip_core::bisection::Bisection;
use unflip_core::report::BugSummary;
use unflip_core::verification::Verification;
use unflip_core::wire::{BucketLabel, BugLabel, BugPart, CommitLabel, Listing, VerdictLabel};
use unflip_session::store::{Session, StoredVerdicts};

use super::TriageError;
use super::annotations::shown;
use super::bugs::{Bug, FilesInBucket, bugs};
use super::findings::Findings;
use super::fuzzers::name_of;
use super::ledger::Folder;

/// One bug.
pub struct ListedBug {
    pub id: String,
    /// The ids of its files.
    pub files: Vec<String>,
    /// As [`Bug::sides`] gives them.
    pub sides: Vec<Vec<String>>,
    pub written: BugAnnotations,
    pub verification: Option<Verification>,
    /// It lacks what only its session can tell.
    pub listing: Listing,
}

#[derive(Default)]
pub struct BugList {
    rows: Vec<ListedBug>,
    /// By the id of a file, its place in `rows` and the name of its bucket.
    files: HashMap<String, (usize, Option<String>)>,
    /// By the id of a session, that of its file.
    pub sessions: HashMap<String, String>,
    /// By each hash of a bucket, the id of its example.
    pub examples: HashMap<String, String>,
}

impl BugList {
    pub fn new(folder: &Folder, findings: &Findings, annotations: &Annotations) -> Self {
        let (bugs, verdicts) = (bugs(findings, annotations), StoredVerdicts::read(&folder.0));
        let (mut all, mut ids) = (Self::default(), HashMap::new());
        for (bug, verification) in bugs.iter().zip(verifications(&bugs, &verdicts)) {
            let place = all.rows.len();
            all.files
                .extend(bug.files.iter().map(|it| (it.id.clone(), (place, None))));
            for part in &bug.parts {
                all.examples
                    .entry(part.hash().into())
                    .or_insert(part.files[0].id.clone());
                for file in &part.files {
                    all.files
                        .insert(file.id.clone(), (place, Some(part.hash().into())));
                    ids.insert(file.digest, &file.id);
                }
            }
            let sides = bug.sides();
            let mut listing = listing(bug, folder, findings.is_finished);
            listing.bucket.get_or_insert_default().verdict =
                verification.as_ref().map(verdict_label);
            let label = listing.bug.get_or_insert_default();
            label.can_part = sides.len() > 1;
            label.cured_with_others = verdicts.cured_together.iter().any(|it| it == bug.id());
            all.rows.push(ListedBug {
                id: bug.id().into(),
                files: bug.files.iter().map(|it| it.id.clone()).collect(),
                written: bug.written.clone(),
                sides,
                verification,
                listing,
            });
        }
        let id = |digest: &str| ids.get(digest).map(|&it| it.clone());
        all.sessions = (findings
            .sessions()
            .filter_map(|(session, digest)| Some((session.into(), id(digest)?))))
        .collect();
        for bucket in findings.buckets() {
            let named = (bucket.hashes.iter())
                .filter_map(|&hash| Some((hash.into(), id(bucket.example())?)));
            all.examples.extend(named);
        }
        all
    }

    pub fn iter(&self) -> impl Iterator<Item = &ListedBug> {
        self.rows.iter()
    }

    /// The file's id as it is kept here, and its bug.
    pub fn with_file(&self, id: &str) -> Option<(&String, &ListedBug)> {
        let (id, (place, _)) = self.files.get_key_value(id)?;
        Some((id, &self.rows[*place]))
    }

    /// The id of the file that `name` stands for, and that file's bug. It is a file's id, as every
    /// bug's id is or once was, or else the start of just one bug's id or bucket's hash.
    pub fn find(&self, name: &str) -> Result<(&String, &ListedBug), TriageError> {
        let wanted = name.to_ascii_lowercase();
        if let Some(found) = self.with_file(&wanted) {
            return Ok(found);
        }
        let names = (self.iter().map(|it| (&it.id, &it.id))).chain(&self.examples);
        let mut found = names
            .filter(|it| !wanted.is_empty() && it.0.starts_with(&wanted))
            .filter_map(|it| self.with_file(it.1));
        match found.next() {
            Some(first) if found.all(|it| it.1.id == first.1.id) => Ok(first),
            Some(_) => Err(TriageError::AmbiguousBug(name.to_owned())),
            None => Err(TriageError::UnknownBug(name.to_owned())),
        }
    }

    pub fn of_file(&self, id: &str) -> Option<&ListedBug> {
        Some(self.with_file(id)?.1)
    }

    pub fn file_of(&self, session: &str) -> Option<&String> {
        self.sessions.get(session)
    }

    /// The id of its file, and its bug.
    pub fn of_session(&self, session: &Session) -> Option<(&String, &ListedBug)> {
        self.with_file(self.file_of(&session.header().id)?)
    }

    /// Has `session` show what is written on its bug, and the verdict.
    pub fn show_in(&self, session: &Session) -> Option<&ListedBug> {
        let (file, row) = self.of_session(session)?;
        let bucket = |id: &str| self.files.get(id).map(|it| &it.1);
        let events = |state: &_| {
            shown::events(session, state, &row.written, |it| {
                bucket(it) == bucket(file)
            })
        };
        session.show(events, row.summary(), row.verification.clone());
        session.show_bisections(row.written.bisections.clone());
        Some(row)
    }
}

impl ListedBug {
    /// Whether any of its files crashes on this build.
    pub fn is_listed(&self) -> bool {
        self.listing.hash.is_some()
    }

    pub fn summary(&self) -> BugSummary {
        let parts = self.listing.bug.iter().flat_map(|it| &it.parts);
        BugSummary {
            id: self.id.clone(),
            buckets: parts
                .map(|it| (it.hash.clone(), it.crash.clone()))
                .collect(),
        }
    }

    pub fn session(&self) -> Option<&str> {
        self.listing.problem.is_none().then_some(&self.listing.id)
    }
}

/// The latest verdict on each of the `bugs`.
pub fn verifications(bugs: &[Bug], stored: &StoredVerdicts) -> Vec<Option<Verification>> {
    let mut by_name = HashMap::<&str, Vec<usize>>::new();
    for (index, verdict) in stored.on_bugs().iter().enumerate() {
        // Release 0.2.0 knew only hashes.
        let names = if verdict.id.is_empty() {
            &verdict.hashes
        } else {
            &verdict.tested
        };
        names
            .iter()
            .for_each(|it| by_name.entry(it).or_default().push(index));
    }
    let verification = |bug: &Bug| {
        let (files, hashes) = (
            bug.crashing_ids(),
            bug.parts.iter().flat_map(|it| &it.hashes),
        );
        let indices: BTreeSet<_> = files
            .iter()
            .chain(hashes)
            .filter_map(|it| by_name.get(it))
            .flatten()
            .collect();
        verdicts::on(
            &files,
            &Vec::from_iter(indices.into_iter().map(|&it| &stored.on_bugs()[it])),
        )
    };
    bugs.iter().map(verification).collect()
}

fn verdict_label(verification: &Verification) -> VerdictLabel {
    VerdictLabel {
        name: verification.state().replace(' ', "_"),
        reason: verification.summary(),
        command: verification.command.clone(),
        time: verification.time.clone(),
    }
}

fn commit_label(bisection: &Bisection) -> CommitLabel {
    let commit = bisection.commit.as_ref().and(bisection.commits.first());
    CommitLabel {
        label: bisection.label(),
        subject: commit.map_or(&bisection.answer, |it| &it.subject).clone(),
        hunk: bisection.hunk(),
    }
}

fn listing(bug: &Bug, folder: &Folder, is_finished: bool) -> Listing {
    let parts = bug.parts.iter().map(|part: &FilesInBucket| BugPart {
        hash: part.hash().into(),
        crash: Vec::from_iter([part.crash()].into_iter().chain(part.distinction.clone()))
            .join(", "),
        count: part.entries().count() as u32,
        session: part.session(folder).map(Into::into),
    });
    let parts: Vec<_> = parts.collect();
    let session = parts.iter().find_map(|it| it.session.clone());
    let problem = match is_finished {
        _ if !bug.is_here() => "only the baseline has files of it, and they still crash",
        true => "not minimized yet; run `unflip triage` with a --per-bucket above 0",
        false => "not minimized yet; the triage has not come to it",
    };
    let file = bug
        .parts
        .first()
        .map_or(&bug.files[0], FilesInBucket::example);
    let (names, notes) = (bug.written.names(), bug.written.numbered_notes());
    let stacks = || bug.parts.iter().flat_map(|it| &it.stacks);
    let sources = stacks()
        .flat_map(|it| &it.frames)
        .filter_map(|it| it.file.clone());
    let callers = stacks().flat_map(|it| it.signature.frames.clone());
    let words: BTreeSet<_> = (bug.entries().map(|it| name_of(&it.path).to_string()))
        .chain(callers.chain(sources))
        .chain(notes.iter().map(|it| it.text.clone()))
        .collect();
    Listing {
        name: names.first().map_or_else(|| file.name(), |&it| it.into()),
        status: bug.written.status,
        hash: parts.first().map(|it| it.hash.clone()),
        crash: Some(bug.crash()),
        class: bug.class.clone(),
        notes: notes.len() as u32,
        count: Some(bug.entries().count() as u32),
        problem: session.is_none().then(|| problem.into()),
        id: session.unwrap_or(bug.id().into()),
        bucket: Some(BucketLabel {
            id: bug.id().into(),
            verdict: None,
        }),
        bug: Some(BugLabel {
            suspect: bug.culprit().map(|it| it.site.to_string()),
            reason: bug.culprit().map(|it| it.reason.clone()),
            evidence: bug.evidence.clone(),
            distinction: bug.parts.first().and_then(|it| it.distinction.clone()),
            names: names.into_iter().map(Into::into).collect(),
            words: Vec::from_iter(words).join("\n"),
            commits: bug.written.bisections.iter().map(commit_label).collect(),
            parts,
            ..BugLabel::default()
        }),
        ..Listing::default()
    }
}
