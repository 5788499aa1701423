//! `unflip mark`

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args};
use serde_json::json;
use unflip_campaign::{Campaign, Marking};
use unflip_core::session::Status;
use unflip_session::report::printable_line;

use super::{Exit, Failure, console};
use crate::server::{checked_name, checked_note};

const EXAMPLES: &str = "\
It works while the folder is being triaged or shown, and open pages follow at once.

Examples:
  unflip mark bugs 3a12 --status reported --name 'Gain table' --note 'Ticket 4711'
  unflip mark bugs 3fee b0b6 --status duplicate
  unflip mark bugs 3fee b0b6 --join";

const STATUSES: [&str; 5] = ["new", "investigating", "duplicate", "reported", "fixed"];

/// Name a triage's bugs, set their status, add a note, or join and part them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(group(ArgGroup::new("marking").required(true).multiple(true)))]
pub struct Arguments {
    /// The -o of `unflip triage`
    #[arg(value_name = "OUTDIR")]
    outdir: PathBuf,

    /// A bug's id or a bucket's hash, or any beginning of it that only one has
    #[arg(required = true, value_name = "BUG")]
    bugs: Vec<String>,

    /// Where the work on it stands
    #[arg(long, group = "marking", ignore_case = true, value_parser = PossibleValuesParser::new(STATUSES).try_map(status))]
    status: Option<Status>,

    /// What to call it; an empty name takes the name away
    #[arg(long, group = "marking", value_parser = |it: &str| checked_name(it).map_err(|it| it.0))]
    name: Option<String>,

    /// Add this note, as the owner
    #[arg(long, group = "marking", value_name = "TEXT", value_parser = |it: &str| checked_note(it.into()).map_err(|it| it.0))]
    note: Option<String>,

    /// Make these bugs one, whatever a later triage finds
    #[arg(long, group = "marking", conflicts_with = "part")]
    join: bool,

    /// Undo the bug's last join, or else make a bug of each of its buckets
    #[arg(long, group = "marking")]
    part: bool,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn status(word: String) -> serde_json::Result<Status> {
    serde_json::from_value(word.to_lowercase().into())
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let (outdir, json) = (arguments.outdir, arguments.json);
    let mut campaign = Campaign::at(&outdir)?.ok_or_else(|| {
        Failure::new(format!(
            "{outdir:?} holds no triage; give the -o of `unflip triage`"
        ))
    })?;
    let marking = Marking {
        status: arguments.status,
        name: arguments.name,
        note: arguments.note.map(|it| it.trim().into()),
        join: arguments.join,
        part: arguments.part,
    };
    let marked = campaign.mark(&arguments.bugs, &marking)?;
    campaign.save()?;

    let (mut bugs, mut buckets) = (Vec::new(), Vec::new());
    for row in marked {
        let (id, status) = (row.bucket.unwrap_or_default().id, row.status);
        let bug = row.bug.unwrap_or_default();
        let (name, hashes) = (bug.names.first(), bug.parts.iter().map(|it| &it.hash));
        if !json {
            let status = format!("{status:?}").to_lowercase();
            let hashes: String = hashes.clone().map(|it| format!("{it}  ")).collect();
            let line = format!("{id}  {hashes}{status:13}  {}", name.map_or("", |it| it));
            console::print(&printable_line(line.trim_end()))?;
        }
        buckets.extend(
            hashes
                .clone()
                .map(|hash| json!({ "hash": hash, "status": status, "name": name })),
        );
        bugs.push(
            json!({ "id": id, "buckets": Vec::from_iter(hashes), "status": status, "name": name }),
        );
    }
    if json {
        console::print_json(&json!({ "bugs": bugs, "buckets": buckets }))?;
    }
    Ok(Exit::Done)
}
