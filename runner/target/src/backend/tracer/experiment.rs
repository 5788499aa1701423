//! A backend that runs the target with one instruction changed.
//!
//! A changed program can do what no input could make it do. So the change is made only once the
//! input has been touched, and the run is ended before any system call with an outside effect that
//! no unchanged run has made. What it writes to a file is dropped, since it may be what no run has written.

use std::collections::HashSet;
use std::io;
use std::os::unix::fs::FileExt;

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};
use libc::user_regs_struct;
use unflip_cause::{CodePatch, PatchKind};

use super::effects::{self, Effect, Reach, Transfer};
use super::first_touch::{self, touches_input};
use super::follow::plant_panic_breakpoint;
use super::record::opens_report;
use super::record::repeatable::prepare_program;
use super::snapshot::Snapshot;
use super::thread::{self, BREAKPOINT, NO_CALL, Thread, WaitStatus};
use super::tracees::{Reaction, Tracees, Until, Watched};
use crate::backend::fault::{Termination, crash_signal};
use crate::backend::tracing::{PatchedOutcome, PatchingBackend};
use crate::backend::{Backend, Execution};
use crate::process::ExecError;
use crate::process::address_space::AddressSpace;

/// No instruction is longer.
const LONGEST: usize = 15;

#[derive(Default)]
pub(super) struct Experimenter {
    forks: bool,
    patch: Option<CodePatch>,
    /// The module and offset of the instruction at which the unchanged program crashes.
    crash: Option<(String, u64)>,
    most_visits: u32,
    /// What unchanged runs have done.
    known: HashSet<Effect>,
    /// For an input file of this generation. Without a snapshot, each run starts anew.
    snapshot: Option<(u64, Option<Snapshot>)>,
    tracees: Tracees,
    outcome: PatchedOutcome,
}

impl PatchingBackend for Experimenter {
    fn prepare(
        &mut self,
        patch: Option<CodePatch>,
        crash: Option<(String, u64)>,
        most_visits: u32,
    ) {
        (self.patch, self.crash, self.most_visits) = (patch, crash, most_visits);
    }

    fn take_outcome(&mut self) -> PatchedOutcome {
        std::mem::take(&mut self.outcome)
    }
}

impl Backend for Experimenter {
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        let generation = execution.input_generation;
        if self.forks && self.snapshot.as_ref().is_none_or(|it| it.0 != generation) {
            self.discard_snapshot();
            self.snapshot = Some((generation, self.take_snapshot(execution)?));
        }
        let (tracees, snapshot) = (&mut self.tracees, self.snapshot.as_mut());
        let mut snapshot = snapshot.and_then(|it| it.1.as_mut());
        let first = match &mut snapshot {
            Some(snapshot) => snapshot.next_copy(tracees).map_err(ExecError::Trace)?,
            None => start(tracees, execution)?,
        };
        execution
            .monitor
            .guard(first.id, nix::sys::signal::Signal::SIGKILL);
        let mut run = PatchedRun {
            execution,
            pending: self.patch.as_ref(),
            crash: self.crash.as_ref().filter(|_| self.most_visits > 0),
            is_changed: false,
            has_touched: false,
            known: &mut self.known,
            unwritten: HashSet::new(),
            substitution: None,
            landmark: None,
            visits: 0,
            most_visits: self.most_visits,
        };
        if snapshot.is_none() {
            plant_panic_breakpoint(first, execution.modules).map_err(ExecError::Trace)?;
        }
        first.resume_to_system_call(0);
        let watched = tracees.watch(Until::SystemCall, |tracees, thread, status| {
            run.observe(tracees, thread, status)
        });
        execution.monitor.release();
        let collected = snapshot.map_or(Ok(()), |it| it.collect(tracees));
        tracees.kill_all();
        collected.map_err(ExecError::Trace)?;
        // A changed program may well break what we need in order to follow it.
        let status = match watched {
            Ok(Watched::Exited(status)) if status <= 128 && run.pending.is_none() => Some(status),
            _ => None,
        };
        let visits = run.visits;
        self.outcome = PatchedOutcome { status, visits };
        Ok(Termination::Exit(0))
    }
}

impl Experimenter {
    pub fn new(forks: bool) -> Self {
        let mut new = Self::default();
        new.forks = forks;
        new
    }

    fn take_snapshot(&mut self, execution: Execution) -> Result<Option<Snapshot>, ExecError> {
        let (tracees, monitor) = (&mut self.tracees, execution.monitor);
        let first = start(tracees, execution)?;
        let touch = first_touch::run_up_to(first, tracees, execution);
        monitor.release();
        let snapshot = touch.and_then(|it| Snapshot::take(first, it, tracees, monitor.sink()));
        tracees.kill_all();
        Ok(snapshot.ok())
    }

