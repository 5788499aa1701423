//! The command line: one module for each command.

mod bisect;
mod browser;
mod console;
mod demo;
mod explain;
mod export;
mod failure;
mod free_name;
mod hash;
mod interrupt;
mod manual;
mod mark;
mod merge;
mod minimize;
mod open;
mod options;
mod progress;
mod prune;
mod reopen;
mod sessions;
mod stages;
mod ticket;
mod triage;
mod verify;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
pub use failure::{Exit, Failure};

const EXAMPLES: &str = "\
Examples:
  unflip demo
  unflip minimize --seed good.png --crash bad.png -o min.png -- ./reader @@
  unflip open --seed good.png --crash bad.png -- ./reader @@
  unflip hash bad.png min.png -- ./reader @@
  unflip triage afl-out -o bugs -- ./reader @@
  unflip verify bugs -- ./patched-reader @@
  unflip bisect bugs --good v1.2 --build 'make reader' -- ./reader @@

`@@` stands for the candidate's path. Without it, the candidate is standard input.

Exit status: 0 done; 1 cannot be minimized; 2 wrong usage; 3 stopped early, best result written; \
4 a bug is new or not fixed.";

/// Finds the few changes that a crash needs, while GDB confirms that it stays the same crash.
#[derive(Parser)]
#[command(name = "unflip", version, after_help = EXAMPLES, max_term_width = 110)]
#[command(mut_subcommands = with_short_help)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Arguments),
    Open(open::Arguments),
    Minimize(minimize::Arguments),
    Explain(explain::Arguments),
    Hash(hash::Arguments),
    Triage(triage::Arguments),
    Merge(merge::Arguments),
    Mark(mark::Arguments),
    Ticket(ticket::Arguments),
    Export(export::Arguments),
    Verify(verify::Arguments),
    Bisect(bisect::Arguments),
    Sessions(sessions::Arguments),
    Completions(manual::Completions),
    Manual(manual::Manual),
}

/// Has `-h` of a command with many options show only those that most people need.
fn with_short_help(command: clap::Command) -> clap::Command {
    const COMMON: &str = "seed crash seeds log output json report explain baseline watch headless port no-browser \
        reference good bad build bisect jobs max-time timeout env";
    let has_many = command.get_arguments().count() > 12;
    command.mut_args(|option| {
        let is_rare = |name| !COMMON.split_whitespace().any(|it| it == name);
        let is_hidden = has_many && option.get_long().is_some_and(is_rare);
        option.hide_short_help(is_hidden)
    })
}

pub fn main() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return explain_usage(&error),
    };
    interrupt::survive_size_limit();
    let result = match command {
        Command::Demo(arguments) => demo::run(arguments),
        Command::Open(arguments) => open::run(arguments),
        Command::Minimize(arguments) => minimize::run(arguments),
        Command::Explain(arguments) => explain::run(arguments),
        Command::Hash(arguments) => hash::run(arguments),
        Command::Triage(arguments) => triage::run(arguments),
        Command::Merge(arguments) => merge::run(arguments),
        Command::Mark(arguments) => mark::run(arguments),
        Command::Ticket(arguments) => ticket::run(arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Verify(arguments) => verify::run(arguments),
        Command::Bisect(arguments) => bisect::run(arguments),
        Command::Sessions(arguments) => sessions::run(arguments),
        Command::Completions(arguments) => manual::completions(arguments, Cli::command()),
        Command::Manual(arguments) => manual::manual(arguments, Cli::command()),
    };
    let exit = result.unwrap_or_else(|Failure { exit, message }| {
        console::say(&message);
        exit
    });
    ExitCode::from(exit as u8)
}

/// Prints help, or what is wrong with the command line.
fn explain_usage(error: &clap::Error) -> ExitCode {
    drop(error.print());
    // Without `--`, the program is taken for a session, and clap can only complain of that.
    let is_stray = matches!(
        error.kind(),
        ErrorKind::UnknownArgument | ErrorKind::ArgumentConflict
    );
    if is_stray && std::env::args_os().all(|argument| argument != "--") {
        console::say("a program and its arguments go last, after `--`, as in `-- ./reader @@`");
    }
    // `git bisect run` would take the usual status for a verdict on the commit.
    let is_for_git = std::env::args_os()
        .take_while(|it| it != "--")
        .any(|it| it == "--bisect");
    ExitCode::from(match (error.use_stderr(), is_for_git) {
        (false, _) => Exit::Done,
        (true, false) => Exit::Usage,
        (true, true) => Exit::AbortBisection,
    } as u8)
}
