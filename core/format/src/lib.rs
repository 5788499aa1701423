//! Pure functions of bytes: checksums, lengths, compressed parts and syntax.
//!
//! All that is found here is a guess, with some evidence. Testing it takes a run of the target,
//! which is the business of the layers above.

mod budget;
mod checksum;
pub mod container;
pub mod deadline;
mod field;
mod layout;
mod mend;
mod number;
mod packed;
mod polynomial;
mod records;
pub mod structure;
mod sums;
mod survey;
pub mod syntax;

pub use field::{Field, Rule, contains, overlap};
pub use layout::{Guess, Guesses, Layout, Record};
pub use mend::{Draft, Mended, Mender};
pub use packed::{Codec, Inflater, Stream, is_bgzf};
pub use survey::{Surveyor, without_conflicts};
