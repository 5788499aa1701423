//! What minimizing came to, for a bucket or for a bug's files in one.

use serde::Serialize;
use unflip_core::session::secrets::Secrets;
use unflip_session::store;

use super::text;
use crate::bugs::FilesInBucket;
use crate::findings::{self, Bucket};
use crate::fuzzers::children;
use crate::ledger::Folder;
use crate::record::{Attempt, AttemptState, Entry, SeedSource};

#[derive(Debug, Default, Serialize)]
pub struct ResultRow {
    /// The file that was minimized, or else the smallest.
    pub example: String,
    pub example_digest: String,
    pub seed: Option<String>,
    pub seed_source: Option<SeedSource>,
    /// The name of the fuzzer's first seed that the example descends from.
    pub original_seed: Option<String>,
    pub start_bits: Option<u64>,
    pub bits: Option<u64>,
    /// Whether its search ran to its own end.
    pub finished: bool,
    pub answer: Option<String>,
    pub places: Vec<String>,
    pub minimized: Option<String>,
    pub session: Option<String>,
    /// Why it has no minimized file.
    pub problem: Option<String>,
}

impl ResultRow {
    pub(super) fn of_bucket(bucket: &Bucket, folder: &Folder) -> Self {
        let entries: Vec<_> = bucket.files.iter().map(|it| it.0).collect();
        Self::new(bucket.example(), &entries, &bucket.attempts, folder)
    }

    pub(super) fn of_part(part: &FilesInBucket, folder: &Folder) -> Self {
        let entries: Vec<_> = part.entries().collect();
        let mut outcome = Self::new(part.example().digest, &entries, &part.attempts, folder);
        // The bucket's folder may have the result of its other bug.
        if let Some((session, _)) = part
            .results()
            .next()
            .filter(|_| part.is_split || outcome.session.is_none())
        {
            let session = folder.session(session);
            if outcome.session.is_none() {
                let row = store::listing(&session, false);
                (outcome.start_bits, outcome.bits) = (Some(row.start_bits), Some(row.bits));
                (outcome.finished, outcome.problem) = (row.finished, None);
            }
            outcome.minimized = children(&session.join("result")).first().map(|it| text(it));
            outcome.session = Some(text(&session));
        }
        outcome
    }

    fn new(example: &str, entries: &[&Entry], attempts: &[&Attempt], folder: &Folder) -> Self {
        let entry = entries
            .iter()
            .find(|it| it.digest() == Some(example))
            .or(entries.first());
        let outcome = Self {
            example: entry.map_or(String::new(), |it| text(&it.path)),
            example_digest: entry.and_then(|it| it.digest()).unwrap_or_default().into(),
            ..Self::default()
        };
        let best = findings::best(attempts.iter().copied());
        let Some((best, minimized, kept)) =
            best.and_then(|it| Some((it, it.minimized()?, it.minimized()?.kept.as_ref()?)))
        else {
            let problem = attempts.iter().find_map(|attempt| match &attempt.state {
                // Earlier releases stored the values of variables in it.
                AttemptState::Failed(problem) => Some(Secrets::default().hide(problem)),
                _ => None,
            });
            return Self { problem, ..outcome };
        };
        Self {
            seed: best.seed.path.as_deref().map(text),
            seed_source: Some(best.seed.source),
            original_seed: best.seed.original.clone(),
            start_bits: Some(minimized.start_bits),
            bits: Some(minimized.bits),
            finished: minimized.stop_reason.is_some_and(|it| it.is_finished()),
            answer: Some(kept.answer.clone()),
            places: kept.places.clone(),
            minimized: Some(text(&folder.bucket(&best.hash).join(&kept.name))),
            session: Some(text(&folder.session(&best.session))),
            ..outcome
        }
    }
}
