//! Statements that the compiler merged into a later one.
//!
//! A line table lists them at the same address as that one, and a look-up gives only the last.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use gimli::{Dwarf, LittleEndian, Unit};
use object::{Object, ObjectSection};

use crate::process::mapped::map;
use crate::process::unwind_tables::Bytes;

/// Only a statement this close above is taken to be part of the same code.
pub const NEAR_LINES: u64 = 3;

/// For each of the `addresses` in the file that has one, the line of the merged statement.
pub fn merged(module: &Path, addresses: &BTreeSet<u64>) -> HashMap<u64, u32> {
    let mut found = HashMap::new();
    let bytes = map(module);
    let Some(elf) = bytes.as_deref().and_then(|it| object::File::parse(it).ok()) else {
        return found;
    };
    let section = |id: gimli::SectionId| {
        let data = elf.section_by_name(id.name()).and_then(|it| it.data().ok());
        Ok::<_, gimli::Error>(Bytes::new(data.unwrap_or_default(), LittleEndian))
    };
    // Damaged debug information only means fewer lines.
    let _ = Dwarf::load(section).and_then(|dwarf| {
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            if covers_any(&dwarf, &unit, addresses)? {
                read_unit(unit, addresses, &mut found)?;
            }
        }
        Ok(())
    });
    found
}

fn covers_any(
    dwarf: &Dwarf<Bytes>,
    unit: &Unit<Bytes>,
    addresses: &BTreeSet<u64>,
) -> gimli::Result<bool> {
    let mut ranges = dwarf.unit_ranges(unit)?;
    while let Some(range) = ranges.next()? {
        if addresses
            .range(range.begin..)
            .next()
            .is_some_and(|&it| it < range.end)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn read_unit(
    unit: Unit<Bytes>,
    addresses: &BTreeSet<u64>,
    found: &mut HashMap<u64, u32>,
) -> gimli::Result<()> {
    let Some(program) = unit.line_program else {
        return Ok(());
    };
    let mut rows = program.rows();
    // The rows at the latest address: file, line, and whether a statement begins.
    let (mut start, mut here) = (0, Vec::<(u64, u64, bool)>::new());
    while let Some((_, row)) = rows.next_row()? {
        if row.address() != start {
            if let Some(&(file, line, _)) = here.last().filter(|_| row.address() > start) {
                let is_merged = |&&(other, above, is_statement): &&(u64, u64, bool)| {
                    is_statement && other == file && above < line && line - above <= NEAR_LINES
                };
                if let Some(&(_, above, _)) = here.iter().rfind(is_merged) {
                    found.extend(
                        addresses
                            .range(start..row.address())
                            .map(|&it| (it, above as u32)),
                    );
                }
            }
            start = row.address();
            here.clear();
        }
        match row.end_sequence() {
            true => here.clear(),
            false => here.push((
                row.file_index(),
                row.line().map_or(0, u64::from),
                row.is_stmt(),
            )),
        }
    }
    Ok(())
}
