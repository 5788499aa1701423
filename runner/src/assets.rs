//! The page's files: inside the binary, or in debug builds read from `www` on each request.

use std::borrow::Cow;

#[derive(rust_embed::Embed)]
#[folder = "../www"]
struct Www;

const BINDINGS: [(&str, &[u8]); 2] = [
    (
        "pkg/unflip_web.js",
        include_bytes!(concat!(env!("UNFLIP_BINDINGS"), "/unflip_web.js")),
    ),
    (
        "pkg/unflip_web_bg.wasm",
        include_bytes!(concat!(env!("UNFLIP_BINDINGS"), "/unflip_web_bg.wasm")),
    ),
];

/// The file at `path`, which has no leading slash.
pub fn get(path: &str) -> Option<Cow<'static, [u8]>> {
    match BINDINGS.iter().find(|(name, _)| *name == path) {
        Some((_, bytes)) => Some(Cow::Borrowed(bytes)),
        None => Www::get(path).map(|file| file.data),
    }
}

/// Every path that [`get`] knows.
pub fn paths() -> impl Iterator<Item = Cow<'static, str>> {
    Www::iter().chain(BINDINGS.map(|(name, _)| Cow::Borrowed(name)))
}
