//! `annotations.jsonl`, the one store of what people wrote on a campaign. It is apart from the
//! ledger, since a triage holds that for as long as it runs, and people write meanwhile.

mod migrate;
pub mod shown;

use std::fs::File;
use std::io::{self, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unflip_bug::{Annotation, Annotations};
use unflip_session::log::{self, Log};

use crate::TriageError;
use crate::findings::Findings;
use crate::ledger::Folder;

const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
struct AnnotationsHeader {
    format: u32,
}

pub fn path(folder: &Folder) -> PathBuf {
    folder.0.join("annotations.jsonl")
}

/// As it stands, even while it is being written, and with all that earlier releases stored.
pub fn read(folder: &Folder, findings: &Findings) -> Result<Annotations, TriageError> {
    let path = path(folder);
    let mut annotations = match File::open(&path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Annotations::default(),
        file => load(&file.map_err(TriageError::reading(&path))?, &path)?.0,
    };
    annotations.extend(&migrate::placed(folder, findings, &annotations));
    Ok(annotations)
}

/// The file, which no one else can write until this is dropped.
pub struct AnnotationLog {
    path: PathBuf,
    log: Log,
    annotations: Annotations,
}

impl AnnotationLog {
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
            None => Log::begin(file, &AnnotationsHeader { format: FORMAT }),
        };
        Ok(Self {
            log: log.map_err(TriageError::writing(&path))?,
            path,
            annotations,
        })
    }

    /// The same, once all that earlier releases stored has been put on its files.
    pub fn migrated(folder: &Folder, findings: &Findings) -> Result<Self, TriageError> {
        let mut store = Self::open(folder)?;
        store.add(&migrate::placed(folder, findings, &store.annotations))?;
        Ok(store)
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
    let parsed = log::parse::<AnnotationsHeader, Annotation>(BufReader::new(file), FORMAT);
    let contents = parsed.map_err(TriageError::flawed(path))?;
    let mut annotations = Annotations::default();
    annotations.extend(contents.iter().flat_map(|it| &it.entries));
    Ok((annotations, contents.map(|it| it.span)))
}
