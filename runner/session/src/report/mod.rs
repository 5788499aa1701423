//! Explains a session: its report, the page's questions, and the exports.

mod bisection;
mod compose;
mod disagreement;
mod download;
mod edited;
mod error;
mod excerpt;
mod fq;
mod html;
mod markdown;
mod names;
mod patch;
pub mod regression;
mod reproduce;
mod sentence;
mod source;
mod summary;
mod survivors;
mod text;
mod ticket;
mod trail;
mod value;
mod whole;
pub mod words;

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

pub use bisection::bisection_lines;
pub use download::Downloads;
pub use edited::is_edited;
pub use error::{MAX_WINDOW, ReportError};
use names::FieldNames;
use regression::{TestCase, TestSink};
pub use source::{read as read_source, source_around, source_line};
pub use summary::{sectioned, summary};
pub use ticket::{Ticket, TicketFile};
use unflip_core::Mask;
use unflip_core::changes::Toward;
use unflip_core::report::Report;
use unflip_core::session::State;
use unflip_core::verification::Checker;
use unflip_core::wire::{Answer, ExportFormat, Query, Subject};
use unflip_target::util::sync::lock;
pub use words::{printable, printable_line};

use crate::drive::{CrashLine, DriveError, EarlierRun, Provenance, replace_file};
use crate::store::Session;

/// Answers questions about one session, at any point of its search. It never runs the target.
pub struct Reporter {
    session: Arc<Session>,
    may_read_sources: bool,
    /// What the result is called beside the exports, if not what a download is.
    result_name: Option<String>,
    names: FieldNames,
    /// The runs and seconds that the page shows. During a search the journal has fewer.
    clock: Mutex<(u32, f64)>,
}

impl Reporter {
    /// Starts looking up field names. `may_read_sources` is only for a session with its target
    /// attached, since any other's frames are of a program that may not be here.
    pub fn new(session: Arc<Session>, may_read_sources: bool) -> Self {
        Self {
            names: FieldNames::new(session.clone()),
            session,
            may_read_sources,
            result_name: None,
            clock: Mutex::default(),
        }
    }

