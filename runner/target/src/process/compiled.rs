//! What a program or library says of how it was built.

use std::borrow::Cow;
use std::convert::Infallible;
use std::path::Path;

use gimli::{DwarfSections, EndianSlice, RunTimeEndian};
use object::{Object, ObjectSection};

use super::mapped::map;
use crate::util::random::hex;

/// The linker's build id, in hex. Unlike a digest of the file, it outlasts `strip`.
pub fn build_id(module: &Path) -> Option<String> {
    let bytes = map(module)?;
    Some(hex(object::File::parse(&*bytes)
        .ok()?
        .build_id()
        .ok()??))
}

/// The compiler of a source file with one of these names, as the debug information gives it.
/// GCC's entry has the flags too.
pub fn compiler(module: &Path, file_names: &[&str]) -> Option<String> {
    let bytes = map(module)?;
    let elf = object::File::parse(&*bytes).ok()?;
    let Ok(sections) = DwarfSections::load(|id| {
        let section = elf.section_by_name(id.name());
        let data = section.and_then(|it| it.uncompressed_data().ok());
        Ok::<Cow<[u8]>, Infallible>(data.unwrap_or_default())
    });
    let endian = match elf.is_little_endian() {
        true => RunTimeEndian::Little,
        false => RunTimeEndian::Big,
    };
    let dwarf = sections.borrow(|it| EndianSlice::new(it, endian));
    let mut headers = dwarf.units();
    std::iter::from_fn(|| headers.next().ok()?).find_map(|header| {
        let unit = dwarf.unit(header).ok()?;
        let name = unit.name?.to_string_lossy();
        // Rust appends the name of a codegen unit to the path.
        name.split('/').find(|it| file_names.contains(it))?;
        let root = unit.entry(unit.header.root_offset()).ok()?;
        let producer = dwarf.attr_string(&unit, root.attr_value(gimli::DW_AT_producer)?);
        Some(producer.ok()?.to_string_lossy().into_owned())
    })
}
