//! Steering and watching a search from other threads.

use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use unflip_core::search::Finding;
use unflip_core::wire::{RunOrder, Stage};
use unflip_target::exec::Run;
use unflip_target::util::sync::lock;

use super::{DriveError, Tab};

/// What others may tell a running search.
pub enum SearchCommand {
    /// This tab can drive.
    Offer(Tab),
    /// This person's tab has gone.
    Withdraw(u32),
    Step {
        from: Tab,
        lease: u32,
        findings: Vec<Finding>,
        runs: Vec<RunOrder>,
    },
    /// From now on the runner drives.
    DriveHere,
    Pause,
    Resume,
    Stop,
}

pub(super) enum Message {
    Command(SearchCommand),
    Ran {
        lease: u32,
        id: u32,
        result: Result<Run, DriveError>,
    },
}

#[derive(Clone)]
pub struct Controls {
    pub(super) inbox: mpsc::Sender<Message>,
    status: Arc<Mutex<SearchStatus>>,
}

struct SearchStatus {
    stage: Stage,
    driver: Option<u32>,
    /// The time spent before `since`. Waiting and pauses do not count.
    spent: Duration,
    since: Instant,
}

impl SearchStatus {
    fn elapsed(&self) -> Duration {
        let is_working = matches!(self.stage, Stage::Searching | Stage::Confirming);
        self.spent
            + if is_working {
                self.since.elapsed()
            } else {
                Duration::ZERO
            }
    }
}

impl Controls {
    /// For a search that waits for its first driver.
    pub(super) fn new() -> (Self, mpsc::Receiver<Message>) {
        let (inbox, receiver) = mpsc::channel();
        let status = SearchStatus {
            stage: Stage::Waiting,
            driver: None,
            spent: Duration::ZERO,
            since: Instant::now(),
        };
        (
            Self {
                inbox,
                status: Arc::new(Mutex::new(status)),
            },
            receiver,
        )
    }

    /// Returns false if the search is over.
    pub fn send(&self, command: SearchCommand) -> bool {
        self.inbox.send(Message::Command(command)).is_ok()
    }

    pub fn stage(&self) -> Stage {
        lock(&self.status).stage
    }

    /// The person whose tab holds the lease.
    pub fn driver(&self) -> Option<u32> {
        lock(&self.status).driver
    }

    /// The time that this search has been at work.
    pub fn elapsed(&self) -> Duration {
        lock(&self.status).elapsed()
    }

    pub(super) fn show(&self, stage: Stage, driver: Option<u32>) {
        let mut status = lock(&self.status);
        *status = SearchStatus {
            stage,
            driver,
            spent: status.elapsed(),
            since: Instant::now(),
        };
    }
}
