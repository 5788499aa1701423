//! Reads a triage or a session as cases to verify. Neither is locked, so a page may have it open.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use unflip_core::search::Rate;
use unflip_core::signature::{Frame, RulesVersion, Signature};
use unflip_session::drive::DriveError;
use unflip_session::store::{Session, Store};

use super::case::{Case, ONCE, Sample};
use super::inherit::Earlier;
use crate::copies::digest_of;
use crate::findings::{Bucket, Findings};
use crate::ledger::Folder;
use crate::record::{Sequence, Stack};
use crate::{Shard, TriageError};

/// A session's copy of its crash file.
const CRASH_FILE: &str = "crash";

pub struct Subject {
    pub(super) earlier: Earlier,
    work: Work,
}

enum Work {
    Triage(Folder, Box<Findings>),
    /// With whether its folder will outlast this command.
    Session(Box<Session>, bool),
}

impl Subject {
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
        Ok(Some(Self {
            earlier: Earlier::of_triage(&header, &findings, &folder),
            work: Work::Triage(folder, Box::new(findings)),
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
            earlier: Earlier::of_session(&session, store)?,
            work: Work::Session(Box::new(session), lasts),
        })
    }

    /// Where its verdicts are looked for, unless it is an export.
    pub fn folder(&self) -> Option<&Path> {
        match &self.work {
            Work::Triage(folder, _) => Some(&folder.0),
            Work::Session(session, lasts) => lasts.then(|| session.folder()),
        }
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(&self.work, Work::Triage(_, findings) if !findings.is_finished)
    }

    pub(super) fn cases(&self, outdir: &Path, confidence: f64) -> Vec<Case> {
        let cases = match &self.work {
            Work::Session(session, lasts) => vec![of_session(session, *lasts)],
            Work::Triage(folder, findings) => {
                let buckets = findings.buckets();
                let mut cases: Vec<_> = buckets
                    .iter()
                    .map(|it| of_bucket(it, findings, folder))
                    .collect();
                let carried = findings.carried().into_iter();
                cases.extend(carried.map(|(stack, contents)| of_carried(stack, &contents, folder)));
                cases.extend(findings.sequences.values().filter_map(of_sequence));
                let outdated = findings.outdated_hashes();
                for case in &mut cases {
                    case.is_outdated = case.hashes.iter().any(|it| outdated.contains(it));
                }
                cases
            }
        };
        cases
            .into_iter()
            .map(|it| it.finish(outdir, confidence))
            .collect()
    }
}

fn of_bucket(bucket: &Bucket, findings: &Findings, folder: &Folder) -> Case {
    let stacks: Vec<_> = bucket
        .hashes
        .iter()
        .filter_map(|&it| findings.stacks.get(it))
        .collect();
    let mut case = Case {
        hashes: bucket.hashes.iter().map(|&it| it.into()).collect(),
        signatures: stacks.iter().map(|it| it.signature.clone()).collect(),
        culprit: stacks
            .first()
            .and_then(|it| culprit(&it.signature, &it.frames)),
        is_flaky: bucket.is_flaky(),
        ..Case::default()
    };
    let best = bucket.best();
    let minimized = best.and_then(|it| {
        Some(
            folder
                .bucket(&it.hash)
                .join(&it.minimized()?.kept.as_ref()?.name),
        )
    });
    // `--explain` keeps a session for each cause in a bucket.
    let examples = findings
        .examples
        .values()
        .filter(|it| bucket.hashes.contains(&&*it.hash));
    let others = examples.filter_map(|it| it.session.as_ref());
    let others = others.filter(|&id| best.is_none_or(|it| it.session != *id));
    let sessions = best.map(|it| (&it.session, minimized)).into_iter();
    for (id, copy) in sessions.chain(others.map(|id| (id, None))) {
        match (
            Session::read(&folder.session(id)),
            copy.filter(|it| it.is_file()),
        ) {
            (Ok(session), copy) => case.add_session(&session, copy),
            (Err(_), Some(copy)) => case
                .samples
                .push(Sample::of_file(copy.clone(), &copy, ONCE)),
            (Err(_), None) => {}
        }
    }

    let mut contents = BTreeMap::<&str, (Vec<&Path>, Rate)>::new();
    for &(entry, rate) in &bucket.files {
        let digest = entry.digest().unwrap_or_default();
        contents
            .entry(digest)
            .or_insert((Vec::new(), rate))
            .0
            .push(&entry.path);
    }
    let mut contents = Vec::from_iter(contents);
    contents.sort_by_key(|(_, (paths, _))| paths[0]);
    for (digest, (paths, rate)) in contents {
        let attempts = bucket.attempts.iter().filter(|it| it.digest == digest);
        let copies: Vec<_> = attempts
            .map(|it| folder.session(&it.session).join(CRASH_FILE))
            .collect();
        let intact = paths
            .iter()
            .filter(|it| digest_of(it).is_some_and(|it| it == digest));
        let mut found: Vec<_> = intact.map(|it| it.to_path_buf()).collect();
        if found.is_empty() {
            found.extend(folder.find_content(digest, copies.iter().map(PathBuf::as_path)));
        }
        match found.first() {
            Some(first) => {
                let sample = Sample::of_file(first.clone(), paths[0], rate);
                case.samples.push(Sample {
                    paths: found,
                    ..sample
                });
            }
            None => case.missing += paths.len(),
        }
    }
    case
}

