//! What all the workers of one target share. Each part owns its state.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use unflip_core::signature::Crash;

use super::backends::{BackendKind, Backends, UNDER_GDB};
use super::build::Build;
use super::crowd::Crowd;
use super::forking::Forking;
use super::launcher::Launcher;
use super::notices::Notices;
use super::program::Program;
use super::reproducer::{self, Reproducer};
use super::signer::Signer;
use super::{Digests, TargetOptions, Timer, sources};
use crate::backend::tracing::Tracing;
use crate::gdb::index;
use crate::process::module::Modules;
use crate::process::{ExecError, shell};
use crate::util::sync::lock;

/// One target, ready to be run by any number of workers and sessions.
pub struct Engine {
    pub(super) program: Program,
    pub(super) signer: Signer,
    pub(super) modules: Modules,
    pub build: Build,
    pub(super) backends: Backends,
    pub(super) launcher: Launcher,
    pub forking: Forking,
    pub(super) reproducer: Mutex<Reproducer>,
    pub notices: Notices,
    pub(super) crowd: Arc<Crowd>,
    pub(super) began: SystemTime,
}

impl Engine {
    /// Checks the target, and starts GDB without waiting for it to load.
    pub fn start(options: &TargetOptions) -> Result<Arc<Self>, ExecError> {
        Self::start_among(options, Arc::default())
    }

    /// The same program with other `options`. Its runs may disturb those of this engine.
    pub fn start_variant(&self, options: &TargetOptions) -> Result<Arc<Self>, ExecError> {
        Self::start_among(options, self.crowd.clone())
    }

    fn start_among(options: &TargetOptions, crowd: Arc<Crowd>) -> Result<Arc<Self>, ExecError> {
        let program = Program::check(options)?;
        let (backends, modules) = (Backends::choose(&program)?, Modules::default());
        let module = modules.of_file(&program.path);
        let elf = module.elf.as_ref();
        if program.reads_stdin() && !options.script && elf.is_some_and(|elf| elf.has_libfuzzer) {
            return Err(ExecError::WouldFuzz(program.path));
        }
        let engine = Self {
            signer: Signer::new(options)?,
            build: Build::of(&program)?,
            launcher: Launcher::new(elf),
            forking: Forking::new(options),
            reproducer: Mutex::default(),
            notices: Notices::default(),
            began: SystemTime::now(),
            crowd,
            program,
            backends,
            modules,
        };
        if engine.backends.usual() != BackendKind::Tracer {
            engine.give_up_snapshot(UNDER_GDB);
        }
        Ok(Arc::new(engine))
    }

    /// `None` unless the target is one that the tracer runs.
    pub fn tracing(&self) -> Option<&dyn Tracing> {
        self.backends.usual_tracing()
    }

    pub fn options(&self) -> &TargetOptions {
        &self.program.options
    }

    /// For a program so large that its first crash will be a while in coming: what to tell the user.
    pub fn reason_to_wait(&self) -> Option<String> {
        let size = index::large_size(self.program.executable())
            .filter(|_| self.options().expects_crashes())?;
        Some(format!(
            "GDB is reading the program's symbols ({size} MiB); that is quicker the next time"
        ))
    }

    /// The time limit for a new session.
    pub fn timer(&self) -> Timer {
        Timer::new(&self.program.options)
    }

    /// How many workers are of use at once. It falls to one if runs prove to disturb one another.
    pub fn max_workers(&self) -> usize {
        match self.program.input_path.is_some() || self.crowd.is_disturbed() {
            true => 1,
            false => usize::MAX,
        }
    }

    /// The program's absolute path.
    pub fn program(&self) -> &Path {
        &self.program.path
    }

    /// Whether the target's code is in scripts or classes.
    pub(super) fn is_interpreted(&self) -> bool {
        let is_script = self.program.interpreter.is_some();
        is_script
            || self
                .build
                .paths(&Digests::new())
                .iter()
                .any(|it| sources::is_code(it) || sources::is_interpreters(it))
    }

    /// The program and its arguments as they were given, `@@` and all, quoted for a shell.
    pub fn command(&self) -> String {
        let arguments = self.program.options.command[1..].iter().map(Path::new);
        shell::join([self.program()].into_iter().chain(arguments))
    }

    /// A shell command that runs the target on `input`.
    pub fn command_line(&self, input: &Path) -> String {
        reproducer::plain(&self.program, input, &lock(&self.reproducer))
    }

    /// A shell command that reproduces the crash under GDB. Ask after the crash has been seen.
    pub fn gdb_command_line(&self, input: &Path, crash: &Crash) -> String {
        reproducer::under_gdb(&self.program, input, &lock(&self.reproducer), crash)
    }

    /// The same for another machine, to be run in a folder that holds the build and a file called
    /// `name`. A program in the folder `unshared` is taken to be there too.
    pub fn portable_command_line(&self, name: &str, unshared: &Path, crash: &Crash) -> String {
        let (program, input) = self.program.portable(name, unshared);
        reproducer::under_gdb(&program, &input, &lock(&self.reproducer), crash)
    }

    /// The flags, `--` and command that have unflip run this target there.
    pub fn portable_arguments(&self, unshared: &Path) -> String {
        reproducer::unflip_arguments(&self.program.portable("", unshared).0)
    }

    /// Has every later run start afresh. A user who asked for snapshots is told why.
    pub fn give_up_snapshot(&self, reason: &str) {
        if self.forking.turn_off() && self.forking.is_asked_for() {
            self.notices.add(format!(
                "--snapshot is off, since {reason}; every run now starts afresh"
            ));
        }
    }
}
