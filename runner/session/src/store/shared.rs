//! A session's journal as other people get it: without the values of the target's variables.

use std::path::Path;

use unflip_core::session::Event;
use unflip_core::session::secrets::Secrets;
use unflip_target::exec::TargetOptions;

use super::{Session, arguments};

/// The events that may hold a value. The others, which are nearly all, need not be parsed.
const WITH_VALUES: [&str; 5] = [
    "confirmed",
    "crash_seen",
    "signed_again",
    "failed",
    "notice",
];

pub fn secrets_of(options: &TargetOptions) -> Secrets {
    let variables = options.env.iter();
    Secrets::new(variables.map(|(name, value)| (name.clone(), value.to_string_lossy().into())))
}

/// A session from elsewhere has no record of its variables.
pub(super) fn stored_secrets(folder: &Path) -> Secrets {
    arguments::read(folder).map_or_else(|_| Secrets::default(), |it| secrets_of(&it))
}

impl Session {
    /// Takes whole `lines` of the journal.
    pub fn lines_for_others(&self, lines: &str) -> String {
        let rewritten = |line: &str| {
            let kind = line.strip_prefix(r#"{"type":""#)?.split('"').next()?;
            WITH_VALUES.contains(&kind).then_some(())?;
            let stored: Event = serde_json::from_str(line).ok()?;
            let mut event = stored.clone();
            self.secrets.hide_from_others(&mut event);
            Some(
                serde_json::to_string(&event)
                    .ok()
                    .filter(|_| event != stored)?
                    + "\n",
            )
        };
        let lines = lines.split_inclusive('\n');
        lines
            .map(|it| rewritten(it).unwrap_or_else(|| it.into()))
            .collect()
    }
}
