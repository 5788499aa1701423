//! A module's machine code, and where its functions lie. All addresses are those in the file.

use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;
use object::{
    Architecture, Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind, SymbolKind,
};

use super::mapped::map;

pub struct Text {
    file: Mmap,
    /// The addresses of each segment, and where it starts in the file.
    segments: Vec<(Range<u64>, usize)>,
    sections: Vec<Range<u64>>,
    /// In order.
    functions: Vec<Range<u64>>,
}

pub fn is_function(symbol: &object::Symbol) -> bool {
    symbol.kind() == SymbolKind::Text && symbol.size() > 0
}

impl Text {
    /// `None` unless it is for `architecture`. `unwound` are the functions that the unwind tables
    /// know, which a stripped file still has.
    pub fn read(
        path: &Path,
        architecture: Architecture,
        unwound: impl Iterator<Item = Range<u64>>,
    ) -> Option<Self> {
        let file = map(path)?;
        let elf = object::File::parse(&*file)
            .ok()
            .filter(|it| it.architecture() == architecture)?;
        let span = |start: u64, size| start..start.saturating_add(size);
        let named = elf.symbols().filter(is_function);
        let mut functions =
            Vec::from_iter(unwound.chain(named.map(|it| span(it.address(), it.size()))));
        functions.sort_unstable_by_key(|it| (it.start, it.end));
        let segments = elf.segments().map(|it| {
            let (offset, size) = it.file_range();
            (span(it.address(), size), offset as usize)
        });
        let sections = elf.sections().filter(|it| it.kind() == SectionKind::Text);
        Some(Self {
            segments: segments.collect(),
            sections: sections.map(|it| span(it.address(), it.size())).collect(),
            functions,
            file,
        })
    }

    pub fn elf(&self) -> Option<object::File<'_>> {
        object::File::parse(&*self.file).ok()
    }

    /// From `address` to the end of its segment.
    pub fn bytes(&self, address: u64) -> &[u8] {
        let segment = self
            .segments
            .iter()
            .find(|(range, _)| range.contains(&address));
        let bytes = segment.and_then(|(range, offset)| {
            let all = self
                .file
                .get(*offset..)?
                .get(..(range.end - range.start) as usize)?;
            all.get((address - range.start) as usize..)
        });
        bytes.unwrap_or_default()
    }

    /// The address and the bytes of each section of code.
    pub fn sections(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.sections.iter().map(|section| {
            let bytes = self.bytes(section.start);
            let size = bytes.len().min((section.end - section.start) as usize);
            (section.start, &bytes[..size])
        })
    }

    pub fn function(&self, address: u64) -> Option<&Range<u64>> {
        let after = self.functions.partition_point(|it| it.start <= address);
        self.functions
            .get(after.checked_sub(1)?)
            .filter(|it| it.contains(&address))
    }

    /// The name in the symbol table of the function that holds `address`.
    pub fn symbol(&self, address: u64) -> Option<&str> {
        let (start, elf) = (self.function(address)?.start, self.elf()?);
        let here = elf
            .symbols()
            .filter(is_function)
            .find(|it| it.address() == start);
        here?.name().ok()
    }

    /// Where the function that holds `address` is entered. GCC moves a function's unlikely paths,
    /// such as one that aborts, to a symbol of their own.
    pub fn entry(&self, address: u64) -> Option<u64> {
        let (start, elf) = (self.function(address)?.start, self.elf()?);
        let whole = self.symbol(address).and_then(|it| it.strip_suffix(".cold"));
        let whole = whole.and_then(|name| elf.symbol_by_name(name));
        Some(whole.map_or(start, |it| it.address()))
    }
}
