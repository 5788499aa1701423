//! Finds the crash files in whatever folders the user names.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use unflip_session::pair::Pair;

use super::fuzzers::{self, afl, aflnet, bff, centipede, honggfuzz, libafl, libfuzzer, name_of};
use super::ledger::Folder;
use super::record::{Content, Entry};

/// The extensions of the files that are usually found where a fuzzer was run.
const WORK_FILES: [&str; 13] = [
    "log", "txt", "core", "md", "dict", "options", "c", "cc", "cpp", "h", "rs", "sh", "yaml",
];

/// In a folder with AFL's layout. The last two are usual with LibAFL.
const CRASH_FOLDERS: [&str; 4] = ["crashes", "hangs", "solutions", "objectives"];

/// What to leave out besides what no fuzzer would have written as a crash.
#[derive(Default)]
pub struct Filter<'a> {
    /// The output, the seeds, the logs and the program, each as its real path.
    pub excluded: Vec<PathBuf>,
    /// Picks among the targets of cargo-fuzz.
    pub program_name: Option<&'a OsStr>,
    pub wants_hangs: bool,
    /// libFuzzer's `slow-unit-` files, which do end.
    pub wants_slow_files: bool,
}

pub struct Found {
    pub path: PathBuf,
    /// Stays the same on other machines, and when a resumed AFL moves the file.
    pub key: PathBuf,
    pub size: u64,
    pub modified: (i64, i64),
    pub skipped: Option<String>,
}

impl Found {
    pub fn entry(&self, content: Content) -> Entry {
        Entry {
            path: self.path.clone(),
            size: self.size,
            modified: self.modified,
            content,
        }
    }
}

/// `roots` are real paths of folders or files. A file that is named is never passed over.
pub fn scan(roots: &[PathBuf], filter: &Filter) -> Vec<Found> {
    let mut scan = FolderScan {
        filter,
        root: Path::new(""),
        visited: HashSet::new(),
        found: Vec::new(),
    };
    for root in roots {
        scan.root = root;
        match root.is_dir() {
            true => scan.folder(root),
            false => scan.add(root, None),
        }
    }
    scan.found
        .sort_by(|a, b| (&a.path, &a.skipped).cmp(&(&b.path, &b.skipped)));
    scan.found.dedup_by(|a, b| a.path == b.path);
    scan.found
}

/// Whether `folder`, which lies beside crash files, holds the fuzzer's inputs.
pub fn is_corpus(folder: &Path) -> bool {
    let name = name_of(folder).to_lowercase();
    let is_unit = |entry: std::fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        libfuzzer::is_sha1(&name) || name.ends_with(".honggfuzz.cov")
    };
    has_corpus_name(folder)
        || ["in", "input", "inputs"].contains(&&*name)
        || folder
            .read_dir()
            .is_ok_and(|entries| entries.flatten().take(20).any(is_unit))
}

pub fn has_corpus_name(folder: &Path) -> bool {
    let name = name_of(folder).to_lowercase();
    name.starts_with("corpus") || name.ends_with("corpus") || name == "seeds" || name == "queue"
}

/// Whether only a fuzzer would call a file this.
pub fn is_crash_name(name: &str) -> bool {
    afl::Name::parse(name).is_some()
        || libfuzzer::artifact_kind(name).is_some()
        || honggfuzz::is_crash_name(name)
        || bff::seed_name(name).is_some()
}

/// Whether a fuzzer kept this file because the target did not end on it.
pub fn is_hang(path: &Path) -> bool {
    let in_hangs = path
        .parent()
        .is_some_and(|it| afl::is_folder_of("hangs", &name_of(it)));
    let is_afls = || afl::instance_of(path).is_some() || is_crash_name(&name_of(path));
    in_hangs && is_afls() || libfuzzer::artifact_kind(&name_of(path)) == Some("timeout")
}

struct FolderScan<'a> {
    filter: &'a Filter<'a>,
    root: &'a Path,
    /// Links can lead in circles.
    visited: HashSet<(u64, u64)>,
    found: Vec<Found>,
}

