//! Finding where a run that is out of time hangs.
//!
//! Samples taken by the clock can all fall in a helper, or miss the head of a loop. So every
//! instruction of the functions on a thread's stack gets a breakpoint that fires once, and the
//! stack is sampled at each. That sees every part of the loop, and nothing outside it.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use unflip_core::signature::is_runtime_module;

use super::capture::Inspector;
use super::thread::{self, BREAKPOINT, Thread, WaitStatus};
use super::tracees::{Reaction, Tracees, Until};
use crate::backend::fault::Samples;
use crate::process::Cancel;
use crate::process::address_space::{AddressSpace, read_proc};
use crate::process::module::CodeAddress;

const TIME_TO_STOP: Duration = Duration::from_millis(500);
/// How many threads are watched, and for how long each at most.
const MOST_WATCHED: usize = 4;
const LONGEST_WATCH: Duration = Duration::from_secs(5);
/// A waiting thread that has woken this often may be in a loop that sleeps.
const FREQUENT_WAKES: u64 = 20;
const MOST_STEPS: u32 = 2000;

/// Samples the threads that are at work or, if all wait, every thread. `stopped` has stopped
/// already. A thread is watched until it has shown nothing new for the time `watch`.
pub(super) fn sample(
    stopped: Thread,
    tracees: &mut Tracees,
    inspector: &mut Inspector,
    watch: Duration,
    cancel: &Cancel,
) -> Vec<Samples> {
    let mut threads = stop_all(stopped, tracees);
    threads.retain(|it| it.registers().is_ok_and(|it| thread::is_64_bit(&it)));
    if !threads.iter().all(|it| is_waiting(*it)) {
        threads.retain(|it| !is_waiting(*it));
        threads.truncate(MOST_WATCHED);
    }
    let mut watches = 0..MOST_WATCHED;
    let mut sample = |thread: Thread| -> io::Result<Samples> {
        let space = inspector.space(thread)?;
        let is_waiting = is_waiting(thread);
        if !is_waiting {
            leave_vdso(thread, &space, tracees)?;
        }
        let mut stacks = vec![inspector.frames(thread, &space)?];
        if (!is_waiting || wakes(thread) >= FREQUENT_WAKES) && watches.next().is_some() {
            let (mut breakpoints, start) = (
                Breakpoints::plant(thread, &stacks[0], &space)?,
                Instant::now(),
            );
            thread.resume(0);
            let mut last_hit = start;
            tracees.timeout = Some(watch);
            tracees.watch(Until::Signal, |tracees, stopped, status| {
                let action = match status {
                    _ if stopped != thread => Reaction::Leave,
                    WaitStatus::Signal(libc::SIGTRAP) if breakpoints.lift(thread)? => {
                        stacks.push(inspector.frames(thread, &space)?);
                        last_hit = Instant::now();
                        Reaction::Suppress
                    }
                    WaitStatus::Ended(_) | WaitStatus::Exiting | WaitStatus::Executed => {
                        Reaction::Finish(())
                    }
                    _ => Reaction::Resume,
                };
                tracees.timeout = watch.checked_sub(last_hit.elapsed());
                let has_time = tracees.timeout.is_some() && start.elapsed() < LONGEST_WATCH;
                io::Result::Ok(match has_time && cancel.check().is_ok() {
                    true => action,
                    false => Reaction::Finish(()),
                })
            })?;
            thread.interrupt();
        }
        Ok(split(stacks))
    };
    threads
        .into_iter()
        .filter_map(|thread| sample(thread).ok())
        .collect()
}

/// In the order in which they began.
fn stop_all(stopped: Thread, tracees: &mut Tracees) -> Vec<Thread> {
    let mut running = tracees.members();
    running.retain(|&it| it != stopped);
    running.iter().for_each(|it| it.interrupt());
    wait_until_stopped(running, tracees);
    let mut all = tracees.members();
    all.sort_unstable_by_key(|it| it.id);
    all
}

