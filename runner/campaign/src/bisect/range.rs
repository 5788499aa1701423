//! Narrows the range of one bug as far as the trials so far allow, as `git bisect` would.
//!
//! It keeps no state but the trials. So a build that was made for one bug serves every other, and a
//! bisection that is resumed comes to the same point without building anything.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use unflip_bug::{CommitChoice, ExitStatuses, Occurrence, next_commit};
use unflip_core::bisection::{BisectOutcome, SHORT_HASH};
use unflip_session::report::words::number;

use super::BisectError;
use super::git::Repository;
use super::trials::CommitTrials;

/// Commits, each with how many a test of it rules out. The first is the latest.
type WeighedRange = Rc<[(String, usize)]>;

/// The two ends, and the commits between them.
pub struct CommitSpan<'a> {
    repository: &'a Repository,
    pub good: String,
    pub bad: String,
    /// The merge bases, which are just `good` if that is an ancestor of `bad`.
    bases: Vec<String>,
    /// How many commits `bad` has that `good` lacks.
    pub count: usize,
    /// Those, the latest first, and then the merge bases.
    pub all: Vec<String>,
    /// By the arguments that git was given.
    ranges: RefCell<HashMap<String, WeighedRange>>,
}

/// Where the search for one bug stands.
#[derive(Default)]
pub struct Standing {
    /// The commit to build next. Without one, the search is over.
    pub next: Option<String>,
    pub outcome: BisectOutcome,
    /// The latest first. There are none while an end is being checked.
    pub candidates: Vec<String>,
    pub answer: String,
    /// How a build without the bug exits.
    pub sound: ExitStatuses,
}

impl Standing {
    fn needs(commit: &str) -> Self {
        Self {
            next: Some(commit.into()),
            answer: "The ends have not been checked yet.".into(),
            ..Self::default()
        }
    }

    fn ended(outcome: BisectOutcome, answer: String) -> Self {
        Self {
            outcome,
            answer,
            ..Self::default()
        }
    }
}

impl<'a> CommitSpan<'a> {
    pub fn new(repository: &'a Repository, good: &str, bad: &str) -> Result<Self, BisectError> {
        let good = repository.resolve("--good", good)?;
        let bad = repository.resolve("--bad", bad)?;
        // Git fails if there is none.
        let bases = repository.list(&["merge-base", "--all", &good, &bad], '\n');
        let bases = bases.unwrap_or_default();
        let older = std::slice::from_ref(&good);
        // Where a shallow clone's history is cut off, a commit seems to have no parents.
        if repository.is_shallow()
            && !repository
                .range(&["--max-parents=0"], &bad, older)?
                .is_empty()
        {
            return Err(BisectError::Shallow(
                "some commits between --good and --bad".into(),
            ));
        } else if bases.is_empty() {
            return Err(BisectError::Unrelated);
        } else if bases.contains(&bad) {
            return Err(BisectError::WrongOrder);
        }
        let between = repository.range(&[], &bad, older)?;
        Ok(Self {
            count: between.len(),
            all: [between, bases.clone()].concat(),
            ranges: RefCell::default(),
            repository,
            good,
            bad,
            bases,
        })
    }

    fn range(
        &self,
        flags: &[&str],
        tip: &str,
        older: &[String],
    ) -> Result<WeighedRange, BisectError> {
        let key = format!("{flags:?} {tip} {older:?}");
        if let Some(known) = self.ranges.borrow().get(&key) {
            return Ok(known.clone());
        }
        let range = WeighedRange::from(self.repository.weighed_range(flags, tip, older)?);
        self.ranges.borrow_mut().insert(key, range.clone());
        Ok(range)
    }

    pub fn standing(&self, bug: &str, trials: &CommitTrials) -> Result<Standing, BisectError> {
        use BisectOutcome::*;
        use Occurrence::*;

        // An earlier bisection may have built this commit as one in the middle, and listed no lines.
        let is_whole =
            |it: &Occurrence| *it != Present || trials.executed_path(&self.bad, bug).is_file();
        let Some(at_bad) = trials.occurrence(&self.bad, bug).filter(is_whole) else {
            return Ok(Standing::needs(&self.bad));
        };
        let Some(at_good) = trials.occurrence(&self.good, bug) else {
            return Ok(Standing::needs(&self.good));
        };
        let (outcome, sound) = match (at_good, at_bad) {
            (Absent(sound), Present) => (Introduced, sound),
            // A later commit may still prove to be without the bug.
            (Unknown(_), Present) => (Introduced, ExitStatuses::default()),
            (Present, Absent(sound)) => (Fixed, sound),
            (Present, Present) => {
                let answer = "It is already there at --good; name an older commit.";
                return Ok(Standing::ended(AlreadyThere, answer.into()));
            }
            (Absent(_), Absent(_)) => {
                let answer = "Neither --good nor --bad shows it. Check that --build gives the flags of the \
                    build that failed, and that the bug is not in uncommitted changes.";
                return Ok(Standing::ended(NotReproduced, answer.into()));
            }
            (_, Unknown(why)) => {
                return Ok(Standing::ended(
                    Untested,
                    format!("--bad cannot be tested: {why}."),
                ));
            }
            (Unknown(why), Absent(_)) => {
                let answer = format!("--bad does not show it, and --good cannot be tested: {why}.");
                return Ok(Standing::ended(Untested, answer));
            }
        };
        let narrowing = Narrowing {
            span: self,
            trials,
            bug,
            outcome,
            sound,
        };
        narrowing.run()
    }
}

