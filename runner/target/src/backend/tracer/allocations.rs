//! Finding the code that holds most of a run's memory.
//!
//! A limit on resident memory is checked by a thread of its own, now and then, so no stack at that
//! moment need show the cause. Instead each mapping is charged to the stack that made it.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use libc::user_regs_struct;

use super::capture::Inspector;
use super::memory::PAGE;
use super::thread::{self, Thread, WaitStatus};
use super::tracees::{Reaction, Tracees, Until, Watched};
use crate::backend::fault::{ProcessStatus, Termination};
use crate::process::address_space::AddressSpace;
use crate::process::module::CodeAddress;

/// Stacks that agree this far are the same allocator, however deep it has recursed.
const FRAMES_COMPARED: usize = 24;
/// Larger mappings only reserve addresses.
const LARGEST_MAPPING: u64 = 1 << 36;

/// Follows `first`, which must be stopped and in `tracees`, until a process that has allocated
/// aborts or exits with an error.
pub(super) fn follow<S>(
    first: Thread,
    tracees: &mut Tracees,
    mut inspector: Inspector,
) -> io::Result<Termination<S>> {
    let (mut heaps, mut processes) = (HashMap::<i32, MappedBlocks>::new(), HashMap::new());
    first.resume_to_system_call(0);
    let watched = tracees.watch(Until::SystemCall, |_, thread, status| {
        let call = thread.registers()?;
        let process = || ProcessStatus::of(thread.id).map_or(thread.id, |it| it.process);
        let process = *processes.entry(thread).or_insert_with(process);
        let heap = heaps.entry(process).or_default();
        let is_call = status == WaitStatus::SystemCall && thread::is_64_bit(&call);
        let fails = is_call && call.orig_rax == libc::SYS_exit_group as u64 && call.rdi != 0;
        if (fails || status == WaitStatus::Signal(libc::SIGABRT))
            && let Some(stack) = heap.largest_holder(process)
        {
            return Ok(Reaction::Finish(Termination::Allocator(process, stack)));
        }
        if status == WaitStatus::Executed {
            *heap = MappedBlocks::default();
        } else if is_call {
            // A mapping whose stack cannot be read is charged to nobody.
            let _ = heap.note(thread, &call, &mut inspector);
        }
        io::Result::Ok(Reaction::Resume)
    });
    Ok(match watched? {
        Watched::Finished(termination) => termination,
        Watched::Exited(status) => Termination::Exit(status),
        Watched::TimedOut => unreachable!("no timeout was set"),
    })
}

#[derive(Default)]
struct MappedBlocks {
    /// The length and the maker of each mapping, by its address.
    mappings: BTreeMap<u64, (u64, Rc<[CodeAddress]>)>,
    program_break: Option<u64>,
    /// Read again only after code has been mapped.
    space: Option<AddressSpace>,
}

impl MappedBlocks {
    fn note(
        &mut self,
        thread: Thread,
        call: &user_regs_struct,
        inspector: &mut Inspector,
    ) -> io::Result<()> {
        // On the way into a call, too, the result is an error.
        if (-4096..0).contains(&call.rax.cast_signed()) {
            return Ok(());
        }
        let (protection, flags) = (call.rdx as i32, call.r10 as i32);
        let is_writable = protection & libc::PROT_WRITE != 0;
        self.space.take_if(|_| protection & libc::PROT_EXEC != 0);
        let (start, length) = match call.orig_rax.cast_signed() {
            // A sanitizer's shadow memory is mapped without reserving it.
            libc::SYS_mmap
                if is_writable
                    && flags & (libc::MAP_ANONYMOUS | libc::MAP_NORESERVE)
                        == libc::MAP_ANONYMOUS =>
            {
                (call.rax, call.rsi)
            }
            libc::SYS_mprotect if is_writable => (call.rdi, call.rsi),
            libc::SYS_brk => {
                let old = self.program_break.replace(call.rax).unwrap_or(call.rax);
                (old, call.rax.saturating_sub(old))
            }
            libc::SYS_mremap => self
                .mappings
                .remove(&call.rdi)
                .map_or((0, 0), |_| (call.rax, call.rdx)),
            libc::SYS_munmap => {
                self.mappings
                    .extract_if(call.rdi..call.rdi.saturating_add(call.rsi), |_, _| true)
                    .for_each(drop);
                (0, 0)
            }
            _ => (0, 0),
        };
        if (1..LARGEST_MAPPING).contains(&length) {
            let space = self
                .space
                .take()
                .map_or_else(|| inspector.space(thread), Ok)?;
            let stack = inspector.frames(thread, self.space.insert(space))?;
            self.mappings.insert(start, (length, stack.into()));
        }
        Ok(())
    }

    fn largest_holder(&self, process: i32) -> Option<Vec<CodeAddress>> {
        let pages = File::open(format!("/proc/{process}/pagemap")).ok()?;
        let mut totals = BTreeMap::new();
        for (&start, (length, stack)) in &self.mappings {
            let key: Vec<_> = stack
                .iter()
                .take(FRAMES_COMPARED)
                .map(|it| (it.module.id, it.address))
                .collect();
            totals.entry(key).or_insert((0, stack)).0 += resident_pages(&pages, start, *length);
        }
        let (_, stack) = totals.into_values().max_by_key(|&(total, _)| total)?;
        Some(stack.to_vec())
    }
}

/// The kernel's map has eight bytes for each page, whose top bit says that it is in memory.
fn resident_pages(pages: &File, start: u64, length: u64) -> usize {
    let mut entries = vec![0; (length.div_ceil(PAGE) * 8) as usize];
    let _ = pages.read_exact_at(&mut entries, start / PAGE * 8);
    entries.chunks(8).filter(|entry| entry[7] >> 7 == 1).count()
}
