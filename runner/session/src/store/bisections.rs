//! What `unflip bisect` found for a session. It has a file of its own, since a page may hold the
//! journal meanwhile. A triage's bugs have theirs among its annotations.

use std::fs;

use unflip_core::bisection::Bisection;
use unflip_target::util::sync::lock;

use super::Session;
use crate::drive::{DriveError, replace_file};

const FILE_NAME: &str = "bisections.json";

impl Session {
    /// Its own, or else those of its bug. A file that cannot be read gives none.
    pub fn bisections(&self) -> Vec<Bisection> {
        let path = self.folder().join(FILE_NAME);
        let json = path.is_file().then(|| fs::read(path).ok()).flatten();
        let own = json.and_then(|json| serde_json::from_slice(&json).ok());
        own.unwrap_or_else(|| lock(&self.shown).bisections.clone())
    }

    /// Has it show those of its bug.
    pub fn show_bisections(&self, bisections: Vec<Bisection>) {
        lock(&self.shown).bisections = bisections;
    }

    /// Replaces any earlier one of its sort.
    pub fn store_bisection(&self, bisection: &Bisection) -> Result<(), DriveError> {
        let mut all = self.bisections();
        all.retain(|it| it.is_fix() != bisection.is_fix());
        all.push(bisection.clone());
        all.sort_by_key(Bisection::is_fix);
        let path = self.folder().join(FILE_NAME);
        // The folder may come from anyone, so a link in it is not followed.
        drop(path.is_symlink().then(|| fs::remove_file(&path)));
        replace_file(&path, |out| Ok(serde_json::to_writer(out, &all)?))
    }
}
