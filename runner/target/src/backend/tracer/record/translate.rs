//! Translates a block of the target's code, adding instructions that log its addresses and values.
//!
//! The translation leaves registers, flags and stack exactly as the original would: a call pushes the
//! original return address. Each execution of a block appends one record to the thread's log. The
//! first word holds the block's number and the low half of the stack pointer, and the rest are the
//! slots of its operations.

use iced_x86::{
    Code, Decoder, DecoderOptions, FlowControl, IcedError, Instruction, InstructionInfoFactory,
    MemoryOperand, Mnemonic, OpKind, Register,
};
use unflip_cause::{MemoryAccess, Operation, bit};

use super::super::thread::{BREAKPOINT, SYSCALL_LENGTH};
use super::assembler::{Assembled, Assembler, JUMP, Local};

const MOST_INSTRUCTIONS: usize = 32;
/// Enough of the target's code for any block.
pub(super) const WINDOW: usize = MOST_INSTRUCTIONS * 15;

/// The registers that a block may borrow. The first six can share an instruction with `ah`.
const SPARE: [Register; 14] = {
    use Register::*;
    [
        RAX, RCX, RDX, RBX, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
    ]
};

/// Instructions that run one after another, and leave two registers unused.
pub(super) struct BasicBlock<'a> {
    pub code: &'a [u8],
    address: u64,
    pub operations: Vec<Operation>,
    scratch: Register,
    cursor: Register,
}

/// Where the parts of a translation lie.
#[derive(Default)]
pub(super) struct BlockLayout {
    /// The start of each operation's code.
    pub starts: Vec<u64>,
    /// The breakpoints that leave the block, each with the original address that it leads to.
    pub exits: Vec<(u64, u64)>,
    /// The registers that the block borrows, and where it keeps the program's values meanwhile.
    pub spills: Vec<(Register, Local)>,
}

impl<'a> BasicBlock<'a> {
    /// Has no operations if `code` starts with a system call, which is always a block by itself.
    /// The block stops at the `end` of its mapping. In code that `is_mutable` it also stops after
    /// each store, which may have changed the next instruction.
    pub fn decode(code: &'a [u8], address: u64, end: u64, is_mutable: bool) -> Self {
        let mut decoder = Decoder::with_ip(64, code, address, DecoderOptions::NONE);
        let mut factory = InstructionInfoFactory::new();
        let (mut operations, mut used) = (Vec::new(), 0);
        let free = |used: u64| SPARE.into_iter().filter(move |&it| used & bit(it) == 0);
        while operations.len() < MOST_INSTRUCTIONS && decoder.ip() < end {
            let instruction = decoder.decode();
            let info = factory.info(&instruction);
            let registers = info.used_registers().iter();
            let with_it = registers.fold(used, |all, it| all | bit(it.register()));
            let has_high_byte = (0..instruction.op_count())
                .any(|at| (Register::AH..=Register::BH).contains(&instruction.op_register(at)));
            let stands_alone = has_high_byte && instruction.is_ip_rel_memory_operand();
            let fits = !stands_alone && !instruction.is_invalid() && free(with_it).count() >= 2;
            if instruction.mnemonic() == Mnemonic::Syscall || !fits && !operations.is_empty() {
                break;
            }
            used = with_it;
            let stores = operations
                .push_mut(Operation::new(instruction, info))
                .store
                .is_some();
            if stands_alone
                || stores && is_mutable
                || instruction.flow_control() != FlowControl::Next
            {
                break;
            }
        }
        let mut free = free(used).chain([Register::R14, Register::R15]);
        let next = operations.last().map(|it| it.instruction.next_ip());
        let length = next.map_or(SYSCALL_LENGTH, |next| next - address);
        Self {
            code: &code[..code.len().min(length as usize)],
            address,
            operations,
            scratch: free.next().unwrap_or(Register::R14),
            cursor: free.next().unwrap_or(Register::R15),
        }
    }

    pub fn uses_gs(&self) -> bool {
        self.operations.iter().map(|it| it.instruction).any(|it| {
            it.segment_prefix() == Register::GS
                || matches!(it.mnemonic(), Mnemonic::Rdgsbase | Mnemonic::Wrgsbase)
        })
    }

