//! Gathers the evidence for one explanation, in the order in which it is of most use.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File};
use std::rc::Rc;
use std::time::Instant;

use unflip_cause::compare;
use unflip_cause::experiment::{self, PatchedEnd, Remedy, Repairs};
use unflip_cause::rank::Evidence;
use unflip_cause::{
    CodePatch, CrashPath, Population, Profiler, RunEnd, RunLog, RunTrace, SliceLines, trail,
};
use unflip_core::Mask;
use unflip_core::explanation::Explanation;
use unflip_core::wire::Following;
use unflip_format::vary::{NearbyInput, Neighbourhood};
use unflip_target::exec::{End, ExecError, Mode};

use super::obstacle::Obstacle;
use super::patched::PatchedRuns;
use super::repeat::{count_result, record_result};
use super::request::{EXPLAIN_TIME, ExplainRequest};
use super::runs::Runs;
use super::target_files::TargetFiles;
use crate::pair::nearest;

/// A population has a run for every so many instructions on the crash's path, within these bounds,
/// since more instructions take more runs to rule out chance.
const INSTRUCTIONS_PER_RUN: usize = 8;
const POPULATION: [usize; 2] = [48, 256];
/// So many inputs are tried for each place in the population.
const TRIES_PER_RUN: usize = 3;
const CORPUS_FILES: usize = 16;
/// How many of the nearest passing runs are compared with the result's, besides the survivors' own.
const NEAREST: usize = 2;

/// The shares of the time limit that each stage may take.
const POPULATION_TIME: f64 = 0.2;
const SLICING_TIME: f64 = 0.15;
const EXPERIMENT_TIME: f64 = 0.2;

/// A run of the population.
struct Member {
    input: NearbyInput,
    /// Its group and its changes, if it differs from the result only in some survivors.
    probed: Option<(usize, Mask)>,
}

struct Inquiry<'a> {
    request: &'a ExplainRequest<'a>,
    runs: Runs<'a>,
    /// The log of the result's run.
    log: RunLog,
    path: Rc<CrashPath>,
    profiler: Rc<RefCell<Profiler>>,
    population: Population,
    members: Vec<Member>,
    tried: HashSet<NearbyInput>,
    /// The runs that the slices compare the result's with.
    sliced: Vec<usize>,
    slices: Vec<(Option<Mask>, SliceLines)>,
    remedies: Vec<Remedy>,
    enlargement: Option<Remedy>,
    has_lost_steps: bool,
    /// Whether a stage has used up its share of the time.
    is_cut_short: Rc<Cell<bool>>,
}

/// What each stage does, for those who wait.
const STAGES: [&str; 5] = [
    "recording the crash",
    "comparing it with a passing run",
    "running files near the result",
    "following the survivors",
    "trying changes to the program",
];

pub fn run(request: &ExplainRequest) -> Result<(Explanation, Repairs), Obstacle> {
    report(request, 0, None);
    let mut inquiry = Inquiry::begin(request)?;
    let gathered = inquiry.gather();
    let obstacle = match gathered {
        Err(obstacle) if inquiry.slices.is_empty() => return Err(obstacle),
        Err(Obstacle::OutOfTime) => Some(Obstacle::OutOfTime),
        Ok(()) => inquiry.is_cut_short.get().then_some(Obstacle::OutOfTime),
        Err(obstacle) => Some(obstacle),
    };
    let (mut explanation, repairs) = inquiry.answer(true);
    explanation.is_final = obstacle.as_ref().is_none_or(Obstacle::is_final);
    explanation
        .caveats
        .extend(obstacle.map(|obstacle| match obstacle {
            Obstacle::OutOfTime => {
                "There was time for only some of the runs; --explain-time allows more.".into()
            }
            other => format!("Only some of the runs were made, since {other}."),
        }));
    Ok((explanation, repairs))
}

