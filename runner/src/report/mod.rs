//! Explains a session: its report, the page's questions, and the exports.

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
pub(crate) mod text;
mod value;
pub(crate) mod words;

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use unflip_core::Mask;
use unflip_core::report::{Cause, OtherCrash, Report};
use unflip_core::search::Progress;
use unflip_core::session::State;
use unflip_core::signature::Signature;
use unflip_core::wire::{Answer, ExportFormat, Query, Subject};

use crate::session::Session;
use download::Downloads;
pub use markdown::markdown;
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
    /// Starts looking up field names. A journal from elsewhere can name any path as a source file,
    /// so `may_read_sources` is only for a session made here, with its target attached.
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
        let state = focus(self.session.state(), subject)?;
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
                out.write_all(markdown(&self.report_on(&state)).as_bytes())?
            }
            ExportFormat::Html => {
                out.write_all(html::render(self, &self.report_on(&state), mask)?.as_bytes())?;
            }
            ExportFormat::Session => self.session.export(&mut out).map_err(io::Error::other)?,
        }
        Ok(out.flush()?)
    }

    fn report_on(&self, state: &State) -> Report {
        let (header, changes) = (self.session.header(), self.session.pair().changes());
        let progress = &state.progress;
        let refusal = progress.refusal.as_ref().map(ToString::to_string);
        let failure = state.failure.clone().or(refusal);
        let has_ended = progress.stop_reason.is_some();
        let explain = |mask| survivors::explain(&self.session, &self.names, mask, has_ended);
        let mut best = explain(&progress.best);
        survivors::add_outcomes(&mut best.survivors, &progress.survivors, changes.places());
        let causes = causes(progress).into_iter().map(|mask| {
            let cause = explain(mask);
            Cause {
                mask: mask.clone(),
                bits: changes.bits(mask),
                survivors: cause.survivors,
                unlisted: cause.unlisted,
            }
        });
        let mut report = Report {
            answer: String::new(),
            session: header.id.clone(),
            name: state.name.clone(),
            status: state.status,
            command: header.command.clone(),
            seed_name: header.seed_name.clone(),
            crash_name: header.crash_name.clone(),
            finished: state.is_finished(),
            stop_reason: progress.stop_reason,
            failure,
            runs: state.runs,
            seconds: state.seconds,
            unit: changes.noun().to_owned(),
            start_changes: changes.size(&Mask::full(changes.len())),
            changes: changes.size(&progress.best),
            start_bits: changes.bits(&Mask::full(changes.len())),
            bits: changes.bits(&progress.best),
            survivors: best.survivors,
            unlisted: best.unlisted,
            format: best.format,
            names_missing: best.unnamed.map(|reason| reason.to_string()),
            signature: state.crash().map(|crash| crash.signature.clone()),
            hashes: progress.hashes.clone(),
            crash: state.crash().cloned(),
            reproduce: state.confirmation.as_ref().map(|it| it.reproduce.clone()),
            rate_before: progress.rate_before,
            rate_after: progress.rate_after,
            causes: causes.collect(),
            other_crashes: self.other_crashes(state),
            settings: state.settings.clone(),
            notices: state.notices.clone(),
            notes: state.notes.values().cloned().collect(),
        };
        report.answer = sentence::answer(&report, &str::to_owned);
        report
    }

    fn other_crashes(&self, state: &State) -> Vec<OtherCrash> {
        let others = state.progress.other_crashes.iter().map(|(hash, mask)| {
            let unseen = || Signature {
                hash: hash.clone(),
                kind: "a crash".into(),
                ..Signature::default()
            };
            OtherCrash {
                signature: state
                    .crashes
                    .get(hash)
                    .map_or_else(unseen, |it| it.signature.clone()),
                changes: self.session.pair().changes().size(mask),
                bits: self.session.pair().changes().bits(mask),
            }
        });
        let mut others: Vec<_> = others.collect();
        others.sort_by_key(|other| other.bits);
        others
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

/// In the order of the report.
fn causes(progress: &Progress) -> Vec<&Mask> {
    let mut causes: Vec<_> = progress
        .causes
        .iter()
        .filter(|&it| *it != progress.best)
        .collect();
    causes.sort_by_key(|mask| mask.len());
    causes
}

/// `state` as if `subject` were the best mask of a search that stopped there. What was tested on
/// the real best mask is dropped, since it says nothing about another.
fn focus(mut state: State, subject: &Subject) -> Result<State, ExplainError> {
    let progress = &state.progress;
    let (best, hashes) = match subject {
        Subject::Best => return Ok(state),
        Subject::Cause { index } => {
            let mask = causes(progress).get(*index as usize).copied();
            (
                mask.ok_or(ExplainError::Unknown("cause"))?,
                progress.hashes.clone(),
            )
        }
        Subject::OtherCrash { hash } => {
            let mask = progress.other_crashes.get(hash);
            (
                mask.ok_or(ExplainError::Unknown("crash"))?,
                vec![hash.clone()],
            )
        }
    };
    state.progress = Progress {
        best: best.clone(),
        hashes,
        stop_reason: Some(unflip_core::StopReason::Interrupted),
        ..Progress::default()
    };
    state.confirmation = None;
    state.failure = None;
    Ok(state)
}
