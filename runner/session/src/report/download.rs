//! Exports on their way to a page, a chunk at a time.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use unflip_core::wire::Answer;
use unflip_target::util::sync::lock;

use super::ReportError;

/// The size of a chunk, which makes one MiB of base64.
const CHUNK: u64 = 768 << 10;
/// Past this many unfinished downloads the one that was idle longest is dropped, to bound the disk.
const KEPT: usize = 4;

/// One person's, so that no one else can take or displace them. Each export is written once, so
/// that its chunks agree while the session moves on.
#[derive(Default)]
pub struct Downloads {
    open: Mutex<OpenDownloads>,
    /// A limit that this person shares with others, if any. Each unfinished download holds a permit.
    places: Option<Arc<Semaphore>>,
    is_closed: AtomicBool,
}

#[derive(Default)]
struct OpenDownloads {
    last_id: u64,
    downloads: VecDeque<(Download, Instant)>,
}

struct Download {
    id: u64,
    name: String,
    file: File,
    _place: Option<OwnedSemaphorePermit>,
}

impl Downloads {
    pub fn new(places: Option<Arc<Semaphore>>) -> Self {
        Self {
            places,
            ..Self::default()
        }
    }

    /// The first chunk of what `write` writes.
    pub(super) fn start(
        &self,
        name: String,
        write: impl FnOnce(&mut dyn Write) -> Result<(), ReportError>,
    ) -> Result<Answer, ReportError> {
        let file = tempfile::tempfile()?;
        write(&mut UntilClosed(&file, &self.is_closed))?;
        let is_long = file.metadata()?.len() > CHUNK;
        let mut open = lock(&self.open);
        if is_long && open.downloads.len() >= KEPT {
            open.downloads.pop_front();
        }
        let place = self.places.clone().filter(|_| is_long);
        let place = place.map(Semaphore::try_acquire_owned).transpose();
        open.last_id += 1;
        let download = Download {
            id: open.last_id,
            name,
            file,
            _place: place.map_err(|_| ReportError::TooManyDownloads)?,
        };
        drop(open);
        self.chunk(download, 0)
    }

    /// The chunk that an earlier answer's `next` names.
    pub(super) fn resume(&self, next: &str) -> Result<Answer, ReportError> {
        let find = || {
            let (id, offset) = next.split_once(':')?;
            let (id, offset) = (id.parse::<u64>().ok()?, offset.parse().ok()?);
            let mut open = lock(&self.open);
            let index = open.downloads.iter().position(|(it, _)| it.id == id)?;
            Some((open.downloads.remove(index)?.0, offset))
        };
        let (download, offset) = find().ok_or(ReportError::DownloadExpired)?;
        self.chunk(download, offset)
    }

    /// Drops those that no one has asked about for this long.
    pub fn expire(&self, idle: Duration) {
        let downloads = &mut lock(&self.open).downloads;
        downloads.retain(|(_, asked)| asked.elapsed() < idle);
    }

    /// Drops them all, and ends any export that is being written.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        lock(&self.open).downloads.clear();
    }

    fn chunk(&self, download: Download, offset: u64) -> Result<Answer, ReportError> {
        let size = download.file.metadata()?.len();
        let start = offset.min(size);
        let end = (start + CHUNK).min(size);
        let mut bytes = vec![0; (end - start) as usize];
        download.file.read_exact_at(&mut bytes, start)?;
        let (name, next) = (
            download.name.clone(),
            (end < size).then(|| format!("{}:{end}", download.id)),
        );
        if next.is_some() {
            let downloads = &mut lock(&self.open).downloads;
            if downloads.len() >= KEPT {
                downloads.pop_front();
            }
            downloads.push_back((download, Instant::now()));
        }
        let data = BASE64_STANDARD.encode(bytes);
        Ok(Answer::Export {
            name,
            size,
            data,
            next,
        })
    }
}

/// Fails once the flag is set.
struct UntilClosed<'a>(&'a File, &'a AtomicBool);

impl Write for UntilClosed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.1.load(Ordering::Relaxed) {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        self.0.write(&bytes[..bytes.len().min(CHUNK as usize)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_export_ends_as_soon_as_its_reader_has_gone() {
        let (downloads, mut pieces) = (Downloads::default(), 0);
        let answer = downloads.start("name".into(), |out| {
            for piece in 1..100 {
                out.write_all(b"piece")?;
                pieces = piece;
                downloads.close();
            }
            Ok(())
        });
        assert!(answer.is_err() && pieces == 1);
    }

    #[test]
    fn a_download_that_is_left_idle_gives_up_its_place() {
        let places = Arc::new(Semaphore::new(1));
        let [one, other] = [(); 2].map(|()| Downloads::new(Some(places.clone())));
        let long = |out: &mut dyn Write| Ok(out.write_all(&vec![0; CHUNK as usize + 1])?);
        assert!(one.start("long".into(), long).is_ok());
        one.expire(Duration::from_secs(600));
        assert!(other.start("long".into(), long).is_err());
        assert!(other.start("short".into(), |_| Ok(())).is_ok());
        one.expire(Duration::ZERO);
        assert!(other.start("long".into(), long).is_ok());
    }
}
