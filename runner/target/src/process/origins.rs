//! Follows arguments and constants through one x86-64 function's registers and stack slots.

use std::collections::HashMap;

use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register,
};

use super::code::{CallEnd, ModuleCode};

/// A function that takes more steps is given up on.
const MOST_STEPS: u32 = 5000;

const ARGUMENTS: [Register; 6] = [
    Register::RDI,
    Register::RSI,
    Register::RDX,
    Register::RCX,
    Register::R8,
    Register::R9,
];

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueOrigin {
    Constant,
    /// The function was given it in this register.
    Argument(Register),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Storage {
    Register(Register),
    /// At this distance from the stack pointer or the frame pointer.
    Stack(Register, u64),
    /// The flags, which have the origin of the argument that was last compared with a constant.
    Flags,
}

type KnownOrigins = HashMap<Storage, ValueOrigin>;

pub struct ValueOrigins<'a> {
    code: &'a ModuleCode,
    /// Each instruction by its address, and what is known before it on every path.
    before: HashMap<u64, (Instruction, KnownOrigins)>,
}

impl<'a> ValueOrigins<'a> {
    /// Of the function that holds `address`.
    pub fn of(code: &'a ModuleCode, address: u64) -> Option<Self> {
        Self::from(code, code.text.entry(address)?)
    }

    fn from(code: &'a ModuleCode, start: u64) -> Option<Self> {
        let arguments = ARGUMENTS.map(|it| (Storage::Register(it), ValueOrigin::Argument(it)));
        let mut before: HashMap<u64, (Instruction, KnownOrigins)> = HashMap::new();
        let (mut due, mut steps) = (vec![(start, KnownOrigins::from(arguments))], 0..MOST_STEPS);
        let mut factory = InstructionInfoFactory::new();
        while let Some((address, mut known)) = due.pop() {
            steps.next()?;
            if let Some((_, earlier)) = before.get(&address) {
                known.retain(|slot, origin| earlier.get(slot) == Some(origin));
                if known == *earlier {
                    continue;
                }
            }
            let instruction = code.decoder(address).decode();
            before.insert(address, (instruction, known.clone()));
            apply(&instruction, &mut factory, &mut known);
            due.extend(successors(code, &instruction).map(|it| (it, known.clone())));
        }
        Some(Self { code, before })
    }

    /// The origin of what the call that holds `address` passes in `register`.
    pub fn passed(&self, address: u64, register: Register) -> Option<ValueOrigin> {
        self.at(address)?.get(&Storage::Register(register)).copied()
    }

    /// The argument whose comparison with a constant sends the function to the call or trap that holds
    /// `end`, where it would otherwise return. If `is_noreturn`, that call is known not to return.
    pub fn decider(&self, end: u64, is_noreturn: bool) -> Option<Register> {
        let aborts =
            |start| self.code.call_end_from(start, is_noreturn.then_some(end)) == CallEnd::Aborts;
        let leads_there =
            |start| Self::from(self.code, start).is_some_and(|it| it.at(end).is_some());
        let deciders = self.before.values().filter_map(|(branch, known)| {
            let flags = known
                .get(&Storage::Flags)
                .filter(|_| branch.is_jcc_short_or_near());
            let &ValueOrigin::Argument(register) = flags? else {
                return None;
            };
            let [one, other] = [branch.next_ip(), branch.near_branch_target()];
            let decides = |fatal, other| aborts(fatal) && !aborts(other) && leads_there(fatal);
            (decides(one, other) || decides(other, one)).then_some(register)
        });
        deciders.min()
    }

    fn at(&self, address: u64) -> Option<&KnownOrigins> {
        let holds = |it: &Instruction| (it.ip()..it.next_ip()).contains(&address);
        let found = self.before.values().find(|(it, _)| holds(it));
        found.map(|(_, known)| known)
    }
}

fn successors(code: &ModuleCode, instruction: &Instruction) -> impl Iterator<Item = u64> {
    let target = instruction.near_branch_target();
    let (goes_on, jumps) = match instruction.flow_control() {
        FlowControl::Next | FlowControl::IndirectCall => (true, false),
        FlowControl::Call => (code.call_end_from(target, None) == CallEnd::Returns, false),
        FlowControl::ConditionalBranch => (true, true),
        FlowControl::UnconditionalBranch => (false, true),
        _ => (false, false),
    };
    let function = code.text.function(instruction.ip());
    let next = Some(instruction.next_ip())
        .filter(|next| goes_on && function.is_some_and(|it| it.contains(next)));
    next.into_iter().chain(jumps.then_some(target))
}

fn apply(
    instruction: &Instruction,
    factory: &mut InstructionInfoFactory,
    known: &mut KnownOrigins,
) {
    let [first, second] = [0, 1].map(|operand| slot(instruction, operand));
    let origin = |slot: Option<Storage>| known.get(&slot?).copied();
    let has_constant = instruction.try_immediate(1).is_ok();
    let result = match instruction.mnemonic() {
        Mnemonic::Mov if has_constant => first.zip(Some(ValueOrigin::Constant)),
        Mnemonic::Xor if first == second => first.zip(Some(ValueOrigin::Constant)),
        Mnemonic::Mov | Mnemonic::Movzx | Mnemonic::Movsx | Mnemonic::Movsxd => {
            first.zip(origin(second))
        }
        Mnemonic::Cmp | Mnemonic::Test if has_constant || first == second => {
            Some(Storage::Flags).zip(origin(first))
        }
        _ => None,
    };
    let info = factory.info(instruction);
    let writes = |access| !matches!(access, OpAccess::None | OpAccess::Read | OpAccess::CondRead);
    let registers = info
        .used_registers()
        .iter()
        .filter(|it| writes(it.access()));
    let mut lost =
        Vec::from_iter(registers.map(|it| Storage::Register(it.register().full_register())));
    lost.extend(first.filter(|_| writes(info.op0_access())));
    let is_call = instruction.mnemonic() == Mnemonic::Call;
    if is_call {
        let scratch = [Register::RAX, Register::R10, Register::R11];
        lost.extend(ARGUMENTS.into_iter().chain(scratch).map(Storage::Register));
    }
    lost.extend((is_call || instruction.rflags_modified() != 0).then_some(Storage::Flags));
    known.retain(|slot, _| !lost.contains(slot));
    known.extend(result);
}

fn slot(instruction: &Instruction, operand: u32) -> Option<Storage> {
    let base = instruction.memory_base();
    let is_local = [Register::RSP, Register::RBP].contains(&base)
        && instruction.memory_index() == Register::None;
    match instruction.op_kinds().nth(operand as usize)? {
        OpKind::Register => Some(Storage::Register(
            instruction.op_register(operand).full_register(),
        )),
        OpKind::Memory if is_local => {
            Some(Storage::Stack(base, instruction.memory_displacement64()))
        }
        _ => None,
    }
}
