//! Signing a session of older rules again, from its own files, before it goes on.

use std::collections::BTreeMap;

use unflip_core::search::{Finding, Outcome, Progress};
use unflip_core::session::{Event, State};
use unflip_core::signature::{Crash, RulesVersion};
use unflip_core::{Ending, Mask, StopReason};

use super::runner::StartMode;
use super::{CrashLine, DriveError, Runner};
use crate::store::SessionError;
use unflip_target::exec::End;

impl Runner {
    /// Does nothing unless older rules signed the session. Then it runs every file that the session
    /// makes a claim about, and records what they give in one step, so an interruption changes nothing.
    pub fn sign_again(&self) -> Result<(), DriveError> {
        let state = self.session.state();
        if state.rules >= RulesVersion::LATEST {
            return Ok(());
        }
        let events = match state.crash() {
            Some(_) => self.signed_events(&state)?,
            None => vec![Event::SignedAgain {
                rules: RulesVersion::LATEST,
                crash: None,
                keeps_result: false,
            }],
        };
        self.session.record_with(|now| {
            // A page can ask for an experiment and a search at the same moment.
            let is_first = now.rules < RulesVersion::LATEST;
            Ok::<_, SessionError>(if is_first { events } else { Vec::new() })
        })?;
        Ok(self.session.journal().sync()?)
    }

    fn signed_events(&self, state: &State) -> Result<Vec<Event>, DriveError> {
        let progress = &state.progress;
        let whole = Mask::full(self.session.pair().changes().len());
        let crashes = self.crashes_of(&whole, progress)?;
        let hashes = Vec::from_iter(crashes.iter().map(|it| it.signature.hash.clone()));
        let Some(first) = crashes.into_iter().next() else {
            return Err(DriveError::Refused(
                "older rules signed this session, and its crash file no longer crashes, so it cannot \
                 be signed again; its result stays as it was"
                    .into(),
            ));
        };
        let (crash, keeps_result) = match self.confirm_best(&Progress {
            hashes: hashes.clone(),
            ..progress.clone()
        }) {
            Ok(crash) => (crash, true),
            Err(DriveError::Unconfirmed(_)) => (first, false),
            Err(error) => return Err(error),
        };
        if keeps_result {
            let program = self.intake.target.engine.program();
            CrashLine::store(self.session.folder(), &crash, program)?;
        }

        let mut findings = vec![Finding::Baseline {
            hashes: hashes.clone(),
            rate: progress.rate_before.unwrap_or_default(),
        }];
        if !keeps_result {
            findings.push(Finding::Accepted { mask: whole });
        }
        let outcome = |mask: &Mask| Ok::<_, DriveError>(Outcome::of(self.ending(mask)?, &hashes));
        for (changes, stored) in progress.survivors.iter().filter(|_| keeps_result) {
            // Only a run that crashed has a hash that the rules can have changed.
            let without = match stored {
                Outcome::OtherCrash { .. } => outcome(&progress.best.without(changes))?,
                _ => stored.clone(),
            };
            if without.is_hit() && !stored.is_hit() {
                let reason = StopReason::Interrupted;
                findings.push(Finding::Stopped { reason });
            }
            let changes = changes.clone();
            findings.push(Finding::Survivor { changes, without });
        }
        let mut others = BTreeMap::new();
        let causes = progress.causes.iter().map(|mask| (mask, true));
        let met = progress.other_crashes.values();
        let met = met.chain((!keeps_result).then_some(&progress.best));
        for (mask, is_cause) in causes.chain(met.map(|mask| (mask, false))) {
            match outcome(mask)? {
                Outcome::SameCrash if is_cause => {
                    findings.push(Finding::Cause { mask: mask.clone() })
                }
                Outcome::OtherCrash { hash } => drop(others.entry(hash).or_insert(mask.clone())),
                _ => {}
            }
        }
        let others = others.into_iter();
        findings.extend(others.map(|(hash, mask)| Finding::OtherCrash { hash, mask }));

        let notice = notice(state, &crash, keeps_result).map(|message| Event::Notice { message });
        let signed = Event::SignedAgain {
            rules: RulesVersion::LATEST,
            crash: Some(Box::new(crash)),
            keeps_result,
        };
        let findings = findings.into_iter().map(Event::Found);
        Ok([signed].into_iter().chain(findings).chain(notice).collect())
    }

    /// Each distinct crash that `mask` gives, but for those that the session knows as other bugs.
    fn crashes_of(&self, mask: &Mask, progress: &Progress) -> Result<Vec<Crash>, DriveError> {
        let mut crashes = Vec::<Crash>::new();
        for _ in 0..progress.rate_before.unwrap_or_default().patience() {
            self.check_stop()?;
            if let End::Crash(crash) = self.run_now(mask.clone(), StartMode::Confirming)?.0.end
                && !progress.disowned.contains(&crash.signature.hash)
                && crashes
                    .iter()
                    .all(|it| it.signature.hash != crash.signature.hash)
            {
                crashes.push(Crash::clone(&crash));
            }
            if crashes.len() >= progress.hashes.len() {
                break;
            }
        }
        Ok(crashes)
    }

    fn ending(&self, mask: &Mask) -> Result<Ending, DriveError> {
        self.check_stop()?;
        Ok(self.run_now(mask.clone(), StartMode::Fresh)?.1)
    }

    fn check_stop(&self) -> Result<(), DriveError> {
        match self.intake.is_stopped() {
            true => Err(DriveError::StoppedEarly),
            false => Ok(()),
        }
    }
}

/// What the user should know, if anything has changed.
fn notice(state: &State, crash: &Crash, keeps_result: bool) -> Option<String> {
    let (old, new) = (&state.crash()?.signature.hash, &crash.signature.hash);
    let start = format!("Older rules signed this crash as {old}. It was signed again, as {new}");
    match keeps_result {
        true => (!state.progress.hashes.contains(new)).then(|| format!("{start}.")),
        false => Some(format!(
            "{start}. The earlier result does not give that crash, so the search starts again from \
             the crash file."
        )),
    }
}
