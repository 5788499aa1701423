//! Looks for a file that gets past a patch, among variations of a bucket's minimized results.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use unflip_core::changes::Override;
use unflip_core::search::{Finding, Outcome, odds};
use unflip_core::session::Event;
use unflip_core::signature::Crash;
use unflip_core::{ChangeList, Mask};
use unflip_session::drive::DriveError;
use unflip_session::pair::{Pair, Repair};
use unflip_session::store::Session;
use unflip_target::exec::{End, Mode, whole_file};
use unflip_target::util::sync::lock;

use super::bench::Tester;
use super::case::{Case, OTHER, STILL};
use super::owners::Owners;
use super::values::{self, Edit};
use crate::TriageError;
use crate::error::concerns_one_file;

/// Of a result with more surviving bytes, only the first are varied.
const MOST_SPOTS: usize = 512;
/// How many of the first variations of a flaky crash get all the runs that its rate calls for.
const REPEATED: u32 = 8;
const OTHERS_KEPT: usize = 3;
const COLUMNS: [u32; 6] = [1, 2, 3, 4, 16, 256];

#[derive(Clone, Copy)]
pub struct Budget {
    pub runs: u32,
    pub time: Duration,
}

#[derive(Default)]
pub struct Varied {
    pub tried: u32,
    pub timed_out: u32,
    /// Whether the budget ended before the variations did.
    pub is_cut_short: bool,
    pub lacks_repair: bool,
    /// The saved file that gives the bucket's crash.
    pub bypass: Option<(PathBuf, Arc<Crash>)>,
    /// Saved files whose crash is that of no bucket.
    pub others: Vec<(PathBuf, Arc<Crash>)>,
}

enum Variation {
    /// Checksums, lengths and streams are recomputed for it, as in the search.
    Candidate(Mask, Vec<Override>),
    File(Vec<u8>),
}

pub fn look_for(
    tester: &mut Tester,
    index: usize,
    owners: &Owners,
    budget: Budget,
) -> Result<Varied, TriageError> {
    let case = &owners.cases[index];
    let shares = case.sessions.len().max(1) as u32;
    let mut varied = Varied::default();
    for folder in &case.sessions {
        let session = Session::read(folder).map_err(DriveError::from)?;
        let (pair, name) = (session.pair(), OsStr::new(&session.header().crash_name));
        match &tester.bench.intake.target.repair {
            Some(program) => pair.mend_with(Repair::new(program, name.as_ref())),
            None => varied.lacks_repair |= pair.needs_repair(),
        }
        if varied.bypass.is_none() && !varied.lacks_repair {
            let mut search = Search {
                tester,
                owners,
                index,
                case,
                session: &session,
                name,
                varied: &mut varied,
            };
            search.try_seed()?;
            search.run(Budget {
                runs: budget.runs.div_ceil(shares),
                time: budget.time / shares,
            })?;
        }
    }
    Ok(varied)
}

struct Search<'a, 'b> {
    tester: &'a mut Tester<'b>,
    owners: &'a Owners<'a>,
    index: usize,
    case: &'a Case,
    session: &'a Session,
    name: &'a OsStr,
    varied: &'a mut Varied,
}

impl Search<'_, '_> {
    /// The seed shows how long a whole run takes, and whether this build accepts anything at all.
    fn try_seed(&mut self) -> Result<(), TriageError> {
        let pair = self.session.pair();
        if !pair.changes().has_seed() {
            return Ok(());
        }
        let bytes = Variation::Candidate(Mask::default(), Vec::new()).bytes(pair)?;
        let end = self
            .tester
            .run(
                self.case,
                self.name,
                &mut whole_file(&bytes),
                Mode::Calibrate,
            )?
            .end;
        let status = |event| match event {
            Event::Found(
                Finding::Tried {
                    outcome: Outcome::CleanExit { code },
                    ..
                }
                | Finding::Survivor {
                    without: Outcome::CleanExit { code },
                    ..
                },
            ) => Some(code),
            _ => None,
        };
        if let End::Exit(code @ 1..) = end {
            let events = self.session.events().map_err(DriveError::from)?;
            let earlier: HashSet<_> = events.into_iter().filter_map(status).collect();
            if !earlier.is_empty() && !earlier.contains(&code) {
                lock(&self.tester.bench.seen).seed_rejected_with = Some(code);
            }
        }
        Ok(())
    }

