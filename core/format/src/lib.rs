//! Bytes as fields, streams, archives and syntax, and a mask as the file that it stands for.
//!
//! Whatever the bytes suggest is only a guess. [`Prepared::new`] has each guess tested through a
//! [`CrashCheck`], and the [`Comparison`] that results keeps those that runs have proved.

mod budget;
mod checksum;
mod comparison;
mod field;
mod layout;
mod mend;
mod packed;
mod polynomial;
mod records;
mod structure;
mod sums;
mod survey;
pub mod vary;

pub use comparison::{
    Bystanders, CompareError, CompareOptions, Comparison, CrashCheck, InputFile, Part, Prepared,
    REPACKED_TRIES, RestoreError, RunError, SeedlessGoal, StoredComparison, StoredFiles,
};
pub use field::{DerivedField, Rule, contains, overlap};
pub use layout::{Guess, Guesses, Layout, Record};
pub use mend::{Draft, Mended, Mender};
pub use packed::{Chunk, Codec, Inflater, Packer, Stream, archive_contents};
pub use structure::Adjustments;
pub use survey::{Surveyor, without_conflicts};
