//! The ways in which an explanation runs an input: plainly, logged, counted, or changed.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use unflip_cause::{ChunkDigests, LogWriter, Profile, Profiler, RunLog};
use unflip_core::signature::is_runtime_module;
use unflip_format::vary::NearbyInput;
use unflip_target::backend::tracing::{RecordingBackend, Unrecordable};
use unflip_target::exec::{ExecError, Mode, Run, Timer, Worker, whole_file};
use unflip_target::sites::SiteFinder;

use super::obstacle::Obstacle;
use super::request::ExplainRequest;
use crate::pair::Patcher;

/// A recorded run that takes this many times as long as the result's, and a second, is cut short.
const PATIENCE: u32 = 8;
const HANDOVER: Duration = Duration::from_secs(5);

pub struct Runs<'a> {
    request: &'a ExplainRequest<'a>,
    deadline: Instant,
    pub worker: Worker,
    pub writer: InputWriter,
    timer: Timer,
    pub recorder: Box<dyn RecordingBackend>,
    pub finder: SiteFinder,
    /// How long the result's run took to record.
    usual: Option<Duration>,
}

/// Puts an input of either kind in a worker's file.
pub struct InputWriter {
    patcher: Patcher,
    holds_candidate: bool,
}

impl InputWriter {
    pub fn write(&mut self, input: &NearbyInput, file: &File, intact: bool) -> io::Result<()> {
        let is_candidate = matches!(input, NearbyInput::Candidate(..));
        let intact = std::mem::replace(&mut self.holds_candidate, is_candidate) && intact;
        match input {
            NearbyInput::File(bytes) => whole_file(bytes)(file, intact),
            NearbyInput::Candidate(mask, overrides) => {
                (!intact).then(|| file.set_len(0)).transpose()?;
                self.patcher.write(file, intact, mask, overrides)
            }
        }
    }
}

impl From<Unrecordable> for Obstacle {
    fn from(reason: Unrecordable) -> Self {
        Self::Unrecordable(reason.to_string())
    }
}

/// With `--input-path`, the search's worker has to give up the file first, as it does when idle.
fn new_worker(request: &ExplainRequest) -> Result<Worker, ExecError> {
    let began = Instant::now();
    loop {
        match Worker::new(request.engine, request.input_name) {
            Err(ExecError::InputPathBusy(_)) if began.elapsed() < HANDOVER => {
                request.options.cancel.check()?;
                std::thread::sleep(Duration::from_millis(100));
            }
            worker => return worker,
        }
    }
}

impl<'a> Runs<'a> {
    pub fn new(request: &'a ExplainRequest) -> Result<Self, Obstacle> {
        let tracing = request.engine.tracing().ok_or(Obstacle::NoTracer)?;
        // Behind a wrapper, the program to record is the one that the crash has frames in.
        let modules = request
            .crash
            .backtrace
            .iter()
            .filter_map(|it| it.module.clone());
        Ok(Self {
            request,
            deadline: Instant::now() + request.options.time,
            worker: new_worker(request)?,
            writer: InputWriter {
                patcher: request.pair.patcher(),
                holds_candidate: true,
            },
            timer: request.engine.timer(),
            recorder: tracing.recorder(modules.filter(|it| !is_runtime_module(it)).collect())?,
            finder: SiteFinder::default(),
            usual: None,
        })
    }

    pub fn time_left(&self) -> Result<Duration, Obstacle> {
        self.deadline
            .checked_duration_since(Instant::now())
            .ok_or(Obstacle::OutOfTime)
    }

    pub fn plain(&mut self, input: &NearbyInput, mode: Mode) -> Result<Run, Obstacle> {
        self.time_left()?;
        let write = &mut |file: &File, intact| self.writer.write(input, file, intact);
        self.worker.runs_reference = false;
        Ok((self.worker).run(write, &self.timer, mode, self.request.options.cancel)?)
    }

    /// The log leaves out the chunks that have the `shared` digests.
    pub fn logged(
        &mut self,
        input: &NearbyInput,
        shared: ChunkDigests,
    ) -> Result<RunLog, Obstacle> {
        let (log, _) = self.record(input, LogWriter::dropping(shared))?;
        let (listing, mappings) = (self.recorder.listing(), self.recorder.mappings());
        self.finder.update(listing, mappings, self.request.crash);
        Ok(log)
    }

    /// Nothing if the recorded run does not end as the plain one did, which `crashes` says.
    pub fn counted(
        &mut self,
        input: &NearbyInput,
        crashes: bool,
        profiler: &Rc<RefCell<Profiler>>,
    ) -> Result<Option<Profile>, Obstacle> {
        let recorded = self.record(input, LogWriter::counting(profiler.clone()));
        let profile = profiler.borrow_mut().take();
        // A panic that unwinds leaves no crash in the log.
        let unwinds = crashes && self.request.crash.signal.is_none();
        match recorded {
            Ok((log, is_whole)) => {
                Ok((is_whole && (log.crash.is_some() == crashes || unwinds)).then_some(profile))
            }
            // This input may lead where the recorder cannot follow, although the result does not.
            Err(Obstacle::Unrecordable(_)) => Ok(None),
            Err(obstacle) => Err(obstacle),
        }
    }

    /// Also says whether the run came to its end.
    fn record(
        &mut self,
        input: &NearbyInput,
        writer: LogWriter,
    ) -> Result<(RunLog, bool), Obstacle> {
        let patience = self.usual.map(|it| it * PATIENCE + Duration::from_secs(1));
        let (time, began) = (
            self.time_left()?.min(patience.unwrap_or(Duration::MAX)),
            Instant::now(),
        );
        self.recorder.write_with(writer);
        let write = &mut |file: &File, intact| self.writer.write(input, file, intact);
        let seen = (self.worker).run_on(
            &mut *self.recorder,
            write,
            time,
            self.request.options.cancel,
        )?;
        self.time_left()?;
        self.usual = self.usual.or(Some(began.elapsed()));
        Ok((self.recorder.take_log()?, !seen.timed_out))
    }
}
