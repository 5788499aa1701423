//! How long a run may take.

use std::sync::Mutex;
use std::time::Duration;

use super::{End, Mode, Run, TargetOptions};
use crate::process::monitor::Limit;
use crate::util::sync::lock;

/// For the very first run, when nothing is known about the target.
const FIRST_RUN: Duration = Duration::from_secs(30);
/// On top of what a whole file is expected to take.
const START_UP: Duration = Duration::from_secs(2);
/// For `--fail-on-hang`, where the crash file has no running time to go by.
const HANG: Duration = Duration::from_secs(1);

/// One session's time limit: the user's, or one derived from the session's first runs.
#[derive(Debug)]
pub struct Timer {
    given: Option<Duration>,
    /// What the fuzzer allowed a run, which a whole file gets at least.
    fuzzers: Duration,
    /// Where running this long is the failure.
    hang: Option<Duration>,
    slowest: Mutex<Option<Duration>>,
}

impl Timer {
    pub(super) fn new(options: &TargetOptions) -> Self {
        Self {
            given: options.timeout,
            fuzzers: options.fuzzer.timeout().unwrap_or_default(),
            hang: (options.fail_on_hang).then(|| options.fuzzer.hang_timeout().unwrap_or(HANG)),
            slowest: Mutex::new(None),
        }
    }

    pub(super) fn limit(&self, mode: Mode) -> Limit {
        // Wide margins: a good run that is cut short is a false miss, and costs more than waiting.
        let derived = match (*lock(&self.slowest), mode) {
            (None, _) => FIRST_RUN.max(self.fuzzers),
            (Some(slowest), Mode::Calibrate) => (slowest * 8).max(self.fuzzers) + START_UP,
            (Some(slowest), _) => slowest * 4 + Duration::from_millis(200),
        };
        let time = self.given.or(self.hang).unwrap_or(derived);
        Limit {
            time,
            allows_for_load: self.given.is_none(),
        }
    }

    /// Takes note of one of the first runs.
    pub(super) fn calibrate(&self, run: &Run) {
        // A run that timed out gives no running time, but the next need not wait as long again.
        let elapsed = if let End::Timeout = run.end {
            Duration::ZERO
        } else {
            run.elapsed
        };
        self.allow_for(elapsed);
    }

    /// Makes the limit fit a run that took this long.
    pub(super) fn allow_for(&self, elapsed: Duration) {
        let mut slowest = lock(&self.slowest);
        *slowest = (*slowest).max(Some(elapsed));
    }
}
