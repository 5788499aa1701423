//! The process that is being recorded: its memory, and its threads' logs and places in the cache.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, IoSliceMut};
use std::os::unix::fs::{FileExt, MetadataExt};

use libc::user_regs_struct;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use unflip_cause::{Checkpoint, CrashKind, INPUT, LogWriter, RunLog};

use super::super::memory::PAGE;
use super::super::thread::{self, SYSCALL_LENGTH, Thread, WaitStatus};
use super::super::tracees::Tracees;
use super::assembler::Local;
use super::cache::{BASE, Cache, END};
use super::signals::SignalMask;
use super::turns::Pause;
use super::{Unrecordable, limits};
use crate::backend::fault::ProcessStatus;
use crate::process::address_space::AddressSpace;

/// Each thread's area holds its locals, its log and a guard page. The areas follow the cache.
const AREA: u64 = 512 << 10;
const LOG_START: u64 = 64;
/// A thread beyond this many at once runs unrecorded.
const AREAS: u64 = 64;
/// All that the recorder maps in the process.
pub(super) const RESERVED: u64 = END - BASE + AREAS * AREA;
/// The request of `arch_prctl` that sets the base of `gs`.
const ARCH_SET_GS: u64 = 0x1001;

pub(super) struct RecordedProcess<'a> {
    pub process: i32,
    /// Its executable mappings are kept up to date.
    pub space: AddressSpace,
    pub cache: &'a mut Cache,
    pub threads: HashMap<Thread, RecordedThread>,
    pub log: LogWriter,
    memory: File,
    threads_seen: usize,
    bytes: Vec<u8>,
    words: Vec<u64>,
}

pub(super) struct RecordedThread {
    /// Threads are numbered in the order of their creation.
    number: usize,
    area: u64,
    pub mask: SignalMask,
    /// The log's position at the start of each signal handler that has not returned, by the stack
    /// pointer there.
    pub handlers: HashMap<u64, u64>,
}

impl<'a> RecordedProcess<'a> {
    /// Moves a thread that is entering a system call into the cache, where it makes the call again.
    pub fn attach(
        thread: Thread,
        tracees: &mut Tracees,
        cache: &'a mut Cache,
        log: LogWriter,
    ) -> Result<Self, Unrecordable> {
        let mut registers = thread.registers()?;
        (registers.rax, registers.rip) = (registers.orig_rax, registers.rip - SYSCALL_LENGTH);
        let mut recorded = Self {
            process: ProcessStatus::of(thread.id)?.process,
            space: AddressSpace::of(thread.id)?,
            cache,
            threads: HashMap::new(),
            log,
            memory: thread.open_memory()?,
            threads_seen: 0,
            bytes: vec![0; AREA as usize],
            words: Vec::new(),
        };
        limits::raise(thread)?;
        map_reserved(thread, tracees)?;
        recorded.cache.install(&recorded.space, &recorded.memory)?;
        recorded.add_thread(thread, &mut registers)?;
        recorded.enter(thread, registers)?;
        Ok(recorded)
    }

    fn add_thread(&mut self, thread: Thread, registers: &mut user_regs_struct) -> io::Result<()> {
        let mut areas = (0..AREAS).map(|at| END + at * AREA);
        let Some(area) = areas.find(|&area| self.threads.values().all(|it| it.area != area)) else {
            return Ok(());
        };
        let recorded = RecordedThread {
            number: self.threads_seen,
            area,
            mask: SignalMask::default(),
            handlers: HashMap::new(),
        };
        self.threads_seen += 1;
        self.threads.insert(thread, recorded);
        registers.gs_base = area;
        self.rewind(area)
    }

