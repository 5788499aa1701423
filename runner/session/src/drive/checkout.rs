//! The state of the git work tree that a build's source lies in.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Checkout {
    pub commit: String,
    /// Whether any tracked file differs from that commit.
    pub has_changes: bool,
    /// Whether any tracked file was written after the build, which may then be of another commit.
    pub is_newer: bool,
}

/// The top of the work tree that tracks `file`.
pub(super) fn work_tree_of(file: &Path) -> Option<PathBuf> {
    let (folder, name) = (file.parent()?, file.file_name()?.to_str()?);
    let in_tree = git(
        folder,
        &[
            "ls-files",
            "-z",
            "--full-name",
            "--error-unmatch",
            "--",
            name,
        ],
    )?;
    let depth = Path::new(OsStr::from_bytes(&in_tree)).components().count();
    Some(
        folder
            .canonicalize()
            .ok()?
            .ancestors()
            .nth(depth - 1)?
            .into(),
    )
}

impl Checkout {
    /// `built` is `None` for source that an interpreter runs as it is.
    pub(super) fn of(top: &Path, built: Option<SystemTime>) -> Option<Self> {
        let status = git(
            top,
            &[
                "status",
                "--porcelain=v2",
                "--branch",
                "--untracked-files=no",
            ],
        )?;
        let status = String::from_utf8_lossy(&status);
        let commit = status
            .lines()
            .find_map(|it| it.strip_prefix("# branch.oid "));
        let files = git(top, &["ls-files", "-z"])?;
        let files = files.split(|&byte| byte == 0).map(OsStr::from_bytes);
        Some(Self {
            commit: commit.filter(|&it| it != "(initial)")?.into(),
            has_changes: status.lines().any(|it| !it.starts_with('#')),
            is_newer: files.into_iter().any(|it| is_newer(&top.join(it), built)),
        })
    }
}

/// Whether `file` was written after the time of a build.
fn is_newer(file: &Path, built: Option<SystemTime>) -> bool {
    let written =
        (file.metadata().ok().filter(|it| it.is_file())).and_then(|it| it.modified().ok());
    written
        .zip(built)
        .is_some_and(|(written, built)| written > built)
}

/// What the command prints, if it succeeds. It changes nothing in the repository.
fn git(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.args([
        "--no-optional-locks",
        "--literal-pathspecs",
        "-c",
        "core.fsmonitor=false",
    ]);
    // A hook or `git bisect run` may have set these for another repository.
    git.env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE");
    let output = git.args(arguments).current_dir(folder).output().ok()?;
    output.status.success().then_some(output.stdout)
}
