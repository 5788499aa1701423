//! A bucket's folder: its smallest file, and the reports on that.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use unflip_core::report::{Report, Survivor};
use unflip_core::wire::{ExportFormat, Subject};
use unflip_session::drive::replace_file;
use unflip_session::report::Explainer;
use unflip_session::store::Session;

use crate::TriageError;
use crate::fuzzers::{children, name_of};
use crate::prober::extension;
use crate::record::Kept;

const MINIMIZED: &str = "minimized";
const MOST_PLACES: usize = 32;

pub fn fill_bucket(folder: &Path, session: Arc<Session>) -> Result<Kept, TriageError> {
    fs::create_dir_all(folder).map_err(TriageError::writing(folder))?;
    let name = format!(
        "{MINIMIZED}{}",
        extension(Path::new(&session.header().crash_name))
    );
    let explainer = Explainer::new(session, true).beside(&name);
    let exports = [
        ("report.md", ExportFormat::Markdown),
        ("report.json", ExportFormat::Json),
        ("report.html", ExportFormat::Html),
        (&name, ExportFormat::File),
    ];
    for (name, format) in exports {
        let export = |mut out: &mut dyn Write| explainer.export(format, &Subject::Best, &mut out);
        replace_file(&folder.join(name), |out| {
            export(out).map_err(io::Error::from)
        })?;
    }
    clear_bucket(folder, &name);
    let report = explainer.report();
    Ok(Kept {
        name,
        places: places(&report),
        answer: report.answer,
        class: report.class,
    })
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
