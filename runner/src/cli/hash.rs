//! `unflip hash`

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use clap::Args;
use serde::Serialize;
use unflip_core::class::CrashClass;
use unflip_core::signature::Crash;
use unflip_session::report::printable_line;
use unflip_target::exec::{Cancel, End, Engine, LeakCheck, Mode, TargetOptions, Trial, Worker};
use unflip_target::util::stream::InterruptibleReader;

use super::options::missing_program;
use super::{Exit, Failure, console, interrupt};

const QUIET_WAIT: Duration = Duration::from_secs(1);

const EXAMPLES: &str = "\
Exits with 1 if a file could not be read or run, whether or not any crashed.

Example:
  unflip hash crashes/* -- ./reader @@";

/// Run files once each and print the signatures of their crashes
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The files to run
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Print one JSON object for each file, a line each
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    target: TargetOptions,
}

#[derive(Serialize)]
struct HashLine {
    file: String,
    #[serde(flatten)]
    outcome: Fields,
}

/// The rest of a line, by how the run ended.
#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
enum Fields {
    Crash {
        hash: String,
        /// A shell command that shows the crash under GDB.
        reproduce: String,
        class: CrashClass,
        #[serde(flatten)]
        crash: Arc<Crash>,
    },
    CleanExit {
        code: i32,
    },
    Timeout,
    Error {
        message: String,
    },
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let target = &arguments.target;
    if target.command.is_empty() {
        return Err(missing_program());
    }
    let (stop, engine) = (interrupt::stop_flag()?, Engine::start(target)?);
    engine.reason_to_wait().inspect(|it| console::say(it));
    let mut worker = Worker::new(&engine, "input".as_ref())?;
    let (mut exit, leaks) = (Exit::Done, LeakCheck::against_empty_file());
    for path in arguments.files {
        let outcome = run_once(&engine, &mut worker, &leaks, &path, &Cancel::on([&stop]));
        if stop.load(Ordering::Relaxed) {
            return Ok(Exit::StoppedEarly);
        }
        for notice in engine.notices.take() {
            console::say(&notice);
        }
        let line = HashLine {
            file: path.to_string_lossy().into_owned(),
            outcome: outcome?,
        };
        if let Fields::Error { message } = &line.outcome {
            console::say(message);
            exit = Exit::Failed;
        }
        console::print_either(arguments.json, &line, || describe(&line))?;
    }
    Ok(exit)
}

fn run_once(
    engine: &Engine,
    worker: &mut Worker,
    leaks: &LeakCheck,
    path: &Path,
    cancel: &Cancel,
) -> Result<Fields, Failure> {
    let mut input = match open(path) {
        Ok(input) => input,
        Err(cause) => {
            return Ok(Fields::Error {
                message: format!("cannot read {path:?}: {cause}"),
            });
        }
    };
    let mut write = |mut scratch: &File, intact: bool| {
        if !intact {
            input.rewind()?;
            scratch.rewind()?;
            io::copy(&mut input, &mut scratch)?;
        }
        Ok(())
    };
    worker.rename_input(path.as_os_str());
    let run = leaks.run_file(&mut Trial {
        worker,
        write: &mut write,
        timer: &engine.timer(),
        mode: Mode::Calibrate,
        cancel,
    })?;
    Ok(match run.end {
        End::Crash(crash) => Fields::Crash {
            hash: crash.signature.hash.clone(),
            reproduce: engine.gdb_command_line(path, &crash),
            class: unflip_core::class::of(&crash, None),
            crash,
        },
        End::Exit(code) => Fields::CleanExit { code },
        End::Timeout => Fields::Timeout,
    })
}

/// A run may read its file more than once, so a pipe is read to its end first.
fn open(path: &Path) -> io::Result<File> {
    let source = InterruptibleReader::open(path)?;
    if !source.answers_within(QUIET_WAIT)? {
        console::say(&format!("waiting for something to be written to {path:?}"));
    }
    source.into_file()
}

fn describe(HashLine { file, outcome }: &HashLine) -> String {
    let (hash, what, frames) = match outcome {
        Fields::Crash { hash, crash, .. } => (
            hash.as_str(),
            crash.signature.kind.clone(),
            &crash.signature.frames[..],
        ),
        Fields::CleanExit { code } => ("-", format!("exit status {code}"), &[][..]),
        Fields::Timeout => ("-", "timeout".into(), &[][..]),
        Fields::Error { .. } => ("-", "unreadable".into(), &[][..]),
    };
    let mut text = printable_line(&format!("{hash:16}  {file}  {what}"));
    for frame in frames {
        text += &format!("\n    {}", printable_line(frame));
    }
    text
}
