//! A comparison as a session keeps it, so that a later release need not find the same structure.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unflip_core::ChangeList;

use super::{Comparison, InputFile};
use crate::packed::{Archive, ArchiveFormat, MatchedArchives, UnpackError};
use crate::structure::StoredStructure;

#[derive(Serialize, Deserialize)]
pub struct StoredComparison {
    /// Whether the changes lie between the files' members.
    pub unpacked: bool,
    /// Whether the session was made with `--repair`. The program is not named here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repaired: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    structure: Option<StoredStructure>,
    pub changes: Arc<ChangeList>,
}

/// The files that go with a [`StoredComparison`].
pub struct StoredFiles {
    /// The user's files.
    pub seed: Option<Vec<u8>>,
    pub crash: Vec<u8>,
    /// With derived fields, what the change list compares, where that is not the user's file.
    pub seed_contents: Option<Vec<u8>>,
    pub crash_contents: Option<Vec<u8>>,
}

#[derive(Debug)]
pub enum RestoreError {
    Archive(InputFile, UnpackError),
    /// The change list or the structure does not fit the files.
    Mismatch,
}

impl Comparison {
    pub fn stored(&self, repaired: bool) -> StoredComparison {
        StoredComparison {
            unpacked: self.is_unpacked(),
            repaired,
            structure: self.structure.as_ref().map(|it| it.stored.clone()),
            changes: match self.changes.takes_contents() {
                true => Arc::new(ChangeList::clone(&self.changes).with_contents(None)),
                false => self.changes.clone(),
            },
        }
    }

    /// What was stored may be damaged or a stranger's, so the list is checked against the files.
    pub fn restore(stored: StoredComparison, files: StoredFiles) -> Result<Self, RestoreError> {
        let (changes, StoredFiles { seed, crash, .. }) = (stored.changes, &files);
        let stand_in = |bytes: &[u8]| changes.toward().stand_in(bytes, changes.unit());
        let read = |file, bytes: &[u8]| {
            let format = ArchiveFormat::of(crash).ok_or(UnpackError::Unsound("it is no archive"));
            let format = format.map_err(|it| RestoreError::Archive(InputFile::Crash, it))?;
            Archive::read(format, bytes).map_err(|cause| RestoreError::Archive(file, cause))
        };
        let archives = match seed {
            _ if !stored.unpacked => None,
            Some(seed) => Some(MatchedArchives::pair(
                read(InputFile::Seed, seed)?,
                read(InputFile::Crash, crash)?,
            )),
            None => Some(MatchedArchives::alone(
                read(InputFile::Crash, crash)?,
                stand_in,
            )),
        };
        let restored = match (stored.structure, archives) {
            (Some(structure), archives) => {
                let crash = files.crash_contents.unwrap_or_else(|| files.crash.clone());
                let seed = files.seed_contents.or(files.seed);
                let contents = [seed.unwrap_or_else(|| stand_in(&crash)), crash];
                let members = archives.map(|it| it.members);
                Self::new(contents, changes, members, Some(structure)).map(|it| Self {
                    crash_file: files.crash,
                    ..it
                })
            }
            (None, Some(archives)) => Self::of_archives(archives, changes),
            (None, None) => Some(Self::plain(files.seed, files.crash, changes)),
        };
        let fits = |it: &Self| it.changes.describes(&it.seed, &it.crash);
        restored.filter(fits).ok_or(RestoreError::Mismatch)
    }
}
