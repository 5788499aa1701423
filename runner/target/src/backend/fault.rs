//! What a backend observes, and which of a run's faults is to blame for its end.
//!
//! A program may recover from a signal or a panic, so such a fault is only remembered at first. It
//! is blamed if the process then dies of it: inside the signal's handler, or with the status of a
//! panic.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use nix::sys::signal::Signal;
use unflip_core::signature::Register;

use crate::gdb::backtrace::Backtrace;
use crate::process::address_space::{AddressSpace, read_proc};
use crate::process::module::CodeAddress;

/// The signals that mean a bug. Death by any other is reported as an exit status.
pub const CRASH_SIGNALS: [Signal; 7] = [
    Signal::SIGSEGV,
    Signal::SIGBUS,
    Signal::SIGILL,
    Signal::SIGFPE,
    Signal::SIGABRT,
    Signal::SIGTRAP,
    Signal::SIGSYS,
];

pub fn crash_signal(number: i32) -> Option<Signal> {
    CRASH_SIGNALS.into_iter().find(|&it| it as i32 == number)
}

/// How a Rust program exits once a panic has unwound its main thread.
pub const PANIC_STATUS: i32 = 101;

/// How a run ended, with the stack of any fault in the form `S`.
pub enum Termination<S = Arc<Backtrace>> {
    Fault(Box<Fault<S>>),
    Exit(i32),
    /// It ran out of time, with its threads here.
    Hang(Vec<Samples>),
    /// Of the memory that this process held at its end, most was allocated by this stack.
    Allocator(i32, Vec<CodeAddress>),
}

impl<S> From<Fault<S>> for Termination<S> {
    fn from(fault: Fault<S>) -> Self {
        Self::Fault(Box::new(fault))
    }
}

/// The stacks that one thread was seen with, innermost frame first.
pub struct Samples {
    /// The different places at which the stacks part.
    pub inner: Vec<CodeAddress>,
    /// The frames below, which all of them have.
    pub outer: Vec<CodeAddress>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trigger {
    Signal(Signal),
    Panic,
}

#[derive(Clone)]
pub struct Fault<S> {
    pub details: FaultDetails,
    pub stack: S,
}

/// All about a fault but its stack.
#[derive(Clone)]
pub struct FaultDetails {
    pub event: Trigger,
    pub process: i32,
    pub thread: i32,
    /// Whether the process is a descendant of the run's first.
    pub in_child: bool,
    /// Whether the signal's handler ended the process with an exit.
    pub is_handled: bool,
    pub pc: u64,
    pub stack_pointer: u64,
    pub address: Option<u64>,
    pub stack_exhausted: bool,
    pub registers: Vec<Register>,
    pub space: Option<Arc<AddressSpace>>,
    /// Where the thread was when each signal that it is still handling arrived.
    pub interrupted: Vec<u64>,
    /// Where the process last threw a C++ exception, in a run that keeps track.
    pub last_throw: Option<Arc<Backtrace>>,
    /// If the run survived anything that a debugger stops at, how often that was this same event.
    pub survived_before: Option<u32>,
}

impl FaultDetails {
    /// With only what every backend knows at once.
    pub fn new(event: Trigger, process: i32, thread: i32, pc: u64, stack_pointer: u64) -> Self {
        Self {
            event,
            process,
            thread,
            pc,
            stack_pointer,
            in_child: false,
            is_handled: false,
            address: None,
            stack_exhausted: false,
            registers: Vec::new(),
            space: None,
            interrupted: Vec::new(),
            last_throw: None,
            survived_before: None,
        }
    }
}

/// The faults that each process has so far survived.
pub struct SurvivedFaults<S> {
    signals: HashMap<i32, Fault<S>>,
    panics: HashMap<i32, Fault<S>>,
    counts: HashMap<Trigger, u32>,
    survived_any: bool,
}

impl<S> SurvivedFaults<S> {
    pub(crate) fn new() -> Self {
        Self {
            signals: HashMap::new(),
            panics: HashMap::new(),
            counts: HashMap::new(),
            survived_any: false,
        }
    }

