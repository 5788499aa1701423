//! A pair in a session's folder.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;

use unflip_core::Mask;
use unflip_format::{Comparison, InputFile, RestoreError, StoredComparison, StoredFiles};

use super::input::{self, Input};
use super::{Pair, PairError};

/// The user's files, byte for byte. A session with no seed has only the crash file.
pub(super) const SEED: &str = "seed";
pub(super) const CRASH: &str = "crash";
pub(super) const CHANGES: &str = "changes.json";

/// With a structure, what the change list compares, where that is not the user's file.
pub(super) const SEED_CONTENTS: &str = "seed.contents";
pub(super) const CRASH_CONTENTS: &str = "crash.contents";

/// The result's mask on one line, and then its bytes as `--repair` left them.
const REPAIRED: &str = "repaired";

impl Pair {
    /// The names that a pair may store in a session's folder.
    pub const FILES: &[&str] = &[SEED, CRASH, CHANGES];
    /// Those that only a pair with a structure or a repair program may store as well.
    pub const OPTIONAL_FILES: &[&str] = &[SEED_CONTENTS, CRASH_CONTENTS, REPAIRED];

    /// Keeps the repaired file of `mask` in `folder`, for those who lack the repair program.
    pub fn keep_repaired(&self, folder: &Path, mask: &Mask) -> Result<(), PairError> {
        if !self.needs_repair {
            return Ok(());
        }
        _ = fs::remove_file(folder.join(REPAIRED));
        input::store(folder.join(REPAIRED), |out| {
            writeln!(out, "{}", serde_json::to_string(mask)?)?;
            self.write_to(mask, out)
        })
    }

    /// The user's seed, byte for byte, where [`seed`](Comparison::seed) may be unpacked.
    pub fn stored_seed(&self, folder: &Path) -> std::io::Result<Vec<u8>> {
        fs::read(folder.join(SEED))
    }

    /// The folder may be damaged or a stranger's, so the list is checked against the files.
    pub fn open(folder: &Path) -> Result<Self, PairError> {
        let damaged = |name: &str, cause: &dyn ToString| PairError::Damaged {
            path: folder.join(name),
            cause: cause.to_string(),
        };
        let read = |name| Input::read("session's file", &folder.join(name)).map(|file| file.bytes);
        let optional = |name| folder.join(name).exists().then(|| read(name)).transpose();
        let stored: StoredComparison =
            serde_json::from_slice(&read(CHANGES)?).map_err(|cause| damaged(CHANGES, &cause))?;
        let files = StoredFiles {
            seed: stored.changes.has_seed().then(|| read(SEED)).transpose()?,
            crash: read(CRASH)?,
            seed_contents: optional(SEED_CONTENTS)?,
            crash_contents: optional(CRASH_CONTENTS)?,
        };
        let needs_repair = stored.repaired;
        let comparison = Comparison::restore(stored, files).map_err(|error| match error {
            RestoreError::Archive(InputFile::Seed, cause) => damaged(SEED, &cause),
            RestoreError::Archive(InputFile::Crash, cause) => damaged(CRASH, &cause),
            RestoreError::Mismatch => damaged(
                CHANGES,
                &"it does not match the seed and crash file beside it",
            ),
        })?;
        let kept_result = read(REPAIRED).ok().and_then(|bytes| {
            let (line, file) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
            Some((serde_json::from_slice(line).ok()?, file.into()))
        });
        Ok(Self {
            comparison,
            needs_repair,
            repair: OnceLock::new(),
            kept_result,
            seed_path: None,
        })
    }
}
