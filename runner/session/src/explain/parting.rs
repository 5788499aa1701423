//! Records the target and its reference on the result and on passing files, to see where they part.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;
use std::rc::Rc;

use unflip_cause::{BuildComparison, BuildLines, LineRecorder, LineTrace, LogWriter};
use unflip_core::Mask;
use unflip_core::explanation::{Lead, Site};
use unflip_core::signature::is_runtime_module;
use unflip_format::vary::{NearbyInput, Neighbourhood};
use unflip_target::backend::tracing::RecordingBackend;
use unflip_target::exec::{End, ExecError, Mode};
use unflip_target::process::shell::quote;
use unflip_target::sites::SiteFinder;

use super::obstacle::Obstacle;
use super::request::ExplainRequest;
use super::runs::Runs;
use crate::report::read_source;

/// How many accepted files and how many refused ones are recorded, and how many are tried to find them.
const PASSING: [usize; 2] = [5, 1];
const TRIES: usize = 100;

/// The target or the reference.
struct RecordedBuild<'a> {
    program: &'a Path,
    is_reference: bool,
    recorder: Box<dyn RecordingBackend>,
    finder: SiteFinder,
    /// The lines of each source file, unless it has been written since the program was built.
    sources: HashMap<String, Option<Vec<String>>>,
}

/// The likeliest comes first.
pub fn find(request: &ExplainRequest, reference: &Path) -> Result<Vec<Lead>, Obstacle> {
    let (mut runs, mut builds) = (Runs::new(request)?, Default::default());
    let mut target = RecordedBuild::new(request, request.engine.program(), false)?;
    let mut reference = RecordedBuild::new(request, reference, true)?;
    let mut record = |input: &NearbyInput, runs: &mut Runs, [own, other]: &mut [BuildLines; 2]| {
        Ok::<_, Obstacle>([
            target.record(input, request, runs, own)?,
            reference.record(input, request, runs, other)?,
        ])
    };
    let result = NearbyInput::Candidate(request.found.best.clone(), Vec::new());
    let failing = record(&result, &mut runs, &mut builds)?;
    let mut comparison = BuildComparison::new(builds, failing);

    let file = |mask: &Mask| {
        let mut bytes = Vec::new();
        (request.pair.write_to(mask, &mut bytes).map(|()| bytes)).map_err(ExecError::Resources)
    };
    let found = (&request.found.best, &request.found.placeholders);
    let near = Neighbourhood::of(request.pair, found, file)?;
    // The seed comes first among those that a search goes through.
    let probes = near.probes().into_iter().map(|it| it.input);
    let inputs = near
        .searched()
        .into_iter()
        .take(1)
        .chain(probes)
        .chain(near.variations());
    let usual = (request.crash.disagreement.as_ref()).map_or(0, |it| it.reference_status);
    let (mut room, timer) = (PASSING, request.engine.timer());
    for input in inputs.take(TRIES) {
        // A crash's other evidence needs time too, but without any passing file this says little.
        let kept = request.options.time / if room == PASSING { 4 } else { 2 };
        if room[0] == 0 || !runs.time_left().is_ok_and(|it| it > kept) {
            break;
        }
        let write = &mut |file: &File, intact| runs.writer.write(&input, file, intact);
        let status = match (runs.worker).run(write, &timer, Mode::Calibrate, request.options.cancel)
        {
            Ok(run) if let End::Exit(status) = run.end => status,
            Ok(_) | Err(ExecError::DiffersFromItself { .. }) => continue,
            Err(error) => return Err(error.into()),
        };
        // A file that is refused early runs little of the code, and so explains little.
        let room = &mut room[usize::from(status != 0 && status != usual)];
        match (*room > 0).then(|| record(&input, &mut runs, &mut comparison.builds)) {
            None | Some(Err(Obstacle::OutOfTime | Obstacle::Unrecordable(_))) => continue,
            Some(passing) => comparison.add_passing(&passing?),
        }
        *room -= 1;
    }
    Some(comparison.leads())
        .filter(|it| !it.is_empty())
        .ok_or(Obstacle::NoParting)
}

impl<'a> RecordedBuild<'a> {
    fn new(
        request: &ExplainRequest,
        program: &'a Path,
        is_reference: bool,
    ) -> Result<Self, Obstacle> {
        let name = |path: &Path| Some(path.canonicalize().ok()?.file_name()?.to_str()?.to_owned());
        // Behind a wrapper, the program to record is the one that the crash has frames in.
        let modules = request
            .crash
            .backtrace
            .iter()
            .filter_map(|it| it.module.clone());
        let mut modules = Vec::from_iter(modules.filter(|it| !is_runtime_module(it)));
        if name(request.engine.program()).is_some_and(|it| modules.contains(&it)) {
            modules.extend(name(program));
        }
        Ok(Self {
            recorder: (request.engine.tracing().ok_or(Obstacle::NoTracer)?).recorder(modules)?,
            finder: SiteFinder::default(),
            sources: HashMap::new(),
            program,
            is_reference,
        })
    }

    /// The lines of new code are known only after its run, so such a run is made twice.
    fn record(
        &mut self,
        input: &NearbyInput,
        request: &ExplainRequest,
        runs: &mut Runs,
        lines: &mut BuildLines,
    ) -> Result<LineTrace, Obstacle> {
        let mut trace = LineTrace::default();
        for _ in 0..2 {
            let sink = Rc::new(RefCell::new(LineRecorder::new(&self.finder.sites)));
            self.recorder.write_with(LogWriter::counting(sink.clone()));
            let (time, cancel) = (runs.time_left()?, request.options.cancel);
            let write = &mut |file: &File, intact| runs.writer.write(input, file, intact);
            match self.is_reference {
                true => (runs.worker).run_reference_on(&mut *self.recorder, write, time, cancel)?,
                false => drop((runs.worker).run_on(&mut *self.recorder, write, time, cancel)?),
            }
            runs.time_left()?;
            self.recorder.take_log()?;
            trace = sink.borrow_mut().take();
            let (listing, known) = (self.recorder.listing(), self.finder.sites.code.len());
            (self.finder).update(listing, self.recorder.mappings(), request.crash);
            if known == listing.operations.len() {
                break;
            }
        }
        let written = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
        let read = |file: &String| {
            let (path, bytes) = read_source(file, &quote(self.program))?;
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            let lines = text
                .lines()
                .map(|it| Vec::from_iter(it.split_whitespace()).join(" "));
            (written(&path) <= written(self.program)).then(|| lines.collect())
        };
        let files = self.sources.len();
        lines.update(
            self.recorder.listing(),
            &self.finder.sites,
            |site: &Site| {
                let lines = self
                    .sources
                    .entry(site.file.clone()?)
                    .or_insert_with_key(read);
                lines
                    .as_ref()?
                    .get(site.line?.checked_sub(1)? as usize)
                    .cloned()
            },
        );
        if self.sources.len() > files {
            (lines.source).extend(self.sources.values().flatten().flatten().cloned());
        }
        Ok(trace)
    }
}
