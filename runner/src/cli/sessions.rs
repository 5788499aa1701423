//! `unflip sessions`

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Subcommand};
use indicatif::HumanBytes;
use serde::Serialize;
use unflip_core::wire::Listing;
use unflip_session::drive::{check_session_output, replace_file};
use unflip_session::report::words::counted;
use unflip_session::report::{self, Reporter, printable_line};
use unflip_session::store::{self, Store};

use super::options::StateOptions;
use super::prune::Pruning;
use super::{Exit, Failure, console, reopen};

const EXAMPLES: &str = "\
Any beginning of an id that only one session has will do.

Examples:
  unflip sessions
  unflip sessions export 3fa9 -o overflow.unflip
  unflip sessions delete 3fa9 c07b
  unflip sessions prune --older-than 30d";

/// List, show, export, delete and prune stored sessions
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,

    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    state: StateOptions,
}

#[derive(Subcommand)]
enum Action {
    /// List the sessions, newest first (the default)
    List,
    /// Print a session's result, without running anything
    Show {
        /// Its id, its folder, or an exported file
        session: PathBuf,
    },
    /// Write a session as one file, which a colleague can open without the target
    Export {
        /// Its id or its folder
        session: PathBuf,
        /// The file to write
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        /// Leave the values of --env in its reproducing command
        #[arg(long)]
        with_env_values: bool,
    },
    /// Delete sessions, with their results and notes
    Delete {
        /// Their ids
        #[arg(required = true, value_name = "ID")]
        sessions: Vec<PathBuf>,
    },
    /// Delete the sessions that were refused, and with --older-than old ones
    Prune(Pruning),
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let (store, json) = (arguments.state.store()?, arguments.json);
    match arguments.action.unwrap_or(Action::List) {
        Action::List => list(&store, json)?,
        Action::Show { session } => {
            let (session, _folder) = reopen::read(&store, &session)?;
            let report = Reporter::new(Arc::new(session), false).report();
            console::print_either(json, &report, || report::summary(&report))?;
        }
        Action::Export {
            session,
            output,
            with_env_values,
        } => {
            let (session, _folder) = reopen::read(&store, &session)?;
            check_session_output(&output, session.folder())?;
            replace_file(&output, |out| Ok(session.export(out, with_env_values)?))?;
        }
        Action::Prune(pruning) => pruning.run(&store, json)?,
        Action::Delete { sessions } => {
            // All the ids are looked up first, so that one mistyped id deletes nothing.
            let mut folders = sessions
                .iter()
                .map(|id| store.find(id))
                .collect::<Result<Vec<_>, _>>()?;
            folders.sort();
            folders.dedup();
            folders
                .iter()
                .try_for_each(|folder| Store::delete(folder))?;
        }
    }
    Ok(Exit::Done)
}

#[derive(Serialize)]
struct SessionRow {
    #[serde(flatten)]
    listing: Listing,
    /// The size of its folder.
    bytes: u64,
}

fn list(store: &Store, json: bool) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct PrintedSessions {
        sessions: Vec<SessionRow>,
    }
    let measure = |listing: Listing| SessionRow {
        bytes: store::size(&store.folder(&listing.id)),
        listing,
    };
    let sessions: Vec<_> = store.list()?.into_iter().map(measure).collect();
    if json {
        return console::print_json(&PrintedSessions { sessions });
    }
    if sessions.is_empty() {
        console::say("there are no sessions yet; `unflip demo` makes one");
        return Ok(());
    }
    console::print(&format!(
        "{:10}  {:20}  {:13}  {:>16}  {:>10}  NAME AND CRASH",
        "ID", "CREATED", "STATUS", "BITS", "SIZE"
    ))?;
    (sessions.iter()).try_for_each(|it| console::print(&printable_line(&row(it))))?;
    console::say(&format!(
        "{}, {}; `unflip sessions prune --older-than 30d` deletes old ones",
        counted(sessions.len() as u64, "session"),
        HumanBytes(sessions.iter().map(|it| it.bytes).sum())
    ));
    Ok(())
}

fn row(SessionRow { listing, bytes }: &SessionRow) -> String {
    let bytes = HumanBytes(*bytes).to_string();
    let Listing {
        id,
        created,
        name,
        bits,
        start_bits,
        ..
    } = listing;
    if let Some(problem) = &listing.problem {
        return format!("{id:10}  {bytes:>65}  {problem}");
    }
    let status = format!("{:?}", listing.status).to_lowercase();
    let size = format!("{bits} of {start_bits}");
    let crash = listing.crash.as_deref().unwrap_or("no result");
    let state = match listing {
        Listing { failed: true, .. } => " (failed)",
        Listing { finished: true, .. } | Listing { crash: None, .. } => "",
        _ => " (unfinished)",
    };
    format!("{id:10}  {created:20}  {status:13}  {size:>16}  {bytes:>10}  {name}: {crash}{state}")
}
