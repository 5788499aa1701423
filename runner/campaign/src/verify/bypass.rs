//! Looks for a file that gets past a patch, among the [`Variations`] of a bug's files.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use unflip_bug::is_bad_access;
use unflip_core::Mask;
use unflip_core::signature::Crash;
use unflip_format::vary::{NeededBytes, Original, Variations};
use unflip_session::drive::DriveError;
use unflip_session::pair::{PairError, Repair};
use unflip_session::store::Session;
use unflip_target::exec::{End, Inspection, Mode, Run};
use unflip_target::util::sync::lock;

use super::bench::Tester;
use super::case::{Case, CrashSample, OTHER, STILL};
use super::helpers::{Attempted, Helpers};
use super::owners::Owners;
use crate::TriageError;
use crate::error::concerns_one_file;
use crate::record::Stack;

/// A fix has not been attacked in earnest before this many variations, unless the user asks for fewer.
pub const LEAST_VARIATIONS: u32 = 500;
/// How long it goes on after those, unless the user gives a time.
const USUAL_TIME: Duration = Duration::from_secs(60);
/// How many variations may wait to be judged behind one that is still running.
const MOST_AHEAD: usize = 32;
const OTHERS_KEPT: usize = 3;
/// No further file of a bug is varied once there are this many, or this many bytes.
const MOST_ORIGINALS: usize = 100;
const MOST_BYTES: usize = 8 << 20;

#[derive(Clone, Copy)]
pub struct AttackBudget {
    pub runs: u32,
    pub time: Option<Duration>,
    /// How many of one bug's variations may run at once.
    pub jobs: usize,
}

#[derive(Default)]
pub struct Varied {
    pub tried: u32,
    pub timed_out: u32,
    /// Whether the time ran out before [`LEAST_VARIATIONS`] were tried.
    pub is_cut_short: bool,
    pub lacks_repair: bool,
    /// The saved file that gives the bug's crash.
    pub bypass: Option<(PathBuf, Arc<Crash>)>,
    /// A saved file whose crash is no bug's, but may be this one's mistake in another shape.
    pub akin: Option<(PathBuf, Arc<Crash>)>,
    /// Saved files whose crash is that of no bug.
    pub others: Vec<(PathBuf, Arc<Crash>)>,
}

struct Attack<'a, 'b> {
    tester: &'a mut Tester<'b>,
    owners: &'a Owners<'a>,
    index: usize,
    build: &'a Inspection<'a>,
    /// The bug's best file. Variations get its name, and are taken to be as flaky.
    model: &'a CrashSample,
    varied: Varied,
}

/// What a variation's crash means for the verdict.
#[derive(PartialEq)]
enum Bearing {
    Bypass,
    Akin,
    Unrelated,
}

pub fn look_for(
    tester: &mut Tester,
    index: usize,
    owners: &Owners,
    build: &Inspection,
    effort: AttackBudget,
) -> Result<Varied, TriageError> {
    let (case, mut varied) = (&owners.cases[index], Varied::default());
    let bench = tester.bench;
    let (Some(model), target) = (case.samples.first(), &bench.intake.target) else {
        return Ok(varied);
    };
    let repair = (target.repair.as_ref()).map(|it| Repair::new(it, model.name.as_ref()));
    let originals = originals(case, owners.cases, repair.as_ref(), &mut varied)?;
    if varied.lacks_repair {
        return Ok(varied);
    }
    let mut attack = Attack {
        tester,
        owners,
        index,
        build,
        model,
        varied,
    };
    // A seed shows how long a whole run takes, and whether this build accepts anything at all.
    for seed in originals.iter().filter_map(|it| it.seed.as_ref()) {
        let run = attack.run(seed, Mode::Calibrate)?;
        attack.judge(seed, run)?;
        lock(&case.seen).has_control = true;
    }
    let run = |tester: &mut Tester, bytes: &[u8]| attempt(tester, case, model, bytes, Mode::Search);
    Helpers::during(bench, effort.jobs - 1, run, |helpers| {
        attack.vary(Variations::of(&originals), repair, effort, &helpers)
    })?;
    lock(&case.seen).has_control |= attack.varied.tried >= LEAST_VARIATIONS;
    Ok(attack.varied)
}

