//! Why a question about a session has no answer.

use std::io;

/// The most cells that one `Query::Window` may ask for.
pub const MAX_WINDOW: u32 = 16_384;

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("a window holds at most {MAX_WINDOW} cells; ask for fewer")]
    WindowTooLarge,
    #[error("the mask names changes that this session does not have")]
    ForeignMask,
    #[error("this session has no such {0}; reload the page")]
    Unknown(&'static str),
    #[error("only a confirmed result makes a regression test; let the search finish first")]
    Unconfirmed,
    #[error("the search failed, so there is no minimized file; the session file has both inputs")]
    NoResult,
    #[error("this download is no longer open; start it again")]
    DownloadExpired,
    #[error("too many downloads are under way; try again in a minute")]
    TooManyDownloads,
    #[error("cannot write the export: {}; {}", .0, unflip_target::util::disk::advice(.0))]
    Write(#[from] io::Error),
}

/// For a caller that names the file itself, and needs a failed write as it was.
impl From<ReportError> for io::Error {
    fn from(error: ReportError) -> Self {
        match error {
            ReportError::Write(cause) => cause,
            other => Self::other(other),
        }
    }
}
