//! What all the workers of one target share.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use unflip_core::signature::Signature;

use super::cancel::Canceller;
use super::command_line::{self, Habits, Recovery};
use super::module::Modules;
use super::target::{self, Target};
use super::verdict::Judge;
use super::{EngineChoice, ExecError, TargetOptions, Timer, Worker, shell};
use crate::gdb;
use crate::util::sync::lock;

const UNDER_GDB: &str = "runs under GDB cannot be forked";

/// One target, ready to be run by any number of workers and sessions.
pub struct Engine {
    pub(super) target: Target,
    pub(super) judge: Judge,
    pub(super) gdb: gdb::Installation,
    pub(super) modules: Modules,
    #[cfg(tracer)]
    pub(super) names: super::tracer::Names,
    pub(super) canceller: Canceller,
    /// Runs go under live GDB, by choice or because the tracer cannot follow this target.
    uses_live_gdb: AtomicBool,
    uses_snapshot: AtomicBool,
    pub(super) has_forked: AtomicBool,
    /// The endings on which a forked run and a fresh one have agreed.
    #[cfg(tracer)]
    pub(super) checked_endings: Mutex<std::collections::HashSet<String>>,
    pub(super) sanitizer_limits_memory: AtomicBool,
    pub(super) habits: Mutex<Habits>,
    /// By hash, for the crashes whose latest run survived something first.
    recoveries: Mutex<HashMap<String, Recovery>>,
    notices: Mutex<Notices>,
}

#[derive(Default)]
struct Notices {
    all: Vec<String>,
    taken: usize,
}

impl Engine {
    /// Checks the target, and starts GDB without waiting for it to load.
    pub fn start(options: &TargetOptions) -> Result<Arc<Self>, ExecError> {
        let target = Target::check(options)?;
        let gdb = gdb::Installation {
            path: target::find_on_path("gdb".as_ref()),
            cwd: target.cwd.clone(),
        };
        let live = options.engine != EngineChoice::Auto || !cfg!(tracer);
        let expects_crashes = options.expects_crashes();
        if gdb.path.is_none() && (expects_crashes || (live && !options.script)) {
            return Err(ExecError::NoGdb);
        }
        let modules = Modules::default();
        let has_libfuzzer = || {
            modules
                .of_file(&target.program)
                .elf
                .as_ref()
                .is_some_and(|elf| elf.has_libfuzzer)
        };
        if target.reads_stdin() && !options.script && has_libfuzzer() {
            return Err(ExecError::WouldFuzz(target.program));
        }
        let has_shadow_memory = || {
            modules
                .of_file(&target.program)
                .elf
                .as_ref()
                .is_some_and(|elf| elf.has_shadow_memory)
        };
        let sanitizer_limits_memory = options.memory_limit.is_some() && has_shadow_memory();
        let engine = Self {
            judge: Judge::new(options)?,
            modules,
            #[cfg(tracer)]
            names: super::tracer::Names::new(gdb.clone()),
            canceller: Canceller::default(),
            uses_live_gdb: live.into(),
            uses_snapshot: options.snapshot.into(),
            has_forked: false.into(),
            #[cfg(tracer)]
            checked_endings: Mutex::default(),
            sanitizer_limits_memory: sanitizer_limits_memory.into(),
            habits: Mutex::default(),
            recoveries: Mutex::default(),
            notices: Mutex::default(),
            target,
            gdb,
        };
        #[cfg(tracer)]
        if expects_crashes && !live {
            engine.names.warm_up(engine.target.executable())?;
        }
        if live {
            engine.give_up_snapshot(UNDER_GDB);
        }
        Ok(Arc::new(engine))
    }

    /// A worker whose candidates are named `input_name`. Make, use and drop it on one thread.
    pub fn worker(self: &Arc<Self>, input_name: &OsStr) -> Result<Worker, ExecError> {
        Worker::new(self.clone(), input_name)
    }

    /// The time limit for a new session.
    pub fn timer(&self) -> Timer {
        Timer::new(&self.target.options)
    }

    /// How many workers may exist at once.
    pub fn max_workers(&self) -> usize {
        if self.target.input_path.is_some() {
            1
        } else {
            usize::MAX
        }
    }

    /// The program's absolute path.
    pub fn program(&self) -> &Path {
        &self.target.program
    }

    /// The program and its arguments as they were given, `@@` and all, quoted for a shell.
    pub fn command(&self) -> String {
        let arguments = self.target.options.command[1..].iter().map(Path::new);
        shell::join([self.program()].into_iter().chain(arguments))
    }

    /// A shell command that runs the target on `input`.
    pub fn command_line(&self, input: &Path) -> String {
        command_line::plain(&self.target, input, *lock(&self.habits))
    }

    /// A shell command that reproduces the crash under GDB. Ask after the crash has been seen.
    pub fn gdb_command_line(&self, input: &Path, crash: &Signature) -> String {
        let recovery = lock(&self.recoveries).get(&crash.hash).copied();
        command_line::under_gdb(&self.target, input, *lock(&self.habits), recovery)
    }

    pub(super) fn remember_recovery(&self, crash: &Signature, recovery: Option<Recovery>) {
        let mut recoveries = lock(&self.recoveries);
        match recovery {
            Some(recovery) => recoveries.insert(crash.hash.clone(), recovery),
            None => recoveries.remove(&crash.hash),
        };
    }

    /// Ends the runs in flight, which return [`ExecError::Cancelled`]. Later runs work again.
    pub fn cancel(&self) {
        self.canceller.cancel();
    }

    /// What the user should be told. Each notice is handed out once.
    pub fn take_notices(&self) -> Vec<String> {
        let mut notices = lock(&self.notices);
        let count = notices.all.len();
        let taken = std::mem::replace(&mut notices.taken, count);
        notices.all[taken..].to_vec()
    }

    /// Whether any run came from a snapshot, so that what was found must be checked afresh.
    pub fn has_forked(&self) -> bool {
        self.has_forked.load(Ordering::Relaxed)
    }

    /// Has every later run start afresh, and tells the user why.
    pub fn give_up_snapshot(&self, reason: &str) {
        if self.uses_snapshot.swap(false, Ordering::Relaxed) {
            self.notify(format!(
                "--snapshot is off, since {reason}; every run now starts afresh"
            ));
        }
    }

    /// Whether the search's runs are forked from a snapshot.
    pub fn uses_snapshot(&self) -> bool {
        self.uses_snapshot.load(Ordering::Relaxed)
    }

    pub(super) fn switch_to_live_gdb(&self) {
        self.uses_live_gdb.store(true, Ordering::Relaxed);
        self.notify("the target is not x86-64 code, so every run goes under GDB, which is slower");
        self.give_up_snapshot(UNDER_GDB);
    }

    pub(super) fn notify(&self, notice: impl Into<String>) {
        let (notice, mut notices) = (notice.into(), lock(&self.notices));
        if !notices.all.contains(&notice) {
            notices.all.push(notice);
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.uses_live_gdb.load(Ordering::Relaxed)
    }
}
