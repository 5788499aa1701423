//! The process that is being recorded, whose threads run in the cache.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, IoSliceMut};
use std::os::unix::fs::FileExt;

use libc::user_regs_struct;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use unflip_cause::INPUT;
use unflip_cause::{Fault, Log, Sieve};

use super::super::family::Family;
use super::super::memory::PAGE;
use super::super::thread::{Status, Thread};
use super::assembler::Local;
use super::cache::{BASE, Cache, END};
use super::translate::CURSOR_FETCH;
use crate::backend::fault::ProcessStatus;
use crate::process::address_space::AddressSpace;

/// Each thread's area holds its locals, its log and a guard page. The areas follow the cache.
const AREA: u64 = 512 << 10;
const LOG_START: u64 = 64;
/// A thread beyond this many at once runs unrecorded.
const AREAS: u64 = 64;

pub(super) struct Subject {
    pub process: i32,
    pub space: AddressSpace,
    memory: File,
    lanes: HashMap<Thread, Lane>,
    threads_seen: usize,
    sieve: Sieve,
    bytes: Vec<u8>,
    words: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Lane {
    number: usize,
    area: u64,
}

/// What a signal turned out to be.
pub(super) enum Trap {
    /// The thread had filled its log, which has been emptied.
    FullLog,
    /// It came to code that had no copy yet.
    Copied,
    /// A jump to something that is no code.
    WildJump,
    /// A jump to code that the target generated.
    GeneratedCode,
    Foreign,
}

impl Subject {
    /// Moves a thread that is entering a system call into the cache, where it makes the call again.
    pub fn attach(
        thread: Thread,
        family: &mut Family,
        cache: &mut Cache,
        sieve: Sieve,
    ) -> io::Result<Self> {
        use libc::*;

        let mut registers = thread.registers()?;
        let (number, resume_at) = (registers.orig_rax, registers.rip - 2);
        let space = AddressSpace::of(thread.id)?;
        let mut call = Injector {
            thread,
            family,
            registers,
            is_entering: true,
        };
        let access = (PROT_READ | PROT_WRITE | PROT_EXEC) as u64;
        let flags = (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE) as u64;
        call.make(SYS_mmap, [BASE, END - BASE + AREAS * AREA, access, flags])?;
        for area in 1..=AREAS {
            call.make(SYS_mprotect, [END + area * AREA - PAGE, PAGE, 0, 0])?;
        }
        let mut subject = Self {
            process: ProcessStatus::of(thread.id)?.process,
            space,
            memory: open_memory(thread)?,
            lanes: HashMap::new(),
            threads_seen: 0,
            sieve,
            bytes: vec![0; AREA as usize],
            words: Vec::new(),
        };
        cache.install(&subject.memory)?;
        (registers.rax, registers.rip) = (number, cache.entry(resume_at, &subject.memory)?);
        subject.give_lane(thread, registers)?;
        Ok(subject)
    }

    fn give_lane(&mut self, thread: Thread, mut registers: user_regs_struct) -> io::Result<bool> {
        let mut areas = (0..AREAS).map(|at| END + at * AREA);
        let Some(area) = areas.find(|&area| self.lanes.values().all(|it| it.area != area)) else {
            return Ok(false);
        };
        let number = self.threads_seen;
        self.threads_seen += 1;
        self.lanes.insert(thread, Lane { number, area });
        self.rewind(area)?;
        registers.gs_base = area;
        thread.set_registers(registers).map(|()| true)
    }

    /// Takes in a new thread, and sends a new process back to the original code.
    pub fn welcome(&mut self, newcomer: Thread, cache: &Cache) -> io::Result<()> {
        let mut registers = newcomer.registers()?;
        let Some(&original) = cache.exits.get(&registers.rip) else {
            return Ok(());
        };
        let is_thread = ProcessStatus::of(newcomer.id)?.process == self.process;
        if is_thread && self.give_lane(newcomer, registers)? {
            return Ok(());
        }
        registers.rip = original;
        newcomer.set_registers(registers)
    }

    pub fn has(&self, thread: Thread) -> bool {
        self.lanes.contains_key(&thread)
    }

    pub fn forget(&mut self, thread: Thread) {
        self.lanes.remove(&thread);
    }

    fn local(&self, area: u64, local: Local) -> io::Result<u64> {
        let mut word = [0; 8];
        self.memory.read_exact_at(&mut word, area + local as u64)?;
        Ok(u64::from_le_bytes(word))
    }

    fn rewind(&self, area: u64) -> io::Result<()> {
        (self.memory).write_all_at(&(area + LOG_START).to_le_bytes(), area)
    }

