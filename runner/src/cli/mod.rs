//! The command line: one module for each command.

mod browser;
mod console;
mod demo;
mod failure;
mod hash;
mod interrupt;
mod merge;
mod minimize;
mod open;
mod options;
mod progress;
mod reopen;
mod sessions;
mod triage;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use failure::{Exit, Failure};

const EXAMPLES: &str = "\
Examples:
  unflip demo
  unflip minimize --seed good.png --crash bad.png -o min.png -- ./reader @@
  unflip open --seed good.png --crash bad.png -- ./reader @@
  unflip hash bad.png min.png -- ./reader @@
  unflip triage afl-out -o bugs -- ./reader @@

`@@` stands for the candidate's path. Without it, the candidate is standard input.

Exit status: 0 done; 1 cannot be minimized; 2 wrong usage; 3 stopped early, best result written.";

/// Finds the few changes that a crash needs, while GDB confirms that it stays the same crash.
#[derive(Parser)]
#[command(name = "unflip", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Arguments),
    Open(open::Arguments),
    Minimize(minimize::Arguments),
    Hash(hash::Arguments),
    Triage(triage::Arguments),
    Merge(merge::Arguments),
    Sessions(sessions::Arguments),
}

pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Demo(arguments) => demo::run(arguments),
        Command::Open(arguments) => open::run(arguments),
        Command::Minimize(arguments) => minimize::run(arguments),
        Command::Hash(arguments) => hash::run(arguments),
        Command::Triage(arguments) => triage::run(arguments),
        Command::Merge(arguments) => merge::run(arguments),
        Command::Sessions(arguments) => sessions::run(arguments),
    };
    let exit = result.unwrap_or_else(|Failure { exit, message }| {
        console::say(&message);
        exit
    });
    ExitCode::from(exit as u8)
}
