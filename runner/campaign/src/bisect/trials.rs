//! What each commit's build has shown. It is kept on disk, so that a bisection can be resumed.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unflip_bug::Occurrence;
use unflip_core::explanation::Site;

use crate::TriageError;
use crate::fuzzers::{children, name_of};
use crate::verify::write_here;

#[derive(Default, Serialize, Deserialize)]
pub struct CommitTrial {
    /// Why there is no program to run.
    pub failure: Option<String>,
    /// By the ids of the bugs that were run.
    pub bugs: BTreeMap<String, Occurrence>,
    /// A digest of the program and of what it loaded, if the program lies outside the work tree.
    pub outside: Option<String>,
}

/// The trials that were made with one build command and one way to run the program.
pub struct CommitTrials {
    pub folder: PathBuf,
    by_commit: HashMap<String, CommitTrial>,
}

impl CommitTrials {
    /// A trial that cannot be read is made again.
    pub fn open(folder: PathBuf) -> Result<Self, TriageError> {
        fs::create_dir_all(&folder).map_err(TriageError::writing(&folder))?;
        let read = |path: PathBuf| {
            let commit = name_of(&path).strip_suffix(".json")?.to_owned();
            let json = path.is_file().then(|| fs::read(&path))?.ok()?;
            Some((commit, serde_json::from_slice(&json).ok()?))
        };
        let by_commit = children(&folder).into_iter().filter_map(read).collect();
        Ok(Self { folder, by_commit })
    }

    pub fn get(&self, commit: &str) -> Option<&CommitTrial> {
        self.by_commit.get(commit)
    }

    /// `None` until the commit has been built and the bug's files have been run on it.
    pub fn occurrence(&self, commit: &str, bug: &str) -> Option<Occurrence> {
        let trial = self.get(commit)?;
        let failure = trial.failure.clone().map(Occurrence::Unknown);
        failure.or_else(|| trial.bugs.get(bug).cloned())
    }

    /// Keeps what is known of other bugs at that commit.
    pub fn add(&mut self, commit: &str, mut trial: CommitTrial) -> Result<(), TriageError> {
        for (bug, occurrence) in self.by_commit.remove(commit).unwrap_or_default().bugs {
            trial.bugs.entry(bug).or_insert(occurrence);
        }
        write(&self.folder.join(format!("{commit}.json")), &trial)?;
        self.by_commit.insert(commit.into(), trial);
        Ok(())
    }

    /// Has the next bisection build these commits again, since the user may mend what was wrong.
    pub fn forget(&self, is_doubtful: impl Fn(&str, &CommitTrial) -> bool) {
        for (commit, _) in self.by_commit.iter().filter(|it| is_doubtful(it.0, it.1)) {
            drop(fs::remove_file(self.folder.join(format!("{commit}.json"))));
        }
    }

    pub fn log_path(&self, commit: &str) -> PathBuf {
        self.folder.join(format!("{commit}.log"))
    }

    pub fn new_log(&self, commit: &str) -> Result<File, TriageError> {
        let path = self.log_path(commit);
        drop(fs::remove_file(&path));
        let log = File::options().append(true).create_new(true).open(&path);
        log.map_err(TriageError::writing(&path))
    }

    pub fn executed_path(&self, commit: &str, bug: &str) -> PathBuf {
        // The id comes from a ledger, which must not choose a path.
        self.folder
            .join(format!("{commit}-{}.lines", bug.replace('/', "_")))
    }

    pub fn store_executed(
        &self,
        commit: &str,
        bug: &str,
        lines: &[Site],
    ) -> Result<(), TriageError> {
        write(&self.executed_path(commit, bug), &lines)
    }

    /// The lines that the bug's failing run executes at `commit`, if they were listed.
    pub fn executed(&self, commit: &str, bug: &str) -> Option<Vec<Site>> {
        let path = self.executed_path(commit, bug);
        serde_json::from_slice(&path.is_file().then(|| fs::read(path))?.ok()?).ok()
    }
}

fn write(path: &Path, value: &impl Serialize) -> Result<(), TriageError> {
    let json = serde_json::to_vec(value).map_err(|it| TriageError::writing(path)(it.into()))?;
    write_here(path, &json)
}