fn attempt(
    tester: &mut Tester,
    case: &Case,
    model: &CrashSample,
    bytes: &[u8],
    mode: Mode,
) -> Attempted {
    match tester.run(case, &model.name, bytes, mode) {
        Err(error) if concerns_one_file(&error) => Ok(None),
        run => run.map(Some),
    }
}

impl Attack<'_, '_> {
    /// Runs are judged in the order of their variations, so the helpers change only the time.
    fn vary(
        &mut self,
        mut variations: Variations,
        repair: Option<Repair>,
        effort: AttackBudget,
        helpers: &Helpers,
    ) -> Result<(), TriageError> {
        let (began, mut pending) = (Instant::now(), VecDeque::new());
        for number in 0..effort.runs {
            let is_early = number < LEAST_VARIATIONS;
            let time = effort.time.or((!is_early).then_some(USUAL_TIME));
            if time.is_some_and(|it| began.elapsed() >= it) {
                self.varied.is_cut_short = is_early;
                break;
            }
            let Some(mut bytes) = variations.next() else {
                break;
            };
            if let Some(repair) = &repair {
                bytes =
                    (repair.mend(&bytes)).map_err(|it| DriveError::from(PairError::Rebuild(it)))?;
            }
            let is_repeated =
                self.owners.cases[self.index].is_flaky && number < Variations::LIKELIEST;
            let offered =
                (!is_repeated && !variations.needs_answer()).then(|| helpers.offer(&bytes));
            let answer = match offered.flatten() {
                Some(answer) => answer,
                None => {
                    let run = self.repeat(&bytes, if is_repeated { self.model.runs } else { 1 })?;
                    if let Some(Run {
                        end: End::Exit(status),
                        output,
                        ..
                    }) = &run
                    {
                        variations.tell(*status, output);
                    }
                    let (sender, answer) = mpsc::channel();
                    drop(sender.send(Ok(run)));
                    answer
                }
            };
            pending.push_back((bytes, answer));
            self.catch_up(&mut pending, MOST_AHEAD)?;
            if self.varied.bypass.is_some() {
                return Ok(());
            }
        }
        self.catch_up(&mut pending, 0)
    }

    /// Judges the first runs if they have ended, and waits for them while more than `most` are left.
    fn catch_up(
        &mut self,
        pending: &mut VecDeque<(Vec<u8>, Receiver<Attempted>)>,
        most: usize,
    ) -> Result<(), TriageError> {
        while self.varied.bypass.is_none()
            && let Some((bytes, answer)) = pending.front()
            && let Some(run) = match pending.len() > most {
                true => answer.recv().ok(),
                false => answer.try_recv().ok(),
            }
        {
            self.varied.tried += 1;
            self.judge(bytes, run?)?;
            pending.pop_front();
        }
        Ok(())
    }

    fn judge(&mut self, bytes: &[u8], run: Option<Run>) -> Result<(), TriageError> {
        match run.map(|it| it.end) {
            Some(End::Crash(crash)) => self.keep(bytes, &crash)?,
            Some(End::Timeout) => self.varied.timed_out += 1,
            _ => {}
        }
        Ok(())
    }

    /// Runs `bytes` for as long as they exit, up to `runs` times, and gives the last run.
    fn repeat(&mut self, bytes: &[u8], runs: u32) -> Attempted {
        for _ in 1..runs {
            match self.run(bytes, Mode::Search)? {
                Some(Run {
                    end: End::Exit(_), ..
                }) => {}
                run => return Ok(run),
            }
        }
        self.run(bytes, Mode::Search)
    }

    fn run(&mut self, bytes: &[u8], mode: Mode) -> Attempted {
        attempt(
            self.tester,
            &self.owners.cases[self.index],
            self.model,
            bytes,
            mode,
        )
    }

