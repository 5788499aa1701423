//! Matches the members of a seed with those of a crash file, and packs the candidates between them.
//!
//! The members are unpacked end to end into one byte string for each file. A candidate is packed
//! with the seed's own headers, so that nothing differs from the seed but what the mask keeps.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use unflip_core::ChangeList;

use super::archive::{Archive, ArchiveFormat, ArchiveMember, Template};
use super::listing::Quantity;
use super::packer::{Chunk, Packed};

/// A member of either file, or of both.
#[derive(Clone)]
pub struct MatchedMember {
    /// The seed's, if the seed has this member.
    pub original: ArchiveMember,
    /// Whether `original` is the seed's.
    pub is_seeds: bool,
    /// Whether a candidate leaves it out once it is empty.
    pub is_optional: bool,
    pub seed: Range<usize>,
    pub crash: Range<usize>,
    /// Empty until [`Members::place_in`].
    pub columns: Range<u32>,
}

#[derive(Clone)]
pub struct Members {
    pub all: Vec<MatchedMember>,
    end: Template,
}

/// What a candidate has of one member.
pub enum MemberContents {
    Absent,
    Original,
    Repacked(Packed),
}

/// The members, with the byte strings that they lie in.
pub struct MatchedArchives {
    pub members: Members,
    pub seed: Vec<u8>,
    pub crash: Vec<u8>,
    names: HashSet<String>,
}

impl MatchedArchives {
    /// Members come in the seed's order. One that only the crash file has follows its neighbour.
    pub fn pair(seed: Archive, crash: Archive) -> Self {
        let keys = seed.members.iter().map(|member| member.key.as_slice());
        let in_seed: HashMap<&[u8], usize> = keys.zip(1..).collect();
        // Slot 0 is the start of the archive; each of the others is one of the seed's members.
        let mut slots = vec![(None, Vec::new()); seed.members.len() + 1];
        let mut slot = 0;
        for member in crash.members {
            match in_seed.get(member.key.as_slice()) {
                Some(&index) => (slot, slots[index].0) = (index, Some(member.contents)),
                None => slots[slot].1.push(member),
            }
        }

        let (mut this, mut seed_end) = (Self::new(seed.end, seed.contents), 0);
        let members = [None].into_iter().chain(seed.members.into_iter().map(Some));
        for (member, (in_crash, added)) in members.zip(slots) {
            if let Some(member) = member {
                let old = member.contents.clone();
                let is_optional = in_crash.is_none() && !old.is_empty();
                let new = &crash.contents[in_crash.unwrap_or_default()];
                seed_end = old.end;
                this.push(member, true, is_optional, old, new);
            }
            for member in added {
                let new = &crash.contents[member.contents.clone()];
                this.push(member, false, true, seed_end..seed_end, new);
            }
        }
        this
    }

    /// With no seed. `stand_in` makes one for each member.
    pub fn alone(crash: Archive, stand_in: impl Fn(&[u8]) -> Vec<u8>) -> Self {
        let mut this = Self::new(crash.end, Vec::new());
        for member in crash.members {
            let (new, start) = (&crash.contents[member.contents.clone()], this.seed.len());
            this.seed.extend(stand_in(new));
            let old = start..this.seed.len();
            let is_zip = crash.format == ArchiveFormat::Zip;
            let is_optional = is_zip && old.is_empty() && !new.is_empty();
            this.push(member, false, is_optional, old, new);
        }
        this
    }

    fn new(end: Template, seed: Vec<u8>) -> Self {
        let all = Vec::new();
        Self {
            members: Members { all, end },
            seed,
            crash: Vec::new(),
            names: HashSet::new(),
        }
    }

    fn push(
        &mut self,
        mut original: ArchiveMember,
        is_seeds: bool,
        is_optional: bool,
        seed: Range<usize>,
        new: &[u8],
    ) {
        // Reports tell members apart by name, and gzip streams may share one.
        while !self.names.insert(original.name.clone()) {
            original.name += &format!(" (member {})", self.members.all.len() + 1);
        }
        let start = self.crash.len();
        self.crash.extend_from_slice(new);
        self.members.all.push(MatchedMember {
            original,
            is_seeds,
            is_optional,
            seed,
            crash: start..self.crash.len(),
            columns: 0..0,
        });
    }
}

impl Members {
    /// Gives each member its columns. `None` unless `changes` keeps the members apart.
    pub fn place_in(&mut self, changes: &ChangeList) -> Option<()> {
        let at = |seed: usize, crash: usize| changes.column_at(seed as u32, crash as u32);
        for member in &mut self.all {
            let MatchedMember { seed, crash, .. } = member;
            member.columns = at(seed.start, crash.start)?..at(seed.end, crash.end)?;
        }
        Some(())
    }

    /// The member that `column` lies in.
    pub fn at(&self, column: u32) -> Option<&MatchedMember> {
        let index = self.all.partition_point(|it| it.columns.end <= column);
        self.all.get(index)
    }

    /// The archive that has these `contents` for each member, given its number.
    pub fn pack(
        &self,
        mut contents: impl FnMut(usize, &MatchedMember) -> MemberContents,
    ) -> Vec<Chunk> {
        let (mut chunks, mut directory) = (Vec::<Chunk>::new(), Vec::new());
        let (mut offset, mut count) = (0, 0);
        let size = |chunks: &[Chunk]| chunks.iter().map(|chunk| chunk.len()).sum::<usize>();
        for (index, member) in self.all.iter().enumerate() {
            let repacked = match contents(index, member) {
                MemberContents::Absent => continue,
                MemberContents::Original => None,
                MemberContents::Repacked(packed) => Some(packed),
            };
            let value = |quantity| match quantity {
                Quantity::MemberOffset => Some(offset),
                Quantity::Crc => Some(repacked.as_ref()?.crc as usize),
                Quantity::Size => Some(repacked.as_ref()?.size),
                _ => Some(size(&repacked.as_ref()?.chunks)),
            };
            let (original, first) = (&member.original, chunks.len());
            directory.extend(original.entry.fill(value));
            match &repacked {
                None => chunks.push(original.packed.clone()),
                Some(packed) => {
                    chunks.push(original.header.fill(value).into());
                    chunks.extend_from_slice(&packed.chunks);
                    chunks.push(original.trailer.fill(value).into());
                }
            }
            offset += size(&chunks[first..]);
            count += 1;
        }
        let end = self.end.fill(|quantity| match quantity {
            Quantity::DirectoryStart => Some(offset),
            Quantity::DirectorySize => Some(directory.len()),
            Quantity::DirectoryEnd => Some(offset + directory.len()),
            _ => Some(count),
        });
        chunks.extend([directory.into(), end.into()]);
        chunks
    }
}
