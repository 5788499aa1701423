//! Running an interestingness script. It is not traced, since it may well use a debugger itself.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::fault::Termination;
use super::{Backend, Execution};
use crate::process::launch::set_limits;
use crate::process::{ExecError, keeper};

pub struct Script;

impl Backend for Script {
    fn run(
        &mut self,
        Execution {
            launch, monitor, ..
        }: Execution,
    ) -> Result<Termination, ExecError> {
        let sink = || {
            monitor
                .sink()
                .try_clone_to_owned()
                .map_err(ExecError::Resources)
        };
        let mut command = Command::new(&launch.command[0]);
        (command
            .args(&launch.command[1..])
            .envs(launch.variables.iter().cloned()))
        .current_dir(&launch.cwd)
        .stdin(File::open(&launch.stdin).map_err(ExecError::Resources)?)
        .stdout(sink()?)
        .stderr(sink()?)
        .process_group(0);
        keeper::interpose(&mut command);
        let limit = launch.address_space_limit;
        // SAFETY: `set_limits` only makes system calls.
        unsafe { command.pre_exec(move || Ok(set_limits(limit)?)) };

        let mut keeper = command.spawn().map_err(|cause| launch.failed(cause))?;
        monitor.guard(keeper.id().cast_signed(), keeper::DISMISSAL);
        let status = keeper.wait();
        monitor.release();
        let status = status.map_err(|cause| launch.failed(cause))?;
        Ok(Termination::Exit(keeper::shell_status(status)))
    }
}
