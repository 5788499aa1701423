//! Runs one bug's variations on the cores that no other bug needs.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;

use unflip_target::exec::Run;
use unflip_target::util::sync::lock;

use super::bench::{Bench, Tester};
use crate::TriageError;

/// How a file's run ended, or `None` if it could not be run.
pub type Attempted = Result<Option<Run>, TriageError>;

pub struct Helpers(Option<SyncSender<(Vec<u8>, Sender<Attempted>)>>);

impl Helpers {
    /// Does `work` with `count` threads at hand, each of which runs files by `run`.
    pub fn during<T>(
        bench: &Bench,
        count: usize,
        run: impl Fn(&mut Tester, &[u8]) -> Attempted + Sync,
        work: impl FnOnce(Self) -> T,
    ) -> T {
        let (sender, queue) = mpsc::sync_channel::<(Vec<u8>, Sender<Attempted>)>(count);
        let queue = Mutex::new(queue);
        let next = || lock(&queue).recv().ok();
        let help = || {
            let mut tester = Tester::new(bench);
            while let Some((bytes, answer)) = next() {
                drop(answer.send(run(&mut tester, &bytes)));
            }
        };
        thread::scope(|scope| {
            let start =
                |_| (thread::Builder::new().name("triage".into())).spawn_scoped(scope, help);
            let started = (0..count).flat_map(start).count();
            work(Self((started > 0).then_some(sender)))
        })
    }

    /// Hands a file to a helper, unless all of them have enough to do.
    pub fn offer(&self, bytes: &[u8]) -> Option<Receiver<Attempted>> {
        let (answer, receiver) = mpsc::channel();
        self.0.as_ref()?.try_send((bytes.into(), answer)).ok()?;
        Some(receiver)
    }
}
