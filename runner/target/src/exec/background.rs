//! Errors that a program survives and that its seed has too, so that they are not the bug.
//!
//! Valgrind goes on after each error. UBSan and TSan are stopped at their first, so that GDB can sign
//! it. Only if the seed has that error too is the file run again, past all of them.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::sync::{Arc, Mutex};

use unflip_core::signature::{Crash, MEMORY_LEAK, SanitizerReport, Signature};

use super::{End, Run, Trial, Worker};
use crate::process::ExecError;
use crate::util::sync::lock;

/// Writes an input into an empty file.
pub type WriteInput = Box<dyn Fn(&File) -> io::Result<()> + Send + Sync>;

/// The errors that a run reported and went past.
#[derive(Clone, Debug)]
pub(super) struct Survived {
    /// In the order in which they count. There is at least one.
    pub errors: Vec<Arc<Crash>>,
    /// How the run ended after them.
    pub then: End,
}

/// Sets aside the errors of one seed. By default an empty file stands for the seed.
#[derive(Default)]
pub struct Background {
    seed: Option<WriteInput>,
    crash_file: Option<WriteInput>,
    bug: Option<Signature>,
    /// The [`identity`] of each error that is set aside, once a run has made that matter.
    errors: Mutex<Option<Arc<[String]>>>,
}

impl Background {
    /// For files that each stand for themselves. A file that has only the seed's errors still fails
    /// with the first of them, since the seed may have a real bug.
    pub fn of_seed(seed: Option<WriteInput>) -> Self {
        Self {
            seed,
            ..Self::default()
        }
    }

    /// For the candidates between a seed and a crash file. If the crash file has a failure beyond the
    /// seed's errors, those are no failure in any candidate. Otherwise nothing is set aside.
    pub fn of_pair(seed: Option<WriteInput>, crash_file: Option<WriteInput>) -> Self {
        Self {
            crash_file,
            ..Self::of_seed(seed)
        }
    }

    /// For the files of a `bug` on a later build. The seed's errors are no failure there, but for any
    /// that has the bug's kind and function.
    pub fn of_later_build(seed: WriteInput, bug: Signature) -> Self {
        Self {
            bug: Some(bug),
            ..Self::of_seed(Some(seed))
        }
    }

    /// Runs the trial's file. It ends in its first failure that is not set aside.
    pub(super) fn run(&self, trial: &mut Trial) -> Result<Run, ExecError> {
        let mut run = trial.run()?;
        let End::Crash(first) = run.end.clone() else {
            return Ok(run);
        };
        if run.survived.is_none() && survivable_report(&first).is_none() {
            return Ok(run);
        }
        let background = self.errors(trial, &mut run.executions)?;
        if !background.contains(&identity(&first)) {
            return Ok(run);
        }
        let mut whole = run.clone();
        if run.survived.is_none() {
            let (worker, request) = trial.parts();
            whole = worker.run_past_errors(request)?;
            run.executions += whole.executions;
        }
        let end = end_without(&whole, &background);
        let is_harmless =
            self.crash_file.is_some() || self.bug.is_some() || first.signature.kind == MEMORY_LEAK;
        if !matches!(end, End::Crash(_)) && !is_harmless {
            return Ok(run);
        }
        let error = first.signature.headline();
        (trial.worker.workspace.engine.notices).add(format!(
            "{error} is set aside, since the seed has it too (with no seed, an empty file)"
        ));
        Ok(Run {
            end,
            executions: run.executions,
            ..whole
        })
    }

    fn errors(&self, trial: &mut Trial, executions: &mut u32) -> Result<Arc<[String]>, ExecError> {
        if let Some(errors) = &*lock(&self.errors) {
            return Ok(errors.clone());
        }
        let mut run = |input: Option<&WriteInput>| {
            let run = trial.run_other(input, Worker::run_past_errors);
            run.inspect(|run| *executions += run.executions)
        };
        // An error is harmless only if the seed reaches its end in spite of it.
        let survived = run(self.seed.as_ref())?.survived;
        let survived = survived.filter(|it| matches!(it.then, End::Exit(_)));
        let errors = survived.iter().flat_map(|it| &it.errors);
        let may_be_bug =
            |error: &Crash| (self.bug.iter()).any(|bug| is_alike(bug, &error.signature));
        let mut errors = Vec::from_iter(errors.filter(|it| !may_be_bug(it)).map(|it| identity(it)));
        if let Some(crash_file) = self.crash_file.as_ref().filter(|_| !errors.is_empty())
            && !matches!(end_without(&run(Some(crash_file))?, &errors), End::Crash(_))
        {
            errors.clear();
        }
        Ok(lock(&self.errors).get_or_insert(errors.into()).clone())
    }
}

/// A writer of the regular file at `path`, or of the first one in that folder. The file is opened at
/// once, since `--input-path` may move it aside.
pub fn first_input(path: &Path) -> Option<WriteInput> {
    let entries = path.read_dir().into_iter().flatten().flatten();
    let shown = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    let paths = shown.map(|it| it.path()).chain([path.into()]);
    let source = Mutex::new(File::open(paths.filter(|it| it.is_file()).min()?).ok()?);
    Some(Box::new(move |mut file| {
        let mut source = lock(&source);
        source.rewind()?;
        io::copy(&mut *source, &mut file).map(drop)
    }))
}

/// Whether two builds' signatures have one kind and one function at fault, whatever their lines.
fn is_alike(one: &Signature, other: &Signature) -> bool {
    let function = |it: &Signature| Some(it.culprit_frame()?.rsplit_once(' ')?.0.to_owned());
    one.kind == other.kind && function(one) == function(other)
}

fn end_without(run: &Run, background: &[String]) -> End {
    let Some(Survived { errors, then }) = &run.survived else {
        return run.end.clone();
    };
    let own = errors.iter().find(|it| !background.contains(&identity(it)));
    own.map_or(then.clone(), |error| End::Crash(error.clone()))
}

/// The report that a crash was signed by, if the program could have gone on after it.
fn survivable_report(crash: &Crash) -> Option<SanitizerReport<'_>> {
    let report = SanitizerReport::find(crash.sanitizer_report.as_deref()?)?;
    (report.is_survivable() && crash.signature.kind.starts_with(report.kind?)).then_some(report)
}

/// UBSan reports each place in the source only once, from whichever caller gets there first. So its
/// errors are compared by their places, and all others by their hashes.
fn identity(crash: &Crash) -> String {
    let place = survivable_report(crash).and_then(|it| it.undefined_behaviour_at());
    match place {
        Some(place) => format!("{} {place}", crash.signature.kind),
        None => crash.signature.hash.clone(),
    }
}
