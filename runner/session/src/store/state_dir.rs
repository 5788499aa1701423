//! The user's state directory, which has a folder for each session.

use std::env;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use unflip_core::wire::Listing;
use unflip_target::util::random;

use super::{SessionError, journal, listing};

const DEMO: &str = "demo";
/// How many programs have a copy, and how large one may be.
const MOST_BUILDS: usize = 8;
const LARGEST_BUILD: u64 = 256 << 20;

#[derive(Clone, Debug)]
pub struct Store {
    sessions: PathBuf,
}

/// What the name of a session turned out to be.
pub enum Location {
    Folder(PathBuf),
    Export(PathBuf),
}

impl Store {
    /// In `state_dir`, else where the XDG convention says. Nothing is created yet.
    pub fn new(state_dir: Option<&Path>) -> Result<Self, SessionError> {
        let default = || {
            let xdg = env::var_os("XDG_STATE_HOME").map(PathBuf::from);
            let home = || Some(env::home_dir()?.join(".local/state"));
            Some(
                xdg.filter(|path| path.is_absolute())
                    .or_else(home)?
                    .join("unflip"),
            )
        };
        let root = state_dir
            .map(Path::to_owned)
            .or_else(default)
            .ok_or(SessionError::NoHome)?;
        let root = std::path::absolute(&root).map_err(SessionError::reading(&root))?;
        Ok(Self {
            sessions: root.join("sessions"),
        })
    }

    /// The folder that the session with this id has or would have.
    pub fn folder(&self, id: &str) -> PathBuf {
        self.sessions.join(id)
    }

    /// Where the demo's files stay, so that its sessions can be reopened.
    pub fn demo_folder(&self) -> PathBuf {
        self.sessions.with_file_name(DEMO)
    }

    /// The same for the store that holds the `session` in this folder.
    pub fn demo_folder_beside(session: &Path) -> PathBuf {
        session.parent().unwrap_or(session).with_file_name(DEMO)
    }

    /// The copy of the program with this `digest`, if there is one.
    pub fn kept_build(&self, digest: &str) -> Option<PathBuf> {
        let mut copies = self
            .sessions
            .with_file_name("builds")
            .join(digest)
            .read_dir()
            .ok()?;
        Some(copies.next()?.ok()?.path())
    }

    /// Keeps a copy of `program`, so that a result can be blanked after a fix has replaced it. The copies
    /// that were made first give way.
    pub fn keep_build(&self, program: &Path, digest: &str) -> io::Result<()> {
        let (builds, program) = (
            self.sessions.with_file_name("builds"),
            program.canonicalize()?,
        );
        if builds.join(digest).exists() || program.metadata()?.len() > LARGEST_BUILD {
            return Ok(());
        }
        DirBuilder::new()
            .mode(0o700)
            .recursive(true)
            .create(&builds)?;
        let mut others = Vec::from_iter(builds.read_dir()?.flatten());
        others.sort_by_cached_key(|it| it.metadata().and_then(|it| it.modified()).ok());
        (others.iter().rev().skip(MOST_BUILDS - 1))
            .try_for_each(|it| fs::remove_dir_all(it.path()))?;
        let draft = tempfile::tempdir_in(&builds)?;
        fs::copy(
            &program,
            draft.path().join(program.file_name().unwrap_or_default()),
        )?;
        fs::rename(draft.path(), builds.join(digest))
    }

    /// Whether this user's unflip made `folder` here, so that a command in it is their own.
    pub fn owns(&self, folder: &Path) -> bool {
        let is_private = |metadata: fs::Metadata| {
            metadata.uid() == nix::unistd::geteuid().as_raw() && metadata.mode() & 0o022 == 0
        };
        let (Ok(folder), Ok(sessions)) = (folder.canonicalize(), self.sessions.canonicalize())
        else {
            return false;
        };
        folder.parent() == Some(&sessions) && folder.metadata().is_ok_and(is_private)
    }

    fn folders(&self) -> Result<Vec<PathBuf>, SessionError> {
        let entries = match fs::read_dir(&self.sessions) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(SessionError::reading(&self.sessions))?,
        };
        let paths = entries.flatten().map(|entry| entry.path());
        Ok(paths.filter(|path| path.is_dir()).collect())
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<Listing>, SessionError> {
        let row = |folder: &PathBuf| Listing {
            // The id is taken from the folder's name, not the header, since a copied folder is found
            // by its new name.
            id: folder
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            ..listing(folder, true)
        };
        let mut rows: Vec<_> = self.folders()?.iter().map(row).collect();
        rows.sort_by(|a, b| (&b.created, &a.id).cmp(&(&a.created, &b.id)));
        Ok(rows)
    }

    /// The folder of the session whose id is `id`, or else of the only one whose id begins so.
    pub fn find(&self, id: &Path) -> Result<PathBuf, SessionError> {
        let prefix = id.as_os_str().as_bytes();
        let begins_so = |folder: &PathBuf| {
            let name = folder.file_name().unwrap_or_default();
            !prefix.is_empty() && name.as_bytes().starts_with(prefix)
        };
        let mut matches: Vec<_> = self.folders()?.into_iter().filter(begins_so).collect();
        if let Some(exact) = matches.iter().position(|folder| folder.ends_with(id)) {
            return Ok(matches.swap_remove(exact));
        }
        match (matches.pop(), matches.is_empty()) {
            (Some(folder), true) => Ok(folder),
            (Some(_), false) => Err(SessionError::Ambiguous(id.to_owned())),
            (None, _) => Err(SessionError::Unknown(id.to_owned())),
        }
    }

    /// Finds a session by the path of its folder or exported file, or by its id.
    pub fn locate(&self, name: &Path) -> Result<Location, SessionError> {
        if name.join(journal::FILE_NAME).exists() {
            Ok(Location::Folder(name.to_owned()))
        } else if name.is_file() {
            Ok(Location::Export(name.to_owned()))
        } else {
            self.find(name).map(Location::Folder)
        }
    }

    /// Deletes a session that no runner has open, even a damaged one.
    pub fn delete(folder: &Path) -> Result<(), SessionError> {
        let journal = File::open(folder.join(journal::FILE_NAME));
        if let Ok(file) = &journal
            && !journal::claim(file).map_err(SessionError::reading(folder))?
        {
            return Err(SessionError::InUse(folder.to_owned()));
        }
        fs::remove_dir_all(folder).map_err(SessionError::writing(folder))
    }
}

/// The size of all the files in a session's folder.
pub fn size(folder: &Path) -> u64 {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let size_of = |entry: fs::DirEntry| match entry.metadata() {
        Ok(it) if it.is_dir() => size(&entry.path()),
        Ok(it) => it.len(),
        Err(_) => 0,
    };
    entries.map(size_of).sum()
}

/// When something was last recorded in the session, or else when its folder was last changed.
pub fn last_written(folder: &Path) -> Option<SystemTime> {
    let metadata = folder.join(journal::FILE_NAME).metadata();
    metadata
        .or_else(|_| folder.metadata())
        .ok()?
        .modified()
        .ok()
}

pub fn new_id() -> String {
    random::hex(&random::bytes::<5>())
}

/// Makes a new folder, and any missing ones above it, for this user alone.
pub fn create_private_folder(folder: &Path) -> Result<(), SessionError> {
    let create = || {
        if let Some(parent) = folder.parent() {
            DirBuilder::new()
                .mode(0o700)
                .recursive(true)
                .create(parent)?;
        }
        DirBuilder::new().mode(0o700).create(folder)
    };
    create().map_err(SessionError::writing(folder))
}
