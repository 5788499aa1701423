//! A triage's buckets as the page lists them.

use std::path::{Path, PathBuf};

use unflip_core::wire::{BugLabel, Listing};

use super::bugs::bugs;
use super::findings::Bucket;
use super::ledger::Folder;
use super::{Shard, TriageError};
use crate::session;

/// A triage's folder, which may still be in use.
pub struct Campaign(Folder);

impl Campaign {
    /// `None` if `outdir` is not a triage's folder.
    pub fn at(outdir: &Path) -> Result<Option<Self>, TriageError> {
        match (Folder::is_at(outdir), Shard::all_in(outdir).is_empty()) {
            (true, _) => Ok(Some(Self(Folder(outdir.to_owned())))),
            (false, true) => Ok(None),
            (false, false) => Err(TriageError::Unmerged(outdir.to_owned())),
        }
    }

    /// Each bucket as it is now, the largest first, with the folder of its best session. Where
    /// the triage has found bugs, they come bug by bug, and a bucket once for each of its bugs.
    pub fn buckets(&self) -> Result<Vec<(Listing, Option<PathBuf>)>, TriageError> {
        let (_, findings) = self.0.read()?.unzip();
        let findings = findings.unwrap_or_default();
        let row = |bucket: &Bucket| {
            let folder = self.session_of(bucket);
            let bare = || Listing {
                id: bucket.hash().to_owned(),
                name: file_name(&bucket.files[0].0.path),
                hash: Some(bucket.hash().to_owned()),
                crash: findings
                    .stacks
                    .get(bucket.hash())
                    .map(|it| it.signature.headline()),
                problem: Some(
                    "not minimized yet; run `unflip triage` with a --per-bucket above 0".into(),
                ),
                ..Listing::default()
            };
            let listing = Listing {
                count: Some(bucket.files.len() as u32),
                ..folder.as_deref().map_or_else(bare, session::listing)
            };
            (listing, folder)
        };
        let buckets = findings.buckets();
        let mut rows = Vec::new();
        for (number, bug) in (1..).zip(bugs(&findings, &buckets)) {
            let label = BugLabel {
                number,
                title: bug.title(),
                reason: bug.suspects().first().map(|it| it.reason.clone()),
                evidence: bug.evidence(),
            };
            for part in &bug.parts {
                let own = part.examples.iter().filter_map(|it| it.session.as_ref());
                let own = own
                    .map(|id| self.0.session(id))
                    .find(|it| part.is_split && it.is_dir());
                let whole = || buckets.iter().find(|it| it.hash() == part.hash).map(row);
                let found = own
                    .map(|it| (session::listing(&it), Some(it)))
                    .or_else(whole);
                rows.extend(found.map(|(listing, folder)| {
                    let (count, bug) = (Some(part.files.len() as u32), Some(label.clone()));
                    (
                        Listing {
                            count,
                            bug,
                            ..listing
                        },
                        folder,
                    )
                }));
            }
        }
        if rows.is_empty() {
            rows.extend(buckets.iter().map(row));
        }
        Ok(rows)
    }

    /// A session that failed still shows the crash, and says why.
    fn session_of(&self, bucket: &Bucket) -> Option<PathBuf> {
        let attempts = bucket
            .best()
            .into_iter()
            .chain(bucket.attempts.iter().copied());
        attempts
            .map(|it| self.0.session(&it.session))
            .find(|it| it.is_dir())
    }
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
