//! libFuzzer and cargo-fuzz: `crash-<sha1>`, whose parent only the log names.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::{children, name_of, read_log};

const KINDS: [&str; 6] = [
    "crash",
    "leak",
    "oom",
    "timeout",
    "slow-unit",
    "minimized-from",
];

pub fn is_sha1(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// One of [`KINDS`]. `-artifact_prefix` can put anything before it.
pub fn artifact_kind(name: &str) -> Option<&'static str> {
    let (start, _) = name.rsplit_once('-').filter(|(_, end)| is_sha1(end))?;
    KINDS.into_iter().find(|kind| start.ends_with(kind))
}

/// Whether `folder` is the `fuzz` folder of a crate.
pub fn is_cargo_fuzz(folder: &Path) -> bool {
    let has = |name| folder.join(name).is_dir();
    has("artifacts") && (has("corpus") || has("fuzz_targets"))
}

/// The `fuzz` folder and the target's name, for a file in `fuzz/artifacts/<target>/`.
fn cargo_fuzz_target(crash: &Path) -> Option<(&Path, &std::ffi::OsStr)> {
    let fuzz = crash
        .ancestors()
        .nth(3)
        .filter(|folder| is_cargo_fuzz(folder))?;
    Some((fuzz, crash.parent()?.file_name()?))
}

pub fn corpus(crash: &Path) -> Option<PathBuf> {
    cargo_fuzz_target(crash).map(|(fuzz, target)| fuzz.join("corpus").join(target))
}

/// Only cargo-fuzz leaves its program in a known place.
pub fn command(crash: &Path) -> Option<Vec<OsString>> {
    let (fuzz, target) = cargo_fuzz_target(crash)?;
    let platforms = fuzz
        .ancestors()
        .take(2)
        .flat_map(|folder| children(&folder.join("target")));
    let mut builds =
        platforms.flat_map(|it| ["release", "debug"].map(|profile| it.join(profile).join(target)));
    Some(vec![
        builds.find(|path| path.is_file())?.into(),
        "@@".into(),
    ])
}

/// What any number of logs say.
#[derive(Clone, Default)]
pub struct Logs {
    /// The SHA-1 of the parent's content, by the artifact's file name.
    base_units: HashMap<String, String>,
    pub corpora: Vec<PathBuf>,
}

impl Logs {
    /// Says how many crashes the log names.
    pub fn read(&mut self, path: &Path) -> io::Result<usize> {
        let (mut base, mut crashes) = (None, 0);
        read_log(path, |line| {
            let after = |marker| Some(line.split_once(marker)?.1.trim());
            if let Some(unit) = after("base unit: ") {
                base = Some(unit.to_owned());
            } else if let Some(artifact) = after("Test unit written to ") {
                let name = artifact.rsplit(['/', '\\']).next().unwrap_or(artifact);
                self.base_units
                    .extend(base.take().map(|base| (name.to_owned(), base)));
                crashes += 1;
            } else if let Some(folder) = after(" files found in ") {
                let places = [path.with_file_name("").join(folder), folder.into()];
                let found = places.into_iter().find(|place| place.is_dir());
                self.corpora
                    .extend(found.filter(|found| !self.corpora.contains(found)));
            }
        })?;
        Ok(crashes)
    }

    /// Adds the logs that `-jobs` writes beside the artifacts.
    pub fn read_jobs(&mut self, folder: &Path) {
        for path in children(folder) {
            let name = name_of(&path);
            if name.starts_with("fuzz") && name.ends_with(".log") && path.is_file() {
                drop(self.read(&path));
            }
        }
    }

    /// All zeros in a log mean that the crash had no parent.
    pub fn base_unit(&self, crash: &Path) -> Option<&str> {
        let unit = self.base_units.get(&*name_of(crash))?;
        (is_sha1(unit) && unit.contains(|digit| digit != '0')).then_some(unit)
    }
}
