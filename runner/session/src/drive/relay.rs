//! The loop that stands between a search's driver and the runner.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use unflip_core::reproduce::MissStreak;
use unflip_core::search::{Finding, Outcome};
use unflip_core::session::Event;
use unflip_core::wire::{RunOrder, Stage, ToPage};
use unflip_core::{Request, Search, Settings, StopReason};
use unflip_target::exec::Run;

use super::controls::Message;
use super::lease::{Driver, Lease, Volunteers};
use super::rehearsal::Rehearsal;
use super::runner::StartMode;
use super::{Controls, DriveError, MAX_JOBS, Runner, SearchCommand, Tab};

/// How often the stop flag and the clock are looked at while nothing happens.
pub(super) const TICK: Duration = Duration::from_millis(25);
/// A tab that has not sent its next step after this long is taken to be frozen.
const FROZEN_AFTER: Duration = Duration::from_secs(5);

/// A search before it runs, when it can still move to another thread.
pub(super) struct Task {
    pub runner: Arc<Runner>,
    pub settings: Settings,
    pub controls: Controls,
    pub inbox: Receiver<Message>,
    pub is_headless: bool,
}

/// The state of a search while it runs.
struct Relay<'a> {
    task: &'a Task,
    volunteers: Volunteers,
    lease: Option<Lease>,
    /// While paused, the orders that wait.
    held: Option<Vec<RunOrder>>,
    last_heard: Instant,
    streak: MissStreak,
    rehearsal: Rehearsal,
    /// A resumed search whose crash file never crashes is refused, and not waited for.
    has_target_worked: bool,
}

/// Runs one search to its end.
pub(super) fn search(task: &Task) -> Result<(), DriveError> {
    let (session, settings) = (task.runner.session(), task.settings.clone());
    session.record([Event::Started { settings }])?;
    let max_time = task.runner.intake().settings.max_time;
    let is_late = || max_time.is_some_and(|most| task.controls.elapsed() >= most);
    let rehearsal = match task.is_headless {
        true => Rehearsal::run(&task.runner, &task.settings, is_late)?,
        false => Rehearsal::default(),
    };
    let mut relay = Relay {
        task,
        rehearsal,
        volunteers: Volunteers::default(),
        lease: None,
        held: None,
        last_heard: Instant::now(),
        streak: MissStreak::default(),
        has_target_worked: false,
    };
    let mut result = Ok(());
    while result.is_ok() && !session.peek().progress.is_over() {
        result = relay.turn();
    }
    relay.release();
    result
}

