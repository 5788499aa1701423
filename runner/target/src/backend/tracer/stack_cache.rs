//! GDB's answer for each fingerprint, asked for once.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::thread::{self, JoinHandle};

use super::core_file::Core;
use super::unwind::Fingerprint;
use crate::backend::Execution;
use crate::backend::fault::{Fault, Termination};
use crate::gdb::backtrace::{Backtrace, StackContext};
use crate::gdb::post_mortem::PostMortem;
use crate::gdb::process::Installation;
use crate::process::module::{CodeAddress, Modules};
use crate::process::{Cancel, ExecError};
use crate::util::sync::lock;

/// A target with endless different stacks must not fill the memory.
const MOST_REMEMBERED: usize = 2048;
/// How many core files may wait for GDB, each with a thread.
const MOST_WAITING: usize = 16;

/// A stack as the tracer found it.
pub(super) enum CapturedStack {
    /// Only its registers are known. It stays intact for as long as a handler runs above it.
    Unread(Box<libc::user_regs_struct>),
    Cached(Arc<Backtrace>),
    /// GDB must look at the core. Its answer may be cached under the fingerprint, if any.
    New(Box<Core>, Option<Fingerprint>),
    /// The same, but the run does not wait for GDB, and names these frames itself.
    Provisional(Box<Core>, Fingerprint, Vec<CodeAddress>),
}

/// Shared by the tracers of one target.
pub struct StackCache {
    examiner: Arc<Examiner>,
    provisional: Backtraces,
    /// The threads that have GDB work in the background, and the flag that ends them.
    background: Mutex<Vec<JoinHandle<()>>>,
    is_dropped: Arc<AtomicBool>,
}

struct Examiner {
    known: Backtraces,
    gdb: Mutex<PostMortem>,
}

#[derive(Default)]
struct Backtraces(Mutex<HashMap<Fingerprint, Arc<Backtrace>>>);

impl StackCache {
    pub fn new(gdb: Installation) -> Self {
        Self {
            examiner: Arc::new(Examiner {
                known: Backtraces::default(),
                gdb: Mutex::new(PostMortem::new(gdb)),
            }),
            provisional: Backtraces::default(),
            background: Mutex::default(),
            is_dropped: Arc::default(),
        }
    }

    pub(super) fn warm_up(&self, executable: &Path) -> Result<(), ExecError> {
        lock(&self.examiner.gdb).start()?;
        let executable = (executable.canonicalize()).unwrap_or_else(|_| executable.into());
        // A failure here comes again, and is reported, at the first crash.
        self.in_background(move |examiner, cancel| {
            drop((examiner.gdb(cancel)).and_then(|mut gdb| gdb.warm_up(&executable, cancel)));
        })
    }

    pub(super) fn has_gdb_answered(&self) -> bool {
        !lock(&self.examiner.known.0).is_empty()
    }

    /// How many jobs GDB has yet to finish in the background.
    pub(super) fn backlog(&self) -> usize {
        let mut threads = lock(&self.background);
        threads.retain(|it| !it.is_finished());
        threads.len()
    }

    pub(super) fn get(&self, key: &Fingerprint, is_provisional: bool) -> Option<Arc<Backtrace>> {
        match is_provisional {
            true => self.provisional.get(key),
            false => self.examiner.known.get(key),
        }
    }

    pub(super) fn name(
        &self,
        termination: Termination<CapturedStack>,
        execution: Execution,
    ) -> Result<Termination, ExecError> {
        Ok(match termination {
            Termination::Exit(status) => Termination::Exit(status),
            Termination::Hang(threads) => Termination::Hang(threads),
            Termination::Allocator(process, stack) => Termination::Allocator(process, stack),
            Termination::Fault(fault) => Termination::Fault(Box::new(Fault {
                stack: self.backtrace(fault.stack, execution)?,
                details: fault.details,
            })),
        })
    }

    fn backtrace(
        &self,
        stack: CapturedStack,
        execution: Execution,
    ) -> Result<Arc<Backtrace>, ExecError> {
        let (modules, cancel) = (execution.modules, execution.cancel);
        match stack {
            CapturedStack::Unread(_) => Err(ExecError::Trace(std::io::Error::other(
                "it ended before its stack was read",
            ))),
            CapturedStack::Cached(backtrace) => Ok(backtrace),
            CapturedStack::New(core, key) => self.examiner.examine(&core, key, modules, cancel),
            CapturedStack::Provisional(core, key, frames) => {
                cancel.poll(|| (self.backlog() < MOST_WAITING).then_some(()))?;
                let answer = Arc::<std::sync::OnceLock<_>>::default();
                let (slot, asked) = (answer.clone(), Some(key.clone()));
                let modules = modules.for_another_worker();
                self.in_background(move |examiner, cancel| {
                    slot.get_or_init(|| examiner.examine(&core, asked, &modules, cancel).ok());
                })?;
                let backtrace = Arc::new(Backtrace::provisional(&frames, answer));
                self.provisional.insert(key, backtrace.clone());
                Ok(backtrace)
            }
        }
    }

    fn in_background(
        &self,
        work: impl FnOnce(&Examiner, &Cancel) + Send + 'static,
    ) -> Result<(), ExecError> {
        let (examiner, cancel) = (self.examiner.clone(), Cancel::on([&self.is_dropped]));
        let thread = thread::Builder::new().name("examiner".into());
        let thread = thread.spawn(move || work(&examiner, &cancel));
        lock(&self.background).push(thread.map_err(ExecError::Resources)?);
        Ok(())
    }
}

impl Drop for StackCache {
    fn drop(&mut self) {
        self.is_dropped.store(true, Ordering::Relaxed);
        for thread in lock(&self.background).drain(..) {
            drop(thread.join());
        }
    }
}

impl Examiner {
    /// Waits for GDB to be free, which may take as long as it needs to read a program's symbols.
    fn gdb(&self, cancel: &Cancel) -> Result<MutexGuard<'_, PostMortem>, ExecError> {
        cancel.poll(|| match self.gdb.try_lock() {
            Ok(gdb) => Some(gdb),
            Err(TryLockError::Poisoned(gdb)) => Some(gdb.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        })
    }

    fn examine(
        &self,
        core: &Core,
        key: Option<Fingerprint>,
        modules: &Modules,
        cancel: &Cancel,
    ) -> Result<Arc<Backtrace>, ExecError> {
        let mut gdb = self.gdb(cancel)?;
        // Another worker may have asked the same while we waited for GDB.
        if let Some(backtrace) = key.as_ref().and_then(|it| self.known.get(it)) {
            return Ok(backtrace);
        }
        let reading = StackContext {
            space: &core.space,
            modules,
            skipped: core.skipped.as_ref(),
            cancel,
        };
        let backtrace = Arc::new(gdb.examine(&core.bytes, reading)?);
        if let Some(key) = key {
            self.known.insert(key, backtrace.clone());
        }
        Ok(backtrace)
    }
}

impl Backtraces {
    fn get(&self, key: &Fingerprint) -> Option<Arc<Backtrace>> {
        lock(&self.0).get(key).cloned()
    }

    fn insert(&self, key: Fingerprint, backtrace: Arc<Backtrace>) {
        let mut all = lock(&self.0);
        if all.len() == MOST_REMEMBERED {
            all.clear();
        }
        all.insert(key, backtrace);
    }
}