    fn discard_snapshot(&mut self) {
        if let Some((_, Some(snapshot))) = self.snapshot.take() {
            snapshot.discard(&mut self.tracees);
        }
    }
}

/// A changed run may use what lies on the stack, so that must not depend on the environment.
fn start(tracees: &mut Tracees, execution: Execution) -> Result<Thread, ExecError> {
    let first = tracees.start(execution.launch, execution.monitor)?;
    prepare_program(first, true).map_err(ExecError::Trace)?;
    Ok(first)
}

impl Drop for Experimenter {
    fn drop(&mut self) {
        self.discard_snapshot();
    }
}

/// An instruction behind a breakpoint.
#[derive(Clone, Copy)]
struct Watch {
    instruction: Instruction,
    first_byte: u8,
}

impl Watch {
    fn plant(thread: Thread, address: u64) -> io::Result<Self> {
        let code = code_at(thread, address)?;
        thread.patch(address, &[BREAKPOINT])?;
        Ok(Self {
            instruction: Decoder::with_ip(64, &code, address, DecoderOptions::NONE).decode(),
            first_byte: code[0],
        })
    }

    /// A stored patch may name any instruction, and a step would make a system call unseen.
    fn can_step(self) -> bool {
        use iced_x86::Mnemonic::{Int, Syscall, Sysenter};
        !matches!(self.instruction.mnemonic(), Int | Syscall | Sysenter)
    }
}

fn code_at(thread: Thread, address: u64) -> io::Result<[u8; LONGEST]> {
    let mut code = [0; LONGEST];
    thread.open_memory()?.read_at(&mut code, address)?;
    Ok(code)
}

struct PatchedRun<'a> {
    execution: Execution<'a>,
    /// These two wait until their modules have been loaded.
    pending: Option<&'a CodePatch>,
    crash: Option<&'a (String, u64)>,
    is_changed: bool,
    has_touched: bool,
    known: &'a mut HashSet<Effect>,
    /// The files that lack what this run wrote to them. It is ended if it reads one.
    unwritten: HashSet<Vec<u8>>,
    /// The instruction whose result is to be changed.
    substitution: Option<(Watch, PatchKind)>,
    /// The instruction at which the unchanged program crashes.
    landmark: Option<Watch>,
    visits: u32,
    most_visits: u32,
}

