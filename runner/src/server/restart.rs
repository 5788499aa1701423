//! The command that the page gives the owner for going on once the runner has ended.

use std::env;
use std::path::Path;
use std::sync::Arc;

use unflip_core::wire::Restart;
use unflip_target::exec::TargetOptions;
use unflip_target::process::shell::{join, quote};

use super::room::Room;
use super::state::ServerState;

/// A stored session is opened by its id, with the output and the target that it has now. For
/// anything else, such as a campaign, the command is the one that started this runner.
pub fn command(server: &ServerState, room: Option<&Room>) -> Restart {
    let setup = &server.hub.setup;
    let arguments = match room.filter(|it| setup.store.owns(it.session.folder())) {
        None => join(env::args_os().skip(1)),
        Some(room) => {
            let mut words = vec![format!("open{}", server.flags), quote(&room.id)];
            if let Ok(intake) = room.runner().map(|it| it.intake()) {
                words.extend((intake.settings.out.iter()).map(|it| format!("-o {}", absolute(it))));
                // The session knows its own target, but files that are picked in the page need it too.
                let given = (setup.given.as_ref()).filter(|it| Arc::ptr_eq(it, &intake.target));
                words.extend(given.map(|it| target_arguments(it.engine.options())));
            }
            words.join(" ")
        }
    };
    // As the user typed it, since it need not be on PATH.
    let program = quote(env::args_os().next().unwrap_or("unflip".into()));
    let command = format!("cd {} && {program} {arguments}", absolute(".".as_ref()));
    Restart { command }
}

fn target_arguments(options: &TargetOptions) -> String {
    let command = [&["--".into()], &options.command[..]].concat();
    join(options.unusual_flags().into_iter().chain(command))
}

fn absolute(path: &Path) -> String {
    quote(std::path::absolute(path).as_deref().unwrap_or(path))
}
