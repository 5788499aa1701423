//! As much of AArch64's machine code as it takes to see that a function never returns.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use object::Architecture;

use super::text::Text;

pub struct Aarch64(Text);

/// What an instruction does to the flow of control, and the address that it names.
#[derive(PartialEq)]
enum Transfer {
    Next,
    Call(u64),
    Jump(u64),
    Branch(u64),
    /// `ret`, or a jump through a register.
    Leave,
    Trap,
}

impl Transfer {
    fn of(address: u64, bytes: [u8; 4]) -> Self {
        let word = u32::from_le_bytes(bytes);
        // A signed number of instructions, in `bits` bits from bit `lowest` up.
        let target = |lowest: u32, bits: u32| {
            let count = (word << (32 - lowest - bits)).cast_signed() >> (32 - bits);
            address.wrapping_add_signed(4 * i64::from(count))
        };
        match word >> 24 {
            0x14..=0x17 => Self::Jump(target(0, 26)),
            0x94..=0x97 => Self::Call(target(0, 26)),
            // b.cond, cbz and cbnz, and then tbz and tbnz.
            0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Self::Branch(target(5, 19)),
            0x36 | 0x37 | 0xb6 | 0xb7 => Self::Branch(target(5, 14)),
            // This bit makes it a call through a register.
            0xd6 | 0xd7 if word & 1 << 21 == 0 => Self::Leave,
            0xd4 if word >> 21 & 7 == 1 => Self::Trap,
            _ => Self::Next,
        }
    }
}

impl Aarch64 {
    pub fn read(path: &Path, unwound: impl Iterator<Item = Range<u64>>) -> Option<Self> {
        Text::read(path, Architecture::Aarch64, unwound).map(Self)
    }

    /// Whether the function that holds `address` can return. If `is_noreturn`, the call there does not.
    pub fn can_return(&self, address: u64, is_noreturn: bool) -> bool {
        let Some(function) = self.0.function(address) else {
            return true;
        };
        let (mut due, mut seen) = (
            vec![function.start],
            HashSet::<u64>::from_iter(is_noreturn.then_some(address & !3)),
        );
        while let Some(address) = due.pop() {
            // The compiler puts nothing after a call that it knows not to return.
            let next = Some(address + 4).filter(|it| function.contains(it));
            let bytes = self.0.bytes(address).first_chunk();
            match bytes.map_or(Transfer::Leave, |it| Transfer::of(address, *it)) {
                _ if !seen.insert(address) => {}
                Transfer::Next | Transfer::Call(_) => due.extend(next),
                Transfer::Jump(target) if function.contains(&target) => due.push(target),
                Transfer::Branch(target) if function.contains(&target) => {
                    due.extend(next.into_iter().chain([target]))
                }
                Transfer::Trap => {}
                _ => return true,
            }
        }
        false
    }

    /// How many calls of the function that holds `address` there are, up to two.
    pub fn callers(&self, address: u64) -> Option<usize> {
        let call = Transfer::Call(self.0.function(address)?.start);
        let all = self.0.sections().flat_map(|(start, bytes)| {
            let words = (start..).step_by(4).zip(bytes.as_chunks().0);
            words.map(|(address, bytes)| Transfer::of(address, *bytes))
        });
        Some(all.filter(|it| *it == call).take(2).count())
    }
}
