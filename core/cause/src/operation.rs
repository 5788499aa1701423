//! One instruction of the target: what it reads and writes, and which values a run logs for it.

use iced_x86::{
    FlowControl, Instruction, InstructionInfo, MemoryOperand, Mnemonic, OpAccess, OpKind, Register,
};

/// How many registers [`register_number`] tells apart. The last is the flags.
pub const REGISTERS: usize = 58;
pub const FLAGS: usize = REGISTERS - 1;
const STACK_POINTER: usize = 4;

/// Each execution of an instruction logs a few words. A *slot* is a position among them.
pub struct Operation {
    pub instruction: Instruction,
    /// Registers whose values it works on, a bit for each [`register_number`].
    pub reads: u64,
    /// Registers that only choose the memory that it touches.
    pub addressing: u64,
    pub writes: u64,
    pub load: Option<MemoryAccess>,
    pub store: Option<MemoryAccess>,
    /// The slot of a string instruction's count.
    pub repeats: Option<usize>,
    /// The slot of what its memory holds afterwards, or of where an indirect jump goes.
    pub content: Option<usize>,
    /// The general registers that it writes or compares, with their slots.
    pub results: Vec<(Register, usize)>,
    pub slots: usize,
}

#[derive(Clone, Copy)]
pub struct MemoryAccess {
    /// The slot of the address.
    pub slot: usize,
    pub size: u64,
    pub operand: MemoryOperand,
}

/// A number that an instruction works on: a logged one, or a constant.
#[derive(Clone, Copy)]
pub struct Operand {
    slot: Option<usize>,
    constant: u64,
    shift: u8,
    bytes: u8,
}

impl Operand {
    fn logged(slot: usize, shift: u8, bytes: usize) -> Self {
        Self {
            slot: Some(slot),
            constant: 0,
            shift,
            bytes: bytes as u8,
        }
    }

    pub fn width(self) -> u32 {
        8 * u32::from(self.bytes)
    }

    /// The operation's slots are the `words` from `start` on.
    #[inline(always)]
    pub fn read(self, words: &[u64], start: usize) -> u64 {
        let word = match self.slot {
            Some(slot) => words[start + slot],
            None => self.constant,
        };
        word >> self.shift & u64::MAX >> (64 - self.width())
    }
}

impl Operation {
    pub fn new(instruction: Instruction, info: &InstructionInfo) -> Self {
        let mut new = Self {
            instruction,
            reads: 0,
            addressing: 0,
            writes: 0,
            load: None,
            store: None,
            repeats: None,
            content: None,
            results: Vec::new(),
            slots: 0,
        };
        new.note_memory(info);
        new.note_registers(info);
        new
    }

    /// Stands for a system call that fills a buffer. Its slots are the address and the length.
    pub fn input() -> Self {
        let mut factory = iced_x86::InstructionInfoFactory::new();
        let nothing = Instruction::with(iced_x86::Code::Nopd);
        Self {
            store: Some(MemoryAccess {
                slot: 0,
                size: 1,
                operand: MemoryOperand::default(),
            }),
            repeats: Some(1),
            slots: 2,
            ..Self::new(nothing, factory.info(&nothing))
        }
    }

    fn next_slot(&mut self) -> usize {
        self.slots += 1;
        self.slots - 1
    }

    fn note_memory(&mut self, info: &InstructionInfo) {
        let is_plain = |register: Register| register == Register::None || register.is_gpr64();
        let is_repeated = self.instruction.is_string_instruction()
            && (self.instruction.has_rep_prefix() || self.instruction.has_repne_prefix());
        // A repeated comparison stops early, so its count says nothing about what it read.
        if is_repeated && self.instruction.rflags_modified() != 0 {
            return;
        }
        for used in info.used_memory() {
            if !is_plain(used.base()) || !is_plain(used.index()) {
                continue;
            }
            let size = match is_repeated {
                true => self.instruction.memory_size().size(),
                false => used.memory_size().size(),
            };
            let (loads, stores) = (is_read(used.access()), is_written(used.access()));
            if size == 0 || !(loads || stores) {
                continue;
            }
            let access = MemoryAccess {
                slot: self.next_slot(),
                size: size as u64,
                operand: MemoryOperand::new(
                    used.base(),
                    used.index(),
                    used.scale(),
                    used.displacement() as i64,
                    1,
                    false,
                    match used.segment() {
                        Register::FS => Register::FS,
                        _ => Register::None,
                    },
                ),
            };
            self.load = loads.then_some(access).or(self.load);
            self.store = stores.then_some(access).or(self.store);
            self.addressing |= bit(used.base()) | bit(used.index());
        }
        let flow = self.instruction.flow_control();
        if is_repeated {
            self.repeats = Some(self.next_slot());
        } else if self.is_indirect()
            || flow == FlowControl::Next
                && (self.content_access()).is_some_and(|it| matches!(it.size, 1 | 2 | 4 | 8))
        {
            self.content = Some(self.next_slot());
        }
    }

