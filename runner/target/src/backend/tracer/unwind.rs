//! Reducing a stack to a fingerprint, which must differ wherever GDB's backtrace would.

use gimli::{
    CfaRule, DebugFrame, EhFrame, EvaluationResult, FrameDescriptionEntry, LittleEndian, Location,
    Register, RegisterRule, UnwindContext, UnwindExpression, UnwindSection, Value,
};
use libc::user_regs_struct;
use unflip_core::signature::DEEP_STACK;

use super::memory::Memory;
use crate::process::address_space::{AddressSpace, CodeLocation};
use crate::process::module::{CodeAddress, Modules};
use crate::process::unwind_tables::{Bytes, UnwindTable};

/// The registers in DWARF's order.
type Registers = [u64; 17];
const STACK_POINTER: usize = 7;
const PC: usize = 16;

/// A frame without its address, which moves from run to run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum FrameKey {
    Code { module: usize, offset: u64 },
    Jit,
    Wild,
}

pub(super) type Fingerprint = Vec<FrameKey>;

pub(super) struct Unwound {
    /// None if the stack passes through code with no unwind tables, where two callers look alike.
    pub fingerprint: Option<Fingerprint>,
    /// Where the thread was when each signal that it is still handling arrived.
    pub interrupted: Vec<u64>,
    /// The frames in programs and libraries, as far as they could be followed.
    pub frames: Vec<CodeAddress>,
    /// One set for each of those.
    registers: Vec<Registers>,
}

impl Unwound {
    /// The registers of a thread that is stopped inside the call that the frame at `depth` makes.
    pub fn inside_call(&self, depth: usize, top: &user_regs_struct) -> user_regs_struct {
        let [_, _, _, rbx, _, _, rbp, rsp, .., r12, r13, r14, r15, pc] = self.registers[depth];
        user_regs_struct {
            rbx,
            rbp,
            rsp,
            r12,
            r13,
            r14,
            r15,
            rip: pc - 1,
            ..*top
        }
    }
}

#[derive(Default)]
pub(super) struct Unwinder {
    context: Box<UnwindContext<usize>>,
}

/// Why there is no caller to go on to.
enum NoCaller {
    /// The stack ends here, or is too damaged to go on; GDB stops too.
    End,
    /// GDB might guess its way further.
    NoTables,
}

impl From<gimli::Error> for NoCaller {
    fn from(_: gimli::Error) -> Self {
        Self::NoTables
    }
}

struct Caller {
    registers: Registers,
    /// The caller made no call: a signal interrupted it.
    interrupted: bool,
}

impl Unwinder {
    pub fn unwind(
        &mut self,
        top: &user_regs_struct,
        memory: &mut Memory,
        space: &AddressSpace,
        modules: &Modules,
    ) -> Unwound {
        let registers = [
            top.rax, top.rdx, top.rcx, top.rbx, top.rsi, top.rdi, top.rbp, top.rsp, top.r8, top.r9,
            top.r10, top.r11, top.r12, top.r13, top.r14, top.r15, top.rip,
        ];
        let mut frame = Caller {
            registers,
            interrupted: true,
        };
        let (mut marks, mut interrupted, mut frames) = (Vec::new(), Vec::new(), Vec::new());
        let mut all_registers = Vec::new();
        let stop = loop {
            let is_top = marks.is_empty();
            let caller = match space.locate(frame.registers[PC], modules) {
                CodeLocation::Code(module, offset) => {
                    marks.push(FrameKey::Code {
                        module: module.id,
                        offset,
                    });
                    let code = CodeAddress::new(module, offset, !frame.interrupted);
                    all_registers.push(frame.registers);
                    self.caller(frames.push_mut(code), &frame.registers, memory)
                }
                place => {
                    marks.push(if let CodeLocation::Jit = place {
                        FrameKey::Jit
                    } else {
                        FrameKey::Wild
                    });
                    if is_top {
                        caller_on_top_of_stack(frame.registers, memory)
                    } else {
                        Err(NoCaller::End)
                    }
                }
            };
            match caller {
                Ok(_) if marks.len() == DEEP_STACK => break NoCaller::End,
                Ok(caller) => frame = caller,
                Err(stop) => break stop,
            }
            interrupted.extend(frame.interrupted.then_some(frame.registers[PC]));
        };
        Unwound {
            fingerprint: matches!(stop, NoCaller::End).then_some(marks),
            interrupted,
            frames,
            registers: all_registers,
        }
    }

    fn caller(
        &mut self,
        code: &CodeAddress,
        registers: &Registers,
        memory: &mut Memory,
    ) -> Result<Caller, NoCaller> {
        let (table, address) = (code.module.eh_frame(), code.address);
        if table.entry(address).is_some() {
            let section = EhFrame::new(&table.bytes, LittleEndian);
            return self.follow(&section, table, address, registers, memory);
        }
        let table = code.module.debug_frame();
        let section = DebugFrame::new(&table.bytes, LittleEndian);
        self.follow(&section, table, address, registers, memory)
    }

