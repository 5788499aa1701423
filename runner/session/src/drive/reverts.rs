//! Runs the result without each whole survivor, as its **Keep** box does.
//!
//! The search reverts one change at a time, and with no seed it blanks bytes. Neither says what
//! happens when an inserted word is left out.

use unflip_core::search::{Finding, Outcome, Progress};
use unflip_core::session::Event;
use unflip_target::exec::ExecError;

use super::runner::StartMode;
use super::{DriveError, Runner};

/// Survivors past this many are not run, and are shown with no outcome.
const MOST_SURVIVORS: usize = 64;

impl Runner {
    pub(super) fn revert_whole_survivors(
        &self,
        progress: &Progress,
        has_room: &dyn Fn() -> bool,
    ) -> Result<(), DriveError> {
        if !progress.stop_reason.is_some_and(|it| it.is_finished()) {
            return Ok(());
        }
        let (pair, best) = (self.session.pair(), &progress.best);
        let bystanders = pair.bystanders(best, &progress.placeholders);
        let shown = best
            .without(&bystanders.derived)
            .without(&bystanders.placeholders);
        let survivors = pair.survivors(best, &shown, MOST_SURVIVORS).into_iter();
        let (mut known, mut findings) = (progress.survivors.clone(), Vec::new());
        for changes in survivors.map(|it| it.changes).filter(|it| it.len() > 1) {
            if known.iter().any(|it| it.0 == changes) {
                continue;
            }
            let (rest, mut outcome) = (best.without(&changes), None::<Outcome>);
            for _ in 0..progress.runs_for_a_miss() {
                if has_room() && !outcome.as_ref().is_some_and(Outcome::is_hit) {
                    outcome = match self.run_now(rest.clone(), StartMode::Fresh) {
                        Err(DriveError::Exec(ExecError::Cancelled)) => None,
                        run => Some(Outcome::of(run?.1, &progress.hashes)),
                    };
                }
            }
            let Some(outcome) = outcome else { break };
            if let Outcome::OtherCrash { hash } = &outcome
                && !progress.other_crashes.contains_key(hash)
            {
                let (hash, mask) = (hash.clone(), rest);
                findings.push(Finding::OtherCrash { hash, mask });
            }
            known.retain(|it| !it.0.meets(&changes));
            known.push((changes, outcome));
        }
        if known != progress.survivors {
            known.sort_by_key(|it| it.0.iter().next());
            let survivor = |(changes, without)| Finding::Survivor { changes, without };
            findings.extend(known.into_iter().map(survivor));
        }
        Ok(self
            .session
            .record(findings.into_iter().map(Event::Found))?)
    }
}
