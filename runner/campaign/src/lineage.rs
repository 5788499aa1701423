//! Where a crash file came from, and which other files could serve as its seed.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use sha1::{Digest, Sha1};
use unflip_session::pair::{Pair, Shortlister};
use unflip_target::exec::{WriteInput, first_input};
use unflip_target::util::random::hex;
use unflip_target::util::stream::is_ending;

use super::fuzzers::libfuzzer::{self, Logs};
use super::fuzzers::{afl, bff, children, honggfuzz, name_of};
use super::plan::Plan;
use super::scan;

/// How deep to look in a corpus, which also ends any circle of links.
const CORPUS_DEPTH: u32 = 4;

/// Reads each folder once, so it is for one pass over a campaign.
pub struct Lineage<'a> {
    /// From `--seeds`.
    seeds: &'a [PathBuf],
    logs: Logs,
    queues: afl::Queues,
    /// By the folder of the crash files.
    surroundings: HashMap<PathBuf, Surroundings>,
    /// By the folders that they span, which thousands of folders of crash files may share.
    corpora: HashMap<Vec<PathBuf>, Arc<SeedPool>>,
}

/// What the crash files of one folder have in common.
struct Surroundings {
    corpus: Arc<SeedPool>,
    honggfuzz_parents: HashMap<String, String>,
}

pub struct SeedPool {
    files: Vec<PathBuf>,
    shortlister: Shortlister,
    by_name: HashMap<String, PathBuf>,
    /// Made when a name is not enough, since it takes reading every file.
    by_sha1: OnceLock<HashMap<String, PathBuf>>,
}

impl SeedPool {
    fn read(folders: &[PathBuf]) -> Self {
        let files: Vec<_> = folders
            .iter()
            .flat_map(|it| files_in(it, CORPUS_DEPTH))
            .collect();
        Self {
            by_name: files
                .iter()
                .map(|path| (name_of(path).into(), path.clone()))
                .collect(),
            by_sha1: OnceLock::new(),
            shortlister: Shortlister::default(),
            files,
        }
    }

    /// The files that may be nearest to `crash`; `None` after a signal.
    pub fn shortlist(&self, crash: &[u8]) -> Option<Vec<PathBuf>> {
        self.shortlister.shortlist(crash, &self.files)
    }

    /// libFuzzer names its own files so, but not those that it was given.
    fn with_sha1(&self, sha1: &str) -> Option<&PathBuf> {
        let hashed =
            |path: &PathBuf| Some((hex(&Sha1::digest(fs::read(path).ok()?)), path.clone()));
        let all = || {
            self.by_sha1.get_or_init(|| {
                self.files
                    .iter()
                    .take_while(|_| !is_ending())
                    .filter_map(hashed)
                    .collect()
            })
        };
        self.by_name.get(sha1).or_else(|| all().get(sha1))
    }
}

impl<'a> Lineage<'a> {
    pub fn new(seeds: &'a [PathBuf], logs: Logs) -> Self {
        Self {
            seeds,
            logs,
            queues: afl::Queues::default(),
            surroundings: HashMap::new(),
            corpora: HashMap::new(),
        }
    }

    /// The files that the fuzzer says `file` was made from.
    pub fn parents(&mut self, file: &Path) -> Vec<PathBuf> {
        let name = name_of(file);
        if afl::Name::parse(&name).is_some() {
            return self.queues.parents(file);
        }
        let parent = match bff::seed_name(&name) {
            Some(seed) => Some(file.with_file_name(seed)),
            None => self.parent_in_corpus(file),
        };
        Vec::from_iter(parent.filter(|parent| parent.is_file()))
    }

    /// The name of the fuzzer's first seed that `crash` descends from, by way of `seed` if that is
    /// one of its parents. Only AFL keeps the whole line.
    pub fn original_seed(&mut self, crash: &Path, seed: Option<&Path>) -> Option<String> {
        let parent = seed.filter(|seed| self.queues.parents(crash).iter().any(|it| it == seed));
        let by_parent = parent.and_then(|parent| self.queues.original_seed(parent));
        by_parent.or_else(|| self.queues.original_seed(crash))
    }

    /// Every file that may serve as a seed for `crash`.
    pub fn corpus(&mut self, crash: &Path) -> Arc<SeedPool> {
        self.surroundings(crash).corpus.clone()
    }

    fn parent_in_corpus(&mut self, crash: &Path) -> Option<PathBuf> {
        let around = self.surroundings(crash);
        if let Some(name) = around.honggfuzz_parents.get(&*name_of(crash)) {
            return around.corpus.by_name.get(name).cloned();
        }
        let corpus = around.corpus.clone();
        corpus.with_sha1(self.logs.base_unit(crash)?).cloned()
    }

    fn surroundings(&mut self, crash: &Path) -> &Surroundings {
        let folder = crash.parent().unwrap_or(crash);
        self.surroundings
            .entry(folder.to_owned())
            .or_insert_with(|| {
                self.logs.read_jobs(folder);
                let mut folders = [self.seeds, &self.logs.corpora, &corpora_near(crash)].concat();
                folders = folders
                    .iter()
                    .filter_map(|folder| folder.canonicalize().ok())
                    .collect();
                folders.sort();
                folders.dedup();
                let read = |folders: &Vec<_>| Arc::new(SeedPool::read(folders));
                Surroundings {
                    corpus: self.corpora.entry(folders).or_insert_with_key(read).clone(),
                    honggfuzz_parents: honggfuzz::parents(folder),
                }
            })
    }
}

/// Writes the first of `--seeds`, or else the first file of a fuzzer's corpus, or else nothing. Few
/// triages need it, so it is looked for only then.
pub fn first_seed(plan: &Plan) -> WriteInput {
    let (seeds, inputs) = (plan.seeds.clone(), plan.inputs.clone());
    Box::new(move |file| {
        let found = scan::scan(&inputs, &scan::Filter::default());
        let crash = found.iter().find(|it| it.skipped.is_none());
        let corpora = crash.map(|it| corpora_near(&it.path)).unwrap_or_default();
        let seed = seeds.iter().chain(&corpora).find_map(|it| first_input(it));
        seed.map_or(Ok(()), |write| write(file))
    })
}

fn corpora_near(crash: &Path) -> Vec<PathBuf> {
    if let Some(instance) = afl::instance_of(crash) {
        return [afl::queue_folder(instance)]
            .into_iter()
            .chain(afl::input_folder(instance))
            .collect();
    }
    if let Some(corpus) = libfuzzer::corpus(crash) {
        return vec![corpus];
    }
    let folder = crash.parent().unwrap_or(crash);
    let inside = children(folder)
        .into_iter()
        .filter(|it| it.is_dir() && scan::is_corpus(it));
    let beside = ["corpus", "seeds", "queue"].map(|name| folder.with_file_name(name));
    inside
        .chain(beside.into_iter().filter(|it| it.is_dir() && it != folder))
        .collect()
}

fn files_in(path: &Path, depth: u32) -> Vec<PathBuf> {
    match path.metadata() {
        Ok(it) if it.is_file() && (1..=Pair::MAX_FILE_SIZE).contains(&it.len()) => {
            vec![path.to_owned()]
        }
        Ok(it) if it.is_dir() && depth > 0 => {
            let shown = children(path)
                .into_iter()
                .filter(|child| !name_of(child).starts_with('.'));
            shown
                .flat_map(|child| files_in(&child, depth - 1))
                .collect()
        }
        _ => Vec::new(),
    }
}
