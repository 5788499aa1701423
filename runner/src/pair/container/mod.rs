//! Zip archives and gzip streams, compared by their members' contents.
//!
//! The members are unpacked end to end into one byte string for each file. A candidate is packed
//! with the seed's own headers, so that nothing differs from the seed but what the mask keeps.

mod gzip;
mod packer;
mod zip;

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::ops::Range;

use unflip_core::ChangeList;

use super::{Pair, Part};
pub(super) use packer::{Packer, Piece};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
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
pub(super) enum UnpackError {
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
struct Entry {
    /// Names the same member in the other file.
    key: Vec<u8>,
    name: String,
    /// In [`Archive::contents`].
    contents: Range<usize>,
    header: Vec<u8>,
    /// The header and all that follows it, as the file has them.
    packed: Piece,
    /// A zip member's record in the central directory.
    record: Vec<u8>,
}

/// One unpacked file.
pub(super) struct Archive {
    format: Format,
    entries: Vec<Entry>,
    pub contents: Vec<u8>,
    comment: Vec<u8>,
}

impl Archive {
    pub fn unpack(format: Format, bytes: &[u8]) -> Result<Self, UnpackError> {
        let mut archive = Self {
            format,
            entries: Vec::new(),
            contents: Vec::new(),
            comment: Vec::new(),
        };
        match format {
            Format::Zip => zip::unpack(bytes, &mut archive)?,
            Format::Gzip => gzip::unpack(bytes, &mut archive)?,
        }
        Ok(archive)
    }

    /// Appends a member's contents, which have been measured at `size` bytes.
    fn take_in(&mut self, size: u64, reader: impl Read) -> Result<Range<usize>, UnpackError> {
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

    fn reserve(&mut self, size: u64) -> Result<(), UnpackError> {
        if size > Pair::MAX_FILE_SIZE {
            return Err(UnpackError::TooLarge);
        }
        let reserved = self.contents.try_reserve_exact(size as usize + 1);
        reserved.map_err(|_| UnpackError::NoMemory)
    }
}

/// What a sound archive holds.
pub(super) fn contents(bytes: &[u8]) -> Option<Vec<u8>> {
    Some(Archive::unpack(Format::of(bytes)?, bytes).ok()?.contents)
}

/// Which files have a member.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Both,
    SeedOnly,
    CrashOnly,
}

struct Member {
    /// The seed's, if the seed has this member.
    entry: Entry,
    /// Whether the entry is packed from the seed's contents.
    is_seeds: bool,
    presence: Presence,
    seed: Range<usize>,
    crash: Range<usize>,
}

pub(super) struct Container {
    format: Format,
    members: Vec<Member>,
    comment: Vec<u8>,
}

/// A container with the byte strings that its members lie in.
pub(super) struct Unpacked {
    pub container: Container,
    pub seed: Vec<u8>,
    pub crash: Vec<u8>,
    names: HashSet<String>,
}

impl Unpacked {
    /// Members come in the seed's order. One that only the crash file has follows its neighbour.
    pub fn pair(seed: Archive, crash: Archive) -> Self {
        let keys = seed.entries.iter().map(|entry| entry.key.as_slice());
        let in_seed: HashMap<&[u8], usize> = keys.zip(1..).collect();
        // Slot 0 is the start of the archive; each of the others is one of the seed's members.
        let mut slots = vec![(None, Vec::new()); seed.entries.len() + 1];
        let mut slot = 0;
        for entry in crash.entries {
            match in_seed.get(entry.key.as_slice()) {
                Some(&index) => (slot, slots[index].0) = (index, Some(entry.contents)),
                None => slots[slot].1.push(entry),
            }
        }

        let mut unpacked = Self::new(seed.format, seed.comment, seed.contents);
        let mut seed_end = 0;
        let entries = [None].into_iter().chain(seed.entries.into_iter().map(Some));
        for (entry, (twin, added)) in entries.zip(slots) {
            if let Some(entry) = entry {
                let presence = twin.as_ref().map_or(Presence::SeedOnly, |_| Presence::Both);
                let (old, new) = (entry.contents.clone(), twin.unwrap_or_default());
                seed_end = old.end;
                unpacked.push(entry, true, presence, old, &crash.contents[new]);
            }
            for entry in added {
                let new = &crash.contents[entry.contents.clone()];
                unpacked.push(entry, false, Presence::CrashOnly, seed_end..seed_end, new);
            }
        }
        unpacked
    }

    /// With no seed. `stand_in` makes one for each member.
    pub fn alone(crash: Archive, stand_in: impl Fn(&[u8]) -> Vec<u8>) -> Self {
        let mut unpacked = Self::new(crash.format, crash.comment, Vec::new());
        for entry in crash.entries {
            let new = &crash.contents[entry.contents.clone()];
            let start = unpacked.seed.len();
            unpacked.seed.extend(stand_in(new));
            let old = start..unpacked.seed.len();
            let can_go = old.is_empty() && !new.is_empty() && crash.format == Format::Zip;
            let presence = if can_go {
                Presence::CrashOnly
            } else {
                Presence::Both
            };
            unpacked.push(entry, false, presence, old, new);
        }
        unpacked
    }

    fn new(format: Format, comment: Vec<u8>, seed: Vec<u8>) -> Self {
        Self {
            container: Container {
                format,
                members: Vec::new(),
                comment,
            },
            seed,
            crash: Vec::new(),
            names: HashSet::new(),
        }
    }

    fn push(
        &mut self,
        mut entry: Entry,
        is_seeds: bool,
        presence: Presence,
        seed: Range<usize>,
        new: &[u8],
    ) {
        // Reports tell members apart by name, and gzip streams may share one.
        while !self.names.insert(entry.name.clone()) {
            entry.name += &format!(" (member {})", self.container.members.len() + 1);
        }
        let start = self.crash.len();
        self.crash.extend_from_slice(new);
        self.container.members.push(Member {
            entry,
            is_seeds,
            presence,
            seed,
            crash: start..self.crash.len(),
        });
    }
}

impl Container {
    pub fn parts(&self) -> Vec<Part> {
        let part = |member: &Member| Part {
            member: Some(member.entry.name.clone()),
            seed: member.seed.clone(),
            crash: member.crash.clone(),
        };
        self.members.iter().map(part).collect()
    }

    /// The columns of each member, if `changes` keeps the members apart.
    pub fn columns(&self, changes: &ChangeList) -> Option<Vec<Range<u32>>> {
        let at = |seed: usize, crash: usize| changes.column_at(seed as u32, crash as u32);
        let columns = |Member { seed, crash, .. }: &Member| {
            Some(at(seed.start, crash.start)?..at(seed.end, crash.end)?)
        };
        self.members.iter().map(columns).collect()
    }

    pub fn member_name(&self, index: usize) -> &str {
        &self.members[index].entry.name
    }
}