fn of_carried(stack: &Stack, contents: &[(&str, Rate)], folder: &Folder) -> Case {
    let sample = |&(digest, rate): &(&str, Rate)| {
        let copy = folder.find_content(digest, [])?;
        Some(Sample::of_file(copy.clone(), &copy, rate))
    };
    let samples: Vec<_> = contents.iter().filter_map(sample).collect();
    Case {
        hashes: vec![stack.signature.hash.clone()],
        signatures: vec![stack.signature.clone()],
        culprit: culprit(&stack.signature, &stack.frames),
        is_flaky: contents.iter().any(|it| it.1.misses() > 0),
        missing: contents.len() - samples.len(),
        samples,
        ..Case::default()
    }
}

fn of_sequence(sequence: &Sequence) -> Option<Case> {
    let Stack {
        signature, frames, ..
    } = sequence.stack.as_ref()?;
    let files: Vec<PathBuf> = sequence.files.iter().map(Into::into).collect();
    // Only the names that AFL++ gives, since a ledger must not choose the program's arguments.
    let is_record = |path: &&PathBuf| {
        let name = crate::fuzzers::name_of(path);
        path.is_absolute() && path.is_file() && crate::fuzzers::afl::record_number(&name).is_some()
    };
    let missing = files.len() - files.iter().filter(is_record).count();
    let last = files.last().filter(|_| missing == 0);
    Some(Case {
        hashes: vec![signature.hash.clone()],
        signatures: vec![signature.clone()],
        culprit: culprit(signature, frames),
        samples: Vec::from_iter(last.map(|it| Sample::of_file(it.clone(), it, ONCE))),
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
    let mut case = Case {
        hashes: [vec![own], hashes].concat(),
        signatures: crashes.iter().map(|it| it.signature.clone()).collect(),
        culprit: culprit(&crashes[0].signature, &crashes[0].backtrace),
        is_outdated: state.rules < RulesVersion::LATEST,
        ..Case::default()
    };
    case.add_session(session, None);
    let copy = session.folder().join(CRASH_FILE);
    let copy = std::path::absolute(&copy).unwrap_or(copy);
    let mut sample = Sample::of_file(copy, "".as_ref(), state.rate_before().unwrap_or(ONCE));
    sample.name = session.header().crash_name.clone().into();
    sample.paths.retain(|_| lasts);
    case.samples.push(sample);
    case
}

fn culprit(signature: &Signature, frames: &[Frame]) -> Option<Frame> {
    let mut hashed = frames.iter().filter(|it| it.hashed);
    hashed.nth(signature.culprit.unwrap_or(0) as usize).cloned()
}
