//! The search: an ask/tell state machine around strategies that read as plain loops.
//!
//! A strategy is an `async fn` that awaits runs from a [`Lab`]. Nothing but [`Search`] polls it,
//! so no runtime is involved, and it sees results in the order that it asked for them.

mod auto;
mod baseline;
mod belief;
mod cert;
mod finding;
mod history;
mod lab;
mod levels;
pub mod odds;
mod offsets;
mod progress;
mod runs;
mod seedless;
mod settings;
mod shrink;
mod tree;
pub mod unread;

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Waker};

pub use belief::{Belief, Phase, Region};
pub use finding::{Ending, Finding, Outcome, Refusal, StopReason};
use lab::Lab;
pub use progress::Progress;
pub use runs::Request;
pub use settings::{Effort, Settings, Strategy};

pub use crate::reproduce::Rate;
use crate::{ChangeList, Mask};

/// Looks for the smallest mask that gives the crash file's crash.
///
/// Call [`ask`](Self::ask) until it returns `None`, run the requests, and [`tell`](Self::tell) how
/// each ended, in any order. The search is over when `ask` returns `None` with nothing left to tell.
pub struct Search {
    lab: Lab,
    strategy: Option<Pin<Box<dyn Future<Output = ()>>>>,
}

impl Search {
    /// Starts from the crash file.
    pub fn new(changes: Arc<ChangeList>, settings: &Settings) -> Self {
        let progress = Progress::new(changes.len());
        Self::resume(changes, settings, progress)
    }

    /// Goes on from what an earlier search found.
    #[doc(hidden)]
    pub fn resume(changes: Arc<ChangeList>, settings: &Settings, progress: Progress) -> Self {
        let lab = Lab::new(changes, settings.clone(), progress);
        let strategy = Box::pin(conduct(lab.clone()));
        Self {
            lab,
            strategy: Some(strategy),
        }
    }

    /// The next run to start, if there is one and fewer than `jobs` are under way.
    ///
    /// Beyond the first, requests are guesses at what will be needed next. They change how long
    /// the search takes, never what it finds.
    pub fn ask(&mut self, jobs: u32) -> Option<Request> {
        self.lab.runs().set_jobs(jobs);
        self.advance();
        self.strategy.as_ref()?;
        self.lab.runs().next_request()
    }

    /// Reports how a request ended. An unknown `id` is ignored.
    pub fn tell(&mut self, id: u32, ending: Ending) {
        self.lab.runs().complete(id, ending);
        self.advance();
    }

    /// The smallest mask that has given the crash so far.
    pub fn best(&self) -> Mask {
        self.lab.progress().best.clone()
    }

    /// Why the search ended. `None` while it runs, and if the crash cannot be minimized.
    pub fn stop_reason(&self) -> Option<StopReason> {
        self.lab.progress().stop_reason
    }

    /// Whether the search has ended, with or without a result.
    pub fn is_over(&self) -> bool {
        self.strategy.is_none()
    }

    /// What the search has learnt since the last call.
    #[doc(hidden)]
    pub fn take_findings(&mut self) -> Vec<Finding> {
        self.lab.take_findings()
    }

    fn advance(&mut self) {
        let mut context = Context::from_waker(Waker::noop());
        if let Some(strategy) = &mut self.strategy
            && (strategy.as_mut().poll(&mut context).is_ready() || self.lab.progress().is_over())
        {
            self.strategy = None;
        }
    }
}

async fn conduct(lab: Lab) {
    lab.report(match search(&lab).await {
        Ok(reason) => Finding::Stopped { reason },
        Err(refusal) => Finding::Refused { refusal },
    });
}

async fn search(lab: &Lab) -> Result<StopReason, Refusal> {
    baseline::establish(lab).await?;
    match lab.settings().strategy {
        Strategy::Auto => auto::anchored(lab, async || levels::minimize(lab).await).await,
        Strategy::Cert => Ok(levels::minimize(lab).await),
    }
}
