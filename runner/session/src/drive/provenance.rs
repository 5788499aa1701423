//! Which build gave a session's crash, and its source around the crash and the suspects.
//!
//! It is noted while that build is at hand, so that a ticket stays true when the source is edited.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unflip_core::explanation::Suspect;
use unflip_core::signature::{Crash, Frame};
use unflip_target::exec::Digests;
use unflip_target::process::compiled;
use unflip_target::process::shell::join;
use unflip_target::util::digest;

use super::checkout::{self, Checkout};
use super::output::replace_json;
use super::{DriveError, Runner};
use crate::report::{is_edited, read_source, source_around};
use crate::store::{Store, read_json};

/// In a session's folder. An exported session leaves it out, since it holds source.
const FILE_NAME: &str = "provenance.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Provenance {
    /// The flags, `--` and the command that would have unflip run this target on another machine.
    pub arguments: String,
    /// The top of the source's repository, or else the folder that unflip was run from.
    pub root: String,
    pub checkout: Option<Checkout>,
    /// Both are of the program or library that crashed.
    pub build_id: Option<String>,
    pub compiler: Option<String>,
    pub excerpts: Vec<SourceExcerpt>,
    /// The SHA-256 of each source file of the crash and the suspects, if it was as it had been built.
    #[serde(default)]
    pub digests: BTreeMap<String, String>,
}

/// The lines around one line of a source file.
#[derive(Serialize, Deserialize)]
pub struct SourceExcerpt {
    pub file: String,
    pub line: u32,
    pub first_line: u32,
    pub lines: Vec<String>,
    /// Whether the file was edited after the build, so that its lines may have moved.
    pub is_newer: bool,
}

impl Provenance {
    /// `None` until the session has a result, and for one that is older or came from elsewhere.
    pub fn read(folder: &Path) -> Option<Self> {
        read_json(&folder.join(FILE_NAME)).ok()?
    }

    /// All that is known without a note: the `flags` and the `command` that a header has.
    pub fn described(flags: &[String], command: &str) -> Self {
        let arguments = format!("{} -- {command}", join(flags));
        Self {
            arguments: arguments.trim_start().into(),
            ..Self::default()
        }
    }

    pub fn excerpt(&self, file: Option<&str>, line: Option<u32>) -> Option<&SourceExcerpt> {
        (self.excerpts.iter()).find(|it| Some(&*it.file) == file && Some(it.line) == line)
    }
}

impl Runner {
    /// Adds to what is noted. A session has one build, so the earliest note of anything is the best.
    pub(super) fn note_provenance(
        &self,
        crash: &Crash,
        suspects: &[Suspect],
    ) -> Result<(), DriveError> {
        let folder = self.session.folder();
        let own = Vec::from_iter(crash.backtrace.iter().filter(|it| !it.is_language_code()));
        let with_source = own.iter().copied().find(|it| it.file.is_some());
        let frame = with_source.or(own.first().copied());
        let module = frame.and_then(|it| self.module_of(it));
        let built = module
            .as_ref()
            .and_then(|it| it.metadata().ok()?.modified().ok());

        let mut noted = Provenance::read(folder).unwrap_or_else(|| {
            let top = with_source.and_then(|it| checkout::work_tree_of(it.file.as_ref()?.as_ref()));
            let checkout = top.as_ref().and_then(|it| Checkout::of(it, built));
            let root = top
                .or_else(|| std::env::current_dir().ok())
                .unwrap_or_default();
            let file_names = Vec::from_iter(own.iter().filter_map(|it| it.file_name()));
            let demo = Store::demo_folder_beside(folder);
            Provenance {
                arguments: self.intake.target.engine.portable_arguments(&demo),
                root: root.to_string_lossy().into(),
                checkout,
                build_id: module.as_deref().and_then(compiled::build_id),
                compiler: module
                    .as_ref()
                    .and_then(|it| compiled::compiler(it, &file_names)),
                ..Provenance::default()
            }
        });
        let command = &self.session.header().command;
        let of_suspects = suspects
            .iter()
            .map(|it| (&it.site.file, Some(&*it.site.module)));
        let of_frames = own.iter().map(|it| (&it.file, it.module.as_deref()));
        for (file, module) in BTreeMap::from_iter(of_frames.chain(of_suspects)) {
            if let Some(file) = file
                && !is_edited(&self.session, file, module)
                && let Some((_, text)) = read_source(file, command)
            {
                noted.digests.insert(file.clone(), digest::of(&text));
            }
        }
        let places = suspects.iter().map(|it| (&it.site.file, it.site.line));
        for (file, line) in places.chain(with_source.map(|it| (&it.file, it.line))) {
            if let (Some(file), Some(line), None) =
                (file, line, noted.excerpt(file.as_deref(), line))
                && let Ok((first_line, lines)) = source_around(file, line, command)
            {
                let now = read_source(file, command).map(|it| digest::of(&it.1));
                noted.excerpts.push(SourceExcerpt {
                    is_newer: noted.digests.get(file) != now.as_ref(),
                    file: file.clone(),
                    line,
                    first_line,
                    lines,
                });
            }
        }
        replace_json(&folder.join(FILE_NAME), &noted)
    }

    /// The program or library that holds a frame of native code.
    fn module_of(&self, frame: &Frame) -> Option<PathBuf> {
        let name = frame.module.as_deref().filter(|_| frame.offset.is_some())?;
        let paths = self.intake.target.engine.build.paths(&Digests::new());
        let mut paths = paths.into_iter().filter_map(|it| it.canonicalize().ok());
        paths.find(|it| it.ends_with(name))
    }
}
