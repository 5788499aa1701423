//! `unflip explain`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use unflip_session::drive::{Intake, RunSettings, Runner, Target};
use unflip_session::explain::{EXPLAIN_TIME, ExplainOptions};
use unflip_session::report::{self, Reporter};
use unflip_target::exec::{Cancel, TargetOptions, parse_duration};

use super::options::{StateOptions, given_target};
use super::{Exit, Failure, console, interrupt, progress, reopen};

const EXAMPLES: &str = "\
The explanation is stored in the session. The result and its signature stay as they are.

Examples:
  unflip explain 3fa9
  unflip explain overflow.unflip --json -- ./reader @@";

/// Follow a stored result's survivors to the lines that may need fixing
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Its id, its folder, or an exported file
    session: PathBuf,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    time: ExplainTime,

    #[command(flatten)]
    state: StateOptions,

    #[command(flatten, next_help_heading = None)]
    target: TargetOptions,
}

#[derive(Args, Clone, Copy, Debug, Default)]
pub struct ExplainTime {
    /// Answer within this time; a longer one allows more runs [default: 60 s for each result]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    explain_time: Option<Duration>,
}

impl ExplainTime {
    pub fn get(self) -> Duration {
        self.explain_time.unwrap_or(EXPLAIN_TIME)
    }
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let (stop, store) = (interrupt::stop_flag()?, arguments.state.store()?);
    let given = given_target(&arguments.target, true)?;
    let session = Arc::new(reopen::write(&store, &arguments.session, given.as_deref())?);
    let intake = Intake {
        target: Target::of(&session, given.as_ref(), &store)?,
        settings: RunSettings::default(),
        stop,
    };
    let reporter = Reporter::new(session.clone(), true);
    if !follow(&intake.resume(session), arguments.time, &[])? {
        return Ok(Exit::StoppedEarly);
    }
    let report = reporter.report();
    console::print_either(arguments.json, &report, || report::summary(&report))?;
    Ok(match report.explanation {
        Some(explanation) if explanation.failure.is_none() => Exit::Done,
        _ => Exit::Failed,
    })
}

/// Explains the session's result under a progress bar. Returns false if the user stopped it first.
pub fn follow(runner: &Runner, time: ExplainTime, corpus: &[PathBuf]) -> Result<bool, Failure> {
    let bar = progress::bar(1);
    bar.enable_steady_tick(Duration::from_millis(250));
    let explained = runner.explain_result(ExplainOptions {
        time: time.get(),
        corpus,
        cancel: &Cancel::on([&runner.intake().stop]),
        progress: &|now| {
            bar.set_length(now.all.into());
            bar.set_position(now.done.into());
            bar.set_message(now.doing);
        },
    });
    bar.finish_and_clear();
    let is_stored = explained?.is_some();
    if !is_stored {
        let id = &runner.session().header().id;
        console::say(&format!(
            "stopped before there was a trail; `unflip explain {id}` starts again"
        ));
    }
    Ok(is_stored)
}
