//! `unflip minimize`

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use serde::Serialize;
use unflip_core::report::Report;
use unflip_core::wire::{ExportFormat, Subject};

use super::explain::{self, ExplainTime};
use super::free_name::FreeName;
use super::options::{Job, missing_program};
use super::{Exit, Failure, console, interrupt, progress, reopen};
use crate::drive::{
    Intake, Runner, Supervisor, Target, check_session_output, is_same_output, replace_file,
};
use crate::report::{self, Explainer};

const EXAMPLES: &str = "\
Without -o, the result goes to the current folder, with `.min` in the crash file's name.

Examples:
  unflip minimize --seed good.png --crash bad.png -o min.png -- ./reader --strict @@
  unflip minimize --seed corpus/ --crash bad.png --json -- ./reader-of-stdin
  unflip minimize --crash bad.png -- ./reader @@       no seed: shrink, then blank
  unflip minimize 3fa9 --effort thorough               go on with a stored session";

/// Minimize a crash without a browser
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    pub reporting: Reporting,

    #[command(flatten)]
    pub job: Job,
}

#[derive(Args, Clone, Debug)]
pub struct Reporting {
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    /// Also write a self-contained HTML report
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Then follow the survivors to the lines that may need fixing
    #[arg(long)]
    pub explain: bool,

    #[command(flatten)]
    explain_time: ExplainTime,
}

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    report: &'a Report,
    output: String,
}

pub fn run(Arguments { reporting, mut job }: Arguments) -> Result<Exit, Failure> {
    let crash_name = job.crash.as_deref().and_then(Path::file_name);
    let claim =
        (crash_name.filter(|_| job.output.is_none())).map(|name| FreeName::claim(name.as_ref()));
    job.output = job.output.or(claim.as_ref().map(|it| it.path.clone()));
    minimize(&job, &reporting)
}

/// Without an output in `job`, the result stays in the session's folder.
pub fn minimize(job: &Job, reporting: &Reporting) -> Result<Exit, Failure> {
    let runner = Arc::new(prepare(job, reporting)?);
    let session = runner.session();
    let explainer = Explainer::new(session.clone(), true);
    let settings = job.search.settings(session.peek().settings.clone());
    progress::show_during(&runner, || {
        Supervisor::headless(runner.clone(), settings).run()
    })?;
    if reporting.explain {
        explain::follow(&runner, reporting.explain_time)?;
    }

    let (report, output) = (explainer.report(), runner.output());
    if reporting.json {
        console::print_json(&Printed {
            report: &report,
            output: output.to_string_lossy().into_owned(),
        })?;
    } else {
        console::print(&report::summary(&report))?;
        console::say(&format!(
            "wrote {output:?}; `unflip open {}` shows more",
            report.session
        ));
        if let Some(reliable) = &report.reliable {
            console::say(&format!(
                "wrote the larger, more reliable file to {:?}",
                reliable.output
            ));
        }
    }
    if let Some(path) = &reporting.report {
        let html = |mut out: &mut dyn io::Write| {
            explainer.export(ExportFormat::Html, &Subject::Best, &mut out)
        };
        replace_file(path, |out| html(out).map_err(io::Error::other))?;
    }
    if report.finished {
        return Ok(Exit::Done);
    }
    console::say(&format!(
        "the search is unfinished; `unflip minimize {}` goes on with it",
        report.session
    ));
    Ok(Exit::StoppedEarly)
}

fn prepare(job: &Job, reporting: &Reporting) -> Result<Runner, Failure> {
    if job.session.is_none() && job.crash.is_none() {
        return Err(Failure::usage(
            "give the crash file with --crash, or a session to go on with",
        ));
    }
    if let (Some(report), Some(output)) = (&reporting.report, &job.output)
        && is_same_output(report, output)
    {
        return Err(Failure::usage(
            "--report and -o name the same file; choose another for one",
        ));
    }
    let (stop, store, given) = (
        interrupt::stop_flag()?,
        job.state.store()?,
        job.given_target()?,
    );
    let intake = |target: Arc<Target>| -> Result<Intake, Failure> {
        for out in job.output.iter().chain(&reporting.report) {
            job.check_output(out, &target)?;
        }
        Ok(Intake {
            target,
            settings: job.search.run_settings(job.output.clone()),
            stop,
        })
    };
    if let Some(name) = &job.session {
        let session = reopen::write(&store, name, given.as_deref())?;
        for out in job.output.iter().chain(&reporting.report) {
            check_session_output(out, session.folder())?;
        }
        let target = Target::of(&session, given.as_ref(), &store)?;
        return Ok(intake(target)?.resume(Arc::new(session)));
    }
    let (target, inputs) = given.zip(job.inputs()).ok_or_else(missing_program)?;
    Ok(intake(target)?.store(&store, &inputs)?)
}
