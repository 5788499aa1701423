//! A tiny x86-64 interpreter, which logs a made-up program's run as the recorder would.

use std::collections::HashMap;
use std::rc::Rc;

use iced_x86::{
    Code, Instruction, InstructionInfoFactory, MemoryOperand, Mnemonic, OpKind, Register,
};
use unflip_core::Mask;
use unflip_core::explanation::{Explanation, Site};
use unflip_core::signature::{Crash, Frame};

use crate::experiment::{self, PatchedEnd, Remedy};
use crate::patch::Relation;
use crate::rank::Evidence;
use crate::sites::{OperationInfo, Sites};
use crate::storage::Storage;
use crate::trail::DebugInformation;
use crate::{
    CodeListing, CodePatch, CrashKind, CrashPath, INPUT, LogWriter, Operation, PatchKind,
    Population, Profiler, RunEnd, RunLog, RunTrace, compare, trail,
};

/// The input is read to this address. Any access outside `MAPPED` faults.
pub const BUFFER: u64 = 0x1000;
const MAPPED: std::ops::Range<u64> = BUFFER..0x1_0000;
/// The address of a line's first instruction is its number times this.
const LINE: u64 = 8;

pub fn at(address: u64) -> MemoryOperand {
    MemoryOperand::with_displ(address, 8)
}

/// The 32-bit word at `base + 4 * rax`.
pub fn entry(base: u64) -> MemoryOperand {
    let (none, displacement) = (Register::None, base as i64);
    MemoryOperand::new(none, Register::RAX, 4, displacement, 8, false, none)
}

pub fn load(from: MemoryOperand) -> Instruction {
    Instruction::with2(Code::Mov_r32_rm32, Register::EAX, from).unwrap()
}

pub fn store(to: MemoryOperand) -> Instruction {
    Instruction::with2(Code::Mov_rm32_r32, to, Register::EAX).unwrap()
}

/// An operation on `eax` and a constant.
pub fn with(code: Code, constant: u32) -> Instruction {
    Instruction::with2(code, Register::EAX, constant).unwrap()
}

pub fn go(code: Code, line: u64) -> Instruction {
    Instruction::with_branch(code, line * LINE).unwrap()
}

pub fn ret() -> Instruction {
    Instruction::with(Code::Retnq)
}

/// Each instruction is a block by itself, and has the same number as an operation and as a block.
pub struct ToyProgram {
    pub listing: CodeListing,
    /// A trace has a gap in place of each step on this line, as that of a long run may.
    pub dropped_line: Option<u64>,
    sites: Sites,
}

impl ToyProgram {
    /// Lines are numbered from 1, and each is a function of its own as far as names go. The run ends when the first line's function returns.
    pub fn of(lines: &[&[Instruction]]) -> Self {
        let (mut listing, mut sites) = (CodeListing::default(), Sites::default());
        sites.code.push(OperationInfo::default());
        for (line, instructions) in (1..).zip(lines) {
            for (address, &(mut instruction)) in (line * LINE..).zip(*instructions) {
                // The last one reaches to the next line.
                let is_last = address + 1 == line * LINE + instructions.len() as u64;
                instruction.set_len(if is_last {
                    (LINE - address % LINE) as usize
                } else {
                    1
                });
                instruction.set_ip(address);
                let info = InstructionInfoFactory::new().info(&instruction).clone();
                listing.operations.push(Operation::new(instruction, &info));
                listing.add_block(vec![sites.code.len() as u32]);
                sites.code.push(OperationInfo {
                    sites: vec![sites.all.len()],
                    place: Some(("made-up".into(), address)),
                    ..OperationInfo::default()
                });
            }
            sites.all.push(Site {
                line: Some(line as u32),
                function: Some(format!("f{line}")),
                ..Site::default()
            });
        }
        Self {
            listing,
            dropped_line: None,
            sites,
        }
    }

    pub fn line_of(&self, operation: u32) -> u64 {
        self.listing.operations[operation as usize].instruction.ip() / LINE
    }

    /// Runs it on an input of 32-bit words.
    pub fn run(&self, input: &[u32]) -> RunLog {
        self.run_patched(input, None)
    }