impl FolderScan<'_> {
    fn folder(&mut self, folder: &Path) {
        let identity = folder.metadata().map(|it| (it.dev(), it.ino()));
        if identity.is_ok_and(|identity| !self.visited.insert(identity)) {
            return;
        }
        if let Err(cause) = folder.read_dir() {
            return self.add(folder, Some(format!("the folder cannot be read: {cause}")));
        }
        let mut children = fuzzers::children(folder);
        children
            .retain(|path| !name_of(path).starts_with('.') && !self.filter.excluded.contains(path));
        if centipede::is_workdir(&children) {
            children
                .retain(|path| centipede::is_crash_folder(path) || is_crash_name(&name_of(path)));
        }
        let (folders, files): (Vec<_>, Vec<_>) =
            children.into_iter().partition(|path| path.is_dir());

        if let Some(wanted) = self.crash_folders(folder, &folders) {
            return wanted.iter().for_each(|folder| self.folder(folder));
        }
        let is_fuzzers = afl::instance_of(&folder.join("file")).is_some()
            || files.iter().any(|path| is_crash_name(&name_of(path)));
        for path in &files {
            self.add(path, self.reason_to_skip(path, &files, is_fuzzers));
        }
        for path in folders.iter().filter(|path| !Folder::is_at(path)) {
            match has_corpus_name(path) || is_fuzzers && is_corpus(path) {
                true => self.add(path, Some("a corpus, used only for seeds".into())),
                false if centipede::is_batch(path) => {
                    let reason = "a batch of Centipede's, in which no one input crashed by itself";
                    self.add(path, Some(reason.into()));
                }
                false => self.folder(path),
            }
        }
    }

    /// Where the crashes are, if `folder` is laid out by a fuzzer that keeps them apart.
    fn crash_folders(&mut self, folder: &Path, inside: &[PathBuf]) -> Option<Vec<PathBuf>> {
        if afl::is_instance(folder) {
            let is_aflnet = aflnet::is_instance(folder);
            let is_wanted = |path: &&PathBuf| {
                let name = name_of(path);
                let is_kind = |kind: &&str| afl::is_folder_of(kind, &name);
                CRASH_FOLDERS.iter().any(is_kind) && name.starts_with(aflnet::PREFIX) == is_aflnet
            };
            return Some(inside.iter().filter(is_wanted).cloned().collect());
        }
        if folder.join("crashers").is_dir() {
            return Some(vec![folder.join("crashers")]);
        }
        let fuzz = [folder.to_owned(), folder.join("fuzz")]
            .into_iter()
            .find(|it| libfuzzer::is_cargo_fuzz(it))?;
        let artifacts = fuzz.join("artifacts");
        let ours = self
            .filter
            .program_name
            .map(|name| artifacts.join(name))
            .filter(|it| it.is_dir());
        let Some(ours) = ours else {
            return Some(vec![artifacts]);
        };
        for other in fuzzers::children(&artifacts)
            .iter()
            .filter(|&path| *path != ours)
        {
            self.add(other, Some("the artifacts of another fuzz target".into()));
        }
        Some(vec![ours])
    }

    /// `siblings` are in order.
    fn reason_to_skip(
        &self,
        path: &Path,
        siblings: &[PathBuf],
        is_fuzzers: bool,
    ) -> Option<String> {
        let name = name_of(path);
        let kind = libfuzzer::artifact_kind(&name);
        let is_beside_crash = || {
            let stem = path.with_extension("");
            stem != path && is_crash_name(&name_of(&stem)) && siblings.binary_search(&stem).is_ok()
        };
        let is_work_file = || {
            let extension = path.extension().unwrap_or_default();
            WORK_FILES
                .iter()
                .any(|it| extension.eq_ignore_ascii_case(it))
                || name == "core"
        };
        let reason = match kind {
            _ if name == "README.txt" || name == honggfuzz::REPORT => "the fuzzer's own notes",
            _ if afl::record_number(&name).is_some() => {
                "one input of a sequence that AFL++ recorded"
            }
            _ if is_beside_crash() || libafl::is_side_file(path) => {
                "a note on the crash file beside it"
            }
            _ if is_hang(path) && !self.filter.wants_hangs => {
                "a hang; --fail-on-hang takes these too"
            }
            Some("slow-unit") if !self.filter.wants_slow_files => {
                "only slow; --fail-on-hang takes these too"
            }
            Some("oom" | "leak") => return None,
            _ if bff::is_seed_name(&name) => "a seed",
            _ if is_fuzzers && !is_crash_name(&name) && is_work_file() => {
                "not one of the fuzzer's crash files; name it on the command line to run it"
            }
            _ => return None,
        };
        Some(reason.into())
    }

    fn add(&mut self, path: &Path, skipped: Option<String>) {
        let metadata = path.metadata();
        let skipped = skipped.or_else(|| match &metadata {
            Err(cause) => Some(format!("it cannot be read: {cause}")),
            Ok(it) if !it.is_file() => Some("not a regular file".into()),
            Ok(it) if it.len() > Pair::MAX_FILE_SIZE => Some(format!(
                "larger than the limit of {} MiB",
                Pair::MAX_FILE_SIZE >> 20
            )),
            Ok(_) => None,
        });
        // A log or a corpus that grows is nothing new.
        let metadata = metadata.ok().filter(|_| skipped.is_none());
        let name = Path::new(path.file_name().unwrap_or_default());
        let relative = path
            .strip_prefix(self.root)
            .ok()
            .filter(|it| !it.as_os_str().is_empty());
        let is_unique = is_crash_name(&name_of(path));
        self.found.push(Found {
            path: path.to_owned(),
            key: relative.filter(|_| !is_unique).unwrap_or(name).to_owned(),
            size: metadata.as_ref().map_or(0, Metadata::len),
            modified: metadata.map_or((0, 0), |it| (it.mtime(), it.mtime_nsec())),
            skipped,
        });
    }
}
