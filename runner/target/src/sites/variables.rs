//! The variable that a register or a place in the frame holds, by the debug information.

use std::path::Path;

use gimli::{
    AttributeValue, DebuggingInformationEntry, Dwarf, Expression, LittleEndian, Operation, UnitRef,
};
use object::{Object, ObjectSection};
use unflip_cause::storage::Storage;

use crate::process::mapped::map;
use crate::process::unwind_tables::Bytes;

/// DWARF's numbers for the general registers, in the processor's order.
const REGISTERS: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
const RBP: u16 = 6;
/// With a frame pointer, the canonical frame address lies this far above it.
const CALL_FRAME: i64 = 16;

type Unit<'a> = UnitRef<'a, Bytes<'a>>;
type Entry<'a> = DebuggingInformationEntry<Bytes<'a>>;

/// For each address in the file, the name of what is stored in a place there. There is a name only
/// if exactly one number or pointer in scope lies in that place.
pub fn names(module: &Path, places: &[(u64, Storage)]) -> Vec<Option<String>> {
    let mut found = vec![Vec::new(); places.len()];
    let bytes = map(module);
    if let Some(elf) = bytes.as_deref().and_then(|it| object::File::parse(it).ok()) {
        let section = |id: gimli::SectionId| {
            let data = elf.section_by_name(id.name()).and_then(|it| it.data().ok());
            Ok::<_, gimli::Error>(Bytes::new(data.unwrap_or_default(), LittleEndian))
        };
        // Damaged debug information only means fewer names.
        let _ = Dwarf::load(section).and_then(|dwarf| {
            let mut headers = dwarf.units();
            while let Some(header) = headers.next()? {
                let unit = dwarf.unit(header)?;
                for (&(address, storage), names) in places.iter().zip(&mut found) {
                    let (mut tree, unit) = (unit.entries_tree(None)?, unit.unit_ref(&dwarf));
                    Search {
                        unit,
                        address,
                        storage,
                        names,
                    }
                    .visit(tree.root()?, None)?;
                }
            }
            Ok(())
        });
    }
    Vec::from_iter(found.into_iter().map(|mut names| {
        names.dedup();
        names.pop().filter(|_| names.is_empty())
    }))
}

struct Search<'a, 'b> {
    unit: Unit<'a>,
    address: u64,
    storage: Storage,
    names: &'b mut Vec<String>,
}

impl<'a> Search<'a, '_> {
    /// `base` is how far above `rbp` the enclosing function's frame base lies.
    fn visit(
        &mut self,
        node: gimli::EntriesTreeNode<Bytes<'a>>,
        mut base: Option<i64>,
    ) -> gimli::Result<()> {
        let entry = node.entry();
        match entry.tag() {
            gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                if self.is_there(entry, base)? {
                    self.names.extend(self.name(entry));
                }
                return Ok(());
            }
            gimli::DW_TAG_namespace | gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => {}
            _ if self.covers(entry)? => {}
            _ => return Ok(()),
        }
        if let Some(AttributeValue::Exprloc(expression)) = entry.attr_value(gimli::DW_AT_frame_base)
        {
            base = match self.only_operation(expression) {
                Some(Operation::Register { register }) if register.0 == RBP => Some(0),
                Some(Operation::CallFrameCFA) => Some(CALL_FRAME),
                _ => None,
            };
        }
        let mut children = node.children();
        while let Some(child) = children.next()? {
            self.visit(child, base)?;
        }
        Ok(())
    }

    fn covers(&self, entry: &Entry<'a>) -> gimli::Result<bool> {
        let mut ranges = self.unit.die_ranges(entry)?;
        while let Some(range) = ranges.next()? {
            if (range.begin..range.end).contains(&self.address) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn only_operation(&self, expression: Expression<Bytes<'a>>) -> Option<Operation<Bytes<'a>>> {
        let mut operations = expression.operations(self.unit.encoding());
        operations
            .next()
            .ok()?
            .filter(|_| operations.next() == Ok(None))
    }

    fn is_there(&self, entry: &Entry<'a>, base: Option<i64>) -> gimli::Result<bool> {
        let (mut expression, mut is_fixed) = (None, false);
        match entry.attr_value(gimli::DW_AT_location) {
            Some(AttributeValue::Exprloc(only)) => (expression, is_fixed) = (Some(only), true),
            Some(list) if let Some(mut list) = self.unit.attr_locations(list)? => {
                while let Some(it) = list.next()? {
                    let holds = (it.range.begin..it.range.end).contains(&self.address);
                    expression = holds.then_some(it.data).or(expression);
                }
            }
            _ => {}
        }
        Ok(
            match (
                expression.and_then(|it| self.only_operation(it)),
                self.storage,
            ) {
                (Some(Operation::Register { register }), Storage::Register(number)) => {
                    register.0 == REGISTERS[number]
                }
                (Some(Operation::FrameOffset { offset }), Storage::Frame(wanted)) => {
                    is_fixed && base.map(|it| it + offset) == Some(wanted)
                }
                _ => false,
            },
        )
    }

    /// The entry that an attribute refers to, in the same unit.
    fn referred(&self, entry: &Entry<'a>, attribute: gimli::DwAt) -> Option<Entry<'a>> {
        match entry.attr_value(attribute)? {
            AttributeValue::UnitRef(offset) => self.unit.entry(offset).ok(),
            _ => None,
        }
    }

    /// Nothing for a structure or an array, of which the place is only a part.
    fn name(&self, entry: &Entry<'a>) -> Option<String> {
        let origin = self.referred(entry, gimli::DW_AT_abstract_origin);
        let entry = origin.as_ref().unwrap_or(entry);
        let of = |it: &Entry<'a>| self.referred(it, gimli::DW_AT_type);
        let aliases = [
            gimli::DW_TAG_typedef,
            gimli::DW_TAG_const_type,
            gimli::DW_TAG_volatile_type,
        ];
        let kind = std::iter::successors(of(entry), of)
            .take(16)
            .find(|it| !aliases.contains(&it.tag()))?;
        let scalars = [
            gimli::DW_TAG_base_type,
            gimli::DW_TAG_pointer_type,
            gimli::DW_TAG_enumeration_type,
        ];
        let name = self
            .unit
            .attr_string(entry.attr_value(gimli::DW_AT_name)?)
            .ok()?;
        scalars
            .contains(&kind.tag())
            .then(|| name.to_string_lossy().into_owned())
    }
}
