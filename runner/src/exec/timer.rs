//! How long a run may take.

use std::sync::Mutex;
use std::time::Duration;

use super::{Ending, Mode, Run, TargetOptions};
use crate::util::sync::lock;

/// For the very first run, when nothing is known about the target.
const FIRST_RUN: Duration = Duration::from_secs(30);
/// For `--fail-on-hang`, where the crash file has no running time to go by.
const HANG: Duration = Duration::from_secs(1);

/// One session's time limit: the user's, or one derived from the session's first runs.
#[derive(Debug)]
pub struct Timer {
    given: Option<Duration>,
    hang_is_failure: bool,
    slowest: Mutex<Option<Duration>>,
}

/// The time limit of one run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    pub time: Duration,
    /// Whether the clock slows down while the machine has more work than cores.
    pub allows_for_load: bool,
}

impl Timer {
    pub(super) fn new(options: &TargetOptions) -> Self {
        Self {
            given: options.timeout,
            hang_is_failure: options.fail_on_hang,
            slowest: Mutex::new(None),
        }
    }

    pub(super) fn limit(&self, mode: Mode) -> Limit {
        // Wide margins: a good run that is cut short is a false miss, and costs more than waiting.
        let time = self.given.unwrap_or(match (*lock(&self.slowest), mode) {
            _ if self.hang_is_failure => HANG,
            (None, _) => FIRST_RUN,
            (Some(slowest), Mode::Calibrate) => slowest * 8 + Duration::from_secs(2),
            (Some(slowest), _) => slowest * 4 + Duration::from_millis(200),
        });
        Limit {
            time,
            allows_for_load: self.given.is_none(),
        }
    }

    /// Takes note of one of the first runs.
    pub(super) fn calibrate(&self, run: &Run) {
        // A run that never ended has no time to offer, but the next need not wait as long again.
        let elapsed = if let Ending::Timeout = run.ending {
            Duration::ZERO
        } else {
            run.elapsed
        };
        let mut slowest = lock(&self.slowest);
        *slowest = (*slowest).max(Some(elapsed));
    }
}

/// How many tasks want each core right now, from 1 (no waiting) up to a cap.
pub(super) fn load() -> f64 {
    static CORES: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    let averages = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    load_of(&averages, *CORES)
}

fn load_of(averages: &str, cores: usize) -> f64 {
    let tasks = averages.split(' ').nth(3).and_then(|it| it.split_once('/'));
    let runnable = tasks.and_then(|(runnable, _)| runnable.parse().ok());
    // The thread that asks is one of the runnable.
    ((runnable.unwrap_or(0.0) - 1.0) / cores as f64).clamp(1.0, 10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_load_is_the_other_runnable_tasks_for_each_core() {
        let load = |runnable| load_of(&format!("0.20 0.18 0.12 {runnable}/80 11206\n"), 2);
        assert_eq!([1, 3, 9, 500].map(load), [1.0, 1.0, 4.0, 10.0]);
        assert_eq!(load_of("", 2), 1.0);
    }
}
