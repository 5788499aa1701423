//! What is known of a pair's format, and making a real file of a candidate by it.
//!
//! The change list lies between *contents*: the file or the outermost archive's members, and after
//! them what each stream holds, all end to end. Derived fields hold the seed's values in both.

mod assemble;
mod findings;
mod render;
mod seeded;
mod seedless;
mod splice;
mod twins;

pub use assemble::{Assembled, Plan};
pub use findings::{Found, MOST_DEPTH, MOST_UNPACKED};
pub use render::{Packings, Rendered, Stored, Structure, Tweaks, Values};
