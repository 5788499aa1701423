//! Questions about a module's x86-64 machine code. All addresses are those in the file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};
use object::{Architecture, Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

use super::text::{Text, is_function};

/// How many instructions one question may look at, and how many calls deep.
const MOST_INSTRUCTIONS: u32 = 20_000;
const MOST_DEPTH: u32 = 64;

/// How a call of a function can end. If its paths differ, the last variant that any has counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CallEnd {
    Aborts,
    /// By `exit`, `longjmp` or `throw`.
    ExitsOrUnwinds,
    Returns,
}

fn known_call_end(name: &str) -> Option<CallEnd> {
    match name {
        "abort"
        | "__assert_fail"
        | "__assert_perror_fail"
        | "__stack_chk_fail"
        | "__chk_fail"
        | "_ZSt9terminatev" => Some(CallEnd::Aborts),
        "exit" | "_exit" | "_Exit" | "quick_exit" | "err" | "errx" | "verr" | "verrx"
        | "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk" | "pthread_exit"
        | "__cxa_throw" | "__cxa_rethrow" | "_Unwind_Resume" => Some(CallEnd::ExitsOrUnwinds),
        _ => None,
    }
}

pub struct ModuleCode {
    pub text: Text,
    /// By the address of a library function, or of the slot through which it is imported.
    known_call_ends: HashMap<u64, CallEnd>,
    /// The functions that other modules may call.
    exports: HashSet<u64>,
}

/// The instructions that lead up to a call.
#[derive(Clone)]
pub struct CallSite {
    /// Whether several paths meet on the way, as when the compiler has merged two calls.
    pub is_joined: bool,
    /// The numbers that are set after the paths meet, and the lines of Rust's `Location`s.
    pub constants: Vec<u64>,
}

impl ModuleCode {
    pub fn read(path: &Path, unwound: impl Iterator<Item = Range<u64>>) -> Option<Self> {
        let text = Text::read(path, Architecture::X86_64, unwound)?;
        let elf = text.elf()?;
        let call_end_of =
            |it: object::Symbol| Some((it.address(), known_call_end(it.name().ok()?)?));
        let mut known_call_ends =
            HashMap::from_iter(elf.symbols().filter(is_function).filter_map(call_end_of));
        for (slot, relocation) in elf.dynamic_relocations().into_iter().flatten() {
            if let RelocationTarget::Symbol(index) = relocation.target()
                && let Ok(symbol) = elf.dynamic_symbol_table()?.symbol_by_index(index)
            {
                known_call_ends.extend(
                    symbol
                        .name()
                        .ok()
                        .and_then(known_call_end)
                        .map(|it| (slot, it)),
                );
            }
        }
        let is_library = elf.section_by_name(".interp").is_none();
        let exports = elf
            .dynamic_symbols()
            .filter(|it| is_library && is_function(it));
        Some(Self {
            exports: exports.map(|it| it.address()).collect(),
            known_call_ends,
            text,
        })
    }

