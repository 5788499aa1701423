//! The code cache: the translated blocks of the target's code, as they lie in its memory.
//!
//! One cache serves all the runs of a target. The code at an address can change, between runs and
//! within one, so an address may have several translations. Each is entered through a *gate* of five
//! bytes: a no-op while the translation is current, and otherwise a breakpoint or a jump to the
//! current one. Jumps into a stale translation therefore need no undoing.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use iced_x86::{Code, IcedError, Instruction, MemoryOperand, Register};
use unflip_cause::{CodeListing, Operation};

use super::super::memory::PAGE;
use super::super::thread::BREAKPOINT;
use super::Unrecordable;
use super::assembler::{Assembled, Assembler, JUMP, Local};
use super::translate::{BasicBlock, BlockLayout, WINDOW};
use crate::process::address_space::{AddressSpace, Mapping};

/// Far from what the kernel hands out, and within what every sanitizer leaves to the program.
pub(super) const BASE: u64 = 0x7ef0_0000_0000;
/// The table that finds a block by the low 16 bits of its original address comes first.
const CODE: u64 = BASE + (8 << 16);
pub(super) const END: u64 = BASE + (32 << 20);

type Patch = [u8; JUMP as usize];
const OPEN: Patch = [0x0f, 0x1f, 0x44, 0, 0];
const CLOSED: Patch = [BREAKPOINT; JUMP as usize];

pub(super) struct Translation {
    pub gate: u64,
    pub layout: BlockLayout,
    /// Its position in the listing. A system call has none.
    pub block: Option<u32>,
    /// The code that it was made from.
    original: Vec<u8>,
    mapping: Rc<Mapping>,
}

pub(super) struct Cache {
    pub listing: CodeListing,
    /// The mapping that held each operation of the listing, when that was first executed.
    pub mappings: Vec<Option<Rc<Mapping>>>,
    /// The operations that each address has held.
    operations: HashMap<u64, Vec<u32>>,
    code: Assembler,
    table: Vec<[u8; 8]>,
    /// The breakpoint that asks for the code at [`Local::Target`].
    pub miss: u64,
    dispatcher: u64,
    /// In the order in which they lie in the cache.
    translations: Vec<Translation>,
    /// The original address of each translation, and its position in `translations`.
    by_address: BTreeSet<(u64, usize)>,
    /// Each gate and each exit of a block, with the original address that it stands for. At these
    /// places all registers hold the program's own values.
    pub boundaries: HashMap<u64, u64>,
}

impl Cache {
    pub fn new() -> Result<Self, Unrecordable> {
        let mut code = Assembler::at(CODE);
        let (miss, dispatcher) = write_dispatcher(&mut code)?;
        let listing = CodeListing::default();
        Ok(Self {
            mappings: vec![None; listing.operations.len()],
            listing,
            operations: HashMap::new(),
            code,
            table: vec![CODE.to_le_bytes(); 1 << 16],
            miss,
            dispatcher,
            translations: Vec::new(),
            by_address: BTreeSet::new(),
            boundaries: HashMap::new(),
        })
    }

    /// Puts all that earlier runs have translated into a new process.
    pub fn install(&mut self, space: &AddressSpace, memory: &File) -> io::Result<()> {
        memory.write_all_at(self.table.as_flattened(), BASE)?;
        memory.write_all_at(&self.code.bytes, CODE)?;
        self.revalidate(0..u64::MAX, space, memory)
    }

    /// Opens the gates of the translations that match what `range` now holds, and closes the rest.
    pub fn revalidate(
        &mut self,
        range: Range<u64>,
        space: &AddressSpace,
        memory: &File,
    ) -> io::Result<()> {
        let affected = (range.start.saturating_sub(WINDOW as u64), 0)..(range.end, 0);
        let (mut page, mut bytes) = (None, Vec::new());
        for (address, at) in Vec::from_iter(self.by_address.range(affected).copied()) {
            let (start, offset) = (address & !(PAGE - 1), (address % PAGE) as usize);
            if page.replace(start) != Some(start) {
                bytes = read_up_to(memory, start, PAGE as usize + WINDOW);
            }
            let (translation, mapping) = (&self.translations[at], space.executable_at(address));
            let now = mapping.zip(bytes.get(offset..));
            let is_current = now.is_some_and(|(mapping, code)| translation.matches(mapping, code));
            self.patch(
                translation.gate,
                if is_current { OPEN } else { CLOSED },
                memory,
            )?;
        }
        Ok(())
    }

