//! Which runs of a session are forked from a snapshot, and how many run at once.
//!
//! Both shortcuts cost further runs, for checks and for wrong guesses. So they are taken where runs
//! are slow, or where there will be many.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use unflip_core::Mask;
use unflip_core::session::Slowdown;
use unflip_target::exec::{End, Run};
use unflip_target::process::monitor;

/// Once a search with a seed has made this many runs, it is likely to go on long enough for a snapshot
/// to save more than its checks cost.
const MANY_RUNS: usize = 2000;
/// If a fresh run takes this long, a snapshot pays far sooner: once the fresh runs have taken about as long
/// as GDB needs to read a real program's symbols. Until then they cost nothing, and most searches end.
const SLOW_START: Duration = Duration::from_millis(4);
const TIME_BEFORE_SNAPSHOT: Duration = Duration::from_millis(200);
/// A short search runs candidates ahead of their turn only if a run takes this long, since some of those
/// runs are wasted.
const SLOW_RUN: Duration = Duration::from_millis(10);

pub(super) struct RunPolicy {
    /// A search without a seed takes hundreds of runs, so it counts as long from the start.
    has_seed: bool,
    /// The time of the quickest fresh run of the crash file, divided by the machine's load.
    fresh: Option<Duration>,
    /// The time of all runs so far.
    spent: Duration,
    /// The quickest forked run.
    forked: Option<Duration>,
    /// For the hash of each mask that has been started, whether its latest run was forked.
    started: HashMap<u64, bool>,
    /// By the same hash: the quickest run that crashed.
    times: HashMap<u64, Option<Duration>>,
    hasher: RandomState,
}

impl RunPolicy {
    pub fn new(has_seed: bool) -> Self {
        Self {
            has_seed,
            fresh: None,
            spent: Duration::ZERO,
            forked: None,
            started: HashMap::new(),
            times: HashMap::new(),
            hasher: RandomState::new(),
        }
    }

    pub fn is_calibrated(&self) -> bool {
        self.fresh.is_some()
    }

    pub fn calibrate(&mut self, crash_file: &Run) {
        self.spent += crash_file.elapsed;
        keep_least(&mut self.fresh, crash_file.elapsed.div_f64(monitor::load()));
    }

    fn is_long(&self) -> bool {
        !self.has_seed || self.started.len() >= MANY_RUNS
    }

    fn does_forking_pay(&self) -> bool {
        self.is_long() || self.fresh >= Some(SLOW_START) && self.spent >= TIME_BEFORE_SNAPSHOT
    }

    /// Takes note that the mask with this [`key`](Self::key) is about to run, and says whether it pays to
    /// fork it. A search repeats a mask only to see whether the crash is flaky, which copies of one process
    /// could hide.
    pub fn start(&mut self, key: u64) -> bool {
        self.started.insert(key, false).is_none() && self.does_forking_pay()
    }

    pub fn end(&mut self, key: u64, run: &Run) {
        self.spent += run.elapsed;
        if matches!(run.end, End::Crash(_)) {
            keep_least(self.times.entry(key).or_default(), run.elapsed);
        }
        if run.is_forked {
            self.started.insert(key, true);
            keep_least(&mut self.forked, run.elapsed);
        }
    }

    /// The quickest run of `mask` that crashed, in seconds.
    pub fn seconds(&self, mask: &Mask) -> Option<f64> {
        Some((*self.times.get(&self.key(mask))?)?.as_secs_f64())
    }

    /// Whether `mask` seems to crash far later than the crash file, less what a busy machine adds.
    pub fn seems_slow(&self, mask: &Mask) -> bool {
        self.fresh
            .zip(self.seconds(mask))
            .is_some_and(|(before, after)| {
                let (before, after) = (before.as_secs_f64(), after / monitor::load());
                Slowdown { before, after }.is_large()
            })
    }

    pub fn has_forked(&self) -> bool {
        self.forked.is_some()
    }

    /// Whether the latest run of `mask` was forked, so that no fresh run has checked it.
    pub fn is_unchecked(&self, mask: &Mask) -> bool {
        self.started.get(&self.key(mask)) == Some(&true)
    }

    /// Whether to run the likeliest next candidates early. `forks` says that runs can be forked.
    pub fn guesses_ahead(&self, forks: bool) -> bool {
        let forks = forks && (self.does_forking_pay() || self.has_forked());
        (if forks { self.forked } else { self.fresh })
            .is_some_and(|run| self.is_long() || run >= SLOW_RUN)
    }

    pub fn key(&self, mask: &Mask) -> u64 {
        self.hasher.hash_one(mask)
    }
}

fn keep_least(least: &mut Option<Duration>, time: Duration) {
    *least = Some(least.map_or(time, |it| it.min(time)));
}
