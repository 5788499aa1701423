//! Finding which parts of its input a target reads, from its system calls.

use std::fs;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use libc::user_regs_struct;

use super::thread::{Thread, WaitStatus};
use super::tracees::{Reaction, Tracees, Until};
use crate::backend::fault::{Termination, crash_signal};
use crate::backend::{Backend, Execution};
use crate::process::ExecError;

/// Follows a run to its first crash signal, and says nothing of how it ended.
pub struct ReadTracker<'a> {
    /// Gets the offsets that were read or mapped, in no order. A run must confirm that the rest is
    /// not needed, since there are rarer ways to read a file.
    pub read: &'a mut Vec<Range<u64>>,
}

impl Backend for ReadTracker<'_> {
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        let input = execution
            .launch
            .input
            .metadata()
            .map_err(ExecError::Resources)?;
        let mut tracees = Tracees::default();
        let first = tracees.start(execution.launch, execution.monitor)?;
        first.resume_to_system_call(0);
        let watched = tracees.watch(Until::SystemCall, |_, thread, status| {
            if status == WaitStatus::SystemCall {
                self.read
                    .extend(offsets_read(thread, &thread.registers()?, &input));
            }
            Ok(match status {
                WaitStatus::Signal(number) if crash_signal(number).is_some() => {
                    Reaction::Finish(())
                }
                _ => Reaction::Resume,
            })
        });
        execution.monitor.release();
        tracees.kill_all();
        (watched.map(|_| Termination::Exit(0))).map_err(ExecError::Trace)
    }
}

/// A call that is only being entered has an error for its result, and so reads nothing.
fn offsets_read(
    thread: Thread,
    call: &user_regs_struct,
    input: &fs::Metadata,
) -> Option<Range<u64>> {
    use libc::*;

    let count = u64::try_from(call.rax.cast_signed()).ok()?;
    #[allow(non_upper_case_globals)]
    let (descriptor, start, count) = match call.orig_rax.cast_signed() {
        SYS_read | SYS_readv => (call.rdi, None, count),
        SYS_pread64 | SYS_preadv => (call.rdi, Some(call.r10), count),
        SYS_mmap => (call.r8, Some(call.r9), call.rsi),
        _ => return None,
    };
    let file = fs::metadata(format!("/proc/{}/fd/{}", thread.id, descriptor as i32)).ok()?;
    ((file.dev(), file.ino()) == (input.dev(), input.ino())).then_some(())?;
    let start = start.or_else(|| thread.file_state(descriptor).ok()?.0.checked_sub(count))?;
    Some(start..start.saturating_add(count))
}
