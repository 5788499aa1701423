//! Searching while GDB is still starting.
//!
//! A copy of the search goes ahead on runs that are not named yet, for as long as every crash looks
//! like the first. Then GDB names them all, and the real search is answered from those runs. So it
//! never sees a guess, and as it asks for the same candidates, no run is wasted.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use unflip_core::{Mask, Search, Settings};

use super::pool::Done;
use super::relay::TICK;
use super::runner::search_ending;
use super::{DriveError, Runner};
use crate::exec::{Draft, ExecError, Likeness};
use crate::util::sync::lock;

/// Each draft holds its run's output until it is named.
const MOST_DRAFTS: usize = 500;

impl Runner {
    /// Makes a new search's first runs, if otherwise it would wait for GDB.
    pub(super) fn rehearse(&self, settings: &Settings) -> Result<(), DriveError> {
        let progress = self.session.peek().progress.clone();
        let engine = &self.intake.target.engine;
        if !engine.favours_drafts() || !progress.hashes.is_empty() || self.jobs() > 1 {
            return Ok(());
        }
        let changes = self.session.pair().changes().clone();
        let search = Search::resume(changes, settings, progress);
        let (drafts, unnamed) = mpsc::channel();
        let (named, names) = mpsc::channel();
        thread::scope(|scope| {
            let name = move || self.name_drafts(unnamed, &named);
            let namer = (thread::Builder::new().name("namer".into()))
                .spawn_scoped(scope, name)
                .map_err(DriveError::Thread)?;
            self.run_ahead(search, drafts, &names);
            while names.recv_timeout(TICK) != Err(RecvTimeoutError::Disconnected) {
                if self.intake.is_stopped() {
                    engine.cancel();
                }
            }
            match namer.join() {
                Ok(Ok(()) | Err(ExecError::Cancelled)) => Ok(()),
                Ok(Err(error)) => Err(error.into()),
                Err(panic) => std::panic::resume_unwind(panic),
            }
        })
    }

    fn run_ahead(&self, mut search: Search, drafts: Sender<(Mask, Draft)>, named: &Receiver<()>) {
        let mut first_crash = None;
        for _ in 0..MOST_DRAFTS {
            let Some(request) = search.ask(1) else { return };
            let Some(draft) = self.draft(&request.mask) else {
                return;
            };
            let ending = search_ending(&draft.sketch.ending);
            // A slow target's next run would hold up the real search, so GDB first gets as long.
            let grace = first_crash
                .as_ref()
                .map_or(draft.sketch.elapsed, |_| Duration::ZERO);
            let is_foreseeable = match (&first_crash, draft.likeness) {
                (None, Likeness::New) | (Some(_), Likeness::NoStack) => true,
                (Some(first), Likeness::AsFirst) => *first == ending,
                _ => false,
            };
            first_crash.get_or_insert_with(|| ending.clone());
            if drafts.send((request.mask, draft)).is_err()
                || !is_foreseeable
                || named.recv_timeout(grace) != Err(RecvTimeoutError::Timeout)
            {
                return;
            }
            search.tell(request.id, ending);
        }
    }

    /// A failure is left for the real search to meet, and to report or get around.
    fn draft(&self, mask: &Mask) -> Option<Draft> {
        let (sender, receiver) = mpsc::channel();
        let (done, abandoned) = (move |draft| drop(sender.send(draft)), Arc::default());
        let job = self.job(mask.clone(), false, Arc::clone(&abandoned));
        self.pool.submit(job, Done::Draft(Box::new(done)));
        self.count_run();
        while !self.intake.is_stopped() {
            match receiver.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) => {}
                draft => return draft.ok()?.ok(),
            }
        }
        self.abandon(&abandoned);
        None
    }

    fn name_drafts(
        &self,
        drafts: Receiver<(Mask, Draft)>,
        named: &Sender<()>,
    ) -> Result<(), ExecError> {
        for (mask, draft) in drafts {
            let Some(run) = draft.finish(&self.intake.target.engine)? else {
                break;
            };
            lock(&self.rehearsed).push_back((mask, run));
            _ = named.send(());
        }
        Ok(())
    }
}
