//! The search, for as long as this tab holds the lease on it.

use std::sync::Arc;

use unflip_core::search::Progress;
use unflip_core::wire::{RunOrder, ToRunner};
use unflip_core::{ChangeList, Ending, Request, Search, Settings};

pub struct TabDriver {
    lease: u32,
    search: Search,
}

impl TabDriver {
    pub fn new(
        lease: u32,
        changes: Arc<ChangeList>,
        settings: &Settings,
        progress: Progress,
    ) -> Self {
        let search = Search::resume(changes, settings, progress);
        Self { lease, search }
    }

    pub fn holds(&self, lease: u32) -> bool {
        self.lease == lease
    }

    pub fn is_over(&self) -> bool {
        self.search.is_over()
    }

    pub fn tell(&mut self, id: u32, ending: Ending) {
        self.search.tell(id, ending);
    }

    /// The next step: the search's new findings, and enough new runs that `jobs` are under way.
    pub fn step(&mut self, jobs: u32) -> ToRunner {
        let requests = std::iter::from_fn(|| self.search.ask(jobs));
        let order = |Request { id, mask, .. }| RunOrder { id, mask };
        ToRunner::Step {
            lease: self.lease,
            runs: requests.map(order).collect(),
            findings: self.search.take_findings(),
        }
    }
}