    pub fn decoder(&self, address: u64) -> Decoder<'_> {
        Decoder::with_ip(64, self.text.bytes(address), address, DecoderOptions::NONE)
    }

    /// Every instruction of the function that holds `address`. None if it has data among them.
    pub fn instructions(&self, address: u64) -> Option<Vec<Instruction>> {
        let function = self.text.function(address)?;
        let all = self
            .decoder(function.start)
            .into_iter()
            .take_while(|it| it.ip() < function.end);
        all.map(|it| (!it.is_invalid()).then_some(it)).collect()
    }

    /// How a call of the function that holds `address` can end. If `is_noreturn`, the call at that
    /// address is known not to return.
    pub fn call_end(&self, address: u64, is_noreturn: bool) -> CallEnd {
        let function = self.text.function(address);
        function.map_or(CallEnd::Returns, |it| {
            self.call_end_from(it.start, is_noreturn.then_some(address))
        })
    }

    /// How the code from `start` on can end, if the call that holds `noreturn_call` does not
    /// return.
    pub fn call_end_from(&self, start: u64, noreturn_call: Option<u64>) -> CallEnd {
        let mut walk = PathSearch {
            code: self,
            noreturn_call,
            call_ends: HashMap::new(),
            budget: MOST_INSTRUCTIONS,
        };
        walk.call_end(start, 0)
    }

    /// How many calls of the function that holds `address` there are, up to two. An export has two.
    pub fn callers(&self, address: u64) -> Option<usize> {
        let start = self.text.function(address)?.start;
        let calls_in = |(from, bytes): (u64, &[u8])| {
            // A function that never returns is called, not jumped to.
            let calls = memchr::memchr_iter(0xe8, bytes).filter(|&at| {
                let distance = bytes[at + 1..]
                    .first_chunk()
                    .map(|it| i32::from_le_bytes(*it));
                distance.is_some_and(|it| {
                    (from + at as u64 + 5).wrapping_add_signed(it.into()) == start
                })
            });
            calls.take(2).count()
        };
        Some(match self.exports.contains(&start) {
            true => 2,
            false => self.text.sections().map(calls_in).sum::<usize>().min(2),
        })
    }

    /// Whether the function that holds `address` does nothing but test an argument for zero, and
    /// return on one of the two outcomes.
    pub fn is_guard(&self, address: u64) -> Option<bool> {
        let all = self.instructions(address)?;
        let is_idle = |it: &Instruction| {
            let uses_memory = it.op_kinds().any(|kind| kind == OpKind::Memory);
            let is_bookkeeping = [
                Mnemonic::Mov,
                Mnemonic::Push,
                Mnemonic::Pop,
                Mnemonic::Leave,
                Mnemonic::Nop,
                Mnemonic::Endbr64,
            ]
            .contains(&it.mnemonic())
                || it.op0_register() == Register::RSP;
            is_bookkeeping
                && (!uses_memory || [Register::RBP, Register::RSP].contains(&it.memory_base()))
        };
        let [test, branch, ..] = &all[all.iter().position(|it| !is_idle(it))?..] else {
            return None;
        };
        let tests_zero = match test.mnemonic() {
            Mnemonic::Test => {
                test.op1_kind() == OpKind::Register && test.op0_register() == test.op1_register()
            }
            Mnemonic::Cmp => {
                test.try_immediate(1).is_ok_and(|it| it == 0) && test.memory_base() == Register::RBP
            }
            _ => false,
        };
        let returns = |start: u64| {
            let mut from_there = all
                .iter()
                .skip_while(|it| it.ip() < start)
                .skip_while(|it| is_idle(it));
            from_there
                .next()
                .is_some_and(|it| it.flow_control() == FlowControl::Return)
        };
        let is_equality = [Mnemonic::Je, Mnemonic::Jne].contains(&branch.mnemonic());
        Some(
            tests_zero
                && is_equality
                && (returns(branch.next_ip()) || returns(branch.near_branch_target())),
        )
    }

    /// The instructions that lead up to the call that holds `address`.
    pub fn call_site(&self, address: u64) -> Option<CallSite> {
        let all = self.instructions(address)?;
        let call = all.iter().rposition(|it| it.ip() <= address)?;
        let is_jump = |it: &&Instruction| it.is_jmp_short_or_near() || it.is_jcc_short_or_near();
        let mut jumps = HashMap::<u64, u32>::new();
        all.iter()
            .filter(is_jump)
            .for_each(|it| *jumps.entry(it.near_branch_target()).or_default() += 1);
        let mut site = CallSite {
            is_joined: false,
            constants: Vec::new(),
        };
        for (at, instruction) in all[..=call].iter().enumerate().rev() {
            // Two constants and a conditional move are two paths as well.
            if (Mnemonic::Cmova..=Mnemonic::Cmovs).contains(&instruction.mnemonic()) {
                site.is_joined = true;
                break;
            }
            site.constants.extend(self.constants(instruction));
            let before = at.checked_sub(1).map(|at| &all[at]);
            let flow = before.map(Instruction::flow_control);
            let falls_in = match flow {
                Some(FlowControl::Next | FlowControl::ConditionalBranch) => {
                    before.is_some_and(|it| it.mnemonic() != Mnemonic::Nop)
                }
                _ => false,
            };
            let jumps = jumps.get(&instruction.ip()).copied().unwrap_or(0);
            site.is_joined = jumps + u32::from(falls_in) > 1;
            if jumps > 0
                || !matches!(
                    flow,
                    Some(FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall)
                )
            {
                break;
            }
        }
        Some(site)
    }

    fn constants(&self, instruction: &Instruction) -> impl Iterator<Item = u64> {
        let operands = 0..instruction.op_count();
        let number = operands
            .into_iter()
            .find_map(|at| instruction.try_immediate(at).ok());
        let pointer =
            (instruction.is_ip_rel_memory_operand()).then(|| instruction.ip_rel_memory_address());
        // A `Location` is a file's name, its length, a line and a column.
        let line = (pointer.or(number))
            .and_then(|at| self.text.bytes(at).get(16..)?.first_chunk().copied());
        number
            .into_iter()
            .chain(line.map(|it| u32::from_le_bytes(it).into()))
    }
}

