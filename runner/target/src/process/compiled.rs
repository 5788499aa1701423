//! What a program or library says of how it was built.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::path::Path;

use gimli::{DwarfSections, EndianSlice, RunTimeEndian, UnitRef};
use md5::{Digest, Md5};
use object::{Object, ObjectSection, ObjectSymbol};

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
    find_in_units(module, 2, |unit| {
        let name = unit.name?.to_string_lossy();
        // Rust appends the name of a codegen unit to the path.
        name.split('/').find(|it| file_names.contains(it))?;
        let root = unit.entry(unit.header.root_offset()).ok()?;
        let producer = unit.attr_string(root.attr_value(gimli::DW_AT_producer)?);
        Some(producer.ok()?.to_string_lossy().into_owned())
    })
}

/// Whether the file at `source`, which holds `text`, is as it was when `module` was built. Clang records
/// each file's MD5 in DWARF 5. Without that, the file must not have been written since the module.
pub fn is_built_from(module: &Path, source: &Path, text: &[u8]) -> bool {
    let (md5, mut has_other_md5) = (LazyCell::new(|| Md5::digest(text)), false);
    let has_md5 = find_in_units(module, 5, |unit| {
        let header = unit.line_program.as_ref()?.header();
        let is_namesake = |file: &&gimli::FileEntry<_>| {
            let path = unit.attr_string(file.path_name());
            path.is_ok_and(|it| Path::new(&*it.to_string_lossy()).file_name() == source.file_name())
        };
        let mut namesakes = header.file_names().iter().filter(is_namesake).peekable();
        namesakes.peek()?;
        if !header.file_has_md5() {
            return Some(false);
        }
        has_other_md5 = true;
        namesakes.any(|it| it.md5()[..] == md5[..]).then_some(true)
    });
    let written = |path: &Path| path.metadata().ok()?.modified().ok();
    has_md5 == Some(true) || !has_other_md5 && written(source) <= written(module)
}

/// The UBSan handlers that a module's code calls, without their prefix. GCC imports only those. Clang
/// links them all, so there a call must be found.
pub fn ubsan_handlers(bytes: &[u8]) -> BTreeSet<String> {
    let Ok(elf) = object::File::parse(bytes) else {
        return BTreeSet::new();
    };
    let (mut called, mut defined) = (BTreeSet::new(), HashMap::new());
    for symbol in elf.symbols().chain(elf.dynamic_symbols()) {
        let name = symbol.name().ok().and_then(|it| it.split('@').next());
        if let Some(name) = name.and_then(|it| it.strip_prefix("__ubsan_handle_")) {
            let name = name.trim_end_matches("_abort");
            match symbol.is_undefined() || elf.architecture() != object::Architecture::X86_64 {
                true => drop(called.insert(name)),
                false => drop(defined.insert(symbol.address(), name)),
            }
        }
    }
    if let Some(text) = elf.section_by_name(".text").filter(|_| !defined.is_empty()) {
        let code = text.data().unwrap_or_default();
        called.extend(memchr::memchr_iter(0xe8, code).filter_map(|at| {
            let distance = i32::from_le_bytes(*code[at + 1..].first_chunk()?);
            defined.get(&(text.address() + at as u64 + 5).wrapping_add_signed(distance.into()))
        }));
    }
    called.into_iter().map(Into::into).collect()
}

/// The first answer that `find` gives for a compilation unit of this DWARF `version` or a later one.
fn find_in_units<T>(
    module: &Path,
    version: u16,
    mut find: impl FnMut(UnitRef<EndianSlice<RunTimeEndian>>) -> Option<T>,
) -> Option<T> {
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
    std::iter::from_fn(|| headers.next().ok()?)
        .filter(|header| header.version() >= version)
        .find_map(|header| find(dwarf.unit(header).ok()?.unit_ref(&dwarf)))
}
