//! Packs candidates, compressing again only the blocks in which one differs from the last.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{self, Write};
use std::ops::Range;

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use unflip_core::changes::{Candidate, Override};
use unflip_core::{ChangeList, Mask};

use super::archive::{Format, Piece, Repacked};
use super::members::{Container, Member, Presence};
use super::{gzip, zip};

/// Each block is compressed alone, so it cannot refer to the 32 KiB before it. At this size that
/// costs little. Blocks are cut by column, where an insertion moves no border.
const BLOCK_COLUMNS: u32 = 128 << 10;

#[derive(Default)]
pub struct Packer {
    /// The candidate that `blocks` are part of.
    mask: Mask,
    /// By first column.
    blocks: HashMap<u32, Block>,
    /// The last contents and data of each member with derived fields, by first column.
    wholes: HashMap<u32, (Vec<u8>, Piece)>,
}

struct Block {
    end_column: u32,
    data: Piece,
    crc: Crc,
}

/// One candidate, as it is being packed.
struct Order<'a> {
    candidate: Candidate<'a>,
    /// Their offsets count unpacked bytes.
    overrides: &'a [Override],
    format: Format,
}

impl Packer {
    /// Packs `candidate`, which is that of `mask`. Earlier calls change the cost, never the result.
    /// `mended` has the contents of a member with derived fields, and whether they have changed.
    pub fn pack<'a>(
        &mut self,
        container: &Container,
        changes: &ChangeList,
        (candidate, mask): (Candidate, &Mask),
        overrides: &[Override],
        mended: &dyn Fn(usize) -> Option<(&'a [u8], bool)>,
    ) -> io::Result<Vec<Piece>> {
        let toggled = mask.symmetric_difference(&self.mask);
        let touches = |mask: &Mask, columns| changes.within(columns).meets(mask);
        self.blocks
            .retain(|&start, block| !touches(&toggled, start..block.end_column));
        self.mask = mask.clone();

        let order = Order {
            candidate,
            overrides,
            format: container.format,
        };
        let reverted = Mask::full(changes.len()).without(mask);
        let (mut pieces, mut directory) = (Vec::new(), zip::Directory::default());
        for (index, member) in container.members.iter().enumerate() {
            let columns = &member.columns;
            let offsets = order.offsets(columns);
            let is_gone = match member.presence {
                Presence::Both => false,
                Presence::SeedOnly => offsets.is_empty() && !member.seed.is_empty(),
                Presence::CrashOnly => offsets.is_empty(),
            };
            if is_gone {
                continue;
            }
            let departures = if member.is_seeds { mask } else { &reverted };
            let is_changed =
                touches(departures, columns.clone()) || order.overrides_in(offsets).count() > 0;
            let repacked = match mended(index) {
                Some((contents, is_changed)) => {
                    is_changed.then(|| self.repack_whole(container.format, member, contents))
                }
                None => is_changed.then(|| self.repack(&order, member)),
            };
            let repacked = repacked.transpose()?;
            match container.format {
                Format::Zip => directory.add_member(&member.entry, repacked, &mut pieces)?,
                Format::Gzip => gzip::add_member(&member.entry, repacked, &mut pieces),
            }
        }
        if container.format == Format::Zip {
            pieces.push(directory.finish(&container.comment));
        }
        Ok(pieces)
    }

    fn repack_whole(
        &mut self,
        format: Format,
        member: &Member,
        contents: &[u8],
    ) -> io::Result<Repacked> {
        let mut crc = Crc::new();
        crc.update(contents);
        let (last, data) = self.wholes.entry(member.columns.start).or_default();
        if data.is_empty() || last != contents {
            *data = pack(format, member, contents.into(), true)?.into();
            *last = contents.into();
        }
        Ok(Repacked {
            data: vec![data.clone()],
            crc,
        })
    }

    fn repack(&mut self, order: &Order, member: &Member) -> io::Result<Repacked> {
        let columns = &member.columns;
        let mut repacked = Repacked {
            data: Vec::new(),
            crc: Crc::new(),
        };
        let mut add = |block: &Block| {
            repacked.data.push(block.data.clone());
            repacked.crc.combine(&block.crc);
        };
        for start in columns.clone().step_by(BLOCK_COLUMNS as usize) {
            let block = start..columns.end.min(start + BLOCK_COLUMNS);
            let pack = || order.pack_block(member, &block, block.end == columns.end);
            if order.overrides_in(order.offsets(&block)).count() > 0 {
                add(&pack()?);
                continue;
            }
            match self.blocks.entry(start) {
                Entry::Occupied(known) => add(known.get()),
                Entry::Vacant(slot) => add(slot.insert(pack()?)),
            }
        }
        Ok(repacked)
    }
}

impl Order<'_> {
    fn offsets(&self, columns: &Range<u32>) -> Range<u32> {
        self.candidate.offset(columns.start)..self.candidate.offset(columns.end)
    }

    fn overrides_in(&self, offsets: Range<u32>) -> impl Iterator<Item = &Override> {
        (self.overrides.iter()).filter(move |edit| offsets.contains(&edit.result_offset))
    }

    fn pack_block(
        &self,
        member: &Member,
        columns: &Range<u32>,
        is_last: bool,
    ) -> io::Result<Block> {
        let offsets = self.offsets(columns);
        let mut contents = self.candidate.read(offsets.clone());
        for edit in self.overrides_in(offsets.clone()) {
            contents[(edit.result_offset - offsets.start) as usize] = edit.value;
        }
        let mut crc = Crc::new();
        crc.update(&contents);
        let data = pack(self.format, member, contents, is_last)?;
        Ok(Block {
            end_column: columns.end,
            data: data.into(),
            crc,
        })
    }
}

fn pack(format: Format, member: &Member, contents: Vec<u8>, is_last: bool) -> io::Result<Vec<u8>> {
    match format {
        Format::Zip if zip::is_stored(&member.entry) => Ok(contents),
        _ => deflate(&contents, is_last),
    }
}

/// Part of a deflate stream. All but the last end on a byte boundary, so the next can follow.
fn deflate(contents: &[u8], is_last: bool) -> io::Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(contents)?;
    if is_last {
        return encoder.finish();
    }
    encoder.flush()?;
    Ok(std::mem::take(encoder.get_mut()))
}
