//! A session with its target attached: it runs masks, and keeps count.

use std::ffi::{OsStr, OsString};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, mpsc};

use unflip_core::changes::Override;
use unflip_core::search::Outcome;
use unflip_core::session::{Event, State};
use unflip_core::signature::{OUT_OF_MEMORY, Signature};
use unflip_core::{Ending, Mask};
use unflip_target::exec::{End, ExecError, Mode, Run};
use unflip_target::util::sync::lock;

use super::pace::RunPolicy;
use super::pool::{Pool, PoolJob};
use super::{DriveError, Intake, ModuleRecord};
use crate::pair::Repair;
use crate::store::{Session, SessionError};

pub const MAX_JOBS: u32 = 256;
/// The most jobs by default. Each further job runs a candidate that is less likely to be needed, so
/// more seldom save time.
const DEFAULT_JOBS: u32 = 4;
/// Checks of a snapshot or the target come on top of `--max-runs`, and would take a smaller limit far past itself.
const ROOM_FOR_CHECKS: u32 = 1000;

pub struct Runner {
    pub(super) session: Arc<Session>,
    pub(super) intake: Intake,
    pub(super) input_name: OsString,
    /// The crash file, for messages that must outlast the session.
    pub crash_path: Option<PathBuf>,
    pool: Pool,
    modules: ModuleRecord,
    most_jobs: u32,
    tally: Arc<Mutex<Tally>>,
    pub(super) pace: Arc<Mutex<RunPolicy>>,
}

/// How a run is started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StartMode {
    /// From a snapshot, where that pays.
    Quick,
    /// The same, with a provisional signature for any crash.
    Rehearsing,
    /// In a new process.
    Fresh,
    /// The same, with a provisional signature for any crash.
    Comparing,
    /// In a new process, with any crash named anew by GDB.
    Confirming,
}

/// What the workers have seen.
#[derive(Default)]
struct Tally {
    runs: u32,
    crash_file_output: String,
    seed_crash: Option<Signature>,
}

impl Runner {
    pub(super) fn new(
        session: Arc<Session>,
        intake: Intake,
        input_name: &OsStr,
        earlier_runs: u32,
    ) -> Self {
        let engine = intake.target.engine.clone();
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get) as u32;
        let jobs = intake.settings.jobs.unwrap_or(cores.min(DEFAULT_JOBS));
        let most_threads = engine.max_workers().min(jobs as usize);
        // The name in an imported journal must not lead out of the scratch folder.
        let input_name = Path::new(input_name)
            .file_name()
            .unwrap_or(OsStr::new("input"));
        let runs = session.peek().runs.saturating_add(earlier_runs);
        let (pair, known) = (session.pair().clone(), session.peek().crash().cloned());
        if let Some(program) = &intake.target.repair {
            pair.mend_with(Repair::new(program, input_name.as_ref()));
        }
        Self {
            pool: Pool::new(
                engine,
                pair,
                input_name.into(),
                most_threads,
                known.as_ref(),
            ),
            pace: Arc::new(Mutex::new(RunPolicy::new(
                session.pair().changes().has_seed(),
            ))),
            modules: ModuleRecord::in_folder(session.folder()),
            session,
            intake,
            input_name: input_name.into(),
            crash_path: None,
            most_jobs: most_threads as u32,
            tally: Arc::new(Mutex::new(Tally {
                runs,
                ..Tally::default()
            })),
        }
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    pub fn intake(&self) -> &Intake {
        &self.intake
    }

    /// Every execution of the target that this session's searches have caused.
    pub fn runs(&self) -> u32 {
        lock(&self.tally).runs
    }

    /// Counts an execution that no worker of the pool made.
    pub(super) fn count_run(&self) {
        lock(&self.tally).runs += 1;
    }

    /// Where the result goes.
    pub fn output(&self) -> PathBuf {
        let out = self.intake.settings.out.clone();
        out.unwrap_or_else(|| self.own_file("result"))
    }

