//! A session's row in a list, kept in its folder so that listing it does not take opening it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use unflip_core::wire::Listing;
use unflip_target::util::private;

use super::journal;
use crate::pair::Pair;

const FILE_NAME: &str = "summary.json";

#[derive(Serialize, Deserialize)]
struct StoredListing {
    source: ListingKey,
    listing: Listing,
}

/// What a row was derived from. It has no times, so it holds for a copy of the folder too.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct ListingKey {
    release: String,
    journal_crc: u32,
    sizes: Vec<Option<u64>>,
}

impl ListingKey {
    pub fn of(folder: &Path) -> io::Result<Self> {
        let file = File::open(folder.join(journal::FILE_NAME))?;
        let (mut reader, mut crc) = (
            BufReader::with_capacity(1 << 16, file),
            crc32fast::Hasher::new(),
        );
        while let bytes @ [_, ..] = reader.fill_buf()? {
            crc.update(bytes);
            let count = bytes.len();
            reader.consume(count);
        }
        let size = |name| Some(folder.join(name).metadata().ok()?.len());
        Ok(Self {
            release: env!("CARGO_PKG_VERSION").into(),
            journal_crc: crc.finalize(),
            sizes: Pair::FILES
                .iter()
                .chain(&[journal::FILE_NAME])
                .map(size)
                .collect(),
        })
    }
}

/// The stored row, if it was derived from this `source`.
pub(super) fn read(folder: &Path, source: &ListingKey) -> Option<Listing> {
    let path = Some(folder.join(FILE_NAME)).filter(|it| it.is_file())?;
    let summary: StoredListing = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    (summary.source == *source).then_some(summary.listing)
}

/// Errors are ignored: a row that is missing or cut short is derived again when it is next needed.
pub(super) fn write(folder: &Path, source: ListingKey, listing: Listing) {
    let write = || {
        let path = folder.join(FILE_NAME);
        drop(fs::remove_file(&path));
        let mut file = private::create(&path)?;
        file.write_all(&serde_json::to_vec(&StoredListing { source, listing })?)
    };
    drop::<io::Result<()>>(write());
}
