//! `unflip ticket`

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use unflip_campaign::Campaign;
use unflip_core::wire::{ExportFormat, Subject};
use unflip_session::report::Reporter;

use super::options::StateOptions;
use super::{Exit, Failure, console, reopen};

const EXAMPLES: &str = "\
The ticket holds a shrunk and blanked file, source lines and notes. A triage has made that file already; \
for a session, the target is run.

Examples:
  unflip ticket bugs 3fa9 > ticket.md
  unflip ticket 5c01";

/// Print a bug's ticket in Markdown, for a colleague or a coding agent who has only the repository
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The results of a triage, or a session
    #[arg(value_name = "OUTDIR | SESSION")]
    source: PathBuf,

    /// The id of one of the triage's bugs, or any beginning of it that only one has
    bug: Option<String>,

    #[command(flatten)]
    state: StateOptions,
}

pub fn run(Arguments { source, bug, state }: Arguments) -> Result<Exit, Failure> {
    let name = match (Campaign::at(&source)?, bug) {
        (Some(campaign), Some(bug)) => {
            let row = campaign.bug(&bug)?;
            let problem = row.problem.unwrap_or_default();
            let missing = || Failure::new(format!("bug {bug} has no ticket: {problem}"));
            campaign.session(&row.id).ok_or_else(missing)?
        }
        (Some(_), None) => {
            return Err(Failure::usage(
                "name a bug by the id that `unflip triage` printed",
            ));
        }
        (None, Some(_)) => {
            return Err(Failure::usage(format!(
                "{source:?} is no triage's folder, so it has no bug ids"
            )));
        }
        (None, None) => source,
    };
    let store = state.store()?;
    let (session, _folder) = reopen::read(&store, &name)?;
    reopen::prepare_handover(&session, &store)?;
    let best = session.peek().progress.best.clone();
    if session.blanked().is_none() && session.is_unblanked(&best) {
        console::say(
            "the ticket has no file, since that has not been blanked; run the triage or the search again with no limits on the build that crashed",
        );
    }
    let mut ticket = Vec::new();
    Reporter::new(Arc::new(session), false).export(
        ExportFormat::Markdown,
        &Subject::Best,
        &mut ticket,
    )?;
    console::print(&String::from_utf8_lossy(&ticket))?;
    Ok(Exit::Done)
}
