//! `--engine gdb`: every run is launched under a GDB that the worker keeps warm.

mod follow;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use follow::{LiveRun, THROW, catch_panics};
use nix::sys::signal::Signal;

use super::fault::{CRASH_SIGNALS, Termination};
use super::{Backend, Execution};
use crate::gdb::process::{Gdb, Installation, memory_file, path_of};
use crate::process::ExecError;
use crate::process::shell::{join, quote};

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

pub struct Live {
    pub installation: Installation,
    pub executable: PathBuf,
    pub reuse: bool,
    /// Also stops wherever a C++ exception is thrown, to remember the place.
    pub tracks_throws: bool,
    /// GDB once it has started, and the shell script through which it starts each run.
    pub warm: Option<(Gdb, File)>,
}

impl Live {
    fn start(&self, execution: Execution) -> Result<(Gdb, File), ExecError> {
        let mut command = self.installation.command()?;
        command.env("SHELL", "/bin/sh");
        let mut gdb = Gdb::start(command)?;
        gdb.set_all(SETTINGS);
        let launcher = memory_file()?;
        gdb.send(&format!(
            "set exec-wrapper /bin/sh -e {}",
            path_of(&launcher)
        ));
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
        gdb.hide_debug_files(execution.cancel)?;
        catch_panics(&mut gdb, &self.executable, execution);
        if self.tracks_throws {
            gdb.send("-gdb-set auto-solib-add on");
            gdb.send(&format!("break {THROW}"));
        }
        Ok((gdb, launcher))
    }
}

impl Backend for Live {
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        let (gdb, launcher) = self.warm.take().map_or_else(|| self.start(execution), Ok)?;
        let text = launcher_text(execution);
        (launcher
            .write_all_at(text.as_bytes(), 0)
            .and_then(|()| launcher.set_len(text.len() as u64)))
        .map_err(ExecError::Resources)?;
        let mut run = LiveRun::new(gdb, execution);
        let termination = run.follow();
        execution.monitor.release();
        self.warm = run
            .clean_up()
            .filter(|_| self.reuse && termination.is_ok())
            .map(|gdb| (gdb, launcher));
        termination
    }
}

/// A script that sets up a run and becomes the target. It keeps the target off GDB's streams, and
/// takes back what GDB adds to the environment.
fn launcher_text(execution: Execution) -> String {
    let launch = execution.launch;
    let mut steps = vec![
        format!(
            "exec <{} >{} 2>&1",
            quote(&launch.stdin),
            path_of(&execution.monitor.sink())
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
    format!("{}\nexec {}\n", steps.join("\n"), join(&launch.command))
}
