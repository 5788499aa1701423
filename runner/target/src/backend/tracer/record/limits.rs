//! Keeps the recorder's own memory from counting against the target's limits.
//!
//! Only a privileged process may raise a hard limit. So every process of a recorded run has hard
//! limits that are higher than it believes by [`RESERVED`], and the one that holds the cache has soft
//! limits that are higher too. The calls that get and set them are emulated to hide this.

use std::io;
use std::os::unix::fs::FileExt;

use libc::user_regs_struct;

use super::super::memory::Memory;
use super::super::thread::{NO_CALL, Thread};
use super::recorded::RESERVED;

const RESOURCES: [u32; 2] = [libc::RLIMIT_AS as _, libc::RLIMIT_DATA as _];

/// Sets the limits of a run's first process, which was started without unflip's own.
pub(super) fn start(first: Thread, address_space_limit: Option<u64>) -> io::Result<()> {
    for (resource, wanted) in RESOURCES.into_iter().zip([address_space_limit, None]) {
        let inherited = first.limits(resource, None)?;
        let [soft, hard] = wanted.map_or(inherited, |it| [it; 2]);
        let hard = hard.saturating_add(RESERVED).min(inherited[1]);
        first.limits(resource, Some([soft.min(less(hard, RESERVED)), hard]))?;
    }
    Ok(())
}

/// For a process that is about to get the cache.
pub(super) fn raise(process: Thread) -> io::Result<()> {
    change_soft(process, |soft| soft.saturating_add(RESERVED))
}

/// For a process that has the raised limits and, after a fork or an exec, no cache.
pub(super) fn lower(process: Thread) -> io::Result<()> {
    change_soft(process, |soft| less(soft, RESERVED))
}

fn change_soft(process: Thread, change: impl Fn(u64) -> u64) -> io::Result<()> {
    RESOURCES.into_iter().try_for_each(|resource| {
        let [soft, hard] = process.limits(resource, None)?;
        (process.limits(resource, Some([change(soft).min(hard), hard]))).map(drop)
    })
}

/// Carries out the call that `thread` is entering, if it gets or sets one of its memory limits. A
/// call with a bad argument is left for the kernel to refuse.
pub(super) fn emulate(
    thread: Thread,
    call: &user_regs_struct,
    has_cache: impl FnOnce() -> bool,
) -> io::Result<()> {
    let (resource, new, old) = match call.orig_rax.cast_signed() {
        libc::SYS_getrlimit => (call.rdi, 0, call.rsi),
        libc::SYS_setrlimit => (call.rdi, call.rsi, 0),
        libc::SYS_prlimit64 if [0, thread.id].contains(&(call.rdi as i32)) => {
            (call.rsi, call.rdx, call.r10)
        }
        _ => return Ok(()),
    };
    if !RESOURCES.contains(&(resource as u32)) {
        return Ok(());
    }
    let extra = [if has_cache() { RESERVED } else { 0 }, RESERVED];
    let mut memory = Memory::of(thread);
    let wanted = match [new, new.wrapping_add(8)].map(|at| memory.word(at)) {
        _ if new == 0 => None,
        [Some(soft), Some(hard)] if soft <= hard => Some([soft, hard]),
        _ => return Ok(()),
    };
    let real = wanted.map(|it| [0, 1].map(|at| it[at].saturating_add(extra[at])));
    let result = thread.limits(resource as u32, real).and_then(|before| {
        let seen = [0, 1].map(|at| less(before[at], extra[at]).to_le_bytes());
        match old {
            0 => Ok(()),
            _ => thread.open_memory()?.write_all_at(seen.as_flattened(), old),
        }
    });
    let error = result
        .err()
        .map(|it| it.raw_os_error().unwrap_or(libc::EFAULT));
    thread.set_registers(user_regs_struct {
        orig_rax: NO_CALL,
        rax: error.map_or(0, |it| i64::from(-it).cast_unsigned()),
        ..*call
    })
}

fn less(limit: u64, amount: u64) -> u64 {
    match limit {
        libc::RLIM_INFINITY => limit,
        _ => limit.saturating_sub(amount),
    }
}