    fn run(&mut self, budget: Budget) -> Result<(), TriageError> {
        let (pair, progress) = (self.session.pair(), self.session.state().progress);
        let (changes, best) = (pair.changes(), &progress.best);
        let result = changes.apply(pair.seed(), pair.crash(), best);
        // Where the file is just these bytes, its length may change too.
        let is_plain = !pair.needs_repair()
            && Variation::Candidate(best.clone(), Vec::new()).bytes(pair)? == result;
        let runs = survivors(pair, best, &progress.placeholders);
        let edited =
            values::variations(&result, &runs).filter_map(|edits| match overrides(&edits) {
                Some(overrides) => Some(Variation::Candidate(best.clone(), overrides)),
                None => is_plain.then(|| Variation::File(values::apply(&result, &edits))),
            });
        let (mut edited, mut masks) = (edited.fuse(), nearby_masks(changes, best).into_iter());
        let mut turn = 0;
        let variations = std::iter::from_fn(|| {
            turn += 1;
            let mut mask = || Some(Variation::Candidate(masks.next()?, Vec::new()));
            (turn % 8 == 0)
                .then(&mut mask)
                .flatten()
                .or_else(|| edited.next())
                .or_else(mask)
        });

        let rate = progress
            .rate_after
            .or(progress.flaky)
            .filter(|_| self.case.is_flaky);
        let chance = rate.map_or(1.0, |it| f64::from(it.hits + 1) / f64::from(it.runs + 2));
        let patience = odds::allowed_misses(chance, self.tester.bench.confidence);
        let (began, mut patcher) = (Instant::now(), pair.patcher());
        self.tester.start_afresh();
        for (number, variation) in (0..).zip(variations) {
            // The repeats are what the confidence asks for, and so are outside the budget.
            if number >= budget.runs || began.elapsed() >= budget.time {
                self.varied.is_cut_short = true;
                break;
            }
            self.varied.tried += 1;
            let mut is_patched = true;
            for _ in 0..if number < REPEATED { patience } else { 1 } {
                let mut write = |file: &File, intact| match &variation {
                    Variation::Candidate(mask, overrides) => {
                        patcher.write(file, intact, mask, overrides)
                    }
                    Variation::File(bytes) => whole_file(bytes)(file, intact),
                };
                let end = match self
                    .tester
                    .run(self.case, self.name, &mut write, Mode::Search)
                {
                    Err(error) if concerns_one_file(&error) => break,
                    run => run?.end,
                };
                match end {
                    End::Exit(_) => continue,
                    End::Timeout => self.varied.timed_out += 1,
                    End::Crash(crash) => {
                        is_patched = !self.examine(&variation, &crash, patience)?
                    }
                }
                break;
            }
            if self.varied.bypass.is_some() {
                break;
            } else if !is_patched || matches!(variation, Variation::File(_)) {
                self.tester.start_afresh();
            }
        }
        Ok(())
    }

