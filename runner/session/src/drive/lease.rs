//! Who drives a search. One driver holds the lease at a time, and only its messages count.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use tokio::sync::mpsc;
use unflip_core::Search;
use unflip_core::wire::ToPage;

/// An owner's browser tab.
#[derive(Clone)]
pub struct Tab {
    pub person: u32,
    pub outbox: mpsc::Sender<ToPage>,
}

impl Tab {
    /// Never waits: a tab whose outbox is full has stopped listening, and will lose its lease.
    pub(super) fn send(&self, message: ToPage) {
        drop(self.outbox.try_send(message));
    }
}

pub(super) enum Driver {
    Runner(Search),
    Tab(Tab),
}

pub(super) struct Lease {
    pub number: u32,
    pub driver: Driver,
    /// Once set, it cancels every run that was ordered under this lease.
    pub abandoned: Arc<AtomicBool>,
    /// How many runs have been ordered and not yet answered.
    pub runs_pending: u32,
}

impl Lease {
    /// Lease numbers are never reused, so a step from the driver of an earlier search is refused too.
    pub fn new(driver: Driver) -> Self {
        static LAST: AtomicU32 = AtomicU32::new(0);
        let number = LAST.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        Self {
            number,
            driver,
            abandoned: Arc::default(),
            runs_pending: 0,
        }
    }

    /// The person whose tab drives.
    pub fn holder(&self) -> Option<u32> {
        match &self.driver {
            Driver::Tab(tab) => Some(tab.person),
            Driver::Runner(_) => None,
        }
    }
}

/// The tabs that could drive, in turn.
#[derive(Default)]
pub(super) struct Volunteers(VecDeque<Tab>);

impl Volunteers {
    pub fn add(&mut self, tab: Tab) {
        self.remove(tab.person);
        self.0.push_back(tab);
    }

    pub fn remove(&mut self, person: u32) {
        self.0.retain(|tab| tab.person != person);
    }

    /// The tab other than `driver` whose turn it is. It goes to the back of the line.
    pub fn next_after(&mut self, driver: Option<u32>) -> Option<Tab> {
        let turn = self.0.iter().position(|tab| Some(tab.person) != driver)?;
        let tab = self.0.remove(turn)?;
        self.0.push_back(tab.clone());
        Some(tab)
    }
}
