//! What a zip or gzip reader finds in a file.

use std::ops::Range;

use super::inflater::{InflatedStream, Inflater};
use super::stream::{MOST_STREAMS, Stream};
use crate::checksum::Checksum;
use crate::field::Rule;
use crate::layout::Layout;
use unflip_core::number::Encoding;

/// What a number in a header, a trailer or a directory tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    Crc,
    Size,
    PackedSize,
    MemberOffset,
    MemberCount,
    DirectorySize,
    DirectoryStart,
    DirectoryEnd,
}

/// A little-endian number that is right in the file as it is.
#[derive(Clone)]
pub struct Slot {
    pub place: Range<usize>,
    pub quantity: Quantity,
}

impl Slot {
    /// The slot of `width` bytes at `at`, if it holds `value`.
    pub fn holding(
        bytes: &[u8],
        (at, width): (usize, usize),
        quantity: Quantity,
        value: usize,
    ) -> Option<Self> {
        let place = at..at + width;
        let slot = Self { place, quantity };
        (*bytes.get(slot.place.clone())? == slot.encoding().write(value as u64)).then_some(slot)
    }

    pub fn encoding(&self) -> Encoding {
        Encoding::Little(self.place.len() as u8)
    }
}

/// One member, as it lies in the file.
pub struct ListedMember {
    pub name: Option<Vec<u8>>,
    /// Its header, its data and its trailer.
    pub span: Range<usize>,
    pub data: Range<usize>,
    /// Its entry in a zip's central directory.
    pub entry: Option<Range<usize>>,
    /// Or else why its data cannot be read.
    pub stream: Result<InflatedStream, &'static str>,
    /// Whether its contents have the CRC and the size that it declares.
    pub is_intact: bool,
    pub slots: Vec<Slot>,
}

impl ListedMember {
    /// Adds its stream and the numbers that depend on it, unless it is empty or cannot be read.
    pub fn open(
        &self,
        bytes: &[u8],
        name: String,
        inflater: &mut Inflater,
        (layout, guess): (&mut Layout, usize),
    ) -> Option<()> {
        let measured = self.stream.ok().filter(|it| it.size > 0)?;
        (layout.streams.len() < MOST_STREAMS).then_some(())?;
        let stream = Stream {
            name,
            is_member: self.entry.is_some(),
            codec: measured.codec,
            pieces: vec![self.data.clone()],
            contents: inflater.contents(measured, &[&bytes[self.data.clone()]])?,
        };
        let stream = layout.add_stream(stream, guess);
        for slot in &self.slots {
            let (encoding, end) = (slot.encoding(), self.data.end);
            let unpacked = |checksum| Rule::Unpacked {
                stream,
                encoding,
                checksum,
            };
            let (range, rule) = match slot.quantity {
                Quantity::Crc => (end..end, unpacked(Some(Checksum::CRC_32))),
                Quantity::Size => (end..end, unpacked(None)),
                Quantity::PackedSize => (self.data.clone(), Rule::length(encoding)),
                _ => continue,
            };
            layout.add(guess, slot.place.clone(), range, rule);
        }
        Some(())
    }
}
