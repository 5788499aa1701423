//! A campaign's rows in the page's list, as far as the ledger knows them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use unflip_core::wire::{BucketLabel, BugLabel, Listing};

use super::annotations::Topic;
use super::bugs::{Bug, Part, bugs};
use super::findings::{Bucket, Findings};
use super::ledger::Folder;
use super::record::Attempt;

#[derive(Clone)]
pub struct Row {
    pub topic: Topic,
    /// The name of its folder in `sessions`.
    pub session: Option<String>,
    /// Whether `listing` has the result of that session, which then need not be read.
    pub has_result: bool,
    pub listing: Listing,
}

/// In the order of their classes. Where the triage has found bugs, they come bug by bug, and a bucket once for
/// each of its bugs.
pub fn rows(folder: &Folder, findings: &Findings) -> Vec<Row> {
    let buckets = findings.buckets();
    let whole = |bucket| bucket_row(folder, findings, bucket);
    let by_hash: HashMap<_, _> = buckets.iter().map(|it| (it.hash(), it)).collect();
    let mut rows = Vec::new();
    for (number, bug) in (1..).zip(bugs(findings, &buckets)) {
        for part in &bug.parts {
            let bucket = by_hash[part.hash];
            let mut row = part_row(folder, part, bucket, whole(bucket));
            row.listing.count = Some(part.files.len() as u32);
            row.listing.class = part.class.clone().or(row.listing.class);
            row.listing.bug = Some(label(number, &bug));
            rows.push(row);
        }
    }
    if rows.is_empty() {
        rows.extend(buckets.iter().map(whole));
    }
    let mut apart = HashMap::<String, HashSet<String>>::new();
    for Row { topic, .. } in rows.iter().filter(|it| it.topic.cause.is_some()) {
        let digests = apart.entry(topic.hashes[0].clone()).or_default();
        digests.extend(topic.digests.iter().cloned());
    }
    for Row { topic, listing, .. } in &mut rows {
        if let Some(digests) = apart
            .get(&topic.hashes[0])
            .filter(|_| topic.cause.is_none())
        {
            topic.digests.clone_from(digests);
        }
        listing.bucket.get_or_insert_default().id = topic.id();
    }
    rows
}

fn label(number: u32, bug: &Bug) -> BugLabel {
    BugLabel {
        number,
        title: bug.title(),
        reason: bug.suspects().first().map(|it| it.reason.clone()),
        evidence: bug.evidence(),
    }
}

fn bucket_row(folder: &Folder, findings: &Findings, bucket: &Bucket) -> Row {
    // A session that failed still shows the crash, and says why.
    let mut attempts = bucket.best().into_iter().chain(bucket.attempts.clone());
    let attempt = attempts.find(|it| folder.session(&it.session).is_dir());
    let result = attempt.and_then(Attempt::minimized);
    let stack = bucket.hashes.iter().find_map(|&it| findings.stacks.get(it));
    let unminimized = "not minimized yet; run `unflip triage` with a --per-bucket above 0";
    let waiting = "not minimized yet; the triage has not come to it";
    let problem = match findings.is_finished {
        true => unminimized,
        false => waiting,
    };
    Row {
        topic: Topic::bucket(bucket.hashes.clone()),
        session: attempt.map(|it| it.session.clone()),
        has_result: result.is_some(),
        listing: Listing {
            id: attempt.map_or(bucket.hash(), |it| &it.session).to_owned(),
            name: file_name(attempt.map_or(&bucket.files[0].0.path, |it| &it.file)),
            finished: (result.and_then(|it| it.stop_reason)).is_some_and(|it| it.is_finished()),
            hash: Some(bucket.hash().to_owned()),
            crash: stack.map(|it| it.signature.headline()),
            class: bucket.class.clone(),
            start_bits: result.map_or(0, |it| it.start_bits),
            bits: result.map_or(0, |it| it.bits),
            count: Some(bucket.files.len() as u32),
            problem: attempt.is_none().then(|| problem.into()),
            bucket: Some(BucketLabel::default()),
            ..Listing::default()
        },
    }
}

/// A cause that shares its bucket shows a session of its own, if it has one.
fn part_row(folder: &Folder, part: &Part, bucket: &Bucket, mut row: Row) -> Row {
    let examples = part.examples.iter().filter(|_| part.is_split);
    let mut sessions = examples.filter_map(|it| Some((it, it.session.as_ref()?)));
    let own = sessions.find(|(_, id)| folder.session(id).is_dir());
    if let Some((example, id)) = own.filter(|(_, id)| row.session.as_ref() != Some(id)) {
        if bucket.attempts.iter().all(|it| it.session != *id) {
            row.topic.cause = Some(example.digest.clone());
            let digests = part.files.iter().filter_map(|it| it.0.digest());
            row.topic.digests = digests.map(str::to_owned).collect();
        }
        (row.session, row.has_result) = (Some(id.clone()), false);
        row.listing.id.clone_from(id);
    }
    row
}

fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
