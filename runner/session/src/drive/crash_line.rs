//! The source line that a crash lay on. On a later build it tells that crash from another
//! of the same kind in the same function.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use unflip_core::signature::{Crash, Frame};
use unflip_target::process::compiled::is_built_from;
use unflip_target::process::symbols::Symbols;
use unflip_target::util::digest;

use super::DriveError;
use super::output::replace_json;

const FILE_NAME: &str = "line.json";
const LARGEST_SOURCE: u64 = 32 << 20;

/// It holds no source text, since a session may be handed to anyone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CrashLine {
    pub digest: String,
    /// How many lines of the file had this text.
    count: usize,
}

/// The source file of a crash's culprit.
struct SourceFile<'a> {
    frame: &'a Frame,
    text: String,
}

impl CrashLine {
    /// `None` unless the source of `frame` is at hand.
    pub fn of(frame: &Frame, program: &Path) -> Option<Self> {
        let source = SourceFile::of(frame, program)?;
        let text = source.crashing()?;
        // A file may have a quarter of a million lines, and most differ in their first character.
        let is_same = |line: &&str| without_blanks(line).eq(text.chars());
        Some(Self {
            digest: digest::of(text.as_bytes()),
            count: source.text.lines().filter(is_same).count(),
        })
    }

    /// Whether a `line` of source has this one's text.
    pub fn is(&self, line: &str) -> bool {
        digest::of(String::from_iter(line.split_whitespace()).as_bytes()) == self.digest
    }

    pub(super) fn store(folder: &Path, crash: &Crash, program: &Path) -> Result<(), DriveError> {
        let mut hashed = crash.backtrace.iter().filter(|it| it.hashed);
        let frame = hashed.nth(crash.signature.culprit.unwrap_or(0) as usize);
        match frame.and_then(|it| Self::of(it, program)) {
            Some(line) => replace_json(&folder.join(FILE_NAME), &line),
            None => Ok(()),
        }
    }

    pub fn read(folder: &Path) -> Option<Self> {
        crate::store::read_json(&folder.join(FILE_NAME)).ok()?
    }

    /// Whether this line is still in the later build `program`, while its crash in `frame` is on another.
    pub fn is_elsewhere(&self, frame: &Frame, program: &Path) -> bool {
        let Some(source) = SourceFile::of(frame, program) else {
            return false;
        };
        let is_ours = |text: &String| self.is(text);
        if source.crashing().as_ref().is_some_and(is_ours) {
            return false;
        }
        let numbered = (1..).zip(source.text.lines());
        let places: Vec<u32> = numbered
            .filter(|(_, it)| is_ours(&without_blanks(it).collect()))
            .map(|it| it.0)
            .collect();
        // An `#if` may keep the old line in the file, and out of the program.
        let are_compiled = || {
            let file = source.frame.file_name().unwrap_or_default();
            let compiled = Symbols::read(program, true).lines_with_code(file);
            places.iter().all(|line| compiled.contains(line))
        };
        places.len() >= self.count.max(1) && are_compiled()
    }
}

impl<'a> SourceFile<'a> {
    /// `None` also if the file has been edited since `program` was built.
    fn of(frame: &'a Frame, program: &Path) -> Option<Self> {
        let path = Path::new(frame.file.as_ref()?);
        let file = path.metadata().ok()?;
        let is_fit = file.is_file() && file.len() <= LARGEST_SOURCE;
        let bytes = is_fit.then(|| fs::read(path))?.ok()?;
        is_built_from(program, path, &bytes).then_some(())?;
        let text = encoding_rs::UTF_8
            .decode_without_bom_handling(&bytes)
            .0
            .into_owned();
        Some(Self { frame, text })
    }

    /// The frame's line, without its white space.
    fn crashing(&self) -> Option<String> {
        let index = self.frame.line?.checked_sub(1)? as usize;
        Some(without_blanks(self.text.lines().nth(index)?).collect())
    }
}

fn without_blanks(line: &str) -> impl Iterator<Item = char> {
    line.chars().filter(|it| !it.is_whitespace())
}