impl Relay<'_> {
    /// Handles one message, or waits a moment for one.
    fn turn(&mut self) -> Result<(), DriveError> {
        if let Some(reason) = self.reason_to_stop() {
            return self.record(vec![Finding::Stopped { reason }]);
        }
        if self.lease.is_none() || self.is_driver_frozen() {
            self.pass_lease();
        }
        let stage = match (&self.held, &self.lease) {
            (Some(_), _) => Stage::Paused,
            (None, Some(_)) => Stage::Searching,
            (None, None) => Stage::Waiting,
        };
        self.task
            .controls
            .show(stage, self.lease.as_ref().and_then(Lease::holder));
        match self.task.inbox.recv_timeout(TICK) {
            Ok(Message::Command(command)) => self.obey(command),
            Ok(Message::Ran { lease, id, result }) => self.deliver(lease, id, result),
            Err(_) => Ok(()),
        }
    }

    fn reason_to_stop(&self) -> Option<StopReason> {
        let intake = self.task.runner.intake();
        if intake.is_stopped() {
            return Some(StopReason::Interrupted);
        }
        let is_late = self.task.controls.elapsed() >= intake.settings.max_time?;
        // The time limit applies only once the crash has been reproduced, since there is no result
        // before that.
        let has_result = !self.task.runner.session().peek().progress.hashes.is_empty();
        (is_late && has_result && self.rehearsal.is_over()).then_some(StopReason::MaxTime)
    }

    fn obey(&mut self, command: SearchCommand) -> Result<(), DriveError> {
        match command {
            SearchCommand::Offer(tab) => {
                self.volunteers.add(tab);
                self.task.runner.announce_wait()?;
            }
            SearchCommand::Withdraw(person) => {
                self.volunteers.remove(person);
                if self.lease.as_ref().and_then(Lease::holder) == Some(person) {
                    self.release();
                }
            }
            SearchCommand::Step {
                from,
                lease,
                findings,
                runs,
            } => match self.objection(&from, lease, &findings, &runs) {
                None => return self.step(findings, runs),
                Some(reply) => from.send(reply),
            },
            SearchCommand::DriveHere
                if self
                    .lease
                    .as_ref()
                    .is_none_or(|lease| lease.holder().is_some()) =>
            {
                let session = self.task.runner.session();
                let changes = session.pair().changes().clone();
                let progress = session.peek().progress.clone();
                let search = Search::resume(changes, &self.task.settings, progress);
                self.grant(Driver::Runner(search));
                return self.advance_own_search();
            }
            SearchCommand::DriveHere => {}
            SearchCommand::Pause => self.held = self.held.take().or(Some(Vec::new())),
            SearchCommand::Resume => {
                let held = self.held.take().unwrap_or_default();
                held.into_iter().for_each(|order| self.start(order));
            }
            SearchCommand::Stop => {
                return self.record(vec![Finding::Stopped {
                    reason: StopReason::Interrupted,
                }]);
            }
        }
        Ok(())
    }

    /// Refuses a step from a stale driver, and one that no search could have made.
    fn objection(
        &self,
        from: &Tab,
        number: u32,
        findings: &[Finding],
        runs: &[RunOrder],
    ) -> Option<ToPage> {
        let is_theirs =
            |lease: &&Lease| lease.number == number && lease.holder() == Some(from.person);
        let Some(lease) = self.lease.as_ref().filter(is_theirs) else {
            return Some(ToPage::Released { lease: number });
        };
        let count = self.task.runner.session().pair().changes().capacity();
        let fits = findings.iter().all(|finding| finding.fits(count))
            && runs.iter().all(|run| run.mask.fits(count));
        let message = match (
            fits,
            lease.runs_pending as usize + runs.len() <= MAX_JOBS as usize,
        ) {
            (true, true) => return None,
            (false, _) => "the step names a change that this session does not have".to_owned(),
            (true, false) => format!("a driver may have at most {MAX_JOBS} runs under way"),
        };
        Some(ToPage::Error { id: None, message })
    }

    fn step(&mut self, findings: Vec<Finding>, runs: Vec<RunOrder>) -> Result<(), DriveError> {
        self.last_heard = Instant::now();
        if let Some(lease) = &mut self.lease {
            lease.runs_pending += runs.len() as u32;
        }
        match &mut self.held {
            Some(held) => held.extend(runs),
            None => runs.into_iter().for_each(|order| self.start(order)),
        }
        self.record(findings)
    }

    fn record(&self, findings: Vec<Finding>) -> Result<(), DriveError> {
        Ok(self
            .task
            .runner
            .session()
            .record(findings.into_iter().map(Event::Found))?)
    }

    fn start(&mut self, RunOrder { id, mask }: RunOrder) {
        let Some(lease) = &self.lease else { return };
        let (inbox, number) = (self.task.controls.inbox.clone(), lease.number);
        let done = move |result| {
            drop(inbox.send(Message::Ran {
                lease: number,
                id,
                result,
            }))
        };
        let runner = &self.task.runner;
        match self.rehearsal.replay(runner, &mask).transpose() {
            Some(result) => done(result),
            None => runner.submit(mask, StartMode::Quick, lease.abandoned.clone(), done),
        }
    }

    fn deliver(
        &mut self,
        number: u32,
        id: u32,
        result: Result<Run, DriveError>,
    ) -> Result<(), DriveError> {
        let runner = &self.task.runner;
        let Some(lease) = self.lease.as_mut().filter(|lease| lease.number == number) else {
            return Ok(());
        };
        lease.runs_pending -= 1;
        self.last_heard = Instant::now();
        let ending = runner.note(&result?)?;
        let hashes = runner.session().peek().progress.hashes.clone();
        let is_hit = Outcome::of(ending.clone(), &hashes).is_hit();
        self.has_target_worked |= is_hit || hashes.is_empty();
        let is_control_due = self.has_target_worked
            && !hashes.is_empty()
            && self.streak.add(&ending, is_hit)
            && runner.has_room_for_checks();
        match &mut lease.driver {
            Driver::Runner(search) => search.tell(id, ending),
            Driver::Tab(tab) => tab.send(ToPage::Ran {
                lease: number,
                id,
                ending,
                jobs: runner.jobs(),
            }),
        }
        match is_control_due {
            true => self.check_target(),
            false => self.advance_own_search(),
        }
    }

    /// Runs the crash file as a control. If that misses, the latest misses prove nothing, so the
    /// search starts again from its best result, once the target works.
    fn check_target(&mut self) -> Result<(), DriveError> {
        let runner = &self.task.runner;
        let (rate, progress) = (
            runner.run_control()?,
            runner.session().peek().progress.clone(),
        );
        self.last_heard = Instant::now();
        if rate.misses() == 0 || rate.hits > 0 && progress.flaky.is_some() {
            return self.advance_own_search();
        }
        let is_driven_here = self.lease.as_ref().is_some_and(|it| it.holder().is_none());
        let mut commands = Vec::from_iter(is_driven_here.then_some(SearchCommand::DriveHere));
        self.release();
        if rate.hits > 0 {
            self.record(vec![Finding::Flaky { rate }])?;
        } else {
            runner.wait_for_target(|| {
                commands.extend(
                    self.task
                        .inbox
                        .try_iter()
                        .filter_map(|message| match message {
                            Message::Command(command) => Some(command),
                            Message::Ran { .. } => None,
                        }),
                );
                self.reason_to_stop().is_some()
                    || commands.iter().any(|it| matches!(it, SearchCommand::Stop))
            })?;
        }
        runner.retract_misses(progress.best)?;
        commands.into_iter().try_for_each(|it| self.obey(it))
    }

    /// Takes the step that a tab would send, where the runner drives.
    fn advance_own_search(&mut self) -> Result<(), DriveError> {
        let jobs = match self.rehearsal.is_over() {
            true => self.task.runner.jobs(),
            false => 1,
        };
        let Some(Lease {
            driver: Driver::Runner(search),
            ..
        }) = &mut self.lease
        else {
            return Ok(());
        };
        let order = |Request { id, mask, .. }| RunOrder { id, mask };
        let runs = std::iter::from_fn(|| search.ask(jobs)).map(order).collect();
        let findings = search.take_findings();
        self.step(findings, runs)
    }

    fn is_driver_frozen(&self) -> bool {
        let Some(lease) = &self.lease else {
            return false;
        };
        lease.runs_pending == 0
            && self.last_heard.elapsed() >= FROZEN_AFTER
            && lease.holder().is_some()
    }

    fn pass_lease(&mut self) {
        let driver = self.lease.as_ref().and_then(Lease::holder);
        if let Some(tab) = self.volunteers.next_after(driver) {
            let lease = self.grant(Driver::Tab(tab.clone()));
            let progress = Box::new(self.task.runner.session().peek().progress.clone());
            let settings = self.task.settings.clone();
            tab.send(ToPage::Drive {
                lease,
                settings,
                jobs: self.task.runner.jobs(),
                progress,
            });
        }
    }

    fn grant(&mut self, driver: Driver) -> u32 {
        self.release();
        self.last_heard = Instant::now();
        self.lease.insert(Lease::new(driver)).number
    }

    fn release(&mut self) {
        let Some(lease) = self.lease.take() else {
            return;
        };
        self.held.iter_mut().for_each(Vec::clear);
        self.rehearsal = Rehearsal::default();
        lease.abandoned.store(true, Ordering::Relaxed);
        if let Driver::Tab(tab) = lease.driver {
            tab.send(ToPage::Released {
                lease: lease.number,
            });
        }
    }
}
