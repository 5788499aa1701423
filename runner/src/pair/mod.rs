//! A session's seed and crash file, and the candidates between them.

mod error;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use error::PairError;
use unflip_core::changes::{Cell, Difference, Override};
use unflip_core::{ChangeList, Ending, Mask};

/// How the files are compared.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct PairOptions {}

/// Runs the target once on these bytes.
pub type Probe<'a> =
    dyn FnMut(&[u8]) -> Result<Ending, Box<dyn std::error::Error + Send + Sync>> + 'a;

/// A plain file, or one member of a container, within [`Pair::seed`] and [`Pair::crash`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub member: Option<String>,
    pub seed: Range<usize>,
    pub crash: Range<usize>,
}

pub struct Pair {
    seed: Vec<u8>,
    crash: Vec<u8>,
    changes: Arc<ChangeList>,
    seed_path: Option<PathBuf>,
}

impl Pair {
    /// The names that a pair may store in a session's folder.
    pub const FILES: &[&str] = &["seed", "crash", "changes.json"];
    pub const MAX_FILE_SIZE: u64 = 1 << 30;

    /// Compares the inputs and stores them in `folder`. The strings are notices for the user.
    pub fn create(
        folder: &Path,
        seed_path: Option<&Path>,
        crash: &Path,
        _options: &PairOptions,
        _probe: &mut Probe,
    ) -> Result<(Self, Vec<String>), PairError> {
        let crash = read("crash file", crash)?;
        let seed = match seed_path {
            Some(path) => read("seed", path)?,
            None => vec![0; crash.len()],
        };
        let changes = ChangeList::bitwise(&seed, &crash)?;
        let list = serde_json::to_vec(&changes).expect("a change list is plain data");
        for (name, bytes) in Self::FILES.iter().zip([&seed, &crash, &list]) {
            let path = folder.join(name);
            store(&path, bytes).map_err(|cause| PairError::Store { path, cause })?;
        }
        let pair = Self {
            seed,
            crash,
            changes: Arc::new(changes),
            seed_path: seed_path.map(Path::to_owned),
        };
        Ok((pair, Vec::new()))
    }

    pub fn open(folder: &Path) -> Result<Self, PairError> {
        let seed = read("seed", &folder.join("seed"))?;
        let crash = read("crash file", &folder.join("crash"))?;
        Ok(Self {
            changes: Arc::new(ChangeList::bitwise(&seed, &crash)?),
            seed,
            crash,
            seed_path: None,
        })
    }

    pub fn changes(&self) -> &Arc<ChangeList> {
        &self.changes
    }

    /// The user's seed file, which only [`create`](Self::create) knows.
    pub fn seed_path(&self) -> Option<&Path> {
        self.seed_path.as_deref()
    }

    pub fn seed(&self) -> &[u8] {
        &self.seed
    }

    pub fn crash(&self) -> &[u8] {
        &self.crash
    }

    pub fn parts(&self) -> Vec<Part> {
        vec![Part {
            member: None,
            seed: 0..self.seed.len(),
            crash: 0..self.crash.len(),
        }]
    }

    pub fn differences(&self, mask: &Mask, limit: usize) -> Vec<Difference> {
        self.changes
            .differences(&self.seed, &self.crash, mask, limit)
    }

    pub fn cells(&self, mask: &Mask, columns: Range<u32>) -> Vec<Cell> {
        self.changes.cells(&self.seed, &self.crash, mask, columns)
    }

    /// Writes the candidate as the target sees it.
    pub fn write_to(&self, mask: &Mask, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.changes.apply(&self.seed, &self.crash, mask))
    }

    pub fn patcher(self: &Arc<Self>) -> Patcher {
        Patcher { pair: self.clone() }
    }
}

/// Turns one scratch file into one candidate after another.
pub struct Patcher {
    pair: Arc<Pair>,
}

impl Patcher {
    /// `intact` says that `file` still holds the last candidate; otherwise it must be empty.
    pub fn write(
        &mut self,
        file: &File,
        _intact: bool,
        mask: &Mask,
        overrides: &[Override],
    ) -> io::Result<()> {
        let mut candidate = Vec::new();
        self.pair.write_to(mask, &mut candidate)?;
        for edit in overrides {
            *candidate
                .get_mut(edit.result_offset as usize)
                .ok_or(io::ErrorKind::InvalidInput)? = edit.value;
        }
        file.write_all_at(&candidate, 0)
    }
}

fn read(role: &'static str, path: &Path) -> Result<Vec<u8>, PairError> {
    fs::read(path).map_err(|cause| PairError::Unreadable {
        role,
        path: path.to_owned(),
        cause,
    })
}

fn store(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut options = OpenOptions::new();
    let mut file = options
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}
