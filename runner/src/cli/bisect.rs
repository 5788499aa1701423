//! `unflip bisect`

use clap::Args;
use unflip_campaign::Bisect;
use unflip_target::process::shell::quote;

use super::stages::Stages;
use super::verify::Rerunning;
use super::{Exit, Failure, console, interrupt};

const EXAMPLES: &str = "\
Run it in the git work tree of the program's source. Each commit is built once, in a private clone, and \
your repository is only read. After Ctrl-C, the same command goes on where it stopped.

Examples:
  unflip bisect bugs --good v1.2 --build 'make reader' -- ./reader @@
  unflip bisect 3fa9 --good v1.2 --bad v1.3 --build 'cargo build' -- target/debug/reader @@

Exit status: 0 done; 1 failed, or no bug could be tested; 2 wrong usage; 3 stopped early.";

/// Find the commit that brought in each bug, or that fixed it
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The older end: a commit without the bugs, or with them if you seek their fix
    #[arg(long, value_name = "REV")]
    good: String,

    /// The newer end
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    bad: String,

    /// Builds the program. `sh` runs it at the top of a clean work tree, where PROGRAM is found too
    #[arg(long, value_name = "COMMAND")]
    build: String,

    #[command(flatten)]
    rerunning: Rerunning,
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let (stop, rerunning) = (interrupt::stop_flag()?, &arguments.rerunning);
    let (verify, _unpacked) = rerunning.open()?;
    let bisect = Bisect {
        bugs: verify.subject.bugs(&rerunning.bugs)?,
        good: arguments.good,
        bad: arguments.bad,
        build: arguments.build,
        verify,
    };
    let stages = Stages::new();
    let found = bisect.run(stop, &stages);
    stages.clear();
    let found = found?;
    match rerunning.json {
        true => console::print_json(&found)?,
        false => console::print(&found.table())?,
    }
    for bug in found.bugs.iter().filter(|it| !it.same_hunk.is_empty()) {
        let ids = Vec::from_iter(
            [&*bug.id]
                .into_iter()
                .chain(bug.same_hunk.iter().map(|it| &*it.id)),
        );
        console::say(&format!(
            "these bugs come from one hunk of one commit, so they may be one bug: unflip mark {} {} --join",
            quote(&rerunning.subject),
            ids.join(" ")
        ));
    }
    if !found.finished {
        console::say("stopped; the same command goes on from here, and builds no commit again");
        return Ok(Exit::StoppedEarly);
    }
    let is_useless = !found.bugs.is_empty() && !found.bugs.iter().any(|it| it.is_answered());
    Ok(if is_useless { Exit::Failed } else { Exit::Done })
}
