//! Running a search's first candidates while GDB reads the program's symbols.
//!
//! A second `Search`, whose findings are thrown away, is answered with provisional signatures. The real
//! one then asks for the same candidates in the same order, and gets those runs with GDB's signatures.
//! If GDB's signatures lead it another way, it runs its own candidates from there on. So a rehearsal
//! changes how long a search takes, and never what it finds.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};

use unflip_core::signature::OUT_OF_MEMORY;
use unflip_core::{Mask, Request, Search, Settings};
use unflip_target::exec::{Cancel, End, ExecError, Run};

use super::relay::TICK;
use super::runner::StartMode;
use super::{DriveError, Runner};

/// The most memory that the runs may hold, and what one takes besides the target's output.
const MOST_BYTES: usize = 64 << 20;
const BYTES_PER_RUN: usize = 4 << 10;

/// The runs that the real search has yet to ask for, in order.
#[derive(Default)]
pub(super) struct Rehearsal(VecDeque<(Mask, Run)>);

impl Rehearsal {
    /// Goes on while GDB is busy, and until `is_late`. It has one job, and leaves GDB the other core.
    pub fn run(
        runner: &Runner,
        settings: &Settings,
        is_late: impl Fn() -> bool,
    ) -> Result<Self, DriveError> {
        let (engine, mut runs) = (&runner.intake.target.engine, VecDeque::new());
        if !engine.is_gdb_cold() || !runner.has_room_for_checks() {
            return Ok(Self(runs));
        }
        let (changes, mut bytes) = (runner.session.pair().changes().clone(), 0);
        let mut progress = runner.session.peek().progress.clone();
        let mut search = Search::resume(changes, settings, progress.clone());
        while let Some(Request { id, mask, .. }) = search.ask(1)
            && let Some(run) = run_unless_stopped(runner, &mask)?
        {
            search.tell(id, run.ending());
            (search.take_findings().iter()).for_each(|it| progress.apply(it));
            // The runner has yet to hear of these, and would go on forking runs that it should not.
            let needs_fresh_runs = progress.flaky.is_some()
                || progress.hashes.len() > 1
                || matches!(&run.end, End::Crash(it) if it.signature.kind == OUT_OF_MEMORY);
            bytes += BYTES_PER_RUN + run.output_held();
            runs.push_back((mask, run));
            if !engine.is_gdb_busy() || needs_fresh_runs || bytes > MOST_BYTES || is_late() {
                break;
            }
        }
        Ok(Self(runs))
    }

    pub fn is_over(&self) -> bool {
        self.0.is_empty()
    }

    /// The run of `mask`, if that is the next. Otherwise the rehearsal is over.
    pub fn replay(&mut self, runner: &Runner, mask: &Mask) -> Result<Option<Run>, DriveError> {
        let Some((_, run)) = self.0.pop_front().filter(|(next, _)| next == mask) else {
            self.0.clear();
            return Ok(None);
        };
        let cancel = Cancel::on([&runner.intake.stop]);
        let run = match runner.intake.target.engine.confirm(run, &cancel) {
            Err(ExecError::Cancelled) => None,
            run => run?,
        };
        Ok(run.inspect(|run| runner.note_replayed(mask, run)))
    }
}

fn run_unless_stopped(runner: &Runner, mask: &Mask) -> Result<Option<Run>, DriveError> {
    let ((sender, receiver), abandoned) = (mpsc::channel(), Arc::<AtomicBool>::default());
    let done = move |run| drop(sender.send(run));
    runner.submit(mask.clone(), StartMode::Rehearsing, abandoned.clone(), done);
    while !runner.intake.is_stopped() {
        match receiver.recv_timeout(TICK) {
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            run => return run.ok().transpose(),
        }
    }
    abandoned.store(true, std::sync::atomic::Ordering::Relaxed);
    Ok(None)
}
