//! `unflip completions` and `unflip manual`, both made from the commands' own definitions.

use std::path::PathBuf;

use clap::{Args, Command};
use clap_complete::Shell;

use super::{Exit, Failure, console};

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "Example:\n  source <(unflip completions bash)")]
pub struct Completions {
    /// The shell to complete for
    shell: Shell,
}

/// Write the man pages
#[derive(Args)]
#[command(after_help = "Example:\n  unflip manual ~/.local/share/man/man1")]
pub struct Manual {
    /// The folder for them
    folder: PathBuf,
}

pub fn completions(Completions { shell }: Completions, mut cli: Command) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "unflip", &mut script);
    console::print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Done)
}

pub fn manual(Manual { folder }: Manual, cli: Command) -> Result<Exit, Failure> {
    std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(cli, &folder))
        .map_err(|cause| {
            Failure::new(format!("cannot write the man pages in {folder:?}: {cause}"))
        })?;
    Ok(Exit::Done)
}
