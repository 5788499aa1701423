//! Matches the members of a seed with those of a crash file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use unflip_core::ChangeList;

use super::archive::{Archive, Entry, Format};

/// A plain file, or one member of a container, within a pair's unpacked seed and crash file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub member: Option<String>,
    pub seed: Range<usize>,
    pub crash: Range<usize>,
}

/// Which files have a member.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Both,
    SeedOnly,
    CrashOnly,
}

#[derive(Clone)]
pub struct Member {
    /// The seed's, if the seed has this member.
    pub entry: Entry,
    /// Whether the entry is packed from the seed's contents.
    pub is_seeds: bool,
    pub presence: Presence,
    pub seed: Range<usize>,
    pub crash: Range<usize>,
    /// Empty until [`Container::placed_in`].
    pub columns: Range<u32>,
}

#[derive(Clone)]
pub struct Container {
    pub format: Format,
    pub members: Vec<Member>,
    pub comment: Vec<u8>,
}

/// A container with the byte strings that its members lie in.
pub struct Unpacked {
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
            columns: 0..0,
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

    /// Gives each member its columns. `None` unless `changes` keeps the members apart.
    pub fn placed_in(mut self, changes: &ChangeList) -> Option<Self> {
        let at = |seed: usize, crash: usize| changes.column_at(seed as u32, crash as u32);
        for member in &mut self.members {
            let Member { seed, crash, .. } = member;
            member.columns = at(seed.start, crash.start)?..at(seed.end, crash.end)?;
        }
        Some(self)
    }

    /// The name and first column of the member that `column` lies in.
    pub fn member_at(&self, column: u32) -> Option<(String, u32)> {
        let index = self.members.partition_point(|it| it.columns.end <= column);
        let member = self.members.get(index)?;
        Some((member.entry.name.clone(), member.columns.start))
    }
}
