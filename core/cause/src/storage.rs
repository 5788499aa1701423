//! Where an instruction keeps its operands, so that the debug information can name them.

use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use crate::{CodeListing, Operation, bit, register_number};

/// An operand that was loaded at most so many instructions earlier has its source's name.
const NEAR: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// By its number in the processor's order.
    Register(usize),
    /// At this distance from `rbp`.
    Frame(i64),
}

/// The places that hold one of an operation's numbers, the likeliest to be a variable first. Each
/// has the address at which it holds that number. `side` is the side of a comparison.
pub fn places(listing: &CodeListing, number: u32, side: u32) -> Vec<(u64, Storage)> {
    let operation = &listing.operations[number as usize];
    let instruction = &operation.instruction;
    if !operation.is_comparison() {
        let source = is_copy(instruction)
            .then(|| storage(instruction, 1))
            .flatten();
        let result = storage(instruction, 0).map(|it| (instruction.next_ip(), it));
        return Vec::from_iter(
            result
                .into_iter()
                .chain(source.map(|it| (instruction.ip(), it))),
        );
    }
    let own = storage(instruction, side).map(|it| (instruction.ip(), it));
    // Unoptimized code keeps every variable in the frame, and loads it just before its use.
    let register = bit(instruction.op_register(side));
    let block = listing
        .blocks
        .iter()
        .find_map(|it| Some(&it.operations[..it.operations.iter().position(|&it| it == number)?]));
    let mut before = block
        .unwrap_or_default()
        .iter()
        .rev()
        .take(NEAR)
        .map(|&it| &listing.operations[it as usize]);
    let writer = before
        .find(|it: &&Operation| it.writes & register != 0)
        .map(|it| &it.instruction);
    let loaded = writer
        .filter(|it| is_copy(it))
        .and_then(|it| Some((it.ip(), storage(it, 1)?)));
    Vec::from_iter(own.into_iter().chain(loaded))
}

fn is_copy(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    matches!(instruction.mnemonic(), Mov | Movzx | Movsx | Movsxd)
}

/// In bytes.
fn size(instruction: &Instruction, operand: u32) -> usize {
    match instruction.op_kind(operand) {
        OpKind::Register => instruction.op_register(operand).size(),
        _ => 4,
    }
}

/// Nothing for a byte or two of a register, which may be only a part of its variable.
fn storage(instruction: &Instruction, operand: u32) -> Option<Storage> {
    let is_in_frame =
        (instruction.memory_base(), instruction.memory_index()) == (Register::RBP, Register::None);
    match instruction.op_kind(operand) {
        OpKind::Register if size(instruction, operand) >= 4 => {
            register_number(instruction.op_register(operand))
                .filter(|&it| it < 16)
                .map(Storage::Register)
        }
        OpKind::Memory if is_in_frame => Some(Storage::Frame(
            instruction.memory_displacement64().cast_signed(),
        )),
        _ => None,
    }
}
