//! What holds a bug together and tells it from others, in words.

use std::collections::{BTreeMap, HashMap};

use unflip_core::explanation::Suspect;
use unflip_core::signature::Signature;
use unflip_session::report::words::counted;

use super::{Bug, FilesInBucket};
use crate::findings::Findings;

/// Why the bug's files are together, and apart from the others in its buckets.
pub fn evidence(bug: &Bug, findings: &Findings) -> String {
    let examples = || bug.parts.iter().flat_map(|it| &it.examples);
    let mut counts = BTreeMap::<_, u64>::new();
    for file in bug.parts.iter().flat_map(|it| &it.files) {
        let is_own = |digest: &String| examples().any(|it| it.digest == *digest);
        let mut trials = findings.tried.get(file.digest).into_iter().flatten();
        let basis = match findings.examples.get(file.digest) {
            Some(it) if it.explanation.failure.is_none() => (0, "explained"),
            _ if trials.any(|it| is_own(it.0) && it.1.contains(&true)) => (
                1,
                "stopped by a change to the program that stops an explained file",
            ),
            _ if file.earlier.is_some() => (2, "followed from the baseline"),
            _ => (3, "by stack alone"),
        };
        *counts.entry(basis).or_default() += file.entries.len().max(1) as u64;
    }
    let told =
        (counts.iter()).map(|((_, words), &count)| format!("{} {words}", counted(count, "file")));
    let mut text = Vec::from_iter(told).join("; ") + ".";
    if bug.has_evidence && bug.parts.len() > 1 {
        text += " One change to the program stops the explained files of its buckets.";
    }
    if bug.joined_from.is_some() {
        text += " Someone joined it from several bugs.";
    }
    if bug.files.iter().any(|it| it.presumed_hash().is_some()) {
        text += " It is taken for the baseline's bug by its signature, since none of that one's files could be run.";
    }
    let failure = examples().find_map(|it| it.explanation.failure.as_deref());
    if let Some(why) = failure.filter(|_| bug.explanation.is_none()) {
        text += &format!(" It could not be explained, since {why}.");
    }
    for hash in bug
        .parts
        .iter()
        .filter(|it| it.is_split)
        .map(FilesInBucket::hash)
    {
        text += &format!(" Bucket {hash} also has files of another bug.");
    }
    text
}

/// Gives each part whose crash reads like another's the first of these that only it has: its bug's
/// first suspect, a caller, the crash's detail, or else the name of a file.
pub fn distinguish(bugs: &mut [Bug]) {
    // Each is what must be unique, with the words for it. The first needs no words.
    let features = |culprit: Option<&Suspect>, part: &FilesInBucket| {
        let signature = part.stacks.first().map(|it| it.signature.clone());
        let Signature { frames, detail, .. } = signature.unwrap_or_default();
        let suspect = culprit.map(|it| format!("first suspect {}", it.site));
        let mut all = vec![(String::new(), None)];
        all.extend(suspect.map(|it| (it.clone(), Some(it))));
        let callers = frames.iter().enumerate();
        all.extend(callers.map(|(at, it)| (frames[..=at].join("\n"), Some(format!("from {it}")))));
        all.extend(detail.map(|it| (it.clone(), Some(it))));
        let crash = part.crash();
        all.into_iter()
            .map(move |(key, words)| ((crash.clone(), key), words))
    };
    let mut counts = HashMap::<_, usize>::new();
    for bug in &*bugs {
        for (key, _) in bug.parts.iter().flat_map(|it| features(bug.culprit(), it)) {
            *counts.entry(key).or_default() += 1;
        }
    }
    for bug in bugs {
        let culprit = bug.culprit().cloned();
        for part in &mut bug.parts {
            let unique = features(culprit.as_ref(), part).find(|it| counts[&it.0] == 1);
            let file = || Some(format!("as in {}", part.example().name()));
            part.distinction = unique.map_or_else(file, |it| it.1);
        }
    }
}