    fn note_registers(&mut self, info: &InstructionInfo) {
        let instruction = self.instruction;
        let named = || {
            (0..instruction.op_count())
                .filter(|&at| instruction.op_kind(at) == OpKind::Register)
                .map(|at| instruction.op_register(at))
        };
        let named_bits = named().fold(0, |all, register| all | bit(register));
        for used in info.used_registers() {
            let register = used.register();
            if is_read(used.access()) || used.access() == OpAccess::CondWrite {
                self.reads |= bit(register) & (named_bits | !self.addressing);
            }
            let is_new = is_written(used.access()) && self.writes & bit(register) == 0;
            if is_new && register_number(register) != Some(STACK_POINTER) {
                self.writes |= bit(register);
                // A write to `eax` is listed as one to `rax`, but the value has 32 bits.
                let as_named = named().find(|&it| bit(it) == bit(register));
                self.log_register(as_named.unwrap_or(register));
            }
        }
        if self.is_comparison() {
            named().for_each(|register| self.log_register(register));
        }
        if instruction.rflags_read() != 0 && !instruction.is_string_instruction() {
            self.reads |= 1 << FLAGS;
        }
        if instruction.rflags_modified() != 0 {
            self.writes |= 1 << FLAGS;
        }
        self.reads &= !(1 << STACK_POINTER);
        self.addressing &= !(1 << STACK_POINTER);
    }

    fn log_register(&mut self, register: Register) {
        if register.is_gpr()
            && register_number(register) != Some(STACK_POINTER)
            && self.instruction.flow_control() == FlowControl::Next
            && self.results.iter().all(|&(known, _)| known != register)
        {
            let slot = self.next_slot();
            self.results.push((register, slot));
        }
    }

    /// The memory whose content is logged.
    pub fn content_access(&self) -> Option<MemoryAccess> {
        self.load.or(self.store)
    }

    pub fn is_comparison(&self) -> bool {
        use Mnemonic::*;
        matches!(
            self.instruction.mnemonic(),
            Cmp | Test | Bt | Comiss | Comisd | Ucomiss | Ucomisd
        )
    }

    pub fn is_test(&self) -> bool {
        self.instruction.mnemonic() == Mnemonic::Test
    }

    /// Whether it jumps, moves or sets according to the flags.
    pub fn is_conditional(&self) -> bool {
        self.instruction.condition_code() != iced_x86::ConditionCode::None
    }

    /// Whether it chooses where its function goes on.
    pub fn is_branch(&self) -> bool {
        self.is_choice() && !self.is_call() && !self.is_return()
    }

    /// Its second operand, if that is a constant.
    pub fn constant(&self) -> Option<u64> {
        self.instruction.try_immediate(1).ok()
    }

    fn in_register(&self, register: Register) -> Option<Operand> {
        let &(_, slot) = self.results.iter().find(|it| it.0 == register)?;
        let is_high = (Register::AH..=Register::BH).contains(&register);
        Some(Operand::logged(
            slot,
            8 * u8::from(is_high),
            register.size(),
        ))
    }

    fn in_memory(&self) -> Option<Operand> {
        Some(Operand::logged(
            self.content?,
            0,
            self.content_access()?.size as usize,
        ))
    }

    /// The two sides of a `cmp` or a `test`.
    pub fn compared(&self) -> Option<[Operand; 2]> {
        let side = |at| match self.instruction.op_kind(at) {
            OpKind::Register => self.in_register(self.instruction.op_register(at)),
            OpKind::Memory => self.in_memory(),
            _ => None,
        };
        if self.instruction.mnemonic() != Mnemonic::Cmp && !self.is_test() {
            return None;
        }
        let left = side(0)?;
        let constant = self.constant().map(|constant| Operand {
            slot: None,
            constant,
            shift: 0,
            ..left
        });
        Some([left, constant.or_else(|| side(1))?])
    }

    /// The integer that it compares, loads, stores or works out.
    pub fn watched(&self) -> Option<Operand> {
        let instruction = &self.instruction;
        if instruction.is_stack_instruction() || instruction.flow_control() != FlowControl::Next {
            return None;
        }
        let has_vectors = (self.reads | self.writes) & !(1 << FLAGS) > 0xffff;
        let result = self.results.first().and_then(|it| self.in_register(it.0));
        (self.compared().map(|it| it[0]).or(result)).or(self.in_memory().filter(|_| !has_vectors))
    }

    pub fn is_indirect(&self) -> bool {
        use FlowControl::*;
        matches!(
            self.instruction.flow_control(),
            IndirectBranch | IndirectCall | Return
        )
    }

    pub fn is_call(&self) -> bool {
        self.instruction.mnemonic() == Mnemonic::Call
    }

    pub fn is_return(&self) -> bool {
        self.instruction.flow_control() == FlowControl::Return
    }

    /// Whether it chooses where the run goes next.
    pub fn is_choice(&self) -> bool {
        self.is_indirect() || self.instruction.flow_control() == FlowControl::ConditionalBranch
    }
}

/// The general registers come first, in the processor's order. All x87 registers count as one.
pub fn register_number(register: Register) -> Option<usize> {
    let whole = register.full_register();
    match whole {
        _ if whole.is_gpr() => Some(whole.number()),
        _ if whole.is_vector_register() => Some(16 + whole.number()),
        _ if whole.is_k() => Some(48 + whole.number()),
        _ if whole.is_st() || whole.is_mm() => Some(56),
        _ => None,
    }
}

pub fn bit(register: Register) -> u64 {
    register_number(register).map_or(0, |number| 1 << number)
}

fn is_read(access: OpAccess) -> bool {
    use OpAccess::*;
    matches!(access, Read | CondRead | ReadWrite | ReadCondWrite)
}

fn is_written(access: OpAccess) -> bool {
    use OpAccess::*;
    matches!(access, Write | CondWrite | ReadWrite | ReadCondWrite)
}
