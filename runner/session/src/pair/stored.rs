//! A pair in a session's folder.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unflip_core::{ChangeList, Mask};
use unflip_format::container::{self, Format, Unpacked};
use unflip_format::structure;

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

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    /// Whether the changes lie between the files' members.
    pub unpacked: bool,
    /// Whether the session was made with `--repair`. The program is not named here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repaired: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub structure: Option<structure::Stored>,
    pub changes: Arc<ChangeList>,
}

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

    /// The folder may be damaged or a stranger's, so the list is checked against the files.
    pub fn open(folder: &Path) -> Result<Self, PairError> {
        let damaged = |name: &str, cause: &dyn ToString| PairError::Damaged {
            path: folder.join(name),
            cause: cause.to_string(),
        };
        let read = |name| Input::read("session's file", &folder.join(name)).map(|file| file.bytes);
        let Stored {
            unpacked,
            repaired,
            structure,
            changes,
        } = serde_json::from_slice(&read(CHANGES)?).map_err(|cause| damaged(CHANGES, &cause))?;
        let seed = changes.has_seed().then(|| read(SEED)).transpose()?;
        let crash = read(CRASH)?;

        let members = if unpacked {
            let unpack = |name, bytes: &[u8]| {
                let format =
                    Format::of(&crash).ok_or_else(|| damaged(CRASH, &"it is no archive"))?;
                container::unpack(format, bytes).map_err(|cause| damaged(name, &cause))
            };
            let stand_in = |member: &[u8]| changes.toward().stand_in(member, changes.unit());
            Some(match &seed {
                Some(seed) => Unpacked::pair(unpack(SEED, seed)?, unpack(CRASH, &crash)?),
                None => Unpacked::alone(unpack(CRASH, &crash)?, stand_in),
            })
        } else {
            None
        };
        let pair = match (structure, members) {
            (Some(structure), members) => {
                let contents = |name| folder.join(name).exists().then(|| read(name)).transpose();
                let new = contents(CRASH_CONTENTS)?.unwrap_or_else(|| crash.clone());
                let old = contents(SEED_CONTENTS)?.or(seed);
                let old = old.unwrap_or_else(|| changes.toward().stand_in(&new, changes.unit()));
                let pair = Self::structured(
                    [old, new],
                    changes,
                    structure,
                    members.map(|it| it.container),
                );
                pair.map(|pair| Self {
                    crash_file: crash,
                    ..pair
                })
            }
            (None, Some(members)) => Self::of_members(members, changes),
            (None, None) => Some(Self::plain(seed, crash, changes)),
        };
        let kept_result = read(REPAIRED).ok().and_then(|bytes| {
            let (line, file) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
            Some((serde_json::from_slice(line).ok()?, file.into()))
        });
        let pair = pair.map(|pair| Self {
            needs_repair: repaired,
            kept_result,
            ..pair
        });
        pair.filter(|pair| pair.changes.describes(&pair.seed, &pair.crash))
            .ok_or_else(|| {
                damaged(
                    CHANGES,
                    &"it does not match the seed and crash file beside it",
                )
            })
    }
}
