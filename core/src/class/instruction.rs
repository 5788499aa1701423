//! What an instruction does with memory, read from GDB's disassembly.
//!
//! The kernel does not tell a debugger whether a fault was a read or a write. It gives no address
//! either for one that is not canonical, as most addresses made of input bytes are not.

use super::facts::hex;
use crate::signature::Register;

const PREFIXES: &str = "lock rep repz repnz repe repne notrack bnd data16 addr32 cs ds";
/// These x86 instructions only read their first operand. All others write it.
const READERS: &str = "cmp cmps test bt call jmp push div idiv mul imul ldmxcsr vldmxcsr \
    xrstor xrstor64 fxrstor fxrstor64";
/// An x87 instruction writes to memory only if its name begins with one of these.
const X87_WRITERS: [&str; 7] = ["fst", "fist", "fnst", "fbst", "fsave", "fnsave", "fxsave"];
/// The beginnings of ARM's stores and loads.
const ARM_WRITERS: [&str; 7] = ["str", "stp", "stur", "stlr", "stxr", "stlxr", "st1"];
const ARM_READERS: [&str; 7] = ["ldr", "ldp", "ldur", "ldar", "ldxr", "ldaxr", "ld1"];

pub(super) struct Instruction<'a> {
    pub mnemonic: &'a str,
    operands: Vec<&'a str>,
    registers: &'a [Register],
}

/// One operand in memory.
#[derive(Clone, Copy)]
pub(super) struct MemoryOperand {
    pub is_write: bool,
    pub address: Option<u64>,
}

impl<'a> Instruction<'a> {
    pub fn parse(text: &'a str, registers: &'a [Register]) -> Self {
        let mut rest = text.split(" # ").next().unwrap_or(text);
        loop {
            let (mnemonic, operands) = rest.split_once(' ').unwrap_or((rest, ""));
            if !is_among(mnemonic, PREFIXES) {
                return Self {
                    mnemonic,
                    operands: operands.split(',').collect(),
                    registers,
                };
            }
            rest = operands;
        }
    }

    pub fn is_jump(&self) -> bool {
        self.is_x86() && is_among(self.mnemonic, "call jmp")
    }

    /// Where a jump through a register leads.
    pub fn jump_target(&self) -> Option<u64> {
        self.register(self.operands[0]).filter(|_| self.is_jump())
    }

    /// Its operands in memory. There are none for a processor that is not known here.
    pub fn accesses(&self) -> Vec<MemoryOperand> {
        let begins = |starts: &[&str]| starts.iter().any(|it| self.mnemonic.starts_with(it));
        if !self.is_x86() {
            let (is_write, address) = (begins(&ARM_WRITERS), None);
            let is_known = is_write || begins(&ARM_READERS);
            return Vec::from_iter(is_known.then_some(MemoryOperand { is_write, address }));
        }
        let writes_first = match self.mnemonic.starts_with('f') {
            true => begins(&X87_WRITERS),
            false => !is_among(self.mnemonic, READERS),
        };
        let operands = self.operands.iter().enumerate();
        let in_memory = operands.filter(|(_, it)| it.contains('[') || it.contains("s:0x"));
        let access = |(place, operand): (usize, &&str)| MemoryOperand {
            is_write: place == 0 && writes_first || self.mnemonic == "xchg",
            address: self.address(operand),
        };
        in_memory.map(access).collect()
    }

    fn is_x86(&self) -> bool {
        self.register("rip").or(self.register("eip")).is_some()
    }

    /// Computes the address of an operand such as `BYTE PTR [rax+rdx*4-0x8]`.
    fn address(&self, operand: &str) -> Option<u64> {
        if ["fs:", "gs:", "rip"].iter().any(|it| operand.contains(it)) {
            return None;
        }
        let (_, sum) = operand.split_once('[').or(operand.split_once(':'))?;
        let sum = sum.split(']').next()?.replace('-', "+-");
        let term = |term: &str| {
            let (name, scale) = term.split_once('*').unwrap_or((term, "1"));
            let value = match name.strip_prefix('-') {
                Some(number) => hex(number)?.wrapping_neg(),
                None => hex(name).or_else(|| self.register(name))?,
            };
            Some(value.wrapping_mul(scale.parse().ok()?))
        };
        sum.split('+')
            .try_fold(0u64, |total, it| Some(total.wrapping_add(term(it)?)))
    }

    fn register(&self, name: &str) -> Option<u64> {
        hex(&self.registers.iter().find(|it| it.name == name)?.value)
    }
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it == word)
}