fn report(request: &ExplainRequest, stage: usize, draft: Option<Explanation>) {
    (request.options.progress)(Following {
        done: stage as u32,
        all: STAGES.len() as u32,
        doing: STAGES[stage].into(),
        seconds: request.options.time.as_secs() as u32,
        draft: draft.map(Box::new),
    });
}

impl<'a> Inquiry<'a> {
    fn begin(request: &'a ExplainRequest) -> Result<Self, Obstacle> {
        let (mut runs, result) = (
            Runs::new(request)?,
            NearbyInput::Candidate(request.found.best.clone(), Vec::new()),
        );
        let (log, path) = record_result(&mut runs, &result, request)?;
        let path = Rc::new(path);
        let profiler = Rc::new(RefCell::new(Profiler::new(path.clone())));
        let profile = count_result(&mut runs, &result, request, &profiler, log.overflowed)?;
        runs.plain(&result, Mode::Calibrate)?;
        runs.worker.forks = true;
        Ok(Self {
            request,
            runs,
            log,
            path,
            profiler,
            population: Population::around(profile),
            tried: HashSet::from([result.clone()]),
            members: vec![Member {
                input: result,
                probed: None,
            }],
            sliced: Vec::new(),
            slices: Vec::new(),
            is_cut_short: Rc::default(),
            remedies: Vec::new(),
            enlargement: None,
            has_lost_steps: false,
        })
    }

    /// Returns a test of whether a stage that begins now still has time.
    fn stage(&self, share: f64) -> impl Fn() -> bool + use<> {
        let end = Instant::now() + self.request.options.time.mul_f64(share);
        let is_cut_short = self.is_cut_short.clone();
        move || {
            let has_time = Instant::now() < end;
            is_cut_short.set(is_cut_short.get() || !has_time);
            has_time
        }
    }

    fn size(&self) -> usize {
        let usual =
            (self.path.entries.len() / INSTRUCTIONS_PER_RUN).clamp(POPULATION[0], POPULATION[1]);
        let factor = self
            .request
            .options
            .time
            .div_duration_f64(EXPLAIN_TIME)
            .max(1.0);
        (usual as f64 * factor) as usize
    }

    fn gather(&mut self) -> Result<(), Obstacle> {
        let request = self.request;
        let file = |mask: &Mask| {
            let mut bytes = Vec::new();
            request
                .pair
                .write_to(mask, &mut bytes)
                .map(|()| bytes)
                .map_err(ExecError::Resources)
        };
        let found = (&request.found.best, &request.found.placeholders);
        let neighbourhood = Neighbourhood::of(request.pair, found, file)?;
        report(request, 1, None);
        let has_time = self.stage(SLICING_TIME);
        for probe in neighbourhood.probes() {
            if self.population.passing.count() == 0 || has_time() {
                self.admit(probe.input, Some((probe.group, probe.changes)), &mut [1; 3])?;
            }
        }
        self.slice_all(|| false)?;
        self.show(2);
        self.populate(&neighbourhood)?;
        if self.population.passing.count() == 0 {
            return Err(Obstacle::NoCleanRun);
        }
        self.show(3);
        self.slice_all(self.stage(SLICING_TIME))?;
        // A flaky crash stops by itself, whatever is changed.
        if request.found.result_rate().misses() > 0 {
            return Ok(());
        }
        self.show(4);
        self.experiment()
    }

    fn show(&self, stage: usize) {
        // Until the experiments are in, a lead may only be for lack of a rival.
        let draft = (!self.slices.is_empty()).then(|| Explanation {
            sure: false,
            ..self.answer(false).0
        });
        report(self.request, stage, draft);
    }

