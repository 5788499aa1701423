//! The files of `www`: inside the binary, or in debug builds read from the disk on each request.

use std::borrow::Cow;

#[derive(rust_embed::Embed)]
#[folder = "../../www"]
struct Www;

/// The file at `path`, which has no leading slash.
pub fn get(path: &str) -> Option<Cow<'static, [u8]>> {
    Www::get(path).map(|file| file.data)
}

/// Every path that [`get`] knows.
pub fn paths() -> impl Iterator<Item = Cow<'static, str>> {
    Www::iter()
}
