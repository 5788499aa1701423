//! `unflip sessions prune`

use std::path::Path;
use std::time::Duration;

use clap::Args;
use indicatif::HumanBytes;
use serde_json::json;
use unflip_core::wire::Listing;
use unflip_session::report::printable_line;
use unflip_session::report::words::counted;
use unflip_session::store::{self, Session, SessionError, Store, journal};

use super::{Failure, console};

/// A folder that still has no journal after this long was left by a runner that was killed while making
/// it.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Args)]
pub struct Pruning {
    /// Also those that have not changed for this long, such as 30d or 12h
    #[arg(long, value_name = "TIME", value_parser = parse_age)]
    older_than: Option<Duration>,

    /// Even those that have a name, a status or notes, or that cannot be read
    #[arg(long)]
    force: bool,

    /// Only say which would go
    #[arg(long)]
    dry_run: bool,
}

/// A bare number is refused: taken for seconds, a number of days would delete nearly everything.
fn parse_age(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text).map_err(|_| "expected a time with its unit, such as 30d or 12h")
}

enum PruneDecision {
    Stays,
    /// It is old enough to go, but it has a name, a status or notes, is open, or cannot be read.
    Spared,
    Goes,
}

impl Pruning {
    pub fn run(&self, store: &Store, json: bool) -> Result<(), Failure> {
        let (mut pruned, mut spared, mut bytes) = (Vec::new(), Vec::new(), 0);
        for listing in store.list()? {
            let folder = store.folder(&listing.id);
            match self.fate(&listing, &folder) {
                PruneDecision::Stays => continue,
                PruneDecision::Spared => spared.push(listing.id),
                PruneDecision::Goes => {
                    let size = store::size(&folder);
                    match (!self.dry_run).then(|| Store::delete(&folder)) {
                        Some(Err(SessionError::InUse(_))) => continue,
                        deleted => deleted.transpose()?,
                    };
                    if !json {
                        console::print(&printable_line(&format!(
                            "{}  {}",
                            listing.id, listing.name
                        )))?;
                    }
                    bytes += size;
                    pruned.push(listing.id);
                }
            }
        }
        if json {
            return console::print_json(
                &json!({ "pruned": pruned, "spared": spared, "bytes": bytes }),
            );
        }
        let verb = if self.dry_run {
            "would delete"
        } else {
            "deleted"
        };
        let count = counted(pruned.len() as u64, "session");
        console::say(&format!("{verb} {count}, {}", HumanBytes(bytes)));
        if !spared.is_empty() {
            let count = counted(spared.len() as u64, "session");
            console::say(&format!(
                "kept {count} with a name, a status or notes, or that cannot be read; --force deletes those too"
            ));
        }
        Ok(())
    }

    fn fate(&self, listing: &Listing, folder: &Path) -> PruneDecision {
        let age = store::last_written(folder).and_then(|it| it.elapsed().ok());
        let is_older = |limit| age.is_some_and(|age| age >= limit);
        if !folder.join(journal::FILE_NAME).exists() {
            let is_ours = listing.id.chars().all(|it| it.is_ascii_hexdigit());
            return if is_ours && is_older(ABANDONED_AFTER) {
                PruneDecision::Goes
            } else {
                PruneDecision::Stays
            };
        }
        let is_old = self.older_than.is_some_and(is_older);
        if !is_old && listing.finished {
            return PruneDecision::Stays;
        }
        let session = Session::read(folder).ok();
        if !is_old && !session.as_ref().is_some_and(Session::is_refused) {
            return PruneDecision::Stays;
        }
        match self.force || session.is_some_and(|it| !it.is_annotated()) {
            true => PruneDecision::Goes,
            false => PruneDecision::Spared,
        }
    }
}
