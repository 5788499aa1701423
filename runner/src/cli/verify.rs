//! `unflip verify`

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use unflip_campaign::{Verify, VerifySubject};
use unflip_core::Settings;
use unflip_session::drive::MAX_JOBS;
use unflip_target::exec::{TargetOptions, parse_duration};
use unflip_target::process::shell;

use super::options::{StateOptions, missing_program, parse_confidence};
use super::stages::Stages;
use super::{Exit, Failure, console, interrupt, reopen};

const EXAMPLES: &str = "\
It runs every file of each bug, and then variations of them, as a fuzzer would. The limits, signature \
options and fuzzer's settings of the earlier build hold again. Give the same arguments, --env and --cwd: \
a bug is fixed only on another build that is run in the same way, and is otherwise untested.

Examples:
  unflip verify bugs -- ./new-build @@
  unflip verify 3fa9 --json -- ./new-build @@

Exit status: 0 every bug is fixed; 1 failed; 2 wrong usage; 3 stopped early; 4 a bug is not fixed.";

/// Where the verdicts on an exported session go, since its file is never written.
const EXPORT_OUTDIR: &str = "unflip-verify";

/// Say for each bug whether a new build has fixed it
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A triage's folder, or a session: its id, its folder, or an exported file
    #[arg(value_name = "OUTDIR|SESSION")]
    subject: PathBuf,

    /// Print the verdicts as one JSON object
    #[arg(long)]
    json: bool,

    /// Keep the verdicts and any file that gets past the patch here, where the page does not look
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,

    /// How sure it must be that a flaky crash is gone
    #[arg(long, value_name = "CHANCE", default_value_t = Settings::default().confidence, value_parser = parse_confidence)]
    confidence: f64,

    /// Try at most this many variations for each bug; 0 runs only its files
    #[arg(long, value_name = "N", default_value_t = 5000)]
    max_runs: u32,

    /// Try variations for at most this long for each bug [default: 1m, or until 500 are tried]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    max_time: Option<Duration>,

    /// Runs at once [default: every core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_JOBS)))]
    jobs: Option<u32>,

    /// Do not apply the limits, file name and sanitizer defaults that the fuzzer ran with
    #[arg(long)]
    no_fuzzer_settings: bool,

    #[command(flatten)]
    state: StateOptions,

    #[command(flatten, next_help_heading = None)]
    target: TargetOptions,
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    if arguments.target.command.is_empty() {
        return Err(missing_program());
    }
    let (name, stop) = (&arguments.subject, interrupt::stop_flag()?);
    let (subject, _unpacked) = match VerifySubject::triage(name)? {
        Some(subject) => (subject, None),
        None if name.is_dir()
            && !name
                .join(unflip_session::store::journal::FILE_NAME)
                .exists() =>
        {
            return Err(Failure::new(format!(
                "{name:?} holds neither a triage's results nor a session; give the -o of `unflip triage`"
            )));
        }
        None => {
            let store = arguments.state.store()?;
            let (session, unpacked) = reopen::read(&store, name)?;
            (
                VerifySubject::session(session, &store, unpacked.is_none())?,
                unpacked,
            )
        }
    };
    let is_unfinished = subject.is_unfinished();
    if is_unfinished {
        console::say(
            "this triage is unfinished, so it may lack bugs, and none that it has can be called fixed",
        );
    }
    let outdir = arguments.output.as_deref().or(subject.folder());
    let outdir = std::path::absolute(outdir.unwrap_or(Path::new(EXPORT_OUTDIR)))?;
    let is_shown = arguments.output.is_none() && subject.folder().is_some();
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
    let verify = Verify {
        subject,
        target: arguments.target,
        ignores_fuzzer: arguments.no_fuzzer_settings,
        outdir,
        confidence: arguments.confidence,
        jobs: arguments.jobs.map_or_else(cores, |jobs| jobs as usize),
        max_runs: arguments.max_runs,
        max_time: arguments.max_time,
    };
    let stages = Stages::new();
    let verdicts = verify.run(stop, &stages);
    stages.clear();
    let Some(verdicts) = verdicts? else {
        console::say("stopped before there were verdicts; any earlier ones stay");
        return Ok(Exit::StoppedEarly);
    };
    match arguments.json {
        true => console::print_json(&verdicts)?,
        false => console::print(&verdicts.table())?,
    }
    if let ids @ [_, ..] = &verdicts.cured_together[..] {
        let folder = shell::quote(verify.subject.folder().unwrap_or(name));
        console::say(&format!(
            "this build cures {} bugs at once; if one patch did that, they may be one bug: unflip mark {folder} {} --join",
            ids.len(),
            ids.join(" ")
        ));
    }
    console::say(&match is_shown {
        true => format!(
            "`unflip open {}` shows the verdicts",
            shell::quote(&verify.outdir)
        ),
        false => format!("the verdicts are in {}", shell::quote(&verify.outdir)),
    });
    Ok(if verdicts.are_all_fixed() && !is_unfinished {
        Exit::Done
    } else {
        Exit::BugsRemain
    })
}
