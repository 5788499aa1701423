//! Whether a source file is still the one that a session's program was built from.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::source;
use crate::drive::ModuleRecord;
use crate::store::Session;

/// Whether `file` was written after the `module` that was built from it, or after the session began.
/// A frame of a managed language has no module, and then the newest file of the target counts.
pub fn is_edited(session: &Session, file: &str, module: Option<&str>) -> bool {
    let header = session.header();
    let program = PathBuf::from(
        shlex::Shlex::new(&header.command)
            .next()
            .unwrap_or_default(),
    );
    let program = program.canonicalize().unwrap_or(program);
    let places = ModuleRecord::in_folder(session.folder())
        .read()
        .unwrap_or_default();
    let files = places.keys().map(|it| program.with_file_name("").join(it));
    let own = files
        .chain([program.clone()])
        .filter(|it| module.is_none_or(|name| it.ends_with(name)));
    let built = own.map(|it| modified(&it)).collect::<Option<Vec<_>>>();
    let built = built.and_then(|times| times.into_iter().max());
    // The header has whole seconds.
    let began = humantime::parse_rfc3339(&header.created)
        .ok()
        .map(|it| it + Duration::from_secs(1));
    let written = source::locate(file, &header.command).and_then(|it| modified(&it));
    written
        .zip(built.into_iter().chain(began).min())
        .is_some_and(|(written, built)| written > built)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
