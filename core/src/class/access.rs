//! The class of a fault that the processor raised on an address.

use super::facts::{Facts, hex};
use super::instruction::{Instruction, MemoryOperand};
use super::kind::ClassKind::{self, *};
use crate::signature::{Crash, Frame};

/// Linux maps nothing below this, so an access there is through null with a field's offset.
const NULL_REGION: u64 = 64 << 10;
/// The size of the widest operand, in bytes.
const WIDEST_ACCESS: u64 = 64;
/// On x86-64, AddressSanitizer keeps the state of an address at this plus an eighth of it.
const SHADOW_OFFSET: u64 = 0x7fff_8000;

/// Addresses just below zero count too, since an offset from null may be negative.
pub fn is_near_null(address: u64) -> bool {
    address.cast_signed().unsigned_abs() < NULL_REGION
}

/// The class of a fault near null, once another input has moved its address far from null.
pub(super) fn away_from_null(kind: ClassKind) -> ClassKind {
    match kind {
        NullWrite => WildWrite,
        NullRead => WildRead,
        NullJump => WildJump,
        NullAccess => BadAccess,
        other => other,
    }
}

pub(super) fn fault(crash: &Crash) -> Option<Facts> {
    let signal = crash.signal.as_ref().unwrap_or(&crash.signature.kind);
    if !["SIGSEGV", "SIGBUS"]
        .iter()
        .any(|it| signal.starts_with(it))
    {
        return None;
    }
    let given = crash.fault_address.as_deref().and_then(hex);
    let is_wild = |frame: &Frame| frame.function.as_deref() == Some(Frame::WILD);
    match &crash.backtrace[..] {
        [only] if is_wild(only) => {
            let evidence =
                "It ran to an address outside all code, and no caller is left on the stack.";
            return Some(Facts {
                address: given,
                ..Facts::new(CorruptReturn, evidence)
            });
        }
        [top, ..] if is_wild(top) => return Some(jump(given)),
        _ => {}
    }
    let text = crash.instruction.as_deref().unwrap_or_default();
    let instruction = Instruction::parse(text, &crash.registers);
    if instruction.mnemonic == "ret" {
        let evidence = "A function faulted as it returned.";
        return Some(Facts::new(CorruptReturn, evidence));
    }
    let access = at_fault(&instruction.accesses(), given);
    // The kernel gave no address, so the jump's operand was readable, and its target is the bad
    // address.
    if instruction.is_jump() && given.is_none() && access.is_none() {
        return Some(jump(instruction.jump_target()));
    }
    let address = given.or(access.and_then(|it| it.address));
    if let Some(address) = address.filter(|&it| is_shadow_check(crash, text, it)) {
        let evidence = "AddressSanitizer's own check faulted on a wild address, \
            before the read or write that it guards.";
        return Some(Facts {
            address: Some(address),
            ..Facts::new(BadAccess, evidence)
        });
    }
    let (kind, verb) = match access.map(|it| it.is_write) {
        Some(true) => (NullWrite, "wrote to"),
        Some(false) => (NullRead, "read from"),
        None => (NullAccess, "faulted on"),
    };
    let subject = match text {
        "" => "It".to_owned(),
        _ => format!("The instruction {text}"),
    };
    let evidence = format!("{subject} {verb} {}.", place(address));
    Some(located(kind, address, evidence))
}

/// The operand that faulted. Without an address from the kernel, it is one that is not canonical.
fn at_fault(accesses: &[MemoryOperand], given: Option<u64>) -> Option<MemoryOperand> {
    let fits = |access: &&MemoryOperand| match (access.address, given) {
        (Some(start), Some(given)) => given.wrapping_sub(start) < WIDEST_ACCESS,
        (Some(start), None) => !is_canonical(start),
        (None, given) => given.is_some() && accesses.len() == 1,
    };
    accesses.iter().find(fits).copied()
}

fn is_canonical(address: u64) -> bool {
    matches!(address.cast_signed() >> 47, 0 | -1)
}

fn is_shadow_check(crash: &Crash, instruction: &str, address: u64) -> bool {
    let mut values = crash.registers.iter().filter_map(|it| hex(&it.value));
    let report = crash.sanitizer_report.as_deref().unwrap_or_default();
    instruction.contains(&format!("+{SHADOW_OFFSET:#x}]"))
        || report.contains("AddressSanitizer")
            && values.any(|it| (it >> 3) + SHADOW_OFFSET == address)
}

fn jump(address: Option<u64>) -> Facts {
    let evidence = format!("It jumped to {}, where there is no code.", place(address));
    located(NullJump, address, evidence)
}

fn located(near_null: ClassKind, address: Option<u64>, evidence: String) -> Facts {
    Facts {
        kind: match address.is_some_and(is_near_null) {
            true => near_null,
            false => away_from_null(near_null),
        },
        address,
        evidence,
    }
}

fn place(address: Option<u64>) -> String {
    address.map_or("an address that is not known".into(), |it| {
        format!("{it:#x}")
    })
}