    /// The length of its record.
    fn words(&self) -> usize {
        1 + self.operations.iter().map(|it| it.slots).sum::<usize>()
    }

    pub fn translate(
        &self,
        out: &mut Assembler,
        number: u32,
        dispatcher: u64,
    ) -> Result<BlockLayout, IcedError> {
        let mut emitter = Emitter {
            block: self,
            out,
            word: 1,
            layout: BlockLayout::default(),
        };
        if self.operations.is_empty() {
            emitter.out.bytes.extend([0x0f, 0x05]);
            emitter.exit(self.address + SYSCALL_LENGTH);
            return Ok(emitter.layout);
        }
        emitter.begin(number)?;
        let mut code = self.code;
        for (at, operation) in self.operations.iter().enumerate() {
            let bytes;
            (bytes, code) = code.split_at(operation.instruction.len().min(code.len()));
            emitter.layout.starts.push(emitter.out.here());
            emitter.log_addresses(operation)?;
            if is_jump(operation) {
                emitter.jump(operation, dispatcher)?;
                break;
            }
            emitter.execute(operation, bytes)?;
            emitter.log_results(operation)?;
            if at + 1 == self.operations.len() {
                emitter.restore_spills()?;
                emitter.exit(operation.instruction.next_ip());
            }
            emitter.word += operation.slots;
        }
        Ok(emitter.layout)
    }
}

fn is_jump(operation: &Operation) -> bool {
    let flow = operation.instruction.flow_control();
    operation.is_choice() || operation.is_call() || flow == FlowControl::UnconditionalBranch
}

struct Emitter<'a> {
    block: &'a BasicBlock<'a>,
    out: &'a mut Assembler,
    /// Where the current operation's slots start in the record.
    word: usize,
    layout: BlockLayout,
}

