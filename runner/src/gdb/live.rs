//! `--engine gdb`: every run is launched under a GDB that the worker keeps warm.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;

use super::live_run::{LiveRun, catch_panics};
use super::process::{Gdb, Installation, path_of};
use crate::exec::fault::{CRASH_SIGNALS, Outcome};
use crate::exec::shell::{join, quote};
use crate::exec::{ExecError, Execution};

const SETTINGS: &[&str] = &[
    // Keep every process of the run under GDB, each stopping and going on its own.
    "mi-async on",
    "non-stop on",
    "detach-on-fork off",
    "schedule-multiple on",
    "displaced-stepping off",
    "breakpoint pending on",
    "startup-with-shell on",
];

pub(crate) struct Live {
    installation: Installation,
    executable: PathBuf,
    /// GDB runs this in place of a shell. It sets up the run and becomes the target.
    launcher: PathBuf,
    launcher_text: String,
    reuse: bool,
    warm: Option<Gdb>,
}

impl Live {
    pub fn new(installation: &Installation, executable: &Path, folder: &Path, reuse: bool) -> Self {
        Self {
            installation: installation.clone(),
            executable: executable.into(),
            launcher: folder.join("launch"),
            launcher_text: String::new(),
            reuse,
            warm: None,
        }
    }

    pub fn run(&mut self, execution: Execution) -> Result<Outcome, ExecError> {
        self.write_launcher(execution)?;
        let gdb = self.warm.take().map_or_else(|| self.start(execution), Ok)?;
        let mut run = LiveRun::new(gdb, execution);
        let outcome = run.follow();
        execution.watch.release();
        self.warm = run.clean_up().filter(|_| self.reuse && outcome.is_ok());
        outcome
    }

    fn start(&self, execution: Execution) -> Result<Gdb, ExecError> {
        let mut command = self.installation.command()?;
        command.env("SHELL", &self.launcher);
        let mut gdb = Gdb::start(command)?;
        gdb.set_all(SETTINGS);
        if execution.launch.aslr {
            gdb.send("-gdb-set disable-randomization off");
        }
        gdb.send("handle all nostop noprint pass");
        gdb.send("handle SIGINT nostop noprint pass");
        gdb.send("handle SIGSTOP nostop noprint nopass");
        let crash_signals = CRASH_SIGNALS
            .iter()
            .filter(|&&signal| signal != Signal::SIGTRAP);
        gdb.send(&format!(
            "handle {} stop print pass",
            join(crash_signals.map(|signal| signal.as_str()))
        ));
        gdb.load(&self.executable)?;
        gdb.send("catch exec");
        gdb.hide_debug_files(execution.ticket)?;
        catch_panics(&mut gdb, &self.executable, execution);
        Ok(gdb)
    }

    /// The launcher keeps the target off GDB's streams, and takes back what GDB adds to its environment.
    fn write_launcher(&mut self, execution: Execution) -> Result<(), ExecError> {
        let launch = execution.launch;
        let mut steps = vec![
            format!(
                "exec <{} >{} 2>&1",
                quote(&launch.stdin),
                path_of(&execution.watch.sink())
            ),
            format!("cd {}", quote(&launch.cwd)),
            "ulimit -c 0".into(),
        ];
        steps.extend(
            launch
                .address_space_limit
                .map(|bytes| format!("ulimit -v {}", bytes >> 10)),
        );
        for name in ["SHELL", "LINES", "COLUMNS", "OLDPWD"] {
            steps.push(std::env::var_os(name).map_or_else(
                || format!("unset {name}"),
                |value| format!("export {name}={}", quote(value)),
            ));
        }
        steps.extend(
            launch
                .variables
                .iter()
                .map(|(name, value)| format!("export {name}={}", quote(value))),
        );
        let text = format!(
            "#!/bin/sh -e\n{}\nexec {}\n",
            steps.join("\n"),
            join(&launch.command)
        );
        if text != self.launcher_text {
            let file = std::fs::File::options()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o700)
                .open(&self.launcher);
            file.and_then(|mut file| file.write_all(text.as_bytes()))
                .map_err(|cause| ExecError::Scratch {
                    path: self.launcher.clone(),
                    cause,
                })?;
            self.launcher_text = text;
        }
        Ok(())
    }
}
