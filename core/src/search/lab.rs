//! What a strategy may do: run candidates, look up earlier ones, and report findings.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::collections::BTreeMap;
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use sha2::{Digest, Sha256};

use super::auto::Behaviour;
use super::history::History;
use super::runs::Runs;
use super::{Ending, Finding, Outcome, Progress, Settings, StopReason};
use crate::{ChangeList, Mask};

/// Keeps the books for every strategy: the cache, the best hit, and the other crashes met.
///
/// The `guesses` that some methods take name the candidates likeliest to be wanted next, given how
/// many could run at once. They must not affect what the strategy goes on to decide.
#[derive(Clone)]
pub(super) struct Lab(Rc<Shared>);

struct Shared {
    changes: Arc<ChangeList>,
    settings: Settings,
    runs: RefCell<Runs>,
    runs_used: Cell<u32>,
    allowance: Cell<Option<Allowance>>,
    cache: RefCell<BTreeMap<[u8; 32], Outcome>>,
    history: RefCell<History>,
    behaviour: RefCell<Behaviour>,
    presumed: Cell<Mask>,
    progress: RefCell<Progress>,
    findings: RefCell<Vec<Finding>>,
}

/// What is left to a pass under [`Lab::while_gaining`].
#[derive(Clone, Copy)]
struct Allowance {
    /// The best mask's size when the runs were last granted.
    size: u32,
    granted: u32,
    left: u32,
}

impl Lab {
    pub fn new(changes: Arc<ChangeList>, settings: Settings, mut progress: Progress) -> Self {
        progress.reopen();
        Self(Rc::new(Shared {
            changes,
            settings,
            runs: RefCell::default(),
            runs_used: Cell::default(),
            allowance: Cell::default(),
            cache: RefCell::default(),
            history: RefCell::default(),
            behaviour: RefCell::default(),
            presumed: Cell::new(progress.believed_needed()),
            progress: RefCell::new(progress),
            findings: RefCell::default(),
        }))
    }

    pub fn changes(&self) -> &ChangeList {
        &self.0.changes
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub fn progress(&self) -> Ref<'_, Progress> {
        self.0.progress.borrow()
    }