/// Follows every path through a function, and through those that it calls.
struct PathSearch<'a> {
    code: &'a ModuleCode,
    noreturn_call: Option<u64>,
    call_ends: HashMap<u64, CallEnd>,
    budget: u32,
}

impl PathSearch<'_> {
    fn call_end(&mut self, start: u64, depth: u32) -> CallEnd {
        if let Some(&call_end) = self
            .code
            .known_call_ends
            .get(&start)
            .or(self.call_ends.get(&start))
        {
            return call_end;
        }
        // The function is assumed to return while it is being explored, which also ends a
        // recursion.
        self.call_ends.insert(start, CallEnd::Returns);
        let call_end = (depth < MOST_DEPTH)
            .then(|| self.explore(start, depth))
            .flatten();
        *self
            .call_ends
            .entry(start)
            .insert_entry(call_end.unwrap_or(CallEnd::Returns))
            .get()
    }

    /// `None` as soon as it may return, and for a function that only loops.
    fn explore(&mut self, start: u64, depth: u32) -> Option<CallEnd> {
        let (mut due, mut seen, mut call_end) = (vec![start], HashSet::new(), None);
        while let Some(address) = due.pop() {
            if !seen.insert(address) {
                continue;
            }
            self.budget = self.budget.checked_sub(1)?;
            let instruction = self.code.decoder(address).decode();
            let (next, target) = (instruction.next_ip(), instruction.near_branch_target());
            let slot = instruction
                .is_ip_rel_memory_operand()
                .then(|| instruction.ip_rel_memory_address());
            let imported = slot.and_then(|slot| self.code.known_call_ends.get(&slot).copied());
            let end = match instruction.flow_control() {
                _ if instruction.is_invalid() => return None,
                FlowControl::Return => return None,
                FlowControl::IndirectBranch => imported?,
                FlowControl::Exception | FlowControl::Interrupt => CallEnd::Aborts,
                FlowControl::UnconditionalBranch => {
                    due.push(target);
                    continue;
                }
                FlowControl::Call | FlowControl::IndirectCall if instruction.op_count() > 0 => {
                    let callee = match target {
                        0 => imported.unwrap_or(CallEnd::Returns),
                        _ => self.call_end(target, depth + 1),
                    };
                    // The compiler puts nothing after a call that it knows not to return.
                    let is_last = self
                        .code
                        .text
                        .function(address)
                        .is_some_and(|it| it.end == next);
                    let is_noreturn = self
                        .noreturn_call
                        .is_some_and(|it| (address..next).contains(&it));
                    if callee == CallEnd::Returns && (is_last || is_noreturn) {
                        CallEnd::Aborts
                    } else {
                        callee
                    }
                }
                flow => {
                    due.extend((flow == FlowControl::ConditionalBranch).then_some(target));
                    CallEnd::Returns
                }
            };
            match end {
                CallEnd::Returns => due.push(next),
                end => call_end = call_end.max(Some(end)),
            }
        }
        call_end
    }
}