impl PatchedRun<'_> {
    fn observe(
        &mut self,
        tracees: &mut Tracees,
        thread: Thread,
        status: WaitStatus,
    ) -> io::Result<Reaction<()>> {
        match status {
            WaitStatus::SystemCall => self.system_call(thread),
            WaitStatus::Signal(libc::SIGTRAP) => self.trap(tracees, thread),
            WaitStatus::Signal(signal) if crash_signal(signal).is_some() => {
                Ok(Reaction::Finish(()))
            }
            WaitStatus::Executed => {
                plant_panic_breakpoint(thread, self.execution.modules).map(|()| Reaction::Resume)
            }
            _ => Ok(Reaction::Resume),
        }
    }

    fn system_call(&mut self, thread: Thread) -> io::Result<Reaction<()>> {
        let call = thread.registers()?;
        if !thread::is_entering(&call) {
            return Ok(Reaction::Resume);
        }
        self.has_touched = self.has_touched || touches_input(thread, &call, self.execution);
        if !self.has_touched {
            return Ok(Reaction::Resume);
        }
        if self.pending.is_some() || self.crash.is_some() {
            self.change(thread)?;
        }
        let is_allowed = match effects::reach(thread, &call) {
            Reach::Inside => true,
            _ if opens_report(thread, &call) => false,
            Reach::Outside(effect) if self.is_changed => self.known.contains(&effect),
            Reach::Outside(effect) => {
                self.known.insert(effect);
                true
            }
            Reach::Unknown => !self.is_changed,
        };
        let transfer = self
            .is_changed
            .then(|| effects::transfer(thread, &call, !self.unwritten.is_empty()))
            .flatten();
        let (rax, reaction) = match transfer {
            _ if !is_allowed => (call.rax, Reaction::Finish(())),
            Some((file, Transfer::Reads)) if self.unwritten.contains(&file) => {
                (call.rax, Reaction::Finish(()))
            }
            Some((file, Transfer::Writes(length))) => {
                self.unwritten.insert(file);
                (length, Reaction::Resume)
            }
            _ => return Ok(Reaction::Resume),
        };
        // Whatever else happens to the thread, the kernel now has no call to make for it.
        thread.set_registers(user_regs_struct {
            orig_rax: NO_CALL,
            rax,
            ..call
        })?;
        Ok(reaction)
    }

    /// Does nothing in a process that has not loaded the module.
    fn change(&mut self, thread: Thread) -> io::Result<()> {
        let space = AddressSpace::of(thread.id)?;
        let find = |name: &str, offset: u64| {
            let module =
                (self.execution.modules).of_file(space.code_files().find(|it| it.ends_with(name))?);
            let address = space
                .bias(&module)?
                .wrapping_add(module.elf.as_ref()?.base)
                .wrapping_add(offset);
            space
                .executable_at(address)
                .filter(|it| !it.is_shared())
                .map(|_| address)
        };
        let patched = (self.pending).and_then(|it| Some((it.kind, find(&it.module, it.offset)?)));
        if let Some((kind, address)) = patched {
            if (space.mappings.iter()).any(|it| it.is_shared() && it.is_writable()) {
                return Err(io::Error::other(
                    "it could change a file without a system call",
                ));
            }
            (self.pending, self.is_changed) = (None, true);
            if kind.result(0).is_some() {
                self.substitution = Some((Watch::plant(thread, address)?, kind));
            } else {
                let bytes = kind.apply(&code_at(thread, address)?);
                let bytes = bytes.ok_or_else(|| io::Error::other("the patch does not fit"))?;
                thread.open_memory()?.write_all_at(&bytes, address)?;
            }
        }
        let crash = self.crash.filter(|_| self.pending.is_none());
        if let Some(address) = crash.and_then(|(module, offset)| find(module, *offset)) {
            self.crash = None;
            if patched.is_none_or(|it| it.1 != address) {
                self.landmark = Some(Watch::plant(thread, address)?);
            }
        }
        Ok(())
    }

    /// Any trap but our own two is a crash, or the start of a panic.
    fn trap(&mut self, tracees: &mut Tracees, thread: Thread) -> io::Result<Reaction<()>> {
        let mut before = thread.registers()?;
        before.rip = before.rip.wrapping_sub(1);
        let is_here = |it: &Watch| it.instruction.ip() == before.rip;
        let substitution = self.substitution.filter(|it| is_here(&it.0));
        let Some(watch) = (substitution.map(|it| it.0)).or(self.landmark.filter(is_here)) else {
            return Ok(Reaction::Finish(()));
        };
        thread.patch(before.rip, &[watch.first_byte])?;
        thread.set_registers(before)?;
        if substitution.is_none() {
            self.visits += 1;
            if self.visits >= self.most_visits || !watch.can_step() {
                return Ok(Reaction::Suppress);
            }
        } else if !watch.can_step() {
            return Ok(Reaction::Finish(()));
        }
        thread.step(0);
        tracees.expect(thread, WaitStatus::Signal(libc::SIGTRAP))?;
        thread.patch(before.rip, &[BREAKPOINT])?;
        if let Some((_, kind)) = substitution {
            substitute(thread, before, &watch.instruction, kind)?;
        }
        Ok(Reaction::Suppress)
    }
}

/// For a thread that has just executed `instruction`, from the registers `before`.
fn substitute(
    thread: Thread,
    mut before: user_regs_struct,
    instruction: &Instruction,
    kind: PatchKind,
) -> io::Result<()> {
    let (register, new) = (instruction.op0_register(), |old| {
        kind.result(old).unwrap_or(old)
    });
    if register.is_gpr() {
        let (mut after, mask) = (thread.registers()?, u64::MAX >> (64 - 8 * register.size()));
        let result = thread::general_register(&mut after, register.full_register().number());
        *result = *result & !mask | new(*result & mask) & mask;
        return thread.set_registers(after);
    }
    let address = instruction.virtual_address(0, 0, |register, _, _| match register {
        Register::FS => Some(before.fs_base),
        _ if register.is_gpr64() => Some(*thread::general_register(&mut before, register.number())),
        _ => Some(0).filter(|_| register.is_segment_register()),
    });
    let size = instruction.memory_size().size().min(8);
    if let Some(address) = address.filter(|_| instruction.op0_kind() == OpKind::Memory) {
        let mut stored = [0; 8];
        thread
            .open_memory()?
            .read_exact_at(&mut stored[..size], address)?;
        thread.patch(
            address,
            &new(u64::from_le_bytes(stored)).to_le_bytes()[..size],
        )?;
    }
    Ok(())
}
