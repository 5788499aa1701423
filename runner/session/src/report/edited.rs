//! Whether a source file is still the one that a session's program was built from.

use std::path::{Path, PathBuf};
use std::time::Duration;

use unflip_target::process::compiled::is_built_from;
use unflip_target::util::digest;

use super::source;
use crate::drive::{ModuleRecord, Provenance};
use crate::store::Session;

/// Whether `file` has changed since the `module` was built from it. A digest that was noted with the
/// session's crash decides, and without one, the module does.
pub fn is_edited(session: &Session, file: &str, module: Option<&str>) -> bool {
    let Some((path, text)) = source::read(file, &session.header().command) else {
        return false;
    };
    match Provenance::read(session.folder()).and_then(|mut it| it.digests.remove(file)) {
        Some(noted) => noted != digest::of(&text),
        None => !is_as_built(session, &path, &text, module),
    }
}

/// A frame of a managed language has no module, and then any file of the target may be built from it.
fn is_as_built(session: &Session, path: &Path, text: &[u8], module: Option<&str>) -> bool {
    let header = session.header();
    let program = shlex::Shlex::new(&header.command).next();
    let program = PathBuf::from(program.unwrap_or_default());
    let program = program.canonicalize().unwrap_or(program);
    let places = ModuleRecord::in_folder(session.folder()).read();
    let files =
        (places.unwrap_or_default().into_keys()).map(|it| program.with_file_name("").join(it));
    let files = files.chain([program.clone()]);
    let own = Vec::from_iter(files.filter(|it| module.is_none_or(|name| it.ends_with(name))));
    let is_built = own.is_empty()
        || own
            .iter()
            .any(|it| !it.exists() || is_built_from(it, path, text));
    // A later build may have taken the module's place. The header has whole seconds.
    let began = humantime::parse_rfc3339(&header.created).map(|it| it + Duration::from_secs(1));
    let written = path.metadata().and_then(|it| it.modified());
    is_built && (written.ok().zip(began.ok())).is_none_or(|(written, began)| written <= began)
}
