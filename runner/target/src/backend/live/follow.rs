//! Following one run under live GDB until it crashes or its first process ends.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::backend::Execution;
use crate::backend::fault::{
    CRASH_SIGNALS, Fault, FaultDetails, ProcessStatus, SurvivedFaults, Termination, Trigger,
    has_address,
};
use crate::gdb::backtrace::{self, Backtrace, SkippedFrames, StackContext};
use crate::gdb::mi::MiValue;
use crate::gdb::process::{Gdb, POLL, silent};
use crate::gdb::registers;
use crate::process::ExecError;
use crate::process::address_space::AddressSpace;
use crate::process::panic_site::RAISE;
use crate::process::tableless::{self, Position};

/// How long GDB may take to notice that a process has been killed.
const CLEANING_UP: Duration = Duration::from_secs(10);

/// The function that every C++ `throw` of a new exception calls.
pub(super) const THROW: &str = "__cxa_throw";

pub(super) struct LiveRun<'a> {
    gdb: Gdb,
    execution: Execution<'a>,
    /// The ids of the living processes, by GDB's name for each.
    processes: HashMap<String, i32>,
    first: Option<i32>,
    survived: SurvivedFaults<Arc<Backtrace>>,
    last_throw: Option<Arc<Backtrace>>,
    catches_exits: bool,
    /// After a fork or an exec, GDB does not reliably find its way back to the first program.
    changed_program: bool,
}

/// The selected thread, by the kernel's id.
struct Stopped {
    thread: i32,
    space: AddressSpace,
    stack: Backtrace,
    interrupted: Vec<u64>,
}

/// Sets a breakpoint where Rust's panics begin, if the program has such a place.
pub(super) fn catch_panics(gdb: &mut Gdb, program: &Path, execution: Execution) {
    if let Some(elf) = &execution.modules.of_file(program).elf
        && let Some(panic) = &elf.rust_panic
    {
        if panic.symbol == RAISE {
            gdb.send("-gdb-set auto-solib-add on");
        }
        gdb.send(&format!("break {}", panic.symbol));
    }
}

impl<'a> LiveRun<'a> {
    pub fn new(mut gdb: Gdb, execution: Execution<'a>) -> Self {
        gdb.forget_events();
        Self {
            gdb,
            execution,
            processes: HashMap::new(),
            first: None,
            survived: SurvivedFaults::new(),
            last_throw: None,
            catches_exits: false,
            changed_program: false,
        }
    }

    pub fn follow(&mut self) -> Result<Termination, ExecError> {
        if let Err(refusal) = self.gdb.try_ask("-exec-run", self.execution.cancel)? {
            // GDB's child reports this as an ordinary exit.
            let denied = self.gdb.last_words.contains("ptrace");
            return Err(if denied {
                ExecError::PtraceDenied
            } else {
                ExecError::Gdb(refusal)
            });
        }
        while !self.execution.monitor.has_timed_out() {
            let Some((class, fields)) = self.gdb.next_event(POLL, self.execution.cancel)? else {
                continue;
            };
            let ended = self.track(&class, &fields);
            let termination = match (class.as_str(), ended) {
                (_, Some(process)) => self.ended(process, &fields)?,
                ("stopped", _) => self
                    .execution
                    .monitor
                    .off_the_clock(|| self.stopped(&fields))?,
                _ => None,
            };
            if let Some(termination) = termination {
                return Ok(termination);
            }
        }
        Ok(Termination::Exit(128 + Signal::SIGKILL as i32))
    }

    /// Ends the run's processes, and hands GDB back if it is fit for another run. If it is not,
    /// they die with it.
    pub fn clean_up(mut self) -> Option<Gdb> {
        if !self.changed_program && !self.processes.is_empty() {
            self.gdb.send("kill");
        }
        while !self.changed_program && !self.processes.is_empty() {
            let (class, fields) = self
                .gdb
                .next_event(CLEANING_UP, self.execution.cancel)
                .ok()??;
            self.track(&class, &fields);
        }
        if self.catches_exits {
            self.gdb.send("delete $bpnum");
        }
        (!self.changed_program).then_some(self.gdb)
    }

