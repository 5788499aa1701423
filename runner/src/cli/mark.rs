//! `unflip mark`

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args};
use serde_json::json;
use unflip_campaign::{Campaign, Marking};
use unflip_core::session::Status;
use unflip_session::report::printable_line;

use super::{Exit, Failure, console};
use crate::server::{NAME_CHARACTERS, NOTE_CHARACTERS};

const EXAMPLES: &str = "\
It works while the folder is being triaged or shown, and open pages follow at once.

Examples:
  unflip mark bugs 3a12 --status reported --name 'Gain table' --note 'Ticket 4711'
  unflip mark bugs 3fee b0b6 --status duplicate";

const STATUSES: [&str; 5] = ["new", "investigating", "duplicate", "reported", "fixed"];

/// Set the status or name of a triage's buckets, or add a note
#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(group(ArgGroup::new("marking").required(true).multiple(true)))]
pub struct Arguments {
    /// The -o of `unflip triage`
    #[arg(value_name = "OUTDIR")]
    outdir: PathBuf,

    /// A bucket's hash, or any beginning of it that only one has
    #[arg(required = true, value_name = "HASH")]
    buckets: Vec<String>,

    /// Where the work on it stands
    #[arg(long, group = "marking", ignore_case = true, value_parser = PossibleValuesParser::new(STATUSES).try_map(status))]
    status: Option<Status>,

    /// What to call it; an empty name takes the name away
    #[arg(long, group = "marking", value_parser = name)]
    name: Option<String>,

    /// Add this note, as the owner
    #[arg(long, group = "marking", value_name = "TEXT", value_parser = note)]
    note: Option<String>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn status(word: String) -> serde_json::Result<Status> {
    serde_json::from_value(word.to_lowercase().into())
}

fn name(text: &str) -> Result<String, String> {
    match text.trim() {
        name if name.chars().count() <= NAME_CHARACTERS => Ok(name.to_owned()),
        _ => Err(format!("a name has at most {NAME_CHARACTERS} characters")),
    }
}

fn note(text: &str) -> Result<String, String> {
    match text.trim().chars().count() {
        0 => Err("the note is empty".into()),
        1..=NOTE_CHARACTERS => Ok(text.trim().to_owned()),
        _ => Err(format!("a note has at most {NOTE_CHARACTERS} characters")),
    }
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let Arguments {
        outdir,
        buckets,
        status,
        name,
        note,
        json,
    } = arguments;
    let mut campaign = Campaign::at(&outdir)?.ok_or_else(|| {
        Failure::new(format!(
            "{outdir:?} holds no triage; give the -o of `unflip triage`"
        ))
    })?;
    // A slip in any hash marks nothing.
    let found = buckets.iter().map(|prefix| campaign.find(prefix));
    let mut ids = found.collect::<Result<Vec<_>, _>>()?;
    ids.sort();
    ids.dedup();
    campaign.mark(&ids, &Marking { status, name, note })?;
    campaign.update_sessions(&ids)?;
    campaign.save()?;

    let marked = ids.iter().map(|hash| (hash, campaign.written(hash)));
    if json {
        let buckets =
            marked.map(|(hash, it)| json!({ "hash": hash, "status": it.status, "name": it.name }));
        console::print_json(&json!({ "buckets": Vec::from_iter(buckets) }))?;
    } else {
        for (hash, written) in marked {
            let status = format!("{:?}", written.status).to_lowercase();
            let line = format!("{hash}  {status:13}  {}", written.name.unwrap_or_default());
            console::print(&printable_line(line.trim_end()))?;
        }
    }
    Ok(Exit::Done)
}
