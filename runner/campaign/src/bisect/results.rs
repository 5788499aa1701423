//! What a bisection found, as it is printed. `docs/bisect.md` lists the fields.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Serialize;
use unflip_core::bisection::{BisectOutcome, Bisection, Commit};
use unflip_session::report::words::counted;
use unflip_session::report::{bisection_lines, printable_line};

const SHOWN_SKIPS: usize = 10;

#[derive(Serialize)]
pub struct Bisections {
    /// The full hashes of the ends.
    pub good: String,
    pub bad: String,
    /// How many commits `bad` has that `good` lacks.
    pub commits: usize,
    /// By this command alone.
    pub builds: usize,
    pub finished: bool,
    pub bugs: Vec<BisectedBug>,
    pub skipped: Vec<SkippedCommit>,
}

#[derive(Serialize)]
pub struct BisectedBug {
    pub id: String,
    pub crash: String,
    /// Its crash files, and those of `same_hunk`.
    pub files: Vec<String>,
    /// The other bugs that come from the same hunk of the same commit. They may be one bug.
    pub same_hunk: Vec<SameHunk>,
    #[serde(flatten)]
    pub bisection: Bisection,
}

#[derive(Serialize)]
pub struct SameHunk {
    pub id: String,
    pub crash: String,
}

#[derive(Serialize)]
pub struct SkippedCommit {
    #[serde(flatten)]
    pub commit: Commit,
    pub reason: String,
    pub log: PathBuf,
}

/// Lists each bug under the first that comes from the same hunk, since they have one answer.
pub fn by_hunk(bugs: Vec<BisectedBug>) -> Vec<BisectedBug> {
    let (mut rows, mut places) = (Vec::<BisectedBug>::new(), HashMap::new());
    for bug in bugs {
        let place = bug
            .bisection
            .hunk()
            .map(|it| *places.entry(it).or_insert(rows.len()));
        match place.and_then(|it| rows.get_mut(it)) {
            Some(row) => {
                let BisectedBug {
                    id, crash, files, ..
                } = bug;
                row.files.extend(files);
                row.same_hunk.push(SameHunk { id, crash });
            }
            None => rows.push(bug),
        }
    }
    rows
}

impl BisectedBug {
    /// Whether the history said anything about it.
    pub fn is_answered(&self) -> bool {
        use BisectOutcome::*;
        matches!(self.bisection.outcome, Introduced | Fixed | AlreadyThere)
    }
}

impl Bisections {
    /// For a terminal.
    pub fn table(&self) -> String {
        let [bugs, commits, builds] = [
            (
                self.bugs.iter().map(|it| 1 + it.same_hunk.len()).sum(),
                "bug",
            ),
            (self.commits, "commit"),
            (self.builds, "build"),
        ]
        .map(|(count, noun)| counted(count as u64, noun));
        let mut lines = vec![format!("{bugs} in {commits}, with {builds}.")];
        for bug in &self.bugs {
            lines.extend([String::new(), format!("{}  {}", bug.id, bug.crash)]);
            lines.extend(
                bug.same_hunk
                    .iter()
                    .map(|it| format!("{}  {}", it.id, it.crash)),
            );
            lines.extend(
                bisection_lines(&bug.bisection)
                    .iter()
                    .map(|it| format!("    {it}")),
            );
        }
        if let Some(first) = self.skipped.first() {
            let count = counted(self.skipped.len() as u64, "commit");
            let folder = first.log.with_file_name("");
            lines.extend([
                String::new(),
                format!("Skipped {count}, with logs in {}:", folder.display()),
            ]);
        }
        for SkippedCommit { commit, reason, .. } in self.skipped.iter().take(SHOWN_SKIPS) {
            lines.extend([format!("  {commit}"), format!("    {reason}")]);
        }
        lines.iter().map(|it| printable_line(it) + "\n").collect()
    }
}
