//! The parts of a session that a page fetches as they come into view.

use unflip_core::Mask;
use unflip_core::wire::Answer;

use super::error::{MAX_WINDOW, ReportError};
use super::source;
use crate::store::Session;

/// The cells of `mask`'s candidate, or else of the best one.
pub fn window(
    session: &Session,
    column: u32,
    count: u32,
    mask: Option<&Mask>,
) -> Result<Answer, ReportError> {
    let pair = session.pair();
    if count > MAX_WINDOW {
        return Err(ReportError::WindowTooLarge);
    }
    let columns = column..column.saturating_add(count);
    let progress = session.peek().progress.clone();
    let mask = mask.unwrap_or(&progress.best);
    if !mask.fits(pair.changes().capacity()) {
        return Err(ReportError::ForeignMask);
    }
    let cells = pair.cells(mask, &progress.placeholders, columns);
    Ok(Answer::Window { column, cells })
}

/// The source lines around one frame of a crash.
pub fn source(
    session: &Session,
    may_read_sources: bool,
    hash: &str,
    index: u32,
) -> Result<Answer, ReportError> {
    let state = session.state();
    // The confirming run's backtrace is the one that the report shows.
    let own = state.crash().filter(|crash| crash.signature.hash == hash);
    let crash = own.or(state.crashes.get(hash));
    let frame = crash.and_then(|crash| crash.backtrace.get(index as usize));
    let frame = frame.ok_or(ReportError::Unknown("frame"))?;
    let found = match may_read_sources {
        true if let Some(file) = &frame.file
            && super::is_edited(session, file, frame.module.as_deref()) =>
        {
            Err(format!(
                "{file} has been edited since the program was built, so its lines may have moved"
            ))
        }
        true => source::around(frame, &session.header().command),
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
