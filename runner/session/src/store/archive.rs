//! A session as one zip file. The arguments that let a session run its target stay behind.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use unflip_core::verification::Conditions;
use unflip_target::util::private;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{BLANKED_FOLDER, Session, SessionError, create_private_folder, journal, read_json};
use crate::pair::Pair;

/// Lists the digests of the target's own modules.
pub const MODULES_FILE: &str = "modules.json";
/// Says how the target was run.
pub const CONDITIONS_FILE: &str = "conditions.json";
/// Holds the settings of the fuzzer that found the crash file.
pub const FUZZER_FILE: &str = "fuzzer.json";

/// The files that go into an export as they are, if the session has them.
fn copied_files() -> impl Iterator<Item = &'static str> {
    let files = [
        Pair::FILES,
        Pair::OPTIONAL_FILES,
        &[MODULES_FILE, FUZZER_FILE],
    ];
    files.concat().into_iter()
}

impl Session {
    /// Writes the whole session as one file, which [`unpack`] reads. Its reproducing command has the values
    /// of the target's variables only `with_values`.
    pub fn export(&self, out: &mut dyn Write, with_values: bool) -> Result<(), SessionError> {
        let mut zip = ZipWriter::new_stream(out);
        let options = SimpleFileOptions::default().compression_level(Some(1));
        let blanked = self.blanked();
        let blanked = blanked
            .as_deref()
            .map(|it| (it, format!("{BLANKED_FOLDER}/")));
        for (session, prefix) in [(self, String::new())].into_iter().chain(blanked) {
            session.add_files(with_values, &mut |name, contents| {
                zip.start_file(format!("{prefix}{name}"), options)?;
                io::copy(contents, &mut zip).map(drop)
            })?;
        }
        (zip.finish().map(drop)).map_err(|error| SessionError::Export(error.into()))
    }

    fn add_files(
        &self,
        with_values: bool,
        add: &mut dyn FnMut(&str, &mut dyn Read) -> io::Result<()>,
    ) -> Result<(), SessionError> {
        let mut add =
            |name, contents: &mut dyn Read| add(name, contents).map_err(SessionError::Export);
        let mut lines = io::read_to_string(self.journal.reader()).map_err(SessionError::Export)?;
        if !with_values {
            lines = self.lines_for_others(&lines);
        }
        let line = |event| serde_json::to_string(&event).unwrap_or_default() + "\n";
        lines.extend(self.shown_events(0).into_iter().map(line));
        add(journal::FILE_NAME, &mut lines.as_bytes())?;
        if let Ok(Some(conditions)) = read_json::<Conditions>(&self.folder.join(CONDITIONS_FILE)) {
            let json = serde_json::to_vec(&conditions.with_short_digests()).unwrap_or_default();
            add(CONDITIONS_FILE, &mut &json[..])?;
        }
        for name in copied_files() {
            let path = self.folder.join(name);
            match File::open(&path) {
                Ok(mut file) => add(name, &mut file)?,
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => return Err(SessionError::Read { path, cause }),
            }
        }
        Ok(())
    }
}

/// Unpacks an exported session into the empty `folder`. Only the names that a session has are read.
pub fn unpack(export: &Path, folder: &Path) -> Result<(), SessionError> {
    let refuse = |cause: &dyn ToString| SessionError::Archive {
        path: export.to_owned(),
        cause: cause.to_string(),
    };
    let file = File::open(export).map_err(SessionError::reading(export))?;
    let mut zip = ZipArchive::new(BufReader::new(file)).map_err(|error| refuse(&error))?;
    let names = copied_files().chain([journal::FILE_NAME, CONDITIONS_FILE]);
    for name in names.flat_map(|it| [it.to_owned(), format!("{BLANKED_FOLDER}/{it}")]) {
        let member = match zip.by_name(&name) {
            Err(ZipError::FileNotFound) if name != journal::FILE_NAME => continue,
            Err(ZipError::FileNotFound) => return Err(refuse(&"it has no journal")),
            member => member.map_err(|error| refuse(&error))?,
        };
        let size = member.size();
        if size > Pair::MAX_FILE_SIZE {
            return Err(refuse(&format!(
                "{name} is over {} MiB",
                Pair::MAX_FILE_SIZE >> 20
            )));
        }
        let path = folder.join(&name);
        if !path.with_file_name("").exists() {
            create_private_folder(&folder.join(BLANKED_FOLDER))?;
        }
        let file = private::create(&path);
        let mut file = file.map_err(SessionError::writing(&path))?;
        // One byte more is asked for, so that the read reaches the checksum at the end, and a false
        // size is noticed.
        match io::copy(&mut member.take(size + 1), &mut file) {
            Ok(copied) if copied == size => {
                file.sync_data().map_err(SessionError::writing(&path))?
            }
            Err(cause) if cause.raw_os_error().is_some() => {
                return Err(SessionError::Write { path, cause });
            }
            _ => return Err(refuse(&format!("{name} is damaged"))),
        }
    }
    Ok(())
}
