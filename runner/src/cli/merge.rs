//! `unflip merge`

use std::path::PathBuf;

use clap::Args;
use unflip_campaign::{Plan, Shard, Triage, merge};
use unflip_target::exec::TargetOptions;

use super::stages::Stages;
use super::triage::{TriageReporting, conclude};
use super::{Exit, Failure, console, interrupt};

const EXAMPLES: &str = "\
Examples:
  unflip merge bugs                                    join the shards in bugs/, there
  unflip merge from-host-1 from-host-2 -o bugs
  unflip merge bugs --baseline last-night -- ./reader @@   also run the baseline's files, with the shards' options

Exit status: 0 done; 1 failed; 2 wrong usage; 3 a shard is missing or unfinished, and the rest were \
joined; 4 a bug is not in the baseline, or is only partly fixed.";

/// Join the shards of a triage
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The -o of `unflip triage --shard`, or single shards
    #[arg(required = true, value_name = "DIR")]
    inputs: Vec<PathBuf>,

    /// Write the results here [default: DIR, if there is only one]
    #[arg(long, short, value_name = "OUTDIR")]
    output: Option<PathBuf>,

    #[command(flatten)]
    reporting: TriageReporting,

    #[command(flatten)]
    target: TargetOptions,
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let (inputs, reporting, target) = (arguments.inputs, arguments.reporting, arguments.target);
    let outdir = match (&arguments.output, &inputs[..]) {
        (Some(outdir), _) | (None, [outdir]) => outdir,
        _ => return Err(Failure::usage("say with -o where the joined results go")),
    };
    let mut runs = 0;
    if !target.command.is_empty() {
        let baseline = reporting.baseline()?;
        if baseline.is_none() {
            return Err(Failure::usage(
                "a merge runs a program only on the files of a --baseline",
            ));
        }
        merge(&inputs, outdir, None, 0)?;
        let (plan, display) = (Plan::without_inputs(outdir, target), Stages::new());
        let triage = Triage::open(plan, baseline, interrupt::stop_flag()?, &display)?;
        let followed = triage.follow_baseline(&display);
        display.clear();
        runs = followed?;
    }
    let results = merge(&inputs, outdir, reporting.baseline()?.as_ref(), runs)?;
    reporting.print(&results)?;
    for (shards, state) in [
        (&results.missing_shards, "missing"),
        (&results.unfinished_shards, "unfinished"),
    ] {
        if !shards.is_empty() {
            let shards: Vec<_> = shards.iter().map(Shard::to_string).collect();
            console::say(&format!(
                "{state} shards: {}; run each with its --shard, then merge again",
                shards.join(", ")
            ));
        }
    }
    Ok(conclude(&results, outdir))
}
