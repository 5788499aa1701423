//! Records the result's run until it is seen to reach its crash the same way twice.

use std::cell::RefCell;
use std::rc::Rc;

use unflip_cause::compare::{self, Incomparable};
use unflip_cause::{ChunkDigests, CrashPath, Profile, Profiler, RunLog, RunTrace, are_alike};
use unflip_core::reproduce::CONFIDENCE;
use unflip_format::vary::NearbyInput;

use super::obstacle::Obstacle;
use super::request::ExplainRequest;
use super::runs::Runs;

pub fn record_result(
    runs: &mut Runs,
    result: &NearbyInput,
    request: &ExplainRequest,
) -> Result<(RunLog, CrashPath), Obstacle> {
    match record_until_repeated(runs, result, request) {
        // The crash may need the stack to end where it does in an ordinary run.
        Err(Obstacle::Incomparable(Incomparable::DidNotCrash)) => {
            runs.recorder.unpin_stack();
            record_until_repeated(runs, result, request)
        }
        outcome => outcome,
    }
}

/// Records the result's run twice, to see that it goes the same way each time.
fn record_twice(
    runs: &mut Runs,
    result: &NearbyInput,
    request: &ExplainRequest,
) -> Result<(RunLog, CrashPath), Obstacle> {
    let first = runs.logged(result, ChunkDigests::new())?;
    // The logs of a long run have gaps, so its profiles are compared instead.
    let second = (!first.overflowed)
        .then(|| runs.logged(result, ChunkDigests::new()))
        .transpose()?;
    let (listing, sites) = (runs.recorder.listing(), &runs.finder.sites);
    let trace = RunTrace::new(&first, listing);
    if let Some(second) = second {
        compare::check_repeat(
            &trace,
            &RunTrace::new(&second, listing),
            sites,
            request.crash,
        )?;
    }
    let path = CrashPath::of(&trace, sites, request.crash)?;
    Ok((first, path))
}

/// Tries as often as the result's rate calls for, and as the time allows.
fn record_until_repeated(
    runs: &mut Runs,
    result: &NearbyInput,
    request: &ExplainRequest,
) -> Result<(RunLog, CrashPath), Obstacle> {
    let mut outcome = record_twice(runs, result, request);
    for _ in 1..request.found.result_rate().runs_to_clear(CONFIDENCE) {
        if !matches!(outcome, Err(Obstacle::Incomparable(_))) {
            break;
        }
        match record_twice(runs, result, request) {
            Err(Obstacle::OutOfTime) => break,
            next => outcome = next,
        }
    }
    outcome
}

/// The profile of the result's run. If that `is_long`, it has to come out alike twice.
pub fn count_result(
    runs: &mut Runs,
    result: &NearbyInput,
    request: &ExplainRequest,
    profiler: &Rc<RefCell<Profiler>>,
    is_long: bool,
) -> Result<Profile, Obstacle> {
    let mut count = || {
        let mut tries = 0..request.found.result_rate().runs_to_clear(CONFIDENCE).max(1);
        let profile = tries.find_map(|_| runs.counted(result, true, profiler).transpose());
        profile.ok_or(Incomparable::DidNotCrash)?
    };
    let profile = count()?;
    match !is_long || are_alike(&profile, &count()?) {
        true => Ok(profile),
        false => Err(Incomparable::Unsteady.into()),
    }
}