    /// The gate of the code that `mapping` now holds at `address`, which is translated if need be.
    pub fn entry(
        &mut self,
        address: u64,
        mapping: &Mapping,
        memory: &File,
    ) -> Result<u64, Unrecordable> {
        let code = read_up_to(memory, address, WINDOW);
        let is_current = |it: &&Translation| it.matches(mapping, &code);
        let known = self.translations_of(address).find(is_current);
        let entry = match known.map(|it| it.gate) {
            Some(gate) => gate,
            None => self.translate(address, &code, mapping, memory)?,
        };
        for gate in Vec::from_iter(self.translations_of(address).map(|it| it.gate)) {
            let patch = if gate == entry {
                OPEN
            } else {
                jump(gate, entry)
            };
            self.patch(gate, patch, memory)?;
        }
        Ok(entry)
    }

    /// Makes the breakpoint at a boundary a jump, so that it stops the target no more.
    pub fn link(&mut self, boundary: u64, entry: u64, memory: &File) -> io::Result<()> {
        match boundary == entry {
            true => Ok(()),
            false => self.patch(boundary, jump(boundary, entry), memory),
        }
    }

    /// The translation that holds an address of the cache.
    pub fn translation_at(&self, address: u64) -> Option<&Translation> {
        let after = self.translations.partition_point(|it| it.gate <= address);
        self.translations[..after].last().filter(|_| address < END)
    }

    fn translations_of(&self, address: u64) -> impl DoubleEndedIterator<Item = &Translation> {
        let found = self.by_address.range((address, 0)..=(address, usize::MAX));
        found.map(|&(_, at)| &self.translations[at])
    }

    fn patch(&mut self, address: u64, patch: Patch, memory: &File) -> io::Result<()> {
        let place = &mut self.code.bytes[(address - CODE) as usize..][..patch.len()];
        if *place == patch {
            return Ok(());
        }
        let was_closed = *place == CLOSED;
        place.copy_from_slice(&patch);
        // Another thread may get here at any moment, so a breakpoint stays in front until the last.
        if !was_closed {
            memory.write_all_at(&[BREAKPOINT], address)?;
        }
        memory.write_all_at(&patch[1..], address + 1)?;
        memory.write_all_at(&patch[..1], address)
    }

    fn translate(
        &mut self,
        address: u64,
        code: &[u8],
        mapping: &Mapping,
        memory: &File,
    ) -> Result<u64, Unrecordable> {
        let (start, key) = (self.code.here(), address as u16 as usize);
        if start + (64 << 10) > END {
            return Err(Unrecordable::TooMuchCode);
        }
        let block = BasicBlock::decode(code, address, mapping.range.end, is_mutable(mapping));
        if block.uses_gs() {
            return Err(Unrecordable::UsesGs);
        }
        write_chain_link(&mut self.code, address, u64::from_le_bytes(self.table[key]))?;
        let gate = self.code.here();
        self.code.bytes.extend(OPEN);
        if is_mutable(mapping) {
            write_self_check(&mut self.code, address, block.code, self.miss)?;
        }
        let number = self.listing.blocks.len() as u32;
        let layout = block.translate(&mut self.code, number, self.dispatcher)?;
        self.boundaries.insert(gate, address);
        for &(exit, target) in &layout.exits {
            self.boundaries.insert(exit, target);
            let known = self.translations_of(target).next_back().map(|it| it.gate);
            if let Some(entry) = known {
                let place = &mut self.code.bytes[(exit - CODE) as usize..][..JUMP as usize];
                place.copy_from_slice(&jump(exit, entry));
            }
        }
        let (mapping, original) = (Rc::new(mapping.clone()), block.code.to_vec());
        let numbers = (block.operations.into_iter()).map(|it| self.number(it, &mapping));
        let numbers = Vec::from_iter(numbers);
        self.by_address.insert((address, self.translations.len()));
        self.translations.push(Translation {
            gate,
            layout,
            block: (!numbers.is_empty()).then(|| self.listing.add_block(numbers)),
            original,
            mapping,
        });
        self.table[key] = start.to_le_bytes();
        memory.write_all_at(&self.code.bytes[(start - CODE) as usize..], start)?;
        memory.write_all_at(&self.table[key], BASE + 8 * key as u64)?;
        Ok(gate)
    }

    /// An instruction keeps its position in the listing, whichever block it is part of.
    fn number(&mut self, operation: Operation, mapping: &Rc<Mapping>) -> u32 {
        let all = &mut self.listing.operations;
        let known = self
            .operations
            .entry(operation.instruction.ip())
            .or_default();
        let is_same = |&&it: &&u32| {
            let source = self.mappings[it as usize].as_ref();
            all[it as usize].instruction == operation.instruction
                && source.is_some_and(|it| is_same_source(it, mapping))
        };
        known.iter().find(is_same).copied().unwrap_or_else(|| {
            all.push(operation);
            self.mappings.push(Some(mapping.clone()));
            *known.push_mut(all.len() as u32 - 1)
        })
    }
}