    /// Takes note of a signal that is no crash.
    pub fn pass(&mut self, signal: i32) {
        use libc::{SIGALRM, SIGCHLD, SIGPROF, SIGSTOP, SIGURG, SIGVTALRM, SIGWINCH};
        // GDB lets these go by, or never sees them.
        self.survived_any |= ![
            SIGALRM, SIGCHLD, SIGPROF, SIGSTOP, SIGURG, SIGVTALRM, SIGWINCH,
        ]
        .contains(&signal);
    }

    /// Takes in a fault, and returns the one to blame if this is the end of the process.
    pub fn consider(&mut self, mut fault: Fault<S>, fatal: bool) -> Option<Fault<S>> {
        let count = self.counts.entry(fault.details.event).or_default();
        fault.details.survived_before =
            std::mem::replace(&mut self.survived_any, true).then_some(*count);
        *count = count.saturating_add(1);

        let FaultDetails {
            process,
            thread,
            pc,
            stack_pointer,
            ..
        } = fault.details;
        if fault.details.event == Trigger::Panic {
            // A later panic in another thread most often only reports that the first has died.
            if self
                .panics
                .get(&process)
                .is_none_or(|first| first.details.thread == thread)
            {
                self.panics.insert(process, fault);
            }
            return None;
        }
        let cause = self.signals.remove(&process).filter(|earlier| {
            let raised_again =
                fatal && (earlier.details.pc, earlier.details.stack_pointer) == (pc, stack_pointer);
            raised_again || fault.details.interrupted.contains(&earlier.details.pc)
        });
        let fault = cause.unwrap_or(fault);
        if fatal {
            return Some(fault);
        }
        self.signals.insert(process, fault);
        None
    }

    /// A thread is about to exit while handling signals that arrived at `interrupted`.
    pub fn exiting(&mut self, thread: i32, interrupted: &[u64]) -> Option<Fault<S>> {
        let mut unhandled = self.signals.extract_if(|_, fault| {
            fault.details.thread == thread && interrupted.contains(&fault.details.pc)
        });
        let (_, mut fault) = unhandled.next()?;
        fault.details.is_handled = true;
        Some(fault)
    }

    /// A process has exited.
    pub fn exited(&mut self, process: i32, status: i32) -> Option<Fault<S>> {
        self.signals.remove(&process);
        (self.panics.remove(&process)).filter(|_| status == PANIC_STATUS)
    }
}

/// What the kernel knows about a thread's process.
pub struct ProcessStatus {
    pub process: i32,
    /// A bit for each signal.
    caught: u64,
    ignored: u64,
}

impl ProcessStatus {
    pub fn of(thread: i32) -> io::Result<Self> {
        let text = read_proc(thread, "status")?;
        let text = String::from_utf8_lossy(&text);
        let field = |name| text.split_once(name)?.1.split_ascii_whitespace().next();
        let mask = |name| u64::from_str_radix(field(name)?, 16).ok();
        let parse = || {
            Some(Self {
                process: field("\nTgid:")?.parse().ok()?,
                caught: mask("\nSigCgt:")?,
                ignored: mask("\nSigIgn:")?,
            })
        };
        parse().ok_or_else(|| io::Error::other("its status under /proc cannot be read"))
    }

    pub fn catches(&self, signal: i32) -> bool {
        self.caught & 1 << (signal - 1) != 0
    }

    pub fn dies_of(&self, event: Trigger) -> bool {
        matches!(event, Trigger::Signal(signal) if (self.caught | self.ignored) & 1 << (signal as i32 - 1) == 0)
    }
}

/// Whether a signal comes with the address that the processor could not use. One that a program
/// sent does not, and nor does a general protection fault.
pub fn has_address(signal_code: i32) -> bool {
    signal_code > 0 && signal_code != libc::SI_KERNEL
}
