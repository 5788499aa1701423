//! Asking AddressSanitizer which error it has found, before it spends time on the report.
//!
//! Its public interface has a hook that is called first, and functions that describe the error.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;

use libc::user_regs_struct;
use object::{Object, ObjectSymbol};

use super::capture::Inspector;
use super::memory::Memory;
use super::thread::{BREAKPOINT, Thread, WaitStatus};
use super::tracees::Tracees;
use crate::backend::reports::ErrorKey;
use crate::process::address_space::AddressSpace;
use crate::process::mapped::map;
use crate::process::module::Modules;

const FUNCTIONS: [&str; 5] = [
    "__asan_on_error",
    "__asan_get_report_description",
    "__asan_get_report_access_type",
    "__asan_get_report_address",
    "__asan_get_free_stack",
];
/// More than the sanitizer keeps by default.
const MOST_FREEING_FRAMES: u64 = 64;
/// Room below the stack pointer for the caller's red zone and for what the functions write.
const SCRATCH: u64 = 1024;

/// A breakpoint in the hook. Copies of the process have it too.
pub(super) struct ErrorHook {
    /// The addresses of [`FUNCTIONS`].
    functions: [u64; 5],
    first_byte: u8,
}

impl ErrorHook {
    /// `None` unless the process has the sanitizer, with its symbols.
    pub fn plant(process: Thread, modules: &Modules) -> Option<Self> {
        let space = AddressSpace::of(process.id).ok()?;
        let functions = space.code_files().find_map(|path| {
            let module = modules.of_file(path);
            module.elf.as_ref().filter(|it| it.has_leak_checker)?;
            let (bytes, bias) = (map(path)?, space.bias(&module)?);
            let elf = object::File::parse(&*bytes).ok()?;
            let address = |name| {
                let mut symbols = elf.dynamic_symbols().chain(elf.symbols());
                let symbol = symbols.find(|it| it.is_definition() && it.name() == Ok(name))?;
                Some(symbol.address().wrapping_add(bias))
            };
            let found: Option<Vec<_>> = FUNCTIONS.into_iter().map(address).collect();
            <[u64; 5]>::try_from(found?).ok()
        })?;
        let first_byte = Memory::of(process).word(functions[0])? as u8;
        process.patch(functions[0], &[BREAKPOINT]).ok()?;
        Some(Self {
            functions,
            first_byte,
        })
    }

    pub fn has_stopped(&self, thread: Thread) -> bool {
        (thread.registers()).is_ok_and(|it| it.rip == self.functions[0] + 1)
    }

    /// Reads the error of a thread that has stopped here, and leaves the thread ready to go on.
    pub fn read(
        &self,
        thread: Thread,
        tracees: &mut Tracees,
        inspector: &mut Inspector,
    ) -> io::Result<Option<ErrorKey>> {
        let [hook, description, access, address, freeing] = self.functions;
        let entry = user_regs_struct {
            rip: hook,
            ..thread.registers()?
        };
        let buffer = (entry.rsp - SCRATCH) & !15;
        let mut call = |function, [rdi, rsi, rdx, rcx]: [u64; 4]| {
            // It returns to the breakpoint.
            thread.patch(buffer - 8, &hook.to_le_bytes())?;
            thread.set_registers(user_regs_struct {
                rip: function,
                rsp: buffer - 8,
                rdi,
                rsi,
                rdx,
                rcx,
                ..entry
            })?;
            thread.resume(0);
            tracees.expect(thread, WaitStatus::Signal(libc::SIGTRAP))?;
            thread.registers().map(|it| it.rax)
        };
        let (kind, is_write) = (call(description, [0; 4])?, call(access, [0; 4])? as u32);
        let (block, frames) = (call(address, [0; 4])?, buffer + 8);
        let count = call(freeing, [block, frames, MOST_FREEING_FRAMES, buffer])?;

        let (mut memory, mut key) = (Memory::of(thread), DefaultHasher::new());
        let freed_by = (0..count.min(MOST_FREEING_FRAMES)).map(|it| memory.word(frames + 8 * it));
        (Vec::from_iter(freed_by), memory.string(kind), is_write).hash(&mut key);
        thread.patch(hook, &[self.first_byte])?;
        thread.set_registers(entry)?;
        Ok(inspector.fingerprint(thread)?.map(|stack| {
            stack.hash(&mut key);
            key.finish()
        }))
    }
}