    /// Keeps the list of processes up to date. Returns the process that has ended, if one has.
    fn track(&mut self, class: &str, fields: &MiValue) -> Option<i32> {
        let name = fields.text("id")?;
        if class == "library-loaded" {
            self.execution.modules.note_loaded([name.as_ref()]);
        }
        if class == "thread-group-started" {
            let process = i32::try_from(fields.number("pid")?)
                .ok()
                .filter(|&id| id > 1)?;
            self.processes.insert(name.into(), process);
            if self.first.is_none() {
                self.first = Some(process);
                self.execution.monitor.guard(process, Signal::SIGKILL);
            }
            self.changed_program |= self.first != Some(process);
        }
        if class == "thread-group-exited" {
            self.processes.remove(name)
        } else {
            None
        }
    }

    fn ended(&mut self, process: i32, fields: &MiValue) -> Result<Option<Termination>, ExecError> {
        let status = fields
            .text("exit-code")
            .and_then(|code| i32::from_str_radix(code, 8).ok());
        let panic = self.survived.exited(process, status.unwrap_or_default());
        if panic.is_some() || self.first != Some(process) {
            return Ok(panic.map(Into::into));
        }
        self.execution.monitor.release();
        Ok(Some(Termination::Exit(
            status.map_or_else(|| self.killing_signal(), Ok)?,
        )))
    }

    /// GDB names the signal that killed a process in a later event. Returns a shell's status for it.
    fn killing_signal(&mut self) -> Result<i32, ExecError> {
        loop {
            let (class, fields) = self
                .gdb
                .next_event(CLEANING_UP, self.execution.cancel)?
                .ok_or_else(silent)?;
            self.track(&class, &fields);
            if fields.text("reason") == Some("exited-signalled") {
                let name = fields.text("signal-name").unwrap_or_default();
                let real_time = || name.trim_start_matches("SIG").parse().unwrap_or_default();
                return Ok(128
                    + name
                        .parse::<Signal>()
                        .map_or_else(|_| real_time(), |signal| signal as i32));
            }
        }
    }

    fn stopped(&mut self, fields: &MiValue) -> Result<Option<Termination>, ExecError> {
        let Some(thread) = fields.text("thread-id") else {
            return Ok(None);
        };
        match self.examine(thread, fields) {
            // Another thread ended the process while we looked at this one.
            Err(ExecError::Gdb(_) | ExecError::Trace(_))
                if self.system_thread(thread)?.is_none() =>
            {
                Ok(None)
            }
            result => result,
        }
    }

    fn examine(
        &mut self,
        thread: &str,
        fields: &MiValue,
    ) -> Result<Option<Termination>, ExecError> {
        self.gdb
            .ask(&format!("-thread-select {thread}"), self.execution.cancel)?;
        let signal = CRASH_SIGNALS
            .into_iter()
            .find(|signal| fields.text("signal-name") == Some(signal.as_str()));
        let function = fields
            .get("frame")
            .and_then(|frame| frame.text("func"))
            .unwrap_or_default()
            .trim_start_matches("__cxxabiv1::");
        let termination = match (fields.text("reason"), signal) {
            (Some("signal-received"), Some(signal)) => {
                self.faulted(thread, Trigger::Signal(signal))?
            }
            (Some("breakpoint-hit"), _) if function.starts_with(THROW) => {
                // A call through a stub stops twice, and the second stop has the whole stack.
                self.last_throw = Some(Arc::new(self.read_stack(thread)?.stack));
                None
            }
            (Some("breakpoint-hit"), _) => self.faulted(thread, Trigger::Panic)?,
            (Some("syscall-entry"), _) => {
                let Stopped {
                    thread,
                    interrupted,
                    ..
                } = self.read_stack(thread)?;
                self.survived.exiting(thread, &interrupted).map(Into::into)
            }
            (Some("exec"), _) => {
                self.changed_program = true;
                let program = Path::new(fields.text("new-exec").unwrap_or_default());
                self.execution.modules.note_loaded([program]);
                catch_panics(&mut self.gdb, program, self.execution);
                None
            }
            _ => None,
        };
        if termination.is_none() {
            // GDB keeps SIGTRAP for itself unless it is told to deliver it.
            let deliver_trap = signal == Some(Signal::SIGTRAP);
            self.gdb.send(&if deliver_trap {
                "signal SIGTRAP &".into()
            } else {
                format!("-exec-continue --thread {thread}")
            });
        }
        Ok(termination)
    }

    fn faulted(&mut self, thread: &str, event: Trigger) -> Result<Option<Termination>, ExecError> {
        let (fault, fatal) = self.capture(thread, event)?;
        if !fatal && event != Trigger::Panic && !self.catches_exits {
            self.gdb
                .ask("catch syscall exit_group", self.execution.cancel)?;
            self.catches_exits = true;
        }
        Ok(self.survived.consider(fault, fatal).map(Into::into))
    }

