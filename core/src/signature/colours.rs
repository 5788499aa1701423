//! Programs colour their output even into a pipe, if a variable such as `FORCE_COLOR` says so.

use std::borrow::Cow;

/// `text` without the terminal's control sequences that begin with `ESC [`.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    let Some((plain, rest)) = text.split_once("\x1b[") else {
        return text.into();
    };
    let pieces = rest.split("\x1b[").map(|piece| {
        // Parameters come first, and one letter ends the sequence.
        let rest = piece.trim_start_matches(|c| matches!(c, ' '..='?'));
        rest.strip_prefix(|c| matches!(c, '@'..='~'))
            .unwrap_or(rest)
    });
    std::iter::once(plain).chain(pieces).collect()
}
