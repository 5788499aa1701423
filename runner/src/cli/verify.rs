//! `unflip verify`

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use serde_json::json;
use unflip_campaign::{Occurrence, Verify, VerifySubject};
use unflip_core::Settings;
use unflip_session::drive::MAX_JOBS;
use unflip_session::report::printable_line;
use unflip_target::exec::{TargetOptions, parse_duration};
use unflip_target::process::shell;
use unflip_target::util::temporary::PrivateFolder;

use super::options::{StateOptions, jobs_or_cores, missing_program, parse_confidence};
use super::stages::Stages;
use super::{Exit, Failure, console, interrupt, reopen};

const EXAMPLES: &str = "\
It runs every file of each bug, and then variations of them, as a fuzzer would. The limits, signature \
options and fuzzer's settings of the earlier build hold again. Give the same arguments, --env and --cwd: \
a bug is fixed only on another build that is run in the same way, and is otherwise untested.

Examples:
  unflip verify bugs -- ./new-build @@
  unflip verify 3fa9 --json -- ./new-build @@
  git bisect run sh -c 'make || exit 125; unflip verify bugs 3fa9 --bisect -- ./reader @@'

Exit status: 0 every bug is fixed; 1 failed; 2 wrong usage; 3 stopped early; 4 a bug is not fixed.";

/// Where the verdicts on an exported session go, since its file is never written.
const EXPORT_OUTDIR: &str = "unflip-verify";

/// Say for each bug whether a new build has fixed it
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Store nothing, and exit as `git bisect run` expects: 0 good, 1 bad, 125 skip, 128 give up
    #[arg(long)]
    bisect: bool,

    /// Try at most this many variations for each bucket of a bug; 0 runs only its files
    #[arg(long, value_name = "N", default_value_t = 5000)]
    max_runs: u32,

    /// Try variations for at most this long for each bucket [default: 1m, or until 500 are tried]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    max_time: Option<Duration>,

    #[command(flatten)]
    rerunning: Rerunning,
}

// What `verify` and `bisect` share: whose files to run on another build, and how.
#[derive(Args)]
pub struct Rerunning {
    /// A triage's folder, or a session: its id, its folder, or an exported file
    #[arg(value_name = "OUTDIR|SESSION")]
    pub subject: PathBuf,

    /// When bisecting, only these of the triage's bugs, by any beginning of their ids
    #[arg(value_name = "BUG")]
    pub bugs: Vec<String>,

    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,

    /// Keep verdicts, files that get past a patch, and build logs here, where the page does not look
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,

    /// How sure it must be that a flaky crash is gone
    #[arg(long, value_name = "CHANCE", default_value_t = Settings::default().confidence, value_parser = parse_confidence)]
    confidence: f64,

    /// Runs at once [default: every core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_JOBS)))]
    jobs: Option<u32>,

    /// Do not apply the limits, file name and sanitizer defaults that the fuzzer ran with
    #[arg(long)]
    no_fuzzer_settings: bool,

    #[command(flatten)]
    state: StateOptions,

    #[command(flatten, next_help_heading = None)]
    target: TargetOptions,
}

impl Rerunning {
    /// It tries no variations. An export lasts as long as the folder beside it.
    pub fn open(&self) -> Result<(Verify, Option<PrivateFolder>), Failure> {
        if self.target.command.is_empty() {
            return Err(missing_program());
        }
        let name = &self.subject;
        let (subject, unpacked) = match VerifySubject::triage(name)? {
            Some(subject) => (subject, None),
            None if name.is_dir()
                && !name
                    .join(unflip_session::store::journal::FILE_NAME)
                    .exists() =>
            {
                return Err(Failure::new(format!(
                    "{name:?} holds neither a triage's results nor a session; give the -o of `unflip triage`"
                )));
            }
            None => {
                let store = self.state.store()?;
                let (session, unpacked) = reopen::read(&store, name)?;
                (
                    VerifySubject::session(session, &store, unpacked.is_none())?,
                    unpacked,
                )
            }
        };
        let outdir = self.output.as_deref().or(subject.folder());
        let outdir = std::path::absolute(outdir.unwrap_or(Path::new(EXPORT_OUTDIR)))?;
        let verify = Verify {
            subject,
            target: self.target.clone(),
            ignores_fuzzer: self.no_fuzzer_settings,
            outdir,
            confidence: self.confidence,
            jobs: jobs_or_cores(self.jobs),
            max_runs: 0,
            max_time: None,
        };
        Ok((verify, unpacked))
    }
}

