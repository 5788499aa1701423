//! A module's call frame information, which says how to find each function's caller.

use std::ops::Range;
use std::path::Path;

use gimli::{
    BaseAddresses, CieOrFde, DebugFrame, EhFrame, EndianSlice, LittleEndian, UnwindSection,
};
use object::{Object, ObjectSection};

use super::mapped::map;

pub type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// `.eh_frame` or `.debug_frame`. It is empty if the module lacks it.
#[derive(Default)]
pub struct UnwindTable {
    pub bytes: Vec<u8>,
    pub bases: BaseAddresses,
    /// The code that each entry covers, and its place in `bytes`, in order of address. Static
    /// programs often come without such an index.
    pub index: Vec<(Range<u64>, usize)>,
}

impl UnwindTable {
    pub fn eh_frame(module: &Path) -> Self {
        let mut table = Self::read(module, ".eh_frame").unwrap_or_default();
        table.index = index(&EhFrame::new(&table.bytes, LittleEndian), &table.bases);
        table
    }

    pub fn debug_frame(module: &Path) -> Self {
        let mut table = Self::read(module, ".debug_frame").unwrap_or_default();
        table.index = index(&DebugFrame::new(&table.bytes, LittleEndian), &table.bases);
        table
    }

    fn read(module: &Path, name: &str) -> Option<Self> {
        let bytes = map(module)?;
        let elf = object::File::parse(&*bytes).ok()?;
        let section = elf.section_by_name(name)?;
        Some(Self {
            bytes: section.uncompressed_data().ok()?.into_owned(),
            bases: BaseAddresses::default().set_eh_frame(section.address()),
            index: Vec::new(),
        })
    }

    /// The entry that covers an address of the file.
    pub fn entry(&self, address: u64) -> Option<&(Range<u64>, usize)> {
        let after = self
            .index
            .partition_point(|(code, _)| code.start <= address);
        self.index
            .get(after.checked_sub(1)?)
            .filter(|(code, _)| code.contains(&address))
    }
}

fn index<'a, S: UnwindSection<Bytes<'a>>>(
    section: &S,
    bases: &BaseAddresses,
) -> Vec<(Range<u64>, usize)> {
    let (mut entries, mut index) = (section.entries(bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(entry) = partial.parse(S::cie_from_offset)
        {
            index.push((entry.initial_address()..entry.end_address(), entry.offset()));
        }
    }
    index.sort_unstable_by_key(|(code, _)| code.start);
    index
}
