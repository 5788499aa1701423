//! The append-only JSON Lines file that holds a session's facts.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use unflip_core::session::{Event, FORMAT, Header};

use super::SessionError;
use crate::util::sync::lock;

pub const FILE_NAME: &str = "journal.jsonl";
/// Above any mask that the socket lets through.
const MAX_LINE: u64 = 128 << 20;

/// Why a journal cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("it has format {0}, and this unflip reads up to {FORMAT}; use a newer unflip")]
    Newer(u32),
    #[error("line {line} is damaged ({cause}); restore it, or cut the file off above that line")]
    Damaged { line: usize, cause: String },
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What a journal holds.
pub struct Contents {
    pub header: Header,
    pub events: Vec<Event>,
    /// Where the events' lines lie. Anything beyond is a torn line.
    pub span: Range<u64>,
}

/// Reads a journal. A last line without its line end was never acknowledged, and is dropped.
pub fn parse(mut reader: impl BufRead) -> Result<Contents, Flaw> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let damaged = |line, cause: &dyn ToString| Flaw::Damaged {
        line,
        cause: cause.to_string(),
    };
    let mut read_line = |number| {
        let mut line = Vec::new();
        match (&mut reader).take(MAX_LINE).read_until(b'\n', &mut line)? as u64 {
            MAX_LINE => Err(damaged(number, &"it is too long")),
            _ => Ok(line.ends_with(b"\n").then_some(line)),
        }
    };

    let first = read_line(1)?.ok_or_else(|| damaged(1, &"there is no header"))?;
    let Version { format } = decode(&first).map_err(|cause| damaged(1, &cause))?;
    if format > FORMAT {
        return Err(Flaw::Newer(format));
    }
    let header = decode(&first).map_err(|cause| damaged(1, &cause))?;
    let mut span = first.len() as u64..first.len() as u64;
    let mut events = Vec::new();
    while let Some(line) = read_line(events.len() + 2)? {
        let event = decode(&line).map_err(|cause| damaged(events.len() + 2, &cause))?;
        events.push(event);
        span.end += line.len() as u64;
    }
    Ok(Contents {
        header,
        events,
        span,
    })
}

/// Lines go to pages as they are, so all of each must be UTF-8, even a part that is not decoded.
fn decode<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Result<T, &'static str> {
    let text = std::str::from_utf8(line).map_err(|_| "it is not UTF-8")?;
    serde_json::from_str(text).map_err(|error| match error.is_data() {
        true => "it is no entry that unflip knows",
        false => "it is not JSON",
    })
}

pub struct Journal {
    path: PathBuf,
    file: File,
    /// `None` when read-only; else whether a torn line lies beyond `end`.
    torn: Option<Mutex<bool>>,
    /// Where the first event begins.
    start: u64,
    end: AtomicU64,
    synced: AtomicU64,
}

