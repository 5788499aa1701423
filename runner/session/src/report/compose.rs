//! Makes the report on a session's state.

use unflip_core::Mask;
use unflip_core::explanation::Explanation;
use unflip_core::report::{Cause, OtherCrash, Report};
use unflip_core::search::Progress;
use unflip_core::session::State;
use unflip_core::signature::Signature;
use unflip_core::wire::Subject;

use super::names::FieldNames;
use super::{ReportError, sentence, survivors};
use crate::store::Session;

pub(super) fn report(session: &Session, names: &FieldNames, state: &State) -> Report {
    let (header, changes) = (session.header(), session.pair().changes());
    let progress = &state.progress;
    let refusal = progress.refusal.as_ref().map(ToString::to_string);
    let failure = state.failure.clone().or(refusal);
    let has_ended = progress.stop_reason.is_some();
    let explain =
        |mask| survivors::explain(session, names, mask, &progress.placeholders, has_ended);
    let mut best = explain(&progress.best);
    survivors::add_outcomes(&mut best.survivors, &progress.survivors);
    let causes = causes(progress).into_iter().map(|mask| {
        let cause = explain(mask);
        Cause {
            mask: mask.clone(),
            bits: changes.bits(mask),
            survivors: cause.survivors,
            unlisted: cause.unlisted,
        }
    });
    // A report on another crash that the search met has none of this one's history.
    let is_own = session.peek().progress.hashes.first() == progress.hashes.first();
    let bisections = if is_own {
        session.bisections()
    } else {
        Vec::new()
    };
    let mut report = Report {
        answer: String::new(),
        session: header.id.clone(),
        name: state.name.clone(),
        status: state.status,
        bug: session.bug(),
        command: header.command.clone(),
        seed_name: header.seed_name.clone(),
        crash_name: header.crash_name.clone(),
        finished: state.is_finished(),
        stop_reason: progress.stop_reason,
        failure,
        runs: state.runs,
        seconds: state.seconds,
        unit: changes.noun().to_owned(),
        start_changes: changes.size(&Mask::full(changes.len())),
        changes: changes.size(&progress.best),
        start_bits: changes.bits(&Mask::full(changes.len())),
        bits: changes.bits(&progress.best),
        survivors: best.survivors,
        whole: (session.pair()).whole(&progress.best, &progress.placeholders),
        unlisted: best.unlisted,
        placeholders: best.placeholders,
        derived: best.derived,
        recomputes: session.pair().recomputes(),
        recomputed: session.pair().recomputed(&progress.best, survivors::LISTED),
        format: best.format,
        names_missing: best.unnamed.map(|reason| reason.to_string()),
        signature: state.crash().map(|crash| crash.signature.clone()),
        hashes: progress.hashes.clone(),
        crash: state.crash().cloned(),
        class: unflip_core::class::of_session(state),
        reproduce_file: None,
        reproduce: state.confirmation.as_ref().map(|it| it.reproduce.clone()),
        rate_before: state.rate_before(),
        reliable: state.reliable().cloned(),
        signature_advice: state.crash().and_then(|it| it.advice()).map(Into::into),
        rate_after: progress.rate_after,
        causes: causes.collect(),
        other_crashes: other_crashes(session, state),
        explanation: Explanation::after(state.explanation.as_ref(), &bisections),
        verification: session.verification(&progress.hashes),
        bisections,
        settings: state.settings.clone(),
        notices: state.notices.clone(),
        notes: state.notes.values().cloned().collect(),
    };
    report.answer = sentence::answer(&report, &str::to_owned);
    report
}

fn other_crashes(session: &Session, state: &State) -> Vec<OtherCrash> {
    let others = state.progress.other_crashes.iter().map(|(hash, mask)| {
        let unseen = || Signature {
            hash: hash.clone(),
            kind: "a crash".into(),
            ..Signature::default()
        };
        OtherCrash {
            signature: state
                .crashes
                .get(hash)
                .map_or_else(unseen, |it| it.signature.clone()),
            changes: session.pair().changes().size(mask),
            bits: session.pair().changes().bits(mask),
        }
    });
    let mut others: Vec<_> = others.collect();
    others.sort_by_key(|other| other.bits);
    others
}

/// In the order of the report.
fn causes(progress: &Progress) -> Vec<&Mask> {
    let mut causes: Vec<_> = progress
        .causes
        .iter()
        .filter(|&it| *it != progress.best)
        .collect();
    causes.sort_by_key(|mask| mask.len());
    causes
}

/// `state` as if `subject` were the best mask of a search that stopped there. What was tested on
/// the real best mask is dropped, since it says nothing about another.
pub(super) fn focus(mut state: State, subject: &Subject) -> Result<State, ReportError> {
    let progress = &state.progress;
    let (best, hashes) = match subject {
        Subject::Best => return Ok(state),
        Subject::Cause { index } => {
            let mask = causes(progress).get(*index as usize).copied();
            (
                mask.ok_or(ReportError::Unknown("cause"))?,
                progress.hashes.clone(),
            )
        }
        Subject::Reliable => {
            let reliable = state.reliable().ok_or(ReportError::Unknown("file"))?;
            (&reliable.mask, progress.hashes.clone())
        }
        Subject::OtherCrash { hash } => {
            let mask = progress.other_crashes.get(hash);
            (
                mask.ok_or(ReportError::Unknown("crash"))?,
                vec![hash.clone()],
            )
        }
    };
    state.progress = Progress {
        best: best.clone(),
        hashes,
        stop_reason: Some(unflip_core::StopReason::Interrupted),
        ..Progress::default()
    };
    state.confirmation = None;
    state.explanation = None;
    state.failure = None;
    Ok(state)
}