    /// For exports that will lie beside the result, which is called `name`.
    pub fn beside(self, name: &str) -> Self {
        Self {
            result_name: Some(name.to_owned()),
            ..self
        }
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// Has reports on an unfinished search give these counts.
    pub fn set_clock(&self, runs: u32, seconds: f64) {
        *lock(&self.clock) = (runs, seconds);
    }

    fn state(&self) -> State {
        let (mut state, (runs, seconds)) = (self.session.state(), *lock(&self.clock));
        if state.confirmation.is_none() {
            (state.runs, state.seconds) = (state.runs.max(runs), state.seconds.max(seconds));
        }
        state
    }

    /// For the user at this machine. Waits for field names only once the search has ended.
    pub fn report(&self) -> Report {
        let (header, state) = (self.session.header(), self.session.state());
        match &state.confirmation {
            Some(it) if reproduce::names_own_copy(header, it) => self.portable_report(&state),
            _ => compose::report(&self.session, &self.names, &state),
        }
    }

    /// For anyone, so its command names no file that only this machine has.
    fn portable_report(&self, state: &State) -> Report {
        let download = || self.export_name(ExportFormat::File, &Subject::Best);
        self.report_naming(state, &self.result_name.clone().unwrap_or_else(download))
    }

    fn report_naming(&self, state: &State, result: &str) -> Report {
        let mut report = compose::report(&self.session, &self.names, state);
        // Another cause is a part of the original that the result has blanked.
        if let Toward::Fill(_) = self.session.pair().changes().toward() {
            report.causes.clear();
        }
        if let Some(confirmation) = &state.confirmation {
            reproduce::make_portable(&mut report, self.session.header(), confirmation, result);
        }
        report
    }

    /// The ticket for `report`, which is on `mask`. It leaves out the notes. `blanked` is the session in
    /// which that mask was blanked.
    fn ticket(&self, report: &Report, mask: &Mask, blanked: Option<&Session>) -> String {
        let header = self.session.header();
        let (pair, mask, crash) = match blanked.map(|it| (it.pair(), it.state())) {
            Some((pair, state)) => (pair, state.progress.best.clone(), state.crash().cloned()),
            None => (self.session.pair(), mask.clone(), report.crash.clone()),
        };
        let described = || Provenance::described(&header.signature_flags, &header.command);
        let is_unblanked = blanked.is_none() && self.session.is_unblanked(&mask);
        let mut bytes = Vec::new();
        let is_fit = !is_unblanked && pair.length(&mask) as usize <= Ticket::LARGEST_FILE;
        let is_written = is_fit && pair.write_to(&mask, &mut bytes).is_ok();
        let file = match blanked {
            _ if report.failure.is_some() => TicketFile::Absent,
            _ if is_unblanked => TicketFile::Withheld,
            _ if !is_written => TicketFile::Absent,
            Some(_) => TicketFile::Blanked(&bytes),
            None => TicketFile::Result(&bytes),
        };
        // The rest of a survivor's line is the seed's.
        let mut report = report.clone();
        let of_causes = report.causes.iter_mut().flat_map(|it| &mut it.survivors);
        for text in (report.survivors.iter_mut().chain(of_causes)).flat_map(|it| &mut it.text) {
            (text.before, text.after) = Default::default();
        }
        let name = report.reproduce_file.as_deref().unwrap_or("minimized");
        let ticket = Ticket {
            report: Some(&report),
            bug: report.bug.as_ref(),
            bisections: &report.bisections,
            signature: report.signature.as_ref(),
            class: report.class.as_ref(),
            backtrace: report.crash.as_ref().map_or(&[], |it| &it.backtrace),
            program_digest: &header.program_digest,
            provenance: &Provenance::read(self.session.folder()).unwrap_or_else(described),
            reproduce: report.reproduce.as_deref().map(|command| (command, name)),
            file,
            // A program may print what it reads.
            output: (crash.as_ref().filter(|_| !is_unblanked)).map_or("", |it| &it.output),
        };
        ticket.render()
    }

    /// Writes the confirmed result as the regression test called `id`, or else after its hash. Returns
    /// whether its file has not been blanked.
    pub fn write_test(&self, id: Option<&str>, sink: &mut TestSink) -> Result<bool, ReportError> {
        let (header, state) = (self.session.header(), self.session.state());
        let confirmation = state
            .confirmation
            .as_ref()
            .ok_or(ReportError::Unconfirmed)?;
        let blanked = self.session.blanked();
        let of_file = blanked.as_ref().unwrap_or(&self.session);
        let (signature, progress) = (&confirmation.crash.signature, &of_file.state().progress);
        let file_name = &TestCase::file_name("minimized", &header.crash_name);
        let hashed = confirmation.crash.backtrace.iter().filter(|it| it.hashed);
        // The run that confirmed the result was one more hit.
        let rate = (progress.rate_after.or(progress.flaky)).or(of_file.peek().rate_before());
        let (report, line) = (
            self.report_naming(&state, file_name),
            CrashLine::read(self.session.folder()),
        );
        let case = TestCase {
            id: id.unwrap_or(&signature.hash),
            signature,
            checker: Checker::of(&signature.kind, &confirmation.crash.output),
            frames: &Vec::from_iter(hashed.cloned()),
            earlier: &EarlierRun::of_session(&self.session).map_err(std::io::Error::other)?,
            input_name: &header.crash_name,
            rate: rate.unwrap_or_default().with(true),
            file_name,
            file: &|mut out| of_file.pair().write_to(&progress.best, &mut out),
            is_unblanked: blanked.is_none() && self.session.is_unblanked(&state.progress.best),
            line: line.as_ref(),
            report: &self.ticket(&report, &state.progress.best, blanked.as_deref()),
        };
        case.write(sink)?;
        Ok(case.is_unblanked)
    }

    /// Blocks on the disk and on fq.
    pub fn answer(&self, query: &Query, downloads: &Downloads) -> Result<Answer, ReportError> {
        match query {
            Query::Window {
                column,
                count,
                mask,
            } => excerpt::window(&self.session, *column, *count, mask.as_ref()),
            Query::Report => Ok(Answer::Report {
                report: Box::new(self.portable_report(&self.state())),
            }),
            Query::Source { hash, index } => {
                excerpt::source(&self.session, self.may_read_sources, hash, *index)
            }
            Query::Export {
                next: Some(next), ..
            } => downloads.resume(next),
            Query::Export { format, of, .. } => {
                let write = |out: &mut dyn Write| self.export(*format, of, out);
                downloads.start(self.export_name(*format, of), write)
            }
        }
    }

    pub fn export(
        &self,
        format: ExportFormat,
        subject: &Subject,
        out: &mut dyn Write,
    ) -> Result<(), ReportError> {
        let state = compose::focus(self.state(), subject)?;
        if state.failure.is_some() && matches!(format, ExportFormat::File | ExportFormat::Patch) {
            return Err(ReportError::NoResult);
        }
        let (pair, mask) = (self.session.pair(), &state.progress.best);
        let report = || self.portable_report(&state);
        let mut out = BufWriter::new(out);
        match format {
            ExportFormat::File => pair.write_to(mask, &mut out)?,
            ExportFormat::Patch => patch::write(&self.session, mask, &mut out)?,
            ExportFormat::Json => {
                let json = serde_json::to_string_pretty(&report());
                writeln!(out, "{}", json.map_err(io::Error::from)?)?;
            }
            ExportFormat::Markdown => {
                let report = report();
                let notes = ticket::notes(&report.notes, pair);
                let is_result = *mask == self.session.peek().progress.best;
                let blanked = is_result.then(|| self.session.blanked()).flatten();
                write!(
                    out,
                    "{}{notes}",
                    self.ticket(&report, mask, blanked.as_deref())
                )?;
            }
            ExportFormat::Html => {
                let html = html::render(&self.session, self.may_read_sources, &report(), mask)?;
                out.write_all(html.as_bytes())?;
            }
            ExportFormat::Regression if state.confirmation.is_none() => {
                return Err(ReportError::Unconfirmed);
            }
            ExportFormat::Regression => regression::write_zip(&mut out, |sink| {
                Ok(self.write_test(None, sink).map(drop)?)
            })?,
            ExportFormat::Session => self
                .session
                .export(&mut out, false)
                .map_err(io::Error::from)?,
        }
        Ok(out.flush()?)
    }

    /// Replaces the file at `path` with an export of the best mask.
    pub fn export_to(&self, format: ExportFormat, path: &Path) -> Result<(), DriveError> {
        replace_file(path, |out| Ok(self.export(format, &Subject::Best, out)?))
    }

    fn export_name(&self, format: ExportFormat, subject: &Subject) -> String {
        let crash_name = Path::new(&self.session.header().crash_name);
        let state = self.session.peek();
        let label = match subject {
            Subject::Best if state.failure.is_some() => "failed".to_owned(),
            Subject::Best if state.confirmation.is_none() => "so-far".to_owned(),
            Subject::Best => "min".to_owned(),
            Subject::Cause { index } => format!("cause-{}", index + 1),
            Subject::Reliable => "reliable".to_owned(),
            Subject::OtherCrash { hash } => hash.clone(),
        };
        let stem: String = stem(crash_name, &state.name).chars().take(100).collect();
        let name = match format {
            ExportFormat::File => match crash_name.extension() {
                Some(extension) => format!("{stem}.{label}.{}", extension.display()),
                None => format!("{stem}.{label}"),
            },
            ExportFormat::Patch => format!("{stem}.{label}.patch.txt"),
            ExportFormat::Json => format!("{stem}.{label}.report.json"),
            ExportFormat::Markdown => format!("{stem}.{label}.report.md"),
            ExportFormat::Html => format!("{stem}.{label}.report.html"),
            ExportFormat::Regression => format!("{stem}.regression.zip"),
            ExportFormat::Session => format!("{stem}.unflip"),
        };
        name.replace(
            |it: char| !it.is_alphanumeric() && !".,+-".contains(it),
            "_",
        )
    }
}

/// What exports are named after: the crash file, until the session has a name of its own, as one
/// that was made from another crash does.
fn stem(crash_name: &Path, session_name: &str) -> String {
    let stem = crash_name.file_stem().unwrap_or_default().to_string_lossy();
    let own = session_name.replace(&*crash_name.to_string_lossy(), &stem);
    let words = own.split(|it: char| !it.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    match own == stem || words.is_empty() {
        true => stem.into_owned(),
        false => words.join("-"),
    }
}
