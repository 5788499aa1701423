//! The verdicts of `unflip verify`. They have a file of their own, since a page or a watch may hold
//! the journal and the ledger while it runs.

use std::path::Path;

use serde::Deserialize;
use unflip_core::verification::Verification;
use unflip_target::util::sync::lock;

use super::{Session, read_json};

/// In a session's or a triage's folder.
pub const VERIFY_FILE: &str = "verify.json";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StoredVerdicts {
    bugs: Vec<Verification>,
    buckets: Vec<Verification>,
    /// The ids of the bugs that one build was the first to cure.
    pub cured_together: Vec<String>,
}

impl StoredVerdicts {
    /// A file that cannot be read gives none, and the next verify replaces it.
    pub fn read(folder: &Path) -> Self {
        read_json(&folder.join(VERIFY_FILE))
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    /// Release 0.2.0 had verdicts only on buckets.
    pub fn on_bugs(&self) -> &[Verification] {
        if self.bugs.is_empty() {
            &self.buckets
        } else {
            &self.bugs
        }
    }
}

impl Session {
    /// The latest verdict on the crash with these hashes: the session's own, or that on its bug.
    pub fn verification(&self, hashes: &[String]) -> Option<Verification> {
        let is_ours = |it: &Verification| it.hashes.iter().any(|hash| hashes.contains(hash));
        let own = StoredVerdicts::read(self.folder())
            .buckets
            .into_iter()
            .find(is_ours);
        let all = lock(&self.shown)
            .verification
            .clone()
            .into_iter()
            .chain(own);
        all.max_by(|one, other| one.time.cmp(&other.time))
    }
}
