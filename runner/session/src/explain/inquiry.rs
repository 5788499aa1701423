//! The runs of one explanation: the result's, and one without each survivor.

use std::fs::File;
use std::time::{Duration, Instant};

use unflip_cause::compare::{self, Incomparable};
use unflip_cause::{ChunkDigests, Clue, RunLog, RunTrace, trail};
use unflip_core::explanation::Explanation;
use unflip_core::reproduce::CONFIDENCE;
use unflip_core::signature::is_runtime_module;
use unflip_core::{Ending, Mask};
use unflip_target::backend::tracing::{RecordingBackend, Unrecordable};
use unflip_target::exec::{ExecError, Mode, Timer, Worker};
use unflip_target::sites::SiteFinder;

use super::obstacle::Obstacle;
use super::request::ExplainRequest;
use crate::pair::Patcher;

/// A clean run that takes this many times as long as the crashing one, and a second, is cut short.
const PATIENCE: u32 = 8;
const HANDOVER: Duration = Duration::from_secs(5);

struct Inquiry<'a> {
    request: &'a ExplainRequest<'a>,
    deadline: Instant,
    worker: Worker,
    patcher: Patcher,
    timer: Timer,
    recorder: Box<dyn RecordingBackend>,
    finder: SiteFinder,
    /// How long the result's run took to record.
    usual: Option<Duration>,
    has_lost_steps: bool,
}

impl From<Unrecordable> for Obstacle {
    fn from(reason: Unrecordable) -> Self {
        Self::Unrecordable(reason.to_string())
    }
}

pub fn run(request: &ExplainRequest) -> Result<Explanation, Obstacle> {
    let tracing = request.engine.tracing().ok_or(Obstacle::NoTracer)?;
    // Behind a wrapper, the program to record is the one that the crash has frames in.
    let frames = request.crash.backtrace.iter();
    let modules = frames
        .filter_map(|it| it.module.clone())
        .filter(|it| !is_runtime_module(it));
    let mut inquiry = Inquiry {
        request,
        deadline: Instant::now() + request.time,
        worker: new_worker(request)?,
        patcher: request.pair.patcher(),
        timer: request.engine.timer(),
        recorder: tracing.recorder(modules.collect())?,
        finder: SiteFinder::default(),
        usual: None,
        has_lost_steps: false,
    };
    inquiry.follow_all()
}

/// With `--input-path`, the search's worker has to give up the file first, as it does when idle.
fn new_worker(request: &ExplainRequest) -> Result<Worker, ExecError> {
    let began = Instant::now();
    loop {
        match Worker::new(request.engine, request.input_name) {
            Err(ExecError::InputPathBusy(_)) if began.elapsed() < HANDOVER => {
                request.cancel.check()?;
                std::thread::sleep(Duration::from_millis(100));
            }
            worker => return worker,
        }
    }
}

