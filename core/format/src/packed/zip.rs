//! Reads zip archives, also with zip64's wide numbers and with a program in front. The offsets are
//! those of APPNOTE.TXT 4.3.7, 4.3.9, 4.3.12, 4.3.14 to 4.3.16 and 4.5.3.

use std::ops::Range;

use super::inflater::Inflater;
use super::listing::{ListedMember, Quantity, Slot};
use super::packer::Codec;
use crate::field::Rule;
use crate::layout::{Guesses, Layout, Record};
use unflip_core::number::Encoding;

const HEADER: usize = 30;
const ENTRY: usize = 46;
const END_RECORD: usize = 22;
const ZIP64_LOCATOR: usize = 20;
const MOST_COMMENT: usize = u16::MAX as usize;
const IS_ENCRYPTED: usize = 1;
const HAS_DESCRIPTOR: usize = 8;
const ZIP64_EXTRA: usize = 1;
/// A 32-bit number with this value stands for one in the zip64 extra field.
const SEE_ZIP64: usize = u32::MAX as usize;

/// Where a number starts, and its width.
type NumberAt = (usize, usize);

/// The central directory, and the records that end the file.
pub struct CentralDirectory {
    /// Where the archive starts, which offsets count from.
    base: usize,
    pub range: Range<usize>,
    pub entries: Vec<Range<usize>>,
    pub slots: Vec<Slot>,
}

/// Returns whether the file ends with a zip archive whose directory is sound. A member that is
/// damaged stays as it is.
pub fn find(
    bytes: &[u8],
    inflater: &mut Inflater,
    guesses: &mut Guesses,
    layout: &mut Layout,
) -> bool {
    let Some(directory) = CentralDirectory::read(bytes) else {
        return false;
    };
    let (guess, base, range) = (guesses.certain(), directory.base, &directory.range);
    let mut members = Vec::from_iter(directory.members(bytes, inflater).flatten());
    members.sort_by_key(|member| member.span.start);
    members.dedup_by(|next, last| next.span.start < last.span.end);
    for member in &members {
        let name = String::from_utf8_lossy(member.name.as_deref().unwrap_or_default());
        member.open(bytes, name.into_owned(), inflater, (layout, guess));
        layout.records.push(Record {
            range: member.span.clone(),
            body: member.data.clone(),
            list: 0,
            guess,
            tied: member.entry.clone(),
        });
    }
    let of_members = members.iter().flat_map(|member| {
        let slots = member.slots.iter();
        slots.map(|slot| (slot, member.span.start))
    });
    for (slot, member) in of_members.chain(directory.slots.iter().map(|slot| (slot, 0))) {
        let encoding = slot.encoding();
        let (range, rule) = match slot.quantity {
            Quantity::MemberOffset => (base..member, Rule::Offset { encoding }),
            Quantity::DirectoryStart => (base..range.start, Rule::Offset { encoding }),
            Quantity::DirectoryEnd => (base..range.end, Rule::Offset { encoding }),
            Quantity::DirectorySize => (range.clone(), Rule::length(encoding)),
            Quantity::MemberCount => {
                let items = directory.entries.iter().map(|it| it.start).collect();
                (range.clone(), Rule::Count { encoding, items })
            }
            Quantity::Crc | Quantity::Size | Quantity::PackedSize => continue,
        };
        layout.add(guess, slot.place.clone(), range, rule);
    }
    true
}

fn number(bytes: &[u8], (at, width): NumberAt) -> Option<usize> {
    let (value, _) = Encoding::Little(width as u8).read(bytes.get(at..)?)?;
    // Nothing in a file within the limits needs more, and sums of these cannot overflow.
    Some(u32::try_from(value).ok()? as usize)
}

/// The data of the zip64 field among the `extra` fields of a header or an entry.
fn zip64_extra(bytes: &[u8], mut extra: Range<usize>) -> Option<Range<usize>> {
    while extra.start + 4 <= extra.end {
        let data = extra.start + 4..extra.start + 4 + number(bytes, (extra.start + 2, 2))?;
        if number(bytes, (extra.start, 2))? == ZIP64_EXTRA {
            return Some(data).filter(|data| data.end <= extra.end);
        }
        extra.start = data.end;
    }
    None
}

impl CentralDirectory {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let last = |magic: &[u8], end: usize| {
            let from = end.saturating_sub(END_RECORD + MOST_COMMENT);
            Some(from + memchr::memmem::rfind(&bytes[from..end], magic)?)
        };
        let end = last(b"PK\x05\x06", bytes.len())?;
        let mut places = vec![
            ((end + 12, 4), Quantity::DirectorySize),
            ((end + 16, 4), Quantity::DirectoryStart),
            ((end + 8, 2), Quantity::MemberCount),
            ((end + 10, 2), Quantity::MemberCount),
        ];
        let locator = end.checked_sub(ZIP64_LOCATOR);
        let locator = locator.filter(|&at| bytes[at..].starts_with(b"PK\x06\x07"));
        let wide = locator.and_then(|locator| last(b"PK\x06\x06", locator));
        if let Some((wide, locator)) = wide.zip(locator).filter(|(at, next)| at + 56 <= *next) {
            let wide_places = [
                ((wide + 40, 8), Quantity::DirectorySize),
                ((wide + 48, 8), Quantity::DirectoryStart),
                ((wide + 24, 8), Quantity::MemberCount),
                ((wide + 32, 8), Quantity::MemberCount),
                ((locator + 8, 8), Quantity::DirectoryEnd),
            ];
            places.splice(..0, wide_places);
        }
        let end = wide.unwrap_or(end);
        let range = end.checked_sub(number(bytes, places[0].0)?)?..end;
        let base = range.start.checked_sub(number(bytes, places[1].0)?)?;

