//! The parts of a file that hold other data: compressed streams, and the members of archives.
//!
//! `zip` and `gzip` list what a file holds. Inside another file, that list becomes derived fields.
//! Where the whole file is the archive, `archive` keeps its headers out of the comparison.

mod archive;
mod deflate;
mod gzip;
mod inflater;
mod labels;
mod listing;
mod members;
mod packer;
mod stream;
mod tar;
mod zip;

pub use archive::{Archive, ArchiveFormat, UnpackError, archive_contents};
pub use deflate::find as find_deflate;
pub use gzip::{find as find_gzip, is_bgzf};
pub use inflater::Inflater;
pub use labels::{blank_gzip_headers, blank_labels, has_gzip_labels};
pub use members::{MatchedArchives, MemberContents, Members};
pub use packer::{BLOCK_SIZE, Chunk, Codec, Packed, Packer};
pub use stream::Stream;
pub use tar::find as find_tar;
pub use zip::find as find_zip;
