//! The files that make up the target: its program, and each module of its own that a run loads.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use nix::sys::time::TimeSpec;
use unflip_core::signature::{Frame, is_runtime_module};

use super::program::Program;
use crate::process::ExecError;
use crate::process::scratch::Stamp;
use crate::util::digest;
use crate::util::sync::lock;

const SYSTEM_FOLDERS: [&str; 7] = [
    "/bin",
    "/lib",
    "/lib32",
    "/lib64",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
];

/// The SHA-256 of each module, by its place. That is a bare name for one in `LD_LIBRARY_PATH`, and
/// a relative path for one near the program, so that a build may be moved or swapped as a whole.
pub type Digests = BTreeMap<String, String>;

pub struct Build {
    pub program_digest: String,
    /// It is among the files, so that a rebuild of it is noticed, but is no part of the target.
    reference: Option<PathBuf>,
    folder: PathBuf,
    library_path: Vec<PathBuf>,
    /// The first of them is the program.
    files: Mutex<Vec<BuildFile>>,
}

struct BuildFile {
    path: PathBuf,
    stamp: Stamp,
    digest: String,
}

impl BuildFile {
    fn read(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self {
            path: path.into(),
            stamp: Stamp::of(&file.metadata()?),
            digest: digest::of_reader(file)?,
        })
    }
}

impl Build {
    pub(super) fn of(program: &Program) -> Result<Self, ExecError> {
        let read = |path: &PathBuf| {
            let path = path.clone();
            BuildFile::read(&path).map_err(|cause| ExecError::Unreadable { path, cause })
        };
        let reference = program.reference.as_ref().map(|it| &it.path);
        let files = [&program.path].into_iter().chain(reference).map(read);
        let files = files.collect::<Result<Vec<_>, _>>()?;
        let folders = program.options.variable("LD_LIBRARY_PATH");
        let folders = folders.iter().flat_map(std::env::split_paths);
        Ok(Self {
            program_digest: files[0].digest.clone(),
            reference: reference.map(|it| real(it)),
            folder: real(&program.path).with_file_name(""),
            library_path: folders.map(|folder| program.cwd.join(folder)).collect(),
            files: Mutex::new(files),
        })
    }

    /// Takes in the modules that a run which `began` then has loaded, and fails if any file is no
    /// longer what it was. A system library counts once it is on a crash's `stack`.
    pub(super) fn update<'a>(
        &self,
        loaded: impl IntoIterator<Item = &'a PathBuf>,
        stack: &[Frame],
        began: TimeSpec,
    ) -> Result<(), ExecError> {
        let mut files = lock(&self.files);
        for member in files.iter_mut() {
            if member
                .path
                .metadata()
                .is_ok_and(|now| Stamp::of(&now) != member.stamp)
            {
                let now = BuildFile::read(&member.path)
                    .ok()
                    .filter(|now| now.digest == member.digest);
                *member = now.ok_or_else(|| ExecError::Rebuilt(member.path.clone()))?;
            }
        }
        let is_own = |path: &&PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_on_stack = || stack.iter().any(|it| it.module.as_deref() == Some(&name));
            !is_runtime_module(&name) && (!is_in_system_folder(path) || is_on_stack())
        };
        for path in loaded.into_iter().filter(is_own) {
            // What the run itself wrote, as a compiler under test does, is no part of the build.
            let is_new = files.iter().all(|known| known.path != *path)
                && path.metadata().is_ok_and(|file| {
                    file.is_file() && TimeSpec::new(file.ctime(), file.ctime_nsec()) < began
                });
            files.extend(is_new.then(|| BuildFile::read(path).ok()).flatten());
        }
        Ok(())
    }

    /// Grows whenever [`Self::modules`] does.
    pub fn file_count(&self) -> usize {
        lock(&self.files).len()
    }

    /// The program, the modules that runs have loaded, and what is now at the places in `earlier`.
    pub fn paths(&self, earlier: &Digests) -> Vec<PathBuf> {
        let known = Vec::from_iter(lock(&self.files).iter().map(|it| it.path.clone()));
        let others = earlier.keys().filter_map(|it| self.find(it));
        let mut paths = Vec::from_iter(known.into_iter().chain(others));
        paths.retain(|path| self.reference.as_ref().is_none_or(|it| *it != real(path)));
        paths
    }

    /// Those that runs have loaded, and whatever is now at each of the places in `earlier`.
    pub fn modules(&self, earlier: &Digests) -> Digests {
        let files = lock(&self.files);
        let loaded = files.iter().filter(|it| it.digest != self.program_digest);
        let today = earlier.iter().filter_map(|(place, was)| {
            // With nothing at its place, a loaded module of the same name stands for it.
            let namesakes =
                (loaded.clone()).filter(|it| it.path.file_name() == Path::new(place).file_name());
            let digest = match self.find(place) {
                Some(path) => BuildFile::read(&path).ok()?.digest,
                None => namesakes.max_by_key(|it| it.digest == *was)?.digest.clone(),
            };
            Some((place.clone(), digest))
        });
        let known = (loaded.clone()).map(|it| (self.place_of(&it.path), it.digest.clone()));
        known.chain(today).collect()
    }

    fn find(&self, place: &str) -> Option<PathBuf> {
        let folders = match place.contains('/') {
            true => std::slice::from_ref(&self.folder),
            false => &self.library_path,
        };
        (folders.iter().map(|folder| folder.join(place))).find(|path| path.is_file())
    }

    fn place_of(&self, path: &Path) -> String {
        let below = |up: &str| {
            Some(Path::new(up).join(path.strip_prefix(real(&self.folder.join(up))).ok()?))
        };
        let places = [path.file_name().map(PathBuf::from), below("."), below("..")];
        let mut places = places.iter().flatten().filter_map(|place| place.to_str());
        let near = places.find(|place| self.find(place).is_some_and(|it| real(&it) == real(path)));
        near.map_or_else(|| path.to_string_lossy().into_owned(), Into::into)
    }
}

/// Whether `path` lies in one of the system's folders of programs and libraries.
pub(super) fn is_in_system_folder(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|it| path.starts_with(it))
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
