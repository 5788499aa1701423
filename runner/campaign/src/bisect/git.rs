//! Asking git about history. Every command here only reads.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use unflip_core::bisection::Commit;

use super::BisectError;

/// A hook or `git bisect run` sets these, and they would lead any git back to the user's repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];
/// The user's settings must not run anything in the private work tree, or change what git prints.
const SETTINGS: [&str; 6] = [
    "submodule.active=.",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
    "log.showSignature=false",
    "color.ui=false",
];

/// A command for `folder` that knows of no other repository, and that Ctrl-C does not reach.
pub fn command_in(folder: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    (command.current_dir(folder).env("PWD", folder))
        .stdin(Stdio::null())
        .process_group(0);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// The top of a work tree.
pub struct Repository(pub PathBuf);

impl Repository {
    pub fn around_current_folder() -> Result<Self, BisectError> {
        match Self(std::env::current_dir()?).path(&["rev-parse", "--show-toplevel"]) {
            Err(BisectError::Git(cause)) => Err(BisectError::NoRepository(cause)),
            top => top.map(Self),
        }
    }

    pub fn output(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>, BisectError> {
        let mut git = command_in(&self.0, "git");
        git.env("GIT_NO_LAZY_FETCH", "1").arg("--no-optional-locks");
        git.args(SETTINGS.iter().flat_map(|it| ["-c", it]));
        let output = git.args(arguments).output().map_err(BisectError::NoGit)?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(BisectError::Git(format!("{:.500}", complaint.trim()))),
        }
    }

    /// What the command prints, in the pieces that end with `end`.
    pub fn list(&self, arguments: &[&str], end: char) -> Result<Vec<String>, BisectError> {
        let output = self.output(arguments)?;
        let text = String::from_utf8_lossy(&output);
        Ok(text.split_terminator(end).map(Into::into).collect())
    }

    pub fn path(&self, arguments: &[&str]) -> Result<PathBuf, BisectError> {
        let output = self.output(arguments)?;
        Ok(OsStr::from_bytes(output.strip_suffix(b"\n").unwrap_or(&output)).into())
    }

    pub fn is_shallow(&self) -> bool {
        (self.output(&["rev-parse", "--is-shallow-repository"])).is_ok_and(|it| it == b"true\n")
    }

    /// The full hash of the commit that the user has named with `flag`.
    pub fn resolve(&self, flag: &'static str, name: &str) -> Result<String, BisectError> {
        let resolve = |name: &str| {
            let found = self.list(&["rev-parse", "--verify", "--end-of-options", name], '\n');
            found.ok()?.pop().filter(|it| !it.starts_with('^'))
        };
        // In two steps, since a name such as `:/text` would take in the suffix.
        let commit = resolve(name).and_then(|it| resolve(&format!("{it}^{{commit}}")));
        commit.ok_or_else(|| match self.is_shallow() {
            true => BisectError::Shallow(format!("{flag} {name:?}")),
            false => BisectError::UnknownRevision(flag, name.into()),
        })
    }

    /// `git rev-list` of the commits that `tip` has and none of `older` does.
    pub fn range(
        &self,
        flags: &[&str],
        tip: &str,
        older: &[String],
    ) -> Result<Vec<String>, BisectError> {
        let mut arguments = [&["rev-list"], flags, &[tip, "--not"]].concat();
        arguments.extend(older.iter().map(String::as_str).chain(["--"]));
        self.list(&arguments, '\n')
    }

    /// The same in topological order, each with how many commits a test of it rules out at the least.
    pub fn weighed_range(
        &self,
        flags: &[&str],
        tip: &str,
        older: &[String],
    ) -> Result<Vec<(String, usize)>, BisectError> {
        // Each line is like `HASH (tag: v1, dist=3)`.
        let lines = self.range(&[flags, &["--bisect-all"]].concat(), tip, older)?;
        let distances: HashMap<_, _> = (lines.iter())
            .filter_map(|line| {
                let distance = line.rsplit_once("dist=")?.1.trim_end_matches(')');
                Some((line.split(' ').next()?, distance.parse().ok()?))
            })
            .collect();
        let ordered = self.range(&[flags, &["--topo-order"]].concat(), tip, older)?;
        let weighed = |hash: String| {
            let distance = distances.get(&*hash).copied().unwrap_or(0);
            (hash, distance)
        };
        Ok(ordered.into_iter().map(weighed).collect())
    }

    pub fn parents(&self, commit: &str) -> Result<Vec<String>, BisectError> {
        self.list(&["rev-parse", &format!("{commit}^@")], '\n')
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        self.output(&["merge-base", "--is-ancestor", older, newer])
            .is_ok()
    }

    pub fn describe(&self, hash: &str) -> Result<Commit, BisectError> {
        let format = "--format=%as%x00%aN%x00%s%x00";
        let fields = self.list(&["log", "-1", "--encoding=UTF-8", format, hash, "--"], '\0')?;
        let field = |at: usize| format!("{:.200}", fields.get(at).map_or("", |it| it));
        Ok(Commit {
            hash: hash.into(),
            date: field(0),
            author: field(1),
            subject: field(2),
        })
    }
}
