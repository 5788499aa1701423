//! The append-only log that holds a session's facts.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use unflip_core::session::{Event, FORMAT, Header};

use super::SessionError;
use crate::log::{self, Flaw, Log, LogContents};

pub const FILE_NAME: &str = "journal.jsonl";

pub fn parse(reader: impl BufRead) -> Result<LogContents<Header, Event>, Flaw> {
    let (line, cause) = (1, "there is no header");
    log::parse(reader, FORMAT)?.ok_or(Flaw::Damaged { line, cause })
}

pub struct Journal {
    path: PathBuf,
    log: Log,
    writable: bool,
}

impl Journal {
    /// The journal appears under its name only once it has its header.
    pub(super) fn create(folder: &Path, header: &Header) -> Result<Self, SessionError> {
        let (path, draft) = (folder.join(FILE_NAME), folder.join("journal.new"));
        let begin = || {
            let mut options = File::options();
            options.read(true).write(true).create_new(true).mode(0o600);
            let file = options.open(&draft)?;
            file.lock()?;
            let log = Log::begin(file, header)?;
            fs::rename(&draft, &path)?;
            File::open(folder)?.sync_all()?;
            Ok(log)
        };
        Ok(Self {
            log: begin().map_err(SessionError::writing(&path))?,
            path,
            writable: true,
        })
    }

    pub(super) fn open(
        folder: &Path,
        writable: bool,
    ) -> Result<(Self, Header, Vec<Event>), SessionError> {
        let path = folder.join(FILE_NAME);
        let file = File::options().read(true).write(writable).open(&path);
        let file = file.map_err(SessionError::reading(&path))?;
        if writable && !claim(&file).map_err(SessionError::reading(&path))? {
            return Err(SessionError::InUse(folder.to_owned()));
        }
        let contents = match parse(BufReader::new(&file)) {
            Ok(contents) => contents,
            Err(flaw) => return Err(SessionError::Journal { path, flaw }),
        };
        let open = if writable { Log::resume } else { Log::view };
        let journal = Self {
            log: open(file, contents.span).map_err(SessionError::reading(&path))?,
            path,
            writable,
        };
        Ok((journal, contents.header, contents.entries))
    }

    pub fn is_writable(&self) -> bool {
        self.writable
    }

    pub(super) fn append(&self, events: &[Event]) -> Result<(), SessionError> {
        if !self.writable {
            return Err(SessionError::ReadOnly);
        }
        (self.log.append(events)).map_err(SessionError::writing(&self.path))
    }

    /// Puts everything recorded so far on disk. Appending goes on meanwhile.
    pub fn sync(&self) -> Result<(), SessionError> {
        self.log.sync().map_err(SessionError::writing(&self.path))
    }

    pub fn is_synced(&self) -> bool {
        self.log.synced().end == self.log.end()
    }

    /// Where the lines of the events that are on disk lie.
    pub fn synced(&self) -> Range<u64> {
        self.log.synced()
    }

    /// Whole lines from the start of `span`: about `size` bytes of them, or one that is longer.
    pub fn read_lines(&self, span: Range<u64>, size: u64) -> Result<String, SessionError> {
        let (mut reader, mut text) = (self.log.read(span), String::new());
        let failed = SessionError::reading(&self.path);
        while reader.read_line(&mut text).map_err(&failed)? > 0 && (text.len() as u64) < size {}
        Ok(text)
    }

    /// The header and every whole line.
    pub(super) fn reader(&self) -> impl BufRead {
        self.log.read(0..self.log.end())
    }

    pub(super) fn events(&self) -> Result<Vec<Event>, SessionError> {
        let contents = parse(self.reader()).map_err(|flaw| self.unreadable(flaw))?;
        Ok(contents.entries)
    }

    pub(super) fn unreadable(&self, flaw: Flaw) -> SessionError {
        let path = self.path.clone();
        SessionError::Journal { path, flaw }
    }
}

/// Gives a freshly unpacked journal an id of its own, since the original may be here too.
pub fn adopt(folder: &Path, id: &str) -> Result<(), SessionError> {
    let (_, mut header, events) = Journal::open(folder, false)?;
    header.id = id.to_owned();
    let journal = Journal::create(folder, &header)?;
    journal.append(&events)?;
    journal.sync()
}

/// Takes the writer's lock. The children of a writer that has just gone may hold it a moment longer.
pub(super) fn claim(file: &File) -> io::Result<bool> {
    for _ in 0..50 {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(cause)) => return Err(cause),
        }
    }
    Ok(false)
}
