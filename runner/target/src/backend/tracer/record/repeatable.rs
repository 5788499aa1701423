//! Removes what would make recorded runs differ for no reason of the input's.

use std::io;
use std::os::unix::fs::FileExt;

use super::super::memory::Memory;
use super::super::thread::{self, Thread};
use crate::process::address_space::AddressSpace;

/// A new program's stack pointer lies a multiple of this below the top of its stack. It is what the
/// kernel maps for the stack at first.
const STACK_GRID: u64 = 128 << 10;
/// The room for the lists of arguments and variables is a multiple of this.
const LIST_GRID: u64 = 16 << 10;

/// Stack canaries and the seeds of hash tables come from the kernel's random bytes.
pub(super) fn overwrite_randomness(thread: Thread, address: u64, length: u64) -> io::Result<()> {
    let bytes: Vec<u8> = (0..length).map(|at| (at * 167 + 89) as u8).collect();
    thread.open_memory()?.write_all_at(&bytes, address)
}

/// For a thread that is stopped before the first instruction of a program.
pub(in super::super) fn prepare_program(thread: Thread, pins_stack: bool) -> io::Result<()> {
    if !thread::is_64_bit(&thread.registers()?) {
        return Ok(());
    }
    overwrite_randomness(thread, thread.auxiliary_value(libc::AT_RANDOM)?, 16)?;
    hide_vdso(thread);
    // A stack that has no room to be moved in stays where it is.
    pins_stack.then(|| pin_stack(thread));
    Ok(())
}

/// The vDSO reads the clock in a loop that repeats whenever the kernel has updated it meanwhile.
/// Without the vDSO's entry in the auxiliary vector, a runtime makes a system call instead.
fn hide_vdso(thread: Thread) -> Option<()> {
    let (mut memory, start) = (Memory::of(thread), thread.registers().ok()?.rsp);
    let mut words = (start + 8..)
        .step_by(8)
        .map_while(|at| Some((at, memory.word(at)?)));
    // The lists of arguments and of variables come first, and each ends in 0.
    words.by_ref().filter(|it| it.1 == 0).nth(1)?;
    let mut keys = words.step_by(2).take_while(|it| it.1 != libc::AT_NULL);
    let (address, _) = keys.find(|it| it.1 == libc::AT_SYSINFO_EHDR)?;
    thread.patch(address, &libc::AT_IGNORE.to_le_bytes()).ok()
}

/// The environment lies at the top of the stack, so its size decides every address there, and with
/// that the alignment by which routines such as `memcpy` choose their paths. This copies the lists
/// and the arguments' text down to a fixed place, and has the program start from there.
fn pin_stack(thread: Thread) -> Option<()> {
    let (mut registers, memory) = (thread.registers().ok()?, thread.open_memory().ok()?);
    let (bottom, space) = (registers.rsp, AddressSpace::of(thread.id).ok()?);
    let top = space.mapping_at(bottom)?.range.end;
    let mut stack = vec![0; (top - bottom) as usize];
    memory.read_exact_at(&mut stack, bottom).ok()?;

    // The count of arguments, their list and the list of variables come first. Each list ends in 0.
    let word = |at: usize| Some(u64::from_le_bytes(*stack.get(8 * at..)?.first_chunk()?));
    let count = word(0)? as usize;
    let text = word(1)?..word(count + 2).filter(|&it| it != 0).unwrap_or(top);
    let (lists, rest) = stack.split_at_mut_checked(text.start.checked_sub(bottom)? as usize)?;
    let text_bytes = rest.get(..(text.end - text.start) as usize)?;

    let room = (lists.len() as u64).next_multiple_of(LIST_GRID);
    let needed = top - bottom + room + text_bytes.len() as u64;
    registers.rsp = top - needed.next_multiple_of(STACK_GRID);
    let new_text = registers.rsp + room;
    for pointer in lists.as_chunks_mut().0.get_mut(1..=count)? {
        *pointer = (u64::from_le_bytes(*pointer) - text.start + new_text).to_le_bytes();
    }
    memory.write_all_at(lists, registers.rsp).ok()?;
    memory.write_all_at(text_bytes, new_text).ok()?;
    thread.set_registers(registers).ok()
}
