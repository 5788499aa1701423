//! An append-only JSON Lines file: a header with a `format` number, then one entry on each line.
//!
//! A last line without its line end was cut short by a kill or a full disk. No one was told of it,
//! so it is ignored, and the next append replaces it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use unflip_target::util::sync::lock;

/// Above any mask that the socket lets through.
const MAX_LINE: u64 = 128 << 20;

/// Why a log cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("it has format {format}, and this unflip reads up to {newest}; use a newer unflip")]
    Newer { format: u32, newest: u32 },
    #[error("line {line} is damaged ({cause}); restore it, or cut the file off above that line")]
    Damaged { line: usize, cause: &'static str },
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub struct LogContents<H, E> {
    pub header: H,
    pub entries: Vec<E>,
    /// Where the entries' lines lie.
    pub span: Range<u64>,
}

/// Reads a log whose format is at most `newest`. `None` if it has no whole line yet.
pub fn parse<H: DeserializeOwned, E: DeserializeOwned>(
    mut reader: impl BufRead,
    newest: u32,
) -> Result<Option<LogContents<H, E>>, Flaw> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let mut read_line = |line| {
        let (mut bytes, cause) = (Vec::new(), "it is too long");
        match (&mut reader).take(MAX_LINE).read_until(b'\n', &mut bytes)? as u64 {
            MAX_LINE => Err(Flaw::Damaged { line, cause }),
            _ => Ok(bytes.ends_with(b"\n").then_some(bytes)),
        }
    };
    let Some(first) = read_line(1)? else {
        return Ok(None);
    };
    let Version { format } = decode(&first, 1)?;
    if format > newest {
        return Err(Flaw::Newer { format, newest });
    }
    let mut contents = LogContents {
        header: decode(&first, 1)?,
        entries: Vec::new(),
        span: first.len() as u64..first.len() as u64,
    };
    for line in 2.. {
        let Some(bytes) = read_line(line)? else { break };
        contents.entries.push(decode(&bytes, line)?);
        contents.span.end += bytes.len() as u64;
    }
    Ok(Some(contents))
}

/// Lines are passed on as they are, so all of each must be UTF-8, even a part that `T` ignores.
fn decode<T: DeserializeOwned>(bytes: &[u8], line: usize) -> Result<T, Flaw> {
    let damaged = |cause| Flaw::Damaged { line, cause };
    let text = str::from_utf8(bytes).map_err(|_| damaged("it is not UTF-8"))?;
    serde_json::from_str(text).map_err(|error| match error.is_data() {
        true => damaged("it is no entry that unflip knows"),
        false if text.starts_with('\u{feff}') => damaged("an editor added a byte-order mark"),
        false => damaged("it is not JSON"),
    })
}

/// An open log. The caller locks the file against other writers.
pub struct Log {
    file: File,
    /// Whether part of a line lies beyond `end`. Held while appending.
    torn: Mutex<bool>,
    /// Where the first entry begins.
    start: u64,
    end: AtomicU64,
    synced: AtomicU64,
}

impl Log {
    /// Replaces whatever is in `file` with `header`.
    pub fn begin(file: File, header: &impl Serialize) -> io::Result<Self> {
        let mut log = Self::resume(file, 0..0)?;
        log.append([header])?;
        log.start = *log.end.get_mut();
        log.sync()?;
        Ok(log)
    }

    /// Goes on after the entries that [`parse`] found at `span`. They count as not yet synced,
    /// since their writer may have been killed.
    pub fn resume(file: File, span: Range<u64>) -> io::Result<Self> {
        Ok(Self {
            torn: Mutex::new(file.metadata()?.len() > span.end),
            file,
            start: span.start,
            end: span.end.into(),
            synced: span.start.into(),
        })
    }

    /// Like [`resume`](Self::resume), for a file that is only read and so has nothing to sync.
    pub fn view(file: File, span: Range<u64>) -> io::Result<Self> {
        Ok(Self {
            synced: span.end.into(),
            ..Self::resume(file, span)?
        })
    }

    /// Adds all of `entries` or, when the disk is full, none.
    pub fn append(&self, entries: impl IntoIterator<Item = impl Serialize>) -> io::Result<()> {
        let mut lines = Vec::new();
        for entry in entries {
            serde_json::to_writer(&mut lines, &entry)?;
            lines.push(b'\n');
        }
        let mut torn = lock(&self.torn);
        let end = self.end.load(Ordering::Acquire);
        if *torn {
            self.file.set_len(end)?;
            *torn = false;
        }
        let written = self.file.write_all_at(&lines, end);
        written.inspect_err(|_| *torn = self.file.set_len(end).is_err())?;
        self.end.store(end + lines.len() as u64, Ordering::Release);
        Ok(())
    }

    /// Puts everything appended so far on disk. Appending goes on meanwhile.
    pub fn sync(&self) -> io::Result<()> {
        let end = self.end.load(Ordering::Acquire);
        if self.synced.load(Ordering::Acquire) < end {
            self.file.sync_data()?;
            self.synced.fetch_max(end, Ordering::AcqRel);
        }
        Ok(())
    }

    /// Where the entries that are on disk lie.
    pub fn synced(&self) -> Range<u64> {
        self.start..self.synced.load(Ordering::Acquire)
    }

    /// Where the last whole line ends.
    pub fn end(&self) -> u64 {
        self.end.load(Ordering::Acquire)
    }

    pub fn read(&self, span: Range<u64>) -> impl BufRead {
        let file = &self.file;
        BufReader::new(Excerpt { file, span })
    }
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
