//! Recognizing a stack that GDB has named before, on a processor that unflip cannot unwind.
//!
//! A pattern holds every register and stack word in which the program counter, the stack pointer
//! or a return address was found. The words that unwinding reads are among them, so a stack that
//! matches has the same backtrace.

use std::io;

use super::connection::StubConnection;

/// Beyond the outermost frame's stack pointer, where its callee may have saved a return address.
const MARGIN: u64 = 256;
const DEEPEST_STACK: u64 = 1 << 20;

/// How the guest stores an address.
#[derive(Clone, Copy)]
pub(super) struct AddressFormat {
    pub size: usize,
    pub is_little_endian: bool,
}

impl AddressFormat {
    /// Without the bits that sign a pointer or select the instruction set.
    fn address(self, bytes: &[u8]) -> u64 {
        let mut bytes = bytes.to_vec();
        if self.is_little_endian {
            bytes.reverse();
        }
        plain(
            bytes
                .into_iter()
                .fold(0, |all, byte| all << 8 | u64::from(byte)),
        )
    }
}

fn plain(address: u64) -> u64 {
    address & 0xffff_ffff_fffe
}

pub(super) struct StackPattern {
    word: AddressFormat,
    /// By their place among the registers' bytes.
    registers: Vec<(usize, u64)>,
    stack: Vec<(u64, u64)>,
}

impl StackPattern {
    /// `frames` are the addresses of the frames that are really on the stack, which reaches from
    /// `top` to `bottom`. There is no pattern if one of them cannot be found.
    pub fn learn(
        guest: &mut StubConnection,
        word: AddressFormat,
        frames: &[u64],
        top: u64,
        bottom: u64,
    ) -> io::Result<Option<Self>> {
        let Some(length) = bottom.checked_sub(top).filter(|&it| it < DEEPEST_STACK) else {
            return Ok(None);
        };
        let frames: Vec<_> = frames.iter().copied().map(plain).collect();
        // Some processors put a short register among the long ones.
        let all = guest.registers()?;
        let registers = all
            .windows(word.size)
            .map(|it| word.address(it))
            .enumerate()
            .step_by(4);
        let registers: Vec<_> = registers
            .filter(|&(_, it)| it == plain(top) || frames.contains(&it))
            .collect();
        let memory = guest.memory(top, length + MARGIN)?;
        let stack = (top..)
            .step_by(word.size)
            .zip(memory.chunks_exact(word.size).map(|it| word.address(it)));
        let stack: Vec<_> = stack.filter(|(_, it)| frames.contains(it)).collect();
        let is_found = |wanted: &u64| {
            registers.iter().any(|it| it.1 == *wanted) || stack.iter().any(|it| it.1 == *wanted)
        };
        let is_whole = frames.iter().chain(&[plain(top)]).all(is_found);
        Ok(is_whole.then_some(Self {
            word,
            registers,
            stack,
        }))
    }

    pub fn matches(&self, guest: &mut StubConnection, registers: &[u8]) -> io::Result<bool> {
        let Self { word, .. } = *self;
        let holds = |bytes: Option<&[u8]>, wanted| {
            bytes
                .and_then(|it| it.get(..word.size))
                .is_some_and(|it| word.address(it) == wanted)
        };
        if !self
            .registers
            .iter()
            .all(|&(at, wanted)| holds(registers.get(at..), wanted))
        {
            return Ok(false);
        }
        for &(address, wanted) in &self.stack {
            if !holds(Some(&guest.memory(address, word.size as u64)?), wanted) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
