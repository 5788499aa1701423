//! `unflip triage`

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, thread};

use clap::Args;
use serde_json::json;
use unflip_campaign::{Baseline, Plan, Results, Shard, Triage};
use unflip_session::pair::PairOptions;
use unflip_session::report::words::counted;
use unflip_target::exec::TargetOptions;
use unflip_target::process::shell;

use super::explain::ExplainTime;
use super::options::{SearchOptions, jobs_or_cores, missing_program};
use super::stages::Stages;
use super::{Exit, Failure, console, interrupt};

const EXAMPLES: &str = "\
It reads the folders of AFL++, libFuzzer, cargo-fuzz, honggfuzz and BFF, and plain ones. --max-time \
and --max-runs hold for each minimization.

Examples:
  unflip triage afl-out                                print the command that AFL++ ran
  unflip triage afl-out -o bugs -- ./reader @@
  unflip triage . --log fuzz.log -o bugs -- ./harness @@
  unflip triage crashes --seeds corpus --baseline last-week -o bugs -- ./reader @@

Exit status: 0 done; 1 failed; 2 wrong usage; 3 stopped early; 4 a bug is not in the baseline, or one of the baseline's is only partly fixed.";

const DEFAULT_OUTDIR: &str = "unflip-triage";
/// How long a watch waits between scans. It waits in short steps, so that it notices Ctrl-C.
const WATCH_STEP: Duration = Duration::from_millis(50);
const WATCH_STEPS: u32 = 20;

/// Turn a fuzzer's crashes into a short list of bugs, each with its smallest cause
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A fuzzer's output, any folder of crash files, or single files
    #[arg(required = true, value_name = "DIR")]
    inputs: Vec<PathBuf>,

    /// Keep the results here, and go on from those that are there [default: unflip-triage]
    #[arg(long, short, value_name = "OUTDIR")]
    output: Option<PathBuf>,

    /// Without -o, keep the results in a folder under this one
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,

    /// Files that the program survives, for crashes whose parent is not known (repeatable)
    #[arg(long, value_name = "DIR")]
    seeds: Vec<PathBuf>,

    /// libFuzzer's log, which names each crash's parent (repeatable)
    #[arg(long, value_name = "FILE")]
    log: Vec<PathBuf>,

    /// How many files of each bucket to minimize; 0 only sorts them
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(..=100))]
    per_bucket: u32,

    /// Run each file at least this often, to find the flaky ones
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    runs: u32,

    /// Group the files into bugs by their causes, and name the suspects of each
    #[arg(long)]
    explain: bool,

    #[command(flatten)]
    explain_time: ExplainTime,

    /// Do not apply the limits, file name and sanitizer defaults that the fuzzer ran with
    #[arg(long)]
    no_fuzzer_settings: bool,

    /// Keep taking up new files until Ctrl-C
    #[arg(long)]
    watch: bool,

    /// Do share I of N, in OUTDIR/shard-I-of-N [default: this task's place in a Slurm array]
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    #[command(flatten)]
    reporting: TriageReporting,

    #[command(flatten)]
    search: SearchOptions,

    #[command(flatten)]
    pair: PairOptions,

    #[command(flatten, next_help_heading = None)]
    target: TargetOptions,
}

// What `triage` and `merge` share.
#[derive(Args)]
pub struct TriageReporting {
    /// Compare with an earlier result: its folder or its JSON
    #[arg(long, value_name = "RESULT")]
    baseline: Option<PathBuf>,

    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
}

impl TriageReporting {
    pub fn baseline(&self) -> Result<Option<Baseline>, Failure> {
        Ok(self.baseline.as_deref().map(Baseline::read).transpose()?)
    }

    pub fn print(&self, results: &Results) -> Result<(), Failure> {
        console::print_either(self.json, results, || unflip_campaign::table(results))
    }
}

