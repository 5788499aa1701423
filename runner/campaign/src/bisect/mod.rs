//! Finds the commit that brought in each bug, or that fixed it.
//!
//! [`range`] says which commit a bug needs next. That is built in the private [`work_tree`], the
//! files of every bug that it can tell about are run on it, and [`trials`] keeps what they showed.
//! In the end [`changed_lines`] finds the commit's lines that the failing run executes.

mod changed_lines;
mod error;
mod git;
mod range;
mod results;
mod trials;
mod work_tree;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use error::BisectError;
use git::Repository;
use range::{CommitSpan, Standing};
pub use results::Bisections;
use results::{BisectedBug, SkippedCommit};
use trials::{CommitTrial, CommitTrials};
use unflip_bug::Occurrence;
use unflip_core::bisection::{BisectOutcome, Bisection, SHORT_HASH};
use unflip_session::report::printable;
use unflip_session::report::words::counted;
use unflip_target::exec::Cancel;
use unflip_target::util::digest;
use work_tree::WorkTree;

use crate::verify::SubjectBug;
use crate::{TriageError, TriageStage, Verify, Watcher};

/// How many commits of a range are described, and how many lines of a failed build are quoted.
const SHOWN: usize = 10;

pub struct Bisect {
    /// How the bugs' files are run. Its target is as the user gave it.
    pub verify: Verify,
    pub bugs: Vec<SubjectBug>,
    pub good: String,
    pub bad: String,
    /// For `sh`.
    pub build: String,
}

/// One bisection that is under way.
struct Bisector<'a> {
    bisect: &'a Bisect,
    user: &'a Repository,
    span: CommitSpan<'a>,
    tree: WorkTree<'a>,
    trials: CommitTrials,
    /// In the order of the bugs.
    standings: Vec<Standing>,
    builds: usize,
    stop: Arc<AtomicBool>,
    watcher: &'a dyn Watcher,
}

/// The runs on one commit are too many and too short to report.
struct Unwatched;

impl Watcher for Unwatched {
    fn progress(&self, _: TriageStage, _: usize, _: usize) {}
    fn notice(&self, _: &str) {}
}

impl Bisect {
    /// Stores what it finds with the bugs. Setting `stop` ends it with the ranges so far.
    pub fn run(
        &self,
        stop: Arc<AtomicBool>,
        watcher: &dyn Watcher,
    ) -> Result<Bisections, BisectError> {
        let user = &Repository::around_current_folder()?;
        let span = CommitSpan::new(user, &self.good, &self.bad)?;
        let Verify {
            target,
            ignores_fuzzer,
            confidence,
            outdir,
            ..
        } = &self.verify;
        let setup = format!("{:?}", (&self.build, target, ignores_fuzzer, confidence));
        let name = &digest::of(setup.as_bytes())[..SHORT_HASH];
        let trials = CommitTrials::open(outdir.join("bisect").join(name))?;
        let standings = self.bugs.iter().map(|it| span.standing(&it.id, &trials));
        let mut bisector = Bisector {
            standings: standings.collect::<Result<_, _>>()?,
            tree: WorkTree::new(user)?,
            bisect: self,
            builds: 0,
            user,
            span,
            trials,
            stop,
            watcher,
        };
        let finished = match bisector.search() {
            Err(_) if bisector.stop.load(Ordering::Relaxed) => false,
            searched => searched.map(|()| true)?,
        };
        let mut found = bisector.conclude(finished)?;
        let answered = found.bugs.iter().filter(|it| finished && it.is_answered());
        (self.verify.subject)
            .store_bisections(&Vec::from_iter(answered.map(|it| (&*it.id, &it.bisection))))?;
        found.bugs = results::by_hunk(found.bugs);
        Ok(found)
    }
}

