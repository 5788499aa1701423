//! Writes the few kinds of instruction that the copied code needs. None of them changes the flags.

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};

/// The length of a jump to anywhere in the cache.
pub(super) const JUMP: u64 = 5;

/// The words at the start of each thread's area, which the otherwise unused `gs` segment points to.
#[derive(Clone, Copy)]
pub(super) enum Local {
    /// Where the next record goes.
    Cursor = 0,
    /// Where an indirect jump wants to go.
    Target = 8,
    FirstSpill = 16,
    SecondSpill = 24,
}

impl Local {
    fn operand(self) -> MemoryOperand {
        let none = Register::None;
        MemoryOperand::new(none, none, 1, self as i64, 8, false, Register::GS)
    }
}

pub(super) type Assembled = Result<(), IcedError>;

pub(super) struct Assembler {
    start: u64,
    pub bytes: Vec<u8>,
    encoder: Encoder,
}

impl Assembler {
    pub fn at(start: u64) -> Self {
        Self {
            start,
            bytes: Vec::new(),
            encoder: Encoder::new(64),
        }
    }

    pub fn here(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub fn add(&mut self, instruction: Instruction) -> Assembled {
        self.encoder.encode(&instruction, self.here())?;
        self.bytes.append(&mut self.encoder.take_buffer());
        Ok(())
    }

    pub fn load(&mut self, register: Register, memory: MemoryOperand) -> Assembled {
        self.add(Instruction::with2(Code::Mov_r64_rm64, register, memory)?)
    }

    pub fn store(&mut self, memory: MemoryOperand, register: Register) -> Assembled {
        self.add(Instruction::with2(Code::Mov_rm64_r64, memory, register)?)
    }

    pub fn save(&mut self, local: Local, register: Register) -> Assembled {
        self.store(local.operand(), register)
    }

    pub fn restore(&mut self, register: Register, local: Local) -> Assembled {
        self.load(register, local.operand())
    }

    pub fn set(&mut self, register: Register, value: u64) -> Assembled {
        self.add(Instruction::with2(Code::Mov_r64_imm64, register, value)?)
    }

    pub fn address(&mut self, register: Register, memory: MemoryOperand) -> Assembled {
        self.add(Instruction::with2(Code::Lea_r64_m, register, memory)?)
    }

    pub fn jump(&mut self, target: u64) -> Assembled {
        self.add(Instruction::with_branch(Code::Jmp_rel32_64, target)?)
    }

    /// Skips the jump that follows if `rcx` is zero.
    pub fn skip_jump_if_zero(&mut self) -> Assembled {
        let past = self.here() + 2 + JUMP;
        self.add(Instruction::with_branch(Code::Jrcxz_rel8_64, past)?)
    }
}