    fn collect(&mut self, thread: Thread, cache: &Cache) -> io::Result<()> {
        let Lane { number, area } = self.lanes[&thread];
        let base = area + LOG_START;
        let length = self.local(area, Local::Cursor)?.saturating_sub(base);
        let bytes = &mut self.bytes[..length.min(AREA - PAGE - LOG_START) as usize];
        let remote = RemoteIoVec {
            base: base as usize,
            len: bytes.len(),
        };
        let pid = Pid::from_raw(thread.id);
        process_vm_readv(pid, &mut [IoSliceMut::new(bytes)], &[remote])?;
        self.words.clear();
        (self.words).extend(bytes.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)));
        self.sieve.add(number, &self.words, &cache.listing);
        self.rewind(area)
    }

    /// Threads hand work to each other around system calls, so those put their records in order.
    pub fn system_call(
        &mut self,
        thread: Thread,
        call: &user_regs_struct,
        cache: &Cache,
    ) -> io::Result<()> {
        // A signal handler runs unrecorded, perhaps in the middle of a record.
        if !cache.exits.contains_key(&call.rip) {
            return Ok(());
        }
        let (number, result) = (self.lanes[&thread].number, call.rax.cast_signed());
        let is_read = [libc::SYS_read, libc::SYS_pread64].contains(&call.orig_rax.cast_signed());
        if is_entering(call) {
            self.collect(thread, cache)?;
            self.sieve.cut(number, &cache.listing);
        } else if is_read && result > 0 {
            let record = [u64::from(INPUT) | call.rsp << 32, call.rsi, call.rax];
            self.sieve.add(number, &record, &cache.listing);
        }
        Ok(())
    }

    pub fn trap(&mut self, thread: Thread, signal: i32, cache: &mut Cache) -> io::Result<Trap> {
        let (mut registers, area) = (thread.registers()?, self.lanes[&thread].area);
        let guard = area + AREA - PAGE..area + AREA;
        let (at, exit) = (registers.rip - 1, cache.exits.get(&(registers.rip - 1)));
        let trap = if signal == libc::SIGSEGV
            && thread
                .fault_address()?
                .is_some_and(|it| guard.contains(&it))
        {
            self.collect(thread, cache)?;
            registers.rip -= CURSOR_FETCH;
            Trap::FullLog
        } else if signal == libc::SIGTRAP && (exit.is_some() || at == cache.miss) {
            let target = match exit {
                Some(&target) => target,
                None => self.local(area, Local::Target)?,
            };
            if let Some(obstacle) = self.obstacle(thread, target)? {
                return Ok(obstacle);
            }
            registers.rip = cache.entry(target, &self.memory)?;
            if at != cache.miss {
                cache.link(at, registers.rip, &self.memory)?;
            }
            Trap::Copied
        } else {
            return Ok(Trap::Foreign);
        };
        thread.set_registers(registers).map(|()| trap)
    }

    /// Puts what the thread has handed in before what others do next.
    pub fn pause(&mut self, thread: Thread, cache: &Cache) {
        if let Some(lane) = self.lanes.get(&thread) {
            self.sieve.cut(lane.number, &cache.listing);
        }
    }

    /// Why the code at `address` cannot be copied, if it cannot.
    fn obstacle(&mut self, thread: Thread, address: u64) -> io::Result<Option<Trap>> {
        let is_from_file = |space: &AddressSpace| {
            let mut mappings = space.mappings.iter();
            let mapping = mappings.find(|it| it.is_executable() && it.range.contains(&address))?;
            Some(mapping.inode != 0 && !mapping.is_writable() || mapping.path.ends_with("[vdso]"))
        };
        if is_from_file(&self.space).is_none() {
            self.space = AddressSpace::of(thread.id)?;
        }
        Ok(match is_from_file(&self.space) {
            Some(true) => None,
            Some(false) if !(BASE..END).contains(&address) => Some(Trap::GeneratedCode),
            _ => Some(Trap::WildJump),
        })
    }

    /// Gathers what the threads have yet to hand in, that of `last` last.
    pub fn drain(&mut self, last: Thread, cache: &Cache) {
        let mut lanes: Vec<_> = self.lanes.iter().map(|(&it, lane)| (it, *lane)).collect();
        lanes.sort_by_key(|&(thread, lane)| (thread == last, lane.number));
        for (thread, lane) in lanes {
            // A thread that is gone has handed in all that it will.
            let _ = self.collect(thread, cache);
            self.sieve.cut(lane.number, &cache.listing);
        }
    }

    pub fn finish(self, fault: Option<Fault>, cache: &Cache) -> (Log, AddressSpace) {
        (self.sieve.finish(fault, &cache.listing), self.space)
    }
}

pub(super) fn is_entering(call: &user_regs_struct) -> bool {
    call.rax.cast_signed() == -i64::from(libc::ENOSYS)
}

pub(super) fn open_memory(thread: Thread) -> io::Result<File> {
    let path = format!("/proc/{}/mem", thread.id);
    File::options().read(true).write(true).open(path)
}

/// Makes system calls in a thread that is stopped on its way into one of its own.
struct Injector<'a> {
    thread: Thread,
    family: &'a mut Family,
    registers: user_regs_struct,
    is_entering: bool,
}

impl Injector<'_> {
    fn make(&mut self, number: i64, arguments: [u64; 4]) -> io::Result<()> {
        let mut call = self.registers;
        [call.rdi, call.rsi, call.rdx, call.r10] = arguments;
        (call.r8, call.r9, call.orig_rax) = (u64::MAX, 0, number as u64);
        let mut stops = 1;
        if !std::mem::take(&mut self.is_entering) {
            (call.rip, call.rax, stops) = (call.rip - 2, number as u64, 2);
        }
        self.thread.set_registers(call)?;
        while stops > 0 {
            self.thread.resume_to_system_call(0);
            match self.family.next_from(self.thread)? {
                Status::SystemCall => stops -= 1,
                Status::Ended(_) => return Err(io::Error::other("it ended too soon")),
                _ => {}
            }
        }
        match self.thread.registers()?.rax.cast_signed() {
            error @ -4095..0 => Err(io::Error::from_raw_os_error(-error as i32)),
            _ => Ok(()),
        }
    }
}
