//! Explains a session: its report, the page's questions, and the exports.

mod compose;
mod download;
mod fq;
mod html;
mod markdown;
mod names;
mod patch;
mod sentence;
mod source;
mod summary;
mod survivors;
mod text;
mod value;
pub(crate) mod words;

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use unflip_core::Mask;
use unflip_core::report::Report;
use unflip_core::wire::{Answer, ExportFormat, Query, Subject};

use crate::session::Session;
use download::Downloads;
use names::Names;
pub use summary::summary;
pub use words::{printable, printable_line};

/// The most cells that one `Query::Window` may ask for.
pub const MAX_WINDOW: u32 = 16_384;

#[derive(Debug, thiserror::Error)]
pub enum ExplainError {
    #[error("a window holds at most {MAX_WINDOW} cells; ask for fewer")]
    WindowTooLarge,
    #[error("the mask names changes that this session does not have")]
    ForeignMask,
    #[error("this session has no such {0}; reload the page")]
    Unknown(&'static str),
    #[error("this download is no longer open; start it again")]
    DownloadExpired,
    #[error("cannot write the export: {0}; check that there is free space")]
    Write(#[from] io::Error),
}

/// Answers questions about one session, at any point of its search. It never runs the target.
pub struct Explainer {
    session: Arc<Session>,
    may_read_sources: bool,
    names: Names,
    downloads: Downloads,
}

impl Explainer {
    /// Starts looking up field names. `may_read_sources` is only for a session with its target
    /// attached, since any other's frames are of a program that may not be here.
    pub fn new(session: Arc<Session>, may_read_sources: bool) -> Self {
        Self {
            names: Names::new(session.clone()),
            session,
            may_read_sources,
            downloads: Downloads::default(),
        }
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// Waits for field names only once the search has ended.
    pub fn report(&self) -> Report {
        self.report_on(&self.session.state())
    }

    /// Blocks on the disk and on fq.
    pub fn answer(&self, query: &Query) -> Result<Answer, ExplainError> {
        match query {
            Query::Window {
                column,
                count,
                mask,
            } => self.window(*column, *count, mask.as_ref()),
            Query::Report => Ok(Answer::Report {
                report: Box::new(self.report()),
            }),
            Query::Source { hash, index } => self.source(hash, *index),
            Query::Export {
                next: Some(next), ..
            } => self.downloads.resume(next),
            Query::Export { format, of, .. } => {
                let mut file = tempfile::tempfile()?;
                self.export(*format, of, &mut file)?;
                self.downloads.start(self.export_name(*format, of), file)
            }
        }
    }

    pub fn export(
        &self,
        format: ExportFormat,
        subject: &Subject,
        out: &mut impl Write,
    ) -> Result<(), ExplainError> {
        let state = compose::focus(self.session.state(), subject)?;
        let (pair, mask) = (self.session.pair(), &state.progress.best);
        let mut out = BufWriter::new(out);
        match format {
            ExportFormat::File => pair.write_to(mask, &mut out)?,
            ExportFormat::Patch => patch::write(pair, mask, &mut out)?,
            ExportFormat::Json => {
                let json = serde_json::to_string_pretty(&self.report_on(&state));
                writeln!(out, "{}", json.map_err(io::Error::from)?)?;
            }
            ExportFormat::Markdown => {
                out.write_all(markdown::render(&self.report_on(&state), pair).as_bytes())?
            }
            ExportFormat::Html => {
                out.write_all(html::render(self, &self.report_on(&state), mask)?.as_bytes())?;
            }
            ExportFormat::Session => self.session.export(&mut out).map_err(io::Error::other)?,
        }
        Ok(out.flush()?)
    }

    fn window(&self, column: u32, count: u32, mask: Option<&Mask>) -> Result<Answer, ExplainError> {
        let pair = self.session.pair();
        if count > MAX_WINDOW {
            return Err(ExplainError::WindowTooLarge);
        }
        let columns = column..column.saturating_add(count);
        let cells = match mask {
            Some(mask) if mask.fits(pair.changes().len()) => pair.cells(mask, columns),
            Some(_) => return Err(ExplainError::ForeignMask),
            None => pair.cells(&self.session.state().progress.best, columns),
        };
        Ok(Answer::Window { column, cells })
    }

    fn source(&self, hash: &str, index: u32) -> Result<Answer, ExplainError> {
        let state = self.session.state();
        // The confirming run's backtrace is the one that the report shows.
        let own = state.crash().filter(|crash| crash.signature.hash == hash);
        let crash = own.or(state.crashes.get(hash));
        let frame = crash.and_then(|crash| crash.backtrace.get(index as usize));
        let frame = frame.ok_or(ExplainError::Unknown("frame"))?;
        let found = match self.may_read_sources {
            true => source::around(frame, &self.session.header().command),
            false => Err("source is shown only for a session opened with its target".into()),
        };
        let missing = found.as_ref().err().cloned();
        let (first_line, lines) = found.unwrap_or_default();
        Ok(Answer::Source {
            first_line,
            lines,
            missing,
        })
    }

    fn export_name(&self, format: ExportFormat, subject: &Subject) -> String {
        let crash_name = Path::new(&self.session.header().crash_name);
        let label = match subject {
            Subject::Best => "min".to_owned(),
            Subject::Cause { index } => format!("cause-{}", index + 1),
            Subject::OtherCrash { hash } => hash.clone(),
        };
        let stem = crash_name.file_stem().unwrap_or_default().to_string_lossy();
        let stem: String = stem.chars().take(100).collect();
        let name = match format {
            ExportFormat::File => match crash_name.extension() {
                Some(extension) => format!("{stem}.{label}.{}", extension.display()),
                None => format!("{stem}.{label}"),
            },
            ExportFormat::Patch => format!("{stem}.{label}.patch.txt"),
            ExportFormat::Json => format!("{stem}.{label}.report.json"),
            ExportFormat::Markdown => format!("{stem}.{label}.report.md"),
            ExportFormat::Html => format!("{stem}.{label}.report.html"),
            ExportFormat::Session => format!("{stem}.unflip"),
        };
        name.replace(
            |it: char| !it.is_alphanumeric() && !".,+- ".contains(it),
            "_",
        )
    }
}
