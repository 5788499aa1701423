//! A program for another processor, run by qemu-user and watched through its GDB stub.
//!
//! unflip speaks to the stub itself, and calls in GDB only for a stack that it has not seen.

mod connection;
mod examine;
mod pattern;

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use connection::{GuestStop, StubConnection, crash_signal};
use pattern::{AddressFormat, StackPattern};

use super::fault::{Fault, FaultDetails, SurvivedFaults, Termination, Trigger};
use super::untraced::UntracedRun;
use super::{Backend, Execution};
use crate::gdb::backtrace::Backtrace;
use crate::gdb::process::{Gdb, Installation, path_of};
use crate::process::{ExecError, keeper};
use crate::util::temporary::private_folder;

const MOST_PATTERNS: usize = 256;
const CONNECT_POLL: Duration = Duration::from_micros(200);

/// The program that the emulator runs.
#[derive(Clone)]
pub struct Guest {
    pub path: PathBuf,
    /// Where its libraries are.
    pub sysroot: PathBuf,
    pub is_64_bit: bool,
    pub is_little_endian: bool,
}

pub struct Stub {
    installation: Installation,
    guest: Guest,
    warm: Option<Gdb>,
    known: Vec<(StackPattern, FaultDetails, Arc<Backtrace>)>,
}

impl Backend for Stub {
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        // A socket's path must be short, which one by way of a descriptor is.
        let folder = private_folder().map_err(ExecError::Resources)?;
        let descriptor = File::open(folder.path()).map_err(ExecError::Resources)?;
        let [socket, for_gdb] =
            ["guest", "gdb"].map(|name| format!("{}/{name}", path_of(&descriptor)));
        let mut run = UntracedRun::start(execution, &["-g".into(), socket.clone().into()])?;
        let mut guest = loop {
            match UnixStream::connect(&socket) {
                Ok(stream) => break StubConnection::new(stream),
                Err(_) if matches!(run.keeper.try_wait(), Ok(None)) => {
                    std::thread::sleep(CONNECT_POLL)
                }
                Err(_) => return run.wait().map(Termination::Exit),
            }
        };
        let process = keeper::program(&run.keeper).unwrap_or_default();
        let (mut survived, mut stop) = (SurvivedFaults::new(), guest.resume(None));
        while let GuestStop::Signal(number) = stop {
            let describe = |signal| {
                let event = Trigger::Signal(signal);
                (execution.monitor)
                    .off_the_clock(|| self.describe(&mut guest, event, &for_gdb, execution))
            };
            let fault = crash_signal(number).map(describe).transpose()?;
            // Whether the guest handles the signal shows only once it has got it.
            stop = guest.resume(Some(number));
            if let Some(mut fault) = fault {
                fault.details.process = process;
                if let Some(blamed) = survived.consider(fault, stop == GuestStop::Killed) {
                    return Ok(blamed.into());
                }
            }
        }
        run.wait().map(Termination::Exit)
    }
}

impl Stub {
    pub fn new(installation: Installation, guest: Guest) -> Self {
        Self {
            installation,
            guest,
            warm: None,
            known: Vec::new(),
        }
    }

    fn describe(
        &mut self,
        guest: &mut StubConnection,
        event: Trigger,
        socket: &str,
        execution: Execution,
    ) -> Result<Fault<Arc<Backtrace>>, ExecError> {
        let registers = guest.registers().map_err(ExecError::Stub)?;
        for (pattern, details, stack) in self
            .known
            .iter()
            .filter(|_| execution.shortcuts.cached_stacks)
        {
            if details.event == event
                && pattern
                    .matches(guest, &registers)
                    .map_err(ExecError::Stub)?
            {
                return Ok(Fault {
                    details: details.clone(),
                    stack: stack.clone(),
                });
            }
        }
        let mut gdb = self
            .warm
            .take()
            .map_or_else(|| self.start_gdb(execution), Ok)?;
        let examine =
            |gdb: &mut Gdb| examine::examine(gdb, &self.guest.path, guest.thread, event, execution);
        let seen = examine::lend(guest.stream(), &mut gdb, socket, execution.cancel, examine)?;
        self.warm = Some(gdb);

        let word = AddressFormat {
            size: if self.guest.is_64_bit { 8 } else { 4 },
            is_little_endian: self.guest.is_little_endian,
        };
        let Fault { details, stack } = &seen.fault;
        let pattern = StackPattern::learn(
            guest,
            word,
            &seen.frames,
            details.stack_pointer,
            seen.bottom,
        );
        if let Some(pattern) = pattern.map_err(ExecError::Stub)? {
            // The next run with this stack has other values in them.
            let details = FaultDetails {
                registers: Vec::new(),
                ..details.clone()
            };
            self.known.insert(0, (pattern, details, stack.clone()));
            self.known.truncate(MOST_PATTERNS);
        }
        Ok(seen.fault)
    }

    fn start_gdb(&self, execution: Execution) -> Result<Gdb, ExecError> {
        let mut command = self.installation.command()?;
        let sysroot: OsString = ["set sysroot ".as_ref(), self.guest.sysroot.as_os_str()]
            .into_iter()
            .collect();
        // As QEMU does, look in the real root for what the guest's lacks.
        command
            .arg("-iex")
            .arg(sysroot)
            .args(["-iex", "set solib-search-path /"]);
        let mut gdb = Gdb::start(command)?;
        gdb.load(&self.guest.path)?;
        gdb.hide_debug_files(execution.cancel)?;
        Ok(gdb)
    }
}
