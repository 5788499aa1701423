//! What is known of a pair's format, and making a real file of a candidate by it.
//!
//! The change list lies between *contents*: the file or the outermost archive's members, and after
//! them what each stream holds, all end to end. Derived fields hold the seed's values in both.

mod assemble;
mod parts;
mod render;
mod sections;
mod seeded;
mod seedless;
mod splice;
mod twins;

pub use assemble::{GuessedRecord, Proposal};
pub use parts::{MOST_DEPTH, MOST_UNPACKED, SurveyedPart};
pub use render::{Adjustments, FieldValues, Rendered, block_borders};
pub use sections::{StoredStructure, Structure};
