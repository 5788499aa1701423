//! A triage's buckets as the page lists them.

use std::path::{Path, PathBuf};

use unflip_core::wire::Listing;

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

    /// Each bucket as it is now, the largest first, with the folder of its best session.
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
        Ok(findings.buckets().iter().map(row).collect())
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
