//! Reads a triage or a session as cases to verify. Neither is locked, so a page may have it open.

use std::path::{Path, PathBuf};

use unflip_bug::{Annotation, Annotations, Words, file_id};
use unflip_core::bisection::Bisection;
use unflip_core::signature::Crash;
use unflip_session::drive::{CrashLine, DriveError};
use unflip_session::store::{Session, Store};

use super::case::{Case, CrashSample, ONCE};
use super::inherit::OldBuild;
use crate::annotations::{self, AnnotationLog};
use crate::bugs::{Bug, FilesInBucket, bugs};
use crate::copies::digest_of;
use crate::findings::Findings;
use crate::ledger::Folder;
use crate::record::{Sequence, Stack};
use crate::rows::BugList;
use crate::{Shard, TriageError, results};

/// A session's copy of its crash file.
const CRASH_FILE: &str = "crash";

pub struct VerifySubject {
    pub(super) earlier: OldBuild,
    work: StoredWork,
}

/// A bug as `unflip bisect` lists it.
pub struct SubjectBug {
    pub id: String,
    pub crash: String,
    /// The paths of its crash files.
    pub files: Vec<String>,
}

enum StoredWork {
    Triage(Folder, Box<Findings>, Annotations),
    /// With whether its folder will outlast this command.
    Session(Box<Session>, bool),
}

impl VerifySubject {
    /// `None` if `outdir` is not a triage's folder.
    pub fn triage(outdir: &Path) -> Result<Option<Self>, TriageError> {
        if !Folder::is_at(outdir) {
            return match Shard::all_in(outdir).is_empty() {
                true => Ok(None),
                false => Err(TriageError::Unmerged(outdir.to_owned())),
            };
        }
        let folder = Folder(
            outdir
                .canonicalize()
                .map_err(TriageError::reading(outdir))?,
        );
        let Some((header, findings)) = folder.read()? else {
            return Ok(None);
        };
        let annotations = annotations::read(&folder, &findings)?;
        Ok(Some(Self {
            earlier: OldBuild::of_triage(&header, &findings, &folder)?,
            work: StoredWork::Triage(folder, Box::new(findings), annotations),
        }))
    }

    /// An export is unpacked in a folder that does not `last`.
    pub fn session(session: Session, store: &Store, lasts: bool) -> Result<Self, DriveError> {
        if session.peek().crash().is_none() {
            let problem =
                "this session has never reproduced its crash, so there is nothing to verify";
            return Err(DriveError::Refused(problem.into()));
        }
        Ok(Self {
            earlier: OldBuild::of_session(&session, store)?,
            work: StoredWork::Session(Box::new(session), lasts),
        })
    }

    /// Where its verdicts are looked for, unless it is an export.
    pub fn folder(&self) -> Option<&Path> {
        match &self.work {
            StoredWork::Triage(folder, ..) => Some(&folder.0),
            StoredWork::Session(session, lasts) => lasts.then(|| session.folder()),
        }
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(&self.work, StoredWork::Triage(_, findings, _) if !findings.is_finished)
    }

    pub fn program_digest(&self) -> &str {
        &self.earlier.run.program_digest
    }

    /// The bugs with these `names`, as `unflip mark` takes them, or else all that have crash files.
    pub fn bugs(&self, names: &[String]) -> Result<Vec<SubjectBug>, TriageError> {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let (folder, findings, annotations) = match &self.work {
            StoredWork::Triage(folder, findings, annotations) => (folder, findings, annotations),
            StoredWork::Session(..) if !names.is_empty() => return Err(TriageError::BugOfSession),
            StoredWork::Session(session, lasts) => {
                let case = of_session(session, *lasts);
                let files = case.samples.iter().flat_map(|it| &it.paths);
                return Ok(vec![SubjectBug {
                    crash: case.headline(),
                    files: files.map(text).collect(),
                    id: case.bug,
                }]);
            }
        };
        let rows = BugList::new(folder, findings, annotations);
        let ids = names.iter().map(|it| Ok(&*rows.find(it)?.1.id));
        let ids = ids.collect::<Result<Vec<_>, TriageError>>()?;
        let mut bugs = bugs(findings, annotations);
        bugs.retain(|it| ids.contains(&it.id()) || ids.is_empty() && it.is_here());
        let listed = |bug: &Bug| SubjectBug {
            id: bug.id().into(),
            crash: bug.crash(),
            files: bug.entries().map(|it| text(&it.path)).collect(),
        };
        Ok(bugs.iter().map(listed).collect())
    }

    /// Each goes to the bug with its id. An export is never written.
    pub(crate) fn store_bisections(&self, found: &[(&str, &Bisection)]) -> Result<(), TriageError> {
        match &self.work {
            StoredWork::Session(session, _) => Ok(found
                .iter()
                .try_for_each(|it| session.store_bisection(it.1))?),
            StoredWork::Triage(folder, findings, _) => {
                let mut store = AnnotationLog::migrated(folder, findings)?;
                let stamp = store
                    .annotations()
                    .next_stamp(unflip_session::store::stamp());
                let annotation = |&(id, bisection): &(&str, &Bisection)| {
                    Annotation::new(id, stamp, Words::Bisected(Box::new(bisection.clone())))
                };
                store.add(&Vec::from_iter(found.iter().map(annotation)))?;
                drop(store);
                results::rewrite(folder)
            }
        }
    }