    fn run_patched(&self, input: &[u32], patch: Option<&CodePatch>) -> RunLog {
        let words = input.iter().map(|&it| u64::from(it));
        let mut machine = Machine {
            memory: (BUFFER..).step_by(4).zip(words).collect(),
            stack: MAPPED.end - 8,
            next: LINE,
            ..Machine::default()
        };
        let mut writer = LogWriter::default();
        let header = u64::from(INPUT) | machine.stack << 32;
        writer.add(0, &[header, BUFFER, 4 * input.len() as u64], &self.listing);
        let mut has_crashed = false;
        while !has_crashed && machine.stack < MAPPED.end {
            let mut operations = (0..).zip(&self.listing.operations).skip(1);
            let found = operations.find(|(_, it)| it.instruction.ip() >= machine.next);
            let (number, operation): (u64, _) = found.unwrap();
            let mut record = vec![0; 1 + operation.slots];
            record[0] = number | machine.stack << 32;
            machine.patch = patch
                .filter(|it| it.offset == operation.instruction.ip())
                .map(|it| it.kind);
            has_crashed = machine.execute(operation, &mut record[1..]).is_none();
            writer.add(0, &record, &self.listing);
            writer.cut(0, &self.listing);
        }
        // A real run goes on after `main`, which is how a trace sees that its frame has ended.
        if !has_crashed {
            writer.add(0, &[header, BUFFER, 0], &self.listing);
        }
        writer.cut(0, &self.listing);
        let crash = has_crashed.then(|| writer.checkpoint(CrashKind::Faulted));
        writer.finish(crash, &self.listing)
    }

    pub fn trace(&self, input: &[u32]) -> RunTrace<'_> {
        let mut log = self.run(input);
        for chunk in &mut log.chunks {
            if Some(self.line_of(chunk.words[0] as u32)) == self.dropped_line {
                chunk.words.clear();
            }
        }
        RunTrace::new(&log, &self.listing)
    }

    /// The crash as GDB would describe it.
    pub fn crash_of(&self, trace: &RunTrace) -> Crash {
        let faulted = trace.operation(trace.fault.unwrap()).unwrap();
        let frame = Frame {
            module: Some("made-up".into()),
            offset: Some(format!("{:#x}", faulted.instruction.ip())),
            ..Frame::default()
        };
        Crash {
            backtrace: vec![frame],
            ..Crash::default()
        }
    }

    pub fn check_repeat(&self, inputs: [&[u32]; 2]) -> Result<(), compare::Incomparable> {
        let [one, other] = inputs.map(|it| self.trace(it));
        compare::check_repeat(&one, &other, &self.sites, &self.crash_of(&one))
    }

    /// The first input is the result, and the second a passing one that lacks its one survivor.
    pub fn explain(&self, inputs: &[&[u32]]) -> (Explanation, Vec<Remedy>) {
        let (crashing, clean) = (self.trace(inputs[0]), self.trace(inputs[1]));
        assert_eq!(clean.fault, None);
        let (crash, sites, listing) = (&self.crash_of(&crashing), &self.sites, &self.listing);
        let path = Rc::new(CrashPath::of(&crashing, sites, crash).unwrap());
        let mut profiler = Profiler::new(path.clone());
        let mut profiles = inputs.iter().map(|input| {
            let log = self.run(input);
            log.chunks
                .iter()
                .for_each(|it| profiler.add(0, &it.words, listing));
            (
                profiler.take(),
                log.crash.map_or(RunEnd::Accepted, |_| RunEnd::Crashed),
            )
        });
        let mut population = Population::around(profiles.next().unwrap().0);
        profiles.for_each(|(profile, end)| population.add(&profile, end));
        let slice = compare::slice(&crashing, &clean, sites, crash, &path).unwrap();
        let needed = slice.needed.iter().copied().collect();
        let proposals = experiment::propose(
            &path,
            &population,
            (listing, sites),
            &needed,
            &profiler.not_zero,
        );
        let run = |patch: &CodePatch, number: usize| {
            let log = self.run_patched(inputs[number], Some(patch));
            let steps =
                |log: &RunLog| Vec::from_iter(log.chunks.iter().map(|it| it.words[0] as u32));
            let exited = PatchedEnd::Exited {
                is_as_before: steps(&log) == steps(&self.run(inputs[number])),
                passed_crash: steps(&log).contains(&path.crash),
            };
            Ok::<_, ()>(log.crash.map_or(exited, |_| PatchedEnd::Failed))
        };
        let remedies = Vec::from_iter(
            proposals
                .iter()
                .filter_map(|it| it.test(&population, run).unwrap()),
        );
        let evidence = Evidence {
            crash,
            listing,
            sites,
            path: &path,
            population: &population,
            slices: &[(Some(Mask::full(1)), slice)],
            remedies: &remedies,
        };
        (trail::compose(&evidence, &evidence.rank(), self), remedies)
    }
}

