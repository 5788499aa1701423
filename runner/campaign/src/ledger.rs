//! A triage's folder, and the append-only file in it from which all results are derived.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use unflip_session::drive::{Identity, Mismatch, ModuleRecord};
use unflip_session::log::{self, Flaw, Log};
use unflip_target::util::sync::lock;

use super::findings::Findings;
use super::record::{FORMAT, LedgerHeader, LedgerRecord};
use super::{TriageError, ranking};

const FILE_NAME: &str = "ledger.jsonl";
pub const JSON_NAME: &str = "triage.json";
pub const RESULT_NAMES: [&str; 5] = [
    JSON_NAME,
    "bugs.csv",
    "buckets.csv",
    "files.csv",
    "triage.sarif",
];

/// Where things are in a triage's folder.
#[derive(Clone, Debug)]
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn is_at(path: &Path) -> bool {
        path.join(FILE_NAME).is_file()
    }

    pub fn ledger(&self) -> PathBuf {
        self.0.join(FILE_NAME)
    }

    pub fn session(&self, id: &str) -> PathBuf {
        self.0.join("sessions").join(id)
    }

    pub fn bucket(&self, hash: &str) -> PathBuf {
        self.0.join("buckets").join(hash)
    }

    /// Of the target that the triage with this `header` ran.
    pub fn identity<'a>(&self, header: &'a LedgerHeader) -> Result<Identity<'a>, TriageError> {
        Ok(Identity {
            program_digest: &header.program_digest,
            setup: &header.setup,
            modules: ModuleRecord::in_folder(&self.0).read()?,
        })
    }

    /// Refuses to mix this folder's findings with those of another target.
    pub fn check(&self, ours: &Identity, other: &Identity) -> Result<(), TriageError> {
        let what = match ours.mismatch(other) {
            None => return Ok(()),
            Some(Mismatch::Program) => "another build of the program".into(),
            Some(Mismatch::Module(place)) => format!("another build of {place:?}"),
            Some(Mismatch::Setup) => "other arguments or options".into(),
        };
        let folder = self.0.clone();
        Err(TriageError::OtherTarget { folder, what })
    }

    /// As it stands, even while it is being written. `None` before its first line.
    pub fn read(&self) -> Result<Option<(LedgerHeader, Findings)>, TriageError> {
        let path = self.ledger();
        match File::open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            file => {
                let loaded = load(&file.map_err(TriageError::reading(&path))?, &path)?;
                Ok(loaded.map(|(header, findings, _)| (header, findings)))
            }
        }
    }
}

/// A folder that this process alone writes.
pub struct Ledger {
    pub folder: Folder,
    pub header: LedgerHeader,
    log: Log,
    findings: Mutex<Findings>,
}

impl Ledger {
    /// Goes on with the ledger in `folder` if it is for the same target, or begins one.
    pub fn open(folder: &Path, header: LedgerHeader) -> Result<Self, TriageError> {
        let mut ours = RESULT_NAMES.iter().map(|name| folder.join(name));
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
        let loaded = load(&file, &path)?;
        let (log, findings) = match loaded {
            Some((earlier, findings, span)) => {
                let folder = Folder(folder.clone());
                folder.check(&folder.identity(&earlier)?, &folder.identity(&header)?)?;
                if earlier.rules > header.rules {
                    return Err(TriageError::OtherRules(folder.0));
                }
                (Log::resume(file, span), findings)
            }
            None => {
                let mut findings = Findings::under(header.rules);
                findings.program_digest.clone_from(&header.program_digest);
                (Log::begin(file, &header), findings)
            }
        };
        let (rules, is_outdated) = (header.rules, findings.rules < header.rules);
        let ledger = Self {
            findings: Mutex::new(findings),
            folder: Folder(folder),
            header,
            log: log.map_err(&failed)?,
        };
        ledger.record(is_outdated.then_some(LedgerRecord::Rules { rules }))?;
        Ok(ledger)
    }

    /// Nothing can be recorded until the guard is dropped.
    pub fn findings(&self) -> MutexGuard<'_, Findings> {
        lock(&self.findings)
    }

    pub fn record(
        &self,
        records: impl IntoIterator<Item = LedgerRecord>,
    ) -> Result<(), TriageError> {
        let records = Vec::from_iter(records);
        let mut findings = self.findings();
        (self.log.append(&records)).map_err(TriageError::writing(&self.folder.0))?;
        records
            .into_iter()
            .for_each(|record| findings.apply(record));
        Ok(())
    }

    pub fn sync(&self) -> Result<(), TriageError> {
        self.log
            .sync()
            .map_err(TriageError::writing(&self.folder.0))
    }
}

/// Also gives where the records lie in the file.
fn load(
    file: &File,
    path: &Path,
) -> Result<Option<(LedgerHeader, Findings, Range<u64>)>, TriageError> {
    let refuse = TriageError::flawed(path);
    let parsed = log::parse::<LedgerHeader, LedgerRecord>(BufReader::new(file), FORMAT);
    let Some(contents) = parsed.map_err(&refuse)? else {
        return Ok(None);
    };
    let mut findings = Findings::under(contents.header.rules);
    findings
        .program_digest
        .clone_from(&contents.header.program_digest);
    findings.predates_store = contents.header.format < 3;
    for (record, line) in contents.entries.into_iter().zip(2..) {
        if !record.is_sound() {
            let cause = "it names a place outside the folder";
            return Err(refuse(Flaw::Damaged { line, cause }));
        }
        findings.apply(record);
    }
    ranking::recall(&mut findings.attempts, &path.with_file_name("sessions"));
    let header = LedgerHeader {
        rules: findings.rules,
        ..contents.header
    };
    Ok(Some((header, findings, contents.span)))
}