impl Emitter<'_> {
    fn in_record(&self, byte: usize) -> MemoryOperand {
        MemoryOperand::with_base_displ(self.block.cursor, byte as i64)
    }

    fn log(&mut self, slot: usize, register: Register) -> Assembled {
        (self.out).store(self.in_record(8 * (self.word + slot)), register)
    }

    fn begin(&mut self, number: u32) -> Assembled {
        let BasicBlock {
            scratch, cursor, ..
        } = *self.block;
        let end = self.in_record(8 * self.block.words());
        self.layout.spills = vec![(cursor, Local::FirstSpill), (scratch, Local::SecondSpill)];
        (self.layout.spills.iter()).try_for_each(|&(it, local)| self.out.save(local, it))?;
        self.out.restore(cursor, Local::Cursor)?;
        // If the log is full, this store hits its guard page before the block has done anything.
        self.out.store(end, cursor)?;
        let (low, high) = (self.in_record(0), self.in_record(4));
        (self.out).add(Instruction::with2(Code::Mov_rm32_imm32, low, number)?)?;
        (self.out).add(Instruction::with2(Code::Mov_rm32_r32, high, Register::ESP)?)?;
        self.out.address(scratch, end)?;
        self.out.save(Local::Cursor, scratch)
    }

    fn restore_spills(&mut self) -> Assembled {
        (self.layout.spills.iter()).try_for_each(|&(it, local)| self.out.restore(it, local))
    }

    fn log_addresses(&mut self, operation: &Operation) -> Assembled {
        let only_stored = (operation.store)
            .filter(|store| operation.load.is_none_or(|load| load.slot != store.slot));
        for MemoryAccess { slot, operand, .. } in only_stored.into_iter().chain(operation.load) {
            let scratch = self.block.scratch;
            match (operand.base, operand.index) {
                (Register::None, Register::None) => {
                    self.out.set(scratch, operand.displacement as u64)?
                }
                _ => self.out.address(scratch, operand)?,
            }
            self.log(slot, scratch)?;
        }
        match operation.repeats {
            Some(slot) => self.log(slot, Register::RCX),
            None => Ok(()),
        }
    }

    /// The instruction with any operand that is relative to its own address made absolute.
    fn relocated(&mut self, mut instruction: Instruction) -> Result<Instruction, IcedError> {
        if instruction.is_ip_rel_memory_operand() {
            let scratch = self.block.scratch;
            (self.out).set(scratch, instruction.ip_rel_memory_address())?;
            instruction.set_memory_base(scratch);
            instruction.set_memory_displacement64(0);
            instruction.set_memory_displ_size(1);
        }
        Ok(instruction)
    }

    fn execute(&mut self, operation: &Operation, bytes: &[u8]) -> Assembled {
        let instruction = operation.instruction;
        if instruction.is_invalid() {
            self.out.add(Instruction::with(Code::Ud2))
        } else if instruction.is_ip_rel_memory_operand() {
            let relocated = self.relocated(instruction)?;
            self.out.add(relocated)
        } else {
            self.out.bytes.extend_from_slice(bytes);
            Ok(())
        }
    }

    fn log_results(&mut self, operation: &Operation) -> Assembled {
        let scratch = self.block.scratch;
        if let Some((slot, access)) = operation.content.zip(operation.content_access()) {
            if operation.instruction.is_ip_rel_memory_operand() {
                (self.out).load(scratch, self.in_record(8 * (self.word + access.slot)))?;
            }
            let mut memory = MemoryOperand::with_base(scratch);
            memory.segment_prefix = access.operand.segment_prefix;
            let (code, register) = match access.size {
                1 => (Code::Movzx_r64_rm8, scratch),
                2 => (Code::Movzx_r64_rm16, scratch),
                4 => (Code::Mov_r32_rm32, scratch.full_register32()),
                _ => (Code::Mov_r64_rm64, scratch),
            };
            self.out.add(Instruction::with2(code, register, memory)?)?;
            self.log(slot, scratch)?;
        }
        (operation.results.iter())
            .try_for_each(|&(register, slot)| self.log(slot, register.full_register()))
    }

    fn jump(&mut self, operation: &Operation, dispatcher: u64) -> Assembled {
        let mut instruction = operation.instruction;
        let (scratch, next) = (self.block.scratch, instruction.next_ip());
        if let Some(slot) = operation.content {
            self.fetch_target(operation)?;
            self.log(slot, scratch)?;
            self.out.save(Local::Target, scratch)?;
        }
        if operation.is_call() {
            self.out.set(scratch, next)?;
            self.out.add(Instruction::with1(Code::Push_r64, scratch)?)?;
        }
        self.restore_spills()?;
        if operation.is_indirect() {
            return self.out.jump(dispatcher);
        }
        let target = instruction.near_branch_target();
        if operation.is_choice() {
            let counts_in_ecx = instruction.mnemonic() == Mnemonic::Jecxz;
            instruction.as_short_branch();
            instruction.set_segment_prefix(Register::None);
            instruction.set_has_repne_prefix(false);
            instruction.set_near_branch64(self.out.here() + 2 + u64::from(counts_in_ecx) + JUMP);
            self.out.add(instruction)?;
            self.exit(next);
        }
        self.exit(target);
        Ok(())
    }

    fn fetch_target(&mut self, operation: &Operation) -> Assembled {
        let (instruction, scratch) = (operation.instruction, self.block.scratch);
        if operation.is_return() {
            self.out.add(Instruction::with1(Code::Pop_r64, scratch)?)?;
            let arguments = i64::from(instruction.stack_pointer_increment()) - 8;
            let past = MemoryOperand::with_base_displ(Register::RSP, arguments);
            return self.out.address(Register::RSP, past);
        }
        if instruction.op0_kind() == OpKind::Register {
            let register = instruction.op0_register();
            return (self.out).add(Instruction::with2(Code::Mov_r64_rm64, scratch, register)?);
        }
        // The scratch register still holds the address of the load.
        let mut memory = MemoryOperand::with_base(scratch);
        memory.segment_prefix =
            (operation.load).map_or(Register::None, |it| it.operand.segment_prefix);
        self.out.load(scratch, memory)
    }

    fn exit(&mut self, target: u64) {
        self.layout.exits.push((self.out.here(), target));
        self.out.bytes.extend([BREAKPOINT; JUMP as usize]);
    }
}
