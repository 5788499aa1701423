//! `unflip export`

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use unflip_campaign::{Campaign, Exported, Regression};
use unflip_session::report::Reporter;
use unflip_session::report::regression::{SCRIPT, TestFolder, TestSink, Untouched};
use unflip_session::report::words::{counted, listed};
use unflip_target::process::shell::quote;

use super::options::StateOptions;
use super::{Exit, Failure, console, reopen};

const EXAMPLES: &str = "\
A test carries a shrunk and blanked file. A triage has made those already; for a session, the target is run. \
A later export into the same folder adds to it, so bugs that were fixed stay tested, \
and it keeps every file that you have edited. The tests name the variables of --env, without their values.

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
    let mut folder = TestFolder::open(output).ok_or_else(|| {
        Failure::usage(format!("{output:?} holds files that `unflip export` did not write; choose an empty or new folder"))
    })?;
    let mut failure = None;
    let sink: &mut TestSink = &mut |test| {
        (folder.add(test)).map_err(|error| io::Error::other(failure.insert(error).to_string()))
    };
    let exported = export(&arguments, sink);
    // A failed write has the clearer message, so it is shown in place of the error that it led to.
    let exported = exported.map_err(|other| failure.map_or(other, Failure::from))?;

    for kept in folder.finish()? {
        console::say(&match kept {
            Untouched::Edited(path) => {
                format!("{} has been edited, and stays as it is", quote(path))
            }
            Untouched::Older(path) => format!(
                "{} is of an earlier release, so it may hold the values of variables and pass on a faulty build; delete it once a new test has taken its place",
                quote(path)
            ),
        });
    }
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
        console::say(&format!("{files} had not been minimized"));
    }
    if exported.unblanked > 0 {
        console::say(&format!(
            "{} could not be blanked, so Git is told to ignore what may hold private content; \
             run the triage or the search again with no limits on the build that crashed and export again, or look through each file and `git add -f` it",
            counted(exported.unblanked as u64, "file")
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
    sink: &mut TestSink,
) -> Result<Exported, Failure> {
    if Campaign::at(source)?.is_some() {
        let exported = Regression::of(source)?.map(|it| it.write(sink));
        return Ok(exported.transpose()?.unwrap_or_default());
    }
    let store = state.store()?;
    let (session, _folder) = reopen::read(&store, source)?;
    reopen::prepare_handover(&session, &store)?;
    let is_unblanked = Reporter::new(Arc::new(session), false).write_test(None, sink)?;
    Ok(Exported {
        tests: 1,
        unblanked: is_unblanked.into(),
        ..Exported::default()
    })
}