        let (mut at, mut entries) = (range.start, Vec::new());
        while at < end {
            bytes[at..].starts_with(b"PK\x01\x02").then_some(())?;
            let sizes = [28, 30, 32].map(|field| number(bytes, (at + field, 2)));
            let next = at + ENTRY + sizes.into_iter().sum::<Option<usize>>()?;
            entries.push(std::mem::replace(&mut at, next)..next);
        }
        let slot = |(place, quantity)| {
            let value = match quantity {
                Quantity::DirectorySize => range.len(),
                Quantity::DirectoryStart => range.start - base,
                Quantity::DirectoryEnd => range.end - base,
                _ => entries.len(),
            };
            Slot::holding(bytes, place, quantity, value)
        };
        let slots = places.into_iter().filter_map(slot).collect();
        (at == end && !entries.is_empty()).then_some(Self {
            base,
            range,
            entries,
            slots,
        })
    }

    /// In the directory's order. `None` stands for an entry that leads to no member.
    pub fn members(
        &self,
        bytes: &[u8],
        inflater: &mut Inflater,
    ) -> impl Iterator<Item = Option<ListedMember>> {
        (self.entries.iter()).map(move |entry| self.member(bytes, entry.clone(), inflater))
    }

    fn member(
        &self,
        bytes: &[u8],
        entry: Range<usize>,
        inflater: &mut Inflater,
    ) -> Option<ListedMember> {
        let (at, short) = (entry.start, |at| number(bytes, (at, 2)));
        let name = at + ENTRY..at + ENTRY + short(at + 28)?;
        let extra = zip64_extra(bytes, name.end..name.end + short(at + 30)?).unwrap_or_default();
        let mut wide = extra.clone().step_by(8).filter(|at| at + 8 <= extra.end);
        let [size_at, packed_size_at, offset_at] = [24, 20, 42].map(|field| {
            let is_wide = number(bytes, (at + field, 4)) == Some(SEE_ZIP64);
            let wide = is_wide.then(|| wide.next()).flatten();
            wide.map_or((at + field, 4), |at| (at, 8))
        });

        let header = self.base + number(bytes, offset_at)?;
        let magic = bytes.get(header..self.range.start)?.get(..4)?;
        (magic == b"PK\x03\x04").then_some(())?;
        let extra_start = header + HEADER + short(header + 26)?;
        let start = extra_start + short(header + 28)?;
        let data = start..start + number(bytes, packed_size_at)?;
        // The CRC, the packed size and the size stand in up to four places.
        let mut copies = vec![
            [(at + 16, 4), packed_size_at, size_at],
            [(header + 14, 4), (header + 18, 4), (header + 22, 4)],
        ];
        let extra = zip64_extra(bytes, extra_start..start).filter(|it| it.len() >= 16);
        let wide_copy = |it: &Range<usize>| [copies[1][0], (it.start + 8, 8), (it.start, 8)];
        copies.extend(extra.as_ref().map(wide_copy));
        let mut end = data.end;
        if short(header + 6)? & HAS_DESCRIPTOR != 0 {
            let has_magic = bytes.get(end..)?.starts_with(b"PK\x07\x08");
            let at = end + if has_magic { 4 } else { 0 };
            // Some writers use wide sizes without an extra field to say so, and some the reverse.
            let is_wide = number(bytes, (at + 4, 8)) == Some(data.len())
                && number(bytes, (at + 12, 8)) == number(bytes, size_at);
            let width = if is_wide { 8 } else { 4 };
            copies.push([(at, 4), (at + 4, width), (at + 4 + width, width)]);
            end = at + 4 + 2 * width;
        }
        (end <= self.range.start).then_some(())?;

        let codec = match short(at + 10)? {
            _ if short(at + 8)? & IS_ENCRYPTED != 0 => Err("a member is encrypted"),
            0 => Ok(Codec::Stored),
            8 => Ok(Codec::Deflate),
            _ => Err("a member is neither stored nor deflated"),
        };
        let stream = codec.and_then(|codec| {
            let measured = inflater.measure(codec, &[&bytes[data.clone()]]);
            measured.ok_or("a member's data is corrupt")
        });
        let offset = header - self.base;
        let offset = Slot::holding(bytes, offset_at, Quantity::MemberOffset, offset);
        let (mut slots, mut is_intact) = (Vec::from_iter(offset), false);
        if let Ok(stream) = stream {
            let found = |&[crc, packed_size, size]: &[NumberAt; 3]| {
                [
                    Slot::holding(bytes, crc, Quantity::Crc, stream.crc as usize),
                    Slot::holding(bytes, packed_size, Quantity::PackedSize, data.len()),
                    Slot::holding(bytes, size, Quantity::Size, stream.size),
                ]
            };
            is_intact = found(&copies[0]).iter().all(Option::is_some);
            slots.extend(copies.iter().flat_map(found).flatten());
            slots.sort_by_key(|slot| slot.place.start);
            slots.dedup_by_key(|slot| slot.place.start);
        }
        Some(ListedMember {
            name: Some(bytes[name].into()),
            span: header..end,
            data,
            entry: Some(entry),
            stream,
            is_intact,
            slots,
        })
    }
}
