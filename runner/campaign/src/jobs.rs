//! Shares a list of work among threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use unflip_session::drive::Intake;
use unflip_target::util::sync::lock;

use super::TriageError;

pub struct Jobs<'a> {
    pub count: usize,
    pub intake: &'a Intake,
    /// Hears how many items are done.
    pub progress: &'a (dyn Fn(usize) + Sync),
}

impl Jobs<'_> {
    /// Each thread keeps what `start` gives it. The first error ends them all.
    pub fn share<T: Sync, S>(
        &self,
        items: &[T],
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &T) -> Result<(), TriageError> + Sync,
    ) -> Result<(), TriageError> {
        (self.progress)(0);
        let (next, done, failure) = (AtomicUsize::new(0), AtomicUsize::new(0), Mutex::new(None));
        let is_of_use = |number| number < self.intake.target.engine.max_workers();
        let job = |number: usize| {
            let mut own = start();
            while !self.intake.is_stopped() && lock(&failure).is_none() && is_of_use(number) {
                let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) else {
                    return;
                };
                match work(&mut own, item) {
                    Ok(()) => (self.progress)(done.fetch_add(1, Ordering::Relaxed) + 1),
                    Err(error) => drop(lock(&failure).get_or_insert(error)),
                }
            }
        };
        thread::scope(|scope| {
            for number in (1..self.count.min(items.len())).filter(|&it| is_of_use(it)) {
                // This thread gets to whatever a thread that cannot be started would have done.
                let thread = thread::Builder::new().name("triage".into());
                drop(thread.spawn_scoped(scope, move || job(number)));
            }
            job(0);
        });
        lock(&failure).take().map_or(Ok(()), Err)
    }
}
