//! A pair in a session's folder.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unflip_core::ChangeList;

use super::container::{self, Format, Unpacked};
use super::input::Input;
use super::{Pair, PairError};

/// The user's files, byte for byte. A session with no seed has only the crash file.
pub(super) const SEED: &str = "seed";
pub(super) const CRASH: &str = "crash";
pub(super) const CHANGES: &str = "changes.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    /// Whether the changes lie between the files' members.
    pub unpacked: bool,
    pub changes: Arc<ChangeList>,
}

impl Pair {
    /// The names that a pair may store in a session's folder.
    pub const FILES: &[&str] = &[SEED, CRASH, CHANGES];

    /// The folder may be damaged or a stranger's, so the list is checked against the files.
    pub fn open(folder: &Path) -> Result<Self, PairError> {
        let damaged = |name: &str, cause: &dyn ToString| PairError::Damaged {
            path: folder.join(name),
            cause: cause.to_string(),
        };
        let read = |name| Input::read("session's file", &folder.join(name)).map(|file| file.bytes);
        let Stored { unpacked, changes } =
            serde_json::from_slice(&read(CHANGES)?).map_err(|cause| damaged(CHANGES, &cause))?;
        let seed = changes.has_seed().then(|| read(SEED)).transpose()?;
        let crash = read(CRASH)?;

        let pair = if unpacked {
            let unpack = |name, bytes: &[u8]| {
                let format =
                    Format::of(&crash).ok_or_else(|| damaged(CRASH, &"it is no archive"))?;
                container::unpack(format, bytes).map_err(|cause| damaged(name, &cause))
            };
            let stand_in = |member: &[u8]| changes.toward().stand_in(member, changes.unit());
            let members = match seed {
                Some(seed) => Unpacked::pair(unpack(SEED, &seed)?, unpack(CRASH, &crash)?),
                None => Unpacked::alone(unpack(CRASH, &crash)?, stand_in),
            };
            Self::of_members(members, changes)
        } else {
            Some(Self::plain(seed, crash, changes))
        };
        pair.filter(|pair| pair.changes.describes(&pair.seed, &pair.crash))
            .ok_or_else(|| {
                damaged(
                    CHANGES,
                    &"it does not match the seed and crash file beside it",
                )
            })
    }
}
