//! The private work tree in which commits are built.
//!
//! It is a clone that borrows the objects of the user's repository. Unlike one made by
//! `git worktree add` it is not registered there, so there is nothing to undo after a kill.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use unflip_target::exec::{Cancel, TargetOptions};
use unflip_target::process::keeper;
use unflip_target::util::temporary::{PrivateFolder, private_folder};

use super::BisectError;
use super::git::{Repository, command_in};

/// Removes the folder `$0` once its input closes, as it does when unflip is killed. The pause lets
/// the processes of a build die first.
const REMOVE_AFTER_KILL: &str = r#"read -r _; [ ! -e "$0" ] || { sleep 1; rm -rf -- "$0"; }"#;

pub struct WorkTree<'a> {
    user: &'a Repository,
    pub private: Repository,
    folder: Option<PrivateFolder>,
    remover: Child,
}

impl<'a> WorkTree<'a> {
    pub fn new(user: &'a Repository) -> Result<Self, BisectError> {
        let folder = private_folder()?;
        let mut remover = command_in("/".as_ref(), "sh");
        remover.args(["-c", REMOVE_AFTER_KILL]).arg(folder.path());
        remover.stdin(Stdio::piped());
        let name = user.0.file_name().unwrap_or("tree".as_ref());
        Ok(Self {
            user,
            private: Repository(folder.path().canonicalize()?.join(name)),
            remover: (remover.stdout(Stdio::null()).stderr(Stdio::null())).spawn()?,
            folder: Some(folder),
        })
    }

    /// Leaves nothing of an earlier commit or its build, which could stand in for this one's.
    pub fn check_out(&self, commit: &str) -> Result<(), BisectError> {
        let git_dir = self.user.path(&["rev-parse", "--absolute-git-dir"])?;
        check_out(&git_dir, &self.user.0, &self.private, commit)
    }

    /// Gives the exit status. All that the build prints goes to `log`.
    pub fn build(&self, command: &str, log: File, cancel: &Cancel) -> Result<i32, BisectError> {
        let mut shell = command_in(&self.private.0, "sh");
        shell
            .args(["-c", command])
            .stdout(log.try_clone()?)
            .stderr(log);
        Ok(keeper::run(&mut shell, cancel)?)
    }

    /// The user's options, with every path that leads into their work tree leading into this one.
    pub fn target(&self, given: &TargetOptions) -> TargetOptions {
        let moved = |path: &Path| {
            let inside = path.strip_prefix(&self.user.0).unwrap_or(path);
            self.private.0.join(inside)
        };
        // A file that only the user's work tree has, such as an untracked one, is read from there.
        let word = |word: &OsString| {
            let paths = std::env::split_paths(word).map(|path| match moved(&path) {
                private if path.is_absolute() && private.exists() => private,
                _ => path,
            });
            std::env::join_paths(paths).unwrap_or(word.clone())
        };
        let mut target = given.clone();
        target.command = given.command.iter().map(word).collect();
        if given.command[0].as_encoded_bytes().contains(&b'/') {
            let program = Path::new(&given.command[0]);
            let under_cwd = (given.cwd.as_ref()).map(|cwd| moved(&cwd.join(program)));
            target.command[0] = (under_cwd.filter(|it| it.exists() && !moved(program).exists()))
                .unwrap_or(moved(program))
                .into();
        }
        target.env.iter_mut().for_each(|it| it.1 = word(&it.1));
        target.input_path = (given.input_path.as_deref()).map(|it| match it.is_absolute() {
            true => moved(it),
            false => it.into(),
        });
        if !given.runs_beside_input() {
            target.cwd = Some(moved(given.cwd.as_deref().unwrap_or("".as_ref())));
        }
        target
    }
}

impl Drop for WorkTree<'_> {
    fn drop(&mut self) {
        self.folder = None;
        drop(self.remover.wait());
    }
}

/// Checks out `commit` in `private`, and then each submodule that the user has a repository for.
/// `git_dir` and `top` are those of the user's repository. Nothing is fetched from a network.
fn check_out(
    git_dir: &Path,
    top: &Path,
    private: &Repository,
    commit: &str,
) -> Result<(), BisectError> {
    if !private.0.join(".git").exists() {
        fs::create_dir_all(&private.0)?;
        let flags = ["clone", "--quiet", "--shared", "--no-checkout", "--"].map(OsStr::new);
        private.output(&[&flags[..], &[git_dir.as_os_str(), ".".as_ref()]].concat())?;
        // A shallow repository is copied and not shared, and a copy has only its branches.
        let alternates = private.0.join(".git/objects/info/alternates");
        if !alternates.exists() {
            fs::write(
                alternates,
                git_dir.join("objects").as_os_str().as_encoded_bytes(),
            )?;
        }
    }
    private.output(&["checkout", "--quiet", "--force", "--detach", commit])?;
    private.output(&["clean", "--quiet", "-ffdx"])?;
    // Each is `submodule.NAME.path`, a line end, and the path. Git fails if there are none.
    let names = private.list(
        &["config", "-zf", ".gitmodules", "--get-regexp", r"\.path$"],
        '\0',
    );
    let Ok(names) = names else { return Ok(()) };
    for entry in private.list(&["ls-files", "-z", "--stage"], '\0')? {
        let link = entry
            .strip_prefix("160000 ")
            .and_then(|it| it.split_once(" 0\t"));
        let Some((commit, path)) = link else { continue };
        let suffix = format!(".path\n{path}");
        let name =
            (names.iter()).find_map(|it| it.strip_prefix("submodule.")?.strip_suffix(&suffix));
        let (top, kept) = (
            top.join(path),
            git_dir.join("modules").join(name.unwrap_or(path)),
        );
        let places: [PathBuf; 2] = [kept, top.join(".git")];
        if let Some(git_dir) = places.iter().find(|it| it.join("objects").is_dir()) {
            check_out(git_dir, &top, &Repository(private.0.join(path)), commit)?;
        }
    }
    Ok(())
}
