//! The commands that the page gives for going on once the runner has ended.

use std::env;
use std::path::Path;

use unflip_core::wire::Restart;
use unflip_target::process::shell::quote;

use super::options::Job;

/// `serving` has the flags that say where to listen. `stored` is the id of the first session, if
/// the state folder has it.
pub fn commands(job: &Job, serving: &str, stored: Option<&str>, is_campaign: bool) -> Restart {
    let open = format!("unflip open{}{serving}", job.state.flag());
    let command = match stored {
        Some(id) => {
            let output = job.output.as_deref().map(absolute);
            let output = output.map(|path| format!(" -o {path}"));
            format!("{open}{} {id}", output.unwrap_or_default())
        }
        None => same_again(),
    };
    Restart {
        command,
        before_id: (!is_campaign).then_some(open),
    }
}

/// This process's own command line, whose paths may be relative.
fn same_again() -> String {
    let words: Vec<_> = env::args_os().skip(1).map(quote).collect();
    format!(
        "cd {} && unflip {}",
        absolute(".".as_ref()),
        words.join(" ")
    )
}

fn absolute(path: &Path) -> String {
    quote(std::path::absolute(path).as_deref().unwrap_or(path))
}
