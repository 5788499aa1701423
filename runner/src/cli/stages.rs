//! The progress line of a triage or a verification.

use std::time::Duration;

use indicatif::ProgressBar;
use unflip_campaign::{Stage, Watcher};

use super::{console, progress};

pub struct Stages(ProgressBar);

impl Stages {
    pub fn new() -> Self {
        Self(progress::bar(0))
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

impl Watcher for Stages {
    fn progress(&self, stage: Stage, done: usize, total: usize) {
        if done == 0 {
            self.0.reset();
            self.0.set_length(total as u64);
            self.0.enable_steady_tick(Duration::from_millis(250));
        }
        let what = match stage {
            Stage::Signing => "files signed again",
            Stage::Bucketing => "files bucketed",
            Stage::Replaying => "recorded sequences replayed",
            Stage::Minimizing => "buckets minimized",
            Stage::Explaining => "buckets explained",
            Stage::Placing => "buckets sorted into bugs",
            Stage::Verifying => "files run",
            Stage::Varying => "buckets tried with other values",
            Stage::Comparing => "files of the baseline run",
        };
        self.0.set_position(done as u64);
        self.0.set_message(format!("{done} of {total} {what}"));
    }

    fn notice(&self, message: &str) {
        self.0.suspend(|| console::say(message));
    }
}
