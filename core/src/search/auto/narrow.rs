//! Runs a scan: the pass that does nearly all of the reverting.
//!
//! Invariant: the result has given a hit. If the target is stable and monotone, none of the units
//! that the scan found can be reverted from it.

use super::line::{Direction, Line};
use super::oracle::Oracle;
use super::picture;
use super::scan::{Scan, Step, Trust};
use crate::Mask;
use crate::search::{Finding, Outcome};

/// Finds before the first audit.
const FIRST_AUDIT: usize = 6;

/// Few crashes need more units than this, so audits come more often from here on.
const LONG_RESULT: usize = 16;

/// How many finds each audit reverts, in turn. A wider checksum lets only some counts pass.
const AUDIT_WIDTHS: [usize; 12] = [2, 2, 4, 2, 3, 4, 8, 5, 6, 2, 7, 16];

/// Guesses that are in the cache already cost time to find, so looking ahead is bounded.
const LOOK_AHEAD: usize = 4;

/// A hit to narrow down.
pub(super) struct Start {
    pub hit: Mask,
    /// Units of the hit that are taken to be needed.
    pub presumed: Mask,
    pub direction: Direction,
    /// Give up once this many units have proved needed.
    pub limit: u32,
}

impl Start {
    pub fn at(hit: Mask) -> Self {
        Self {
            hit,
            presumed: Mask::default(),
            direction: Direction::Forwards,
            limit: u32::MAX,
        }
    }
}

/// `None` if it gave up.
pub(super) async fn narrow(oracle: Oracle<'_>, start: Start) -> Option<Mask> {
    let Start {
        mut hit, presumed, ..
    } = start;
    'afresh: loop {
        let revision = oracle.lab.behaviour().revision;
        let line = Line::new(
            hit.without(&presumed),
            start.direction,
            oracle.units.positions(),
        );
        let mut scan = Scan::new(&line, presumed.clone(), trust(oracle, &hit));
        let mut audit = Audit::default();
        let mut until_picture = 0;
        while let Some(step) = scan.step() {
            if scan.found().len() >= start.limit as usize {
                return None;
            }
            if until_picture == 0 {
                let belief = picture::of(&scan, oracle.units);
                // A long belief, or one that moves slowly, is written less often.
                until_picture =
                    belief.needed.ranges().count() / 32 + (1.0 / scan.trust.rate()) as usize;
                oracle.lab.report(Finding::Belief { belief });
            }
            until_picture = until_picture.saturating_sub(1);

            if audit.is_due(&scan) {
                audit.run(oracle, &mut scan).await;
            } else {
                let outcome = advance(oracle, &mut scan, step).await;
                audit.note(oracle, &outcome);
            }
            if oracle.lab.behaviour().revision != revision {
                hit = scan.current();
                continue 'afresh;
            }
        }
        return Some(scan.current());
    }
}

async fn advance(oracle: Oracle<'_>, scan: &mut Scan<'_>, step: Step) -> Outcome {
    let guesses = |count| likeliest_next(oracle, scan, step, count);
    let outcome = oracle.once(&scan.candidate(step.cut), guesses).await;
    if outcome.is_hit() {
        scan.hit(step.cut);
        scan.trust = trust(oracle, &scan.current());
    } else {
        scan.miss(step.cut);
        scan.cautious = outcome == Outcome::Timeout;
    }
    outcome
}

fn trust(oracle: Oracle, hit: &Mask) -> Trust {
    let (tangled, flaky) = (oracle.lab.behaviour().tangled, oracle.lab.is_flaky());
    if !tangled && !flaky {
        return Trust::Proof;
    }
    let rate = oracle.rate(hit);
    let (hits, runs) = (f64::from(rate.hits), f64::from(rate.runs));
    match tangled {
        // Many misses that were bad luck are never found out, so the count is too kind.
        true => Trust::Tangled((hits + 1.0) / (2.0 * runs - hits + 3.0)),
        false => Trust::Flaky((hits + 1.0) / (runs + 2.0)),
    }
}

/// Grows the tree of what may follow `step`, likeliest branch first.
fn likeliest_next(oracle: Oracle, scan: &Scan, step: Step, count: usize) -> Vec<Mask> {
    let mut branches = Vec::new();
    let (mut node, mut guesses) = (Some((1.0, scan.clone(), step)), Vec::new());
    for _ in 0..count * LOOK_AHEAD {
        if let Some((chance, scan, step)) = node.take() {
            let (mut hit, mut missed) = (scan.clone(), scan);
            hit.hit(step.cut);
            missed.miss(step.cut);
            branches.push((chance * step.hit_chance, hit));
            branches.push((chance * (1.0 - step.hit_chance), missed));
            branches.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        let Some((chance, mut scan)) = branches.pop().filter(|_| guesses.len() < count) else {
            break;
        };
        if let Some(step) = scan.step() {
            guesses.extend(Some(scan.candidate(step.cut)).filter(|kept| oracle.is_open(kept)));
            node = Some((chance, scan, step));
        }
    }
    guesses
}

/// Now and then reverts the last two finds together. That cannot hit if either is needed, but under
/// a checksum, which makes every unit look needed, it often does.
#[derive(Default)]
struct Audit {
    /// How many finds there were at the last audit.
    audited: usize,
    count: usize,
    /// How many audits have hit.
    passed: u32,
    /// Whether the last miss was the program rejecting the file.
    rejected: bool,
}

impl Audit {
    fn note(&mut self, oracle: Oracle, outcome: &Outcome) {
        if !outcome.is_hit() {
            self.rejected = matches!(outcome, Outcome::CleanExit { .. }) && oracle.objects(outcome);
        }
    }

    fn is_due(&self, scan: &Scan) -> bool {
        let due = match self.rejected {
            true => 2.max(self.audited + 1 + self.audited / 8),
            false if self.audited < LONG_RESULT => FIRST_AUDIT.max(self.audited * 2),
            false => self.audited + self.audited / 4,
        };
        scan.found().len() >= due
    }

    async fn run(&mut self, oracle: Oracle<'_>, scan: &mut Scan<'_>) {
        self.audited = scan.found().len();
        let unit = |&place: &u32| scan.line().units(place..place + 1);
        let latest = scan
            .found()
            .iter()
            .rev()
            .take(AUDIT_WIDTHS[self.count % AUDIT_WIDTHS.len()]);
        self.count += 1;
        let pair = latest.fold(Mask::default(), |pair, place| pair.union(&unit(place)));
        let next = |_| {
            let mut scan = scan.clone();
            Vec::from_iter(scan.step().map(|step| scan.candidate(step.cut)))
        };
        let revision = oracle.lab.behaviour().revision;
        if oracle
            .once(&scan.current().without(&pair), next)
            .await
            .is_hit()
        {
            scan.release(&pair);
            self.passed += 1;
            // Now and then a flaky crash makes a scan keep units in error all by itself.
            let is_odd = self.passed > u32::from(oracle.lab.is_flaky());
            let mut behaviour = oracle.lab.behaviour();
            if is_odd && behaviour.revision == revision && !behaviour.tangled {
                behaviour.tangled = true;
                behaviour.revision += 1;
            }
        }
    }
}