/// Says what to do next.
pub fn conclude(results: &Results, outdir: &Path) -> Exit {
    let outdir = shell::quote(outdir);
    match results.shard {
        Some(shard) => console::say(&format!(
            "this was shard {shard}; `unflip merge {outdir}` joins the shards"
        )),
        None => console::say(&format!(
            "the results are in {outdir}; `unflip open {outdir}` shows them"
        )),
    }
    match &results.baseline {
        _ if !results.finished => Exit::StoppedEarly,
        Some(baseline) if !baseline.new_bugs.is_empty() || !baseline.partly_fixed.is_empty() => {
            Exit::BugsRemain
        }
        _ => Exit::Done,
    }
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    if arguments.target.command.is_empty() {
        return suggest_command(&arguments);
    }
    let Arguments {
        reporting, watch, ..
    } = &arguments;
    let plan = plan(&arguments)?;
    let (outdir, stop) = (plan.outdir.clone(), interrupt::stop_flag()?);
    let display = Stages::new();
    let triage = Triage::open(plan, reporting.baseline()?, stop.clone(), &display)?;

    let mut results = None;
    loop {
        let news = triage.pass(&display);
        display.clear();
        if let Some(news) = news? {
            // With `--json`, a watch prints only its last results, so that the output is one object.
            if !reporting.json {
                reporting.print(&news)?;
            }
            if *watch && !stop.load(Ordering::Relaxed) {
                let bugs = counted(news.bugs.len() as u64, "bug");
                let files = counted(news.counts.files as u64, "file");
                console::say(&format!(
                    "{bugs} from {files}; watching for more until Ctrl-C"
                ));
            }
            results = Some(news);
        }
        if !watch || !wait(&stop) {
            break;
        }
    }
    let results = results.expect("the first pass always has results");
    if reporting.json {
        reporting.print(&results)?;
    }
    if !results.finished {
        console::say("the triage is unfinished; the same command goes on with it");
    }
    Ok(conclude(&results, &outdir))
}

fn plan(arguments: &Arguments) -> Result<Plan, Failure> {
    let shard = match arguments.shard {
        None => Shard::from_slurm(|name| env::var(name).ok()).map_err(Failure::usage)?,
        given => given,
    };
    if shard.is_some() && arguments.reporting.baseline.is_some() {
        return Err(Failure::usage(
            "one shard cannot be compared with a baseline; give --baseline to `unflip merge`",
        ));
    }
    let state_dir = arguments.state_dir.clone().unwrap_or_default();
    Ok(Plan {
        inputs: arguments.inputs.clone(),
        outdir: arguments
            .output
            .clone()
            .unwrap_or(state_dir.join(DEFAULT_OUTDIR)),
        seeds: arguments.seeds.clone(),
        logs: arguments.log.clone(),
        shard,
        per_bucket: arguments.per_bucket,
        runs: arguments.runs,
        jobs: jobs_or_cores(arguments.search.jobs),
        settings: arguments.search.settings(None),
        max_time: arguments.search.max_time,
        explain: arguments.explain.then(|| arguments.explain_time.get()),
        pair: arguments.search.adapt(&arguments.pair),
        target: arguments.target.clone(),
        ignores_fuzzer: arguments.no_fuzzer_settings,
    })
}

/// Returns false as soon as `stop` is set.
fn wait(stop: &AtomicBool) -> bool {
    (0..WATCH_STEPS).all(|_| {
        thread::sleep(WATCH_STEP);
        !stop.load(Ordering::Relaxed)
    })
}

/// A folder may come from anyone, so the command in it is for the user to read and run.
fn suggest_command(arguments: &Arguments) -> Result<Exit, Failure> {
    let commands = unflip_campaign::recorded_commands(&arguments.inputs)?;
    if commands.is_empty() {
        let reason = missing_program().message;
        return Err(Failure::usage(format!(
            "no fuzzer has recorded its command there, and {reason}"
        )));
    }
    let typed = shell::join(env::args_os().take_while(|word| word != "--"));
    let lines: Vec<_> = commands
        .iter()
        .map(|command| format!("{typed} {}", shell::join(command)))
        .collect();
    console::say(
        "nothing was run; check the command that the fuzzer recorded, and run it from where the fuzzer ran:",
    );
    console::print_either(
        arguments.reporting.json,
        &json!({ "commands": lines }),
        || lines.join("\n"),
    )?;
    Ok(Exit::Done)
}
