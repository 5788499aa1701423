//! Lets runs of one target go side by side, or one of them alone.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::process::{Cancel, ExecError};
use crate::util::sync::lock;

/// How often a run that waits looks at its `Cancel`.
const TICK: Duration = Duration::from_millis(25);

#[derive(Default)]
pub(super) struct Gate {
    state: Mutex<Occupancy>,
    wake: Condvar,
}

#[derive(Default)]
struct Occupancy {
    running: u32,
    starts: u64,
    waiting: u32,
    is_reserved: bool,
    is_narrow: bool,
}

/// Held during a run.
pub(super) struct GatePass<'a> {
    gate: &'a Gate,
    number: u64,
    had_company: bool,
}

/// While this is held, no other run is under way.
pub(super) struct Reservation<'a>(&'a Gate);

impl Gate {
    pub fn enter(&self, cancel: &Cancel) -> Result<GatePass<'_>, ExecError> {
        let is_open = |it: &Occupancy| !it.is_reserved && (!it.is_narrow || it.running == 0);
        let mut state = self.wait(is_open, cancel)?;
        state.running += 1;
        state.starts += 1;
        Ok(GatePass {
            gate: self,
            number: state.starts,
            had_company: state.running > 1,
        })
    }

    pub fn reserve(&self, cancel: &Cancel) -> Result<Reservation<'_>, ExecError> {
        self.wait(|it| !it.is_reserved, cancel)?.is_reserved = true;
        let reservation = Reservation(self);
        drop(self.wait(|it| it.running == 0, cancel)?);
        Ok(reservation)
    }

    /// From now on only one run is let in at a time.
    pub fn narrow(&self) {
        lock(&self.state).is_narrow = true;
    }

    pub fn is_narrow(&self) -> bool {
        lock(&self.state).is_narrow
    }

    fn wait(
        &self,
        is_ready: impl Fn(&Occupancy) -> bool,
        cancel: &Cancel,
    ) -> Result<MutexGuard<'_, Occupancy>, ExecError> {
        let mut state = lock(&self.state);
        while !is_ready(&state) {
            cancel.check()?;
            state.waiting += 1;
            (state, _) =
                (self.wake.wait_timeout(state, TICK)).unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
        Ok(state)
    }

    fn release(&self, change: impl FnOnce(&mut Occupancy)) {
        let mut state = lock(&self.state);
        change(&mut state);
        if state.waiting > 0 {
            self.wake.notify_all();
        }
    }
}

impl GatePass<'_> {
    /// Says whether any other run overlapped with this one.
    pub fn leave(self) -> bool {
        self.had_company || lock(&self.gate.state).starts != self.number
    }
}

impl Drop for GatePass<'_> {
    fn drop(&mut self) {
        self.gate.release(|state| state.running -= 1);
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.release(|state| state.is_reserved = false);
    }
}
