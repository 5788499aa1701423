//! Adds tests to a folder on disk, and replaces only what an earlier export wrote and nobody edited.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unflip_target::util::digest;

use super::{COMMON, SCRIPT, SETTINGS, Test};
use crate::drive::{DriveError, replace_file};
use crate::store::read_json;

const MANIFEST: &str = ".unflip.json";
/// It is there while an export is under way, and keeps `run.sh` from passing half the tests.
const UNFINISHED: &str = ".unfinished";
/// How the names of files begin that are still being written.
const DRAFT: &str = ".unflip-";
/// The script's second line begins so.
const SCRIPT_MARK: &str = "# Regression tests written by unflip.";
/// The digests of the common files of release 0.2.0, which wrote no manifest.
const OLDER: [&str; 2] = [
    "1cc3779b804a4b3cd1850746111738a5711f19f0087b14b53272ba76dc0613ef",
    "41fcc96e64881ab655ae0ca3267461427a83898889ab5a7375e6ba1559fd4bd7",
];

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    /// The digest of each file as it was written, by its path in the folder.
    files: BTreeMap<String, String>,
    /// The identity of the test in each subfolder.
    tests: BTreeMap<String, String>,
}

/// What an export has left as it is, and the user should know of.
pub enum Untouched {
    Edited(PathBuf),
    /// The folder of a test that release 0.2.0 wrote.
    Older(PathBuf),
}

pub struct TestFolder {
    path: PathBuf,
    manifest: Manifest,
    is_begun: bool,
    kept: Vec<Untouched>,
}

impl TestFolder {
    /// `None` if it holds other people's files and no tests. Nothing is written yet.
    pub fn open(path: &Path) -> Option<Self> {
        let script = read(&path.join(SCRIPT)).unwrap_or_default();
        let is_ours = String::from_utf8_lossy(&script).contains(SCRIPT_MARK)
            || [MANIFEST, UNFINISHED]
                .iter()
                .any(|it| path.join(it).exists());
        let manifest = read_json(&path.join(MANIFEST)).ok().flatten();
        (is_ours || entries(path).all(|it| is_draft(&it))).then(|| Self {
            path: path.into(),
            manifest: manifest.unwrap_or_default(),
            is_begun: false,
            kept: Vec::new(),
        })
    }

    /// Another test that has the same name keeps its subfolder, and this one gets a number.
    pub fn add(&mut self, test: &Test) -> Result<(), DriveError> {
        if !std::mem::replace(&mut self.is_begun, true) {
            write(&self.path.join(UNFINISHED), b"")?;
            COMMON
                .iter()
                .try_for_each(|(name, contents)| self.put(name, contents))?;
        }
        let (input, bytes) = &test.files[0];
        let is_free = |name: &String| {
            let folder = self.path.join(name);
            match self.manifest.tests.get(name) {
                _ if entries(&folder).all(|it| is_draft(&it)) => true,
                Some(identity) => *identity == test.identity,
                None => !is_older(&folder) && read(&folder.join(input)).as_ref() == Some(bytes),
            }
        };
        let numbered = (2..).map(|number| format!("{}-{number}", test.name));
        let mut names = [test.name.clone()].into_iter().chain(numbered);
        let name = names.find(is_free).unwrap_or_default();
        for (file, contents) in &test.files {
            self.put(&format!("{name}/{file}"), contents)?;
        }
        self.manifest.tests.insert(name, test.identity.clone());
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Untouched>, DriveError> {
        if self.is_begun {
            let json = serde_json::to_string_pretty(&self.manifest).unwrap_or_default() + "\n";
            write(&self.path.join(MANIFEST), json.as_bytes())?;
            let all = entries(&self.path).flat_map(|it| entries(&it).chain([it]));
            for path in all
                .filter(|it| is_draft(it))
                .chain([self.path.join(UNFINISHED)])
            {
                fs::remove_file(&path).map_err(failure(&path))?;
            }
        }
        let older = entries(&self.path).filter(|it| is_older(it));
        self.kept.extend(older.map(Untouched::Older));
        Ok(self.kept)
    }

    fn put(&mut self, name: &str, contents: &[u8]) -> Result<(), DriveError> {
        let (path, new) = (self.path.join(name), digest::of(contents));
        match read(&path).map(|it| digest::of(&it)) {
            Some(old) if old == new => {}
            Some(old) if self.manifest.files.get(name) != Some(&old) && !OLDER.contains(&&*old) => {
                self.kept.push(Untouched::Edited(path));
                return Ok(());
            }
            _ => write(&path, contents)?,
        }
        self.manifest.files.insert(name.into(), new);
        match name == SCRIPT {
            true => {
                fs::set_permissions(&path, Permissions::from_mode(0o755)).map_err(failure(&path))
            }
            false => Ok(()),
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| it.path())
}

/// Whether release 0.2.0 wrote this test.
fn is_older(folder: &Path) -> bool {
    let settings = read(&folder.join(SETTINGS));
    settings.is_some_and(|it| !String::from_utf8_lossy(&it).contains("LONG_AGO"))
}

fn is_draft(path: &Path) -> bool {
    (path.file_name()).is_some_and(|it| it.as_encoded_bytes().starts_with(DRAFT.as_bytes()))
}

fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path))?.ok()
}

fn write(path: &Path, contents: &[u8]) -> Result<(), DriveError> {
    fs::create_dir_all(path.with_file_name("")).map_err(failure(path))?;
    replace_file(path, |out| out.write_all(contents))
}

fn failure(path: &Path) -> impl Fn(io::Error) -> DriveError {
    |cause| DriveError::Output {
        path: path.to_owned(),
        cause,
    }
}
