//! What a bug is: a set of files, with what people wrote on those files.
//!
//! Nothing is stored by hash or by group. Each crash file has an id, and names, statuses and notes
//! are [`Annotation`]s on a file. [`group`] sorts the files into bugs afresh from the evidence, and
//! a bug shows what is written on its files. So no split, join or rebuild has anything to carry over.
//! The [`Matcher`] says whether a file that crashes on a later build still shows the same bug.

mod annotations;
mod bisecting;
mod causes;
mod code_file;
mod grouping;
mod matcher;
pub mod verdicts;

use sha2::{Digest, Sha256};

pub use annotations::{Annotation, Annotations, BugAnnotations, Topic, Words};
pub use bisecting::{CommitChoice, ExitStatuses, Occurrence, next_commit};
pub use causes::{TestedFile, causes};
pub use code_file::{CodeFile, Hunk, LineFinder};
pub use grouping::{BaselineBug, Decision, FileFacts, group};
pub use matcher::{KnownCrash, Matcher, Sighting, is_bad_access};

/// How many hex digits an id has. A signature's hash has more.
pub const ID_LENGTH: usize = 12;

/// The id of the file with this SHA-256. A bug has the id of its first file.
///
/// It is the start of the digest, unless that `is_taken`: after a fix, a file of the fixed bug may
/// go on to another, and must not bring the first one's name along.
pub fn file_id(digest: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut id: String = digest.chars().take(ID_LENGTH).collect();
    while is_taken(&id) {
        let next = Sha256::digest(&id);
        id = (next[..ID_LENGTH / 2].iter().map(|it| format!("{it:02x}"))).collect();
    }
    id
}
