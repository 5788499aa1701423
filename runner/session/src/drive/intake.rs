//! What the sessions of one command have in common.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Target;

/// How searches are run, as opposed to what they try.
#[derive(Clone, Debug, Default)]
pub struct RunSettings {
    /// How many runs at once. With `None`, that follows from the target's speed.
    pub jobs: Option<u32>,
    pub max_time: Option<Duration>,
    /// Where the result goes. With `None`, it stays in the session's folder.
    pub out: Option<PathBuf>,
    /// Whether to spend further runs on whether the survivors steer the faulting address.
    pub tests_steering: bool,
}

#[derive(Clone)]
pub struct Intake {
    pub target: Arc<Target>,
    pub settings: RunSettings,
    /// Once set, every search ends with its best result so far.
    pub stop: Arc<AtomicBool>,
}

impl Intake {
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