impl Bisector<'_> {
    fn search(&mut self) -> Result<(), BisectError> {
        while let Some(first) = self.standings.iter().find(|it| it.next.is_some()) {
            let commit = first.next.clone().unwrap_or_default();
            // An end, a merge base or the start of a branch is in no range, and any bug may need it.
            let is_for_all = !first.candidates.contains(&commit);
            let is_served = |it: &Standing| {
                it.next.is_some() && (is_for_all || it.candidates.contains(&commit))
            };
            let served = Vec::from_iter(
                (0..self.standings.len()).filter(|&it| is_served(&self.standings[it])),
            );
            let ids = Vec::from_iter(served.iter().map(|&it| self.bisect.bugs[it].id.clone()));

            let left = self.builds_left();
            (self.watcher).progress(TriageStage::Building, self.builds, self.builds + left);
            self.watcher.notice(&format!(
                "building {commit:.SHORT_HASH$} for {}; about {} left",
                counted(ids.len() as u64, "bug"),
                counted(left as u64, "build")
            ));
            let trial = self.try_commit(&commit, &ids)?;
            self.builds += 1;
            self.check_end(&commit, &trial)?;
            self.trials.add(&commit, trial)?;
            for (&at, id) in served.iter().zip(&ids) {
                self.standings[at] = self.span.standing(id, &self.trials)?;
            }
        }
        Ok(())
    }

    /// Bugs that have one range are taken to stay together.
    fn builds_left(&self) -> usize {
        let steps = |count: usize| count.next_power_of_two().ilog2() as usize;
        let left = |it: &Standing| match (it.next.as_ref()?, it.candidates.len()) {
            (end, 0) => Some((
                end.clone(),
                steps(self.span.count) + 1 + usize::from(*end == self.span.bad),
            )),
            (next, count) => Some((next.clone(), steps(count).max(1))),
        };
        let ranges: BTreeSet<_> = self.standings.iter().filter_map(left).collect();
        ranges.iter().map(|it| it.1).sum()
    }

    /// Builds `commit`, and runs the files of the `bugs` on it.
    fn try_commit(&self, commit: &str, bugs: &[String]) -> Result<CommitTrial, BisectError> {
        let Bisect { verify, build, .. } = self.bisect;
        let (cancel, mut log) = (Cancel::on([&self.stop]), self.trials.new_log(commit)?);
        let failed = |why: String| {
            Ok(CommitTrial {
                failure: Some(why),
                ..CommitTrial::default()
            })
        };
        match self.tree.check_out(commit) {
            Err(BisectError::Git(cause)) => {
                writeln!(log, "{cause}")?;
                return failed(
                    "git cannot check it out; a submodule or a partial clone may lack its objects"
                        .into(),
                );
            }
            checked_out => checked_out?,
        }
        let status = self.tree.build(build, log.try_clone()?, &cancel)?;
        cancel.check().map_err(TriageError::from)?;
        if status != 0 {
            return failed(format!("the build failed with status {status}"));
        }
        let (target, top) = (self.tree.target(&verify.target), &self.tree.private.0);
        let lists_lines = commit == self.span.bad;
        let found =
            match verify.occurrences(&target, bugs, lists_lines, self.stop.clone(), &Unwatched) {
                Err(error) if error.is_missing_program() => {
                    writeln!(log, "unflip: {error}")?;
                    return failed(format!(
                        "the build did not make {:?}",
                        verify.target.command[0]
                    ));
                }
                found => found?,
            };
        for (bug, mut lines) in found.executed {
            for file in lines.iter_mut().filter_map(|it| it.file.as_mut()) {
                let inside = Path::new(file).strip_prefix(top).unwrap_or(file.as_ref());
                *file = inside
                    .components()
                    .collect::<std::path::PathBuf>()
                    .to_string_lossy()
                    .into();
            }
            self.trials.store_executed(commit, &bug, &lines)?;
        }
        for (bug, occurrence) in &found.bugs {
            match occurrence {
                Occurrence::Present => writeln!(log, "unflip: bug {bug} is present")?,
                Occurrence::Absent(exits) => {
                    writeln!(log, "unflip: bug {bug}: the statuses are {:?}", exits.files)?
                }
                Occurrence::Unknown(why) => writeln!(log, "unflip: bug {bug}: {why}")?,
            }
        }
        let is_inside =
            |word: &std::ffi::OsString| top.join(word).starts_with(top) && top.join(word).exists();
        Ok(CommitTrial {
            failure: None,
            bugs: found.bugs,
            outside: (!target.command.iter().any(is_inside)).then_some(found.build),
        })
    }

    /// Trouble at an end is far likelier to lie in the command than in the commit.
    fn check_end(&self, commit: &str, trial: &CommitTrial) -> Result<(), BisectError> {
        let CommitSpan { good, bad, .. } = &self.span;
        if let Some(why) = trial
            .failure
            .clone()
            .filter(|_| commit == good || commit == bad)
        {
            let log = self.trials.log_path(commit);
            let text = printable(&String::from_utf8_lossy(&fs::read(&log)?));
            let last = text
                .lines()
                .skip(text.lines().count().saturating_sub(SHOWN));
            return Err(BisectError::BrokenEnd {
                end: if commit == bad { "--bad" } else { "--good" },
                tail: last.map(|it| format!("\n    {it:.300}")).collect(),
                why,
                log,
            });
        }
        let is_same = |it: &CommitTrial| {
            it.outside.is_some() && (&it.outside, &it.bugs) == (&trial.outside, &trial.bugs)
        };
        match commit == good && self.trials.get(bad).is_some_and(is_same) {
            true => Err(BisectError::SameProgram(
                self.bisect.verify.target.command[0].clone().into(),
            )),
            false => Ok(()),
        }
    }

    fn conclude(&self, finished: bool) -> Result<Bisections, BisectError> {
        let CommitSpan { good, bad, .. } = &self.span;
        let (mut bugs, mut skipped, mut has_bad) = (Vec::new(), BTreeMap::new(), false);
        for (bug, standing) in self.bisect.bugs.iter().zip(&self.standings) {
            let candidates = &standing.candidates;
            let commit = candidates
                .first()
                .filter(|_| candidates.len() == 1 && standing.next.is_none());
            let is_introduced = finished && standing.outcome == BisectOutcome::Introduced;
            let [lines, nearby] = match commit
                .filter(|_| is_introduced)
                .zip(self.trials.executed(bad, &bug.id))
            {
                Some((commit, executed)) => {
                    if !std::mem::replace(&mut has_bad, true) {
                        self.tree.check_out(bad)?;
                    }
                    changed_lines::find(self.user, &self.tree.private, commit, &executed)?
                }
                None => Default::default(),
            };
            let described = candidates
                .iter()
                .take(SHOWN)
                .map(|it| self.user.describe(it));
            bugs.push(BisectedBug {
                id: bug.id.clone(),
                crash: bug.crash.clone(),
                files: bug.files.clone(),
                same_hunk: Vec::new(),
                bisection: Bisection {
                    outcome: standing.outcome,
                    answer: standing.answer.clone(),
                    commit: commit.cloned(),
                    candidates: candidates.clone(),
                    commits: described.collect::<Result<_, _>>()?,
                    build: self.bisect.verify.subject.program_digest().into(),
                    lines,
                    nearby,
                },
            });
            for commit in &self.span.all {
                let occurrence = self.trials.occurrence(commit, &bug.id);
                if let Some(Occurrence::Unknown(why)) =
                    occurrence.map(|it| it.beside(&standing.sound))
                {
                    skipped.entry(commit).or_insert(why);
                }
            }
        }
        if finished {
            let has_doubt = !bugs.iter().all(BisectedBug::is_answered);
            (self.trials).forget(|commit, trial| {
                trial.failure.is_some() || has_doubt && (commit == good || commit == bad)
            });
        }
        let skipped = self
            .span
            .all
            .iter()
            .filter_map(|it| Some((it, skipped.remove(it)?)));
        let describe = |(commit, reason): (&String, String)| {
            Ok(SkippedCommit {
                commit: self.user.describe(commit)?,
                log: self.trials.log_path(commit),
                reason,
            })
        };
        Ok(Bisections {
            good: good.clone(),
            bad: bad.clone(),
            commits: self.span.count,
            builds: self.builds,
            finished,
            skipped: skipped.map(describe).collect::<Result<_, BisectError>>()?,
            bugs,
        })
    }
}
