//! A triage's bugs, for the JSON and for a terminal.

use serde::Serialize;
use unflip_core::class::CrashClass;
use unflip_core::explanation::{Suspect, TrailStep};
use unflip_session::report::words::counted;

use crate::bugs::Bug;

#[derive(Debug, Serialize)]
pub struct BugRow {
    pub title: String,
    pub class: Option<CrashClass>,
    /// The hashes of the buckets that hold its files, the one with most of them first.
    pub buckets: Vec<String>,
    /// How many of its files each of those holds.
    pub counts: Vec<usize>,
    pub files: Vec<String>,
    pub suspects: Vec<Suspect>,
    /// Of one of its files.
    pub trail: Vec<TrailStep>,
    pub evidence: String,
}

impl BugRow {
    pub(super) fn new(bug: &Bug) -> Self {
        let paths = bug
            .files()
            .map(|(entry, _)| entry.path.to_string_lossy().into_owned());
        let mut files: Vec<_> = paths.collect();
        files.sort();
        Self {
            title: bug.title(),
            class: bug.class.clone(),
            buckets: bug.parts.iter().map(|it| it.hash.to_owned()).collect(),
            counts: bug.parts.iter().map(|it| it.files.len()).collect(),
            files,
            suspects: bug.suspects().to_vec(),
            trail: bug
                .example
                .map_or(Vec::new(), |it| it.explanation.trail.clone()),
            evidence: bug.evidence(),
        }
    }

    /// `crash` says what a bucket's crash is called.
    pub(super) fn lines(&self, number: usize, crash: impl Fn(&str) -> String) -> Vec<String> {
        let files = |count: usize| counted(count as u64, "file");
        let mut lines = vec![format!(
            "Bug {number}, {}: {}",
            files(self.files.len()),
            self.title
        )];
        if let Some(suspect) = self.suspects.first() {
            let source = self
                .trail
                .get(suspect.step as usize)
                .and_then(|it| it.source.as_ref());
            lines.extend(source.map(|source| format!("    {source}")));
            lines.push(format!("  First suspect: {}", suspect.reason));
        }
        lines.extend(
            (self.class.iter()).map(|it| format!("  Class: {}. {}", it.label, it.evidence)),
        );
        lines.push(format!("  Evidence: {}", self.evidence));
        let buckets = self.buckets.iter().zip(&self.counts);
        lines.extend(
            buckets.map(|(hash, &count)| format!("  {hash}  {:>9}  {}", files(count), crash(hash))),
        );
        lines
    }
}