    /// Saves `bytes` if their `crash` is news, once a fresh run has given such a crash again.
    fn keep(&mut self, bytes: &[u8], crash: &Crash) -> Result<(), TriageError> {
        let Some(bearing) = self.bearing(crash) else {
            return Ok(());
        };
        for _ in 0..self.model.rate.patience() {
            let again = match self.run(bytes, Mode::Confirm)?.map(|it| it.end) {
                Some(End::Crash(again)) if self.bearing(&again).as_ref() == Some(&bearing) => again,
                Some(End::Exit(_)) => continue,
                _ => break,
            };
            let kind = if bearing == Bearing::Bypass {
                STILL
            } else {
                OTHER
            };
            let case = &self.owners.cases[self.index];
            let saved = (case.save(kind, self.model.name.as_ref(), bytes)?, again);
            match bearing {
                Bearing::Bypass => self.varied.bypass = Some(saved),
                Bearing::Akin => self.varied.akin = Some(saved),
                Bearing::Unrelated => self.varied.others.push(saved),
            }
            break;
        }
        Ok(())
    }

    /// `None` if the crash is another bug's, or enough files like it have been saved.
    fn bearing(&self, crash: &Crash) -> Option<Bearing> {
        let (bugs, Varied { akin, others, .. }) = (self.owners.of(crash), &self.varied);
        let mut saved = akin.iter().chain(others);
        if bugs.contains(&self.index) {
            Some(Bearing::Bypass)
        } else if !bugs.is_empty() || saved.any(|it| it.1.signature.hash == crash.signature.hash) {
            None
        } else if akin.is_none() && is_akin(&self.owners.cases[self.index], crash, self.build) {
            Some(Bearing::Akin)
        } else {
            (others.len() < OTHERS_KEPT).then_some(Bearing::Unrelated)
        }
    }
}

/// Each minimized result and its seed, and then the bug's files in `all` its buckets, smallest first.
fn originals(
    case: &Case,
    all: &[Case],
    repair: Option<&Repair>,
    varied: &mut Varied,
) -> Result<Vec<Original>, DriveError> {
    let mut originals = Vec::new();
    for folder in &case.sessions {
        let session = Session::read(folder)?;
        let (pair, progress) = (session.pair(), session.state().progress);
        match repair {
            Some(repair) => pair.mend_with(repair.clone()),
            None if pair.needs_repair() => {
                varied.lacks_repair = true;
                break;
            }
            None => {}
        }
        let file = |mask: &Mask| {
            let mut bytes = Vec::new();
            (pair.write_to(mask, &mut bytes))
                .map(|()| bytes)
                .map_err(PairError::Rebuild)
        };
        let needed = pair.needed(&progress.best, &progress.placeholders);
        let survivors = NeededBytes::of(pair, &progress.best, &needed);
        let seed = (pair.changes().has_seed().then(|| file(&Mask::default()))).transpose()?;
        originals.push(Original::minimized(
            file(&progress.best)?,
            seed.clone(),
            survivors,
        ));
        originals.extend(seed.map(Original::new));
    }
    let (mut files, mut size) = (Vec::new(), 0);
    let siblings = all
        .iter()
        .filter(|it| it.bug == case.bug && it.hashes != case.hashes);
    let samples = [case]
        .into_iter()
        .chain(siblings)
        .flat_map(|it| &it.samples);
    for bytes in samples.filter_map(|it| it.read(None).ok()) {
        if files.len() == MOST_ORIGINALS || size > MOST_BYTES {
            break;
        }
        size += bytes.len();
        files.extend(
            originals
                .iter()
                .all(|it| it.bytes != bytes)
                .then_some(bytes),
        );
    }
    files.sort_by_key(Vec::len);
    originals.extend(files.into_iter().map(Original::new));
    Ok(originals)
}

/// Whether a crash that no bug owns may still be the mistake of `case`: reached through another
/// caller, in code that was renamed or moved, or in a build that has no names to tell by.
fn is_akin(case: &Case, crash: &Crash, build: &Inspection) -> bool {
    let later = Stack::of(crash).in_build(build.program(), None);
    let (old_kind, new_kind) = (case.kind(), &*crash.signature.kind);
    let line = |stack: &Stack| stack.line.as_ref().map(|it| it.digest.clone());
    let has_same_line =
        later.line.is_some() && case.stacks.iter().any(|it| line(it) == line(&later));
    let [old, new] = [case.culprit(), later.culprit()].map(|it| it?.bare_function());
    let is_near = |(old, new)| old == new || !build.has_function(old);
    (old_kind == new_kind || is_bad_access(old_kind) && is_bad_access(new_kind))
        && (has_same_line || old.zip(new).is_none_or(is_near))
        && !later.is_elsewhere(&case.stacks, build.program())
}
