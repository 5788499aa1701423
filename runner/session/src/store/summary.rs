//! A session's row in a list, kept in its folder so that listing it does not take opening it.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use unflip_core::wire::Listing;
use unflip_target::util::private;

use super::{Session, journal, read_json};
use crate::pair::Pair;

const FILE_NAME: &str = "summary.json";

#[derive(Serialize, Deserialize)]
struct StoredListing {
    source: ListingKey,
    listing: Listing,
}

/// What a row was derived from. It has no times, so it holds for a copy of the folder too.
#[derive(PartialEq, Serialize, Deserialize)]
struct ListingKey {
    release: String,
    journal_crc: u32,
    sizes: Vec<Option<u64>>,
}

impl ListingKey {
    fn of(folder: &Path) -> Option<Self> {
        let size = |name| Some(folder.join(name).metadata().ok()?.len());
        Some(Self {
            release: env!("CARGO_PKG_VERSION").into(),
            journal_crc: crc32fast::hash(&fs::read(folder.join(journal::FILE_NAME)).ok()?),
            sizes: (Pair::FILES.iter().chain(&[journal::FILE_NAME]).map(size)).collect(),
        })
    }
}

/// The row for the session in `folder`, also when it cannot be opened. It is opened only if it has
/// changed since its summary, which is then written anew if it `may_write`.
pub fn listing(folder: &Path, may_write: bool) -> Listing {
    let source = ListingKey::of(folder);
    if let Ok(Some(stored)) = read_json::<StoredListing>(&folder.join(FILE_NAME))
        && Some(&stored.source) == source.as_ref()
    {
        return stored.listing;
    }
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    match Session::read(folder).map(|it| it.listing()) {
        Ok(listing) => {
            write(folder, source.filter(|_| may_write), &listing);
            listing
        }
        Err(error) => Listing {
            id: name.to_string(),
            name: name.to_string(),
            problem: Some(error.to_string()),
            ..Listing::default()
        },
    }
}

/// Errors are ignored: a row that is missing or cut short is derived again when it is next needed.
fn write(folder: &Path, source: Option<ListingKey>, listing: &Listing) {
    let (path, listing) = (folder.join(FILE_NAME), listing.clone());
    let write = |source| {
        drop(fs::remove_file(&path));
        private::create(&path)?.write_all(&serde_json::to_vec(&StoredListing { source, listing })?)
    };
    drop::<Option<io::Result<()>>>(source.map(write));
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.journal.is_writable() {
            write(&self.folder, ListingKey::of(&self.folder), &self.listing());
        }
    }
}
