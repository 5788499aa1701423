//! `unflip demo`

use std::path::PathBuf;

use clap::Args;
use unflip_session::pair::PairOptions;
use unflip_target::exec::{EngineChoice, TargetOptions};

use super::minimize::{self, Reporting};
use super::open::{self, Serving};
use super::options::{Job, SearchOptions, StateOptions};
use super::{Exit, Failure};

const EXAMPLES: &str = "\
Examples:
  unflip demo
  unflip demo --headless --strategy cert";

/// Minimize a planted crash in a small WAV reader that comes with unflip
#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("json", |json| json.requires("headless")), mut_arg("report", |report| report.requires("headless")))]
pub struct Arguments {
    /// Run in the terminal, without a browser
    #[arg(long, conflicts_with = "Serving")]
    headless: bool,

    /// Write the result here
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// What watches each run
    #[arg(long, value_enum, default_value_t)]
    engine: EngineChoice,

    #[command(flatten)]
    reporting: Reporting,

    #[command(flatten)]
    state: StateOptions,

    #[command(flatten)]
    search: SearchOptions,

    #[command(flatten)]
    serving: Serving,
}

pub fn run(mut arguments: Arguments) -> Result<Exit, Failure> {
    arguments.reporting.explain = true;
    let folder = arguments.state.store()?.demo_folder();
    let demo = crate::demo::unpack(&folder)?;
    // With a result of its own, the command that reproduces the crash can be run as it is printed.
    let beside = arguments.headless.then(|| folder.join("crash.min.wav"));
    let command = vec![demo.program.into(), "@@".into()];
    let job = Job {
        session: None,
        seed: Some(demo.seed),
        crash: Some(demo.crash),
        output: arguments.output.or(beside),
        state: arguments.state,
        search: arguments.search,
        pair: PairOptions::default(),
        target: TargetOptions {
            engine: arguments.engine,
            ..TargetOptions::for_command(command)
        },
    };
    match arguments.headless {
        true => minimize::minimize(&job, &arguments.reporting),
        false => open::run(open::Arguments {
            job,
            serving: arguments.serving,
        }),
    }
}