    /// Saves the variation if its crash is news, once a fresh run has given it again. Says whether
    /// it took that run.
    fn examine(
        &mut self,
        variation: &Variation,
        crash: &Crash,
        patience: u32,
    ) -> Result<bool, TriageError> {
        let (owners, others) = (self.owners.of(crash), &self.varied.others);
        let is_own = owners.contains(&self.index);
        let is_known = others
            .iter()
            .any(|it| it.1.signature.hash == crash.signature.hash);
        if !is_own && (!owners.is_empty() || is_known || others.len() == OTHERS_KEPT) {
            return Ok(false);
        }
        let bytes = variation.bytes(self.session.pair())?;
        for _ in 0..patience.max(3) {
            let run =
                self.tester
                    .run(self.case, self.name, &mut whole_file(&bytes), Mode::Confirm)?;
            match run.end {
                End::Crash(again) if self.owners.of(&again).contains(&self.index) => {
                    self.varied.bypass =
                        Some((self.case.save(STILL, self.name.as_ref(), &bytes)?, again));
                }
                End::Crash(again) if !is_own && again.signature.hash == crash.signature.hash => {
                    self.varied
                        .others
                        .push((self.case.save(OTHER, self.name.as_ref(), &bytes)?, again));
                }
                _ => continue,
            }
            break;
        }
        Ok(true)
    }
}

impl Variation {
    fn bytes(&self, pair: &Arc<Pair>) -> Result<Vec<u8>, DriveError> {
        let (mask, overrides) = match self {
            Self::File(bytes) => return Ok(bytes.clone()),
            Self::Candidate(mask, overrides) => (mask, overrides),
        };
        let make = || -> io::Result<_> {
            let (mut file, mut bytes) = (tempfile::tempfile()?, Vec::new());
            pair.patcher().write(&file, false, mask, overrides)?;
            file.rewind()?;
            file.read_to_end(&mut bytes).map(|_| bytes)
        };
        Ok(make().map_err(unflip_session::pair::PairError::Rebuild)?)
    }
}

/// Where the bytes that the crash needs lie in the result, across all members. If only its length
/// matters, that is all of it.
fn survivors(pair: &Pair, best: &Mask, tried: &Mask) -> Vec<Range<usize>> {
    let bystanders = pair.bystanders(best, tried);
    let own = best.without(&bystanders.derived);
    let needed = own.without(&bystanders.placeholders);
    let differences = |shown| {
        pair.changes()
            .differences_among(pair.seed(), pair.crash(), best, shown, 8 * MOST_SPOTS)
    };
    let found = Some(differences(&needed)).filter(|it| !it.is_empty());
    let (mut runs, mut room) = (Vec::new(), MOST_SPOTS);
    for difference in found.unwrap_or_else(|| differences(&own)) {
        let start = difference.result_offset as usize;
        let run = start..start + room.min(difference.new.len() / 2);
        if room > 0 && runs.last() != Some(&run) {
            room -= run.len().max(1);
            runs.push(run);
        }
    }
    runs
}

/// `None` if the edits change the length.
fn overrides(edits: &[Edit]) -> Option<Vec<Override>> {
    let keeps_length = edits.iter().all(|it| it.range.len() == it.bytes.len());
    let bytes = edits.iter().flat_map(|it| it.range.clone().zip(&it.bytes));
    let typed = bytes.map(|(at, &value)| Override {
        result_offset: at as u32,
        value,
    });
    keeps_length.then(|| typed.collect())
}

/// The result with each run of survivors a little longer or shorter. That gives other lengths also
/// inside records and streams, as far as the crash file has the bytes for it.
fn nearby_masks(changes: &ChangeList, best: &Mask) -> Vec<Mask> {
    const MOST_RUNS: usize = 16;
    let (placed, mut masks) = (changes.placed(best), Vec::new());
    for count in COLUMNS {
        for run in placed.ranges().take(MOST_RUNS) {
            let (start, end) = (changes.column(run.start), changes.column(run.end - 1) + 1);
            let after = changes.within(end..changes.columns().min(end + count));
            let before = changes.within(start.saturating_sub(count)..start);
            let tail = changes.within(end.saturating_sub(count).max(start)..end);
            for mask in [best.union(&after), best.union(&before), best.without(&tail)] {
                if mask != *best && !mask.is_empty() && !masks.contains(&mask) {
                    masks.push(mask);
                }
            }
        }
    }
    masks
}
