//! What `unflip bisect` found out about one bug.

use serde::{Deserialize, Serialize};

use crate::explanation::Site;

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

    /// The same for the program with this digest. Another build's lines may have moved.
    pub fn for_build(mut self, digest: &str) -> Self {
        if self.build != digest {
            (self.lines, self.nearby) = Default::default();
        }
        self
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
