//! Files that the page sends for a new session.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use unflip_core::wire::{Corpus, FileInfo};
use unflip_session::drive::Inputs;
use unflip_session::pair::{Pair, PairOptions};

use super::room::Room;
use super::staging::{Staging, plain_name};
use super::{Hub, Rejection, limits};

pub struct Upload {
    staging: Staging,
    inputs: Inputs,
    unfinished: Unfinished,
}

/// Files in the order of their arrival, each with the bytes that it lacks.
#[derive(Default)]
struct Unfinished(VecDeque<(PathBuf, u64)>);

impl Upload {
    pub fn begin(
        seed: Option<&FileInfo>,
        corpus: Option<&Corpus>,
        crash: &FileInfo,
        options: PairOptions,
    ) -> Result<Self, Rejection> {
        let (staging, mut unfinished) = (Staging::new()?, Unfinished::default());
        let seed = match (seed, corpus) {
            (None, None) => None,
            (Some(seed), None) => Some(unfinished.expect_file(&staging, "seed", seed)?),
            (None, Some(corpus)) => Some(unfinished.expect_corpus(&staging, corpus)?),
            (Some(_), Some(_)) => return Err(Rejection::new("send a seed or a corpus, not both")),
        };
        let crash = unfinished.expect_file(&staging, "crash file", crash)?;
        Ok(Self {
            staging,
            inputs: Inputs {
                seed,
                crash,
                options,
            },
            unfinished,
        })
    }

    pub fn take(&mut self, mut bytes: &[u8]) -> Result<(), Rejection> {
        while !bytes.is_empty() {
            let excess = || Rejection::new("the upload is longer than was announced");
            let (path, lacking) = self.unfinished.0.front_mut().ok_or_else(excess)?;
            let (ours, rest) = bytes.split_at((*lacking).min(bytes.len() as u64) as usize);
            // Opened anew each time, as a corpus may have more files than a process may hold open.
            (File::options().create(true).append(true).open(path))
                .and_then(|mut file| file.write_all(ours))
                .map_err(|cause| Rejection(format!("cannot store the upload: {cause}")))?;
            *lacking -= ours.len() as u64;
            if *lacking == 0 {
                self.unfinished.0.pop_front();
            }
            bytes = rest;
        }
        Ok(())
    }

    pub fn is_complete(&self) -> bool {
        self.unfinished.0.is_empty()
    }

    /// Blocks.
    pub fn submit(self, hub: &Hub) -> Result<Arc<Room>, Rejection> {
        self.staging.submit(hub, self.inputs, None)
    }
}

impl Unfinished {
    fn expect_file(
        &mut self,
        staging: &Staging,
        role: &str,
        FileInfo { name, size }: &FileInfo,
    ) -> Result<PathBuf, Rejection> {
        let path = staging.place(role, name)?;
        if *size == 0 {
            return Err(Rejection(format!(
                "the {role} {name:?} is empty; choose another"
            )));
        }
        if *size > Pair::MAX_FILE_SIZE {
            let limit = Pair::MAX_FILE_SIZE >> 20;
            return Err(Rejection(format!(
                "the {role} {name:?} is over the limit of {limit} MiB"
            )));
        }
        self.0.push_back((path.clone(), *size));
        Ok(path)
    }

    fn expect_corpus(
        &mut self,
        staging: &Staging,
        Corpus { name, files }: &Corpus,
    ) -> Result<PathBuf, Rejection> {
        let folder = staging.place("seed", name)?;
        let bytes = (files.iter()).fold(0u64, |sum, file| sum.saturating_add(file.size));
        if files.len() > limits::CORPUS_FILES || bytes > limits::CORPUS_BYTES {
            return Err(Rejection(format!(
                "the folder {name:?} is over the limit of {} files and {} GiB; \
                 give it as --seed on the command line",
                limits::CORPUS_FILES,
                limits::CORPUS_BYTES >> 30
            )));
        }
        fs::create_dir(&folder)?;
        let mut names = HashSet::new();
        for file in files.iter().filter(|file| file.size > 0) {
            let label = plain_name("seed", &file.name)?;
            if !names.insert(label) {
                return Err(Rejection(format!("two seeds are called {label:?}")));
            }
            self.0.push_back((folder.join(label), file.size));
        }
        Ok(folder)
    }
}