    /// A path in a subfolder of the session, with the crash file's name, which may matter to the target.
    pub(super) fn own_file(&self, subfolder: &str) -> PathBuf {
        self.session.folder().join(subfolder).join(&self.input_name)
    }

    pub(super) fn crash_file_output(&self) -> String {
        lock(&self.tally).crash_file_output.clone()
    }

    pub(super) fn seed_crash(&self) -> Option<Signature> {
        lock(&self.tally).seed_crash.clone()
    }

    /// Takes in GDB's signature of a run that was counted when it was rehearsed.
    pub(super) fn note_replayed(&self, mask: &Mask, run: &Run) {
        lock(&self.tally).note_seed(run, mask.is_empty());
    }

    /// How many runs the search should keep under way.
    pub(super) fn jobs(&self) -> u32 {
        let forks = self.intake.target.engine.forking.is_asked_for() || self.may_fork();
        let forks = forks && self.intake.target.engine.forking.is_possible();
        if self.intake.settings.jobs.is_some() || lock(&self.pace).guesses_ahead(forks) {
            (self.most_jobs as usize).min(self.intake.target.engine.max_workers()) as u32
        } else {
            1
        }
    }

    pub(super) fn has_room_for_checks(&self) -> bool {
        let limit = self
            .session
            .peek()
            .settings
            .as_ref()
            .and_then(|it| it.max_runs);
        limit.is_none_or(|most| most >= ROOM_FOR_CHECKS)
    }

    /// Forked runs share their random state, which would hide a flaky crash. They also lack the threads
    /// that enforce memory limits, so neither kind of crash is run from a snapshot.
    fn may_fork(&self) -> bool {
        let has_room = self.has_room_for_checks();
        let state = self.session.peek();
        let is_unsuited = state
            .crash()
            .is_some_and(|it| it.signature.kind == OUT_OF_MEMORY);
        has_room
            && !is_unsuited
            && state.progress.flaky.is_none()
            && state.progress.hashes.len() < 2
    }

    /// Starts a run for a search. `done` is called on another thread, unless the run is `abandoned` first.
    pub(super) fn submit(
        &self,
        mask: Mask,
        start: StartMode,
        abandoned: Arc<AtomicBool>,
        done: impl FnOnce(Result<Run, DriveError>) + Send + 'static,
    ) {
        let is_crash_file = self.session.pair().changes().is_crash_file(&mask);
        let is_seed = mask.is_empty();
        let key = lock(&self.pace).key(&mask);
        let pays = lock(&self.pace).start(key) && self.may_fork();
        let is_provisional = matches!(start, StartMode::Rehearsing | StartMode::Comparing);
        let forks = matches!(start, StartMode::Quick | StartMode::Rehearsing)
            && (pays || self.intake.target.engine.forking.is_asked_for());
        let (tally, pace) = (self.tally.clone(), self.pace.clone());
        let done = move |result: Result<Run, DriveError>| {
            match &result {
                Ok(run) if is_crash_file => lock(&pace).calibrate(run),
                Ok(run) => lock(&pace).end(key, run),
                Err(_) => {}
            }
            lock(&tally).count(&result, is_crash_file, is_seed);
            done(result);
        };
        let mode = match (start == StartMode::Confirming, is_seed || is_crash_file) {
            (true, _) => Mode::Confirm,
            (false, true) => Mode::Calibrate,
            (false, false) => Mode::Search,
        };
        self.pool.submit(PoolJob {
            mask,
            overrides: Vec::new(),
            beside: None,
            mode,
            forks,
            is_provisional,
            abandoned,
            done: Box::new(done),
        });
    }

    /// Runs `mask` with some bytes edited. It counts among the session's runs, and is not recorded.
    pub(super) fn run_edited(
        &self,
        mask: &Mask,
        edits: &[Override],
        abandoned: Arc<AtomicBool>,
    ) -> Result<Run, DriveError> {
        let (sender, receiver) = mpsc::channel();
        self.pool.submit(PoolJob {
            forks: false,
            is_provisional: false,
            mask: mask.clone(),
            overrides: edits.to_vec(),
            beside: None,
            mode: Mode::Search,
            abandoned,
            done: Box::new(move |result| drop(sender.send(result))),
        });
        let result = receiver.recv().map_err(|_| ExecError::Cancelled)?;
        lock(&self.tally).count(&result, false, false);
        result
    }

