//! Running an interestingness script. It is not traced, since it may well use a debugger itself.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::fault::Outcome;
use super::launch::{Launch, set_limits};
use super::watch::Watch;
use super::{ExecError, keeper};

pub(super) fn run(launch: &Launch, watch: &Watch) -> Result<Outcome, ExecError> {
    let sink = || {
        watch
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
    watch.guard(keeper.id().cast_signed(), keeper::DISMISSAL);
    let status = keeper.wait();
    watch.release();
    let status = status.map_err(|cause| launch.failed(cause))?;
    Ok(Outcome::Exit(keeper::shell_status(status)))
}
