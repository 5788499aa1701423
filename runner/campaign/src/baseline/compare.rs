//! What has changed since a baseline.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Baseline, EarlierFile, Retest};
use crate::bugs::{Bug, FilesInBucket};
use crate::findings::Findings;
use crate::ledger::Folder;
use crate::record::Stack;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineComparison {
    /// The ids of the bugs that the baseline lacks, or had as fixed.
    pub new_bugs: Vec<String>,
    /// The hashes of their buckets.
    pub new: Vec<String>,
    /// The hashes of the buckets of any bug that may be the baseline's, which no run could tell.
    pub undecided: Vec<String>,
    /// This and the next two list the baseline's bugs that no file of this campaign shows.
    pub no_longer_reproduce: Vec<Absent>,
    pub still_reproduce: Vec<Absent>,
    pub untested: Vec<Absent>,
    /// Those of `still_reproduce` of which some file no longer crashes.
    pub partly_fixed: Vec<Absent>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Absent {
    pub id: String,
    /// As the baseline had them.
    pub hash: String,
    pub crash: String,
    /// Its files that still show it.
    pub still: Vec<String>,
    /// How many of its files could not be run.
    pub missing: usize,
    /// What else is known of its files, in words.
    pub remark: Option<String>,
}

impl Baseline {
    pub(crate) fn compare(
        &self,
        bugs: &[Bug],
        findings: &Findings,
        folder: &Folder,
    ) -> BaselineComparison {
        let mut comparison = BaselineComparison::default();
        let found = || bugs.iter().filter(|it| it.is_here());
        let origins = found().flat_map(|it| &it.files).filter_map(|it| it.earlier);
        let here: HashSet<_> = origins.map(|it| &it.bug.id).collect();
        // The crashes of the bugs that no run could follow.
        let mut lost = Vec::new();
        let followed = self
            .bugs
            .iter()
            .map(|it| findings.inherited.get(&it.id).unwrap_or(it));
        for bug in followed {
            let files = || bug.files().map(|it| it.file);
            let with = |retest| files().filter(move |it| it.retest == retest);
            let has = |retest| with(retest).next().is_some();
            let path = |file: &EarlierFile| {
                folder
                    .find_content(&file.digest, [&*file.path])
                    .unwrap_or(file.path.clone())
            };
            let stacks = || bug.parts.iter().flat_map(|it| &it.stacks);
            let missing = files().filter(|it| !it.retest.was_run()).count();
            // One hash of older rules may stand for several of today's.
            let is_unsure = |stack: &&Stack| {
                stack.is_outdated || !here.contains(&bug.id) && !has(Retest::Crashes)
            };
            lost.extend(stacks().filter(|it| bug.is_open && missing > 0 && is_unsure(it)));
            if here.contains(&bug.id) {
                continue;
            }
            let signature = stacks()
                .next()
                .map(|it| it.signature.clone())
                .unwrap_or_default();
            let other = with(Retest::OtherCrash)
                .find_map(|it| findings.stacks.get(findings.hash_of(&it.digest)?));
            let absent = Absent {
                id: bug.id.clone(),
                crash: signature.headline(),
                hash: signature.hash,
                still: with(Retest::Crashes)
                    .map(|it| path(it).to_string_lossy().into())
                    .collect(),
                missing,
                remark: match has(Retest::Unchecked) {
                    true => Some("this build lacks the sanitizer that reported it".into()),
                    false => other
                        .map(|it| format!("a file of it now gives {}", it.signature.headline())),
                },
            };
            if has(Retest::Crashes) {
                comparison
                    .partly_fixed
                    .extend((bug.is_open && has(Retest::Passes)).then(|| absent.clone()));
                comparison.still_reproduce.push(absent);
            } else if bug.is_open && (missing > 0 || has(Retest::Unchecked)) {
                comparison.untested.push(absent);
            } else if bug.is_open {
                comparison.no_longer_reproduce.push(absent);
            }
        }

        let is_known = |bug: &&Bug| {
            bug.files
                .iter()
                .filter_map(|it| it.earlier)
                .any(|it| it.bug.is_open)
        };
        let known = bugs.iter().filter(is_known).flat_map(|it| &it.parts);
        let known: HashSet<_> = known.map(FilesInBucket::hash).collect();
        let may_be_lost = |today: &Stack| {
            let is_alike = |earlier: &&Stack| match earlier.is_outdated {
                true => today.signature.may_have_been(&earlier.signature.frames),
                false => earlier.sighting().resembles(&today.sighting()),
            };
            lost.iter().any(is_alike)
        };
        for bug in found().filter(|it| !is_known(it)) {
            let hashes = bug.parts.iter().map(|it| it.hash().to_owned());
            // Unexplained files in a bucket with several known bugs may belong to any of them.
            if !bug.has_evidence && bug.parts.iter().all(|it| known.contains(it.hash())) {
                continue;
            }
            let mut stacks = bug.parts.iter().flat_map(|it| &it.stacks);
            if stacks.any(|it| may_be_lost(it)) {
                comparison.undecided.extend(hashes);
            } else {
                comparison.new_bugs.push(bug.id().into());
                comparison.new.extend(hashes);
            }
        }
        for hashes in [&mut comparison.new, &mut comparison.undecided] {
            let mut seen = HashSet::new();
            hashes.retain(|it| seen.insert(it.clone()));
        }
        comparison
    }
}
