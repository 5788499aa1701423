//! `annotations.jsonl`. It is apart from the ledger, since a triage holds that for as long as it
//! runs, and people write meanwhile.

use std::fs::File;
use std::io::{self, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unflip_session::log::{self, Log};

use super::set::{Annotation, Annotations};
use crate::TriageError;
use crate::ledger::Folder;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
}

pub fn path(folder: &Folder) -> PathBuf {
    folder.0.join("annotations.jsonl")
}

/// As it stands, even while it is being written.
pub fn read(folder: &Folder) -> Result<Annotations, TriageError> {
    let path = path(folder);
    match File::open(&path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Annotations::default()),
        file => Ok(load(&file.map_err(TriageError::reading(&path))?, &path)?.0),
    }
}

/// The file, which no one else can write until this is dropped.
pub struct Locked {
    path: PathBuf,
    log: Log,
    annotations: Annotations,
}

impl Locked {
    /// Waits for any other writer.
    pub fn open(folder: &Folder) -> Result<Self, TriageError> {
        let path = path(folder);
        let mut options = File::options();
        let file = options.read(true).append(true).create(true).open(&path);
        let file = file.map_err(TriageError::writing(&path))?;
        // Some cluster file systems have no locks, which is no reason to refuse.
        drop(file.lock());
        let (annotations, span) = load(&file, &path)?;
        let log = match span {
            Some(span) => Log::resume(file, span),
            None => Log::begin(file, &Header { format: FORMAT }),
        };
        Ok(Self {
            log: log.map_err(TriageError::writing(&path))?,
            path,
            annotations,
        })
    }

    pub fn annotations(&self) -> &Annotations {
        &self.annotations
    }

    /// Puts those that are news on disk.
    pub fn add<'a>(
        &mut self,
        annotations: impl IntoIterator<Item = &'a Annotation>,
    ) -> Result<(), TriageError> {
        let news = (annotations.into_iter()).filter(|it| self.annotations.insert(it));
        let written = self.log.append(news).and_then(|()| self.log.sync());
        written.map_err(TriageError::writing(&self.path))
    }
}

/// Also gives where the lines lie, unless there is no header yet.
fn load(file: &File, path: &Path) -> Result<(Annotations, Option<Range<u64>>), TriageError> {
    let parsed = log::parse::<Header, Annotation>(BufReader::new(file), FORMAT);
    let contents = parsed.map_err(TriageError::flawed(path))?;
    let mut annotations = Annotations::default();
    annotations.extend(contents.iter().flat_map(|it| &it.entries));
    Ok((annotations, contents.map(|it| it.span)))
}