    pub fn runs(&self) -> RefMut<'_, Runs> {
        self.0.runs.borrow_mut()
    }

    pub fn history(&self) -> Ref<'_, History> {
        self.0.history.borrow()
    }

    pub fn behaviour(&self) -> RefMut<'_, Behaviour> {
        self.0.behaviour.borrow_mut()
    }

    pub fn is_flaky(&self) -> bool {
        self.progress().flaky.is_some()
    }

    /// The changes that the search before this one found needed. Only the first caller gets them.
    pub fn take_presumed(&self) -> Mask {
        self.0.presumed.take()
    }

    pub fn report(&self, finding: Finding) {
        self.0.progress.borrow_mut().apply(&finding);
        self.0.findings.borrow_mut().push(finding);
    }

    pub fn take_findings(&self) -> Vec<Finding> {
        self.0.findings.take()
    }

    /// How many different candidates have been run.
    pub fn candidates_tried(&self) -> u32 {
        self.0.cache.borrow().len() as u32
    }

    /// A hit if `mask` ever gave one, else what it did when it was last run.
    pub fn recall(&self, mask: &Mask) -> Option<Outcome> {
        self.0.cache.borrow().get(&digest(mask)).cloned()
    }

    /// Notes how a run ended, without counting it as a try.
    pub fn remember(&self, mask: &Mask, outcome: &Outcome) {
        self.0.history.borrow_mut().push(mask, outcome);
        let mut cache = self.0.cache.borrow_mut();
        let known = cache.entry(digest(mask)).or_insert(Outcome::Timeout);
        // A hit is proof, and a later miss takes nothing from it.
        if !known.is_hit() {
            *known = outcome.clone();
        }
    }

    /// Forgets the runs that ended in `outcome`, which has turned out to be misjudged.
    pub fn forget(&self, outcome: &Outcome) {
        self.0.history.borrow_mut().forget(outcome);
        self.0
            .cache
            .borrow_mut()
            .retain(|_, known| known != outcome);
    }

    /// Judges `mask`, running it only if it is new.
    pub async fn test(&self, mask: &Mask, guesses: impl FnOnce(usize) -> Vec<Mask>) -> Outcome {
        let Some(outcome) = self.recall(mask) else {
            return self.retest(mask, guesses).await;
        };
        self.record(mask, &outcome, true);
        outcome
    }

    /// Judges `mask` by a fresh run.
    pub async fn retest(&self, mask: &Mask, guesses: impl FnOnce(usize) -> Vec<Mask>) -> Outcome {
        let ending = self.run(mask, guesses).await;
        let outcome = Outcome::of(ending, &self.progress().hashes);
        self.remember(mask, &outcome);
        self.record(mask, &outcome, false);
        outcome
    }

    /// Runs `mask` and keeps no record of it.
    pub async fn run(&self, mask: &Mask, guesses: impl FnOnce(usize) -> Vec<Mask>) -> Ending {
        if !self.spend_allowance() {
            return pending().await;
        }
        let used = self.0.runs_used.get().saturating_add(1);
        let spent = self.settings().max_runs.is_some_and(|most| used >= most);
        // Without a baseline there would be no result to stop with.
        if spent && !self.progress().hashes.is_empty() {
            self.report(Finding::Stopped {
                reason: StopReason::MaxRuns,
            });
            return pending().await;
        }
        self.0.runs_used.set(used);

        let spare = self.runs().spare_jobs();
        let mut wanted = vec![mask.clone()];
        if spare > 0 {
            wanted.extend(guesses(spare).into_iter().take(spare));
        }
        self.runs().want(wanted);
        poll_fn(|_| self.runs().take(mask).map_or(Poll::Pending, Poll::Ready)).await
    }

    /// Goes on with `pass` until it ends, or has made this many runs without shrinking the best mask
    /// by a sixteenth. Returns whether it ended.
    pub async fn while_gaining(&self, runs: u32, pass: impl Future) -> bool {
        let size = self.changes().size(&self.progress().best);
        let (granted, left, mut pass) = (runs, runs, pin!(pass));
        self.0.allowance.set(Some(Allowance {
            size,
            granted,
            left,
        }));
        let has_ended = poll_fn(|context| match pass.as_mut().poll(context) {
            Poll::Ready(_) => Poll::Ready(true),
            Poll::Pending if self.0.allowance.get().is_none() => Poll::Ready(false),
            Poll::Pending => Poll::Pending,
        });
        let has_ended = has_ended.await;
        self.0.allowance.set(None);
        has_ended
    }

    /// Whether another run is allowed. It is counted here, and not between polls, so that the number
    /// of jobs makes no difference.
    fn spend_allowance(&self) -> bool {
        let Some(mut allowance) = self.0.allowance.take() else {
            return true;
        };
        let size = self.changes().size(&self.progress().best);
        if size < allowance.size - allowance.size / 16 {
            (allowance.size, allowance.left) = (size, allowance.granted);
        }
        let left = allowance.left.checked_sub(1);
        self.0
            .allowance
            .set(left.map(|left| Allowance { left, ..allowance }));
        left.is_some()
    }

    fn record(&self, mask: &Mask, outcome: &Outcome, repeat: bool) {
        self.report(Finding::Tried {
            size: self.changes().size(mask),
            outcome: outcome.clone(),
            repeat,
        });
        let weight = |mask: &Mask| self.changes().weight(mask);
        let beats = |known: Option<&Mask>| known.is_none_or(|it| weight(mask) < weight(it));
        match outcome {
            Outcome::SameCrash if beats(Some(&self.progress().best)) => {
                self.report(Finding::Accepted { mask: mask.clone() });
            }
            Outcome::OtherCrash { hash } if beats(self.progress().other_crashes.get(hash)) => {
                self.report(Finding::OtherCrash {
                    hash: hash.clone(),
                    mask: mask.clone(),
                });
            }
            _ => {}
        }
    }
}

/// A random subset of a million changes is too large to keep for every try.
fn digest(mask: &Mask) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for run in mask.ranges() {
        hasher.update(run.start.to_le_bytes());
        hasher.update(run.end.to_le_bytes());
    }
    hasher.finalize().into()
}
