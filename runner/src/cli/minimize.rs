//! `unflip minimize`

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use serde::Serialize;
use unflip_core::report::Report;
use unflip_core::wire::ExportFormat;
use unflip_session::drive::{
    DriveError, Intake, RunSettings, Runner, Supervisor, Target, check_output,
    check_session_output, is_same_output, remember_output,
};
use unflip_session::report::{self, Reporter};
use unflip_session::store::Session;
use unflip_target::process::shell::quote;

use super::explain::{self, ExplainTime};
use super::free_name::FreeName;
use super::options::{Job, missing_program};
use super::{Exit, Failure, console, interrupt, progress, reopen};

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

    /// Also write a self-contained HTML report; for a finished session, without running anything
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Then follow the survivors to the lines that may need fixing
    #[arg(long)]
    pub explain: bool,

    #[command(flatten)]
    explain_time: ExplainTime,
}

#[derive(Serialize)]
struct PrintedReport<'a> {
    #[serde(flatten)]
    report: &'a Report,
    output: Option<String>,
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
    check_usage(job, reporting)?;
    let stop = interrupt::stop_flag()?;
    if let Some(exit) = report_stored(job, reporting)? {
        return Ok(exit);
    }
    let runner = progress::show_while("comparing the files", || prepare(job, reporting, stop))?;
    let runner = Arc::new(runner);
    let session = runner.session();
    let reporter = Reporter::new(session.clone(), true);
    let settings = job.search.settings(session.peek().settings.clone());
    let searched = progress::show_during(&runner, || {
        Supervisor::headless(runner.clone(), settings).run()
    });
    if let Err(error) = searched {
        return Err(give_up(job, session, error));
    }
    if reporting.explain {
        // Where the seed was chosen from a folder, that is a corpus.
        let corpus = job
            .seed
            .as_deref()
            .and_then(|it| unflip_session::pair::files_in(it).ok());
        explain::follow(&runner, reporting.explain_time, &corpus.unwrap_or_default())?;
    }
    conclude(job, reporting, &reporter, Some(&runner.output()))
}

/// A report on a finished session needs no run, and so no target.
fn report_stored(job: &Job, reporting: &Reporting) -> Result<Option<Exit>, Failure> {
    let is_wanted = reporting.report.is_some() && !reporting.explain && !job.search.has_settings();
    let Some(name) = job.session.as_ref().filter(|_| is_wanted) else {
        return Ok(None);
    };
    let store = job.state.store()?;
    let (session, unpacked) = reopen::read(&store, name)?;
    if !session.peek().is_finished() {
        return Ok(None);
    }
    let target = Target::of(&session, job.given_target()?.as_ref(), &store).ok();
    for out in job.output.iter().chain(&reporting.report) {
        check_session_output(out, session.folder())?;
        check_output(out, &[("session", name)])?;
        (target.iter()).try_for_each(|target| job.check_output(out, target))?;
    }
    let own = session
        .folder()
        .join("result")
        .join(&session.header().crash_name);
    let own = Some(own).filter(|it| it.is_file() && unpacked.is_none());
    let reporter = Reporter::new(Arc::new(session), target.is_some());
    if let Some(path) = &job.output {
        // The session may be read-only, which must not keep its result from being written.
        drop(remember_output(path, reporter.session().folder()));
        reporter.export_to(ExportFormat::File, path)?;
    }
    conclude(
        job,
        reporting,
        &reporter,
        job.output.as_deref().or(own.as_deref()),
    )
    .map(Some)
}

/// A new session that was refused is of no use, and holds copies of both files.
fn give_up(job: &Job, session: &Session, error: DriveError) -> Failure {
    if job.session.is_none() && session.is_refused() {
        drop(fs::remove_dir_all(session.folder()));
    }
    let (id, state) = (&session.header().id, job.state.flag());
    match error {
        DriveError::Output { .. } => Failure::new(format!(
            "{error}\nThe search is not lost: `unflip minimize {id}{state} -o FILE` writes its result."
        )),
        error => error.into(),
    }
}

/// Prints the result, which is at `output`, and writes the report.
fn conclude(
    job: &Job,
    reporting: &Reporting,
    reporter: &Reporter,
    output: Option<&Path>,
) -> Result<Exit, Failure> {
    let report = reporter.report();
    let named = job.session.as_ref().filter(|it| it.is_dir());
    let session = named.map_or(report.session.clone() + &job.state.flag(), quote);
    if reporting.json {
        console::print_json(&PrintedReport {
            report: &report,
            output: output.map(|it| it.to_string_lossy().into_owned()),
        })?;
    } else {
        console::print(&report::summary(&report))?;
        if let Some(output) = output {
            console::say(&format!(
                "wrote {output:?}; `unflip open {session}` shows more"
            ));
        }
        if let Some(reliable) = &report.reliable {
            console::say(&format!(
                "wrote the larger, {} file to {:?}",
                reliable.slowdown.map_or("more reliable", |_| "quicker"),
                reliable.output
            ));
        }
    }
    if let Some(path) = &reporting.report {
        reporter.export_to(ExportFormat::Html, path)?;
    }
    if report.finished {
        return Ok(Exit::Done);
    }
    console::say(&format!(
        "the search is unfinished; `unflip minimize {session}` goes on with it"
    ));
    Ok(Exit::StoppedEarly)
}

fn check_usage(job: &Job, reporting: &Reporting) -> Result<(), Failure> {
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
    Ok(())
}

fn prepare(job: &Job, reporting: &Reporting, stop: Arc<AtomicBool>) -> Result<Runner, Failure> {
    let (store, given) = (job.state.store()?, job.given_target()?);
    let intake = |target: Arc<Target>| -> Result<Intake, Failure> {
        for out in job.output.iter().chain(&reporting.report) {
            job.check_output(out, &target)?;
        }
        Ok(Intake {
            target,
            settings: RunSettings {
                tests_steering: reporting.explain,
                ..job.search.run_settings(job.output.clone())
            },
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
    let mut runner = intake(target)?.store(&store, &inputs)?;
    runner.crash_path = Some(inputs.crash);
    Ok(runner)
}