    pub(super) fn cases(&self, outdir: &Path, confidence: f64) -> Vec<Case> {
        let cases = match &self.work {
            StoredWork::Session(session, lasts) => vec![of_session(session, *lasts)],
            StoredWork::Triage(folder, findings, annotations) => {
                let bugs = bugs(findings, annotations);
                let parts = bugs
                    .iter()
                    .flat_map(|bug| bug.parts.iter().map(move |it| (bug, it)));
                let mut cases: Vec<_> = parts
                    .map(|(bug, it)| of_part(bug, it, findings, folder))
                    .collect();
                // The bugs that only the baseline has files of come after this campaign's.
                let is_here = |id: &str| {
                    bugs.iter()
                        .any(|it| it.id() == id && it.entries().next().is_some())
                };
                cases.sort_by_cached_key(|it| !is_here(&it.bug));
                cases.extend(findings.sequences.values().filter_map(of_sequence));
                cases
            }
        };
        cases
            .into_iter()
            .map(|it| it.finish(outdir, confidence))
            .collect()
    }
}

fn of_part(bug: &Bug, part: &FilesInBucket, findings: &Findings, folder: &Folder) -> Case {
    let mut case = Case {
        bug: bug.id().into(),
        files: part.files.iter().map(|it| it.id.clone()).collect(),
        label: (bug.written.name().map(Into::into)).or(part.distinction.clone()),
        is_split: part.is_split,
        stacks: part.full_stacks(findings, folder),
        hashes: part.hashes.iter().map(|&it| it.into()).collect(),
        is_flaky: part.is_flaky,
        ..Case::default()
    };
    // The bucket's folder may have the result of its other bug.
    let best = part.best().filter(|_| !part.is_split);
    let mut minimized = best.and_then(|it| {
        Some(
            folder
                .bucket(&it.hash)
                .join(&it.minimized()?.kept.as_ref()?.name),
        )
    });
    for (id, _) in part.results() {
        match (
            Session::read(&folder.session(id)),
            minimized.take().filter(|it| it.is_file()),
        ) {
            (Ok(session), copy) => case.add_session(&session, copy),
            (Err(_), Some(copy)) => {
                case.samples
                    .push(CrashSample::of_file(copy.clone(), &copy, ONCE))
            }
            (Err(_), None) => {}
        }
    }

    let mut files = Vec::from_iter(&part.files);
    files.sort_by_key(|it| it.path());
    for file in files {
        let attempts = part.attempts.iter().filter(|it| it.digest == file.digest);
        let copies: Vec<_> = attempts
            .map(|it| folder.session(&it.session).join(CRASH_FILE))
            .collect();
        let paths = file.entries.iter().map(|it| it.path.clone());
        let mut found: Vec<_> = paths
            .filter(|it| digest_of(it).is_some_and(|it| it == file.digest))
            .collect();
        if found.is_empty() {
            let places = [file.path()]
                .into_iter()
                .chain(copies.iter().map(PathBuf::as_path));
            found.extend(folder.find_content(file.digest, places));
        }
        match found.first() {
            Some(first) => {
                let sample = CrashSample::of_file(
                    first.clone(),
                    file.path(),
                    file.crash.map_or(ONCE, |it| it.1),
                );
                case.samples.push(CrashSample {
                    paths: found,
                    ..sample
                });
            }
            None => case.missing += file.entries.len().max(1),
        }
    }
    case
}

fn of_sequence(sequence: &Sequence) -> Option<Case> {
    let stack = sequence.stack.as_ref()?;
    let files: Vec<PathBuf> = sequence.files.iter().map(Into::into).collect();
    // Only the names that AFL++ gives, since a ledger must not choose the program's arguments.
    let is_record = |path: &&PathBuf| {
        let name = crate::fuzzers::name_of(path);
        path.is_absolute() && path.is_file() && crate::fuzzers::afl::record_number(&name).is_some()
    };
    let missing = files.len() - files.iter().filter(is_record).count();
    let last = files.last().filter(|_| missing == 0);
    Some(Case {
        bug: file_id(&sequence.digest, |_| false),
        stacks: vec![stack.clone()],
        hashes: vec![stack.signature.hash.clone()],
        samples: Vec::from_iter(last.map(|it| CrashSample::of_file(it.clone(), it, ONCE))),
        missing,
        sequence: files,
        ..Case::default()
    })
}

fn of_session(session: &Session, lasts: bool) -> Case {
    let state = session.state();
    let crashes = state
        .progress
        .hashes
        .iter()
        .filter_map(|it| state.crashes.get(it));
    let crashes: Vec<_> = state.crash().into_iter().chain(crashes).collect();
    let mut hashes: Vec<_> = crashes.iter().map(|it| it.signature.hash.clone()).collect();
    let own = hashes.remove(0);
    hashes.retain(|it| *it != own);
    // A session has the line of only one of the stacks that its file alternates between.
    let line = CrashLine::read(session.folder()).filter(|_| hashes.is_empty());
    let stack = |crash: &&Crash| Stack {
        line: line.clone(),
        is_outdated: !state.rules.is_comparable(),
        ..Stack::of(crash)
    };
    let digest = digest_of(&session.folder().join(CRASH_FILE)).unwrap_or_default();
    let mut case = Case {
        bug: file_id(&digest, |_| false),
        files: vec![file_id(&digest, |_| false)],
        stacks: crashes.iter().map(stack).collect(),
        hashes: [vec![own], hashes].concat(),
        ..Case::default()
    };
    case.add_session(session, None);
    let copy = session.folder().join(CRASH_FILE);
    let copy = std::path::absolute(&copy).unwrap_or(copy);
    let mut sample = CrashSample::of_file(copy, "".as_ref(), state.rate_before().unwrap_or(ONCE));
    sample.name = session.header().crash_name.clone().into();
    sample.paths.retain(|_| lasts);
    case.samples.push(sample);
    case
}
