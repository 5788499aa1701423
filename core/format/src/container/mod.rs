//! Zip archives and gzip streams, compared by their members' contents.
//!
//! The members are unpacked end to end into one byte string for each file. A candidate is packed
//! with the seed's own headers, so that nothing differs from the seed but what the mask keeps.

mod archive;
mod gzip;
mod members;
mod packer;
mod zip;

pub use archive::{Archive, Format, Piece, UnpackError};
pub use members::{Container, Part, Unpacked};
pub use packer::Packer;

pub fn unpack(format: Format, bytes: &[u8]) -> Result<Archive, UnpackError> {
    let mut archive = Archive::new(format);
    match format {
        Format::Zip => zip::unpack(bytes, &mut archive)?,
        Format::Gzip => gzip::unpack(bytes, &mut archive)?,
    }
    Ok(archive)
}

/// What a sound archive holds.
pub fn contents(bytes: &[u8]) -> Option<Vec<u8>> {
    Some(unpack(Format::of(bytes)?, bytes).ok()?.contents)
}
