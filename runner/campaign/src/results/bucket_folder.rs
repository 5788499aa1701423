//! A bucket's folder: its smallest file, and the reports on that.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use unflip_bug::Annotations;
use unflip_core::bisection::Bisection;
use unflip_core::report::{BugSummary, Report, Survivor};
use unflip_core::session::secrets::without_values;
use unflip_core::session::{Note, Status};
use unflip_core::verification::Verification;
use unflip_core::wire::ExportFormat;
use unflip_session::drive::replace_file;
use unflip_session::report::Reporter;
use unflip_session::store::{BLANKED_FOLDER, Session, read_json};

use crate::TriageError;
use crate::findings::{Bucket, Findings};
use crate::fuzzers::{children, name_of};
use crate::ledger::Folder;
use crate::prober::extension;
use crate::record::Kept;
use crate::rows::BugList;

const MINIMIZED: &str = "minimized";
const MOST_PLACES: usize = 32;

pub fn fill_bucket(folder: &Path, session: Arc<Session>) -> Result<Kept, TriageError> {
    fs::create_dir_all(folder).map_err(TriageError::writing(folder))?;
    let name = result_name(&session);
    let reporter = write_reports(folder, session)?;
    reporter.export_to(ExportFormat::File, &folder.join(&name))?;
    clear_bucket(folder, &name);
    Ok(kept(name, reporter.report()))
}

fn write_reports(folder: &Path, session: Arc<Session>) -> Result<Reporter, TriageError> {
    let reporter = Reporter::new(session.clone(), true).beside(&result_name(&session));
    reporter.export_to(ExportFormat::Markdown, &folder.join("report.md"))?;
    reporter.export_to(ExportFormat::Html, &folder.join("report.html"))?;
    reporter.export_to(ExportFormat::Json, &folder.join("report.json"))?;
    if let Some(blanked) = session.blanked() {
        let path = folder.join(blanked_name(&session.header().crash_name));
        let best = blanked.state().progress.best;
        replace_file(&path, |out| blanked.pair().write_to(&best, out))?;
    }
    Ok(reporter)
}

pub fn blanked_name(crash_name: &str) -> String {
    format!("blanked{}", extension(Path::new(crash_name)))
}

/// For a result that is kept only in its session.
pub fn describe(session: &Arc<Session>) -> Kept {
    kept(
        result_name(session),
        Reporter::new(session.clone(), true).report(),
    )
}

fn result_name(session: &Session) -> String {
    format!(
        "{MINIMIZED}{}",
        extension(Path::new(&session.header().crash_name))
    )
}

fn kept(name: String, report: Report) -> Kept {
    Kept {
        name,
        places: places(&report),
        answer: report.answer,
        class: report.class,
    }
}

/// Writes a bucket's reports again if they no longer say what is written on its example's bug.
pub fn renew_reports(
    folder: &Folder,
    findings: &Findings,
    annotations: &Annotations,
) -> Result<(), TriageError> {
    #[derive(Deserialize)]
    struct Reported {
        name: String,
        crash_name: String,
        reproduce: Option<String>,
        status: Status,
        bug: Option<BugSummary>,
        notes: Vec<Note>,
        verification: Option<Verification>,
        #[serde(default)]
        bisections: Vec<Bisection>,
    }
    let (rows, buckets) = (
        BugList::new(folder, findings, annotations),
        findings.buckets(),
    );
    let texts = |notes: Vec<Note>| BTreeSet::from_iter(notes.into_iter().map(|it| it.text));
    for best in buckets.iter().filter_map(Bucket::best) {
        let to = folder.bucket(&best.hash);
        let row = rows.file_of(&best.session).and_then(|it| rows.of_file(it));
        let (Ok(Some(old)), Some(row)) = (read_json::<Reported>(&to.join("report.json")), row)
        else {
            continue;
        };
        let is_current = old.name == row.written.name().unwrap_or(&old.crash_name)
            && (old.status, &old.verification) == (row.written.status, &row.verification)
            && old.bisections == row.written.bisections
            && old.bug == Some(row.summary())
            && old.reproduce.iter().all(|it| without_values(it) == *it)
            && (to.join(blanked_name(&old.crash_name)).exists()
                || !folder.session(&best.session).join(BLANKED_FOLDER).exists())
            && texts(old.notes) == texts(row.written.numbered_notes());
        if !is_current && let Ok(session) = Session::read(&folder.session(&best.session)) {
            rows.show_in(&session);
            write_reports(&to, Arc::new(session))?;
        }
    }
    Ok(())
}

/// Removes an earlier minimized file that had another extension than the `current` one.
pub fn clear_bucket(folder: &Path, current: &str) {
    let is_stale =
        |path: &Path| path.file_stem() == Some(MINIMIZED.as_ref()) && name_of(path) != current;
    children(folder)
        .iter()
        .filter(|path| is_stale(path))
        .for_each(|path| drop(fs::remove_file(path)));
}

/// Without a seed every byte of the result is a survivor, which says nothing about a cause.
fn places(report: &Report) -> Vec<String> {
    let place = |Survivor {
                     difference,
                     field,
                     text,
                     ..
                 }: &Survivor| {
        let place = match (field, text) {
            (Some(field), _) => field.name.clone(),
            // The first line may be the whole file, which every bucket would share.
            (_, Some(text)) if text.line > 1 => format!("line {}", text.line),
            _ => format!("byte {:#x}", difference.offset),
        };
        difference
            .member
            .as_ref()
            .map_or(place.clone(), |member| format!("{member}: {place}"))
    };
    let survivors = report
        .survivors
        .iter()
        .filter(|_| report.seed_name.is_some());
    let mut places: Vec<_> = survivors.map(place).collect();
    places.dedup();
    places.truncate(MOST_PLACES);
    places
}
