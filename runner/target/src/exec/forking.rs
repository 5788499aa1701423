//! Whether runs may be forked from a snapshot, and when one is checked against a fresh run.

use std::sync::Mutex;
use std::time::Duration;

use unflip_core::Ending;

use super::TargetOptions;
use crate::util::sync::lock;

/// How many different endings are each checked against a fresh run when first seen.
const MOST_ENDINGS_CHECKED: usize = 64;
/// After this many checks, a snapshot that was not asked for must have cut a run to this share.
const CHECKS_TO_PAY: u32 = 4;
const PAYING_SHARE: f64 = 0.8;
/// The time of a run this long varies little, so one check is enough to tell.
const STEADY: Duration = Duration::from_millis(100);

pub struct Forking {
    is_asked_for: bool,
    state: Mutex<ForkChecks>,
}

struct ForkChecks {
    is_possible: bool,
    checked: Vec<Ending>,
    checks: u32,
    /// The least share of a fresh run's time that a forked run has taken. A busy machine only ever
    /// adds time, so the least is the best estimate.
    share: f64,
}

impl Forking {
    pub fn new(options: &TargetOptions) -> Self {
        // Copies share one layout of memory, and a run that hangs has no start-up worth skipping.
        let is_unsuited = options.aslr || options.fail_on_hang || options.script;
        Self {
            is_asked_for: options.snapshot,
            state: Mutex::new(ForkChecks {
                is_possible: options.snapshot || !(options.no_snapshot || is_unsuited),
                checked: Vec::new(),
                checks: 0,
                share: f64::INFINITY,
            }),
        }
    }

    /// Whether the user wants every run of a search forked, and to be told if that cannot be.
    pub fn is_asked_for(&self) -> bool {
        self.is_asked_for
    }

    pub fn is_possible(&self) -> bool {
        lock(&self.state).is_possible
    }

    /// Whether forked runs have been checked, and have all ended as fresh ones do.
    pub fn is_proved(&self) -> bool {
        let state = lock(&self.state);
        state.is_possible && state.checked.len() > 1
    }

    /// Returns whether it was possible.
    pub(super) fn turn_off(&self) -> bool {
        std::mem::take(&mut lock(&self.state).is_possible)
    }

    /// Whether to check a snapshot's copy with this number. Snapshots go wrong from their second
    /// copy on, so checks come early, and then ever more rarely.
    pub(super) fn is_due_for_check(&self, copy: u64, ending: &Ending) -> bool {
        let checked = &lock(&self.state).checked;
        let is_new = checked.len() < MOST_ENDINGS_CHECKED && !checked.contains(ending);
        is_new || copy.is_power_of_two() && copy.ilog2() % 3 == 1
    }

    /// Takes note that a forked run and a fresh one both ended like this, after these times.
    pub(super) fn agree_on(&self, ending: Ending, forked: Duration, fresh: Duration) {
        let state = &mut *lock(&self.state);
        state
            .checked
            .extend((!state.checked.contains(&ending)).then_some(ending));
        state.checks += 1;
        state.share = state.share.min(forked.div_duration_f64(fresh));
        let is_early = state.checks < CHECKS_TO_PAY && fresh < STEADY;
        state.is_possible &= self.is_asked_for || is_early || state.share <= PAYING_SHARE;
    }
}