    /// Starts to record a new thread, and sends a new process back to the original code.
    pub fn welcome(&mut self, newcomer: Thread) -> Result<(), Unrecordable> {
        let mut registers = newcomer.registers()?;
        let Some(&original) = self.cache.boundaries.get(&registers.rip) else {
            return Ok(());
        };
        (registers.rip, registers.gs_base) = (original, 0);
        match self.is_process_of(newcomer) {
            true => self.add_thread(newcomer, &mut registers)?,
            false => limits::lower(newcomer)?,
        }
        match self.records(newcomer) {
            true => self.enter(newcomer, registers).map(drop),
            false => Ok(newcomer.set_registers(registers)?),
        }
    }

    pub fn records(&self, thread: Thread) -> bool {
        self.threads.contains_key(&thread)
    }

    pub fn is_process_of(&self, thread: Thread) -> bool {
        ProcessStatus::of(thread.id).is_ok_and(|it| it.process == self.process)
    }

    /// For a thread that [`Self::records`].
    pub fn state(&mut self, thread: Thread) -> &mut RecordedThread {
        (self.threads.get_mut(&thread)).expect("the thread is being recorded")
    }

    /// Has the thread go on in the cache from the program's own `registers`, and returns the gate.
    /// If they point at no code, the thread is left to take the fault for that by itself.
    pub fn enter(
        &mut self,
        thread: Thread,
        mut registers: user_regs_struct,
    ) -> Result<Option<u64>, Unrecordable> {
        // An executable stack or heap grows without a call that maps code.
        if self.space.executable_at(registers.rip).is_none() {
            self.space = AddressSpace::of(thread.id)?;
        }
        let mapping = self.space.executable_at(registers.rip);
        let gate = mapping.map(|it| self.cache.entry(registers.rip, it, &self.memory));
        let gate = gate.transpose()?;
        registers.rip = gate.unwrap_or(registers.rip);
        thread.set_registers(registers)?;
        self.state(thread).mask.unblock_traps(thread)?;
        Ok(gate)
    }

    fn local(&self, thread: Thread, local: Local) -> io::Result<u64> {
        let (mut word, area) = ([0; 8], self.threads[&thread].area);
        self.memory.read_exact_at(&mut word, area + local as u64)?;
        Ok(u64::from_le_bytes(word))
    }

    /// The registers of a thread that is stopped inside a block, with the program's own values in
    /// the two that the block has borrowed.
    pub fn unspilled(&self, thread: Thread) -> io::Result<user_regs_struct> {
        let mut registers = thread.registers()?;
        let translation = self.cache.translation_at(registers.rip);
        for &(register, local) in translation.iter().flat_map(|it| &it.layout.spills) {
            *thread::general_register(&mut registers, register.number()) =
                self.local(thread, local)?;
        }
        Ok(registers)
    }

    /// Deals with a signal that the cache's own code has raised. Returns nothing for any other.
    pub fn own_trap(&mut self, thread: Thread, signal: i32) -> Result<Option<Pause>, Unrecordable> {
        let (mut registers, area) = (thread.registers()?, self.threads[&thread].area);
        let (at, guard) = (
            registers.rip.wrapping_sub(1),
            area + AREA - PAGE..area + AREA,
        );
        if signal == libc::SIGSEGV
            && thread
                .fault_address()?
                .is_some_and(|it| guard.contains(&it))
            && let Some(rip) = self.cache.translation_at(registers.rip).map(|it| it.gate)
        {
            self.collect(thread, None)?;
            let unspilled = self.unspilled(thread)?;
            thread.set_registers(user_regs_struct { rip, ..unspilled })?;
            self.state(thread).mask.unblock_traps(thread)?;
            return Ok(Some(Pause::FullLog));
        }
        registers.rip = match self.cache.boundaries.get(&at) {
            _ if signal != libc::SIGTRAP => return Ok(None),
            Some(&target) => target,
            None if at == self.cache.miss => self.local(thread, Local::Target)?,
            None => return Ok(None),
        };
        if let Some(gate) = self
            .enter(thread, registers)?
            .filter(|_| at != self.cache.miss)
        {
            self.cache.link(at, gate, &self.memory)?;
        }
        Ok(Some(Pause::Other))
    }

