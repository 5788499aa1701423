//! What `unflip bisect` found out about one bug.

use serde::{Deserialize, Serialize};

use crate::explanation::{Lead, Site, StepRole};

/// How many hex digits of a commit's hash people are shown.
pub const SHORT_HASH: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Bisection {
    pub outcome: BisectOutcome,
    /// The outcome in a sentence.
    pub answer: String,
    /// The full hash of the commit that brought the bug in or fixed it, if only one can have.
    pub commit: Option<String>,
    /// The full hashes of all that can have, the latest first.
    pub candidates: Vec<String>,
    /// The first few of the candidates.
    pub commits: Vec<Commit>,
    /// The lines that `commit` changed and that the crashing run executes, the likeliest first.
    pub lines: Vec<ChangedLine>,
    /// The executed lines next to its other changes, such as lines that it removed.
    pub nearby: Vec<ChangedLine>,
    /// The SHA-256 of the program that was triaged. The line numbers hold only for that build.
    pub build: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum BisectOutcome {
    Introduced,
    Fixed,
    /// It is older than the commits that were searched.
    AlreadyThere,
    /// Neither end shows it.
    NotReproduced,
    #[default]
    Untested,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Commit {
    pub hash: String,
    /// When it was written, as YYYY-MM-DD.
    pub date: String,
    pub author: String,
    pub subject: String,
}

/// A line as it stands in the work tree from which the bisection was run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChangedLine {
    #[serde(flatten)]
    pub site: Site,
    /// The text of the line.
    pub source: String,
    /// The path and first line, in the commit, of the change that it belongs to.
    pub hunk: String,
}

impl Bisection {
    /// Whether this names the commit that fixed the bug. A bug keeps one bisection of each sort.
    pub fn is_fix(&self) -> bool {
        self.outcome == BisectOutcome::Fixed
    }

    /// A few words for a table.
    pub fn label(&self) -> String {
        let commits = match &self.commit {
            Some(hash) => format!("{hash:.SHORT_HASH$}"),
            None => format!("1 of {}", self.candidates.len()),
        };
        match self.outcome {
            BisectOutcome::Introduced => commits,
            BisectOutcome::Fixed => format!("fixed by {commits}"),
            BisectOutcome::AlreadyThere => "older than --good".into(),
            BisectOutcome::NotReproduced => "not reproduced".into(),
            BisectOutcome::Untested => "untested".into(),
        }
    }

    /// The commit and the hunk of its likeliest line. Bugs that share both may be one bug.
    pub fn hunk(&self) -> Option<String> {
        let first = self.lines.first().or(self.nearby.first())?;
        Some(format!("{} {}", self.commit.as_ref()?, first.hunk))
    }

    /// Its changed lines that the failing run executes, or if there are none, those next to its changes.
    pub fn leads(&self) -> Vec<Lead> {
        let (lines, change) = match self.lines.is_empty() {
            false => (&self.lines, "changed this line"),
            true => (&self.nearby, "changed or removed lines next to this one"),
        };
        let is_sure = lines
            .iter()
            .all(|it| it.site.function == lines[0].site.function);
        let commit = self.label();
        let lead = |line: &ChangedLine| Lead {
            site: line.site.clone(),
            role: StepRole::Changed,
            reason: format!(
                "Commit {commit}, which brought the bug in, {change}, and the failing run executes it."
            ),
            source: Some(line.source.clone()),
            is_sure,
            rank: 0,
        };
        lines.iter().map(lead).collect()
    }

    /// Drops its lines unless they are of the program with this digest. Another build's may have moved.
    pub fn keep_to_build(&mut self, digest: &str) {
        if self.build != digest {
            (self.lines, self.nearby) = Default::default();
        }
    }
}

impl std::fmt::Display for Commit {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self {
            hash,
            date,
            author,
            subject,
        } = self;
        write!(out, "{hash:.SHORT_HASH$}  {date}  {author}: {subject}")
    }
}