impl DebugInformation for ToyProgram {
    fn source(&self, _: &Site) -> Option<String> {
        None
    }

    fn variable(&self, _: u32, places: &[(u64, Storage)]) -> Option<String> {
        places
            .iter()
            .any(|it| it.1 == Storage::Register(0))
            .then(|| "x".into())
    }
}

#[derive(Default)]
struct Machine {
    /// No two accesses overlap in part, so each address holds a whole value.
    memory: HashMap<u64, u64>,
    eax: u32,
    stack: u64,
    next: u64,
    compared: (u32, u32),
    /// For the instruction that is being executed.
    patch: Option<PatchKind>,
}

impl Machine {
    /// Fills the operation's `slots`. Returns nothing if it faults.
    fn execute(&mut self, operation: &Operation, slots: &mut [u64]) -> Option<()> {
        let (instruction, mut address) = (operation.instruction, 0);
        if let Some(access) = operation.content_access() {
            let value = |register| match register {
                Register::RSP => self.stack,
                Register::RAX => self.eax.into(),
                _ => 0,
            };
            let operand = access.operand;
            address = (value(operand.base) + value(operand.index) * u64::from(operand.scale))
                .wrapping_add_signed(operand.displacement);
            slots[access.slot] = address;
            MAPPED.contains(&address).then_some(())?;
        }
        let content = self.memory.get(&address).copied().unwrap_or(0);
        let operand = match instruction.op1_kind() {
            OpKind::Immediate32 if let Some(PatchKind::Constant(more)) = self.patch => {
                instruction.immediate32().wrapping_add_signed(more.into())
            }
            OpKind::Immediate32 => instruction.immediate32(),
            _ => content as u32,
        };
        self.next = instruction.next_ip();
        match instruction.mnemonic() {
            _ if self.patch == Some(PatchKind::Skip) => {}
            Mnemonic::Mov if operation.store.is_some() => {
                self.memory.insert(address, self.eax.into());
            }
            Mnemonic::Mov => self.eax = operand,
            Mnemonic::Add => self.eax = self.eax.wrapping_add(operand),
            Mnemonic::Sub => self.eax = self.eax.wrapping_sub(operand),
            Mnemonic::Cmp => self.compared = (self.eax, operand),
            Mnemonic::Call => {
                self.memory.insert(address, self.next);
                (self.stack, self.next) = (address, instruction.near_branch_target());
            }
            Mnemonic::Push => {
                self.memory.insert(address, self.eax.into());
                self.stack = address;
            }
            Mnemonic::Pop => (self.stack, self.eax) = (address + 8, content as u32),
            Mnemonic::Ret => (self.stack, self.next) = (address + 8, content),
            _ if self.holds(&instruction) => {
                self.next = instruction.near_branch_target();
            }
            _ => {}
        }
        if let Some(slot) = operation.content {
            slots[slot] = self.memory.get(&address).copied().unwrap_or(0);
        }
        (operation.results.iter()).for_each(|&(_, slot)| slots[slot] = self.eax.into());
        Some(())
    }

    fn holds(&self, jump: &Instruction) -> bool {
        let relation = match self.patch {
            Some(PatchKind::Always) => None,
            Some(PatchKind::Condition(relation)) => Some(relation),
            _ => Relation::of(jump),
        };
        let (left, right) = self.compared;
        let signed = [left, right].map(u32::cast_signed);
        relation.is_none_or(|relation| match relation {
            Relation::Equal => left == right,
            Relation::Unequal => left != right,
            Relation::Above => left > right,
            Relation::AboveOrEqual => left >= right,
            Relation::Greater => signed[0] > signed[1],
            other => unimplemented!("{other:?}"),
        })
    }
}