impl Journal {
    /// The journal appears under its name only once it has its header.
    pub(super) fn create(folder: &Path, header: &Header) -> Result<Self, SessionError> {
        let (path, draft) = (folder.join(FILE_NAME), folder.join("journal.new"));
        let line = lines([header]);
        let begin = || {
            let mut options = OpenOptions::new();
            let file = options
                .read(true)
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&draft)?;
            file.lock()?;
            file.write_all_at(&line, 0)?;
            file.sync_data()?;
            fs::rename(&draft, &path)?;
            File::open(folder)?.sync_all()?;
            Ok(file)
        };
        let file = begin().map_err(SessionError::writing(&path))?;
        let end = line.len() as u64;
        Ok(Self::new(path, file, end..end, Some(false)))
    }

    pub(super) fn open(
        folder: &Path,
        writable: bool,
    ) -> Result<(Self, Header, Vec<Event>), SessionError> {
        let path = folder.join(FILE_NAME);
        let file = OpenOptions::new().read(true).write(writable).open(&path);
        let file = file.map_err(SessionError::reading(&path))?;
        if writable && !claim(&file).map_err(SessionError::reading(&path))? {
            return Err(SessionError::InUse(folder.to_owned()));
        }
        let Contents {
            header,
            events,
            span,
        } = match parse(BufReader::new(&file)) {
            Ok(contents) => contents,
            Err(flaw) => return Err(SessionError::Journal { path, flaw }),
        };
        let length = file.metadata().map_err(SessionError::reading(&path))?.len();
        let torn = writable.then_some(length > span.end);
        Ok((Self::new(path, file, span, torn), header, events))
    }

    fn new(path: PathBuf, file: File, span: Range<u64>, torn: Option<bool>) -> Self {
        // A killed writer may have left lines that are not on disk yet.
        let synced = if torn.is_some() { span.start } else { span.end };
        Self {
            path,
            file,
            torn: torn.map(Mutex::new),
            start: span.start,
            end: span.end.into(),
            synced: synced.into(),
        }
    }

    pub fn is_writable(&self) -> bool {
        self.torn.is_some()
    }

    pub(super) fn append(&self, events: &[Event]) -> Result<(), SessionError> {
        let mut torn = lock(self.torn.as_ref().ok_or(SessionError::ReadOnly)?);
        let (lines, end) = (lines(events), self.end.load(Ordering::Acquire));
        if *torn {
            self.file
                .set_len(end)
                .map_err(SessionError::writing(&self.path))?;
            *torn = false;
        }
        if let Err(cause) = self.file.write_all_at(&lines, end) {
            *torn = self.file.set_len(end).is_err();
            return Err(SessionError::writing(&self.path)(cause));
        }
        self.end.store(end + lines.len() as u64, Ordering::Release);
        Ok(())
    }

    /// Puts everything recorded so far on disk. Appending goes on meanwhile.
    pub fn sync(&self) -> Result<(), SessionError> {
        let end = self.end.load(Ordering::Acquire);
        if self.synced.load(Ordering::Acquire) < end {
            self.file
                .sync_data()
                .map_err(SessionError::writing(&self.path))?;
            self.synced.fetch_max(end, Ordering::AcqRel);
        }
        Ok(())
    }

    pub fn is_synced(&self) -> bool {
        self.synced.load(Ordering::Acquire) == self.end.load(Ordering::Acquire)
    }

    /// Where the lines of the events that are on disk lie.
    pub fn synced(&self) -> Range<u64> {
        self.start..self.synced.load(Ordering::Acquire)
    }

    /// Whole lines from the start of `span`: about `size` bytes of them, or one that is longer.
    pub fn read_lines(&self, span: Range<u64>, size: u64) -> Result<String, SessionError> {
        let mut reader = BufReader::new(Excerpt {
            file: &self.file,
            span,
        });
        let mut text = String::new();
        let mut next_line = |text: &mut String| reader.read_line(text);
        while next_line(&mut text).map_err(SessionError::reading(&self.path))? > 0
            && (text.len() as u64) < size
        {}
        Ok(text)
    }

    /// The header and every whole line.
    pub(super) fn reader(&self) -> impl BufRead {
        let span = 0..self.end.load(Ordering::Acquire);
        BufReader::new(Excerpt {
            file: &self.file,
            span,
        })
    }

    pub(super) fn events(&self) -> Result<Vec<Event>, SessionError> {
        let contents = parse(self.reader()).map_err(|flaw| self.unreadable(flaw))?;
        Ok(contents.events)
    }

    pub(super) fn unreadable(&self, flaw: Flaw) -> SessionError {
        SessionError::Journal {
            path: self.path.clone(),
            flaw,
        }
    }
}

/// Gives a freshly unpacked journal an id of its own, since the original may be here too.
pub fn adopt(folder: &Path, id: &str) -> Result<(), SessionError> {
    let (_, header, events) = Journal::open(folder, false)?;
    let journal = Journal::create(
        folder,
        &Header {
            id: id.to_owned(),
            ..header
        },
    )?;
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

fn lines(entries: impl IntoIterator<Item = impl Serialize>) -> Vec<u8> {
    let mut lines = Vec::new();
    for entry in entries {
        serde_json::to_writer(&mut lines, &entry).expect("journal entries are plain data");
        lines.push(b'\n');
    }
    lines
}

/// Reads part of a file without moving its offset, which every reader shares.
struct Excerpt<'a> {
    file: &'a File,
    span: Range<u64>,
}

impl Read for Excerpt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.span.end - self.span.start).min(buffer.len() as u64) as usize;
        let count = self.file.read_at(&mut buffer[..wanted], self.span.start)?;
        self.span.start += count as u64;
        Ok(count)
    }
}
