//! Finding which parts of its input a target reads, from its system calls.

use std::fs;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use libc::user_regs_struct;
use nix::sys::signal::Signal;

use super::family::Family;
use super::spawn::Spawner;
use super::thread::{Status, Thread};
use crate::backend::fault::{CRASH_SIGNALS, Termination};
use crate::backend::{Backend, Execution};
use crate::process::ExecError;

/// Follows a run to its first crash signal, and says nothing of how it ended.
pub struct ReadTracker<'a> {
    /// Gets the offsets that were read or mapped, in no order. A run must bear out that the rest
    /// is not needed, since there are rarer ways to read a file.
    pub read: &'a mut Vec<Range<u64>>,
}

impl Backend for ReadTracker<'_> {
    fn run(&mut self, execution: Execution) -> Result<Termination, ExecError> {
        let input = execution
            .launch
            .input
            .metadata()
            .map_err(ExecError::Resources)?;
        let first = Spawner::default().spawn(execution.launch, execution.monitor.sink())?;
        let mut family = Family::default();
        family.adopt(first);
        execution.monitor.guard(first.id, Signal::SIGKILL);
        first.resume_to_system_call(0);
        while let Ok((thread, status)) = family.next() {
            let mut signal = 0;
            match status {
                Status::Ended(_) if thread == first => break,
                Status::Signal(number) if CRASH_SIGNALS.iter().any(|&it| it as i32 == number) => {
                    break;
                }
                Status::Signal(number) if number != libc::SIGSTOP => signal = number,
                Status::SystemCall if let Ok(call) = thread.registers() => {
                    self.read.extend(offsets_read(thread, &call, &input));
                }
                _ => {}
            }
            thread.resume_to_system_call(signal);
        }
        execution.monitor.release();
        family.kill_all();
        Ok(Termination::Exit(0))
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
