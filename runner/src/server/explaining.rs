//! The explanation of a room's result, while it is being looked for.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use unflip_core::wire::Following;
use unflip_session::drive::{DriveError, Runner};
use unflip_session::explain::{EXPLAIN_TIME, ExplainOptions};
use unflip_target::exec::Cancel;
use unflip_target::util::sync::lock;

#[derive(Default)]
pub struct Explaining {
    /// How far it has come, and the flag that cancels it.
    current: Mutex<Option<(Following, Arc<AtomicBool>)>>,
}

impl Explaining {
    /// Returns false if one is under way. Otherwise the caller goes on to [`Self::run`].
    pub fn claim(&self) -> bool {
        let mut current = lock(&self.current);
        let is_free = current.is_none();
        current.get_or_insert_default();
        is_free
    }

    /// Blocks until the explanation is stored, or cancelled.
    pub fn run(&self, runner: &Runner, seconds: Option<u16>) -> Result<(), DriveError> {
        let cancelled = lock(&self.current).get_or_insert_default().1.clone();
        let options = ExplainOptions {
            time: seconds.map_or(EXPLAIN_TIME, |it| Duration::from_secs(it.into())),
            corpus: &[],
            cancel: &Cancel::on([&cancelled, &runner.intake().stop]),
            progress: &|now| {
                lock(&self.current)
                    .iter_mut()
                    .for_each(|it| it.0 = now.clone())
            },
        };
        let result = runner.explain_result(options);
        self.release();
        result.map(drop)
    }

    pub fn release(&self) {
        *lock(&self.current) = None;
    }

    pub fn cancel(&self) {
        if let Some((_, cancelled)) = &*lock(&self.current) {
            cancelled.store(true, Ordering::Relaxed);
        }
    }

    pub fn progress(&self) -> Option<Following> {
        lock(&self.current)
            .as_ref()
            .map(|(progress, _)| progress.clone())
    }
}
