//! What the server serves: the page's files, and the wasm that the build script made.

use std::borrow::Cow;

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
        None => unflip_session::page::get(path),
    }
}