impl Inquiry<'_> {
    fn follow_all(&mut self) -> Result<Explanation, Obstacle> {
        let (request, groups) = (self.request, self.request.groups());
        (request.progress)(0, groups.len());
        let crashing = self.record_result()?;
        let (mut followed, mut caveats, mut is_final) = (Vec::new(), Vec::new(), true);
        for (done, changes) in groups.iter().enumerate() {
            (request.progress)(done, groups.len());
            match self.follow(changes, &crashing) {
                Ok(clues) => followed.extend(clues.map(|clues| (changes.clone(), clues))),
                Err(obstacle) if followed.is_empty() => return Err(obstacle),
                Err(obstacle) => {
                    is_final = obstacle.is_final();
                    let why = match obstacle {
                        Obstacle::OutOfTime => "time ran out; --explain-time allows more".into(),
                        other => other.to_string(),
                    };
                    let count = groups.len();
                    caveats.push(format!(
                        "Only {done} of {count} survivors were followed, since {why}."
                    ));
                    break;
                }
            }
        }
        if followed.is_empty() {
            return Err(Obstacle::NoCleanRun);
        }
        if self.has_lost_steps {
            caveats.push("The runs differ for longer than there is room to record, so steps in busy loops may be missing.".into());
        }
        Ok(Explanation {
            caveats,
            is_final,
            ..trail::compose(&followed, &self.finder.sites.all, request.crash)
        })
    }

    fn record_result(&mut self) -> Result<RunLog, Obstacle> {
        match self.record_until_repeated() {
            // The crash may need the stack to end where it does in an ordinary run.
            Err(Obstacle::Incomparable(Incomparable::DidNotCrash)) => {
                self.recorder.unpin_stack();
                self.record_until_repeated()
            }
            outcome => outcome,
        }
    }

    /// Tries as often as the result's rate calls for, and as the time allows.
    fn record_until_repeated(&mut self) -> Result<RunLog, Obstacle> {
        let mut outcome = self.record_twice();
        for _ in 1..self.request.rate.runs_to_clear(CONFIDENCE) {
            if !matches!(outcome, Err(Obstacle::Incomparable(_))) {
                break;
            }
            match self.record_twice() {
                Err(Obstacle::OutOfTime) => break,
                next => outcome = next,
            }
        }
        outcome
    }

    /// Records the result's run twice, to see that it goes the same way each time.
    fn record_twice(&mut self) -> Result<RunLog, Obstacle> {
        let (result, began) = (self.request.result, Instant::now());
        let first = self.record(result, ChunkDigests::new())?;
        self.usual = self.usual.or(Some(began.elapsed()));
        // A long run is recorded again for each survivor, and is checked then.
        if first.overflowed && first.crash.is_some() {
            return Ok(first);
        }
        let second = self.record(result, ChunkDigests::new())?;
        let [one, other] = [&first, &second].map(|it| RunTrace::new(it, self.recorder.listing()));
        compare::check_repeat(&one, &other, &self.finder.sites, self.request.crash)?;
        Ok(first)
    }

    /// Returns nothing if the result still crashes without `changes`.
    fn follow(&mut self, changes: &Mask, whole: &RunLog) -> Result<Option<Vec<Clue>>, Obstacle> {
        let request = self.request;
        let without = request.result.without(changes);
        let shared = whole.overflowed.then(|| whole.digests.clone());
        let mut clean = self.record(&without, shared.unwrap_or_default())?;
        if self.may_be_same_crash(&clean) && self.still_crashes(&without)? {
            return Ok(None);
        }
        let again = match whole.overflowed {
            true => Some(self.record(request.result, std::mem::take(&mut clean.digests))?),
            false => None,
        };
        if let Some(again) = &again {
            if again.digests.intersection(&whole.digests).count() < whole.digests.len() / 2 {
                return Err(Incomparable::Unsteady.into());
            }
            self.has_lost_steps |= again.overflowed;
        }
        let logs = [again.as_ref().unwrap_or(whole), &clean];
        let [crashing, clean] = logs.map(|it| RunTrace::new(it, self.recorder.listing()));
        Ok(Some(compare::clues(
            &crashing,
            &clean,
            &self.finder.sites,
            request.crash,
        )?))
    }

    /// A panic that unwinds leaves no crash in the log.
    fn may_be_same_crash(&self, log: &RunLog) -> bool {
        log.crash.is_some() || self.request.crash.signal.is_none()
    }

    fn still_crashes(&mut self, mask: &Mask) -> Result<bool, Obstacle> {
        let write = &mut |file: &File, intact| self.patcher.write(file, intact, mask, &[]);
        let run = (self.worker).run(write, &self.timer, Mode::Search, self.request.cancel)?;
        Ok(matches!(run.ending(), Ending::Crash { hash } if self.request.hashes.contains(&hash)))
    }

    fn record(&mut self, mask: &Mask, shared: ChunkDigests) -> Result<RunLog, Obstacle> {
        let left = || self.deadline.checked_duration_since(Instant::now());
        let patience = self.usual.map(|it| it * PATIENCE + Duration::from_secs(1));
        let time = left()
            .ok_or(Obstacle::OutOfTime)?
            .min(patience.unwrap_or(Duration::MAX));
        self.recorder.leave_out(shared);
        let write = &mut |file: &File, intact| self.patcher.write(file, intact, mask, &[]);
        (self.worker).run_on(&mut *self.recorder, write, time, self.request.cancel)?;
        left().ok_or(Obstacle::OutOfTime)?;
        let log = self.recorder.take_log()?;
        (self.finder).update(
            self.recorder.listing(),
            self.recorder.mappings(),
            self.request.crash,
        );
        Ok(log)
    }
}
