//! The verdicts of `unflip verify`. They have a file of their own, since a page or a watch may hold
//! the journal and the ledger while it runs.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use unflip_core::verification::Verification;

use super::Session;

/// In a session's or a triage's folder.
pub const VERIFY_FILE: &str = "verify.json";

#[derive(Deserialize)]
struct Stored {
    buckets: Vec<Verification>,
}

/// The latest verdicts in `folder`. A file that cannot be read gives none, and the next verify
/// replaces it.
pub fn verifications(folder: &Path) -> Vec<Verification> {
    let path = folder.join(VERIFY_FILE);
    let json = path.is_file().then(|| fs::read(path).ok()).flatten();
    json.and_then(|json| serde_json::from_slice::<Stored>(&json).ok())
        .map_or(Vec::new(), |stored| stored.buckets)
}

impl Session {
    /// The latest verdict on the crash with these hashes: the session's own, or that of the triage
    /// whose `sessions` it is among.
    pub fn verification(&self, hashes: &[String]) -> Option<Verification> {
        let folder = self.folder().canonicalize().ok()?;
        let triage = folder
            .parent()
            .filter(|it| it.ends_with("sessions"))
            .and_then(Path::parent);
        let is_ours = |it: &Verification| it.hashes.iter().any(|hash| hashes.contains(hash));
        let read = |folder: &Path| {
            let written = folder.join(VERIFY_FILE).metadata().ok()?.modified().ok()?;
            Some((written, verifications(folder).into_iter().find(is_ours)?))
        };
        let all = triage.into_iter().chain([&*folder]).filter_map(read);
        all.max_by_key(|(written, _)| *written).map(|(_, it)| it)
    }
}