    /// Threads hand work to each other around system calls, so those put their records in order.
    pub fn entering(
        &mut self,
        thread: Thread,
        call: &user_regs_struct,
    ) -> Result<(), Unrecordable> {
        self.flush(thread)?;
        let state = self.state(thread);
        state.mask.restore(thread)?;
        match call.orig_rax.cast_signed() {
            libc::SYS_arch_prctl if call.rdi == ARCH_SET_GS => return Err(Unrecordable::UsesGs),
            // The handler has popped its return address.
            libc::SYS_rt_sigreturn => {
                if let Some(start) = state.handlers.remove(&call.rsp.wrapping_sub(8)) {
                    let number = state.number;
                    self.log.mark_handler(number, start);
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn leaving(&mut self, thread: Thread, call: &user_regs_struct) -> Result<(), Unrecordable> {
        let is_read = [libc::SYS_read, libc::SYS_pread64].contains(&call.orig_rax.cast_signed());
        if is_read && call.rax.cast_signed() > 0 {
            let record = [u64::from(INPUT) | call.rsp << 32, call.rsi, call.rax];
            (self.log).add(self.threads[&thread].number, &record, &self.cache.listing);
        }
        // The kernel has yet to restart an interrupted call, or to undo its temporary signal mask.
        if thread::is_interrupted(call) {
            return Ok(());
        }
        // A return from a signal handler goes to an address of the original code.
        match self.cache.boundaries.contains_key(&call.rip) {
            true => Ok(self.state(thread).mask.unblock_traps(thread)?),
            false => self.enter(thread, *call).map(drop),
        }
    }

    /// Brings the cache up to date if the call that `thread` is leaving may have changed any code.
    pub fn note_changed_code(&mut self, thread: Thread, call: &user_regs_struct) -> io::Result<()> {
        use libc::*;

        let mut code = self.space.mappings.iter().filter(|it| it.is_executable());
        let span = |start: u64| {
            start..start.saturating_add(call.rsi).saturating_add(PAGE - 1) & !(PAGE - 1)
        };
        let is_executable = call.rdx as i32 & PROT_EXEC != 0;
        let mut had_code = |start| {
            let range = span(start);
            code.any(|it| it.range.start < range.end && range.start < it.range.end)
        };
        #[allow(non_upper_case_globals)]
        let changed = match call.orig_rax.cast_signed() {
            SYS_mmap if is_executable || had_code(call.rax) => span(call.rax),
            SYS_mprotect | SYS_pkey_mprotect if is_executable || had_code(call.rdi) => {
                span(call.rdi)
            }
            SYS_munmap | SYS_madvise if had_code(call.rdi) => span(call.rdi),
            SYS_mremap if had_code(call.rdi) || call.r10 as i32 & MREMAP_FIXED != 0 => 0..u64::MAX,
            SYS_shmat | SYS_shmdt => 0..u64::MAX,
            SYS_write | SYS_writev | SYS_pwrite64 | SYS_pwritev | SYS_pwritev2
                if self.backs_code(thread, call.rdi as i32) =>
            {
                0..u64::MAX
            }
            _ => return Ok(()),
        };
        if !self.records(thread) && !self.is_process_of(thread) {
            return Ok(());
        }
        self.space = AddressSpace::of(thread.id)?;
        self.cache.revalidate(changed, &self.space, &self.memory)
    }

    /// Whether an open file is mapped as code, or is the process's memory under `/proc`.
    fn backs_code(&self, thread: Thread, descriptor: i32) -> bool {
        let path = format!("/proc/{}/fd/{descriptor}", thread.id);
        let mut code = self.space.mappings.iter().filter(|it| it.is_executable());
        fs::metadata(&path)
            .is_ok_and(|file| file.is_file() && code.any(|it| it.inode == file.ino()))
            || fs::read_link(&path).is_ok_and(|it| it.starts_with("/proc") && it.ends_with("mem"))
    }

    fn rewind(&self, area: u64) -> io::Result<()> {
        (self.memory).write_all_at(&(area + LOG_START).to_le_bytes(), area)
    }

    /// Moves the thread's records to the log. `faulted` is the block of the last record, and the
    /// position in it of an operation that has faulted.
    pub fn collect(&mut self, thread: Thread, faulted: Option<(u32, usize)>) -> io::Result<()> {
        let RecordedThread { number, area, .. } = self.threads[&thread];
        let base = area + LOG_START;
        let length = self.local(thread, Local::Cursor)?.saturating_sub(base);
        let bytes = &mut self.bytes[..length.min(AREA - PAGE - LOG_START) as usize];
        let remote = RemoteIoVec {
            base: base as usize,
            len: bytes.len(),
        };
        let pid = Pid::from_raw(thread.id);
        process_vm_readv(pid, &mut [IoSliceMut::new(bytes)], &[remote])?;
        self.words.clear();
        (self.words).extend(bytes.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)));
        if let Some((block, at)) = faulted {
            self.cache.listing.cut_short(&mut self.words, block, at);
        }
        self.log.add(number, &self.words, &self.cache.listing);
        self.rewind(area)
    }

    /// Puts all that the thread has done before whatever is logged next.
    pub fn flush(&mut self, thread: Thread) -> io::Result<()> {
        let collected = self.collect(thread, None);
        self.end_chunk(thread);
        collected
    }

    /// Puts what has been collected from the thread before whatever is logged next.
    pub fn end_chunk(&mut self, thread: Thread) {
        if let Some(state) = self.threads.get(&thread) {
            self.log.cut(state.number, &self.cache.listing);
        }
    }

    /// The log so far, ending in a crash of `thread`.
    pub fn checkpoint(&mut self, thread: Thread, kind: CrashKind) -> Checkpoint {
        let mut all = Vec::from_iter(self.threads.keys().copied());
        all.sort_by_key(|it| (*it == thread, self.threads[it].number));
        // A thread that is gone has no more to give.
        all.into_iter().for_each(|it| drop(self.flush(it)));
        self.log.checkpoint(kind)
    }

    pub fn finish(self, crash: Option<Checkpoint>) -> RunLog {
        self.log.finish(crash, &self.cache.listing)
    }
}

/// Makes system calls in a thread that is entering one of its own, in place of that one.
fn map_reserved(thread: Thread, tracees: &mut Tracees) -> io::Result<()> {
    use libc::*;

    let access = (PROT_READ | PROT_WRITE | PROT_EXEC) as u64;
    let flags = (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE) as u64;
    let guards = (1..=AREAS).map(|area| (SYS_mprotect, [END + area * AREA - PAGE, PAGE, 0, 0]));
    let calls = [
        (SYS_mmap, [BASE, RESERVED, access, flags]),
        (SYS_madvise, [BASE, RESERVED, MADV_DONTFORK as u64, 0]),
    ];
    let (entering, mask) = (thread.registers()?, thread.signal_mask()?);
    thread.set_signal_mask(u64::MAX)?;
    for (at, (number, arguments)) in calls.into_iter().chain(guards).enumerate() {
        let mut call = entering;
        [call.rdi, call.rsi, call.rdx, call.r10] = arguments;
        (call.r8, call.r9, call.orig_rax) = (u64::MAX, 0, number as u64);
        if at > 0 {
            (call.rip, call.rax) = (call.rip - SYSCALL_LENGTH, number as u64);
        }
        thread.set_registers(call)?;
        // The first call has been entered already, and each later one stops on entry too.
        for _ in 0..=at.min(1) {
            thread.resume_to_system_call(0);
            tracees.expect(thread, WaitStatus::SystemCall)?;
        }
        if let error @ -4095..0 = thread.registers()?.rax.cast_signed() {
            return Err(io::Error::from_raw_os_error(-error as i32));
        }
    }
    thread.set_signal_mask(mask)
}