    /// Describes the selected thread, and says whether its process would die of the event.
    fn capture(
        &mut self,
        thread: &str,
        event: Trigger,
    ) -> Result<(Fault<Arc<Backtrace>>, bool), ExecError> {
        let Stopped {
            thread,
            space,
            stack,
            interrupted,
        } = self.read_stack(thread)?;
        let status = ProcessStatus::of(thread).map_err(ExecError::Trace)?;
        let stack_pointer = self.evaluate("$sp")?;
        let address = match event {
            Trigger::Signal(_) if has_address(self.evaluate("$_siginfo.si_code")? as i32) => {
                Some(self.evaluate("$_siginfo._sifields._sigfault.si_addr")?)
            }
            _ => None,
        };
        let details = FaultDetails {
            is_handled: false,
            event,
            process: status.process,
            thread,
            in_child: self.first != Some(status.process),
            pc: self.evaluate("$pc")?,
            stack_pointer,
            address,
            stack_exhausted: event == Trigger::Signal(Signal::SIGSEGV)
                && address.is_some_and(|address| space.is_past_stack_end(address, stack_pointer)),
            registers: registers::general(&mut self.gdb, self.execution.cancel)?,
            space: Some(space.into()),
            interrupted,
            last_throw: self.last_throw.clone(),
            survived_before: None,
        };
        Ok((
            Fault {
                details,
                stack: Arc::new(stack),
            },
            status.dies_of(event),
        ))
    }

    fn read_stack(&mut self, thread: &str) -> Result<Stopped, ExecError> {
        let Execution {
            modules, cancel, ..
        } = self.execution;
        let thread = self
            .system_thread(thread)?
            .ok_or_else(|| ExecError::Gdb("it lost a thread".into()))?;
        let space = AddressSpace::of(thread).map_err(ExecError::Trace)?;
        if self.changed_program {
            // GDB read this program while the system's debug files were hidden from it.
            self.gdb
                .send_with_debug_files(&format!("symbol-file /proc/{thread}/exe"));
        }
        let top = self.gdb.ask("-stack-info-frame", cancel)?;
        let pc = top
            .get("frame")
            .and_then(|it| it.number("addr"))
            .unwrap_or_default();
        let mut skipped = None;
        if tableless::applies(pc, &space, modules) {
            let top = Position {
                pc,
                stack_pointer: self.evaluate("$rsp")?,
                frame_pointer: self.evaluate("$rbp")?,
            };
            if let Some((places, caller)) = tableless::skip(thread, top, &space, modules) {
                self.move_to(caller)?;
                skipped = Some((
                    top,
                    SkippedFrames {
                        places,
                        pc: Some(pc),
                    },
                ));
            }
        }
        let reading = StackContext {
            space: &space,
            modules,
            skipped: skipped.as_ref().map(|(_, it)| it),
            cancel,
        };
        let (stack, interrupted) = backtrace::read(&mut self.gdb, reading)?;
        if let Some((top, _)) = skipped {
            self.move_to(top)?;
        }
        Ok(Stopped {
            thread,
            space,
            stack,
            interrupted,
        })
    }

    /// The kernel's id for one of GDB's threads, unless it is gone.
    fn system_thread(&mut self, thread: &str) -> Result<Option<i32>, ExecError> {
        let reply = self
            .gdb
            .try_ask(&format!("-thread-info {thread}"), self.execution.cancel)?;
        Ok(reply.ok().and_then(|(answer, _)| {
            let listed = answer.get("threads")?.items().next()?;
            listed
                .text("target-id")?
                .rsplit([' ', '.'])
                .next()?
                .trim_end_matches(')')
                .parse()
                .ok()
        }))
    }

    fn evaluate(&mut self, expression: &str) -> Result<u64, ExecError> {
        registers::evaluate(&mut self.gdb, expression, self.execution.cancel)
    }

    /// Sets the registers that unwinding starts from.
    fn move_to(&mut self, position: Position) -> Result<(), ExecError> {
        let Position {
            pc,
            stack_pointer,
            frame_pointer,
        } = position;
        self.evaluate(&format!(
            "($rbp = {frame_pointer:#x}, $rsp = {stack_pointer:#x}, $rip = {pc:#x})"
        ))
        .map(drop)
    }
}
