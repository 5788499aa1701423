//! AFLNet, which fuzzes servers. Its folder is AFL's, but `queue/` holds messages end to end, while
//! the `replayable-*` folders put a length before each. Only the second kind can be replayed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use unflip_target::exec::{Fuzzer, FuzzerSettings};
use unflip_target::process::shell::join;

use super::Recorded;

/// Before the names of AFL's folders.
pub const PREFIX: &str = "replayable-";
/// The options of its afl-fuzz that take no value.
pub(super) const SWITCHES: &str = "CdEFKnQR";

pub fn is_instance(folder: &Path) -> bool {
    let has = |kind| folder.join(format!("{PREFIX}{kind}")).is_dir();
    ["crashes", "hangs", "queue"].into_iter().any(has)
}

/// Whether these words of afl-fuzz's command line name a server, as in `-N tcp://127.0.0.1/21`.
pub(super) fn is_command_line(words: &[String]) -> bool {
    let mut own = words.iter().take_while(|it| *it != "--");
    own.any(|it| it.starts_with("-N")) && words.iter().any(|it| port(it).is_some())
}

fn port(address: &str) -> Option<u16> {
    let (_, rest) = (address.split_once("tcp://")).or(address.split_once("udp://"))?;
    rest.rsplit_once('/')?.1.parse().ok()
}

/// The target is a script that starts the `server` and replays a file to it. So the limits that
/// AFLNet set for the server alone are left out, and so is `-e`, which here is a network namespace.
pub(super) fn recorded(options: &HashMap<char, String>, server: &[String]) -> Recorded {
    let script = || {
        let port = port(options.get(&'N')?)?;
        let (server, protocol) = (join(server), join([options.get(&'P')?]));
        // The run ends with the script, so the server gets a moment to read the last message.
        Some(format!(
            "{server} & aflnet-replay \"$0\" {protocol} {port}; sleep 0.1"
        ))
    };
    let command = |script: String| ["sh", "-c", &script, "@@"].map(OsString::from).to_vec();
    let script = script().filter(|_| !server.is_empty());
    Recorded {
        settings: FuzzerSettings {
            fuzzer: Some(Fuzzer::Aflnet),
            ..FuzzerSettings::default()
        },
        command: script.map(command).unwrap_or_default(),
        // Every run needs the one port.
        flags: vec![("--jobs", "1".into())],
        is_persistent: false,
    }
}
