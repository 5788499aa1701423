//! Why a bisection cannot go on. Trouble with one commit only has that commit skipped.

use std::io;
use std::path::PathBuf;

use crate::TriageError;

#[derive(Debug, thiserror::Error)]
pub enum BisectError {
    #[error("cannot run git: {0}; bisecting needs it on PATH")]
    NoGit(io::Error),
    #[error("run this in the git work tree of the program's source ({0})")]
    NoRepository(String),
    #[error("git failed: {0}")]
    Git(String),
    #[error("{0} {1:?} names no commit of this repository; `git log --oneline` lists them")]
    UnknownRevision(&'static str, String),
    #[error(
        "this is a shallow clone, and it lacks {0}; `git fetch --unshallow --tags` gets the rest"
    )]
    Shallow(String),
    #[error("--good and --bad have no history in common")]
    Unrelated,
    #[error(
        "--bad must be a later commit than --good; to find a fix, give a commit with the bug as \
         --good and a later one without it as --bad"
    )]
    WrongOrder,
    #[error("{end} cannot be tested: {why}; the whole log is {log:?}{tail}")]
    BrokenEnd {
        end: &'static str,
        why: String,
        log: PathBuf,
        tail: String,
    },
    #[error(
        "the build did not make {0:?}: it lies outside the work tree, and is the same at --good and \
         at --bad; name the program by its path from the top of the repository"
    )]
    SameProgram(PathBuf),
    #[error("cannot use the private work tree: {0}; TMPDIR says where it goes")]
    WorkTree(#[from] io::Error),
    #[error(transparent)]
    Triage(#[from] TriageError),
}
