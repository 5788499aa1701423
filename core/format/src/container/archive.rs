//! One unpacked file, in the form that every format reads into and writes from.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use flate2::Crc;
use unflip_core::changes::MAX_LENGTH;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Zip,
    Gzip,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [b'P', b'K', 3, 4, ..] => Some(Self::Zip),
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Zip => "zip archive",
            Self::Gzip => "gzip stream",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum UnpackError {
    #[error("it unpacks to more than the limit")]
    TooLarge,
    #[error("there is not enough memory to unpack it")]
    NoMemory,
    #[error("{0}")]
    Unsound(String),
}

impl From<io::Error> for UnpackError {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::OutOfMemory => Self::NoMemory,
            _ => Self::Unsound(cause.to_string()),
        }
    }
}

/// One member of one file.
#[derive(Clone)]
pub struct Entry {
    /// Names the same member in the other file.
    pub key: Vec<u8>,
    pub name: String,
    /// In [`Archive::contents`].
    pub contents: Range<usize>,
    pub header: Vec<u8>,
    /// The header and all that follows it, as the file has them.
    pub packed: Piece,
    /// A zip member's record in the central directory.
    pub record: Vec<u8>,
}

/// One unpacked file.
pub struct Archive {
    pub format: Format,
    pub entries: Vec<Entry>,
    pub contents: Vec<u8>,
    pub comment: Vec<u8>,
}

impl Archive {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            entries: Vec::new(),
            contents: Vec::new(),
            comment: Vec::new(),
        }
    }

    /// Appends a member's contents, which have been measured at `size` bytes.
    pub fn take_in(&mut self, size: u64, reader: impl Read) -> Result<Range<usize>, UnpackError> {
        let start = self.contents.len();
        // Asking for one byte more lets the reader reach its end, where it checks the CRC.
        reader.take(size + 1).read_to_end(&mut self.contents)?;
        if (self.contents.len() - start) as u64 != size {
            return Err(UnpackError::Unsound(
                "a member is not of the size that it declares".into(),
            ));
        }
        Ok(start..self.contents.len())
    }

    pub fn reserve(&mut self, size: u64) -> Result<(), UnpackError> {
        if size > MAX_LENGTH as u64 {
            return Err(UnpackError::TooLarge);
        }
        let reserved = self.contents.try_reserve_exact(size as usize + 1);
        reserved.map_err(|_| UnpackError::NoMemory)
    }
}

/// Part of a packed file. One that has not changed is shared with the last candidate.
pub type Piece = Arc<[u8]>;

/// A member's data, where it is not the file's own.
pub struct Repacked {
    pub data: Vec<Piece>,
    pub crc: Crc,
}
