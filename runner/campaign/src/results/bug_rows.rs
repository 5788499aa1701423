//! A triage's bugs, for the JSON and all that is made from it.

use serde::Serialize;
use unflip_core::bisection::Bisection;
use unflip_core::class::CrashClass;
use unflip_core::explanation::{Explanation, Suspect, TrailStep};
use unflip_core::session::{Note, Status};
use unflip_core::verification::Verification;

use super::{ResultRow, text};
use crate::bugs::{Bug, FilesInBucket};
use crate::ledger::Folder;

#[derive(Debug, Serialize)]
pub struct BugRow {
    pub id: String,
    pub title: String,
    pub crash: String,
    pub distinction: Option<String>,
    pub class: Option<CrashClass>,
    /// `None` without a baseline, or where that cannot tell.
    pub new: Option<bool>,
    #[serde(flatten)]
    pub writing: Writing,
    /// The names of the bugs that it was joined from.
    pub other_names: Vec<String>,
    pub verdict: Option<String>,
    pub verification: Option<Verification>,
    /// The full hash of the commit that brought it in, once `unflip bisect` has found that.
    pub commit: Option<String>,
    pub bisections: Vec<Bisection>,
    /// The hashes of the buckets that hold its files, the one with most of them first.
    pub buckets: Vec<String>,
    /// How many of its files each of those holds.
    pub counts: Vec<usize>,
    pub count: usize,
    pub files: Vec<String>,
    /// Of its files in the first bucket.
    #[serde(flatten)]
    pub result: ResultRow,
    pub suspects: Vec<Suspect>,
    /// Whether the first suspect is more than a guess.
    pub sure: bool,
    /// Of one of its files.
    pub trail: Vec<TrailStep>,
    pub evidence: String,
    /// The one of `buckets` that has its oldest file, which new files do not change.
    #[serde(skip)]
    pub oldest_bucket: String,
    /// The result and the distinction of its files in each of the other buckets.
    #[serde(skip)]
    pub other_parts: Vec<(ResultRow, Option<String>)>,
    #[serde(skip)]
    pub explanation: Option<Explanation>,
}

/// What people wrote on a bug.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Writing {
    pub status: Status,
    /// `None` until someone gives it one.
    pub name: Option<String>,
    /// The oldest first.
    pub notes: Vec<Note>,
}

impl BugRow {
    /// `None` for a bug that has no file in this campaign.
    pub(super) fn new(
        bug: &Bug,
        verification: Option<Verification>,
        folder: &Folder,
    ) -> Option<Self> {
        let parts: Vec<&FilesInBucket> = bug
            .parts
            .iter()
            .filter(|it| it.entries().next().is_some())
            .collect();
        let mut results = parts
            .iter()
            .map(|it| (ResultRow::of_part(it, folder), it.distinction.clone()));
        let mut files: Vec<_> = bug.entries().map(|it| text(&it.path)).collect();
        files.sort();
        let mut names = bug.written.names().into_iter().map(String::from);
        let (result, distinction) = results.next()?;
        let bisections = &bug.written.bisections;
        Some(Self {
            commit: bisections
                .iter()
                .find(|it| !it.is_fix())
                .and_then(|it| it.commit.clone()),
            bisections: bisections.clone(),
            result,
            other_parts: results.collect(),
            oldest_bucket: parts
                .iter()
                .min_by_key(|it| it.files[0].rank)?
                .hash()
                .into(),
            id: bug.id().into(),
            title: bug.title(),
            crash: bug.crash(),
            distinction,
            class: bug.class.clone(),
            new: None,
            writing: Writing {
                status: bug.written.status,
                name: names.next(),
                notes: bug.written.numbered_notes(),
            },
            other_names: names.collect(),
            verdict: verification.as_ref().map(|it| it.state().replace(' ', "_")),
            verification,
            buckets: parts.iter().map(|it| it.hash().to_owned()).collect(),
            counts: parts.iter().map(|it| it.entries().count()).collect(),
            count: files.len(),
            files,
            sure: bug.culprit().is_some(),
            suspects: bug.suspects().to_vec(),
            trail: (bug.explanation.as_ref()).map_or(Vec::new(), |it| it.trail.clone()),
            explanation: bug.explanation.clone(),
            evidence: bug.evidence.clone(),
        })
    }
}