    fn answer(&self, names_variables: bool) -> (Explanation, Repairs) {
        let evidence = Evidence {
            crash: self.request.crash,
            listing: self.runs.recorder.listing(),
            sites: &self.runs.finder.sites,
            path: &self.path,
            population: &self.population,
            slices: &self.slices,
            remedies: &self.remedies,
        };
        let (ranking, request) = (evidence.rank(), self.request);
        let files = TargetFiles {
            request,
            runs: &self.runs,
            names_variables,
        };
        let mut explanation = trail::compose(&evidence, &ranking, &files);
        let lost = "The runs differ for longer than there is room to record, so steps in busy loops may be missing from the trail.";
        explanation
            .caveats
            .extend(self.has_lost_steps.then(|| lost.into()));
        (
            explanation,
            evidence.repairs(&ranking, self.enlargement.as_ref()),
        )
    }

    fn populate(&mut self, neighbourhood: &Neighbourhood) -> Result<(), Obstacle> {
        let (request, has_time, size) = (self.request, self.stage(POPULATION_TIME), self.size());
        let is_small = |path: &&std::path::PathBuf| {
            path.metadata()
                .is_ok_and(|it| Neighbourhood::admits(it.len()))
        };
        let corpus = Vec::from_iter(request.options.corpus.iter().filter(is_small).cloned());
        let corpus = nearest(request.pair.crash(), &corpus)
            .into_iter()
            .take(CORPUS_FILES);
        let corpus = corpus
            .filter_map(|it| fs::read(it).ok())
            .map(NearbyInput::File);

        let goes_on = |it: &Self| it.population.passing.count() == 0 || has_time();
        let (mut cuts, mut places) = (neighbourhood.cuts(), [size / 8, size / 16, size / 16]);
        for _ in 0..size / 2 {
            if let Some(input) = cuts.ask().filter(|_| goes_on(self)) {
                cuts.tell(self.admit(input, None, &mut places)?);
            }
        }
        let others = neighbourhood
            .searched()
            .into_iter()
            .chain(corpus)
            .chain(neighbourhood.variations());
        let mut places = [size / 5, size / 3, size / 5];
        for (tries, input) in others.take(TRIES_PER_RUN * size).enumerate() {
            // A file may be too damaged for any near it to be accepted.
            if tries == 2 * size {
                places = [places[0], places[1] / 2, places[2] + places[1] / 2];
            }
            if places == [0; 3] || !goes_on(self) {
                break;
            }
            self.admit(input, None, &mut places)?;
        }
        Ok(())
    }

    /// Runs an input, and adds it to the population if there is a place for it. Crashing runs,
    /// accepted ones and refused ones each have their own `places`. Returns whether it crashes.
    fn admit(
        &mut self,
        input: NearbyInput,
        probed: Option<(usize, Mask)>,
        places: &mut [usize; 3],
    ) -> Result<bool, Obstacle> {
        if self.population.is_full() || !self.tried.insert(input.clone()) {
            return Ok(false);
        }
        let run = self.runs.plain(&input, Mode::Search)?;
        let end = match run.end {
            End::Crash(crash) if self.request.found.hashes.contains(&crash.signature.hash) => {
                RunEnd::Crashed
            }
            End::Exit(0) => RunEnd::Accepted,
            End::Exit(_) => RunEnd::Refused,
            End::Crash(_) | End::Timeout => return Ok(false),
        };
        let (room, crashes) = (&mut places[end as usize], end == RunEnd::Crashed);
        if *room > 0
            && let Some(profile) = self.runs.counted(&input, crashes, &self.profiler)?
        {
            *room -= 1;
            self.population.add(&profile, end);
            self.members.push(Member { input, probed });
        }
        Ok(crashes)
    }

