//! `unflip merge`

use std::path::PathBuf;

use clap::Args;
use unflip_campaign::Shard;

use super::triage::{Reporting, conclude};
use super::{Exit, Failure, console};

const EXAMPLES: &str = "\
Examples:
  unflip merge bugs                                    join the shards in bugs/, there
  unflip merge from-host-1 from-host-2 -o bugs

Exit status: 0 done; 1 failed; 2 wrong usage; 3 a shard is missing or unfinished, and the rest were \
joined; 4 a bucket is not in the baseline, or is only partly fixed.";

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
    reporting: Reporting,
}

pub fn run(
    Arguments {
        inputs,
        output,
        reporting,
    }: Arguments,
) -> Result<Exit, Failure> {
    let outdir = match (&output, &inputs[..]) {
        (Some(outdir), _) | (None, [outdir]) => outdir,
        _ => return Err(Failure::usage("say with -o where the joined results go")),
    };
    let results = unflip_campaign::merge(&inputs, outdir, reporting.baseline()?.as_ref())?;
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
