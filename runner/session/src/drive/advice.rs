//! Says why a search may be slow to start, or have got nowhere.

use unflip_core::Mask;
use unflip_core::changes::is_text;
use unflip_core::search::{Finding, Outcome, Progress};
use unflip_core::session::Event;

use super::Runner;
use crate::store::SessionError;

/// No checksum is suspected with fewer changes than this, which may all be needed, or after fewer
/// misses.
const LEAST_CHANGES: u32 = 16;
const LEAST_TRIES: usize = 16;
const UNKNOWN_SUM: &str = "Next to nothing could be reverted, and the program ended in one and the same way for nearly \
    every candidate. Either the crash needs nearly all of it, or the file has a checksum that unflip did not find. \
    For a checksum, --repair PROGRAM mends each candidate with a program of yours.";

impl Runner {
    /// Records why the first run may be slow, for the page to show. The terminal is told as soon as the
    /// target is known.
    pub(super) fn announce_wait(&self) -> Result<(), SessionError> {
        let reason = self.intake.target.engine.reason_to_wait();
        let is_news = |message: &String| {
            let state = self.session.peek();
            state.progress.hashes.is_empty() && !state.notices.contains(message)
        };
        let notice = reason
            .filter(is_news)
            .map(|message| Event::Notice { message });
        self.session.record(notice)
    }

    pub(super) fn suggest_repair(&self, progress: &Progress) -> Result<(), SessionError> {
        let pair = self.session.pair();
        let (all, left) = (pair.changes().len(), &progress.best);
        let is_stuck = all >= LEAST_CHANGES && Mask::full(all).without(left).len() <= all / 10;
        let is_said = self
            .session
            .peek()
            .notices
            .iter()
            .any(|it| it == UNKNOWN_SUM);
        // A parser rejects most cuts of a short text, so that says nothing of a checksum.
        let is_cut_text = !pair.changes().has_seed() && is_text(pair.crash());
        if !is_stuck || is_cut_text || is_said || pair.needs_repair() {
            return Ok(());
        }
        let outcome = |event| match event {
            Event::Found(Finding::Tried { outcome, .. }) if !outcome.is_hit() => Some(outcome),
            _ => None,
        };
        let misses: Vec<_> = self
            .session
            .events()?
            .into_iter()
            .filter_map(outcome)
            .collect();
        let usual = misses
            .get(misses.len() / 2)
            .filter(|it| matches!(it, Outcome::CleanExit { .. }));
        let alike = misses.iter().filter(|&miss| Some(miss) == usual).count();
        let is_rejected = alike >= LEAST_TRIES && 10 * alike >= 9 * misses.len();
        let message = UNKNOWN_SUM.to_owned();
        self.session
            .record(is_rejected.then_some(Event::Notice { message }))
    }
}
