//! Reading and writing pipes and devices, which may never end and may never answer.
//!
//! The standard library takes up a call again after a signal, so these wait in short steps instead.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use unflip_core::changes::MAX_LENGTH;

const STEP_MILLISECONDS: u8 = 50;
/// After a signal there may be a result to write, so a reader has this long to take each piece.
const GRACE: Duration = Duration::from_secs(1);

static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// Ends every wait, now and later, because the process has been asked to end.
pub fn end_waits() {
    IS_ENDING.store(true, Ordering::Relaxed);
}

pub fn is_ending() -> bool {
    IS_ENDING.load(Ordering::Relaxed)
}

/// Not `Interrupted`, which callers would try again.
fn ended() -> io::Error {
    io::Error::other("a signal ended the wait for it")
}

/// Waits one step at most.
fn is_ready(file: &impl AsFd, wanted: PollFlags) -> io::Result<bool> {
    match poll(&mut [PollFd::new(file.as_fd(), wanted)], STEP_MILLISECONDS) {
        Err(Errno::EINTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}

/// A file of any kind. One that is not regular ends in an error at the size limit.
pub struct InterruptibleReader {
    file: File,
    is_regular: bool,
    taken: u64,
}

impl InterruptibleReader {
    /// Does not wait for a pipe's writer; reading does.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)?;
        let kind = file.metadata()?.file_type();
        if kind.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        Ok(Self {
            file,
            is_regular: kind.is_file(),
            taken: 0,
        })
    }

    /// Whether it has something to read, or has ended, within about this `time`.
    pub fn answers_within(&self, time: Duration) -> io::Result<bool> {
        let start = Instant::now();
        while !is_ready(&self.file, PollFlags::POLLIN)? && !is_ending() {
            if start.elapsed() > time {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A regular file with the same contents, which can be read again.
    pub fn into_file(mut self) -> io::Result<File> {
        if self.is_regular {
            return Ok(self.file);
        }
        let mut copy = io::BufWriter::with_capacity(1 << 20, tempfile::tempfile()?);
        io::copy(&mut self, &mut copy)?;
        Ok(copy.into_inner()?)
    }
}

impl Read for InterruptibleReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !is_ending() {
            // A pipe reads as empty until its first writer comes, so only this tells an end from that.
            if !is_ready(&self.file, PollFlags::POLLIN)? && self.taken == 0 {
                continue;
            }
            let count = match self.file.read(buffer) {
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => continue,
                count => count?,
            };
            self.taken += count as u64;
            if !self.is_regular && self.taken > MAX_LENGTH.into() {
                let limit = MAX_LENGTH >> 30;
                return Err(io::Error::other(format!(
                    "it goes on past the limit of {limit} GiB"
                )));
            }
            return Ok(count);
        }
        Err(ended())
    }
}

/// As [`std::fs::read`].
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    InterruptibleReader::open(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Writes with no buffer to a descriptor, which may be a blocking one.
pub struct InterruptibleWriter<F>(pub F);

impl InterruptibleWriter<File> {
    /// Waits for a pipe to have a reader.
    pub fn open(path: &Path) -> io::Result<Self> {
        let is_pipe = path.metadata()?.file_type().is_fifo();
        loop {
            match File::options()
                .write(true)
                .custom_flags(libc::O_NONBLOCK)
                .open(path)
            {
                Err(cause) if is_pipe && cause.raw_os_error() == Some(libc::ENXIO) => {}
                file => return file.map(Self),
            }
            if is_ending() {
                return Err(ended());
            }
            std::thread::sleep(Duration::from_millis(STEP_MILLISECONDS.into()));
        }
    }
}

impl<F: AsFd> Write for InterruptibleWriter<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A pipe that is ready takes this much without blocking.
        let (piece, start) = (&bytes[..bytes.len().min(libc::PIPE_BUF)], Instant::now());
        while !is_ending() || start.elapsed() < GRACE {
            if is_ready(&self.0, PollFlags::POLLOUT)? {
                match nix::unistd::write(&self.0, piece) {
                    Err(Errno::EAGAIN) => {}
                    count => return Ok(count?),
                }
            }
        }
        Err(ended())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