/// Says whether the build has any of the bugs, in the terms of `git bisect`.
fn judge_commit(rerunning: &Rerunning) -> Result<Exit, Failure> {
    let (stop, (verify, _unpacked)) = (interrupt::stop_flag()?, rerunning.open()?);
    let ids = Vec::from_iter(
        verify
            .subject
            .bugs(&rerunning.bugs)?
            .into_iter()
            .map(|it| it.id),
    );
    if ids.is_empty() {
        return Err(Failure::new("there is no bug to look for"));
    }
    let stages = Stages::new();
    let found = verify.occurrences(&verify.target, &ids, false, stop, &stages);
    stages.clear();
    let found = match found {
        Err(error) if error.is_missing_program() => {
            console::say(&error.to_string());
            return Ok(Exit::SkipCommit);
        }
        found => found?,
    };
    let (mut exits, mut rows, mut lines) = (Vec::new(), Vec::new(), String::new());
    for (id, occurrence) in found.bugs {
        let usual = found.usual.get(&id).cloned().unwrap_or_default();
        let (exit, verdict, reason) = match occurrence.beside(&usual) {
            Occurrence::Present => (Exit::Failed, "bad", "it has the bug".into()),
            Occurrence::Absent(_) => (Exit::Done, "good", "the bug's files pass".into()),
            Occurrence::Unknown(why) => (Exit::SkipCommit, "skip", why),
        };
        exits.push(exit);
        lines += &(printable_line(&format!("{id}  {verdict}: {reason}")) + "\n");
        rows.push(json!({ "id": id, "verdict": verdict, "reason": reason }));
    }
    match rerunning.json {
        true => console::print_json(&json!({ "bugs": rows }))?,
        false => console::print(&lines)?,
    }
    let worst = [Exit::Failed, Exit::SkipCommit]
        .into_iter()
        .find(|it| exits.contains(it));
    Ok(worst.unwrap_or(Exit::Done))
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let rerunning = &arguments.rerunning;
    if arguments.bisect {
        let exit = Exit::AbortBisection;
        return judge_commit(rerunning).map_err(|failure| Failure { exit, ..failure });
    } else if !rerunning.bugs.is_empty() {
        return Err(Failure::usage(
            "bugs can be named only with --bisect; a program and its arguments go last, after `--`, as in `-- ./reader @@`",
        ));
    }
    let (stop, (mut verify, _unpacked)) = (interrupt::stop_flag()?, rerunning.open()?);
    (verify.max_runs, verify.max_time) = (arguments.max_runs, arguments.max_time);
    let is_shown = rerunning.output.is_none() && verify.subject.folder().is_some();
    let is_unfinished = verify.subject.is_unfinished();
    if is_unfinished {
        console::say(
            "this triage is unfinished, so it may lack bugs, and none that it has can be called fixed",
        );
    }
    let stages = Stages::new();
    let verdicts = verify.run(stop, &stages);
    stages.clear();
    let Some(verdicts) = verdicts? else {
        console::say("stopped before there were verdicts; any earlier ones stay");
        return Ok(Exit::StoppedEarly);
    };
    match rerunning.json {
        true => console::print_json(&verdicts)?,
        false => console::print(&verdicts.table())?,
    }
    if let ids @ [_, ..] = &verdicts.cured_together[..] {
        let folder = shell::quote(verify.subject.folder().unwrap_or(&rerunning.subject));
        console::say(&format!(
            "this build cures {} bugs at once; if one patch did that, they may be one bug: unflip mark {folder} {} --join",
            ids.len(),
            ids.join(" ")
        ));
    }
    console::say(&match is_shown {
        true => format!(
            "`unflip open {}` shows the verdicts",
            shell::quote(&verify.outdir)
        ),
        false => format!("the verdicts are in {}", shell::quote(&verify.outdir)),
    });
    Ok(if verdicts.are_all_fixed() && !is_unfinished {
        Exit::Done
    } else {
        Exit::BugsRemain
    })
}
