//! Whether a build from anywhere in the history has a bug. Unlike a verdict, that makes no claim
//! that the bug is fixed, so a few of its files are enough and no variations are tried.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use unflip_bug::{ExitStatuses, Occurrence};
use unflip_core::explanation::Site;
use unflip_session::explain::executed_lines;
use unflip_target::exec::{Digests, End, Mode, TargetOptions, Traits, Worker};
use unflip_target::util::digest;
use unflip_target::util::sync::lock;

use super::Verify;
use super::bench::{Bench, SEED_FILE, Tested, Tester};
use super::case::{Case, CrashSample};
use super::owners::Owners;
use crate::{TriageError, Watcher};

/// Of each bucket of a bug, beginning with its minimized file.
const MOST_FILES: usize = 4;

/// What one build showed, by the ids of the bugs.
#[derive(Default)]
pub struct Occurrences {
    pub bugs: BTreeMap<String, Occurrence>,
    /// The lines that a failing run executes, the latest first.
    pub executed: BTreeMap<String, Vec<Site>>,
    /// A digest of the program, and of the libraries and scripts that the runs loaded.
    pub build: String,
    /// How the triaged build exited where it did not crash.
    pub usual: BTreeMap<String, ExitStatuses>,
}

impl Verify {
    /// Runs the files of the `bugs` on `target`. It stores nothing.
    pub fn occurrences(
        &self,
        target: &TargetOptions,
        bugs: &[String],
        lists_lines: bool,
        stop: Arc<AtomicBool>,
        watcher: &dyn Watcher,
    ) -> Result<Occurrences, TriageError> {
        let bench = &self.start(target, stop, watcher)?;
        let engine = &bench.intake.target.engine;
        // The other bugs stay, so that the matcher can tell that a crash is theirs.
        let mut cases = self.subject.cases(&self.outdir, self.confidence);
        for case in &mut cases {
            let is_wanted = bugs.contains(&case.bug);
            case.samples
                .truncate(if is_wanted { MOST_FILES } else { 0 });
        }
        let mut owners = Owners::new(&cases, engine);
        let tested = self.run_files(bench, &mut owners, watcher)?;
        let checkers = Traits::of(engine.options()).checkers();

        let mut found = Occurrences::default();
        for bug in bugs {
            let own = Vec::from_iter((0..cases.len()).filter(|&it| cases[it].bug == *bug));
            let files = || {
                own.iter()
                    .flat_map(|&at| tested[at].iter().map(move |it| (at, it)))
            };
            let hit = files().find_map(|(at, (sample, tested))| match tested {
                Tested::Crashed(crash) if owners.owns(at, crash) => Some((sample, crash)),
                _ => None,
            });
            let occurrence = if let Some((sample, crash)) = hit {
                let repair = bench.intake.target.repair.as_deref();
                if lists_lines {
                    let bytes = sample.read(repair).unwrap_or_default();
                    let worker = &mut Worker::new(engine, &sample.name)?;
                    let lines = executed_lines(engine, worker, &bytes, crash, &bench.cancel())?;
                    found.executed.insert(bug.clone(), lines);
                }
                Occurrence::Present
            } else if let Some((at, (sample, _))) =
                files().find(|it| matches!(it.1.1, Tested::Passed))
            {
                found.usual.insert(bug.clone(), usual_exits(&cases[at]));
                absence(bench, &cases[at], sample, checkers.as_deref())?
            } else {
                Occurrence::Unknown(obstacle(files().next().map(|it| &it.1.1)))
            };
            found.bugs.insert(bug.clone(), occurrence);
        }
        let modules = engine.build.modules(&Digests::new());
        let parts = modules.values().chain([&engine.build.program_digest]);
        found.build = digest::of(String::from_iter(parts.cloned()).as_bytes());
        Ok(found)
    }
}

fn usual_exits(case: &Case) -> ExitStatuses {
    ExitStatuses {
        files: case.statuses.clone(),
        seed: case.statuses.contains(&0).then_some(0),
    }
}

/// What it means that `sample` has passed.
fn absence(
    bench: &Bench,
    case: &Case,
    sample: &CrashSample,
    checkers: Option<&[String]>,
) -> Result<Occurrence, TriageError> {
    let (files, unread) = {
        let seen = lock(&case.seen);
        (seen.statuses.clone(), seen.unread)
    };
    let is_blind =
        |checkers| (case.stacks.iter()).any(|it| it.sighting().is_invisible_to(checkers));
    if let Some(why) = unread {
        return Ok(Occurrence::Unknown(why.into()));
    } else if checkers.is_some_and(is_blind) {
        let why = format!("it lacks the sanitizer that reports {}", case.kind());
        return Ok(Occurrence::Unknown(why));
    }
    let seed = (case.sessions.first()).and_then(|it| fs::read(it.join(SEED_FILE)).ok());
    let run = |seed: Vec<u8>| Tester::new(bench).run(case, &sample.name, &seed, Mode::Calibrate);
    let seed = match seed.filter(|it| !it.is_empty()).map(run).transpose()? {
        Some(run) if let End::Exit(status) = run.end => Some(status),
        _ => None,
    };
    Ok(Occurrence::Absent(ExitStatuses { files, seed }))
}

/// Why no file passed, going by the first.
fn obstacle(tested: Option<&Tested>) -> String {
    match tested {
        Some(Tested::Crashed(crash)) => {
            format!(
                "it gives another crash first, {}",
                crash.signature.headline()
            )
        }
        Some(Tested::TimedOut(time)) => {
            format!("it was still running after {:.1} s", time.as_secs_f64())
        }
        Some(Tested::Ended(status)) => format!("it did not start or finish: status {status}"),
        Some(Tested::NotRun(cause)) => format!("the file could not be run: {cause}"),
        Some(Tested::Passed) | None => "none of the bug's files could be found unchanged".into(),
    }
}
