//! The progress line of a triage or a verification.

use std::time::Duration;

use indicatif::ProgressBar;
use unflip_campaign::{TriageStage, Watcher};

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
    fn progress(&self, stage: TriageStage, done: usize, total: usize) {
        if done == 0 {
            self.0.reset();
            self.0.enable_steady_tick(Duration::from_millis(250));
        }
        let what = match stage {
            TriageStage::Signing => "files given new hashes",
            TriageStage::Bucketing => "files sorted by crash",
            TriageStage::Replaying => "recorded sequences replayed",
            TriageStage::Minimizing => "buckets minimized",
            TriageStage::Explaining => "buckets explained",
            TriageStage::Sorting => "buckets sorted into bugs",
            TriageStage::Blanking => "results blanked for their tests and tickets",
            TriageStage::Verifying => "files run",
            TriageStage::Varying => "buckets tried with other values",
            TriageStage::Building => "builds done, by the present estimate",
            TriageStage::Comparing => "files of the baseline run",
        };
        self.0.set_length(total as u64);
        self.0.set_position(done as u64);
        self.0.set_message(format!("{done} of {total} {what}"));
    }

    fn notice(&self, message: &str) {
        self.0.suspend(|| console::say(message));
    }
}
