//! Unwinding through x86-64 code that has no unwind tables, as musl's has none. GDB loses its way
//! there, so it is shown the stack from the first frame that has them.
//!
//! A word on the stack is taken for the return address only if it follows a call of some function,
//! and a path from that function's start to here moves the stack pointer by just that distance.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::FileExt;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, Register};

use super::address_space::AddressSpace;
use super::module::{CodeAddress, Modules};

const LARGEST_FRAME: u64 = 8 << 10;
const MOST_FRAMES: usize = 32;
const MOST_INSTRUCTIONS: usize = 4000;

/// The registers that unwinding can go on from.
#[derive(Clone, Copy)]
pub struct Position {
    pub pc: u64,
    pub stack_pointer: u64,
    pub frame_pointer: u64,
}

pub fn applies(pc: u64, space: &AddressSpace, modules: &Modules) -> bool {
    let code = space.code_at(pc, false, modules);
    code.is_some_and(|it| !it.has_unwind_tables() && it.module.code().is_some())
}

/// The frames on top of a stopped thread's stack that have no tables, and the position inside
/// their caller's call. `None` if there are no such frames, or if no way leads through them.
pub fn skip(
    thread: i32,
    top: Position,
    space: &AddressSpace,
    modules: &Modules,
) -> Option<(Vec<CodeAddress>, Position)> {
    let mut code = space
        .code_at(top.pc, false, modules)
        .filter(|_| applies(top.pc, space, modules))?;
    let memory = MemoryFile(File::open(format!("/proc/{thread}/mem")).ok()?);
    let (mut skipped, mut position) = (Vec::new(), top);
    while !code.has_unwind_tables() {
        skipped.push(code);
        position = memory
            .caller(position, space)
            .filter(|_| skipped.len() <= MOST_FRAMES)?;
        code = space.code_at(position.pc, true, modules)?;
    }
    position.pc -= 1;
    Some((skipped, position))
}

struct MemoryFile(File);

impl MemoryFile {
    fn read<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_at(&mut bytes, address).ok().map(|_| bytes)
    }

    fn word(&self, address: u64) -> Option<u64> {
        self.read(address).map(u64::from_le_bytes)
    }

    fn instruction(&self, address: u64) -> Option<Instruction> {
        Some(
            Decoder::with_ip(
                64,
                &self.read::<15>(address)?,
                address,
                DecoderOptions::NONE,
            )
            .decode(),
        )
    }

    /// Where a call or a jump goes, directly or through the table of imports.
    fn target(&self, instruction: &Instruction) -> Option<u64> {
        match instruction.near_branch_target() {
            0 if instruction.is_ip_rel_memory_operand() => {
                self.word(instruction.ip_rel_memory_address())
            }
            0 => None,
            target => Some(target),
        }
    }

    fn caller(&self, callee: Position, space: &AddressSpace) -> Option<Position> {
        (0..LARGEST_FRAME).step_by(8).find_map(|size| {
            let slot = callee.stack_pointer.checked_add(size)?;
            let pc = self.word(slot)?;
            space.executable_at(pc)?;
            let function = [5, 6].into_iter().find_map(|length| {
                let call = self.instruction(pc.checked_sub(length)?)?;
                (call.mnemonic() == Mnemonic::Call && call.next_ip() == pc)
                    .then(|| self.target(&call))?
            })?;
            let frame_pointer = match self.path(function, callee.pc, size.cast_signed())? {
                Some(depth) => self.word(slot.wrapping_add_signed(-depth))?,
                None => callee.frame_pointer,
            };
            Some(Position {
                pc,
                stack_pointer: slot + 8,
                frame_pointer,
            })
        })
    }

    /// Looks for a path from `start` to `end` that grows the stack by `size`. Gives how far below
    /// the return address it saves the frame pointer, if it does.
    fn path(&self, start: u64, end: u64, size: i64) -> Option<Option<i64>> {
        let (mut due, mut seen) = (vec![(start, 0, None)], HashSet::new());
        while let Some((address, mut depth, mut saved)) =
            due.pop().filter(|_| seen.len() < MOST_INSTRUCTIONS)
        {
            if (address, depth) == (end, size) {
                return Some(saved.filter(|&saved| saved <= depth));
            }
            let is_new =
                (0..=LARGEST_FRAME.cast_signed()).contains(&depth) && seen.insert((address, depth));
            let Some(instruction) = is_new.then(|| self.instruction(address)).flatten() else {
                continue;
            };
            let amount = instruction.try_immediate(1).unwrap_or(0).cast_signed();
            depth += match (instruction.mnemonic(), instruction.op0_register()) {
                (Mnemonic::Sub, Register::RSP) => amount,
                (Mnemonic::Add, Register::RSP) => -amount,
                (Mnemonic::Push | Mnemonic::Pop, _) => {
                    (-instruction.stack_pointer_increment()).into()
                }
                _ => 0,
            };
            if (instruction.mnemonic(), instruction.op0_register())
                == (Mnemonic::Push, Register::RBP)
            {
                saved = saved.filter(|&saved| saved < depth).or(Some(depth));
            }
            let flow = instruction.flow_control();
            let jumps = [
                FlowControl::UnconditionalBranch,
                FlowControl::IndirectBranch,
            ]
            .contains(&flow);
            let target = self
                .target(&instruction)
                .filter(|_| jumps || flow == FlowControl::ConditionalBranch);
            let goes_on = !jumps && ![FlowControl::Return, FlowControl::Exception].contains(&flow);
            let next = target
                .into_iter()
                .chain(goes_on.then_some(instruction.next_ip()));
            due.extend(next.map(|next| (next, depth, saved)));
        }
        None
    }
}