impl Translation {
    fn matches(&self, mapping: &Mapping, code: &[u8]) -> bool {
        code.starts_with(&self.original)
            && is_same_source(&self.mapping, mapping)
            && is_mutable(&self.mapping) == is_mutable(mapping)
    }
}

/// Whether the code can change without a system call that would tell us.
fn is_mutable(mapping: &Mapping) -> bool {
    mapping.is_writable() || mapping.is_shared()
}

/// Two plugins may have the same bytes at the same address, and yet other source lines.
fn is_same_source(one: &Mapping, other: &Mapping) -> bool {
    let base = |it: &Mapping| (it.inode != 0).then(|| it.range.start.wrapping_sub(it.file_offset));
    one.path.as_os_str() == other.path.as_os_str() && base(one) == base(other)
}

fn read_up_to(memory: &File, address: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    let count = memory.read_at(&mut bytes, address).unwrap_or(0);
    bytes.truncate(count);
    bytes
}

fn jump(from: u64, to: u64) -> Patch {
    let [a, b, c, d] = (to.wrapping_sub(from + JUMP) as u32).to_le_bytes();
    [0xe9, a, b, c, d]
}

fn restore_spills(code: &mut Assembler) -> Assembled {
    code.restore(Register::RCX, Local::FirstSpill)?;
    code.restore(Register::RDX, Local::SecondSpill)
}

/// The dispatcher comes here with the wanted address in `rdx`. Any but `address` goes on to `next`.
fn write_chain_link(code: &mut Assembler, address: u64, next: u64) -> Assembled {
    use Register::{RCX, RDX};
    code.set(RCX, address.wrapping_neg())?;
    code.address(RCX, MemoryOperand::with_base_index(RCX, RDX))?;
    code.skip_jump_if_zero()?;
    code.jump(next)?;
    restore_spills(code)
}

/// Writes code that goes to `miss` unless `address` still holds `original`.
fn write_self_check(code: &mut Assembler, address: u64, original: &[u8], miss: u64) -> Assembled {
    use Register::{ECX, RCX};
    let mut stale = Assembler::at(code.here() + JUMP);
    stale.set(RCX, address)?;
    stale.save(Local::Target, RCX)?;
    stale.restore(RCX, Local::FirstSpill)?;
    stale.jump(miss)?;
    code.jump(stale.here())?;
    let on_change = code.here();
    code.bytes.extend(stale.bytes);

    code.save(Local::FirstSpill, RCX)?;
    let (size, load) = match original.len() {
        4.. => (4, Code::Mov_r32_rm32),
        _ => (1, Code::Movzx_r32_rm8),
    };
    for offset in (0..original.len()).step_by(size) {
        let offset = offset.min(original.len() - size);
        let mut expected = [0; 4];
        expected[..size].copy_from_slice(&original[offset..][..size]);
        let less = i32::from_le_bytes(expected).wrapping_neg();
        code.set(RCX, address + offset as u64)?;
        code.add(Instruction::with2(
            load,
            ECX,
            MemoryOperand::with_base(RCX),
        )?)?;
        let difference = MemoryOperand::with_base_displ(RCX, less.into());
        code.add(Instruction::with2(Code::Lea_r32_m, ECX, difference)?)?;
        code.skip_jump_if_zero()?;
        code.jump(on_change)?;
    }
    code.restore(RCX, Local::FirstSpill)
}

/// Writes the end of every chain, then the code that indirect jumps go through.
fn write_dispatcher(code: &mut Assembler) -> Result<(u64, u64), IcedError> {
    use Register::{DX, ECX, RCX, RDX};
    restore_spills(code)?;
    let miss = code.here();
    code.bytes.push(BREAKPOINT);

    let dispatcher = code.here();
    code.save(Local::FirstSpill, RCX)?;
    code.save(Local::SecondSpill, RDX)?;
    code.restore(RDX, Local::Target)?;
    code.add(Instruction::with2(Code::Movzx_r32_rm16, ECX, DX)?)?;
    code.set(RDX, BASE)?;
    code.load(RCX, MemoryOperand::with_base_index_scale(RDX, RCX, 8))?;
    code.restore(RDX, Local::Target)?;
    code.add(Instruction::with1(Code::Jmp_rm64, RCX)?)?;
    Ok((miss, dispatcher))
}
