//! The crash files that bugs are made of, and what is known of their causes.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use unflip_bug::{Annotations, TestedFile, file_id};
use unflip_core::reproduce::Rate;

use crate::baseline::{Inherited, Retest};
use crate::findings::{Bucket, Findings};
use crate::fuzzers::name_of;
use crate::record::{Entry, Example, Verdict};

/// One content. Several paths may hold it.
#[derive(Clone)]
pub struct CrashFile<'a> {
    pub id: String,
    pub digest: &'a str,
    /// None for a file that only the baseline has, or whose path holds something else by now.
    pub entries: Vec<&'a Entry>,
    /// Its place among all files by age. The oldest of a bug gives it its id.
    pub rank: usize,
    /// Its hash and rate, unless it is a file of the baseline that no longer shows its bug.
    pub crash: Option<(&'a str, Rate)>,
    pub earlier: Option<Inherited<'a>>,
}

impl<'a> CrashFile<'a> {
    /// Where it was found, here or in the baseline's campaign.
    pub fn path(&self) -> &'a Path {
        let own = self.entries.first().map(|it| &*it.path);
        let earlier = self.earlier.map(|it| &*it.file.path);
        own.or(earlier).unwrap_or(self.digest.as_ref())
    }

    pub fn name(&self) -> String {
        name_of(self.path()).to_string()
    }

    /// The hash that its bug is taken to have today, if none of that bug's files could be run.
    pub fn presumed_hash(&self) -> Option<&'a str> {
        match &self.earlier?.file.retest {
            Retest::Presumed(hash) => Some(hash),
            _ => None,
        }
    }
}

/// Every file that belongs to a bug, the oldest first. The baseline's are older than any other.
pub fn all<'a>(
    findings: &'a Findings,
    buckets: &[Bucket<'a>],
    annotations: &Annotations,
) -> Vec<CrashFile<'a>> {
    let mut entries = HashMap::<_, Vec<&Entry>>::new();
    for entry in findings.files.values() {
        entries.entry(entry.digest()).or_default().push(entry);
    }
    let mut new = |id, digest: &'a str, crashes: bool, earlier| {
        let crash = match findings.verdicts.get(digest) {
            Some(Verdict::Crashed { hash, rate }) if crashes => Some((&**hash, *rate)),
            _ => None,
        };
        let entries = crash.and_then(|_| entries.remove(&Some(digest)));
        CrashFile {
            id,
            digest,
            entries: entries.unwrap_or_default(),
            rank: 0,
            crash,
            earlier,
        }
    };
    let mut inherited = Vec::from_iter(findings.inherited.values().flat_map(|it| it.files()));
    inherited.sort_by_key(|it| it.file.rank);
    let (mut ids, mut claimed, mut files) = (HashSet::new(), HashSet::new(), Vec::new());
    for earlier @ Inherited { file, .. } in inherited {
        if ids.insert(&*file.id) {
            let crashes = file.retest == Retest::Crashes && claimed.insert(&file.digest);
            files.push(new(file.id.clone(), &file.digest, crashes, Some(earlier)));
        }
    }

    let digests = findings.verdicts.keys().filter(|it| !claimed.contains(it));
    let own = digests.map(|it| new(file_id(it, |id| ids.contains(id)), it, true, None));
    // A content that no path holds any more counts only if something depends on it.
    let is_wanted = |file: &CrashFile| {
        file.crash.is_some_and(|(hash, _)| {
            !file.entries.is_empty()
                || findings.settled.contains_key(&file.id)
                || annotations.first_written(&file.id).is_some()
                || findings.carried.contains(hash)
        })
    };
    let mut own: Vec<_> = own.filter(is_wanted).collect();
    // A new bug gets the id of the file that people see, which is known once the triage has finished.
    let examples: HashSet<_> = buckets.iter().map(Bucket::example).collect();
    let explained = findings.examples.values().filter(|it| it.session.is_some());
    let explained: HashSet<_> = explained.map(|it| &*it.digest).collect();
    own.sort_by_cached_key(|CrashFile { id, digest, .. }| {
        let shown = (
            !examples.contains(digest),
            !explained.contains(digest),
            *digest,
        );
        (
            findings.settled.get(id).copied().unwrap_or(usize::MAX),
            annotations.first_written(id).unwrap_or(u64::MAX),
            findings.is_finished.then_some(shown),
            findings.arrivals.get(*digest),
        )
    });
    files.extend(own);
    (files.iter_mut().enumerate()).for_each(|(rank, file)| file.rank = rank);
    files
}

/// By digest, for the files whose cause joins or splits buckets. `bucket` names a hash's bucket.
pub fn causes<'a>(
    findings: &'a Findings,
    bucket: impl Fn(&'a str) -> &'a str,
) -> HashMap<&'a str, usize> {
    let examples = Vec::from_iter(findings.examples.values());
    let repairs = |example: &'a Example| example.repairs.as_ref().map_or(&[][..], |it| &it.list);
    let tested = |owner: &&'a Example| {
        let row = |at: usize| {
            let on = |file: &&'a Example| {
                let tried = findings
                    .tried
                    .get(&file.digest)
                    .and_then(|it| it.get(&owner.digest)?.get(at).copied());
                // Two files may each have the same repair, although one goes on to another crash.
                let is_shared = || {
                    repairs(file)
                        .iter()
                        .any(|it| it.patch.is_like(&repairs(owner)[at].patch))
                };
                tried
                    .filter(|_| file.digest == owner.digest)
                    .or_else(|| is_shared().then_some(true))
                    .or(tried)
            };
            Vec::from_iter(examples.iter().map(on))
        };
        TestedFile {
            bucket: bucket(&owner.hash),
            repairs: Vec::from_iter((0..repairs(owner).len()).map(row)),
        }
    };
    let numbers = unflip_bug::causes(&Vec::from_iter(examples.iter().map(tested)));
    let known = examples
        .iter()
        .zip(numbers)
        .filter_map(|(it, number)| Some((&*it.digest, number?)));
    let known = HashMap::<_, _>::from_iter(known);
    let others = findings
        .tried
        .iter()
        .filter(|it| !findings.examples.contains_key(it.0));
    let others = others.filter_map(|(digest, tried)| {
        let mut stopping = tried.iter().filter(|it| it.1.contains(&true));
        Some((&**digest, *stopping.find_map(|it| known.get(&**it.0))?))
    });
    others.chain(known.clone()).collect()
}
