//! What a triage leaves for a later one that takes it as its baseline.

use std::collections::HashSet;

use unflip_bug::Annotations;
use unflip_core::reproduce::Rate;
use unflip_core::signature::RulesVersion;
use unflip_session::drive::CrashLine;

use super::{EarlierBug, EarlierFile, EarlierPart, Retest};
use crate::bugs::{Bug, CrashFile, FilesInBucket};
use crate::findings::Findings;
use crate::ledger::Folder;
use crate::record::Stack;

/// A nightly job must not run ever more files. So a file that came from a baseline is dropped once
/// its bug has newer files or is fixed, unless the bug's id or someone's words depend on it.
pub fn hand_on(
    bugs: &[Bug],
    findings: &Findings,
    annotations: &Annotations,
    folder: &Folder,
) -> Vec<EarlierBug> {
    let sides = annotations.decisions().into_iter().flat_map(|it| &it.sides);
    let decided: HashSet<_> = sides.filter_map(|it| it.first()).collect();
    let is_written_on = |file: &CrashFile| {
        annotations.first_written(&file.id).is_some() || decided.contains(&file.id)
    };
    let earlier = |file: &CrashFile| EarlierFile {
        id: file.id.clone(),
        digest: file.digest.into(),
        path: file.path().into(),
        rank: file.rank,
        retest: Retest::NotRun,
    };
    let bug = |bug: &Bug| {
        let is_needed = |file: &CrashFile| file.id == bug.id() || is_written_on(file);
        let current = |part: &FilesInBucket| {
            let is_renewed = part.entries().next().is_some();
            let files = (part.files.iter())
                .filter(|it| !it.entries.is_empty() || !is_renewed || is_needed(it));
            EarlierPart {
                stacks: part.full_stacks(findings, folder),
                flaky: part.flaky_rate(),
                files: files.map(earlier).collect(),
            }
        };
        let mut parts: Vec<_> = bug.parts.iter().map(current).collect();
        let (mut is_open, mut has_evidence) = (!parts.is_empty(), parts.len() > 1);
        for (file, old) in bug.files.iter().filter_map(|it| Some((it, it.earlier?))) {
            has_evidence |= old.bug.has_evidence;
            let is_cleared = matches!(old.file.retest, Retest::Passes | Retest::OtherCrash);
            let is_unsettled = old.bug.is_open && !is_cleared;
            is_open |= is_unsettled;
            if file.crash.is_some() || !(is_needed(file) || is_unsettled && bug.parts.is_empty()) {
                continue;
            }
            // A file that does not crash today keeps the stacks of the last build on which it did.
            match parts.iter_mut().find(|it| it.stacks == old.part.stacks) {
                Some(known) => known.files.push(earlier(file)),
                None => parts.push(EarlierPart {
                    stacks: old.part.stacks.clone(),
                    flaky: old.part.flaky,
                    files: vec![earlier(file)],
                }),
            }
        }
        (is_open || bug.files.iter().any(is_written_on)).then(|| EarlierBug {
            id: bug.id().into(),
            has_evidence: has_evidence || bug.has_evidence,
            is_open,
            parts,
        })
    };
    bugs.iter().filter_map(bug).collect()
}

impl FilesInBucket<'_> {
    /// The pooled rate of those of its files that did not crash on every run.
    fn flaky_rate(&self) -> Option<Rate> {
        let searched = self.attempts.iter().filter_map(|it| it.minimized()?.rate);
        let judged = self.files.iter().filter_map(|it| Some(it.crash?.1));
        let flaky = judged.chain(searched).filter(|it| it.misses() > 0);
        flaky.reduce(Rate::pooled_with)
    }

    /// Its stacks, with the source line and the age of the rules, which earlier ledgers lack.
    pub fn full_stacks(&self, findings: &Findings, folder: &Folder) -> Vec<Stack> {
        // A session has the line of only one of the stacks that its file alternates between.
        let session = self.results().next().filter(|_| self.stacks.len() == 1);
        let line = || CrashLine::read(&folder.session(session?.0));
        // A ledger of the latest rules does not say which older ones signed its outdated files.
        let may_be_too_old =
            findings.rules == RulesVersion::LATEST || !findings.rules.is_comparable();
        let is_outdated = may_be_too_old
            && self
                .files
                .iter()
                .any(|it| findings.outdated.contains(it.digest));
        let full = |&stack: &&Stack| Stack {
            line: stack.line.clone().or_else(line),
            is_outdated,
            ..stack.clone()
        };
        self.stacks.iter().map(full).collect()
    }
}
