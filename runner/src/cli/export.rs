//! `unflip export`

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use unflip_campaign::{Campaign, Exported, Regression};
use unflip_session::drive::{DriveError, replace_file};
use unflip_session::report::Explainer;
use unflip_session::report::regression::{self, SCRIPT, SCRIPT_MARK, Sink};
use unflip_session::report::words::{counted, listed};
use unflip_target::process::shell::quote;

use super::options::StateOptions;
use super::{Exit, Failure, console, reopen};

const EXAMPLES: &str = "\
Nothing is run. A later export into the same folder adds to it, so bugs that were fixed stay tested.

Examples:
  unflip export bugs -o tests/regression
  unflip export 3fa9 -o tests/regression
  sh tests/regression/run.sh ./new-build";

/// Write regression tests that need no unflip: each bug's file and report, and a script to run them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The results of a triage, or a session
    #[arg(value_name = "OUTDIR | SESSION")]
    source: PathBuf,

    /// The folder to write, or to add to
    #[arg(long, short, value_name = "DIR", default_value = "unflip-regression")]
    output: PathBuf,

    #[command(flatten)]
    state: StateOptions,
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let Arguments { source, output, .. } = &arguments;
    check_folder(output)?;
    let mut failure = None;
    let sink: &mut Sink = &mut |path, contents| {
        let written = write_file(&output.join(path), contents);
        written.map_err(|error| io::Error::other(failure.insert(error).to_string()))
    };
    let exported = export(&arguments, sink);
    // The layers between know less of a failed write than its own message says.
    let exported = exported.map_err(|other| failure.map_or(other, Failure::from))?;

    if !exported.missing.is_empty() {
        console::say(&format!(
            "there is no test for {}: no result was kept, and the crash files have changed or gone",
            listed(&exported.missing)
        ));
    }
    if exported.tests == 0 {
        return Err(Failure::new(format!(
            "{source:?} has no crash to make a test of"
        )));
    }
    if exported.unminimized > 0 {
        let files = counted(exported.unminimized as u64, "crash file");
        console::say(&format!(
            "{files} had not been minimized, and went in whole"
        ));
    }
    console::print(&format!(
        "Wrote {} to {}; `sh {} PROGRAM` runs the folder on a build.",
        counted(exported.tests as u64, "test"),
        quote(output),
        quote(output.join(SCRIPT))
    ))?;
    Ok(if exported.missing.is_empty() {
        Exit::Done
    } else {
        Exit::Failed
    })
}

fn export(
    Arguments { source, state, .. }: &Arguments,
    sink: &mut Sink,
) -> Result<Exported, Failure> {
    // The script comes with the first test: it marks the folder as ours, and is no use without one.
    let mut is_begun = false;
    let sink: &mut Sink = &mut |path, contents| {
        if !std::mem::replace(&mut is_begun, true) {
            regression::write_common(sink)?;
        }
        sink(path, contents)
    };
    if Campaign::at(source)?.is_some() {
        let exported = Regression::of(source)?.map(|it| it.write(sink));
        return Ok(exported.transpose()?.unwrap_or_default());
    }
    let (session, _folder) = reopen::read(&state.store()?, source)?;
    Explainer::new(Arc::new(session), false).write_test(None, sink)?;
    Ok(Exported {
        tests: 1,
        ..Exported::default()
    })
}

/// Refuses a folder in which files of someone else's could be replaced.
fn check_folder(folder: &Path) -> Result<(), Failure> {
    let script = folder.join(SCRIPT);
    let is_ours =
        script.is_file() && fs::read_to_string(script).is_ok_and(|it| it.contains(SCRIPT_MARK));
    match is_ours || !folder.read_dir().is_ok_and(|mut it| it.next().is_some()) {
        true => Ok(()),
        false => Err(Failure::usage(format!(
            "{folder:?} holds files that `unflip export` did not write; choose an empty or new folder"
        ))),
    }
}

fn write_file(path: &Path, contents: &regression::Contents) -> Result<(), DriveError> {
    let failed = |cause| DriveError::Output {
        path: path.to_owned(),
        cause,
    };
    fs::create_dir_all(path.with_file_name("")).map_err(failed)?;
    replace_file(path, contents)?;
    if path.ends_with(SCRIPT) {
        fs::set_permissions(path, Permissions::from_mode(0o755)).map_err(failed)?;
    }
    Ok(())
}
