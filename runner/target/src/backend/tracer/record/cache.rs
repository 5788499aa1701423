//! The copies of the target's code, as they lie in its memory. One cache serves all the runs of a
//! target, since with address randomization off they load their code at the same places.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use iced_x86::{Code, Instruction, MemoryOperand, Register};
use unflip_cause::{Block, INPUT, Listing, Operation};

use super::assembler::{Assembler, BREAKPOINT, Encoded, JUMP, Local};
use super::translate::{Source, WINDOW};

/// Far from what the kernel hands out, and within what every sanitizer leaves to the program.
pub(super) const BASE: u64 = 0x7ef0_0000_0000;
/// The table that finds a block by the low 16 bits of its original address comes first.
const CODE: u64 = BASE + (8 << 16);
pub(super) const END: u64 = BASE + (32 << 20);
const SYSTEM_CALL: [u8; 2] = [0x0f, 0x05];

pub(super) struct Cache {
    pub listing: Listing,
    numbers: HashMap<u64, u32>,
    code: Assembler,
    table: Vec<[u8; 8]>,
    /// The breakpoint at which an indirect jump to new code ends.
    pub miss: u64,
    dispatcher: u64,
    /// From original addresses to copies.
    entries: HashMap<u64, u64>,
    /// From exits to the original addresses that they lead to.
    pub exits: HashMap<u64, u64>,
}

impl Cache {
    pub fn new() -> io::Result<Self> {
        let mut code = Assembler::at(CODE);
        let (miss, dispatcher) = write_dispatcher(&mut code).map_err(io::Error::other)?;
        let input = Block {
            operations: vec![INPUT],
            words: 3,
            starts: vec![BASE],
        };
        Ok(Self {
            listing: Listing {
                operations: vec![Operation::input()],
                blocks: vec![input],
            },
            numbers: HashMap::new(),
            code,
            table: vec![CODE.to_le_bytes(); 1 << 16],
            miss,
            dispatcher,
            entries: HashMap::new(),
            exits: HashMap::new(),
        })
    }

    /// Puts all that earlier runs have translated into a new process.
    pub fn install(&self, memory: &File) -> io::Result<()> {
        memory.write_all_at(self.table.as_flattened(), BASE)?;
        memory.write_all_at(&self.code.bytes, CODE)
    }

    /// The copy of the code at `address`, which is made if there is none.
    pub fn entry(&mut self, address: u64, memory: &File) -> io::Result<u64> {
        if let Some(&entry) = self.entries.get(&address) {
            return Ok(entry);
        }
        let mut window = [0; WINDOW];
        let length = memory.read_at(&mut window, address)?;
        let (pad, key) = (self.code.here(), address as u16 as usize);
        if pad + (64 << 10) > END {
            return Err(io::Error::other("it runs more code than can be copied"));
        }
        let added = self.add(&window[..length], address, key);
        added.map_err(|cause| io::Error::other(format!("at {address:#x}: {cause}")))?;
        self.table[key] = pad.to_le_bytes();
        memory.write_all_at(&self.code.bytes[(pad - CODE) as usize..], pad)?;
        memory.write_all_at(&self.table[key], BASE + 8 * key as u64)?;
        Ok(self.entries[&address])
    }

    fn add(&mut self, bytes: &[u8], address: u64, key: usize) -> Encoded {
        let code = &mut self.code;
        // The dispatcher comes here with the wanted address in rdx. Another goes down the chain.
        code.set(Register::RCX, address.wrapping_neg())?;
        let difference = MemoryOperand::with_base_index(Register::RCX, Register::RDX);
        code.address(Register::RCX, difference)?;
        code.skip_jump_if_zero()?;
        code.jump(u64::from_le_bytes(self.table[key]))?;
        give_back(code)?;
        self.entries.insert(address, code.here());

        let source = Source::decode(bytes, address);
        if source.operations.is_empty() {
            code.bytes.extend(SYSTEM_CALL);
            (self.exits).insert(code.here(), address + SYSTEM_CALL.len() as u64);
            code.bytes.extend([BREAKPOINT; JUMP as usize]);
            return Ok(());
        }
        let layout = source.copy(code, self.listing.blocks.len() as u32, self.dispatcher)?;
        for (exit, target) in layout.exits {
            self.exits.insert(exit, target);
            if let Some(&entry) = self.entries.get(&target) {
                self.patch(exit, entry)?;
            }
        }
        let words = source.words();
        let operations = source.operations.into_iter().map(|operation| {
            let all = &mut self.listing.operations;
            let number = self.numbers.entry(operation.instruction.ip());
            *number.or_insert_with(|| {
                all.push(operation);
                all.len() as u32 - 1
            })
        });
        let operations = operations.collect();
        self.listing.blocks.push(Block {
            operations,
            words,
            starts: layout.starts,
        });
        Ok(())
    }

    fn patch(&mut self, exit: u64, entry: u64) -> Encoded {
        let mut jump = Assembler::at(exit);
        jump.jump(entry)?;
        self.code.bytes[(exit - CODE) as usize..][..JUMP as usize].copy_from_slice(&jump.bytes);
        Ok(())
    }

    /// Makes an exit a jump, so that it stops the target no more.
    pub fn link(&mut self, exit: u64, entry: u64, memory: &File) -> io::Result<()> {
        self.patch(exit, entry).map_err(io::Error::other)?;
        let jump = &self.code.bytes[(exit - CODE) as usize..][..JUMP as usize];
        // Another thread may get here at any moment, so the breakpoint goes last.
        memory.write_all_at(&jump[1..], exit + 1)?;
        memory.write_all_at(&jump[..1], exit)
    }

    /// How many operations of its block a thread that is stopped at `address` has not begun.
    pub fn not_begun(&self, address: u64) -> usize {
        let blocks = &self.listing.blocks;
        let after = blocks.partition_point(|block| block.starts[0] <= address);
        let starts = &blocks[after.max(1) - 1].starts;
        starts.iter().filter(|&&start| start > address).count()
    }
}

fn give_back(code: &mut Assembler) -> Encoded {
    code.restore(Register::RCX, Local::FirstSpill)?;
    code.restore(Register::RDX, Local::SecondSpill)
}

/// Writes the end of every chain, then the code that indirect jumps go through.
fn write_dispatcher(code: &mut Assembler) -> Result<(u64, u64), iced_x86::IcedError> {
    use Register::{DX, ECX, RCX, RDX};
    give_back(code)?;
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