/// The search for one bug whose ends differ.
struct Narrowing<'a> {
    span: &'a CommitSpan<'a>,
    trials: &'a CommitTrials,
    bug: &'a str,
    outcome: BisectOutcome,
    sound: ExitStatuses,
}

/// Which end a commit is like, in the terms of `git bisect`.
#[derive(Clone, Copy, PartialEq)]
enum Era {
    Old,
    New,
    Skipped,
    Untried,
}

impl Narrowing<'_> {
    fn era(&self, commit: &str) -> Era {
        let occurrence = self.trials.occurrence(commit, self.bug);
        match occurrence.map(|it| it.beside(&self.sound)) {
            None => Era::Untried,
            Some(Occurrence::Unknown(_)) => Era::Skipped,
            Some(it) if (it == Occurrence::Present) == (self.outcome == BisectOutcome::Fixed) => {
                Era::Old
            }
            Some(_) => Era::New,
        }
    }

    fn run(&self) -> Result<Standing, BisectError> {
        let CommitSpan {
            repository, bases, ..
        } = self.span;
        for base in bases {
            let (outcome, state) = match (self.era(base), self.outcome) {
                (Era::Untried, _) => return Ok(Standing::needs(base)),
                (Era::New, BisectOutcome::Fixed) => (BisectOutcome::Untested, "not yet"),
                (Era::New, _) => (BisectOutcome::AlreadyThere, "already"),
                _ => continue,
            };
            let answer = format!(
                "It is {state} there at {base:.SHORT_HASH$}, where the branch of --good forks from that of --bad."
            );
            return Ok(Standing::ended(outcome, answer));
        }
        let mut standing = self.narrow(&[])?;
        // A branch that forked before --good may have been like --bad all along, as one that forked
        // before a bug came in never had it. Git would blame that branch, so its start is tested too.
        if let (None, Some(first)) = (&standing.next, standing.candidates.last())
            && !bases.iter().any(|it| repository.is_ancestor(it, first))
        {
            let parents = repository.parents(first)?;
            if parents.iter().any(|it| self.era(it) == Era::New) {
                return self.narrow(&["--ancestry-path"]);
            }
            standing.next = parents.into_iter().find(|it| self.era(it) == Era::Untried);
        }
        Ok(standing)
    }

    fn narrow(&self, flags: &[&str]) -> Result<Standing, BisectError> {
        let span = self.span;
        let (mut tip, mut older) = (span.bad.clone(), span.bases.clone());
        let range = loop {
            let range = span.range(flags, &tip, &older)?;
            let known = range.iter().skip(1).map(|it| (it, self.era(&it.0)));
            let known = known.filter(|it| matches!(it.1, Era::Old | Era::New));
            match known.max_by_key(|(commit, _)| commit.1) {
                Some((commit, Era::New)) => tip = commit.0.clone(),
                Some((commit, _)) => older.push(commit.0.clone()),
                None => break range,
            }
        };
        let choices = range.iter().skip(1).map(|(hash, distance)| CommitChoice {
            distance: *distance,
            is_skipped: self.era(hash) == Era::Skipped,
        });
        let next = next_commit(&Vec::from_iter(choices)).map(|at| range[at + 1].0.clone());
        let mut candidates = Vec::from_iter(range.iter().map(|it| it.0.clone()));
        // A skipped end is only assumed to be old, until a later commit has proved to be.
        let is_open = |base: &&String| {
            let mut proved = older[span.bases.len()..].iter();
            self.era(base) == Era::Skipped
                && !proved.any(|it| span.repository.is_ancestor(base, it))
        };
        let open = Vec::from_iter(span.bases.iter().filter(is_open).cloned());
        let verb = match self.outcome {
            BisectOutcome::Fixed => "fixed it",
            _ => "brought it in",
        };
        let count = number((candidates.len() + open.len()) as u64);
        let answer = match (&next, &open[..], &candidates[..]) {
            (Some(_), ..) => format!("One of {count} commits {verb}; the search has not ended."),
            (_, [_, ..], _) => format!(
                "One of {count} commits {verb}, or an older one did: all but the latest were skipped."
            ),
            (.., [only]) => format!("Commit {only:.SHORT_HASH$} {verb}."),
            _ => format!("One of {count} commits {verb}: all but the latest were skipped."),
        };
        candidates.extend(open);
        Ok(Standing {
            outcome: self.outcome,
            sound: self.sound.clone(),
            next,
            candidates,
            answer,
        })
    }
}