    /// Compares the result's run with the nearest passing runs, and with the nearest for each group of survivors.
    /// One comparison is made even without time.
    fn slice_all(&mut self, has_time: impl Fn() -> bool) -> Result<(), Obstacle> {
        let mut passing = Vec::from_iter(self.population.passing.iter());
        passing.sort_by_key(|&it| Reverse(self.population.nearness[it]));
        let (mut groups, mut others) = (HashSet::new(), 0..NEAREST);
        for run in passing {
            let is_wanted = match &self.members[run].probed {
                Some((group, _)) => groups.insert(*group),
                None => others.next().is_some(),
            };
            if is_wanted && !self.sliced.contains(&run) && (self.slices.is_empty() || has_time()) {
                let slice = self.slice(run)?;
                self.sliced.push(run);
                self.slices
                    .push((self.members[run].probed.clone().map(|it| it.1), slice));
            }
        }
        Ok(())
    }

    fn slice(&mut self, run: usize) -> Result<SliceLines, Obstacle> {
        let whole = &self.log;
        let shared = whole.overflowed.then(|| whole.digests.clone());
        let mut clean = self
            .runs
            .logged(&self.members[run].input, shared.unwrap_or_default())?;
        let digests = std::mem::take(&mut clean.digests);
        let again = whole
            .overflowed
            .then(|| self.runs.logged(&self.members[0].input, digests))
            .transpose()?;
        // Only the nearest run says how far the two have to differ.
        self.has_lost_steps |=
            self.slices.is_empty() && again.as_ref().is_some_and(|it| it.overflowed);
        // A trace has its own copy of the words, so each new log is freed once it has been read.
        let logs = [
            again.map_or(Cow::Borrowed(whole), Cow::Owned),
            Cow::Owned(clean),
        ];
        let [crashing, clean] = logs.map(|it| RunTrace::new(&it, self.runs.recorder.listing()));
        Ok(compare::slice(
            &crashing,
            &clean,
            &self.runs.finder.sites,
            self.request.crash,
            &self.path,
        )?)
    }

    fn experiment(&mut self) -> Result<(), Obstacle> {
        let (has_time, size, cancel) = (
            self.stage(EXPERIMENT_TIME),
            self.size(),
            self.request.options.cancel,
        );
        let limit = self.runs.time_left()?.mul_f64(EXPERIMENT_TIME);
        let Runs {
            worker,
            writer,
            recorder,
            finder,
            ..
        } = &mut self.runs;
        let needed = self
            .slices
            .iter()
            .flat_map(|it| &it.1.needed)
            .copied()
            .collect();
        let code = (recorder.listing(), &finder.sites);
        let proposals = experiment::propose(
            &self.path,
            &self.population,
            code,
            &needed,
            &self.profiler.borrow().not_zero,
        );
        let crash = finder.sites.code[self.path.crash as usize].place.clone();
        let mut patched = PatchedRuns::new(self.request.engine, crash, limit)?;
        // A crashing run that has been mended goes on to do what these do.
        let usual = self
            .population
            .accepted
            .iter()
            .take(1)
            .chain(self.sliced.iter().copied().take(NEAREST));
        for number in usual.take_while(|_| has_time()) {
            let write =
                &mut |file: &File, intact| writer.write(&self.members[number].input, file, intact);
            patched.learn(number, worker, write, cancel)?;
        }
        let mut run = |patch: &CodePatch, number: usize| {
            let write =
                &mut |file: &File, intact| writer.write(&self.members[number].input, file, intact);
            patched.learn(number, worker, write, cancel)?;
            match self.population.crashing.contains(number) && !patched.crashes(number) {
                true => Ok(PatchedEnd::Inconclusive),
                false => patched.run((patch, number), worker, write, cancel),
            }
        };
        for proposal in
            experiment::enlargements(&self.path, &self.population, code, self.request.crash)
        {
            if self.enlargement.is_none() && has_time() {
                let remedy = proposal.test(&self.population, &mut run)?;
                self.enlargement = remedy.filter(|it| !it.is_gate() && it.kept[0] == it.kept[1]);
            }
        }
        for proposal in proposals.iter().take(size).take_while(|_| has_time()) {
            self.remedies
                .extend(proposal.test(&self.population, &mut run)?);
        }
        Ok(())
    }
}