/// Gives up on a thread that does not stop in time.
fn wait_until_stopped(mut running: Vec<Thread>, tracees: &mut Tracees) {
    if running.is_empty() {
        return;
    }
    tracees.timeout = Some(TIME_TO_STOP);
    let _ = tracees.watch(Until::Signal, |_, stopped, _| {
        running.retain(|&it| it != stopped);
        io::Result::Ok(if running.is_empty() {
            Reaction::Finish(())
        } else {
            Reaction::Leave
        })
    });
}

/// Whether it was blocked in a system call when it was stopped.
fn is_waiting(thread: Thread) -> bool {
    (thread.registers()).is_ok_and(|it| thread::is_interrupted(&it))
}

fn wakes(thread: Thread) -> u64 {
    let status = read_proc(thread.id, "status").unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let count = status
        .lines()
        .find_map(|it| it.strip_prefix("voluntary_ctxt_switches:"));
    count.and_then(|it| it.trim().parse().ok()).unwrap_or(0)
}

/// The kernel's code for reading the clock has no file to unwind it by.
fn leave_vdso(thread: Thread, space: &AddressSpace, tracees: &mut Tracees) -> io::Result<()> {
    let vdso = space
        .mappings
        .iter()
        .find(|it| it.path.as_os_str() == "[vdso]");
    for _ in 0..MOST_STEPS {
        let pc = thread.registers()?.rip;
        if vdso.is_none_or(|it| !it.range.contains(&pc)) {
            break;
        }
        thread.step(0);
        wait_until_stopped(vec![thread], tracees);
    }
    Ok(())
}

fn split(stacks: Vec<Vec<CodeAddress>>) -> Samples {
    let first = &stacks[0];
    let in_common = |other: &Vec<_>| {
        first
            .iter()
            .rev()
            .zip(other.iter().rev())
            .take_while(|(a, b)| a == b)
            .count()
    };
    let depth = stacks.iter().map(in_common).min().unwrap_or(0);
    let mut inner: Vec<_> = stacks
        .iter()
        .filter_map(|it| it.iter().nth_back(depth).cloned())
        .collect();
    inner.sort_by_key(|it| (it.module.id, it.address));
    inner.dedup();
    Samples {
        inner,
        outer: first[first.len() - depth..].to_vec(),
    }
}

/// They are taken out again when this is dropped.
struct Breakpoints {
    memory: File,
    /// The byte that each replaced.
    planted: HashMap<u64, u8>,
}

impl Breakpoints {
    fn plant(thread: Thread, stack: &[CodeAddress], space: &AddressSpace) -> io::Result<Self> {
        let mut all = Self {
            memory: thread.open_memory()?,
            planted: HashMap::new(),
        };
        for CodeAddress { module, address } in stack
            .iter()
            .filter(|it| !is_runtime_module(&it.module.name))
        {
            let instructions = module.code().and_then(|code| code.instructions(*address));
            let (Some([first, .., last]), Some(bias)) =
                (instructions.as_deref(), space.bias(module))
            else {
                continue;
            };
            let start = first.ip().wrapping_add(bias);
            if all.planted.contains_key(&start) {
                continue;
            }
            let mut bytes = vec![0; (last.next_ip() - first.ip()) as usize];
            all.memory.read_exact_at(&mut bytes, start)?;
            for offset in instructions.iter().flatten().map(|it| it.ip() - first.ip()) {
                let byte = std::mem::replace(&mut bytes[offset as usize], BREAKPOINT);
                all.planted.insert(start + offset, byte);
            }
            all.memory.write_all_at(&bytes, start)?;
        }
        Ok(all)
    }

    /// If the thread has hit one, takes it out and moves the thread back to it.
    fn lift(&mut self, thread: Thread) -> io::Result<bool> {
        let mut registers = thread.registers()?;
        registers.rip = registers.rip.wrapping_sub(1);
        let Some(byte) = self.planted.remove(&registers.rip) else {
            return Ok(false);
        };
        self.memory.write_all_at(&[byte], registers.rip)?;
        thread.set_registers(registers).map(|()| true)
    }
}

impl Drop for Breakpoints {
    fn drop(&mut self) {
        for (&address, &byte) in &self.planted {
            let _ = self.memory.write_all_at(&[byte], address);
        }
    }
}
