//! Running with no debugger: an interestingness script, which may use one itself, and a check for
//! leaks, which LeakSanitizer cannot make under one.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use nix::sys::signal::kill;
use nix::unistd::Pid;

use super::fault::Termination;
use super::{Backend, Execution};
use crate::process::launch::set_limits;
use crate::process::{ExecError, keeper};

pub struct Untraced;

impl Backend for Untraced {
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        UntracedRun::start(execution, &[])?
            .wait()
            .map(Termination::Exit)
    }
}

/// A run under its keeper. It is killed if it is dropped.
pub(super) struct UntracedRun<'a> {
    pub keeper: Child,
    execution: Execution<'a>,
}

impl<'a> UntracedRun<'a> {
    /// `options` go before the launch's own arguments.
    pub fn start(execution: Execution<'a>, options: &[OsString]) -> Result<Self, ExecError> {
        let Execution {
            launch, monitor, ..
        } = execution;
        let sink = || (monitor.sink().try_clone_to_owned()).map_err(ExecError::Resources);
        let mut command = Command::new(&launch.command[0]);
        (command.args(options).args(&launch.command[1..]))
            .envs(launch.variables.iter().cloned())
            .current_dir(&launch.cwd)
            .stdin(File::open(&launch.stdin).map_err(ExecError::Resources)?)
            .stdout(sink()?)
            .stderr(sink()?)
            .process_group(0);
        keeper::interpose(&mut command);
        let (limit, aslr) = (launch.address_space_limit, launch.aslr);
        // SAFETY: `set_limits` only makes system calls.
        unsafe { command.pre_exec(move || Ok(set_limits(limit, aslr)?)) };

        let keeper = command.spawn().map_err(|cause| launch.failed(cause))?;
        monitor.guard(keeper.id().cast_signed(), keeper::DISMISSAL);
        Ok(Self { keeper, execution })
    }

    /// Gives the exit status.
    pub fn wait(&mut self) -> Result<i32, ExecError> {
        let status = self.keeper.wait();
        self.execution.monitor.release();
        (status.map(keeper::shell_status)).map_err(|cause| self.execution.launch.failed(cause))
    }
}

impl Drop for UntracedRun<'_> {
    fn drop(&mut self) {
        if let Ok(None) = self.keeper.try_wait() {
            let _ = kill(
                Pid::from_raw(self.keeper.id().cast_signed()),
                keeper::DISMISSAL,
            );
        }
        let _ = self.wait();
    }
}
