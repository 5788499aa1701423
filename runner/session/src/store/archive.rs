//! A session as one zip file. The arguments that let a session run its target stay behind.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use unflip_core::verification::Conditions;
use unflip_target::util::private;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{Session, SessionError, journal};
use crate::pair::Pair;

/// Lists the digests of the target's own modules.
pub const MODULES_FILE: &str = "modules.json";
/// Says how the target was run.
pub const CONDITIONS_FILE: &str = "conditions.json";
/// Holds the settings of the fuzzer that found the crash file.
pub const FUZZER_FILE: &str = "fuzzer.json";

impl Session {
    /// Writes the whole session as one file, which [`unpack`] reads.
    pub fn export(&self, out: &mut dyn Write) -> Result<(), SessionError> {
        self.write_archive(out, |lines| self.lines_for_others(&lines))
    }

    /// The same with the values of the target's variables in its reproducing command.
    pub fn export_with_values(&self, out: &mut dyn Write) -> Result<(), SessionError> {
        self.write_archive(out, |lines| lines)
    }

    fn write_archive(
        &self,
        out: &mut dyn Write,
        rewrite: impl Fn(String) -> String,
    ) -> Result<(), SessionError> {
        let lines = io::read_to_string(self.journal.reader()).map_err(SessionError::Export)?;
        let lines = rewrite(lines);
        let mut zip = ZipWriter::new_stream(out);
        let options = SimpleFileOptions::default().compression_level(Some(1));
        let mut add = |name: &str, contents: &mut dyn Read| {
            zip.start_file(name, options)?;
            io::copy(contents, &mut zip)
        };
        let line = |event| serde_json::to_string(&event).unwrap_or_default() + "\n";
        let shown: String = self.shown_events(0).into_iter().map(line).collect();
        add(
            journal::FILE_NAME,
            &mut lines.as_bytes().chain(shown.as_bytes()),
        )
        .map_err(SessionError::Export)?;
        let conditions = std::fs::read(self.folder.join(CONDITIONS_FILE)).unwrap_or_default();
        if let Ok(conditions) = serde_json::from_slice::<Conditions>(&conditions) {
            let json = serde_json::to_vec(&conditions.without_digests()).unwrap_or_default();
            add(CONDITIONS_FILE, &mut &json[..]).map_err(SessionError::Export)?;
        }
        for name in Pair::FILES
            .iter()
            .chain(Pair::OPTIONAL_FILES)
            .chain(&[MODULES_FILE, FUZZER_FILE])
        {
            let path = self.folder.join(name);
            match File::open(&path) {
                Ok(mut file) => drop(add(name, &mut file).map_err(SessionError::Export)?),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => return Err(SessionError::Read { path, cause }),
            }
        }
        zip.finish()
            .map_err(|error| SessionError::Export(error.into()))?;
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
    for &name in [
        journal::FILE_NAME,
        MODULES_FILE,
        FUZZER_FILE,
        CONDITIONS_FILE,
    ]
    .iter()
    .chain(Pair::FILES)
    .chain(Pair::OPTIONAL_FILES)
    {
        let member = match zip.by_name(name) {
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
        let path = folder.join(name);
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
