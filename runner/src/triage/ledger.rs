//! A triage's folder, and the append-only file in it from which all results are derived.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};

use super::findings::Findings;
use super::record::{FORMAT, Header, Record};
use super::{TriageError, results};
use crate::util::sync::lock;

const FILE_NAME: &str = "ledger.jsonl";

/// Where things are in a triage's folder.
#[derive(Clone, Debug)]
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn is_at(path: &Path) -> bool {
        path.join(FILE_NAME).is_file()
    }

    pub fn session(&self, id: &str) -> PathBuf {
        self.0.join("sessions").join(id)
    }

    pub fn bucket(&self, hash: &str) -> PathBuf {
        self.0.join("buckets").join(hash)
    }

    /// As it stands, even while it is being written. `None` before its first line.
    pub fn read(&self) -> Result<Option<(Header, Findings)>, TriageError> {
        let path = self.0.join(FILE_NAME);
        match File::open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            file => Ok(load(&file.map_err(TriageError::reading(&path))?, &path)?.0),
        }
    }
}

/// A folder that this process alone writes.
pub struct Ledger {
    pub folder: Folder,
    pub header: Header,
    file: File,
    findings: Mutex<Findings>,
}

impl Ledger {
    /// Goes on with the ledger in `folder` if it is for the same target, or begins one.
    pub fn open(folder: &Path, header: Header) -> Result<Self, TriageError> {
        let mut ours = results::FILE_NAMES.iter().map(|name| folder.join(name));
        if let Some(path) = ours
            .find(|path| path.exists())
            .filter(|_| !Folder::is_at(folder))
        {
            return Err(TriageError::Occupied(path));
        }
        let created = fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
        let folder = created.map_err(TriageError::writing(folder))?;
        let path = folder.join(FILE_NAME);
        let failed = TriageError::writing(&path);
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
            .map_err(&failed)?;
        // Some cluster file systems have no locks, which is no reason to refuse.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(TriageError::InUse(folder));
        }
        let (loaded, whole_lines) = load(&file, &path)?;
        if let Some((earlier, _)) = &loaded {
            check_same_target(&folder, earlier, &header)?;
        }
        file.set_len(whole_lines).map_err(&failed)?;
        if loaded.is_none() {
            append(&file, [&header]).map_err(&failed)?;
        }
        Ok(Self {
            findings: Mutex::new(loaded.map(|(_, findings)| findings).unwrap_or_default()),
            folder: Folder(folder),
            header,
            file,
        })
    }

    /// Nothing can be recorded until the guard is dropped.
    pub fn findings(&self) -> MutexGuard<'_, Findings> {
        lock(&self.findings)
    }

    pub fn record(&self, records: impl IntoIterator<Item = Record>) -> Result<(), TriageError> {
        let records = Vec::from_iter(records);
        let mut findings = self.findings();
        append(&self.file, &records).map_err(TriageError::writing(&self.folder.0))?;
        records
            .into_iter()
            .for_each(|record| findings.apply(record));
        Ok(())
    }

    pub fn sync(&self) -> Result<(), TriageError> {
        self.file
            .sync_data()
            .map_err(TriageError::writing(&self.folder.0))
    }
}

/// Refuses to mix the findings in `folder` with those of another target.
pub fn check_same_target(folder: &Path, theirs: &Header, ours: &Header) -> Result<(), TriageError> {
    let what = match (
        theirs.program_digest == ours.program_digest,
        theirs.setup == ours.setup,
    ) {
        (true, true) => return Ok(()),
        (false, _) => "another build of the program",
        (true, false) => "other arguments or options",
    };
    let folder = folder.to_owned();
    Err(TriageError::OtherTarget { folder, what })
}

/// Adds whole lines or, when the disk is full, none.
fn append(mut file: &File, values: impl IntoIterator<Item = impl Serialize>) -> io::Result<()> {
    let mut lines = Vec::new();
    for value in values {
        serde_json::to_writer(&mut lines, &value)?;
        lines.push(b'\n');
    }
    let length = file.metadata()?.len();
    file.write_all(&lines)
        .inspect_err(|_| drop(file.set_len(length)))
}

/// Also gives the length of the whole lines. A last line with no end was torn by a kill.
fn load(file: &File, path: &Path) -> Result<(Option<(Header, Findings)>, u64), TriageError> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }

    let mut reader = BufReader::new(file);
    let (mut loaded, mut length, mut text) = (None::<(Header, Findings)>, 0, Vec::new());
    for line in 1.. {
        text.clear();
        reader
            .read_until(b'\n', &mut text)
            .map_err(TriageError::reading(path))?;
        if !text.ends_with(b"\n") {
            break;
        }
        length += text.len() as u64;
        let damaged = |cause: String| TriageError::Damaged {
            path: path.to_owned(),
            line,
            cause,
        };
        let unreadable = |error: serde_json::Error| damaged(error.to_string());
        let Some((_, findings)) = &mut loaded else {
            let Version { format } = serde_json::from_slice(&text).map_err(unreadable)?;
            if format > FORMAT {
                return Err(TriageError::Newer {
                    path: path.to_owned(),
                    format,
                });
            }
            loaded = Some((
                serde_json::from_slice(&text).map_err(unreadable)?,
                Findings::default(),
            ));
            continue;
        };
        let record: Record = serde_json::from_slice(&text).map_err(unreadable)?;
        if !record.is_sound() {
            return Err(damaged("it names a place outside the folder".into()));
        }
        findings.apply(record);
    }
    Ok((loaded, length))
}
