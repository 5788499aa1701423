//! The parts of a file that hold other data: compressed streams, and the members of archives.

mod codec;
mod deflate;
mod gzip;
mod stream;
mod tar;
mod zip;

pub use codec::{Codec, Inflater};
pub use deflate::find as find_deflate;
pub use gzip::{find as find_gzip, is_bgzf};
pub use stream::Stream;
pub use tar::find as find_tar;
pub use zip::find as find_zip;