    fn follow<'a, S: UnwindSection<Bytes<'a>>>(
        &mut self,
        section: &S,
        table: &UnwindTable,
        address: u64,
        registers: &Registers,
        memory: &mut Memory,
    ) -> Result<Caller, NoCaller> {
        let &(_, offset) = table.entry(address).ok_or(NoCaller::NoTables)?;
        let entry = section.fde_from_offset(&table.bases, offset.into(), S::cie_from_offset)?;
        let row =
            entry.unwind_info_for_address(section, &table.bases, &mut self.context, address)?;

        let mut machine = RowEvaluator {
            section,
            entry: &entry,
            registers,
            memory,
        };
        let frame_address = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                machine.register(*register)?.wrapping_add_signed(*offset)
            }
            CfaRule::Expression(expression) => machine.evaluate(expression, None)?,
        };
        let mut caller = *registers;
        caller[STACK_POINTER] = frame_address;
        caller[PC] = 0;
        for (register, rule) in row.registers() {
            if let Some(slot) = caller.get_mut(usize::from(register.0)) {
                match machine.restore(*register, rule, frame_address) {
                    Ok(value) => *slot = value,
                    // GDB only fails on a lost register once it needs it.
                    Err(NoCaller::End) => *slot = 0,
                    Err(stop) => return Err(stop),
                }
            }
        }
        let interrupted = entry.is_signal_trampoline();
        if caller[PC] == 0 && !interrupted {
            return Err(NoCaller::End);
        }
        Ok(Caller {
            registers: caller,
            interrupted,
        })
    }
}

/// After a call to nowhere, the return address is still on top of the stack. GDB looks there too.
fn caller_on_top_of_stack(
    mut registers: Registers,
    memory: &mut Memory,
) -> Result<Caller, NoCaller> {
    registers[PC] = memory.word(registers[STACK_POINTER]).ok_or(NoCaller::End)?;
    registers[STACK_POINTER] = registers[STACK_POINTER].wrapping_add(8);
    Ok(Caller {
        registers,
        interrupted: false,
    })
}

/// Carries out the rules of one row of the unwind tables.
struct RowEvaluator<'a, 'b, S> {
    section: &'a S,
    entry: &'a FrameDescriptionEntry<Bytes<'b>>,
    registers: &'a Registers,
    memory: &'a mut Memory,
}

impl<'b, S: UnwindSection<Bytes<'b>>> RowEvaluator<'_, 'b, S> {
    fn register(&self, register: Register) -> Result<u64, NoCaller> {
        self.registers
            .get(usize::from(register.0))
            .copied()
            .ok_or(NoCaller::NoTables)
    }

    fn load(&mut self, address: u64) -> Result<u64, NoCaller> {
        self.memory.word(address).ok_or(NoCaller::End)
    }

    fn restore(
        &mut self,
        register: Register,
        rule: &RegisterRule<usize>,
        frame_address: u64,
    ) -> Result<u64, NoCaller> {
        match rule {
            RegisterRule::Undefined => Err(NoCaller::End),
            RegisterRule::SameValue => self.register(register),
            RegisterRule::Register(other) => self.register(*other),
            RegisterRule::Offset(offset) => self.load(frame_address.wrapping_add_signed(*offset)),
            RegisterRule::ValOffset(offset) => Ok(frame_address.wrapping_add_signed(*offset)),
            RegisterRule::Expression(expression) => self
                .evaluate(expression, Some(frame_address))
                .and_then(|address| self.load(address)),
            RegisterRule::ValExpression(expression) => {
                self.evaluate(expression, Some(frame_address))
            }
            _ => Err(NoCaller::NoTables),
        }
    }

    fn evaluate(
        &mut self,
        expression: &UnwindExpression<usize>,
        frame_address: Option<u64>,
    ) -> Result<u64, NoCaller> {
        let mut evaluation = expression
            .get(self.section)?
            .evaluation(self.entry.cie().encoding());
        evaluation.set_max_iterations(1000);
        if let Some(address) = frame_address {
            evaluation.set_initial_value(address);
        }
        let mut state = evaluation.evaluate()?;
        loop {
            state = match state {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresRegister { register, .. } => {
                    evaluation.resume_with_register(Value::Generic(self.register(register)?))?
                }
                EvaluationResult::RequiresMemory {
                    address, size: 8, ..
                } => evaluation.resume_with_memory(Value::Generic(self.load(address)?))?,
                _ => return Err(NoCaller::NoTables),
            };
        }
        match evaluation.result().first().map(|piece| &piece.location) {
            Some(Location::Address { address }) => Ok(*address),
            _ => Err(NoCaller::NoTables),
        }
    }
}