    /// Records any new crash and notices of a run, and says how it ended in the search's terms.
    pub(super) fn note(&self, run: &Run) -> Result<Ending, DriveError> {
        let engine = &self.intake.target.engine;
        self.modules.update(engine)?;
        let notices = engine.notices.take().into_iter();
        self.session.record_with(|state: &State| {
            let mut events = Vec::from_iter(notices.map(|message| Event::Notice { message }));
            if let End::Crash(crash) = &run.end
                && !run.is_provisional()
                && !state.crashes.contains_key(&crash.signature.hash)
            {
                let crash = Box::new((**crash).clone());
                events.push(Event::CrashSeen { crash });
            }
            Ok::<_, SessionError>(events)
        })?;
        Ok(run.ending())
    }

    /// Runs `mask` once with each set of overrides, for an analyst who is trying things out. It gives
    /// way to a search between batches, and gives up when `abandoned` is set.
    pub fn experiment(
        &self,
        mask: &Mask,
        variations: &[Vec<Override>],
        recomputes: bool,
        abandoned: &Arc<AtomicBool>,
    ) -> Result<Vec<Outcome>, DriveError> {
        self.sign_again()?;
        let beside = (!recomputes).then(|| self.session.peek().progress.best.clone());
        let start = |mask: &Mask, overrides: &[Override], mode| {
            let (sender, receiver) = mpsc::channel();
            let done = Box::new(move |result| drop(sender.send(result)));
            let (mask, overrides) = (mask.clone(), overrides.to_vec());
            self.pool.submit(PoolJob {
                mask,
                overrides,
                beside: beside.clone().filter(|_| matches!(mode, Mode::Search)),
                mode,
                forks: self.intake.target.engine.forking.is_asked_for(),
                is_provisional: false,
                abandoned: abandoned.clone(),
                done,
            });
            move || receiver.recv().unwrap_or(Err(ExecError::Cancelled.into()))
        };
        if !lock(&self.pace).is_calibrated() {
            let crash_file = Mask::full(self.session.pair().changes().len());
            let run = start(&crash_file, &[], Mode::Calibrate)()?;
            lock(&self.pace).calibrate(&run);
        }
        let mut outcomes = Vec::new();
        for batch in variations.chunks(self.most_jobs as usize) {
            if self.intake.is_stopped() {
                return Err(ExecError::Cancelled.into());
            }
            let runs: Vec<_> = batch
                .iter()
                .map(|overrides| start(mask, overrides, Mode::Search))
                .collect();
            let progress = self.session.peek().progress.clone();
            let judge =
                |run: Run| Ok::<_, DriveError>(Outcome::of(self.note(&run)?, &progress.hashes));
            for (wait, overrides) in runs.into_iter().zip(batch) {
                let mut outcome = judge(wait()?)?;
                for _ in 1..progress.runs_for_a_miss() {
                    if !outcome.is_hit() {
                        outcome = judge(start(mask, overrides, Mode::Search)()?)?;
                    }
                }
                outcomes.push(outcome);
            }
        }
        Ok(outcomes)
    }
}

impl Tally {
    fn count(&mut self, result: &Result<Run, DriveError>, is_crash_file: bool, is_seed: bool) {
        // A run that was cancelled counts too, since the target was started.
        let executions = result.as_ref().map_or(1, |run| run.executions);
        self.runs = self.runs.saturating_add(executions);
        if let (Ok(run), true) = (result, is_crash_file) {
            self.crash_file_output.clone_from(&run.output);
        }
        result.iter().for_each(|run| self.note_seed(run, is_seed));
    }

    fn note_seed(&mut self, run: &Run, is_seed: bool) {
        if let (End::Crash(crash), true) = (&run.end, is_seed && !run.is_provisional()) {
            self.seed_crash = Some(crash.signature.clone());
        }
    }
}
