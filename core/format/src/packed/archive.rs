//! A file that is a zip archive or a row of gzip members, and nothing else.

use std::collections::HashSet;
use std::ops::Range;

use unflip_core::changes::MAX_LENGTH;

use super::gzip;
use super::inflater::Inflater;
use super::listing::{ListedMember, Quantity, Slot};
use super::packer::{Chunk, Codec};
use super::zip::CentralDirectory;
use crate::field::contains;

/// The members of two archives together must fit the 16-bit count of a zip's directory.
const MOST_ZIP_MEMBERS: usize = (u16::MAX / 2) as usize;
const MOST_GZIP_MEMBERS: usize = u16::MAX as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArchiveFormat {
    Zip,
    Gzip,
}

impl ArchiveFormat {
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
    Unsound(&'static str),
}

/// Bytes of a header, a trailer or a directory, with numbers to fill in.
#[derive(Clone, Default)]
pub struct Template {
    bytes: Vec<u8>,
    slots: Vec<Slot>,
}

impl Template {
    fn of(bytes: &[u8], range: Range<usize>, slots: &[Slot]) -> Self {
        let inside = slots.iter().filter(|slot| contains(&range, &slot.place));
        let moved = |slot: &Slot| Slot {
            place: slot.place.start - range.start..slot.place.end - range.start,
            ..*slot
        };
        Self {
            slots: inside.map(moved).collect(),
            bytes: bytes[range].into(),
        }
    }

    /// A number for which there is no `value` stays as it is.
    pub fn fill(&self, value: impl Fn(Quantity) -> Option<usize>) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for slot in &self.slots {
            if let Some(value) = value(slot.quantity) {
                bytes[slot.place.clone()].copy_from_slice(&slot.encoding().write(value as u64));
            }
        }
        bytes
    }
}

/// One member of one file.
#[derive(Clone)]
pub struct ArchiveMember {
    /// Names the same member in the other file.
    pub key: Vec<u8>,
    pub name: String,
    /// In [`Archive::contents`].
    pub contents: Range<usize>,
    pub codec: Codec,
    /// The header, the data and the trailer, as the file has them.
    pub packed: Chunk,
    pub header: Template,
    pub trailer: Template,
    /// It is empty for gzip, which has no directory.
    pub entry: Template,
}

pub struct Archive {
    pub format: ArchiveFormat,
    pub members: Vec<ArchiveMember>,
    /// Those of the members, end to end.
    pub contents: Vec<u8>,
    /// What follows a zip's directory.
    pub end: Template,
}

/// What a sound archive holds.
pub fn archive_contents(bytes: &[u8]) -> Option<Vec<u8>> {
    let archive = Archive::read(ArchiveFormat::of(bytes)?, bytes);
    Some(archive.ok()?.contents)
}

impl Archive {
    pub fn read(format: ArchiveFormat, bytes: &[u8]) -> Result<Self, UnpackError> {
        let inflater = &mut Inflater::new(MAX_LENGTH as usize);
        let listed = match format {
            ArchiveFormat::Zip => list_zip(bytes, inflater),
            ArchiveFormat::Gzip => list_gzip(bytes, inflater),
        };
        if inflater.has_refused {
            return Err(UnpackError::TooLarge);
        }
        let (listed, end) = listed.map_err(UnpackError::Unsound)?;
        let mut size = 0;
        for member in &listed {
            size += member.stream.map_err(UnpackError::Unsound)?.size;
            if !member.is_intact {
                let problem = "a member does not have the CRC or the size that it declares";
                return Err(UnpackError::Unsound(problem));
            }
        }
        let (mut members, mut contents) = (Vec::new(), Vec::new());
        let reserved = contents.try_reserve_exact(size);
        reserved.map_err(|_| UnpackError::NoMemory)?;
        for (number, member) in (1u32..).zip(listed) {
            let (span, data, start) = (member.span, member.data, contents.len());
            let codec = member.stream.map_err(UnpackError::Unsound)?.codec;
            inflater.append(codec, &[&bytes[data.clone()]], &mut contents);
            let template = |range| Template::of(bytes, range, &member.slots);
            members.push(ArchiveMember {
                name: match &member.name {
                    Some(name) => String::from_utf8_lossy(name).into_owned(),
                    None => format!("stream {number}"),
                },
                // Gzip members are matched by their order.
                key: (member.name.filter(|_| format == ArchiveFormat::Zip))
                    .unwrap_or_else(|| number.to_le_bytes().into()),
                contents: start..contents.len(),
                codec,
                header: template(span.start..data.start),
                trailer: template(data.end..span.end),
                entry: template(member.entry.unwrap_or_default()),
                packed: bytes[span].into(),
            });
        }
        Ok(Self {
            format,
            members,
            contents,
            end,
        })
    }
}

type ArchiveListing = Result<(Vec<ListedMember>, Template), &'static str>;

fn list_zip(bytes: &[u8], inflater: &mut Inflater) -> ArchiveListing {
    let directory = CentralDirectory::read(bytes).ok_or("its directory cannot be read")?;
    if directory.entries.len() > MOST_ZIP_MEMBERS {
        return Err("it has more than 32,767 members");
    }
    let members: Option<Vec<_>> = directory.members(bytes, inflater).collect();
    let mut members = members.ok_or("an entry of its directory leads to no member")?;
    if HashSet::<_>::from_iter(members.iter().map(|it| &it.name)).len() < members.len() {
        return Err("two members have one name");
    }
    // Whatever lies between two members goes with the first.
    let mut in_file_order = Vec::from_iter(&mut members);
    in_file_order.sort_by_key(|member| member.span.start);
    let mut next = directory.range.start;
    for member in in_file_order.into_iter().rev() {
        if member.span.end > next {
            return Err("two members overlap");
        }
        member.span.end = std::mem::replace(&mut next, member.span.start);
    }
    let end = Template::of(bytes, directory.range.end..bytes.len(), &directory.slots);
    Ok((members, end))
}

fn list_gzip(bytes: &[u8], inflater: &mut Inflater) -> ArchiveListing {
    let (mut members, mut at) = (Vec::new(), 0);
    while at < bytes.len() {
        let member = gzip::member(bytes, at, inflater).ok_or("a member is corrupt")?;
        at = member.span.end;
        members.push(member);
        if members.len() > MOST_GZIP_MEMBERS {
            return Err("it has more than 65,535 members");
        }
    }
    Ok((members, Template::default()))
}
