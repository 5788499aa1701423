//! `--snapshot`: whether runs are forked, and when one is checked against a fresh run.

use std::sync::Mutex;

use unflip_core::Ending;

use crate::util::sync::lock;

/// How many different endings are each checked against a fresh run when first seen.
const MOST_ENDINGS_CHECKED: usize = 64;

pub struct Forking(Mutex<State>);

#[derive(Default)]
struct State {
    is_on: bool,
    has_forked: bool,
    checked: Vec<Ending>,
}

impl Forking {
    pub fn new(is_on: bool) -> Self {
        Self(Mutex::new(State {
            is_on,
            ..State::default()
        }))
    }

    pub fn is_on(&self) -> bool {
        lock(&self.0).is_on
    }

    /// Whether any run came from a snapshot, so that what was found must be checked afresh.
    pub fn has_forked(&self) -> bool {
        lock(&self.0).has_forked
    }

    /// Returns whether it was on.
    pub(super) fn turn_off(&self) -> bool {
        std::mem::take(&mut lock(&self.0).is_on)
    }

    /// Takes note that a snapshot's copy with this number has ended. Snapshots go wrong from their
    /// second copy on, so checks come early, and then ever more rarely.
    pub(super) fn is_due_for_check(&self, copy: u64, ending: &Ending) -> bool {
        let mut state = lock(&self.0);
        state.has_forked = true;
        let is_new = state.checked.len() < MOST_ENDINGS_CHECKED && !state.checked.contains(ending);
        is_new || copy.is_power_of_two()
    }

    /// Takes note that a forked run and a fresh one both ended like this.
    pub(super) fn agree_on(&self, ending: Ending) {
        let checked = &mut lock(&self.0).checked;
        checked.extend((!checked.contains(&ending)).then_some(ending));
    }
}
