//! A core file with only what GDB needs for a backtrace: one thread's registers and stack, and the
//! dynamic linker's list of libraries. Its size does not depend on the target's.

use std::io;
use std::sync::Arc;

use libc::user_regs_struct;

use super::memory::{Memory, PAGE};
use super::thread::Thread;
use crate::gdb::backtrace::SkippedFrames;
use crate::process::address_space::{AddressSpace, CodeLocation, read_proc};
use crate::process::module::Modules;

/// How much stack is kept besides the pages that our own unwinder read.
const STACK_IF_UNWOUND: u64 = 64 << 10;
const STACK_OTHERWISE: u64 = 8 << 20;
/// Bounds on lists in the target's memory, which a crash may have turned into circles.
const MOST_LIBRARIES: usize = 4096;
const MOST_DYNAMIC_ENTRIES: u64 = 512;

const DT_DEBUG: u64 = 21;
const NT_PRSTATUS: u32 = 1;
const NT_AUXV: u32 = 6;
const HEADER_SIZE: u16 = 64;
const SEGMENT_HEADER_SIZE: u16 = 56;

pub(super) struct Core {
    pub bytes: Vec<u8>,
    pub space: Arc<AddressSpace>,
    /// The frames that the core leaves out.
    pub skipped: Option<SkippedFrames>,
}

impl Core {
    pub(super) fn take(
        thread: Thread,
        registers: &user_regs_struct,
        mut memory: Memory,
        space: Arc<AddressSpace>,
        modules: &Modules,
        unwound: bool,
    ) -> io::Result<Self> {
        if let Some(stack) = space.stack_from(registers.rsp.saturating_sub(128)) {
            let most = if unwound {
                STACK_IF_UNWOUND
            } else {
                STACK_OTHERWISE
            };
            memory.keep(stack.start..stack.end.min(stack.start + most));
        }
        memory.keep(registers.rip..registers.rip.saturating_add(16));
        for mapping in &space.mappings {
            if mapping.path.as_os_str() == "[vdso]" {
                memory.keep(mapping.range.clone());
            } else if mapping.inode != 0 && mapping.file_offset == 0 && !mapping.is_shared() {
                // GDB checks each module's headers against its file.
                memory.keep(mapping.range.start..mapping.range.start + 1);
            }
        }
        keep_library_list(
            &mut memory,
            thread.auxiliary_value(libc::AT_ENTRY)?,
            &space,
            modules,
        );

        let mut notes = note(NT_PRSTATUS, &thread_status(thread, registers));
        notes.extend(note(NT_AUXV, &read_proc(thread.id, "auxv")?));

        Ok(Self {
            bytes: assemble(&notes, &memory),
            space,
            skipped: None,
        })
    }
}

/// Walks the list as GDB will, so that its pages are kept. A static program has none.
fn keep_library_list(
    memory: &mut Memory,
    entry: u64,
    space: &AddressSpace,
    modules: &Modules,
) -> Option<()> {
    let CodeLocation::Code(program, _) = space.locate(entry, modules) else {
        return None;
    };
    let elf = program.elf.as_ref()?;
    let dynamic = elf.dynamic?.wrapping_add(entry.wrapping_sub(elf.entry));
    let tags = (0..MOST_DYNAMIC_ENTRIES).map(|index| dynamic.wrapping_add(16 * index));
    let (slot, _) = (tags
        .map_while(|slot| Some((slot, memory.word(slot).filter(|&tag| tag != 0)?))))
    .find(|&(_, tag)| tag == DT_DEBUG)?;
    let rendezvous = memory.word(slot + 8)?;
    memory.keep(rendezvous..rendezvous.checked_add(48)?);

    // Each link holds a load address, a name, a dynamic table, the next link and the previous.
    let mut link = memory.word(rendezvous + 8)?;
    for _ in 0..MOST_LIBRARIES {
        memory.keep(link..link.checked_add(40)?);
        let name = memory.word(link + 8)?;
        memory.string(name);
        // GDB reads names in blocks, which may reach into the next page.
        memory.keep(name..name.saturating_add(512));
        link = memory.word(link + 24)?;
    }
    Some(())
}

/// The kernel's `elf_prstatus`.
fn thread_status(thread: Thread, r: &user_regs_struct) -> Vec<u8> {
    let mut status = vec![0; 112];
    status[32..36].copy_from_slice(&thread.id.to_le_bytes());
    let registers = [
        r.r15, r.r14, r.r13, r.r12, r.rbp, r.rbx, r.r11, r.r10, r.r9, r.r8, r.rax, r.rcx, r.rdx,
        r.rsi, r.rdi, r.orig_rax, r.rip, r.cs, r.eflags, r.rsp, r.ss, r.fs_base, r.gs_base, r.ds,
        r.es, r.fs, r.gs,
    ];
    status.extend(registers.into_iter().flat_map(u64::to_le_bytes));
    status.resize(336, 0);
    status
}

/// `contents` must be a multiple of four bytes long.
fn note(kind: u32, contents: &[u8]) -> Vec<u8> {
    let sizes_and_kind = [5, contents.len() as u32, kind].map(u32::to_le_bytes);
    [sizes_and_kind.as_flattened(), b"CORE\0\0\0\0", contents].concat()
}

fn assemble(notes: &[u8], memory: &Memory) -> Vec<u8> {
    let addresses: Vec<u64> = memory.pages.keys().copied().collect();
    let runs: Vec<&[u64]> = addresses.chunk_by(|a, b| a + PAGE == *b).collect();
    let segments = runs.len() as u16 + 1;

    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    file.extend(
        [libc::ET_CORE, libc::EM_X86_64]
            .map(u16::to_le_bytes)
            .as_flattened(),
    );
    file.extend(1u32.to_le_bytes());
    file.extend(
        [0, HEADER_SIZE.into(), 0]
            .map(u64::to_le_bytes)
            .as_flattened(),
    );
    file.extend(
        [0, 0, HEADER_SIZE, SEGMENT_HEADER_SIZE, segments, 0, 0, 0]
            .map(u16::to_le_bytes)
            .as_flattened(),
    );

    let mut offset = u64::from(HEADER_SIZE) + u64::from(segments) * u64::from(SEGMENT_HEADER_SIZE);
    let loads = runs
        .iter()
        .map(|run| (libc::PT_LOAD, run[0], run.len() as u64 * PAGE));
    for (kind, address, size) in [(libc::PT_NOTE, 0, notes.len() as u64)]
        .into_iter()
        .chain(loads)
    {
        file.extend(
            [kind, libc::PF_R | libc::PF_W]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        file.extend(
            [offset, address, 0, size, size, 1]
                .map(u64::to_le_bytes)
                .as_flattened(),
        );
        offset += size;
    }
    file.extend_from_slice(notes);
    memory
        .pages
        .values()
        .for_each(|page| file.extend_from_slice(page));
    file
}
