//! Gives each bug a shrunk and blanked file, which its test and its ticket carry.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::Ordering;
use std::time::Duration;

use unflip_session::store::Session;

use super::bugs::bugs;
use super::context::{Context, TriageStage, Watcher};
use super::minimize::{is_about_the_file, purpose};
use super::prober::in_parallel;
use super::results::blanked_name;
use super::{TriageError, annotations};

/// For one file. By the time that its test is exported, the build that crashed is mostly gone.
const TIME: Duration = Duration::from_mins(10);

pub fn blank_results(context: &Context, watcher: &dyn Watcher) -> Result<(), TriageError> {
    if context.plan.per_bucket == 0 {
        return Ok(());
    }
    let (findings, folder) = (context.ledger.findings(), &context.ledger.folder);
    let annotations = annotations::read(folder, &findings)?;
    // By session: its hash, and whether it fills that bucket's folder.
    let mut work = BTreeMap::new();
    for part in bugs(&findings, &annotations)
        .iter()
        .flat_map(|it| &it.parts)
    {
        let first = part.results().next().zip(part.hashes.first());
        work.extend(first.map(|((id, _), &hash)| (id.to_owned(), (hash.to_owned(), false))));
    }
    for best in findings.buckets().iter().filter_map(|it| it.best()) {
        work.insert(best.session.clone(), (best.hash.clone(), true));
    }
    drop(findings);
    let work = Vec::from_iter(work);
    in_parallel(
        context,
        TriageStage::Blanking,
        &work,
        watcher,
        |_, (id, (hash, fills_bucket))| {
            let Ok(session) = Session::read(&folder.session(id)) else {
                return Ok(());
            };
            let intake = &context.setup(purpose(context, hash))?.intake;
            let runs = match intake
                .blank_result(&session, TIME, context.plan.settings.max_runs)
                .map_err(TriageError::from)
            {
                Err(error) if context.is_stopped() || is_about_the_file(&error) => 0,
                runs => runs?,
            };
            context.runs.fetch_add(runs.into(), Ordering::Relaxed);
            context.has_news.fetch_or(runs > 0, Ordering::Relaxed);
            if runs > 0 && session.blanked().is_none() && !context.is_stopped() {
                watcher.notice(&format!(
                    "the result of bucket {hash} has not been blanked to the end, so its ticket has no file; \
                     unless the crash was lost, the same triage with no limits goes on with it"
                ));
            }
            // The reports are written again once this file is missing.
            if *fills_bucket && runs > 0 {
                let name = blanked_name(&session.header().crash_name);
                drop(fs::remove_file(folder.bucket(hash).join(name)));
            }
            Ok(())
        },
    )
}
